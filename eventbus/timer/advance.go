package timer

import "time"

// largestOpened is the most chunks that are sorted, when they could instead be
// spread over lower levels.
const largestOpened = 16

// nextFromAgenda removes the first current entry that is due, and records that its
// timer fires.
func (c *core) nextFromAgenda() (entry, bool) {
	for !c.agenda.empty() {
		e, isLate := c.agenda.first(c.states)
		if e.due > c.now {
			break
		}
		c.agenda.pop(isLate)
		if !e.isCurrent(c.states) {
			c.stale--
			continue
		}
		s, t := &c.states[e.index], c.times.at(e.index)
		t.last = e.due
		if s.status&repeats != 0 {
			s.status |= hasFired
			c.place(entry{later(e.due, t.period), e.index, e.stamp})
		} else {
			s.status = s.status&^running | firing | hasFired
			c.running--
		}
		return e, true
	}
	return entry{}, false
}

// afterCallback ends a one-shot that its callback has neither reset nor stopped.
func (c *core) afterCallback(index uint32) {
	if s := &c.states[index]; s.status&firing != 0 {
		c.stop(id{index, s.generation}, true)
	}
}

func (c *core) endAdvance() {
	c.advancing = false
	for _, e := range c.held {
		c.place(e)
	}
	c.held = c.held[:0]
}

// openBucket fills the empty agenda from the calendar, and reports whether
// anything there may be due.
func (c *core) openBucket() bool {
	calendar := c.calendar
	for calendar.levels != 0 {
		s := calendar.earliest()
		if s.first > c.now {
			break
		}
		calendar.cursor = s.first
		// A wide bucket that reaches into the future would send every new timer
		// in its span through the agenda's heap.
		narrow := s.last <= c.now || s.last-s.first < c.resolution
		if s.first < s.last && (!narrow || calendar.buckets[s.place].chunks > largestOpened) {
			calendar.drain(s.place, calendar.addAll)
			continue
		}
		c.horizon = min(s.last, never-1) + 1
		c.agenda.clear()
		calendar.drain(s.place, func(entries []entry) { c.agenda.admit(c.keepCurrent(entries)) })
		if !c.agenda.empty() {
			c.agenda.sort(s)
			return true
		}
	}
	calendar.cursor = c.now
	return false
}

// nextDue returns a time no later than the first due time: exactly that, unless
// the nearest bucket is large or holds stale entries.
func (c *core) nextDue() time.Duration {
	if c.running == 0 {
		return never
	}
	if !c.agenda.empty() {
		first, _ := c.agenda.first(c.states)
		return first.due
	}
	s := c.calendar.earliest()
	b := &c.calendar.buckets[s.place]
	if b.chunks > 1 {
		return s.first
	}
	due := never
	for _, e := range b.entriesOf(b.first) {
		due = min(due, e.due)
	}
	return due
}
