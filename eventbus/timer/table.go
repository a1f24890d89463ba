package timer

// A hierarchical timing wheel, after Varghese and Lauck. Time is cut into ticks, and
// a tick's number is read as digits of six bits, one for each level.
//
// Invariants:
//   - A waiting timer is in the list of one bucket. Its level is that of the highest
//     digit in which its tick differs from the present one, or 0, and its bucket is
//     its own digit there. So the first occupied bucket holds the earliest timer.
//   - No two timers ever have the same serial, so a handle that finds its serial in
//     a slot has found its timer.

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	digitBits = 6
	buckets   = 1 << digitBits

	never    = time.Duration(math.MaxInt64) // a due time that no Advance reaches
	notFired = time.Duration(-1)
	none     = -1 // the end of a list
)

type phase uint8

const (
	ended   phase = iota
	waiting       // in a bucket
	listed        // in the agenda of the Advance under way
	firing        // a one-shot inside its callback, which may still reset it
)

type slot struct {
	due, period, last time.Duration
	serial            uint64
	next, prev        int32
	level, bucket     uint8
	phase             phase
}

func (s *slot) running() bool { return s.phase == waiting || s.phase == listed }

type level struct {
	occupied uint64 // a bit for each bucket; the heads of the others mean nothing
	heads    [buckets]int32
}

// table is a wheel without its values, so that handles need not be generic.
type table struct {
	now, shortestPeriod time.Duration
	tickBits            uint8
	serial              uint64 // of the latest timer
	running             int

	slots  []slot
	levels []level
	free   []uint64 // a bit for each slot whose timer has ended
	used   int      // how many slots are not free
	cursor int      // the word of free at which the search begins

	pointers bool    // whether a value can keep other memory alive
	stale    []int32 // slots that have ended, and whose values may be still to clear

	kept    []uint64 // the serials, ascending, that the last trim put in the first slots
	peak    int      // the most timers since the last look at the memory
	trimDue time.Duration

	undo      undoLog    `framerail:"-"`
	scheduler *Scheduler `framerail:"-"` // if set, its mutex guards everything else
}

func (t *table) tick(at time.Duration) uint64 { return uint64(at) >> t.tickBits }

// link puts a timer in the bucket of its due time.
func (t *table) link(index int32) {
	s := &t.slots[index]
	tick := t.tick(max(s.due, t.now)) // a panic can leave a timer overdue
	height := (bits.Len64(tick^t.tick(t.now)|1) - 1) / digitBits
	for len(t.levels) <= height {
		t.levels = append(t.levels, level{})
	}
	l, bucket := &t.levels[height], tick>>(height*digitBits)%buckets
	s.next, s.prev, s.level, s.bucket, s.phase = none, none, uint8(height), uint8(bucket), waiting
	if l.occupied&(1<<bucket) != 0 {
		s.next = l.heads[bucket]
		t.slots[s.next].prev = index
	}
	l.heads[bucket] = index
	l.occupied |= 1 << bucket
}

// unlink takes a timer out of its bucket, if it is in one.
func (t *table) unlink(s *slot) {
	if s.phase != waiting {
		return
	}
	if s.next != none {
		t.slots[s.next].prev = s.prev
	}
	switch l := &t.levels[s.level]; {
	case s.prev != none:
		t.slots[s.prev].next = s.next
	case s.next != none:
		l.heads[s.bucket] = s.next
	default:
		l.occupied &^= 1 << s.bucket
	}
}

// turn moves the time to now, and empties the buckets that it reaches: timers that
// are due go on the agenda, and the others cascade to lower levels.
func (t *table) turn(now time.Duration, due *agenda) {
	from, to := t.tick(t.now), t.tick(now)
	t.now = now
	for height := range t.levels {
		reached := t.levels[height].occupied
		isTop := from/buckets == to/buckets
		if isTop {
			reached &= 2<<(to%buckets) - 1
		}
		for ; reached != 0; reached &= reached - 1 {
			l, bucket := &t.levels[height], bits.TrailingZeros64(reached)
			l.occupied &^= 1 << bucket
			t.cascade(l.heads[bucket], due)
		}
		if isTop {
			return
		}
		from, to = from/buckets, to/buckets
	}
}

func (t *table) cascade(index int32, due *agenda) {
	for index != none {
		s := &t.slots[index]
		next := s.next
		if s.due <= t.now {
			s.phase = listed
			due.push(entry{s.due, s.serial, index})
		} else {
			t.link(index)
		}
		index = next
	}
}

// nextDue returns when Advance next has work: no later than the first due time.
func (t *table) nextDue() time.Duration {
	due := t.nextTrim()
	for height := range t.levels {
		l := &t.levels[height]
		if l.occupied == 0 {
			continue
		}
		index := l.heads[bits.TrailingZeros64(l.occupied)]
		if height > 0 { // the start of the bucket
			return min(due, t.slots[index].due&^(1<<(height*digitBits+int(t.tickBits))-1))
		}
		for ; index != none; index = t.slots[index].next {
			due = min(due, t.slots[index].due)
		}
		break
	}
	return due
}

// allocate takes the next free slot in memory order, which keeps timers that began
// together close. An eighth of the slots may stay free, so that the search is short.
func (t *table) allocate() int32 {
	if index := len(t.slots); index-t.used <= index/8 {
		if index == math.MaxInt32 {
			panic("timer: a wheel holds at most 1.8 billion timers; use several wheels")
		}
		if t.slots = extend(t.slots); index/64 == len(t.free) {
			t.free = append(t.free, 0)
		}
		return int32(index)
	}
	for t.free[t.cursor] == 0 {
		t.cursor = (t.cursor + 1) % len(t.free)
	}
	word := &t.free[t.cursor]
	index := t.cursor*64 + bits.TrailingZeros64(*word)
	*word &= *word - 1
	return int32(index)
}

// extend adds a zero item. It doubles the room, where append would copy a large slice five times over.
func extend[T any](items []T) []T {
	if len(items) == cap(items) {
		items = append(make([]T, 0, 2*len(items)+1), items...)
	}
	return append(items, *new(T))
}

func (t *table) start(due, period time.Duration) ID {
	index := t.allocate()
	t.remember(index)
	t.serial++
	t.running++
	t.used++
	t.peak = max(t.peak, t.running)
	s := &t.slots[index]
	s.due, s.period, s.last, s.serial = due, period, notFired, t.serial
	t.link(index)
	return ID{t.serial, index}
}

// find returns a timer's slot, or nil if that has gone to another timer.
func (t *table) find(id ID) (int32, *slot) {
	index := int(id.index)
	if uint(index) >= uint(len(t.slots)) || t.slots[index].serial != id.serial {
		index, _ = slices.BinarySearch(t.kept, id.serial)
		if index >= len(t.slots) || t.slots[index].serial != id.serial {
			return none, nil
		}
	}
	return int32(index), &t.slots[index]
}

func (t *table) stop(id ID) (wasRunning bool) {
	index, s := t.find(id)
	if s == nil || s.phase == ended {
		return false
	}
	wasRunning = s.running()
	t.remember(index)
	t.end(index)
	return wasRunning
}

// end frees the slot of a timer that has not ended.
func (t *table) end(index int32) {
	s := &t.slots[index]
	if s.running() {
		t.running--
	}
	t.unlink(s)
	s.phase = ended
	t.used--
	t.free[index/64] |= 1 << (index % 64)
	if t.pointers {
		t.stale = append(t.stale, index)
	}
}

func (t *table) reset(id ID, now, d time.Duration) bool {
	index, s := t.find(id)
	if s == nil || s.phase == ended {
		return false
	}
	t.remember(index)
	if s.period != 0 {
		t.checkPeriod(d)
		s.period = d
	}
	if !s.running() {
		t.running++
	}
	t.unlink(s)
	s.due = later(now, d)
	t.link(index)
	return true
}

func (t *table) checkPeriod(period time.Duration) {
	if period <= 0 {
		panic(fmt.Sprintf("timer: a repeating timer's period is %v, but must be positive (use After to fire once)", period))
	}
	if period < t.shortestPeriod {
		panic(fmt.Sprintf("timer: a repeating timer's period is %v, but its firings could not keep up below %v (is a unit such as time.Millisecond missing?)", period, t.shortestPeriod))
	}
}

// later returns t+d, but no less than t and without overflow. t is not negative.
func later(t, d time.Duration) time.Duration {
	return time.Duration(min(uint64(t)+uint64(max(d, 0)), uint64(never)))
}
