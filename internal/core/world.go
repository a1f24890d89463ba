// Package core is the state behind stage.Setup and stage.Frame: what stages
// have declared, and the streams that carry their events. Package pipeline
// decides the order and the time of things; core does them.
//
// Nothing here takes a lock in a frame. Each stream has one producer, and the
// plan decides which frame of it each reader sees (topic.go), so the barrier
// and the dependencies between stages are all the ordering that is needed.
package core

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/untyped"
)

// Probe is how the checker and the debugger look inside a frame. The zero Probe does nothing.
type Probe struct {
	Emitted   func(by *Stream, events untyped.Slice) // on the emitting goroutine
	Ticked    func(*Stage)                           // after each synchronous Tick, and each stage's run of handlers
	Blank     bool                                   // snapshots lose their old contents
	Debugging bool                                   // stages leave devices alone
	RunsFixed bool                                   // a replay runs the stages that have LandAfter

	// These need Ticked to be set.
	Handled func(*Stage)                                                      // takes Ticked's place after a run of handlers
	Read    func(by *Stage, key TopicKey, events untyped.Slice, handled bool) // for each batch that a synchronous stage gets
}

// World is what the stages of one pipeline share. Unless it says otherwise, a
// method belongs to thread 0.
type World struct {
	// Set before the first Init.
	Rate      float64
	Seed      uint64
	Logger    *slog.Logger
	Context   context.Context
	Report    func(*Fault) error
	Replaying bool // outside sources are fed, not live
	Resuming  bool // and the run will go live after that, so posts wait
	Demote    bool // async stages run at a lower OS priority
	Probe     Probe
	Peers

	HasRecipes bool // set before the first frame

	Stages  []*Stage // in plan order, after Link
	Trace   *Trace   // nil unless someone is listening
	Idle    *park.Parker
	Blocked *park.Parker  // thread 0 waits here for an async stage
	Unread  atomic.Uint64 // posts that nothing read

	delta        time.Duration
	topics       map[TopicKey]*topic
	topicList    []*topic
	snapshots    map[TopicKey]*snapshots
	snapshotList []*snapshots
	notices      []*Stream
	shown        atomic.Pointer[[]*Stage] // Stages, for other goroutines
	jumps        uint64                   // counts restores
	unreadLog    uint64
	hidden       bool
	net          *Net   // nil outside a match
	corrections  uint64 // counts rollbacks
	held         []*async

	// Compiled by Link.
	inboxes    []Gatherer
	initEvents bool // an Init has emitted events since the last frame
	asyncs     []*async
	handling   []*Stage
	feeds      []feed
	stageFeeds int // the first of them, which are not inboxes
	timed      timedGroup
	carryOver  []*Stream // streams that someone reads a frame late
	handover   handover

	Stopping atomic.Bool

	_ park.Pad
	// Thread 0 writes these before a frame's stages run.
	Number             uint64
	Time               time.Duration
	inlineBlocked      bool
	anyFailed, anyStop atomic.Bool
	_                  park.Pad

	inHandler atomic.Pointer[Stage]
	awaited   atomic.Pointer[Stage]
	awaiting  uint64 // the frame that awaited holds up
}

// NewWorld returns a world without stages.
func NewWorld(rate float64) *World {
	w := &World{
		Context:   context.Background(),
		Report:    func(f *Fault) error { return f.Err },
		Idle:      park.NewParker(),
		Blocked:   park.NewParker(),
		topics:    map[TopicKey]*topic{},
		snapshots: map[TopicKey]*snapshots{},
	}
	w.SetRate(rate)
	w.shown.Store(new([]*Stage))
	return w
}

// SetRate sets the frames per simulated second, before any Init.
func (w *World) SetRate(rate float64) {
	w.Rate = rate
	w.delta = w.TimeOf(1)
}

// TimeOf returns the simulated time of a frame.
func (w *World) TimeOf(frame uint64) time.Duration {
	return time.Duration(float64(frame) * float64(time.Second) / w.Rate)
}

// Gather opens a frame and brings in its timed events, async results and inbox posts.
func (w *World) Gather(frame uint64) {
	w.Number, w.Time, w.initEvents = frame, w.TimeOf(frame), false
	if frame%trimEvery == 0 {
		w.trim(frame)
	}
	if w.net != nil {
		w.net.gather(frame)
	} else if !w.Replaying {
		for _, in := range w.inboxes {
			w.gatherInbox(in, frame)
		}
	}
	if len(w.timed.stages) > 0 || len(w.timed.runs) > 0 {
		w.timed.gather(w)
	}
	for _, a := range w.asyncs {
		a.land(frame)
	}
}

// Settle follows the barrier. It hands async stages their ticks, and returns
// the failures that end the run, in plan order.
func (w *World) Settle() (fatal []error) {
	for _, topic := range w.snapshotList {
		topic.before.set(topic.now)
	}
	if w.anyFailed.Load() {
		fatal = w.judgeFailures()
	}
	if w.anyStop.Load() {
		w.anyStop.Store(false)
		for _, s := range w.Stages {
			if s.async == nil && s.stopAsked.Swap(false) && !s.guessing() {
				w.Stopping.Store(true)
			}
		}
	}
	for _, a := range w.asyncs {
		a.dispatch(w.Number)
	}
	if w.handover.pending {
		w.endHandover()
	}
	return fatal
}

// Pending reports whether the given frame, which is the next, has anything to
// deliver apart from timers.
func (w *World) Pending(next uint64) bool {
	return w.initEvents ||
		slices.ContainsFunc(w.inboxes, func(in Gatherer) bool { return in.Len() > 0 }) ||
		slices.ContainsFunc(w.asyncs, (*async).pending) ||
		slices.ContainsFunc(w.carryOver, func(s *Stream) bool { return s.Len(next-1) > 0 }) ||
		slices.ContainsFunc(w.Stages, (*Stage).holding) ||
		w.timed.any(timedSource.triggered)
}

// Working reports whether an async stage has been handed events whose results have not landed.
func (w *World) Working() bool {
	return slices.ContainsFunc(w.asyncs, func(a *async) bool {
		return slices.ContainsFunc(a.unlanded, func(j *job) bool { return j.events() > 0 })
	})
}

// TimerPending reports whether any enabled stage has a timer running.
func (w *World) TimerPending() bool { return w.timed.any(timedSource.running) }

// Stop makes the current frame the last, and ends thread 0's waits in this
// package. Any goroutine may call it.
func (w *World) Stop() {
	w.Stopping.Store(true)
	w.Idle.Unpark()
	w.Blocked.Unpark()
}

// Current returns the stages, in plan order. Any goroutine may call it.
func (w *World) Current() []*Stage { return *w.shown.Load() }

// Busy returns the stages that the current frame is waiting for. Any goroutine may call it.
func (w *World) Busy() []*Stage {
	return slices.DeleteFunc(slices.Clone(w.Current()), func(s *Stage) bool { return !s.holdsUpFrame() })
}

// AnyBusy reports whether Busy would return any, without allocating.
func (w *World) AnyBusy() bool { return slices.ContainsFunc(w.Current(), (*Stage).holdsUpFrame) }

func (s *Stage) holdsUpFrame() bool {
	return s.busy.Load() || s == s.world.inHandler.Load() || s == s.world.awaited.Load()
}

// DisableAll keeps any more stages from starting. Any goroutine may call it.
func (w *World) DisableAll() {
	for _, s := range w.Current() {
		s.off.Store(true)
	}
}

// Hide keeps Presentation stages out of the frames, or lets them in again as after a jump.
func (w *World) Hide(hidden bool) {
	w.hidden, w.jumps = hidden, w.jumps+1
	for _, s := range w.Stages {
		s.Refresh()
	}
}

// GoLive ends a replay: from the next frame on, the outside is real.
func (w *World) GoLive() {
	w.Replaying, w.Resuming = false, false
	for _, in := range w.inboxes {
		in.start(false, w.Trace != nil)
	}
	for _, s := range w.Stages {
		if s.async != nil && s.async.trails() && s.Saved() {
			s.async.awaitCatchUp()
		}
		if s.Fed, s.always = false, s.Every <= 1; s.async != nil {
			s.async.goLive()
		}
	}
}
