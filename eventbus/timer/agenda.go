package timer

import (
	"cmp"
	"math/bits"
	"slices"
)

// mostToInsert is how many entries an insertion sort handles well.
const mostToInsert = 16

// agenda puts the nearest entries in their exact order: those of the bucket that
// was opened last, and those that have since been added within its span.
type agenda struct {
	serials column[uint64] // each timer's place in the order of creation
	sorted  []entry        // those before next are gone
	next    int
	late    []lateEntry // a binary min-heap
	scratch []entry
}

// lateEntry keeps its serial, since a stale entry's index may pass to a new timer
// and must not change places in the heap.
type lateEntry struct {
	entry
	serial uint64
}

func (a lateEntry) before(b lateEntry) bool {
	return a.due < b.due || a.due == b.due && a.serial < b.serial
}

func (a *agenda) before(x, y entry) bool {
	return x.due < y.due || x.due == y.due && *a.serials.at(x.index) < *a.serials.at(y.index)
}

func (a *agenda) empty() bool { return a.next == len(a.sorted) && len(a.late) == 0 }

func (a *agenda) clear() { a.sorted, a.next, a.late = a.sorted[:0], 0, a.late[:0] }

func (a *agenda) admit(entries []entry) { a.sorted = append(a.sorted, entries...) }

// first returns the earliest entry. The agenda must not be empty. On a tie
// between the two lists, a stale sorted entry goes first: its serial may be another
// timer's by now, and it must not hide the entries behind it.
func (a *agenda) first(states []state) (_ entry, isLate bool) {
	if len(a.late) == 0 {
		return a.sorted[a.next], false
	}
	late := a.late[0]
	if a.next < len(a.sorted) {
		e := a.sorted[a.next]
		if e.due < late.due || e.due == late.due && (!e.isCurrent(states) || *a.serials.at(e.index) < late.serial) {
			return e, false
		}
	}
	return late.entry, true
}

// pop removes what first returned.
func (a *agenda) pop(isLate bool) {
	if isLate {
		a.popLate()
		return
	}
	a.next++
}

// sort orders the admitted entries, which lie in the span s.
func (a *agenda) sort(s span) {
	if len(a.sorted) > mostToInsert && !a.distribute(s) {
		// These are mostly ties, which tend to be in order already.
		slices.SortFunc(a.sorted, func(x, y entry) int {
			if x.due != y.due {
				return cmp.Compare(x.due, y.due)
			}
			return cmp.Compare(*a.serials.at(x.index), *a.serials.at(y.index))
		})
		return
	}
	entries := a.sorted
	for i := 1; i < len(entries); i++ {
		moving, to := entries[i], i
		for ; to > 0 && a.before(moving, entries[to-1]); to-- {
			entries[to] = entries[to-1]
		}
		entries[to] = moving
	}
}

// distribute sorts the entries by the leading bits of their place in the span, and
// reports whether that leaves little for an insertion sort.
func (a *agenda) distribute(s span) bool {
	const keyBits = 7
	shift := max(bits.Len64(uint64(s.last-s.first))-keyBits, 0)
	key := func(e entry) uint64 { return uint64(e.due-s.first) >> shift % (1 << keyBits) }
	var places [1 << keyBits]int32
	for _, e := range a.sorted {
		if places[key(e)]++; places[key(e)] > mostToInsert {
			return false
		}
	}
	var total int32
	for i, count := range &places {
		places[i], total = total, total+count
	}
	into := slices.Grow(a.scratch[:0], len(a.sorted))[:len(a.sorted)]
	for _, e := range a.sorted {
		into[places[key(e)]] = e
		places[key(e)]++
	}
	a.sorted, a.scratch = into, a.sorted
	return true
}

func (a *agenda) pushLate(e entry) {
	moving := lateEntry{e, *a.serials.at(e.index)}
	a.late = append(a.late, moving)
	at := len(a.late) - 1
	for ; at > 0 && moving.before(a.late[(at-1)/2]); at = (at - 1) / 2 {
		a.late[at] = a.late[(at-1)/2]
	}
	a.late[at] = moving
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

// filter keeps only the entries that keep returns.
func (a *agenda) filter(keep func([]entry) []entry) {
	a.sorted = a.sorted[:a.next+len(keep(a.sorted[a.next:]))]
	a.scratch = a.scratch[:0]
	for _, e := range a.late {
		a.scratch = append(a.scratch, e.entry)
	}
	a.late = a.late[:0]
	for _, e := range keep(a.scratch) {
		a.pushLate(e)
	}
}
