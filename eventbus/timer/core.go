package timer

// Invariants:
//   - Each running timer has one current entry. It is in the agenda if it is due
//     before the horizon, and otherwise in the calendar; or it is held, if a
//     callback made it due at once.
//   - Stopping or resetting a timer changes its stamp and leaves its old entry
//     stale. Stale entries are dropped when they fall due, or swept before they
//     can outnumber half of the running timers by much.

import (
	"fmt"
	"math"
	"time"
)

// never is a due time that no Advance reaches.
const never = time.Duration(math.MaxInt64)

const toleratedStale = 64

// status is some flags, and above them a stamp.
type status uint32

const (
	running status = 1 << iota
	firing         // a one-shot inside its callback, which may still reset it
	repeats
	hasFired
	oneStamp

	alive     = running | firing
	stampMask = ^(oneStamp - 1)
)

// state is all that stopping a timer, or checking an entry, has to read. A
// million of them fit in the cache.
type state struct {
	generation uint32 // counts the timers that have had this index
	status     status
}

type id struct{ index, generation uint32 }

// times are valid only as the flags repeats and hasFired say.
type times struct{ period, last time.Duration }

// core is a wheel without its values, so that handles need not be generic.
type core struct {
	scheduler *Scheduler         // if set, its mutex guards everything else
	forget    func(index uint32) // if set, lets go of an ended timer's value

	resolution   time.Duration
	now, horizon time.Duration
	advancing    bool

	running, stale      int
	created             uint64
	states              []state
	times               column[times]
	free                freeSet
	nextFree, endOfFree uint32 // a run of indexes taken from free

	calendar *calendar // made with the first timer
	agenda   agenda
	held     []entry
}

// refill finds the next run of free indexes, and reports whether that took a new page.
func (c *core) refill() (grew bool) {
	if c.needsSweep() {
		c.sweep()
	}
	if c.nextFree, c.endOfFree = c.free.takeRun(); c.nextFree < c.endOfFree {
		return false
	}
	if c.calendar == nil {
		c.calendar = newCalendar(c.now)
	}
	c.states = append(c.states, make([]state, pageSize)...)
	c.times.grow()
	c.agenda.serials.grow()
	c.free.grow()
	c.nextFree, c.endOfFree = c.free.takeRun()
	return true
}

func (c *core) repeat(index uint32, period time.Duration) {
	c.states[index].status |= repeats
	c.times.at(index).period = period
}

// arm adds the entry of a timer that has just begun to run.
func (c *core) arm(e entry) {
	c.running++
	if c.advancing && e.due <= c.now {
		c.held = append(c.held, e)
		return
	}
	c.place(e)
}

func (c *core) place(e entry) {
	if e.due < c.horizon {
		c.agenda.pushLate(e)
	} else if !c.calendar.addLikeLast(e) {
		c.calendar.add(e)
	}
}

// disarm makes a running timer's entry stale, and reports whether to sweep now:
// because that costs nothing, or because the stamp has done half a lap, and no
// stale entry may live to match it again.
func (c *core) disarm(s *state) (sweep bool) {
	c.running--
	c.stale++
	s.status += oneStamp
	return s.status&stampMask<<1 == 0 || c.running == 0 && c.stale > toleratedStale
}

// stop ends a timer. It takes the scheduler's mutex, if any, unless the caller has.
// Its usual path makes no call, so that the cache misses of several stops overlap.
func (c *core) stop(id id, locked bool) (wasRunning bool) {
	if c.scheduler != nil && !locked {
		return c.scheduler.stop(id)
	}
	s := &c.states[id.index]
	if s.generation != id.generation || s.status&alive == 0 {
		return false
	}
	if id.generation < math.MaxUint32 { // or else retire the index, as old handles would match again
		c.free.add(id.index)
	}
	wasRunning = s.status&running != 0
	s.status &^= alive
	if wasRunning && c.disarm(s) {
		c.sweep()
	}
	if c.forget != nil {
		c.forget(id.index)
	}
	return wasRunning
}

func (c *core) stopAll() {
	for index, s := range c.states {
		c.stop(id{uint32(index), s.generation}, true)
	}
}

func (c *core) reset(id id, now, d time.Duration) bool {
	s := &c.states[id.index]
	if s.generation != id.generation || s.status&alive == 0 {
		return false
	}
	if s.status&repeats != 0 {
		checkPeriod(d)
		c.times.at(id.index).period = d
	}
	if s.status&running != 0 && c.disarm(s) || c.needsSweep() {
		c.sweep()
	}
	s.status = s.status&^firing | running
	c.arm(entry{later(now, d), id.index, s.status & stampMask})
	return true
}

func (c *core) inspect(id id) (_ status, lastFired time.Duration) {
	s := c.states[id.index]
	if s.generation != id.generation {
		return 0, 0
	}
	if s.status&hasFired != 0 {
		lastFired = c.times.at(id.index).last
	}
	return s.status, lastFired
}

func (c *core) needsSweep() bool { return c.stale > c.running/2+toleratedStale }

// sweep drops every stale entry.
func (c *core) sweep() {
	if c.running == 0 {
		c.calendar.clear()
		c.agenda.clear()
		c.held, c.stale = c.held[:0], 0
		return
	}
	c.calendar.filter(c.keepCurrent)
	c.held = c.keepCurrent(c.held)
	c.agenda.filter(c.keepCurrent)
}

// keepCurrent drops the stale entries, in place.
func (c *core) keepCurrent(entries []entry) []entry {
	kept, states := 0, c.states
	for _, e := range entries {
		// No branch depends on a load, so the cache misses overlap.
		entries[kept] = e
		if e.isCurrent(states) {
			kept++
		}
	}
	c.stale -= len(entries) - kept
	return entries[:kept]
}

// later returns t+d, but no less than t and without overflow.
func later(t, d time.Duration) time.Duration { return t + min(max(d, 0), never-t) }

func checkPeriod(period time.Duration) {
	if period <= 0 {
		panic(fmt.Sprintf("timer: a repeating timer's period is %v, but must be positive (use After to fire once)", period))
	}
}
