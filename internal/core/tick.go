package core

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/pool"
	"github.com/framerail/framerail/internal/relaxed"
)

// turn is all of a stage that a plain Tick touches. It fills one cache line,
// which keeps the cost of a stage flat into the thousands.
type turn struct {
	frame    Frame
	work     func(*Frame) error
	thread   *pool.Thread
	off      atomic.Bool
	busy     relaxed.Bool
	careful  bool // the stage is special, or has skipped frames
	hasPorts bool
}

// Runner runs synchronous stages, by the order in which they were added to it. It is a pool.Runner.
type Runner struct {
	world *World
	turns []*turn
}

// Add adds a stage.
func (r *Runner) Add(s *Stage) { r.world, r.turns = s.world, append(r.turns, s.turn) }

// Worked reports false for a stage that is waiting for a later frame.
func (r *Runner) Worked(task int) bool {
	turn := r.turns[task]
	return !turn.careful || turn.frame.stage.skipped == 0
}

// RunAll gives every stage its turn in the current frame, in order.
func (r *Runner) RunAll(t *pool.Thread) {
	if len(r.turns) > 0 {
		r.Run(0, len(r.turns)-1, t)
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
			s := r.turns[crashed].frame.stage
			s.endTick(s.errorFromCrash(recover()))
			r.world.Trace.unlabel()
		}
	}()
	w, turns := r.world, r.turns
	for at := first; at >= 0; at = t.Next(at, last) {
		crashed = at // unless it returns
		s := turns[at]
		if s.thread != t {
			s.thread = t
		}
		if s.careful || s.off.Load() || w.anyFailed.Load() {
			s.frame.stage.runCarefully(last > 0)
			continue
		}
		s.frame.Number, s.frame.Time, s.frame.Delta = w.Number, w.Time, w.delta
		if s.hasPorts {
			s.frame.stage.openPorts()
		}
		if err := s.tick(s.work); err != nil || s.hasPorts {
			s.frame.stage.endTick(s.frame.stage.errorFrom(err))
		}
	}
	return -1
}

// tick takes the stage's work as an argument, since Go then inlines it.
func (s *turn) tick(work func(*Frame) error) error {
	s.busy.Store(true)
	err := work(&s.frame)
	s.busy.Store(false)
	return err
}

// runCarefully gives the turn of a stage that may be skipped or timed. With inRow, thread 0 is
// running a whole Runner in order.
func (s *Stage) runCarefully(inRow bool) {
	w := s.world
	if s.onlyTraced && s.skipped == 0 && !s.off.Load() && !w.anyFailed.Load() {
		s.runTraced(inRow)
		return
	}
	s.skipped, s.careful = s.skipped+w.delta, true
	if !s.due() {
		if w.Trace != nil && s.thread.ID == 0 {
			w.Trace.Interrupt()
		}
		return
	}
	s.frame.Number, s.frame.Time, s.frame.Delta = w.Number, w.Time, s.skipped
	s.skipped, s.careful = 0, s.special
	if s.timed {
		s.Timing.begin(w.Number, s.thread.ID, w.Trace.enter(s, false))
	}
	s.openPorts()
	s.endTick(s.errorFrom(s.tick(s.work)))
	w.Trace.unlabel()
}

// runTraced is the plain turn, under a Trace.
func (s *Stage) runTraced(inRow bool) {
	w, trace := s.world, s.world.Trace
	s.frame.Number, s.frame.Time, s.frame.Delta = w.Number, w.Time, w.delta
	s.Timing.begin(w.Number, s.thread.ID, trace.enter(s, inRow))
	if s.hasPorts {
		s.openPorts()
	}
	if err := s.tick(s.work); err != nil || s.hasPorts {
		s.endTick(s.errorFrom(err))
	} else {
		s.Timing.End = max(trace.Clock.Now(), s.Timing.Start)
	}
	if inRow {
		trace.reading, trace.labelled = s.Timing.End, true
	} else {
		trace.unlabel()
	}
}

// A stage that keeps being skipped for another's failure loses its events after
// this many frames, rather than hold them until memory runs out.
const maxBlockedFrames = 1024

// due reports whether the stage ticks in this frame, and if not sees to its events.
func (s *Stage) due() bool {
	w := s.world
	blocked := w.anyFailed.Load() && s.blocked()
	w.blockLaterIf(s, blocked)
	switch {
	case s.External && w.Replaying:
		s.replay()
	case s.off.Load() || blocked && s.skipped > time.Duration(max(s.Every, 1)+maxBlockedFrames)*w.delta:
		s.skipped = 0
		for _, in := range s.readers {
			s.Counts.DroppedEvents.Add(uint64(in.miss(w.Number)))
		}
	case blocked || s.Every > 1 && w.Number%uint64(s.Every) != 0:
		for _, in := range s.readers {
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
	s.openWriters(s.world.Number)
	s.closeOutputs(s.world.Number, true)
	s.applyOutcomes(s.world.Number)
	s.world.blockLaterIf(s, s.failure != nil)
}

func (s *Stage) openPorts() {
	frame := s.frame.Number
	for _, in := range s.readers {
		in.present(frame)
	}
	s.openWriters(frame)
}

func (s *Stage) openWriters(frame uint64) {
	for _, w := range s.writers {
		w.begin(frame)
	}
}

// closeOutputs publishes what the Tick made, or with keep false discards it.
func (s *Stage) closeOutputs(frame uint64, keep bool) {
	for _, w := range s.writers {
		w.end(frame, keep)
	}
	for _, p := range s.publishers {
		p.end(frame, keep)
	}
}

func (s *Stage) endTick(failure *StageError) {
	frame := s.frame.Number
	for _, in := range s.readers {
		in.withdraw()
	}
	s.closeOutputs(frame, failure == nil)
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
		if s.AfterExternal != nil {
			s.AfterExternal(frame)
		}
	}
	if s.timed {
		s.Timing.End = max(s.world.Trace.now(), s.Timing.Start)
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
