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

// Func is a Stage that declares nothing.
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

// New returns a Stage whose Init calls build, and whose Tick is what build
// returned. A nil Func makes a stage with fast paths only.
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

// Setup takes a stage's declarations. It panics if it is used after Init.
type Setup core.Setup

func (s *Setup) stage() *core.Stage { return core.Declaring((*core.Setup)(s)) }

// Apply adds options, as if they were given to Add. A stage that applies
// [Async] here has had its Init run on thread 0.
func (s *Setup) Apply(opts ...Option) { core.Apply(&s.stage().Options, opts) }

// Fail makes Init fail with err, unless that is nil. It is for stages made by [New].
func (s *Setup) Fail(err error) { s.stage().FailInit(err) }

// Cleanup has f called when the pipeline closes, even if Init goes on to fail.
// Cleanups run after the stage's Close, last first.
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

// Rand returns the stage's own random source, which depends only on the
// pipeline's seed and the stage's name. Chunks of a For must not share it.
func (s *Setup) Rand() *rand.Rand { return s.stage().Rand() }

// State declares what the stage keeps between Ticks, so that it is hashed, saved and
// restored. It takes a pointer to plain data, or to a type that saves itself with
// CopyFrom, MarshalBinary and UnmarshalBinary. A field tagged `framerail:"-"` is left
// alone, and one tagged `framerail:"shared"` is kept by reference.
//
// If the state has a method Hash() uint64, that is its hash. If it has CanSave() error,
// each Save asks that first. If it has CheckLoaded() error, that is called once all the state
// of a written checkpoint is in place, and an error refuses the checkpoint.
func (s *Setup) State(name string, state any) {
	declared := s.stage()
	if !isPointer(state) {
		declared.Mistakes = append(declared.Mistakes, fmt.Sprintf("declares the state %q as a %T; pass a pointer to it that is not nil", name, state))
		return
	}
	declared.Declare(name, state)
}

// Register lets a written checkpoint hold the value's type in an interface. A function or a
// pointer is also kept by this name, and not by its contents. Call it from an init function.
// It panics if the name has been given to something else.
func Register(name string, value any) { state.Register(name, value) }

// Hash offers state to replay and to the checker, which compare it after each frame,
// without having it saved. state is a pointer to plain data, or a func() uint64 that
// hashes it. It stands in for the hash of a State with the same name, and costs nothing
// unless a run is compared.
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
