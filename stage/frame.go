package stage

import (
	"context"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
)

// Frame is what a Tick or a handler is told of the current frame. A zero Frame
// works outside a pipeline, and runs loops serially.
type Frame struct {
	Number uint64        // from 0; only a restore makes it skip or go back
	Time   time.Duration // simulated: Number/Rate, with no accumulated rounding
	Delta  time.Duration // the simulated time that this Tick covers

	stage *core.Stage
}

// A core.Frame is used as a Frame. Each line compiles only if the two agree.
var (
	_ [unsafe.Sizeof(Frame{})]byte          = [unsafe.Sizeof(core.Frame{})]byte{}
	_ [unsafe.Offsetof(Frame{}.Number)]byte = [unsafe.Offsetof(core.Frame{}.Number)]byte{}
	_ [unsafe.Offsetof(Frame{}.Time)]byte   = [unsafe.Offsetof(core.Frame{}.Time)]byte{}
	_ [unsafe.Offsetof(Frame{}.Delta)]byte  = [unsafe.Offsetof(core.Frame{}.Delta)]byte{}
	_ [unsafe.Offsetof(Frame{}.stage)]byte  = [unsafe.Offsetof(core.Frame{}.Stage)]byte{}
)

func (f *Frame) core() *core.Frame { return (*core.Frame)(unsafe.Pointer(f)) }

// Context returns a context that is cancelled when the stage has had its last Tick,
// or when a cancelled run has waited long enough for it.
func (f *Frame) Context() context.Context { return f.stage.Context() }

// Stop makes this frame the last, unless the Tick goes on to fail. From an async
// stage, the last frame is the one in which this Tick's output lands.
func (f *Frame) Stop() { f.stage.Stop() }

// Jumped tells a [Presentation] stage that a checkpoint has been restored since the
// last Tick in which it asked. In the simulation it is always false.
func (f *Frame) Jumped() bool { return f.stage.Jumped() }

// Zone starts a named span on the timeline: defer f.Zone("sort").End(). It does
// nothing unless the pipeline is observed, nor in a chunk or an async stage.
func (f *Frame) Zone(name string) Zone { return Zone(core.BeginZone(f.stage, name)) }

// Zone is a span that has been started.
type Zone core.Zone

// End ends the span.
func (z Zone) End() { core.EndZone(core.Zone(z)) }
