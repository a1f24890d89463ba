package core

import (
	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/reuse"
)

// Readers share one joined batch when it has this many parts. For fewer, agreeing
// on who joins it costs more than joining it twice.
const sharedFromSegments = 8

// audience is the readers that see the same streams as of the same frames.
type audience[T any] struct {
	segments []segment[T]
	readers  int

	// The first reader in a frame claims the joining. Until it has finished, the
	// others join batches of their own, so that none waits for it.
	claimed, finished atomic.Uint64 // frames, plus one
	joined            []T
	keeper            reuse.Keeper[T]
}

func (a *audience[T]) appendTo(events []T, frame uint64) []T {
	for _, part := range a.segments {
		events = append(events, part.Events(frame-part.lag)...)
	}
	return events
}

// shared returns the frame's joined batch, if it is worth sharing and can be had now.
func (a *audience[T]) shared(frame uint64) (events []T, ok bool) {
	if len(a.segments) < sharedFromSegments || a.readers < 2 {
		return nil, false
	}
	if a.finished.Load() != frame+1 {
		if a.claimed.Swap(frame+1) == frame+1 {
			return nil, false
		}
		a.joined = a.appendTo(a.keeper.Empty(a.joined), frame)
		a.finished.Store(frame + 1)
	}
	return a.joined[:len(a.joined):len(a.joined)], true
}

// Reader is stage.Reader.
type Reader[T any] struct {
	events   []T
	audience *audience[T]
	own      batch[T]
	stage    *Stage
	kept     bool // Drop passes its events on to the tick that runs
}

// Read declares that the stage reads a topic.
func Read[T any](s *Stage, name string) *Reader[T] {
	t := topicOf[T](s.world, name)
	r := &Reader[T]{stage: s}
	r.own.reader = r
	t.readers = append(t.readers, r)
	s.inputs = append(s.inputs, r)
	s.Reads = append(s.Reads, t.key)
	return r
}

// Keep exempts the reader from Drop, and returns it.
func (r *Reader[T]) Keep() *Reader[T] {
	r.kept = true
	return r
}

// Events returns the batch of the Tick in progress.
func (r *Reader[T]) Events() []T { return r.events }

// present lends the producer's own slice when only one has events, and copies otherwise.
func (r *Reader[T]) present(frame uint64) {
	if events, ok := r.audience.shared(frame); ok && len(r.own.events) == 0 {
		r.events = events
		return
	}
	r.events = nil
	for _, part := range r.audience.segments {
		events := part.Events(frame - part.lag)
		if len(events) == 0 {
			continue
		}
		if r.events != nil || len(r.own.events) > 0 {
			r.own.add(frame)
			break
		}
		r.events = events
	}
	if len(r.own.events) > 0 {
		r.own.present()
	}
}

func (r *Reader[T]) withdraw()         { r.own.empty(); r.events = nil }
func (r *Reader[T]) hold(frame uint64) { r.own.add(frame) }
func (r *Reader[T]) held() int         { return r.own.count() }

func (r *Reader[T]) miss(frame uint64) int {
	n := r.own.count()
	r.own.empty()
	for _, part := range r.audience.segments {
		n += part.Len(frame - part.lag)
	}
	return n
}

func (r *Reader[T]) newParcel() inParcel { return &batch[T]{reader: r} }

// batch is a reader's own copy of one or more frames' events.
type batch[T any] struct {
	reader *Reader[T]
	events []T
	keeper reuse.Keeper[T]
}

func (b *batch[T]) add(frame uint64) { b.events = b.reader.audience.appendTo(b.events, frame) }

// bequeath moves the events, if they are kept, to the front of a later batch.
func (b *batch[T]) bequeath(later inParcel) {
	if heir := later.(*batch[T]); b.reader.kept && len(b.events) > 0 {
		b.absorb(heir)
		b.events, heir.events = heir.events, b.events
		b.empty()
	}
}

func (b *batch[T]) absorb(later inParcel) { b.events = append(b.events, later.(*batch[T]).events...) }
func (b *batch[T]) present()              { b.reader.events = b.events[:len(b.events):len(b.events)] }
func (b *batch[T]) count() int            { return len(b.events) }
func (b *batch[T]) empty()                { b.events = b.keeper.Empty(b.events) }
