package stage

import (
	"fmt"
	"time"

	"github.com/framerail/framerail/internal/core"
)

// An Option says where, when or how a stage runs. Give it to Add or to [Setup.Apply].
type Option func(*core.Options)

// MaxBacklog is the most that [Limit] and [LandAfter] take.
const MaxBacklog = 1 << 20

// checked applies set, or records a mistake for the plan to report.
func checked(ok bool, set Option, format string, args ...any) Option {
	if ok {
		return set
	}
	return func(o *core.Options) { o.Mistakes = append(o.Mistakes, fmt.Sprintf(format, args...)) }
}

// After runs the stage after the named ones, whose events it then sees in the same frame.
func After(names ...string) Option {
	return func(o *core.Options) { o.After = append(o.After, names...) }
}

// Before runs the stage before the named ones.
func Before(names ...string) Option {
	return func(o *core.Options) { o.Before = append(o.Before, names...) }
}

// Uses declares that the stage reads shared state, given as pointers to
// anything. It runs in plan order with every stage that mutates the same.
func Uses(state ...any) Option {
	return pointers("Uses", state, func(o *core.Options) { o.Uses = append(o.Uses, state...) })
}

// Mutates declares that the stage needs shared state to itself. It runs in plan
// order with every stage that uses or mutates the same.
func Mutates(state ...any) Option {
	return pointers("Mutates", state, func(o *core.Options) { o.Mutates = append(o.Mutates, state...) })
}

func pointers(option string, state []any, set Option) Option {
	for _, s := range state {
		if !isPointer(s) {
			return checked(false, nil, "gives %s a %T; it takes pointers that are not nil", option, s)
		}
	}
	return set
}

// Inline puts the stage on the fast path: thread 0 runs it before any other kind of stage.
func Inline() Option { return func(o *core.Options) { o.Inline = true } }

// Main runs the stage on thread 0 only, which Run then keeps on one OS thread.
// It is for OpenGL and the like.
func Main() Option { return func(o *core.Options) { o.Main = true } }

// External marks a synchronous stage that talks to the world outside the
// program, such as one that sends packets. The journal records its output, and
// a replay feeds that back instead of running it. It may not have handlers or
// timers, nor mutate shared state.
func External() Option { return func(o *core.Options) { o.External = true } }

// Stateless declares that the stage keeps nothing of its own between Ticks. A pipeline
// can be saved once each stage of its simulation has this, or calls [Setup.State].
func Stateless() Option { return func(o *core.Options) { o.Stateless = true } }

// Presentation marks a stage that shows the simulation and is no part of it, such as a
// view, a mixer or a menu. It is outside checkpoints and the run's hash. It may read and
// Use the simulation, but should reach it only through an inbox.
func Presentation() Option { return func(o *core.Options) { o.Presentation = true } }

// Substeps runs a group's stages in turn, n times in each frame, each time with
// its share of Delta. Only a group takes it.
func Substeps(n int) Option {
	const most = 1024
	return checked(n >= 1 && n <= most, func(o *core.Options) { o.Substeps = n }, "has Substeps(%d), but that must be from 1 to %d", n, most)
}

// Every ticks the stage only in frames whose Number is a multiple of frames.
// Each Tick gets the batches of the frames that it covers, and their summed Delta.
func Every(frames int) Option {
	return checked(frames >= 1, func(o *core.Options) { o.Every = frames }, "has Every(%d), but that must be at least 1", frames)
}

// Budget counts and logs the Ticks that take longer than d. It never interrupts one.
func Budget(d time.Duration) Option {
	return checked(d > 0, func(o *core.Options) { o.Budget = d }, "has Budget(%v), but that must be positive", d)
}

// Backlog says what an async stage does with ticks that come while it is busy.
type Backlog uint8

// The backlog policies.
const (
	Conserve = Backlog(core.Conserve) // every tick in turn
	Drop     = Backlog(core.Drop)     // the newest tick only; the rest are counted
	Combine  = Backlog(core.Combine)  // all queued ticks as one
)

// Async runs the stage on a goroutine of its own, and frames do not wait for
// it. It gets its batch and snapshots after the barrier, and each Tick's output
// lands whole in a later frame. It may not have dependencies, shared state,
// handlers or timers.
func Async(backlog Backlog) Option {
	return checked(backlog <= Combine, func(o *core.Options) {
		o.Async, o.Backlog = true, core.Backlog(backlog)
	}, "has Async(%d), which is not Conserve, Drop or Combine", backlog)
}

// Limit sets how many ticks an async stage may have waiting, 256 by default. At
// the limit, Conserve and Combine make the next frame wait.
func Limit(ticks int) Option {
	return checked(ticks >= 1 && ticks <= MaxBacklog, func(o *core.Options) { o.Limit = ticks }, "has Limit(%d), but that must be from 1 to %d", ticks, MaxBacklog)
}

// LandAfter makes each result of an async stage land exactly the given number
// of frames after its tick was handed over, and that frame waits if it must.
// Under Drop and Combine the stage counts as busy until then. So a slow job is
// deterministic without a journal.
func LandAfter(frames int) Option {
	return checked(frames >= 1 && frames <= MaxBacklog, func(o *core.Options) { o.LandAfter = frames }, "has LandAfter(%d), but that must be from 1 to %d", frames, MaxBacklog)
}

// Failure says what follows an error or a panic in a stage. In each case the
// stages that run after it are skipped in that frame, and the failure is logged.
type Failure uint8

// The failure policies.
const (
	// StopPipeline, the default, makes the frame the last, and Run returns the error.
	StopPipeline = Failure(core.StopPipeline)
	// SkipFrame discards what the stage put out in this frame, and carries on.
	// Skipped stages get this frame's events in their next Tick.
	SkipFrame = Failure(core.SkipFrame)
	// DisableStage is SkipFrame, after which the stage is disabled.
	DisableStage = Failure(core.DisableStage)
)

// OnFailure chooses what the stage's failure does.
func OnFailure(policy Failure) Option {
	return checked(policy <= DisableStage, func(o *core.Options) {
		o.OnFailure = core.Failure(policy)
	}, "has OnFailure(%d), which is not StopPipeline, SkipFrame or DisableStage", policy)
}

// Disabled starts the stage disabled, until the pipeline's Enable is called.
func Disabled() Option { return func(o *core.Options) { o.Disabled = true } }
