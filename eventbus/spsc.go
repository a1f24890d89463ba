package eventbus

// Invariants:
//   - head <= tail <= head+capacity, and both only grow.
//   - Only the producer writes tail, after the slots; only the consumer writes
//     head, after it has emptied them.
//   - Each side works from a private copy of both cursors, and reads the other
//     side's cache line only when its copy says full or empty.

import (
	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/release"
)

// SPSC is a bounded, wait-free queue for one producer and one consumer.
type SPSC[T any] struct {
	_        padding
	ring     ring[T]
	_        padding
	producer cursor
	_        padding
	tail     atomic.Uint64
	_        padding
	consumer cursor
	_        padding
	head     atomic.Uint64
	_        padding
}

// cursor is one side's private view: it may use the positions from next up to limit.
type cursor struct{ next, limit uint64 }

// NewSPSC returns a queue that holds exactly capacity items. It panics unless
// capacity is from 1 to 2³⁰.
func NewSPSC[T any](capacity int) *SPSC[T] {
	return &SPSC[T]{ring: newRing[T](capacity)}
}

// Push adds item, and reports whether there was room. Only the producer may call it.
func (q *SPSC[T]) Push(item T) bool {
	at := q.producer.next
	if at == q.producer.limit {
		q.producer.limit = q.head.Load() + q.ring.capacity
		if at == q.producer.limit {
			return false
		}
	}
	if shouldPrefetch(at, q.producer.limit) {
		q.ring.prefetch(at, true)
	}
	q.ring.slots[at&q.ring.mask] = item
	q.producer.next = at + 1
	release.Store(&q.tail, at+1)
	return true
}

// PushBatch adds as many of items as fit, from the first, and returns how
// many. Only the producer may call it.
func (q *SPSC[T]) PushBatch(items []T) int {
	at, n := q.producer.next, uint64(len(items))
	if q.producer.limit-at < n {
		q.producer.limit = q.head.Load() + q.ring.capacity
		n = min(n, q.producer.limit-at)
	}
	if n == 0 {
		return 0
	}
	q.ring.put(at, items[:n])
	q.producer.next = at + n
	release.Store(&q.tail, at+n)
	return int(n)
}

// Pop removes the oldest item, if there is one. Only the consumer may call it.
func (q *SPSC[T]) Pop() (item T, ok bool) {
	at := q.consumer.next
	if at == q.consumer.limit {
		q.consumer.limit = q.tail.Load()
		if at == q.consumer.limit {
			return item, false
		}
	}
	if shouldPrefetch(at, q.consumer.limit) {
		q.ring.prefetch(at, false)
	}
	slot := &q.ring.slots[at&q.ring.mask]
	item = *slot
	if q.ring.pointers {
		var zero T
		*slot = zero
	}
	q.consumer.next = at + 1
	release.Store(&q.head, at+1)
	return item, true
}

// PopBatch moves the oldest items to into, as many as it holds, and returns
// how many. Only the consumer may call it.
func (q *SPSC[T]) PopBatch(into []T) int {
	at, n := q.consumer.next, uint64(len(into))
	if q.consumer.limit-at < n {
		q.consumer.limit = q.tail.Load()
		n = min(n, q.consumer.limit-at)
	}
	if n == 0 {
		return 0
	}
	q.ring.take(at, into[:n])
	q.consumer.next = at + n
	release.Store(&q.head, at+n)
	return int(n)
}

// Len returns the number of queued items. Any goroutine may call it.
func (q *SPSC[T]) Len() int {
	head := q.head.Load() // first, so that it cannot be past the tail
	return int(min(q.tail.Load()-head, q.ring.capacity))
}

// Cap returns the capacity. Any goroutine may call it.
func (q *SPSC[T]) Cap() int { return int(q.ring.capacity) }
