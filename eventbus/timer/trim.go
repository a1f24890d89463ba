package timer

import (
	"cmp"
	"slices"
	"time"
)

const (
	// Memory is given back when a whole window has not needed a quarter of it.
	trimWindow = 5 * time.Second

	slotsAlwaysKept = 64
)

func (t *table) nextTrim() time.Duration {
	if len(t.slots) <= slotsAlwaysKept {
		return never
	}
	return t.trimDue
}

// trim ends a window. If that needed few slots, the timers move to new ones in the
// order of their serials, where their handles find them by a binary search.
func (w *Wheel[T]) trim() {
	t := w.table
	sparse := len(t.slots) > max(4*t.peak, slotsAlwaysKept)
	t.peak, t.trimDue = t.running, later(t.now, trimWindow)
	if !sparse {
		return
	}
	pending := w.Pending()
	slices.SortFunc(pending, func(a, b Pending[T]) int { return cmp.Compare(a.ID.serial, b.ID.serial) })
	old, n := t.slots, len(pending)
	t.slots, t.kept, t.free = make([]slot, n), make([]uint64, n), make([]uint64, (n+63)/64)
	t.levels, t.cursor, t.stale, t.undo = nil, 0, nil, undoLog{}
	*w = Wheel[T]{table: t, values: make([]T, n)}
	for i, p := range pending {
		t.slots[i], t.kept[i], w.values[i] = old[p.ID.index], p.ID.serial, p.Value
		t.link(int32(i))
	}
}
