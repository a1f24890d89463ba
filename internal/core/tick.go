package core

import (
	"time"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/pool"
)

// Runner runs synchronous stages, by their index in the list. It is a pool.Runner.
type Runner []*Stage

// Run gives a stage its turn in the current frame. It returns false if the stage is waiting for a later one.
func (r Runner) Run(task int, t *pool.Thread) (ticked bool) {
	r.runUntilCrash(task, task+1, t)
	return r[task].skipped == 0
}

// RunAll gives stages lo to hi-1 their turns, in order.
func (r Runner) RunAll(lo, hi int, t *pool.Thread) {
	for lo < hi {
		lo = r.runUntilCrash(lo, hi, t)
	}
}

// runUntilCrash returns the index at which to go on. One deferred call covers
// all the stages, since it would otherwise be most of what a small one costs.
func (r Runner) runUntilCrash(lo, hi int, t *pool.Thread) (next int) {
	defer func() {
		if next < hi {
			s := r[next]
			s.endTick(s.errorFromCrash(recover()))
			next++
		}
	}()
	w := r[lo].world
	number, now, delta := w.Number, w.Time, w.delta
	for next = lo; next < hi; next++ {
		s := r[next]
		if s.thread != t {
			s.thread = t
		}
		if s.special || s.skipped != 0 || s.off.Load() || w.anyFailed.Load() {
			s.runSpecial()
			continue
		}
		s.frame.Number, s.frame.Time, s.frame.Delta = number, now, delta
		if s.hasPorts {
			s.openPorts()
		}
		if err := s.tick(); err != nil || s.hasPorts {
			s.endTick(s.errorFrom(err))
		}
	}
	return next
}

func (s *Stage) tick() error {
	s.busy.Store(true)
	err := s.code.Tick(&s.frame)
	s.busy.Store(false)
	return err
}

func (s *Stage) runSpecial() {
	w := s.world
	s.skipped += w.delta
	if !s.due() {
		return
	}
	s.frame.Number, s.frame.Time, s.frame.Delta = w.Number, w.Time, s.skipped
	s.skipped = 0
	if s.timed {
		w.Trace.label(s)
		s.Timing.begin(w.Number, s.thread.ID)
	}
	s.openPorts()
	s.endTick(s.errorFrom(s.tick()))
}

// due reports whether the stage ticks in this frame, and if not sees to its events.
func (s *Stage) due() bool {
	w := s.world
	blocked := w.anyFailed.Load() && s.blocked()
	w.blockLaterIf(s, blocked)
	switch {
	case s.External && w.Replaying:
		s.replay()
	case s.off.Load():
		s.skipped = 0
		for _, in := range s.inputs {
			s.Counts.DroppedEvents.Add(uint64(in.miss(w.Number)))
		}
	case blocked || s.Every > 1 && w.Number%uint64(s.Every) != 0:
		for _, in := range s.inputs {
			in.hold(w.Number)
		}
	default:
		return true
	}
	return false
}

// blockLaterIf skips every later stage after an inline one that failed.
func (w *World) blockLaterIf(s *Stage, failed bool) {
	if failed && s.Inline {
		w.inlineBlocked = true
	}
}

// replay stands in for the Tick of an External stage, whose output has been fed.
func (s *Stage) replay() {
	for _, out := range s.outputs {
		out.begin(s.world.Number)
		out.end(s.world.Number, true)
	}
	s.applyOutcomes(s.world.Number)
	s.world.blockLaterIf(s, s.failure != nil)
}

func (s *Stage) openPorts() {
	frame := s.frame.Number
	for _, in := range s.inputs {
		in.present(frame)
	}
	for _, out := range s.outputs {
		out.begin(frame)
	}
}

func (s *Stage) endTick(failure *StageError) {
	frame := s.frame.Number
	for _, in := range s.inputs {
		in.withdraw()
	}
	for _, out := range s.outputs {
		out.end(frame, failure == nil)
	}
	if failure != nil {
		s.busy.Store(false)
		s.fail(failure)
		s.world.blockLaterIf(s, true)
	}
	if !s.special {
		return
	}
	if s.External {
		s.outcomes.begin(frame)
		s.emitOutcome(failure)
		s.outcomes.end(frame, true)
	}
	if s.timed {
		s.Timing.End = clock.Now()
		s.world.Trace.unlabel()
		s.checkBudget(s.Timing.End - s.Timing.Start)
	}
}

func (s *Stage) checkBudget(took time.Duration) {
	if s.Budget > 0 && took > s.Budget {
		if count := s.Counts.Overruns.Inc(); worthLogging(count) {
			s.Logger().Warn("stage went over its budget", "frame", s.frame.Number, "took", took, "budget", s.Budget, "overruns", count)
		}
	}
}
