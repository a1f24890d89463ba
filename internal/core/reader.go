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
	timing   string    // how it sees each of the topic's writers
	segments []segment // a batch's parts, in order
	late     []segment // those of the last frame, and async results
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

// share reports whether joined holds the frame's batch, which it joins if nobody has begun to.
func (a *audience) share(frame uint64) bool {
	if len(a.segments) < sharedFromSegments || a.readers < 2 {
		return false
	}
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

// lone returns the frame's batch if it is all one producer's.
func (a *audience) lone(frame uint64) (only untyped.Slice, ok bool) {
	for _, part := range a.segments {
		if events := part.events(frame); events.Len > 0 && only.Len > 0 {
			return only, false
		} else if events.Len > 0 {
			only = events
		}
	}
	return only, true
}

// Reader is stage.Reader.
type Reader struct {
	Events   untyped.Slice // the batch of the Tick in progress
	audience *audience
	steady   *audience // differs from audience in the first frame of a new plan
	own      batch
	stage    *Stage
	key      TopicKey
	elem     *untyped.Elem
	topic    *topic
	Kept     bool // Drop passes its events on to the tick that runs

	Confirmed bool // it gets no events of guessed frames
	withdraws TopicKey
}

// Read declares that the stage reads a topic.
func (s *Stage) Read(elem *untyped.Elem, name string) *Reader {
	r := &Reader{stage: s, key: s.keyOf(elem.Type, name), elem: elem}
	r.own.reader = r
	s.readers, s.Reads = append(s.readers, r), append(s.Reads, r.key)
	return r
}

// present shows a Tick what was held for it, and with first the frame's share. It
// lends the producer's own slice when only one has events, and copies otherwise.
func (r *Reader) present(frame uint64, first bool) {
	if a := r.audience; first && r.own.events.Len == 0 {
		if a.share(frame) {
			r.Events = a.joined.Clipped()
			return
		}
		if only, ok := a.lone(frame); ok {
			r.Events = only
			return
		}
	}
	if first {
		r.own.add(frame)
	}
	r.own.present()
}

// withdraw ends what present began.
func (r *Reader) withdraw() {
	if r.Events = (untyped.Slice{}); r.own.events.Cap > 0 {
		r.own.empty()
	}
}

// batch is a reader's own copy of one or more frames' events.
type batch struct {
	events untyped.Reused
	reader *Reader
}

func (b *batch) push(events untyped.Slice) {
	b.events.Slice = b.reader.elem.Append(b.events.Slice, events)
}

// passOn moves the events, if they are kept, to the front of a later batch.
func (b *batch) passOn(later *batch) {
	if b.reader.Kept && b.events.Len > 0 {
		b.push(later.events.Slice)
		b.events.Slice, later.events.Slice = later.events.Slice, b.events.Slice
		b.empty()
	}
}

func (b *batch) add(frame uint64) { b.events.Slice = b.reader.audience.appendTo(b.events.Slice, frame) }
func (b *batch) present()         { b.reader.Events = b.events.Clipped() }
func (b *batch) count() int       { return b.events.Len }
func (b *batch) empty()           { b.events.Empty(b.reader.elem) }
