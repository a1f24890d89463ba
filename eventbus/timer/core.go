package timer

// Invariants:
//   - A running timer waits in the tree, or else it is listed: an Advance has
//     taken its leaf and will fire it.
//   - Stopping a timer leaves its leaf alone. The leaf is overwritten by the slot's
//     next timer, or dropped when it falls due.
//   - No two timers ever have the same serial, so a handle that finds its serial in
//     a slot has found its timer. A lap hands out a slot at most once, so for the
//     serials above recent, the lap in the slot's state tells as much.

import (
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/reuse"
)

// never is a due time that no Advance reaches.
const never = time.Duration(math.MaxInt64)

// state is some flags, and above them the low bits of the lap in which the timer
// took its slot. A million of them fit in the cache, which serials do not.
type state uint16

const (
	running state = 1 << iota
	firing        // a one-shot inside its callback, which may still reset it
	listed
	repeats
	hasFired
	hasTimes // otherwise the timer last fired at the time in its leaf
	oneLap

	alive     = running | firing
	flags     = oneLap - 1
	lapsKnown = math.MaxUint16/uint32(oneLap) + 1
)

// id finds a timer. The index is where it began, since giving memory back may move it.
type id struct {
	serial uint64 // counts the timers made
	index  uint32
	began  state // its lap, and running
}

type times struct{ period, last time.Duration }

// hand is where the memory of the word at hand begins.
type hand struct {
	values  unsafe.Pointer
	states  *state
	serials *uint64
	leaves  *key
	parents *key
	began   state
}

// core is a wheel without its values, so that handles need not be generic.
type core struct {
	scheduler *Scheduler // if set, its mutex guards everything else
	advancing bool
	fired     uint32 // the timer whose callback began last

	now, shortestPeriod time.Duration
	notRunning          uint64 // timers made that have ended or are firing
	settled             uint64 // the tree's higher levels know of the timers up to this serial
	serial              uint64
	recent, nextRecent  uint64 // serials, fewer than lapsKnown laps old
	recentLap           uint32 // when nextRecent was taken

	free    freeSet
	hand    hand
	states  column[state]
	serials column[uint64]
	times   column[times] // a page is nil until one of its timers needs it
	values  values
	tree    tree
	agenda  agenda
	upkeep  upkeep
}

func (c *core) init(step time.Duration, value reflect.Type, zero func(unsafe.Pointer)) {
	c.shortestPeriod = (step-1)/MaxFiringsPerStep + 1
	c.tree.earliest = none
	c.values = values{typ: value, size: value.Size()}
	if reuse.HoldsPointers(value) {
		c.values.zero = zero
	}
}

func (c *core) running() int { return int(c.serial - c.notRunning) }

// refill puts free slots at hand.
func (c *core) refill() {
	c.settle()
	c.upkeep.mostTimers = max(c.upkeep.mostTimers, c.running())
	for !c.free.takeWord(c.running()) {
		c.grow()
	}
	first, laps := c.free.first, c.free.laps
	switch elapsed := laps - c.recentLap; {
	case elapsed >= lapsKnown/2:
		c.recent, c.nextRecent, c.recentLap = c.serial, c.serial, laps
	case elapsed >= lapsKnown/4:
		c.recent, c.nextRecent, c.recentLap = c.nextRecent, c.serial, laps
	}
	c.hand = hand{
		values: c.values.at(first),
		states: c.states.at(first), serials: c.serials.at(first),
		leaves: c.tree.levels[0].at(first), parents: c.tree.levels[1].at(first / fanOut),
		began: state(laps)*oneLap | running,
	}
}

// settle tells the tree of the latest timers.
func (c *core) settle() {
	if c.settled != c.serial {
		c.settled = c.serial
		c.tree.lowerAbove(c.free.first / wordBits)
	}
}

func (c *core) grow() {
	if len(c.states) == math.MaxUint32/pageSize {
		panic("timer: a wheel holds at most 3 billion timers; use several wheels")
	}
	c.states.grow()
	c.serials.grow()
	c.times = append(c.times, nil)
	c.free.grow()
	c.tree.resize(len(c.states))
	c.values.grow()
}

// find returns a timer's slot and state, or nil if the slot has gone to another.
func (c *core) find(id id) (index uint32, _ *state) {
	for index, known := id.index, true; known; index, known = c.upkeep.destination(index, id.serial) {
		if int(index/pageSize) < len(c.serials) && *c.serials.at(index) == id.serial {
			return index, c.states.at(index)
		}
	}
	return 0, nil
}

// timesOf gives a timer a record of its times, if it has none.
func (c *core) timesOf(index uint32) *times {
	if page := &c.times[index/pageSize]; *page == nil {
		*page = &new([pageSize]times)[0]
	}
	s, t := c.states.at(index), c.times.at(index)
	if *s&hasTimes == 0 {
		*s, t.last = *s|hasTimes, c.tree.leaf(index).due()
	}
	return t
}

func (c *core) repeat(index uint32, period time.Duration) {
	c.timesOf(index).period = period
	*c.states.at(index) |= repeats
}

// stop takes the scheduler's mutex, if any, unless the caller has. Its usual path
// makes no call, so that the cache misses of several stops overlap.
func (c *core) stop(id id, locked bool) (wasRunning bool) {
	if c.scheduler != nil && !locked {
		return c.scheduler.stop(id)
	}
	if id.serial > c.recent && int(id.index/pageSize) < len(c.states) {
		if s, word := c.states.at(id.index), &c.free.words[id.index/wordBits]; *s&(^flags|running) == id.began {
			c.notRunning, *s, *word = c.notRunning+1, *s&^(running|listed), *word|1<<(id.index%wordBits)
			if c.values.zero != nil {
				c.values.zero(c.values.at(id.index))
			}
			return true
		}
	}
	return c.findAndStop(id)
}

func (c *core) findAndStop(id id) (wasRunning bool) {
	index, s := c.find(id)
	if s == nil || *s&alive == 0 {
		return false
	}
	if wasRunning = *s&running != 0; wasRunning {
		c.notRunning++
	}
	c.end(index, s)
	return wasRunning
}

// end frees the slot of a timer that is alive.
func (c *core) end(index uint32, s *state) {
	*s &^= alive | listed
	c.free.add(index)
	if c.values.zero != nil {
		c.values.zero(c.values.at(index))
	}
}

func (c *core) stopAll() {
	for index := range uint32(len(c.states)) * pageSize {
		if s := c.states.at(index); *s&alive != 0 {
			c.end(index, s)
		}
	}
	c.notRunning = c.serial
}

func (c *core) reset(id id, now, d time.Duration) bool {
	index, s := c.find(id)
	if s == nil || *s&alive == 0 {
		return false
	}
	if *s&repeats != 0 {
		c.checkPeriod(d)
		c.times.at(index).period = d
	} else if *s&hasFired != 0 {
		c.timesOf(index) // before the leaf is overwritten
	}
	if *s&running == 0 {
		c.notRunning--
	}
	*s = *s&^(firing|listed) | running
	c.tree.set(index, key(later(now, d)))
	return true
}

func (c *core) inspect(id id) (_ state, lastFired time.Duration) {
	switch index, s := c.find(id); {
	case s == nil:
		return 0, 0
	case *s&hasFired == 0:
		return *s, 0
	case *s&hasTimes != 0:
		return *s, c.times.at(index).last
	default:
		return *s, c.tree.leaf(index).due()
	}
}

// nextDue returns when Advance next has work: no later than the first due time.
func (c *core) nextDue() time.Duration {
	due := c.nextUpkeep()
	if c.settle(); c.running() > 0 {
		due = time.Duration(min(c.tree.earliest, key(due)))
	}
	return due
}

// later returns t+d, but no less than t and without overflow. t is not negative.
func later(t, d time.Duration) time.Duration {
	return time.Duration(min(uint64(t)+uint64(max(d, 0)), uint64(never)))
}

func (c *core) checkPeriod(period time.Duration) {
	if period <= 0 {
		panic(fmt.Sprintf("timer: a repeating timer's period is %v, but must be positive (use After to fire once)", period))
	}
	if period < c.shortestPeriod {
		panic(fmt.Sprintf("timer: a repeating timer's period is %v, but its firings could not keep up below %v (is a unit such as time.Millisecond missing?)", period, c.shortestPeriod))
	}
}
