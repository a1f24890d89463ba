package timer

import (
	"math/bits"
	"slices"
	"unsafe"
)

const (
	wordBits     = 64
	pageSize     = 512
	wordsPerPage = pageSize / wordBits
	allFree      = 1<<wordBits - 1

	pagesInCache = 64 // a column so small is not worth warming
	warmAtOnce   = 256
)

// column holds one attribute of every timer, so that each operation touches only
// the memory it needs. It grows by pages, and so never copies or moves anything.
type column[T any] []*T // the first item of each page

func (c column[T]) at(index uint32) *T {
	return item(c[index/pageSize], index%pageSize)
}

// item is first[i]. Indexing an array would check its pointer by reading the
// first item, which is one more cache miss.
func item[T any](first *T, i uint32) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*unsafe.Sizeof(*first)))
}

// warm brings the items of the first few entries into the cache. A loop this tight
// has dozens of misses under way at once, and prefetches amid other work only a few.
func (c column[T]) warm(entries []entry, size uintptr) {
	if len(c) <= pagesInCache || size == 0 {
		return
	}
	var sum byte
	for _, e := range entries[:min(len(entries), warmAtOnce)] {
		if page := c[e.index/pageSize]; page != nil {
			sum += *(*byte)(unsafe.Add(unsafe.Pointer(page), uintptr(e.index%pageSize)*size))
		}
	}
	consume(sum)
}

// consume keeps the compiler from dropping the loads that made its argument.
//
//go:noinline
func consume(byte) {}

func (c *column[T]) grow() { *c = append(*c, &new([pageSize]T)[0]) }

func (c column[T]) lastPage() []T { return unsafe.Slice(c[len(c)-1], pageSize) }

// truncate keeps the first n items of a slice, and no more memory than suits them.
func truncate[S ~[]T, T any](items S, n int) S {
	if n < cap(items)/4 {
		return slices.Clone(items[:n])
	}
	clear(items[n:])
	return items[:n]
}

// freeSet hands out unused slots in laps, so that new timers write memory in
// order, in whatever order the old ones ended. A lap covers a third more slots
// than there are timers: it finds plenty, and a burst's pages fall out of use.
type freeSet struct {
	words  []uint64 // a bit for each free slot that is not at hand
	laps   uint32   // wraps
	next   int      // the word at which the lap goes on
	atHand uint64   // one word, taken out of the set, serves the next requests
	first  uint32   // the slot of its bit 0
	place  uint32   // of its lowest bit that is set
	whole  bool     // it was all free, which spares a count of zeros: slow on some CPUs
}

// takeWord fills atHand, or reports that the lap needs another page.
func (f *freeSet) takeWord(timers int) bool {
	for lap := (timers+timers/3)/wordBits + 2; ; f.next++ {
		if f.next >= lap {
			f.next = 0
			f.laps++
		}
		if f.next >= len(f.words) {
			return false
		}
		if word := &f.words[f.next]; *word != 0 {
			f.atHand, f.first, *word = *word, uint32(f.next)*wordBits, 0
			f.place, f.whole = uint32(bits.TrailingZeros64(f.atHand)), f.atHand == allFree
			f.next++
			return true
		}
	}
}

// skip moves on from the slot at place.
func (f *freeSet) skip() {
	rest := f.atHand & (f.atHand - 1)
	if f.atHand = rest; f.whole {
		f.place++
	} else {
		f.place = uint32(bits.TrailingZeros64(rest | 1<<(wordBits-1)))
	}
}

func (f *freeSet) add(index uint32) { f.words[index/wordBits] |= 1 << (index % wordBits) }

// restart puts back the word at hand, and begins a lap.
func (f *freeSet) restart() {
	f.words[f.first/wordBits] |= f.atHand
	f.atHand, f.first, f.next = 0, 0, 0
	f.laps++
}

func (f *freeSet) grow() {
	for range wordsPerPage {
		f.words = append(f.words, allFree)
	}
}
