package core

import (
	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/untyped"
)

// Readers share one joined batch when it has this many parts. For fewer, agreeing
// on who joins it costs more than joining it twice.
const sharedFromSegments = 8

// audience is the readers that see the same streams as of the same frames.
type audience struct {
	segments []segment
	readers  int
	elem     *untyped.Elem

	// The first reader in a frame claims the joining. Until it has finished, the
	// others join batches of their own, so that none waits for it.
	claimed, finished atomic.Uint64 // frames, plus one
	joined            untyped.Reused
}

func (a *audience) appendTo(events untyped.Slice, frame uint64) untyped.Slice {
	for _, part := range a.segments {
		events = a.elem.Append(events, part.events(frame))
	}
	return events
}

func (a *audience) worthSharing() bool { return len(a.segments) >= sharedFromSegments && a.readers > 1 }

// share reports whether joined holds the frame's batch, which it joins if nobody has begun to.
func (a *audience) share(frame uint64) bool {
	if a.finished.Load() != frame+1 {
		if a.claimed.Swap(frame+1) == frame+1 {
			return false
		}
		a.joined.Empty(a.elem)
		a.joined.Slice = a.appendTo(a.joined.Slice, frame)
		a.finished.Store(frame + 1)
	}
	return true
}

// Reader is stage.Reader.
type Reader struct {
	Events   untyped.Slice // the batch of the Tick in progress
	audience *audience
	own      batch
	stage    *Stage
	Kept     bool // Drop passes its events on to the tick that runs
}

// Read declares that the stage reads a topic.
func (s *Stage) Read(elem *untyped.Elem, name string) *Reader {
	t := s.world.topic(elem, name)
	r := &Reader{stage: s}
	r.own.reader = r
	t.readers = append(t.readers, r)
	s.readers = append(s.readers, r)
	s.Reads = append(s.Reads, t.key)
	return r
}

// present shows a Tick what was held for it, and the current frame's share. It
// lends the producer's own slice when only one has events, and copies otherwise.
func (r *Reader) present(frame uint64) {
	a := r.audience
	if r.own.events.Len > 0 {
		r.presentCopy(frame)
		return
	}
	if a.worthSharing() && a.share(frame) {
		r.Events = a.joined.Clipped()
		return
	}
	var only untyped.Slice
	for _, part := range a.segments {
		if events := part.events(frame); events.Len > 0 && only.Len > 0 {
			r.presentCopy(frame)
			return
		} else if events.Len > 0 {
			only = events
		}
	}
	r.Events = only
}

func (r *Reader) presentCopy(frame uint64) {
	r.own.add(frame)
	r.own.present()
}

// withdraw ends what present began.
func (r *Reader) withdraw() {
	if r.Events = (untyped.Slice{}); r.own.events.Cap > 0 {
		r.own.empty()
	}
}

// hold keeps the frame's share for a later Tick.
func (r *Reader) hold(frame uint64) { r.own.add(frame) }
func (r *Reader) held() int         { return r.own.count() }

// miss discards the frame's share and all that is held, and returns how many events that was.
func (r *Reader) miss(frame uint64) int {
	n := r.own.count()
	r.own.empty()
	for _, part := range r.audience.segments {
		n += part.events(frame).Len
	}
	return n
}

// batch is a reader's own copy of one or more frames' events.
type batch struct {
	events untyped.Reused
	reader *Reader
}

// bequeath moves the events, if they are kept, to the front of a later batch.
func (b *batch) bequeath(heir *batch) {
	if b.reader.Kept && b.events.Len > 0 {
		b.absorb(heir)
		b.events.Slice, heir.events.Slice = heir.events.Slice, b.events.Slice
		b.empty()
	}
}

func (b *batch) absorb(later inParcel) {
	b.events.Slice = b.reader.audience.elem.Append(b.events.Slice, later.(*batch).events.Slice)
}

func (b *batch) add(frame uint64) { b.events.Slice = b.reader.audience.appendTo(b.events.Slice, frame) }
func (b *batch) present()         { b.reader.Events = b.events.Clipped() }
func (b *batch) count() int       { return b.events.Len }
func (b *batch) empty()           { b.events.Empty(b.reader.audience.elem) }
