package physics

import (
	"iter"
	"math/bits"
)

// An idSet has a bit for each id. It lets a step visit, in order, the few things that matter in a large world.
type idSet []uint64

// reach makes room for so many words.
func (s *idSet) reach(words int) {
	if words > len(*s) {
		*s = append(*s, make(idSet, words-len(*s))...)
	}
}

func (s *idSet) add(id int32) {
	s.reach(int(id>>6) + 1)
	(*s)[id>>6] |= 1 << (id & 63)
}

func (s *idSet) addAll(other idSet) {
	s.reach(len(other))
	for word, ids := range other {
		(*s)[word] |= ids
	}
}

func (s *idSet) has(id int32) bool { return int(id>>6) < len(*s) && (*s)[id>>6]>>(id&63)&1 != 0 }

// remove takes out an id that has been added.
func (s *idSet) remove(id int32) { (*s)[id>>6] &^= 1 << (id & 63) }

// all yields the ids from least to greatest. The loop may remove the one that it is given.
func (s *idSet) all() iter.Seq[int32] {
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

// end is one more than the greatest id, or 0.
func (s *idSet) end() int {
	for word := len(*s) - 1; word >= 0; word-- {
		if ids := (*s)[word]; ids != 0 {
			return word<<6 + bits.Len64(ids)
		}
	}
	return 0
}

func (s *idSet) len() (n int) {
	for _, ids := range *s {
		n += bits.OnesCount64(ids)
	}
	return n
}
