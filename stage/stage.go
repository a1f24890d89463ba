package stage

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/state"
)

// Stage is one step of a frame. A Stage that is an io.Closer is closed at the end.
type Stage interface {
	// Init runs once, before the first frame, and declares what the stage reads and writes.
	Init(*Setup) error
	// Tick does the stage's work. It never overlaps another call to the same stage.
	Tick(*Frame) error
}

// Func is a Tick function. By itself it is a Stage that declares nothing.
type Func func(*Frame) error

// Init does nothing.
func (Func) Init(*Setup) error { return nil }

// Tick calls fn, unless it is nil.
func (fn Func) Tick(f *Frame) error {
	if fn == nil {
		return nil
	}
	return fn(f)
}

// New returns a Stage that calls build as its Init, and the function that build returns as its
// Tick. A stage that has only handlers may return nil.
func New(build func(*Setup) Func) Stage {
	if build == nil {
		return nil // which the plan refuses, by name
	}
	return &closure{build: build}
}

type closure struct {
	build func(*Setup) Func
	Func
}

func (c *closure) Init(s *Setup) error {
	c.Func = c.build(s)
	return nil
}

// Setup is what Init declares a stage's events, state and options with. It panics if it is used after Init.
type Setup core.Setup

func (s *Setup) stage() *core.Stage { return core.Declaring((*core.Setup)(s)) }

// Apply adds options, as if they were given to Add. If [Async] is applied here, Init has already
// begun on thread 0 and not on the stage's own goroutine.
func (s *Setup) Apply(opts ...Option) { core.Apply(&s.stage().Options, opts) }

// Fail makes Init fail with err, unless that is nil. It is for stages made by [New].
func (s *Setup) Fail(err error) { s.stage().FailInit(err) }

// Cleanup registers f to be called when the pipeline closes, even if Init fails. Cleanups run after
// the stage's Close, in reverse order.
func (s *Setup) Cleanup(f func() error) { s.stage().Cleanup(f) }

// Name returns the name that the stage was added under.
func (s *Setup) Name() string { return s.stage().Name }

// Rate returns the pipeline's frames per simulated second.
func (s *Setup) Rate() float64 { return s.stage().World().Rate }

// Context is [Frame.Context], for an Init that waits. A cancel or a Close before
// the first frame cancels it at once.
func (s *Setup) Context() context.Context { return s.stage().Context() }

// Logger returns the pipeline's logger, with the stage's name attached.
func (s *Setup) Logger() *slog.Logger { return s.stage().Logger() }

// Debugging reports whether the debugger is running a Presentation stage, which should then open no device and
// write no file. It is false for any other stage, since the simulation must not be able to tell.
func (s *Setup) Debugging() bool { return s.stage().World().Probe.Debugging && s.stage().Presentation }

// Rand returns the stage's own random source, which depends only on the
// pipeline's seed and the stage's name. Chunks of a For must not share it.
func (s *Setup) Rand() *rand.Rand { return s.stage().Rand() }

// State declares data that the stage carries from one Tick to the next, so that it is hashed, saved
// and restored. Pass a pointer to plain data, or to a type with the methods CopyFrom, MarshalBinary
// and UnmarshalBinary. A field tagged `framerail:"-"` is skipped, and one tagged
// `framerail:"shared"` is saved by reference.
//
// The state may also have these methods:
//
//   - Hash() uint64 replaces the default hash.
//   - CanSave() error is called before each Save, which fails with its error.
//   - CheckLoaded() error is called once a serialized checkpoint is in place. An error rejects the
//     checkpoint.
func (s *Setup) State(name string, state any) {
	declared := s.stage()
	if !isPointer(state) {
		declared.Mistakes = append(declared.Mistakes, fmt.Sprintf("declares the state %q as a %T; pass a pointer to it that is not nil", name, state))
		return
	}
	declared.Declare(name, state)
}

// Register names a type, so that a serialized checkpoint can hold its values in an interface, as
// gob.RegisterName does. If value is a function or a pointer, it is itself saved by this name, and
// not by its contents. Call Register from an init function. It panics if the name is in use for
// something else.
func Register(name string, value any) { state.Register(name, value) }

// Hash declares state that a replay and the checker compare after each frame, but that is not
// saved. Pass a pointer to plain data, or a func() uint64 that returns a hash. It replaces the hash
// of a State of the same name. It costs nothing in a run that is not hashed.
func (s *Setup) Hash(name string, state any) {
	declared := s.stage()
	if _, isFunc := state.(func() uint64); !isFunc && !isPointer(state) {
		declared.Mistakes = append(declared.Mistakes, fmt.Sprintf("hashes %q, of type %T, which is neither a pointer nor a func() uint64", name, state))
		return
	}
	declared.States = append(declared.States, core.State{Name: name, Value: state})
}

func isPointer(v any) bool {
	value := reflect.ValueOf(v)
	return value.Kind() == reflect.Pointer && !value.IsNil()
}
