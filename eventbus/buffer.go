package eventbus

import "github.com/framerail/framerail/internal/reuse"

// Buffer is one producer's typed stream, double-buffered across frames: while
// the producer fills a frame's batch, others may read the last frame's. The
// zero value is ready to use.
//
// It takes no locks. Whatever orders the frames, such as a barrier, must come
// between a Seal and the reads of that frame, and between those reads and the
// Open two frames later.
type Buffer[T any] struct {
	halves [2]half[T]

	// Single makes the frames share one buffer, which is kinder to the cache, for
	// a stream that is never read a frame late. Set it before the first Open.
	Single bool
}

func (b *Buffer[T]) half(frame uint64) *half[T] {
	if b.Single {
		frame = 0
	}
	return &b.halves[frame&1]
}

type half[T any] struct {
	events []T
	stamp  uint64 // the frame that events belong to, plus one
	keeper reuse.Keeper[T]
	_      [16]byte // the two halves are used by different threads at once
}

// Open returns the frame's batch so far, for the producer to append to and Seal.
func (b *Buffer[T]) Open(frame uint64) []T {
	h := b.half(frame)
	if h.stamp != frame+1 {
		h.events, h.stamp = h.keeper.Empty(h.events), frame+1
	}
	return h.events
}

// Seal makes batch, which came from Open, the frame's events.
func (b *Buffer[T]) Seal(frame uint64, batch []T) { b.half(frame).events = batch }

// Events returns the events sealed for the current or the last frame.
func (b *Buffer[T]) Events(frame uint64) []T {
	if h := b.half(frame); h.stamp == frame+1 {
		return h.events[:len(h.events):len(h.events)] // a reader's append must not write here
	}
	return nil
}

// Expire lets go of the events of frames before the given one, and of their
// memory unless it is little. A producer that opens every frame has no need of
// it. Call it between frames.
func (b *Buffer[T]) Expire(before uint64) {
	for i := range b.halves {
		switch h := &b.halves[i]; {
		case h.stamp > before:
		case reuse.Small[T](cap(h.events)):
			h.events = h.keeper.Empty(h.events)
		default:
			h.events = nil
		}
	}
}
