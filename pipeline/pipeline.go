package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/adapt"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/pool"
	"github.com/framerail/framerail/stage"
)

// ErrStopped is what Step and Run return once the last frame has run.
var ErrStopped = errors.New("pipeline: stopped")

var errInUse = errors.New("pipeline: Run or Step is already in progress; only one goroutine at a time can be thread 0")

// StageError is a stage's error, panic or hang. It has these fields, and Unwrap returns Err:
//
//	Stage string
//	Frame uint64
//	Err   error
//	Stack []byte // set after a panic, a runtime.Goexit or a hang
type StageError = core.StageError

// Who has thread 0.
const (
	unclaimed uint32 = iota
	claimed
	closed
)

// Pipeline is a set of stages and the threads that run them. Build it on one
// goroutine. Methods that any goroutine may call say so.
type Pipeline struct {
	config     Config
	world      *core.World
	added      []*core.Stage // in the order added, which is the order of Init
	mistakes   []error
	inboxNames map[string]bool
	taps       []tap
	journal    *journaling // one of the taps, or nil
	shuffle    uint64      // if not 0, seeds a random schedule

	claim   atomic.Uint32
	started atomic.Bool // the fields below are set, and the threads are running
	begun   atomic.Uint64

	frozen   bool // the plan has been compiled, or refused
	startErr error
	plan     plan
	pool     *pool.Pool
	threads  int
	monitor  monitor

	// Thread 0's own.
	number   uint64
	watch    observation
	host     host
	osThread osThread

	controls      controls
	tally         tally
	cancelContext context.CancelFunc
	closeOnce     sync.Once
	done          chan struct{} // closed when the pipeline is
}

// New returns a pipeline with no stages. Mistakes, in config or later, are
// returned together by the first Run or Step.
func New(config Config) *Pipeline {
	p := &Pipeline{config: config, inboxNames: map[string]bool{}, done: make(chan struct{})}
	p.mistakes = p.config.settle()
	p.world = core.NewWorld(p.config.Rate)
	p.world.Logger = p.config.Logger
	p.world.Context, p.cancelContext = context.WithCancel(context.Background())
	p.controls.scale = 1
	p.monitor.init()
	return p
}

// Config returns the settings, with defaults filled in, except for Threads and CatchUp.
func (p *Pipeline) Config() Config { return p.config }

// Add adds a stage under a name of its own. It panics once the pipeline has started.
func (p *Pipeline) Add(name string, s stage.Stage, opts ...stage.Option) {
	p.mustBeBuilding("Add")
	if value := reflect.ValueOf(s); s == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		p.mistakes = append(p.mistakes, fmt.Errorf("pipeline: stage %q is nil", name))
		s = stage.Func(nil)
	}
	added := p.world.NewStage(name, adapt.Code(s))
	core.Apply(&added.Options, opts)
	p.added = append(p.added, added)
	p.controls.know(name)
}

func (p *Pipeline) mustBeBuilding(call string) {
	if p.frozen {
		panic("pipeline: " + call + " was called after the plan was compiled; call it before the first Run or Step")
	}
}

// start initialises the stages, compiles the plan and starts the threads, once.
func (p *Pipeline) start() error {
	if !p.frozen {
		p.startErr = errors.New("pipeline: a stage's Init did not return")
		defer func() { p.frozen = true }()
		p.startErr = p.compile()
	}
	return p.startErr
}

func (p *Pipeline) compile() error {
	if clock.Fake() && !p.world.Idle.Fake {
		return errors.New("pipeline: it was made outside this testing/synctest bubble, whose clock its threads would stop; call New inside the bubble")
	}
	for _, t := range p.taps {
		if err := t.prepare(p); err != nil {
			return err
		}
	}
	w := p.world
	w.SetRate(p.config.Rate)
	w.Seed, w.Demote = p.config.Seed, p.config.Pace != Free
	var failures []error
	for len(failures) < len(p.added) && w.Context.Err() == nil { // an Init may add stages
		failures = append(failures, p.initStage(p.added[len(failures)]))
	}
	p.frozen = true
	if w.Context.Err() != nil {
		return cmp.Or(join(append(p.mistakes, slices.DeleteFunc(failures, gaveWay)...)...), ErrStopped)
	}
	plan, mistakes := newPlan(p.added)
	if err := join(append(append(p.mistakes, failures...), mistakes...)...); err != nil {
		return err
	}
	p.plan = plan
	if p.threads = p.config.Threads; p.threads == 0 {
		p.threads = min(cpu.Survey().Usable, MaxThreads)
	}
	p.watch.prepare(p)
	w.Link(plan.stages, plan.sees)
	if err := p.watch.start(p); err != nil {
		return err
	}
	for _, t := range p.taps {
		if err := t.start(p); err != nil {
			return err
		}
	}
	p.startThreads()
	return nil
}

func (p *Pipeline) initStage(s *core.Stage) error {
	p.watchOver(s)
	defer func() {
		if !p.monitor.inside.CompareAndSwap(s, nil) { // it was given up on, and the others have been closed
			_ = s.Close() // there is no one to return it to
		}
	}()
	return p.osThread.around(s, s.Init)
}

func (p *Pipeline) startThreads() {
	p.plan.gatherWaiters(p.threads)
	p.pool = pool.New(pool.Config{
		Tasks:          p.plan.tasks,
		Runner:         &p.plan.pooled,
		Threads:        p.threads,
		Pin:            pool.Pin(p.config.Pin),
		Shuffle:        p.shuffle,
		Eager:          p.config.Threads > 1,
		Background:     p.plan.asyncs,
		KeepGOMAXPROCS: p.config.KeepGOMAXPROCS,
	})
	p.started.Store(true)
}

// refusal says why thread 0 could not be claimed.
func (p *Pipeline) refusal() error {
	if p.claim.Load() == closed {
		return ErrStopped
	}
	return errInUse
}

func join(errs ...error) error { return core.Join(errs...) }
