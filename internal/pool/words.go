package pool

import (
	"iter"
	"math/bits"
)

// At most this many threads add to one counter. Writes to a cache line take turns,
// so one counter for all would make the last of 64 threads wait for the 63 before it.
const groupSize = 8

func groupsOf(threads int) int { return (threads + groupSize - 1) / groupSize }

// lineWord is a word that has a pair of cache lines to itself.
type lineWord struct {
	word
	_ [120]byte
}

// bitset is a set of threads that any thread may change.
type bitset []lineWord

func newBitset(threads int) bitset { return make(bitset, (threads+63)/64) }

func (b bitset) has(id int) bool { return b[id/64].Load()>>(id%64)&1 != 0 }

func (b bitset) add(id int) {
	if !b.has(id) {
		b[id/64].Or(1 << (id % 64))
	}
}

// take removes a thread, and reports whether it was this call that did.
func (b bitset) take(id int) bool {
	return b.has(id) && b[id/64].And(^(1<<(id%64)))>>(id%64)&1 != 0
}

func (b bitset) anyBelow(limit int) bool {
	for base := 0; base < limit; base += 64 {
		if b[base/64].Load()<<max(base+64-limit, 0) != 0 {
			return true
		}
	}
	return false
}

func (b bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range b {
			for set := b[i].Load(); set != 0; set &= set - 1 {
				if !yield(64*i + bits.TrailingZeros64(set)) {
					return
				}
			}
		}
	}
}
