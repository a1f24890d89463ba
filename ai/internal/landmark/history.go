package landmark

import "slices"

// Resume gives a table that has all its nodes a history, and reports whether that fits them.
// Wrong distances cannot be told from right ones, but only make paths dearer.
func (t *Table) Resume(h *History) bool {
	n := len(t.Marks)
	within := func(i, end int) bool { return i >= 0 && i < end }
	if len(h.Marks) != n || len(h.queued) != n || h.pending>>lanes != 0 || !within(h.oldest, lanes) || !within(h.owed, lanes+2) || !within(h.cursor, n+1) ||
		slices.ContainsFunc(h.seeds, func(s seed) bool { return s.rank > 0 && !within(int(s.node), n) }) {
		return false
	}
	for lane := range h.queues {
		if !h.queues[lane].Within(n) {
			return false
		}
	}
	for id, m := range h.Marks {
		if m.X != t.Marks[id].X || m.Y != t.Marks[id].Y || slices.Min(m.Distance[:]) < 0 || slices.Max(m.Distance[:]) > far {
			return false
		}
	}
	t.History = *h
	return true
}
