package eventbus

import (
	"fmt"
	"math/bits"
	"reflect"

	"github.com/framerail/framerail/internal/reuse"
)

// maxCapacity is the most items that a queue can hold.
const maxCapacity = 1 << 30

// padding separates what different CPUs write. It spans two cache lines
// because CPUs fetch them in pairs.
type padding [128]byte

// ring is the storage behind both queues. Positions count up for ever, and a
// position's slot is its low bits. The fields never change after newRing.
type ring[T any] struct {
	slots    []T
	mask     uint64
	capacity uint64
	pointers bool // whether popped slots must be cleared for the garbage collector
}

func newRing[T any](capacity int) ring[T] {
	if capacity < 1 || capacity > maxCapacity {
		panic(fmt.Sprintf("eventbus: a queue's capacity is %d, but must be from 1 to %d", capacity, maxCapacity))
	}
	size := uint64(1) << bits.Len(uint(capacity-1))
	return ring[T]{
		slots:    make([]T, size),
		mask:     size - 1,
		capacity: uint64(capacity),
		pointers: reuse.HoldsPointers(reflect.TypeFor[T]()),
	}
}

// put copies items to the positions that start at from.
func (r *ring[T]) put(from uint64, items []T) {
	if n := copy(r.slots[from&r.mask:], items); n < len(items) {
		copy(r.slots, items[n:])
	}
}

// take fills into from the positions that start at from.
func (r *ring[T]) take(from uint64, into []T) {
	first := r.slots[from&r.mask:]
	n := copy(into, first)
	wrapped := copy(into[n:], r.slots)
	if r.pointers {
		clear(first[:n])
		clear(r.slots[:wrapped])
	}
}
