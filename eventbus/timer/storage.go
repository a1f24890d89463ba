package timer

import (
	"math/bits"
	"unsafe"

	"github.com/framerail/framerail/internal/park"
)

// pageSize is a multiple of wordBits.
const pageSize = 256

// column holds one attribute of every timer, so that each operation touches only
// the memory it needs. It grows by pages, and so never copies or moves anything.
// A page is a slice because the nil check of a pointer would be one more cache miss.
type column[T any] [][]T

func (c column[T]) at(index uint32) *T { return &c[index/pageSize][index%pageSize] }

func (c column[T]) prefetch(index uint32) { park.Prefetch(unsafe.Pointer(c.at(index))) }

func (c *column[T]) grow() { *c = append(*c, make([]T, pageSize)) }

const wordBits = 64

// freeSet holds the unused indexes. It hands out neighbours in turn, so that new
// timers write memory in order, in whatever order the old ones ended.
type freeSet struct {
	words  []uint64 // a bit for each index
	groups []uint64 // a bit for each word that is not 0
	stack  []uint32 // the groups that are not 0

	// One word, taken out of the set, serves the next requests.
	atHand uint64
	base   uint32
}

// takeRun removes some consecutive indexes, all on one page, or none if the set is empty.
func (f *freeSet) takeRun() (first, end uint32) {
	if f.atHand == 0 {
		top := len(f.stack) - 1
		if top < 0 {
			return 0, 0
		}
		group := &f.groups[f.stack[top]]
		word := f.stack[top]*wordBits + uint32(bits.TrailingZeros64(*group))
		if *group &= *group - 1; *group == 0 {
			f.stack = f.stack[:top]
		}
		f.atHand, f.base, f.words[word] = f.words[word], word*wordBits, 0
	}
	carried := f.atHand + f.atHand&-f.atHand // clears the lowest run of ones, and sets the bit above it
	first, end = uint32(bits.TrailingZeros64(f.atHand)), uint32(bits.TrailingZeros64(carried))
	f.atHand &= carried
	return f.base + first, f.base + end
}

func (f *freeSet) add(index uint32) {
	word := &f.words[index/wordBits]
	if *word == 0 {
		f.noteWord(index / wordBits)
	}
	*word |= 1 << (index % wordBits)
}

func (f *freeSet) noteWord(word uint32) {
	group := &f.groups[word/wordBits]
	if *group == 0 {
		f.stack = append(f.stack, word/wordBits)
	}
	*group |= 1 << (word % wordBits)
}

// grow adds a page of free indexes.
func (f *freeSet) grow() {
	for range pageSize / wordBits {
		word := uint32(len(f.words))
		if word%wordBits == 0 {
			f.groups = append(f.groups, 0)
		}
		f.words = append(f.words, 1<<wordBits-1)
		f.noteWord(word)
	}
}
