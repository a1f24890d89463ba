package timer

import (
	"cmp"
	"slices"
)

// item is an entry with what it takes to break ties.
type item struct {
	entry
	serial uint64
}

func (a item) before(b item) bool {
	return a.due < b.due || a.due == b.due && a.serial < b.serial
}

// agenda puts the nearest entries in their exact order: those of the bucket that
// was opened last, and those that have since been added within its span.
type agenda struct {
	sorted []item // those before next are gone
	next   int
	late   []item // a binary min-heap
}

func (a *agenda) empty() bool { return a.next == len(a.sorted) && len(a.late) == 0 }

// first returns the earliest item. The agenda must not be empty.
func (a *agenda) first() (earliest item, isLate bool) {
	if len(a.late) > 0 && (a.next == len(a.sorted) || a.late[0].before(a.sorted[a.next])) {
		return a.late[0], true
	}
	return a.sorted[a.next], false
}

// sort orders what has been appended to sorted.
func (a *agenda) sort() {
	items := a.sorted
	if len(items) > chunkSize {
		// A large bucket is a tie, and mostly in order already.
		slices.SortFunc(items, compareItems)
		return
	}
	for i := 1; i < len(items); i++ {
		moving, to := items[i], i
		for ; to > 0 && moving.before(items[to-1]); to-- {
			items[to] = items[to-1]
		}
		items[to] = moving
	}
}

func compareItems(a, b item) int {
	if a.due != b.due {
		return cmp.Compare(a.due, b.due)
	}
	return cmp.Compare(a.serial, b.serial)
}

func (a *agenda) pushLate(it item) {
	a.late = append(a.late, it)
	at := len(a.late) - 1
	for ; at > 0 && it.before(a.late[(at-1)/2]); at = (at - 1) / 2 {
		a.late[at] = a.late[(at-1)/2]
	}
	a.late[at] = it
}

func (a *agenda) popLate() {
	n := len(a.late) - 1
	moving, at := a.late[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && a.late[child+1].before(a.late[child]) {
			child++
		}
		if !a.late[child].before(moving) {
			break
		}
		a.late[at], at = a.late[child], child
	}
	a.late[at] = moving
	a.late = a.late[:n]
}

// remove deletes the items for which stale is true.
func (a *agenda) remove(stale func(item) bool) {
	a.sorted = a.sorted[:a.next+len(slices.DeleteFunc(a.sorted[a.next:], stale))]
	a.late = slices.DeleteFunc(a.late, stale)
	slices.SortFunc(a.late, compareItems) // a sorted slice is a heap
}
