package timer

import "unsafe"

// agenda is the firings of one Advance, in order.
type agenda struct {
	sorted []entry // by due time and serial; those before next are gone
	next   int
	again  []repetition // a binary min-heap
	sorter sorter
}

// repetition is a further firing of a timer whose period is shorter than the step.
// It keeps the serial, since a callback may give the slot to another timer.
type repetition struct {
	entry
	serial uint64
}

func (a repetition) before(b repetition) bool {
	return a.key < b.key || a.key == b.key && a.serial < b.serial
}

// list fills the agenda with the running timers that are due.
func (c *core) list() {
	a := &c.agenda
	due, states, kept := c.tree.takeDue(c.now, a.sorted[:0]), c.states, 0
	c.upkeep.mostDue = max(c.upkeep.mostDue, len(due))
	for i, e := range due {
		if i%warmAtOnce == 0 {
			states.warm(due[i:], unsafe.Sizeof(running))
		}
		if s := states.at(e.index); *s&running != 0 {
			*s |= listed
			due[kept] = e
			kept++
		}
	}
	a.sorted, a.next = due[:kept], 0
	a.sorter.sort(a.sorted)
	for i := 1; i < kept; i++ {
		if due[i].key == due[i-1].key {
			i += c.sortTies(a.sorted[i-1:]) - 1
		}
	}
}

// sortTies orders the leading entries that share a due time, and counts them.
func (c *core) sortTies(entries []entry) (ties int) {
	due := entries[0].key
	for ; ties < len(entries) && entries[ties].key == due; ties++ {
		entries[ties].key = *c.serials.at(entries[ties].index)
	}
	c.agenda.sorter.sort(entries[:ties])
	for i := range entries[:ties] {
		entries[i].key = due
	}
	return ties
}

// nextWithRepetitions removes the first entry of an agenda that has repetitions.
func (c *core) nextWithRepetitions() entry {
	a := &c.agenda
	if a.next < len(a.sorted) {
		// An entry that is no longer listed goes first: its serial may be another
		// timer's by now, and it must not hide the entries behind it.
		e := a.sorted[a.next]
		if *c.states.at(e.index)&listed == 0 || (repetition{e, *c.serials.at(e.index)}).before(a.again[0]) {
			a.next++
			return e
		}
	}
	return a.popRepetition()
}

func (a *agenda) pushRepetition(moving repetition) {
	a.again = append(a.again, moving)
	at := len(a.again) - 1
	for ; at > 0 && moving.before(a.again[(at-1)/2]); at = (at - 1) / 2 {
		a.again[at] = a.again[(at-1)/2]
	}
	a.again[at] = moving
}

func (a *agenda) popRepetition() entry {
	heap, n := a.again, len(a.again)-1
	first, moving, at := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(moving) {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at], a.again = moving, heap[:n]
	return first.entry
}
