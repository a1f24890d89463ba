package ids

// A world's life is cut into epochs, each with a number that no other in the process has, and a copy inherits them.
// Two worlds that share an epoch were equal when it began, so they differ only in what either has changed since.
// Nothing here is simulation state: it decides how much is copied, never what the copy holds.

import (
	"iter"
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
	now     Set // the items of the present epoch
	items   [epochs]Set
	words   [epochs]Set // of those, the ones that are not zero
	groups  [epochs]Set // and the same of those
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
	if i := uint(id >> 6); i < uint(len(l.now)) && l.now[i] != 0 {
		l.now[i] |= 1 << (id & 63)
	} else {
		l.markFirst(id)
	}
}

func (l *Log) markFirst(id int32) { l.markWord(int(id>>6), 1<<(id&63)) }

func (l *Log) markWord(i int, ids uint64) {
	l.reach(i + 1)
	l.now[i] |= ids
	l.words[l.slot][i>>6] |= 1 << (i & 63)
	l.groups[l.slot][i>>12] |= 1 << (i >> 6 & 63)
}

// MarkAll marks every id of a set.
func (l *Log) MarkAll(s Set) {
	for i, ids := range s {
		if ids != 0 {
			l.markWord(i, ids)
		}
	}
}

// reach keeps all epochs the same size, so that a new one allocates nothing.
func (l *Log) reach(words int) {
	if words <= len(l.now) {
		return
	}
	for slot := range epochs {
		l.items[slot].Reach(words)
		l.words[slot].Reach((words + 63) / 64)
		l.groups[slot].Reach((words + 4095) / 4096)
	}
	l.now = l.items[l.slot]
}

// Begin follows h into its new epoch, and forgets the oldest.
func (l *Log) Begin(h *History) {
	l.slot, l.now = h.slot, l.items[h.slot]
	for i := range l.words[l.slot].All() {
		l.now[i] = 0
	}
	clear(l.words[l.slot])
	clear(l.groups[l.slot])
}

// Changes are the ids at which two slices may differ, from least to greatest.
type Changes struct {
	all   bool
	words []word
}

// CopyFrom makes l equal to src, and returns what either had marked since the fork. That is valid until the next call.
func (l *Log) CopyFrom(src *Log, f Fork) Changes {
	l.reach(len(src.now))
	l.slot, l.now, l.changes = src.slot, l.items[src.slot], l.changes[:0]
	for i := range l.groups[0] {
		var groups uint64
		for slots := f.unlike; slots != 0; slots &= slots - 1 {
			slot := bits.TrailingZeros32(slots) % epochs
			marked := src.groups[slot].word(i)
			l.groups[slot][i], groups = marked, groups|marked|l.groups[slot][i]
		}
		for ; groups != 0; groups &= groups - 1 {
			l.copyGroup(src, f, i<<6+bits.TrailingZeros64(groups))
		}
	}
	return Changes{!f.related, l.changes}
}

// copyGroup copies 64 words.
func (l *Log) copyGroup(src *Log, f Fork, group int) {
	var words uint64
	var changed [64]uint64
	for slots := f.unlike; slots != 0; slots &= slots - 1 {
		slot := bits.TrailingZeros32(slots) % epochs
		ours, theirs := l.items[slot], src.items[slot]
		oursCount, theirsCount := -uint64(f.ours>>slot&1), -uint64(f.theirs>>slot&1)
		marked := src.words[slot].word(group)
		either := marked | l.words[slot][group]
		l.words[slot][group], words = marked, words|either
		for ; either != 0; either &= either - 1 {
			bit := bits.TrailingZeros64(either) % 64
			ids := theirs.word(group<<6 + bit)
			changed[bit] |= ours[group<<6+bit]&oursCount | ids&theirsCount
			ours[group<<6+bit] = ids
		}
	}
	for ; words != 0 && f.related; words &= words - 1 {
		if bit := bits.TrailingZeros64(words) % 64; changed[bit] != 0 {
			l.changes = append(l.changes, word{group<<6 + bit, changed[bit]})
		}
	}
}

// All reports whether the two have no history in common, so that any id may differ.
func (c Changes) All() bool { return c.all }

// Each yields the changed ids below n.
func (c Changes) Each(n int) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for id := 0; c.all && id < n && yield(int32(id)); {
			id++
		}
		for _, w := range c.words {
			for ids := w.below(n); ids != 0; ids &= ids - 1 {
				if !yield(int32(w.index<<6 + bits.TrailingZeros64(ids))) {
					return
				}
			}
		}
	}
}

func (w word) below(n int) uint64 { return w.ids & (1<<max(n-w.index<<6, 0) - 1) }

// Copy makes dst equal to src.
func Copy[T any](dst *[]T, src []T, c Changes) {
	const dense = 56 // changes in a word, from which it is faster to copy all of it
	shared := resize(dst, src)
	to, src := (*dst)[:shared], src[:shared]
	if c.all {
		copy(to, src)
	}
	for _, w := range c.words {
		ids, first := w.below(shared), w.index<<6
		if bits.OnesCount64(ids) >= dense {
			copy(to[first:min(first+64, shared)], src[first:])
			continue
		}
		for ; ids != 0; ids &= ids - 1 {
			id := first + bits.TrailingZeros64(ids)
			to[id] = src[id]
		}
	}
}

// CopyFrom makes s equal to src, given the changes to the items that its ids name.
func (s *Set) CopyFrom(src Set, c Changes) {
	shared := resize((*[]uint64)(s), src)
	if c.all {
		copy(*s, src)
	}
	for _, w := range c.words {
		if w.index >= shared {
			break
		}
		(*s)[w.index] = src[w.index]
	}
}

// resize gives dst the length of src, and the items that it lacked. It returns how many both had.
func resize[T any](dst *[]T, src []T) int {
	shared := min(len(*dst), len(src))
	*dst = append(slices.Grow((*dst)[:shared], len(src)-shared), src[shared:]...)
	return shared
}
