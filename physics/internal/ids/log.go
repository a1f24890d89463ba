package ids

// A world's life is cut into epochs, each with a number that no other in the process has, and a copy inherits them.
// Two worlds that share an epoch were equal when it began, so they differ only in what either has changed since.
// Nothing here is simulation state: it decides how much is copied, never what the copy holds.

import (
	"math/bits"
	"slices"

	"go.uber.org/atomic"
)

// epochs is how many are remembered. A copy older than all of them is made afresh.
const epochs = 16

var lastEpoch atomic.Uint64

// A History names a world's latest epochs, in a ring. The zero value shares none with any other.
type History struct {
	numbers [epochs]uint64
	slot    int
}

// Begin starts an epoch. Each of the world's logs must then [Log.Begin] it.
func (h *History) Begin() {
	h.slot = (h.slot + 1) % epochs
	h.numbers[h.slot] = lastEpoch.Inc()
}

// A Fork says where two histories part. Its masks have a bit for each slot.
type Fork struct {
	related      bool
	ours, theirs uint32 // the epochs since they parted
	unlike       uint32 // those and any other slots whose logs may differ
}

// CopyFrom makes h equal to src, and returns how they differed.
func (h *History) CopyFrom(src *History) (f Fork) {
	for back := range epochs {
		slot := (src.slot - back + epochs) % epochs
		same := h.numbers[slot] == src.numbers[slot]
		if !f.related {
			f.theirs |= 1 << slot
		}
		if !same || !f.related {
			f.unlike |= 1 << slot
		}
		if same && !f.related && h.numbers[slot] != 0 {
			f.related = true
			for f.ours = 1 << slot; slot != h.slot; f.ours |= 1 << slot {
				slot = (slot + 1) % epochs
			}
		}
	}
	*h = *src
	return f
}

// A Log remembers which items of a slice changed in each epoch.
type Log struct {
	words   [][epochs]uint64 // a bit for each item
	groups  [][epochs]uint64 // a bit for each word
	slot    int
	changes []word
}

// A word is up to 64 neighbouring ids.
type word struct {
	index int
	ids   uint64
}

// Mark notes that an item has changed.
func (l *Log) Mark(id int32) {
	if int(id>>6) >= len(l.words) {
		l.reach(int(id>>6) + 1)
	}
	l.words[id>>6][l.slot%epochs] |= 1 << (id & 63)
	l.groups[id>>12][l.slot%epochs] |= 1 << (id >> 6 & 63)
}

// MarkAll marks every id of a set.
func (l *Log) MarkAll(s Set) {
	l.reach(len(s))
	for i, ids := range s {
		if ids != 0 {
			l.words[i][l.slot] |= ids
			l.groups[i>>6][l.slot] |= 1 << (i & 63)
		}
	}
}

func (l *Log) reach(words int) {
	if words > len(l.words) {
		l.words = append(l.words, make([][epochs]uint64, words-len(l.words))...)
		l.groups = append(l.groups, make([][epochs]uint64, (words+63)/64-len(l.groups))...)
	}
}

// Begin follows h into its new epoch, and forgets the oldest.
func (l *Log) Begin(h *History) {
	l.slot = h.slot
	for g := range l.groups {
		for words := l.groups[g][l.slot]; words != 0; words &= words - 1 {
			l.words[g<<6+bits.TrailingZeros64(words)][l.slot] = 0
		}
		l.groups[g][l.slot] = 0
	}
}

func union(row *[epochs]uint64, slots uint32) (sum uint64) {
	for ; slots != 0; slots &= slots - 1 {
		sum |= row[bits.TrailingZeros32(slots)%epochs]
	}
	return sum
}

// Changes are the ids at which two slices may differ.
type Changes struct {
	all   bool
	words []word
}

// CopyFrom makes l equal to src, and returns what either had marked since the fork. That is valid until the next call.
func (l *Log) CopyFrom(src *Log, f Fork) Changes {
	l.slot, l.changes = src.slot, l.changes[:0]
	if !f.related {
		l.words, l.groups = append(l.words[:0], src.words...), append(l.groups[:0], src.groups...)
		return Changes{all: true}
	}
	l.reach(len(src.words))
	for g := range l.groups {
		ours, theirs := &l.groups[g], rowOf(src.groups, g)
		for words := union(ours, f.unlike) | union(theirs, f.unlike); words != 0; words &= words - 1 {
			i := g<<6 + bits.TrailingZeros64(words)
			ours, theirs := &l.words[i], rowOf(src.words, i)
			if ids := union(ours, f.ours) | union(theirs, f.theirs); ids != 0 {
				l.changes = append(l.changes, word{i, ids})
			}
			*ours = *theirs
		}
		*ours = *theirs
	}
	return Changes{words: l.changes}
}

var unmarked [epochs]uint64

func rowOf(rows [][epochs]uint64, i int) *[epochs]uint64 {
	if i < len(rows) {
		return &rows[i]
	}
	return &unmarked
}

// Runs calls visit for stretches that together hold each changed id below n.
func (c Changes) Runs(n int, visit func(lo, hi int)) {
	if c.all {
		visit(0, n)
	}
	var lo, hi int
	for _, w := range c.words {
		for ids := w.ids; ids != 0; {
			first := bits.TrailingZeros64(ids)
			start := w.index<<6 + first
			if start > hi {
				if lo < min(hi, n) {
					visit(lo, min(hi, n))
				}
				lo = start
			}
			hi = start + bits.TrailingZeros64(^(ids >> first))
			ids &= ids + 1<<first
		}
	}
	if lo < min(hi, n) {
		visit(lo, min(hi, n))
	}
}

// Copy makes dst equal to src.
func Copy[T any](dst *[]T, src []T, c Changes) {
	shared := resize(dst, src)
	to := *dst
	c.Runs(shared, func(lo, hi int) { copy(to[lo:hi], src[lo:hi]) })
}

// CopyFrom makes s equal to src, given the changes to the items that its ids name.
func (s *Set) CopyFrom(src Set, c Changes) {
	shared := resize((*[]uint64)(s), src)
	if c.all {
		copy(*s, src)
	}
	for _, w := range c.words {
		if w.index < shared {
			(*s)[w.index] = src[w.index]
		}
	}
}

// resize gives dst the length of src, and the items that it lacked. It returns how many both had.
func resize[T any](dst *[]T, src []T) int {
	shared := min(len(*dst), len(src))
	*dst = append(slices.Grow((*dst)[:shared], len(src)-shared), src[shared:]...)
	return shared
}
