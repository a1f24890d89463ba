package timer

import (
	"time"
	"unsafe"
)

func (c *core) advance(now time.Duration, fire func(due time.Duration, value unsafe.Pointer)) {
	if c.advancing {
		panic("timer: Advance was called from a timer's callback; call it from the wheel's owner only")
	}
	c.now = max(c.now, min(now, never-1))
	if c.now >= c.upkeep.windowEnd || c.upkeep.busy() {
		c.tidy()
	}
	if c.settle(); c.running() > 0 && c.tree.earliest <= key(c.now) {
		c.list()
		c.fireListed(fire)
	}
}

func (c *core) fireListed(fire func(time.Duration, unsafe.Pointer)) {
	a := &c.agenda
	c.advancing = true
	defer func() { // so that the wheel outlives a panic in fire
		if s := c.states.at(c.fired); *s&firing != 0 {
			c.end(c.fired, s)
		}
		c.endAdvance()
	}()
	c.fired = 0
	for warmed := 0; ; {
		if a.next == warmed {
			c.warm(a.sorted[warmed:])
			warmed += warmAtOnce
		}
		var e entry
		switch {
		case len(a.again) > 0:
			e = c.nextWithRepetitions()
		case a.next < len(a.sorted):
			e = a.sorted[a.next]
			a.next++
		default:
			return
		}
		s := c.states.at(e.index)
		switch {
		case *s&listed == 0: // a callback has stopped or reset it
			continue
		case *s&repeats != 0:
			c.fireAgain(e, s)
		default:
			if *s&hasTimes != 0 {
				c.times.at(e.index).last = time.Duration(e.key)
			}
			*s = *s&^(running|listed) | firing | hasFired
			c.notRunning++
		}
		c.fired = e.index
		fire(time.Duration(e.key), c.values.at(e.index))
		if *s&firing != 0 {
			c.end(e.index, s)
		}
	}
}

func (c *core) warm(entries []entry) {
	c.values.pages.warm(entries, c.values.size)
	c.times.warm(entries, unsafe.Sizeof(times{}))
	if c.scheduler != nil { // it gives each callback its handle
		c.serials.warm(entries, unsafe.Sizeof(c.serial))
	}
	if len(c.agenda.sorted) > warmAtOnce { // or else listing them has just done so
		c.states.warm(entries, unsafe.Sizeof(running))
	}
}

// fireAgain records the firing of a repeat, and arranges the next.
func (c *core) fireAgain(e entry, s *state) {
	t := c.times.at(e.index)
	t.last = time.Duration(e.key)
	next := later(t.last, t.period)
	if next <= c.now {
		*s |= hasFired
		c.agenda.pushRepetition(repetition{entry{uint64(next), e.index}, *c.serials.at(e.index)})
		return
	}
	*s = *s&^listed | hasFired
	c.tree.set(e.index, key(next))
}

// endAdvance returns to the tree whatever a panic has kept from firing.
func (c *core) endAdvance() {
	a := &c.agenda
	for _, r := range a.again {
		c.unlist(r.entry)
	}
	for _, e := range a.sorted[a.next:] {
		c.unlist(e)
	}
	a.again, a.next, c.advancing = a.again[:0], len(a.sorted), false
}

func (c *core) unlist(e entry) {
	if s := c.states.at(e.index); *s&listed != 0 {
		*s &^= listed
		c.tree.set(e.index, key(e.key))
	}
}
