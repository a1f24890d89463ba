package timer

import (
	"errors"
	"math/bits"
	"slices"
	"time"
)

// Check reports whether a wheel that was loaded from untrusted bytes is one that NewWheel(step)
// could have become, with its last Advance no more than two steps before now.
func (w *Wheel[T]) Check(step, now time.Duration) error {
	t, like := w.table, NewWheel[T](step).table
	if t == nil || t.tickBits != like.tickBits || t.shortestPeriod != like.shortestPeriod || t.now < 0 || t.now > now || now-t.now > 2*step+2 ||
		len(w.values) != len(t.slots) || !t.slotsAgree() || !t.listsAgree() {
		return errors.New("timer: the wheel is damaged")
	}
	return nil
}

// slotsAgree checks the slots against the counts and the free bits.
func (t *table) slotsAgree() bool {
	outside := func(index int32) bool { return index < 0 || int(index) >= len(t.slots) }
	if len(t.free) != (len(t.slots)+63)/64 || t.cursor < 0 || t.cursor >= max(len(t.free), 1) || slices.ContainsFunc(t.stale, outside) {
		return false
	}
	running, free := 0, 0
	for _, word := range t.free {
		free += bits.OnesCount64(word)
	}
	for i, s := range t.slots {
		if s.phase > waiting || (s.phase == ended) != (t.free[i/64]>>(i%64)&1 != 0) {
			return false
		}
		if s.phase == waiting {
			if running++; s.due < t.now || s.period != 0 && s.period < t.shortestPeriod {
				return false
			}
		}
	}
	return t.running == running && t.used == running && free == len(t.slots)-running
}

// listsAgree checks that each running timer is in exactly one bucket.
func (t *table) listsAgree() bool {
	listed := 0
	for height := range t.levels {
		for occupied := t.levels[height].occupied; occupied != 0; occupied &= occupied - 1 {
			bucket := bits.TrailingZeros64(occupied)
			for prev, index := int32(none), t.levels[height].heads[bucket]; prev == none || index != none; prev, index = index, t.slots[index].next {
				if listed++; index < 0 || int(index) >= len(t.slots) || listed > t.running {
					return false
				}
				if s := &t.slots[index]; s.phase != waiting || s.prev != prev || int(s.level) != height || int(s.bucket) != bucket {
					return false
				}
			}
		}
	}
	return listed == t.running && len(t.levels) <= 64/digitBits+1
}
