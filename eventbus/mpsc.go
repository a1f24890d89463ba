package eventbus

// A push claims a run of positions by moving tail, fills their slots, and then
// publishes the run by writing its end to the mark of its first position. The
// marks lie apart from the items, so that the consumer can copy many runs at once.
//
// Invariants:
//   - head <= tail <= head+capacity. Only the consumer writes head.
//   - The mark of position p starts a published run if and only if it exceeds p.
//     Marks of earlier laps never do, so nobody has to reset them.
//   - The positions from head up to ready are published and not yet popped.
//   - A producer may stall between its claim and its mark. The consumer then
//     pops the runs behind it and flags their marks as taken; head passes them,
//     and frees their slots, once the stalled run has been popped.
//   - The consumer overtakes a run only with runs claimed before it found that
//     run unpublished. Such pushes overlap in time, so either order is valid.

import (
	"runtime"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/release"
)

const (
	closedFlag = 1 << 63 // in tail
	takenFlag  = 1 << 63 // in a mark

	firstBackoff   = 32 // turns of a spin loop, after losing a claim
	longestBackoff = 128

	scanAhead = 1024 // marks that one Pop reads, at most
)

// MPSC is a bounded, lock-free queue for many producers and one consumer.
//
// Once a push has returned, the consumer can pop its items, even if an earlier
// producer has been descheduled in the middle of its own push. Their room
// becomes free only after that push too has ended and been popped.
type MPSC[T any] struct {
	_     padding
	ring  ring[T]
	marks []atomic.Uint64
	_     padding
	tail  atomic.Uint64
	limit atomic.Uint64 // at most head+capacity: saves producers a look at head
	_     padding
	head  atomic.Uint64
	taken atomic.Uint64 // positions beyond head that have been popped
	ready uint64
	_     padding
}

// NewMPSC returns a queue that holds exactly capacity items. It panics unless
// capacity is from 1 to 2³⁰.
func NewMPSC[T any](capacity int) *MPSC[T] {
	q := &MPSC[T]{ring: newRing[T](capacity)}
	q.marks = make([]atomic.Uint64, len(q.ring.slots))
	return q
}

// Push adds item, or returns [ErrFull] or [ErrClosed]. Any goroutine may call it.
//
// A successful push ends with a sequentially consistent store, so a producer
// may next check whether the consumer has announced that it sleeps.
func (q *MPSC[T]) Push(item T) error {
	at, limit := q.tail.Load(), q.limit.Load()
	// A closed tail is beyond every limit.
	if at >= limit || !q.tail.CompareAndSwap(at, at+1) {
		if at < limit {
			spin(longestBackoff) // a retry at once would win, and the two would take turns at the cache line
		}
		var err error
		if at, _, err = q.claim(1); err != nil {
			return err
		}
	} else if shouldPrefetch(at, limit) {
		q.ring.prefetch(at, true)
		park.PrefetchForWrite(unsafe.Pointer(&q.marks[(at+prefetchAhead)&q.ring.mask]))
	}
	q.ring.slots[at&q.ring.mask] = item
	q.marks[at&q.ring.mask].Store(at + 1)
	return nil
}

// PushBatch adds as many of items as fit, from the first, and returns how many.
// The error is [ErrFull] if some did not fit, and [ErrClosed] after Close. It
// ends as Push does. Any goroutine may call it.
func (q *MPSC[T]) PushBatch(items []T) (int, error) {
	at, n, err := q.claim(uint64(len(items)))
	if n > 0 {
		q.ring.put(at, items[:n])
		q.marks[at&q.ring.mask].Store(at + n)
	}
	return int(n), err
}

// claim reserves up to want positions, and says why if it got fewer.
func (q *MPSC[T]) claim(want uint64) (at, n uint64, err error) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		at = q.tail.Load()
		if at&closedFlag != 0 {
			return 0, 0, ErrClosed
		}
		limit := q.limit.Load()
		if at+want > limit {
			if fresh := q.head.Load() + q.ring.capacity; fresh != limit {
				limit = fresh
				release.Store(&q.limit, limit)
			}
		}
		n = min(want, limit-at)
		if n > 0 && !q.tail.CompareAndSwap(at, at+n) {
			spin(backoff) // the winner goes faster with the cache line to itself
			continue
		}
		if n < want {
			err = ErrFull
		}
		return at, n, err
	}
}

// Pop removes the oldest item, if there is one. Only the consumer may call it.
func (q *MPSC[T]) Pop() (item T, ok bool) {
	head := q.head.Load()
	if head == q.ready {
		tail := q.tail.Load() &^ closedFlag
		if tail == head {
			return item, false
		}
		q.ready = endOfPublished(q.marks, head, min(tail, head+scanAhead))
	}
	if head == q.ready || q.taken.Load() != 0 {
		var one [1]T
		n := q.PopBatch(one[:])
		return one[0], n == 1
	}
	if shouldPrefetch(head, q.ready) {
		q.ring.prefetch(head, false)
	}
	slot := &q.ring.slots[head&q.ring.mask]
	item = *slot
	if q.ring.pointers {
		var zero T
		*slot = zero
	}
	release.Store(&q.head, head+1)
	return item, true
}

// PopBatch moves the oldest items to into, as many as it holds, and returns
// how many. It never waits for a producer while the queue is open. Only the
// consumer may call it.
func (q *MPSC[T]) PopBatch(into []T) int {
	head, flagged := q.head.Load(), q.tail.Load()
	tail := flagged &^ closedFlag
	if head == tail {
		return 0
	}
	want := min(uint64(len(into)), tail-head)
	q.ready = endOfPublished(q.marks, q.ready, head+want)
	n := min(want, q.ready-head)
	if n > 0 {
		q.ring.take(head, into[:n])
		release.Store(&q.head, head+n)
	}
	popped := int(n)
	if q.ready == head+n && (n < want || q.taken.Load() != 0) {
		popped += q.popAroundStalls(into[popped:], tail)
		// A push that claimed its run before Close will succeed, and the caller may not pop again.
		for flagged != tail && popped < len(into) && q.Len() > 0 {
			runtime.Gosched()
			popped += q.popAroundStalls(into[popped:], tail)
		}
	}
	return popped
}

// endOfPublished follows the runs from position at, until it reaches goal or a
// run that is unpublished or taken.
func endOfPublished(marks []atomic.Uint64, at, goal uint64) uint64 {
	mask := uint64(len(marks) - 1)
	for at < goal {
		switch end := marks[at&mask].Load(); {
		case end == at+1:
			at++ // not "at = end": the next load need not wait for this one
		case end > at && end&takenFlag == 0:
			at = end
		default:
			return at
		}
	}
	return at
}

// popAroundStalls pops the published runs between head, which equals ready, and
// tail, which the caller read before any mark.
func (q *MPSC[T]) popAroundStalls(into []T, tail uint64) int {
	head, taken, popped := q.ready, q.taken.Load(), 0
	for at := head; at < tail; {
		mark := &q.marks[at&q.ring.mask]
		state := mark.Load()
		end := state &^ takenFlag
		if end <= at {
			at++
			continue
		}
		if state&takenFlag == 0 {
			n := min(end-at, uint64(len(into)-popped))
			if n == 0 {
				break
			}
			q.ring.take(at, into[popped:popped+int(n)])
			if at+n < end {
				q.marks[(at+n)&q.ring.mask].Store(end) // the rest is a run of its own
			}
			end, popped, taken = at+n, popped+int(n), taken+n
			release.Store(mark, end|takenFlag)
		}
		if at == head {
			head, taken = end, taken-(end-at)
		}
		at = end
	}
	q.ready = head
	q.taken.Store(taken)
	q.head.Store(head)
	return popped
}

// Len returns the number of queued items, counting pushes that are under way,
// so a PopBatch that follows may return fewer. Any goroutine may call it.
func (q *MPSC[T]) Len() int {
	popped := q.head.Load() + q.taken.Load()
	queued := int64(q.tail.Load()&^closedFlag - popped)
	return int(min(max(queued, 0), int64(q.ring.capacity)))
}

// Cap returns the capacity. Any goroutine may call it.
func (q *MPSC[T]) Cap() int { return int(q.ring.capacity) }

// Close makes later pushes return [ErrClosed]. Queued items can still be popped.
// From then on a pop waits for pushes that are under way, so one that comes up
// short has drained the queue. Any goroutine may call it, more than once.
func (q *MPSC[T]) Close() {
	for {
		tail := q.tail.Load()
		if q.tail.CompareAndSwap(tail, tail|closedFlag) {
			return
		}
	}
}
