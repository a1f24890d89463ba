package core

import (
	"context"
	"math/rand/v2"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/park"
)

// Frame is stage.Frame.
type Frame struct {
	Number uint64
	Time   time.Duration
	Delta  time.Duration
	stage  *Stage
}

// Code is what the user wrote. Init calls SetTick.
type Code struct {
	Init  func(*Setup) error
	Close func() error // may be nil
}

// Counts may be read from any goroutine.
type Counts struct {
	Failures, Overruns, DroppedTicks, DroppedEvents atomic.Uint64
}

// output is a Writer or a Publisher.
type output interface {
	// arrive follows the landing of an async stage's results.
	arrive(frame uint64)
	newParcel() outParcel
	source() Source
}

// Stage is one stage of a pipeline. In a frame it belongs to the thread that runs it.
type Stage struct {
	*turn
	world      *World
	code       Code
	special    bool // it does not simply tick, untimed, in every frame
	timed      bool
	onlyTraced bool          // a Trace is all that makes it special
	skipped    time.Duration // simulated time that the next Tick covers besides its own frame
	readers    []*Reader
	writers    []*Writer
	publishers []*Publisher
	blockedIn  uint64 // a frame, plus one, in which it or a stage before it failed
	failure    *StageError

	Name  string
	Index int // in plan order
	Options
	Needs         []*Stage // the stages that it runs directly after
	States        []State
	Reads, Writes []TopicKey // events and snapshots alike
	// AfterExternal, if set, follows each Tick of an External stage, before others see its output.
	AfterExternal func(frame uint64)
	Counts        Counts
	Timing        Timing

	outputs     []output // writers and publishers, in the order declared
	views       []*View
	order       *Writer // which writer got each event, if handlers need to know
	outcomes    *Writer
	stopAsked   atomic.Bool
	hasHandlers bool
	timers      []timedSource
	timersMade  uint64
	loop        *loop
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
	s := &Stage{turn: new(turn), world: w, code: code, Name: name}
	s.frame.stage = s
	return s
}

// HasHandlers reports whether the stage declared a fast path.
func (s *Stage) HasHandlers() bool { return s.hasHandlers }

// HasTimers reports whether the stage declared timers or triggers.
func (s *Stage) HasTimers() bool { return len(s.timers) > 0 }

// Enabled reports whether the stage runs. Any goroutine may call it.
func (s *Stage) Enabled() bool { return !s.off.Load() }

// holding reports whether events wait for a later Tick of the stage.
func (s *Stage) holding() bool {
	if s.skipped == 0 {
		return false
	}
	for _, in := range s.readers {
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

// MaxSwitches is how many switches can wait for a frame.
const MaxSwitches = 1 << 14

// Switch turns a stage on or off. It comes through an inbox, so that it takes
// effect between frames and is recorded.
type Switch struct {
	Stage string
	On    bool
}

// Switch enables or disables a stage from the next frame. Any goroutine may call it.
func (w *World) Switch(s Switch) error {
	w.eventful.Store(true)
	return w.post(s)
}

func (w *World) apply(change Switch) {
	if s := w.byName[change.Stage]; s != nil {
		s.off.Store(!change.On)
	}
}
