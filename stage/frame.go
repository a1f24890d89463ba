package stage

import (
	"context"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
)

// Frame describes the current frame to a Tick or a handler. A zero Frame can be used outside a
// pipeline, where it runs loops serially.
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

// Context returns a context that is cancelled after the stage's last Tick, or when the run has been
// cancelled and its grace period for this stage is over.
func (f *Frame) Context() context.Context { return f.stage.Context() }

// Stop ends the run after this frame, unless the Tick then fails. From an async stage, it ends the
// run after the frame in which this Tick's output is delivered.
func (f *Frame) Stop() { f.stage.Stop() }

// Jumped tells a [Presentation] stage whether a checkpoint has been restored since the last Tick
// that called Jumped. For any other stage it is always false.
func (f *Frame) Jumped() bool { return f.stage.Jumped() }

// Zone times part of a Tick, for the timeline in reports: defer f.Zone("sort").End(). It does
// nothing if the pipeline has no observer, inside a chunk, or in an async stage.
func (f *Frame) Zone(name string) Zone { return Zone(core.BeginZone(f.stage, name)) }

// Zone is a span that has been started.
type Zone core.Zone

// End ends the span.
func (z Zone) End() { core.EndZone(core.Zone(z)) }
