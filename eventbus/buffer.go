package eventbus

import "github.com/framerail/framerail/internal/untyped"

// Buffer is one producer's typed stream, double-buffered across frames: while
// the producer fills a frame's batch, others may read the last frame's. The
// zero value is ready to use.
//
// It takes no locks. Whatever orders the frames, such as a barrier, must come
// between a Seal and the reads of that frame, and between those reads and the
// Open two frames later.
type Buffer[T any] struct {
	_      [0]*T
	buffer untyped.Buffer
}

// Open returns the frame's batch so far, for the producer to append to and Seal.
func (b *Buffer[T]) Open(frame uint64) []T {
	if b.buffer.Elem == nil {
		b.buffer.Elem = untyped.ElemOf[T]()
	}
	batch := b.buffer.Open(frame)
	return *untyped.As[T](&batch)
}

// Seal makes batch, which came from Open, the frame's events.
func (b *Buffer[T]) Seal(frame uint64, batch []T) { b.buffer.Seal(frame, untyped.Of(batch)) }

// Events returns the events sealed for the current or the last frame.
func (b *Buffer[T]) Events(frame uint64) []T {
	events := b.buffer.Events(frame)
	return *untyped.As[T](&events)
}

// Expire releases the events of frames before the given one, and of their
// memory unless it is small. A producer that opens every frame has no need of
// it. Call it between frames.
func (b *Buffer[T]) Expire(before uint64) { b.buffer.Expire(before) }
