package stage

import (
	"fmt"
	"time"

	"github.com/framerail/framerail/internal/core"
)

// An Option says where, when or how a stage runs. Give it to Add or to [Setup.Apply].
type Option func(*core.Options)

// MaxBacklog is the largest argument of [Limit] and [LandAfter].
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

// Uses declares that the stage reads the memory that these pointers point to. It never overlaps a
// stage that [Mutates] the same memory: the two run in plan order, which is the order added unless
// dependencies say otherwise.
func Uses(state ...any) Option {
	return pointers("Uses", state, func(o *core.Options) { o.Uses = append(o.Uses, state...) })
}

// Mutates declares that the stage changes the memory that these pointers point to. It never
// overlaps a stage that [Uses] or mutates the same memory: the two run in plan order. A pointer to
// a struct covers its fields, but not what their slices and pointers lead to.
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

// Inline runs the stage on thread 0, after the handlers and before all other stages, which see its
// events in the same frame. Keep it short, since nothing runs in parallel with it.
func Inline() Option { return func(o *core.Options) { o.Inline = true } }

// Main runs the stage on thread 0 only, and has Run keep that on one OS thread. Use it for
// libraries that need the main thread, such as OpenGL.
func Main() Option { return func(o *core.Options) { o.Main = true } }

// External marks a synchronous stage that talks to the world outside the
// program, such as one that sends packets. The journal records its output, and
// a replay feeds that back instead of running it. It may not have handlers or
// timers, nor mutate shared state.
func External() Option { return func(o *core.Options) { o.External = true } }

// Stateless declares that the stage has no state of its own between Ticks. A pipeline can be saved
// once every simulation stage is Stateless or calls [Setup.State].
func Stateless() Option { return func(o *core.Options) { o.Stateless = true } }

// Presentation marks a stage that shows the simulation without being part of it, such as a view, a
// mixer or a menu. Checkpoints and the run's hash leave it out. It may read the simulation's
// events, snapshots and memory, but should affect it only by posting to an inbox.
func Presentation() Option { return func(o *core.Options) { o.Presentation = true } }

// Substeps runs a group's stages in turn, n times in each frame, each time with
// its share of Delta. Only a group takes it.
func Substeps(n int) Option {
	const most = 1024
	return checked(n >= 1 && n <= most, func(o *core.Options) { o.Substeps = n }, "has Substeps(%d), but that must be from 1 to %d", n, most)
}

// Every runs the stage only in frames whose Number is a multiple of frames. Each Tick gets the
// events of all the frames since the last, and the sum of their Delta.
func Every(frames int) Option {
	return checked(frames >= 1, func(o *core.Options) { o.Every = frames }, "has Every(%d), but that must be at least 1", frames)
}

// Budget counts and logs the Ticks that take longer than d. It never interrupts one.
func Budget(d time.Duration) Option {
	return checked(d > 0, func(o *core.Options) { o.Budget = d }, "has Budget(%v), but that must be positive", d)
}

// Backlog says what an async stage does with the ticks that queue up while it is busy.
type Backlog uint8

// The backlog policies.
const (
	Conserve = Backlog(core.Conserve) // run every tick, in order
	Drop     = Backlog(core.Drop)     // run only the newest, and count the rest as dropped
	Combine  = Backlog(core.Combine)  // run one Tick with the events of all of them
)

// Async runs the stage on a goroutine of its own, so that frames do not wait for it. At the end of
// each frame a tick is queued for it, with that frame's events and the newest snapshots. All the
// output of one Tick is delivered together, at the start of a later frame.
//
// An async stage cannot have dependencies, shared memory, handlers or timers.
func Async(backlog Backlog) Option {
	return checked(backlog <= Combine, func(o *core.Options) {
		o.Async, o.Backlog = true, core.Backlog(backlog)
	}, "has Async(%d), which is not Conserve, Drop or Combine", backlog)
}

// Limit sets how many ticks may be queued for an async stage, 256 by default. At the limit the next
// frame waits. Under [Drop], only ticks with events from [ReadKept] count.
func Limit(ticks int) Option {
	return checked(ticks >= 1 && ticks <= MaxBacklog, func(o *core.Options) { o.Limit = ticks }, "has Limit(%d), but that must be from 1 to %d", ticks, MaxBacklog)
}

// LandAfter delivers each result of an async stage exactly the given number of frames after its
// tick was queued. If the result is not ready, that frame waits. Under [Drop] and [Combine] the
// stage counts as busy until then. This makes a slow job deterministic without a journal.
func LandAfter(frames int) Option {
	return checked(frames >= 1 && frames <= MaxBacklog, func(o *core.Options) { o.LandAfter = frames }, "has LandAfter(%d), but that must be from 1 to %d", frames, MaxBacklog)
}

// Failure says what happens after a stage returns an error or panics. Under every policy the
// failure is logged, and the stages that depend on it are skipped for that frame.
type Failure uint8

// The failure policies.
const (
	// StopPipeline, the default, ends the run after this frame. Run returns the error.
	StopPipeline = Failure(core.StopPipeline)
	// SkipFrame discards the stage's output for this frame, and carries on. The skipped stages get
	// this frame's events in their next Tick.
	SkipFrame = Failure(core.SkipFrame)
	// DisableStage is SkipFrame, after which the stage is disabled.
	DisableStage = Failure(core.DisableStage)
)

// OnFailure sets the stage's [Failure] policy.
func OnFailure(policy Failure) Option {
	return checked(policy <= DisableStage, func(o *core.Options) {
		o.OnFailure = core.Failure(policy)
	}, "has OnFailure(%d), which is not StopPipeline, SkipFrame or DisableStage", policy)
}

// Disabled starts the stage disabled, until the pipeline's Enable is called.
func Disabled() Option { return func(o *core.Options) { o.Disabled = true } }
