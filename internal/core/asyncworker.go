package core

import (
	"context"
	"errors"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/park"
)

// asyncWorker is the life of an async stage's goroutine: Init, then ticks from
// when the plan is linked until it has drained, then Close when told.
type asyncWorker struct {
	group                           errgroup.Group
	inited, linked, drained, finish chan struct{}
	working                         chan struct{} // full while it takes and runs a job, or while a restore holds it back
	closing                         atomic.Bool
	failures                        uint64
}

func startAsync(s *Stage, runInit bool) *async {
	a := &async{stage: s, parker: park.NewParker()}
	w := &a.worker
	w.inited, w.linked, w.drained, w.finish = make(chan struct{}), make(chan struct{}), make(chan struct{}), make(chan struct{})
	w.working = make(chan struct{}, 1)
	init := func() {
		defer close(w.inited)
		if runInit {
			s.init()
		}
	}
	a.live(init, a.serve, a.close)
	<-w.inited
	return a
}

// live runs the steps in turn on a new goroutine. If the stage's code ends that
// goroutine, another carries on.
func (a *async) live(steps ...func()) {
	run := func() {
		defer func() {
			if len(steps) == 3 {
				steps = steps[1:] // Init is not tried again; the others resume
			}
			if len(steps) > 0 {
				a.live(steps...)
			}
		}()
		for ; len(steps) > 0; steps = steps[1:] {
			steps[0]()
		}
	}
	a.worker.group.Go(func() error {
		if a.stage.world.Demote {
			cpu.Background(run)
		} else {
			run()
		}
		return nil
	})
}

func (a *async) serve() {
	w := &a.worker
	select {
	case <-w.linked:
	case <-w.finish: // the plan was refused
		return
	}
	wanted := func() bool { return a.queue.Len() > 0 || a.mailbox.Load() != nil || w.closing.Load() }
	for {
		switch closing := w.closing.Load(); {
		case a.runNext():
		case closing:
			close(w.drained)
			return
		default:
			a.parker.Wait(wanted)
		}
	}
}

// runNext runs a job, if there is one.
func (a *async) runNext() bool {
	s := a.stage
	a.worker.working <- struct{}{}
	defer func() { <-a.worker.working }()
	j, ok := a.queue.Pop()
	if !ok {
		if j = a.mailbox.Swap(nil); j == nil {
			return false
		}
	}
	a.backlog.Sub(int64(j.Weight))
	s.world.Blocked.Unpark()
	j.present(s)
	s.CatchingUp = s.Saved() && j.void
	j.start = clock.Now()
	defer a.endTick(j)
	if a.followsFailure(j) {
		s.Counts.DroppedTicks.Add(uint64(j.Ticks))
		s.discard(j.events(), "an earlier Tick failed", false)
		return true
	}
	s.world.Trace.label(s)
	s.tickAsync(j)
	return true
}

// followsFailure reports whether j was queued behind a Tick whose failure stops the
// pipeline or disables the stage.
func (a *async) followsFailure(j *job) bool {
	if a.stage.OnFailure == DisableStage {
		return j.failures < a.worker.failures
	}
	return a.stage.OnFailure == StopPipeline && a.worker.failures > 0
}

// gaveWay reports whether a Tick only passed on the end of its context.
func (a *async) gaveWay(j *job) bool {
	return j.failure != nil && a.stage.context.Err() != nil && errors.Is(j.failure.Err, context.Canceled)
}

// tickAsync is apart from runNext so that the watchdog can find the stage's stack.
//
//go:noinline
func (s *Stage) tickAsync(j *job) {
	returned := false
	defer func() {
		if !returned {
			j.failure = s.faultFromCrash(recover())
		}
	}()
	j.failure = s.faultFrom(s.tickCode(&s.frame))
	returned = true
}

func (a *async) endTick(j *job) {
	s := a.stage
	j.end = clock.Now()
	s.checkBudget(j.end - j.start)
	if j.failure != nil {
		a.worker.failures++
	}
	if a.gaveWay(j) {
		s.discard(j.events(), "its context was cancelled before it had finished", false)
	}
	s.emitOutcome(j.failure)
	s.stopAsked.Store(false)
	fruitful := false
	for i, out := range j.out {
		fruitful = out.end(j.failure == nil || s.outputs[i] == s.outcomes) || fruitful
	}
	j.after = a.saveState()
	finished := a.finished.Inc()
	s.world.Blocked.Unpark()
	if fruitful {
		a.lastFruitful.Store(finished)
		s.world.Idle.Unpark()
	}
}

func (a *async) close() {
	<-a.worker.finish
	a.stage.close()
}

// BeginDrain cancels the context of a stage that has had its last frame. An async one
// with anything to read keeps its own, and goes on to finish the ticks that it was given.
func (s *Stage) BeginDrain() {
	a := s.async
	if a != nil && a.queue != nil && !a.worker.closing.Load() {
		if a.deferred != nil {
			a.enqueue(a.deferred, s.world.Number)
			a.deferred = nil
		}
		a.worker.closing.Store(true)
		a.parker.Unpark()
	}
	if s.cancel != nil && (a == nil || a.queue == nil || len(s.Reads) == 0 || s.Presentation) {
		s.cancel()
	}
}

// Drain waits for those ticks. When one has taken grace, the stage's context is
// cancelled. When one then takes patience, Drain gives up and returns false.
func (s *Stage) Drain(grace, patience time.Duration) bool {
	s.BeginDrain()
	a := s.async
	if a == nil || a.queue == nil {
		return true
	}
	defer s.cancel()
	for {
		before, wait, live := a.finished.Load(), patience, s.context.Err() == nil
		if live {
			wait = grace
		}
		select {
		case <-a.worker.drained:
			return true
		case <-time.After(wait):
			if a.finished.Load() != before {
				continue
			} else if !live {
				return false
			}
			s.cancel()
		}
	}
}
