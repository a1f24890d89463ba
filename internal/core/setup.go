package core

import (
	"context"
	"fmt"
	"hash/fnv"
	"log/slog"
	"math/rand/v2"
)

// Setup is stage.Setup.
type Setup struct {
	stage *Stage
	open  bool
}

// State is something that a stage has declared, or offered for hashing.
type State struct {
	Name  string
	Value any  // a pointer, or if it is not Saved perhaps a func() uint64
	Saved bool // by Setup.State, and not Setup.Hash
}

// Declaring returns the stage that s sets up. It panics once Init has returned.
func Declaring(s *Setup) *Stage {
	if s.stage == nil {
		panic("stage: this Setup did not come from a pipeline; drive a stage with package stagetest")
	}
	if !s.open {
		panic(fmt.Sprintf("stage: the Setup of stage %q was used after Init; declare everything in Init, and keep what it returns", s.stage.Name))
	}
	return s.stage
}

// Init runs the stage's Init, on its own goroutine if it is async. Any one goroutine may call it.
func (s *Stage) Init(ctx context.Context, seed uint64) error {
	s.seedAndContext(ctx, seed)
	if s.Async {
		s.async = startAsync(s, true)
	} else if s.init(); s.Async && s.initErr == nil {
		s.async = startAsync(s, false) // Init itself asked for Async
	}
	s.progress.Disabled = s.Disabled
	return s.InitError()
}

func (s *Stage) seedAndContext(ctx context.Context, seed uint64) {
	name := fnv.New64a()
	name.Write([]byte(s.Name))
	s.seed.Seed(seed, name.Sum64())
	s.context, s.cancel = context.WithCancel(ctx)
}

// InitError returns how Init failed, if it did.
func (s *Stage) InitError() error {
	if s.initErr != nil {
		return s.world.Report(s.initErr)
	}
	return nil
}

func (s *Stage) init() {
	setup := &Setup{stage: s, open: true}
	defer func() { setup.open = false }()
	s.guard("Init", &s.initErr, func() error {
		err := s.code.Init(setup)
		return Join(append(s.setupErrs, err)...)
	})
	if s.ready = s.initErr == nil; s.ready && s.Async && s.Saved() {
		for _, w := range s.writers {
			w.keepInitEvents()
		}
	}
	for _, p := range s.publishers {
		p.keepInitSnapshot()
	}
}

// FailInit records an error that makes Init fail.
func (s *Stage) FailInit(err error) { s.setupErrs = append(s.setupErrs, err) }

// Cleanup adds a function to run when the stage closes.
func (s *Stage) Cleanup(f func() error) { s.cleanups = append(s.cleanups, f) }

// World returns the world that the stage belongs to.
func (s *Stage) World() *World { return s.world }

// Logger returns the pipeline's logger, with the stage's name attached.
func (s *Stage) Logger() *slog.Logger { return s.world.Logger.With("stage", s.Name) }

// Rand returns the stage's random source. It depends on the seed and the name
// alone, so adding another stage does not change it.
func (s *Stage) Rand() *rand.Rand {
	if s.random == nil {
		s.random = rand.New(&s.seed)
		s.Keep("random source", &s.seed)
	}
	return s.random
}

// close runs the stage's Close, if Init succeeded, and then its cleanups, last first.
func (s *Stage) close() {
	if s.cancel != nil {
		s.cancel()
	}
	if s.ready && s.code.Close != nil {
		s.cleanups = append(s.cleanups, s.code.Close)
	}
	// Deferred calls come last first, and all run even if one calls runtime.Goexit.
	for _, cleanup := range s.cleanups {
		defer s.cleanUp(cleanup)
	}
	s.cleanups, s.ready = nil, false
}

func (s *Stage) cleanUp(cleanup func() error) {
	var err *Fault
	defer func() {
		if err != nil {
			s.closeErrs = append(s.closeErrs, s.world.Report(err))
		}
	}()
	s.guard("Close", &err, cleanup)
}

// Close closes a stage that is not running, and returns what went wrong.
func (s *Stage) Close() error {
	if a := s.async; a != nil {
		close(a.worker.finish)
		_ = a.worker.group.Wait() // errors go through the stage
		lost := 0
		for _, j := range a.unlanded[:a.ready()] {
			if !j.void && !s.Fed {
				lost += j.results()
			}
			j.void = true // its topics may be in use
		}
		if lost > 0 {
			s.logDiscard("results never landed", lost, "the stage was closed", true)
		}
		a.landAll(0)
	} else {
		s.close()
	}
	return Join(s.closeErrs...)
}

// Abandon is Close for a stage that hangs. An async one closes if its Tick ever returns.
func (s *Stage) Abandon() {
	if s.async != nil {
		close(s.async.worker.finish)
	}
}
