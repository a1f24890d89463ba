package timer

// undoLog holds each slot as it was before each change since Mark.
type undoLog struct {
	marked  bool
	changes []change
}

type change struct {
	index  int32
	before slot
}

func (t *table) remember(index int32) {
	if t.undo.marked {
		t.undo.changes = append(t.undo.changes, change{index, t.slots[index]})
	}
}

// Mark sets the point that Rollback returns to. It holds until the next Mark,
// Rollback or Advance, and is no part of a copy of the wheel.
func (w *Wheel[T]) Mark() {
	w.mustBeIdle("Mark")
	w.forget()
	w.clearStale()
	w.table.undo.marked = true
}

// Rollback undoes every start, stop and reset since Mark, in time proportional to
// their number. Timers that were started meanwhile have ended. Without a mark it does nothing.
func (w *Wheel[T]) Rollback() {
	t, values := w.table, w.overwritten
	for i := len(t.undo.changes) - 1; i >= 0; i-- {
		c := t.undo.changes[i]
		s := &t.slots[c.index]
		switch {
		case c.before.phase == ended: // it was started
			t.end(c.index)
			w.values[c.index], values = values[len(values)-1], values[:len(values)-1]
		case s.phase == ended: // it was stopped
			t.free[c.index/64] &^= 1 << (c.index % 64)
			t.used++
			t.running++
		default:
			t.unlink(s)
		}
		if *s = c.before; s.phase == waiting {
			t.link(c.index)
		}
	}
	w.forget()
}

func (w *Wheel[T]) forget() {
	if undo := &w.table.undo; undo.marked {
		clear(w.overwritten)
		undo.marked, undo.changes, w.overwritten = false, undo.changes[:0], w.overwritten[:0]
	}
}
