package core

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/pool"
	"github.com/framerail/framerail/internal/relaxed"
	"github.com/framerail/framerail/internal/state"
)

// Frame is laid out as stage.Frame is, which checks that.
type Frame struct {
	Number uint64
	Time   time.Duration
	Delta  time.Duration
	Stage  *Stage
}

// Code is what the user wrote.
type Code struct {
	Init  func(*Setup) error
	Tick  func(*Frame) error
	Close func() error // may be nil
	Value any          // the stage.Stage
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

// progress is what thread 0 keeps for a stage from one frame to the next.
type progress struct {
	Disabled   bool          // by itself, and not through its group
	Skipped    time.Duration // simulated time that the next Tick covers besides its own frame
	Paused     uint64        // frames for which its timers have stood still
	TimersMade uint64
}

// Stage is one stage of a pipeline. In a frame it belongs to the thread that runs it.
type Stage struct {
	// All that a plain Tick touches comes first.
	frame    Frame
	tickCode func(*Frame) error
	world    *World
	thread   *pool.Thread
	rounds   []round // set if it is the first stage of a group with sub-steps
	off      atomic.Bool
	busy     relaxed.Bool
	hasPorts bool
	timed    bool
	always   bool // it ticks in every frame in which it is enabled and nothing fails
	progress progress

	Name  string
	Group *Group // nil at the top level
	Index int    // in plan order
	Options
	Needs         []*Stage // the stages that it runs directly after
	Loop          *Stage   // under sub-steps: the stage whose turn runs them all
	States        []State
	Gates         []Gatherer // that its Init made
	Reads, Writes []TopicKey // events and snapshots alike
	// Fed is set in a replay for an async or External stage, whose output comes from the journal.
	Fed bool
	// AfterExternal, if set, follows each Tick of an External stage, before others see its output.
	AfterExternal func(frame uint64)
	Counts        Counts
	Remote
	Timing Timing

	code       Code
	readers    []*Reader
	writers    []*Writer
	publishers []*Publisher
	outputs    []output // writers and publishers, in the order declared
	views      []*View
	handlers   []handler
	timers     []timedSource
	order      *Writer // which writer got each event, if handlers need to know
	outcomes   *Writer
	loop       *loop
	async      *async

	idle        atomic.Bool // it is in a phase that is not running
	stopAsked   atomic.Bool
	blockedIn   uint64 // a frame, plus one, in which it or a stage before it failed
	failure     *Fault
	share       time.Duration // under sub-steps: the time that this frame's Ticks cover, or 0
	turnIn      uint64        // under sub-steps: the frame of its last turn, plus one
	discardLog  atomic.Uint64 // DroppedEvents when that was last logged
	jumps       jumpCount
	corrections jumpCount

	seed    rand.PCG
	random  *rand.Rand
	labels  context.Context
	context context.Context
	cancel  context.CancelFunc

	roots      []state.Root // what a checkpoint holds of it
	kept       []State      // the roots that are not its own
	loadChecks []loadCheck
	carried    []carrier
	declared   bool // it has called Setup.State

	linkedIn               uint64 // a frame
	ready, linked, leaving bool
	setupErrs              []error
	initErr                *Fault
	cleanups               []func() error
	closeErrs              []error
	_                      park.Pad
}

// NewStage returns a stage that has not been initialised. Any goroutine may call it.
func (w *World) NewStage(name string, code Code) *Stage {
	s := &Stage{world: w, code: code, tickCode: code.Tick, Name: name}
	s.frame.Stage = s
	return s
}

// Value returns what the user added.
func (s *Stage) Value() any { return s.code.Value }

// Unwrap has Value return the stage that a wrapper stands for.
func (s *Stage) Unwrap(inner any) { s.code.Value = inner }

// HasHandlers reports whether the stage declared a fast path.
func (s *Stage) HasHandlers() bool { return len(s.handlers) > 0 }

// HasTimers reports whether the stage declared timers or triggers.
func (s *Stage) HasTimers() bool { return len(s.timers) > 0 }

// Outside reports whether the stage's output is an input to the frames.
func (s *Stage) Outside() bool { return s.Async || s.External }

// Enabled reports whether the stage runs. Any goroutine may call it.
func (s *Stage) Enabled() bool { return !s.off.Load() }

// SetEnabled switches the stage itself. It runs only while its groups are enabled too.
func (s *Stage) SetEnabled(on bool) (changed bool) {
	changed, s.progress.Disabled = s.progress.Disabled == on, !on
	s.Refresh()
	return changed
}

// Refresh follows a change to whether one of the stage's groups is enabled.
func (s *Stage) Refresh() {
	s.idle.Store(s.Group.idle())
	s.off.Store(cmp.Or(s.Asks, s).progress.Disabled || !s.Group.Enabled() || s.Presentation && s.world.hidden)
	for _, p := range s.publishers {
		if s.hidesSnapshots() && p.topic != nil {
			p.withdraw()
		}
	}
	if s.asker != nil {
		s.asker.Refresh()
	}
}

// holding reports whether events wait for a later Tick of the stage.
func (s *Stage) holding() bool {
	for _, in := range s.readers {
		if in.own.count() > 0 {
			return true
		}
	}
	return false
}

// Context returns the context that ends with the stage.
func (s *Stage) Context() context.Context {
	if s == nil {
		return context.Background()
	}
	return s.context
}

// Stop makes the frame the last, unless the Tick fails; for an async stage, the
// frame in which its output lands.
func (s *Stage) Stop() {
	if s != nil {
		if s.stopAsked.Store(true); s.async == nil {
			s.world.anyStop.Store(true)
		}
	}
}

// jumpCount tells a stage of each restore in one Tick.
type jumpCount struct{ known, told, toldIn uint64 }

// Jumped reports whether a checkpoint has been restored since the last Tick that asked.
func (s *Stage) Jumped() bool {
	if s == nil || s.Saved() {
		return false // the simulation must not be able to tell
	}
	j := &s.jumps
	if s.async == nil {
		j.known = s.world.jumps
	}
	return j.tell(s.frame.Number)
}

func (j *jumpCount) tell(frame uint64) bool {
	if j.told != j.known {
		j.told, j.toldIn = j.known, frame+1
	} else if j.toldIn != frame+1 {
		j.toldIn = 0
	}
	return j.toldIn != 0
}
