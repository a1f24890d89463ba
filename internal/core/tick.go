package core

import (
	"time"

	"github.com/framerail/framerail/internal/pool"
)

// Runner runs synchronous stages, by the order in which they were added to it. It is a pool.Runner.
type Runner struct{ stages []*Stage }

// Add adds a stage.
func (r *Runner) Add(s *Stage) { r.stages = append(r.stages, s) }

// Worked reports false for a stage that is waiting for a later frame.
func (r *Runner) Worked(task int) bool { return r.stages[task].progress.Skipped == 0 }

// RunAll gives every stage its turn in the current frame, in order.
func (r *Runner) RunAll(t *pool.Thread) {
	if len(r.stages) > 0 {
		r.Run(0, len(r.stages)-1, t)
	}
}

// Run gives a stage its turn in the current frame, and then those that t has next.
func (r *Runner) Run(first, last int, t *pool.Thread) {
	for first >= 0 {
		if first = r.runUntilCrash(first, last, t); first >= 0 {
			first = t.Next(first, last)
		}
	}
}

// runUntilCrash returns the stage that crashed, or a negative number. One deferred
// call covers all the stages, since it would otherwise be most of what a small one costs.
func (r *Runner) runUntilCrash(first, last int, t *pool.Thread) (crashed int) {
	defer func() {
		if crashed >= 0 {
			s := r.stages[crashed].ticking()
			s.endTick(s.faultFromCrash(recover()))
			r.stages[crashed].endRounds()
		}
	}()
	for at := first; at >= 0; at = t.Next(at, last) {
		crashed = at // unless it returns
		if s := r.stages[at]; s.rounds != nil {
			s.runRounds(t)
		} else if s.moveTo(t); s.plainTurn() {
			s.tick(s.world.Time, s.world.delta, true)
		} else if delta := s.turn(); delta > 0 {
			s.tick(s.world.Time, delta, true)
		}
	}
	return -1
}

func (s *Stage) moveTo(t *pool.Thread) {
	if s.thread != t {
		s.thread = t
	}
}

// plainTurn reports whether turn would do nothing but return one frame's time.
func (s *Stage) plainTurn() bool {
	return s.always && s.progress.Skipped == 0 && !s.off.Load() && !s.world.anyFailed.Load()
}

// A stage that keeps being skipped for another's failure loses its events after
// this many frames, rather than hold them until memory runs out.
const maxBlockedFrames = 1024

// turn returns the simulated time that the stage's Tick covers in this frame. If it has
// no Tick, turn sees to its events and returns 0.
func (s *Stage) turn() time.Duration {
	w, skipped := s.world, s.progress.Skipped+s.world.delta
	blocked := w.anyFailed.Load() && s.blocked()
	w.blockLaterIf(s, blocked)
	if s.absent() {
		return 0
	}
	s.progress.Skipped = 0
	switch {
	case s.Fed:
		s.replay()
	case s.off.Load():
		s.discard(s.miss(w.Number), "it is disabled", true)
	case blocked && skipped > time.Duration(max(s.Every, 1)+maxBlockedFrames)*w.delta:
		s.discard(s.miss(w.Number), "a stage before it keeps failing", false)
	case blocked || s.Every > 1 && w.Number%uint64(s.Every) != 0:
		s.progress.Skipped = skipped
		for _, in := range s.readers {
			in.own.add(w.Number)
		}
	default:
		return skipped
	}
	return 0
}

// blockLaterIf skips every later stage after an inline one that failed.
func (w *World) blockLaterIf(s *Stage, failed bool) {
	if failed && s.Inline {
		w.inlineBlocked = true
	}
}

// replay stands in for the Tick of an External stage, whose output has been fed.
func (s *Stage) replay() {
	for _, w := range s.writers {
		w.Events.Len = 0 // the journal has what Init emitted, so a resumed run must not send it again
	}
	for _, p := range s.publishers {
		p.initSent = true
		p.arrive(s.world.Number)
	}
	s.applyOutcomes(s.world.Number)
	s.world.blockLaterIf(s, s.failure != nil)
}

// tick runs one Tick. Only the first of a frame gets the frame's events.
func (s *Stage) tick(at, delta time.Duration, first bool) {
	frame := s.world.Number
	s.frame.Number, s.frame.Time, s.frame.Delta = frame, at, delta
	if s.timed {
		s.beginTiming(first)
	}
	if s.hasPorts {
		for _, in := range s.readers {
			in.present(frame, first)
		}
		for _, out := range s.writers {
			out.begin(out.out, frame)
		}
		s.markTimers()
	}
	s.busy.Store(true)
	err := s.tickCode(&s.frame)
	s.busy.Store(false)
	if err != nil || s.hasPorts || s.timed {
		s.endTick(s.faultFrom(err))
	}
}

// endTick publishes what the Tick made, or after a failure discards it.
func (s *Stage) endTick(failure *Fault) {
	frame, keep := s.frame.Number, failure == nil
	for _, in := range s.readers {
		if s.timed && s.world.Probe.Read != nil {
			s.world.Probe.Read(s, in.key, in.Events, false)
		}
		in.withdraw()
	}
	for _, out := range s.writers {
		out.end(out.out, frame, keep)
	}
	for _, p := range s.publishers {
		p.end(frame, keep)
	}
	if !keep {
		s.busy.Store(false)
		s.undo()
		s.fail(failure)
		s.world.blockLaterIf(s, true)
	}
	if s.External {
		s.outcomes.begin(s.outcomes.out, frame)
		s.emitOutcome(failure)
		s.outcomes.end(s.outcomes.out, frame, true)
		if s.AfterExternal != nil {
			s.AfterExternal(frame)
		}
	}
	if s.timed {
		s.endTiming()
	}
}

func (s *Stage) markTimers() {
	for _, t := range s.timers {
		t.mark()
	}
}

// undo takes back what a failed Tick or handler did through the pipeline, its events apart.
func (s *Stage) undo() {
	s.stopAsked.Store(false)
	for _, t := range s.timers {
		t.rollBack()
	}
}

func (s *Stage) checkBudget(took time.Duration) {
	if s.Budget > 0 && took > s.Budget {
		if count := s.Counts.Overruns.Inc(); worthLogging(count) {
			s.Logger().Warn("stage went over its budget", "frame", s.frame.Number, "took", took, "budget", s.Budget, "overruns", count)
		}
	}
}
