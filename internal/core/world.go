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
)

// World is what the stages of one pipeline share. Unless it says otherwise, a
// method belongs to thread 0.
type World struct {
	// Set before the first Init.
	Rate      float64
	Seed      uint64
	Logger    *slog.Logger
	Context   context.Context
	Replaying bool // outside sources are fed, not live
	Demote    bool // async stages run at a lower OS priority

	Stages  []*Stage // in plan order, after Link
	Trace   *Trace   // nil unless someone is listening
	Idle    *park.Parker
	Blocked *park.Parker // thread 0 waits here for an async stage

	delta     time.Duration
	topics    map[TopicKey]*topic
	snapshots map[TopicKey]*snapshots
	inboxes   []Gatherer
	byName    map[string]*Stage
	switches  *Inbox
	post      func(Switch) error // to switches

	// Compiled by Link.
	eventful   atomic.Bool // something can enter a frame: a source, or a switch once there has been one
	initEvents bool        // an Init has emitted events
	tidiers    []tidier
	settlers   []*snapshots
	asyncs     []*async
	handling   []*Stage
	feeds      []feed
	timed      timedGroup
	carryOver  []*Stream // streams that someone reads a frame late

	Stopping atomic.Bool

	_ park.Pad
	// Thread 0 writes these before a frame's stages run.
	Number        uint64
	Time          time.Duration
	nextTime      time.Duration
	inlineBlocked bool
	anyFailed     atomic.Bool
	_             park.Pad

	inHandler atomic.Pointer[Stage]
	awaited   atomic.Pointer[Stage]
	awaiting  uint64 // the frame that awaited holds up
}

// NewWorld returns a world without stages.
func NewWorld(rate float64) *World {
	w := &World{
		Idle:      park.NewParker(),
		Blocked:   park.NewParker(),
		topics:    map[TopicKey]*topic{},
		snapshots: map[TopicKey]*snapshots{},
	}
	w.SetRate(rate)
	switches := NewQueue[Switch](w, InboxSpec{Name: "(switches)", Capacity: MaxSwitches})
	w.switches, w.post = switches.Inbox, switches.Post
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
	if frame != w.Number+1 { // the first frame, or a remote unit that skips some
		w.nextTime = w.TimeOf(frame)
	}
	w.Number, w.Time = frame, w.nextTime
	w.nextTime = w.TimeOf(frame + 1) // a frame ahead, so that no stage waits for the division
	if len(w.tidiers) > 0 && frame%tidyEvery == 0 {
		w.tidy(frame)
	}
	if w.eventful.Load() {
		w.gather(frame)
	}
}

func (w *World) gather(frame uint64) {
	if !w.Replaying {
		for _, inbox := range w.inboxes {
			inbox.gather(frame)
		}
	}
	for _, s := range eventsOf[Switch](w.switches.Stream(), frame) {
		w.apply(s)
	}
	if len(w.timed.sources) > 0 {
		w.timed.gather(w)
	}
	for _, a := range w.asyncs {
		a.land(frame)
	}
}

// Settled reports whether Settle has nothing to do.
func (w *World) Settled() bool { return len(w.settlers)|len(w.asyncs) == 0 && !w.anyFailed.Load() }

// Settle follows the barrier. It hands async stages their ticks, and returns
// the failures that end the run, in plan order.
func (w *World) Settle() (fatal []error) {
	for _, topic := range w.settlers {
		topic.settle()
	}
	if w.anyFailed.Load() {
		fatal = w.judgeFailures()
	}
	if !w.Replaying {
		for _, a := range w.asyncs {
			a.dispatch(w.Number)
		}
	}
	return fatal
}

// Pending reports whether the given frame, which is the next, has anything to
// deliver apart from timers.
func (w *World) Pending(next uint64) bool {
	if next == 0 && w.initEvents {
		return true
	}
	for _, inbox := range w.inboxes {
		if inbox.Len() > 0 {
			return true
		}
	}
	for _, a := range w.asyncs {
		if a.pending() {
			return true
		}
	}
	for _, stream := range w.carryOver {
		if stream.Len(next-1) > 0 {
			return true
		}
	}
	for _, s := range w.Stages {
		if s.holding() {
			return true
		}
	}
	return w.timed.triggered()
}

// TimerPending reports whether any stage has a timer running.
func (w *World) TimerPending() bool { return w.timed.running() }

// Stop makes the current frame the last, and ends thread 0's waits in this
// package. Any goroutine may call it.
func (w *World) Stop() {
	w.Stopping.Store(true)
	w.Idle.Unpark()
	w.Blocked.Unpark()
}

// Busy returns the stages that the current frame is waiting for. Any goroutine may call it.
func (w *World) Busy() []*Stage {
	return slices.DeleteFunc(slices.Clone(w.Stages), func(s *Stage) bool { return !s.holdsUpFrame() })
}

// AnyBusy reports whether Busy would return any, without allocating.
func (w *World) AnyBusy() bool { return slices.ContainsFunc(w.Stages, (*Stage).holdsUpFrame) }

func (s *Stage) holdsUpFrame() bool {
	return s.busy.Load() || s == s.world.inHandler.Load() || s == s.world.awaited.Load()
}

// DisableAll keeps any more stages from starting. Any goroutine may call it.
func (w *World) DisableAll() {
	for _, s := range w.Stages {
		s.off.Store(true)
	}
}
