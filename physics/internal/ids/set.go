// Package ids keeps sets of small integers, and logs of which items have changed, so that the work of a step or of a
// copy follows what moves and not the size of the world.
package ids

import (
	"iter"
	"math/bits"
)

// A Set has a bit for each id.
type Set []uint64

// Reach makes room for so many words.
func (s *Set) Reach(words int) {
	if words > len(*s) {
		*s = append(*s, make(Set, words-len(*s))...)
	}
}

// Add puts an id in.
func (s *Set) Add(id int32) {
	s.Reach(int(id>>6) + 1)
	(*s)[id>>6] |= 1 << (id & 63)
}

// AddAll puts in every id of other.
func (s *Set) AddAll(other Set) {
	s.Reach(len(other))
	for word, ids := range other {
		(*s)[word] |= ids
	}
}

// Has reports whether an id is in.
func (s *Set) Has(id int32) bool { return int(id>>6) < len(*s) && (*s)[id>>6]>>(id&63)&1 != 0 }

// Remove takes an id out.
func (s *Set) Remove(id int32) {
	if int(id>>6) < len(*s) {
		(*s)[id>>6] &^= 1 << (id & 63)
	}
}

// All yields the ids from least to greatest. The loop may remove the one that it is given.
func (s *Set) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for word, ids := range *s {
			for ; ids != 0; ids &= ids - 1 {
				if !yield(int32(word<<6 + bits.TrailingZeros64(ids))) {
					return
				}
			}
		}
	}
}

// End is one more than the greatest id, or 0.
func (s *Set) End() int {
	for word := len(*s) - 1; word >= 0; word-- {
		if ids := (*s)[word]; ids != 0 {
			return word<<6 + bits.Len64(ids)
		}
	}
	return 0
}

// Len counts the ids.
func (s *Set) Len() (n int) {
	for _, ids := range *s {
		n += bits.OnesCount64(ids)
	}
	return n
}

func (s *Set) word(i int) uint64 {
	if i < len(*s) {
		return (*s)[i]
	}
	return 0
}
