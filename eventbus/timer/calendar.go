package timer

// The calendar is a hierarchical timing wheel over the digits, in base 64, of a
// due time in nanoseconds. An entry's level is the highest digit in which its due
// time differs from the cursor, and its bucket is that digit.
//
// Invariants:
//   - No entry is due before the cursor.
//   - The first bucket of the lowest level in use holds the earliest entries.
//   - Buckets hold entries by value, in chunks, so that moving a bucket to lower
//     levels reads memory in order and never visits a timer.

import (
	"math/bits"
	"time"
)

const (
	digitBits  = 6
	digits     = 1 << digitBits
	levelCount = (63 + digitBits - 1) / digitBits
)

// entry says when a timer is due. Stopping or resetting the timer leaves the
// entry in place, stale.
type entry struct {
	due   time.Duration
	index uint32
	stamp status
}

func (e entry) isCurrent(states []state) bool { return states[e.index].status&stampMask == e.stamp }

// bucket is a list of chunks, all full but the last.
type bucket struct {
	first, last *chunk
	room        uint32 // in last
	chunks      uint32
}

// entriesOf returns the part of one of b's chunks that is in use.
func (b *bucket) entriesOf(c *chunk) []entry {
	if c == b.last {
		return c.entries[:chunkSize-b.room]
	}
	return c.entries[:]
}

type calendar struct {
	cursor   time.Duration
	level    *[digits]bucket    // where the last entry went
	shift    uint               // of that level's digit
	levels   uint64             // a bit for each level in use
	occupied [levelCount]uint64 // a bit for each bucket in use
	pool     chunkPool
	buckets  [levelCount * digits]bucket
}

func newCalendar(cursor time.Duration) *calendar {
	c := &calendar{cursor: cursor}
	c.level = (*[digits]bucket)(c.buckets[:])
	return c
}

// span is a bucket, and the due times that it covers.
type span struct {
	place       uint
	first, last time.Duration
}

// addLikeLast adds an entry if it belongs on the same level as the last, and its
// bucket has room. Guessing the level lets the CPU run ahead, and this inlines.
func (c *calendar) addLikeLast(e entry) bool {
	b := &c.level[uint64(e.due)>>(c.shift%64)%digits]
	if uint64(e.due^c.cursor)>>(c.shift%64)-1 >= digits-1 || b.room == 0 {
		return false
	}
	b.last.entries[chunkSize-b.room] = e
	b.room--
	return true
}

func (c *calendar) add(e entry) {
	level := uint(bits.Len64(uint64(e.due^c.cursor)|1)-1) / digitBits
	c.level, c.shift = (*[digits]bucket)(c.buckets[level*digits:]), level*digitBits
	place := level*digits + uint(uint64(e.due)>>(c.shift%64)%digits)
	b := &c.buckets[place]
	if b.room == 0 {
		c.extend(place)
	}
	b.last.entries[chunkSize-b.room] = e
	b.room--
}

// extend adds an empty chunk to a bucket.
func (c *calendar) extend(place uint) {
	fresh := c.pool.take()
	b := &c.buckets[place]
	if b.first == nil {
		b.first = fresh
		c.occupied[place/digits] |= 1 << (place % digits)
		c.levels |= 1 << (place / digits)
	} else {
		b.last.next = fresh
	}
	b.last, b.room = fresh, chunkSize
	if b.chunks++; b.chunks > 1 {
		c.pool.peek().prefetch()
	}
}

// earliest returns the first bucket in use. The calendar must not be empty.
func (c *calendar) earliest() span {
	level := uint(bits.TrailingZeros64(c.levels))
	digit := uint(bits.TrailingZeros64(c.occupied[level]))
	width := time.Duration(1) << (level * digitBits)
	first := c.cursor&^(width*digits-1) | time.Duration(digit)*width
	return span{level*digits + digit, first, first + (width - 1)}
}

// drain empties a bucket, and passes its entries to visit, which may add entries.
func (c *calendar) drain(place uint, visit func([]entry)) {
	b := c.buckets[place]
	c.buckets[place] = bucket{}
	level := place / digits
	if c.occupied[level] &^= 1 << (place % digits); c.occupied[level] == 0 {
		c.levels &^= 1 << level
	}
	for next := b.first; next != nil; {
		done := next
		done.next.prefetch()
		visit(b.entriesOf(done))
		next = done.next
		c.pool.put(done)
	}
}

// addAll adds entries again, relative to the present cursor.
func (c *calendar) addAll(entries []entry) {
	for _, e := range entries {
		if !c.addLikeLast(e) {
			c.add(e)
		}
	}
}

// filter replaces each chunk's entries by those that keep returns.
func (c *calendar) filter(keep func([]entry) []entry) {
	for level, occupied := range c.occupied {
		for ; occupied != 0; occupied &= occupied - 1 {
			place := uint(level*digits + bits.TrailingZeros64(occupied))
			c.drain(place, func(entries []entry) { c.addAll(keep(entries)) })
		}
	}
}

// clear removes every entry at once.
func (c *calendar) clear() {
	for level, occupied := range c.occupied {
		for ; occupied != 0; occupied &= occupied - 1 {
			c.buckets[level*digits+bits.TrailingZeros64(occupied)] = bucket{}
		}
	}
	c.levels, c.occupied = 0, [levelCount]uint64{}
	c.pool.takeAllBack()
}
