package core

import (
	"context"
	"math/rand/v2"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/pool"
)

// Frame is stage.Frame.
type Frame struct {
	Number uint64
	Time   time.Duration
	Delta  time.Duration
	stage  *Stage
}

// Code is what the user wrote.
type Code struct {
	Init  func(*Setup) error
	Tick  func(*Frame) error
	Close func() error // may be nil
}

// Counts may be read from any goroutine.
type Counts struct {
	Failures, Overruns, DroppedTicks, DroppedEvents atomic.Uint64
}

// input is a Reader of whatever type.
type input interface {
	// present shows a Tick what was held for it, and the current frame's share.
	present(frame uint64)
	// withdraw ends that.
	withdraw()
	// hold keeps the frame's share for a later Tick.
	hold(frame uint64)
	// miss discards the frame's share and all that is held, and returns how many events that was.
	miss(frame uint64) int
	held() int
	parcelMaker
}

// parcelMaker is a Reader or a View.
type parcelMaker interface{ newParcel() inParcel }

// output is a Writer or a Publisher.
type output interface {
	begin(frame uint64)
	// end publishes what the Tick made, or with keep false discards it.
	end(frame uint64, keep bool)
	// arrive follows the landing of an async stage's results.
	arrive(frame uint64)
	newParcel() outParcel
	Source() Source
}

// Stage is one stage of a pipeline. In a frame it belongs to the thread that runs it.
type Stage struct {
	// What every Tick touches comes first, to share cache lines.
	frame     Frame
	world     *World
	code      Code
	thread    *pool.Thread
	busy      atomic.Bool
	off       atomic.Bool
	special   bool // it does not simply tick in every frame
	covered   time.Duration
	inputs    []input
	outputs   []output
	blockedIn uint64 // a frame, plus one, in which it or a stage before it failed
	failure   *StageError

	Name  string
	Index int // in plan order
	Options
	Needs         []*Stage // the stages that it runs directly after
	States        []State
	Reads, Writes []TopicKey // events and snapshots alike
	Counts        Counts
	Timing        Timing

	writers     []writer
	views       []parcelMaker
	order       *Writer[uint16] // which writer got each event, if handlers need to know
	outcomes    *Writer[Outcome]
	stopAsked   atomic.Bool
	hasHandlers bool
	timers      []timedSource
	timersMade  uint64
	loop        loop
	async       *async
	random      *rand.Rand
	labels      context.Context

	ready     bool
	setupErrs []error
	initErr   *StageError
	cleanups  []func() error
	closeErrs []error
	_         park.Pad
}

// NewStage returns a stage that has not been initialised.
func (w *World) NewStage(name string, code Code) *Stage {
	s := &Stage{world: w, code: code, Name: name}
	s.frame.stage, s.loop.stage = s, s
	return s
}

// HasHandlers reports whether the stage declared a fast path.
func (s *Stage) HasHandlers() bool { return s.hasHandlers }

// HasTimers reports whether the stage declared timers or triggers.
func (s *Stage) HasTimers() bool { return len(s.timers) > 0 }

// Enabled reports whether the stage runs. Any goroutine may call it.
func (s *Stage) Enabled() bool { return !s.off.Load() }

// Run gives a synchronous stage its turn in the current frame, and reports whether it ticked.
func (s *Stage) Run(t *pool.Thread) (ticked bool) {
	w := s.world
	s.covered += w.delta
	if (s.special || s.off.Load() || w.anyFailed.Load()) && !s.due() {
		return false
	}
	s.thread = t
	s.frame.Number, s.frame.Time, s.frame.Delta = w.Number, w.Time, s.covered
	s.covered = 0
	if w.Trace != nil || s.special && s.Budget > 0 {
		s.timedTick()
	} else {
		s.tick()
	}
	return true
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
		s.covered = 0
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

// tick's name and receiver are how the watchdog finds a stage's stack.
//
//go:noinline
func (s *Stage) tick() {
	frame := s.frame.Number
	for _, in := range s.inputs {
		in.present(frame)
	}
	for _, out := range s.outputs {
		out.begin(frame)
	}
	s.busy.Store(true)
	returned := false
	defer func() {
		if !returned {
			s.endTick(frame, s.errorFromCrash(recover()))
		}
	}()
	err := s.code.Tick(&s.frame)
	returned = true
	if err != nil {
		s.endTick(frame, s.errorFrom(err))
	} else {
		s.endTick(frame, nil)
	}
}

func (s *Stage) endTick(frame uint64, failure *StageError) {
	s.busy.Store(false)
	for _, in := range s.inputs {
		in.withdraw()
	}
	for _, out := range s.outputs {
		out.end(frame, failure == nil)
	}
	if failure != nil {
		s.fail(failure)
		s.world.blockLaterIf(s, true)
	}
	if s.special && s.External {
		s.outcomes.begin(frame)
		s.emitOutcome(failure)
		s.outcomes.end(frame, true)
	}
}

func (s *Stage) timedTick() {
	trace := s.world.Trace
	trace.label(s)
	start := clock.Now()
	s.tick()
	end := clock.Now()
	t := &s.Timing
	t.Frame, t.Number, t.Ran, t.Thread, t.Start, t.End = s.frame.Number, s.frame.Number, true, s.thread.ID, start, end
	trace.unlabel()
	s.checkBudget(end - start)
}

func (s *Stage) checkBudget(took time.Duration) {
	if s.Budget > 0 && took > s.Budget {
		if count := s.Counts.Overruns.Inc(); worthLogging(count) {
			s.Logger().Warn("stage went over its budget", "frame", s.frame.Number, "took", took, "budget", s.Budget, "overruns", count)
		}
	}
}

// holding reports whether events wait for a later Tick of the stage.
func (s *Stage) holding() bool {
	if s.covered == 0 {
		return false
	}
	for _, in := range s.inputs {
		if in.held() > 0 {
			return true
		}
	}
	return false
}

// Context returns the context that closing the pipeline cancels.
func Context(f *Frame) context.Context {
	if f.stage == nil {
		return context.Background()
	}
	return f.stage.world.Context
}

// Stop makes the frame the last; for an async stage, the frame in which its output lands.
func Stop(f *Frame) {
	if s := f.stage; s != nil {
		s.stopAsked.Store(true)
		if s.async == nil {
			s.world.Stopping.Store(true)
		}
	}
}

const switchCapacity = 1 << 14

// Switch turns a stage on or off. It comes through an inbox, so that it takes
// effect between frames and is recorded.
type Switch struct {
	Stage string
	On    bool
}

// Switch enables or disables a stage from the next frame. Any goroutine may call it.
func (w *World) Switch(s Switch) error { return w.switches.Post(s) }

func (w *World) apply(change Switch) {
	if s := w.byName[change.Stage]; s != nil {
		s.off.Store(!change.On)
	}
}
