package core

import "github.com/framerail/framerail/internal/reuse"

// Reader is stage.Reader.
type Reader[T any] struct {
	events   []T
	segments []segment[T]
	own      batch[T]
	stage    *Stage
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

// Events returns the batch of the Tick in progress.
func (r *Reader[T]) Events() []T { return r.events }

// present lends the producer's own slice when only one has events, and copies otherwise.
func (r *Reader[T]) present(frame uint64) {
	r.events = nil
	for _, part := range r.segments {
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
	for _, part := range r.segments {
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

func (b *batch[T]) add(frame uint64) {
	for _, part := range b.reader.segments {
		b.events = append(b.events, part.Events(frame-part.lag)...)
	}
}

func (b *batch[T]) absorb(later inParcel) { b.events = append(b.events, later.(*batch[T]).events...) }
func (b *batch[T]) present()              { b.reader.events = b.events[:len(b.events):len(b.events)] }
func (b *batch[T]) count() int            { return len(b.events) }
func (b *batch[T]) empty()                { b.events = b.keeper.Empty(b.events) }
