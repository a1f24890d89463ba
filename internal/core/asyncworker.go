package core

import (
	"context"
	"errors"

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
	closing                         atomic.Bool
	failures                        uint64
}

func startAsync(s *Stage, runInit bool) *async {
	a := &async{stage: s, parker: park.NewParker()}
	w := &a.worker
	w.inited, w.linked, w.drained, w.finish = make(chan struct{}), make(chan struct{}), make(chan struct{}), make(chan struct{})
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
		closing := w.closing.Load()
		j, ok := a.queue.Pop()
		if !ok {
			j = a.mailbox.Swap(nil)
		}
		switch {
		case j != nil:
			a.backlog.Sub(int64(j.ticks))
			a.stage.world.Blocked.Unpark()
			a.tick(j)
		case closing:
			close(w.drained)
			return
		default:
			a.parker.Park(clock.Never, wanted)
		}
	}
}

func (a *async) tick(j *job) {
	s := a.stage
	s.frame.Number, s.frame.Time, s.frame.Delta = j.number, j.time, j.delta
	for _, in := range j.in {
		in.present()
	}
	for _, out := range j.out {
		out.begin()
	}
	j.start = clock.Now()
	defer a.endTick(j)
	if a.voided(j) {
		s.Counts.DroppedTicks.Add(uint64(j.ticks))
		s.Counts.DroppedEvents.Add(uint64(j.events()))
		return
	}
	s.world.Trace.label(s)
	s.tickAsync(j)
}

// voided reports whether j was queued behind a Tick whose failure stops the
// pipeline or disables the stage.
func (a *async) voided(j *job) bool {
	if a.stage.OnFailure == DisableStage {
		return j.failures < a.worker.failures
	}
	return a.stage.OnFailure == StopPipeline && a.worker.failures > 0
}

// tickAsync is apart from tick so that the watchdog can find the stage's stack.
//
//go:noinline
func (s *Stage) tickAsync(j *job) {
	returned := false
	defer func() {
		if !returned {
			j.failure = s.errorFromCrash(recover())
		}
	}()
	j.failure = s.errorFrom(s.work(&s.frame))
	returned = true
}

func (a *async) endTick(j *job) {
	s := a.stage
	j.end = clock.Now()
	s.checkBudget(j.end - j.start)
	fatal := j.failure != nil && s.OnFailure == StopPipeline
	if j.failure != nil {
		a.worker.failures++
	}
	outcomes := len(j.out) - 1 // declared last
	s.emitOutcome(j.failure)
	fruitful := j.out[outcomes].end(true)
	for _, out := range j.out[:outcomes] {
		fruitful = out.end(j.failure == nil || fatal) || fruitful
	}
	a.results.Push(j)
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

// finish closes the stage on its goroutine, and keeps the failures that never landed.
func (a *async) finish() {
	s := a.stage
	close(a.worker.finish)
	_ = a.worker.group.Wait() // errors go through the stage
	if a.results == nil {
		return
	}
	for j, ok := a.results.Pop(); ok; j, ok = a.results.Pop() {
		if j.failure == nil || errors.Is(j.failure, context.Canceled) {
			continue
		}
		s.Counts.Failures.Inc()
		s.Logger().Error("stage failed as the pipeline closed", "frame", j.failure.Frame, "error", j.failure.Err)
		if s.OnFailure == StopPipeline {
			s.closeErrs = append(s.closeErrs, j.failure)
		}
	}
}
