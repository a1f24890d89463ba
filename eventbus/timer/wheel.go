package timer

import (
	"cmp"
	"math/bits"
	"reflect"
	"slices"
	"time"

	"github.com/framerail/framerail/internal/reuse"
)

// MaxFiringsPerStep is how often one repeating timer may fire in a wheel's usual step.
const MaxFiringsPerStep = 1 << 16

// Wheel holds timers that each carry a value of type T. Its time starts at 0 and
// moves only in Advance. Only one goroutine at a time may use a Wheel and its
// timers.
//
// A Wheel is plain data: a deep copy of it, made outside Advance, is a working wheel.
type Wheel[T any] struct {
	table  *table // shared with the handles
	values []T    // by slot

	agenda      agenda `framerail:"-"`
	advancing   bool   `framerail:"-"`
	overwritten []T    `framerail:"-"` // since Mark, by each new timer
}

// NewWheel returns an empty wheel. step is the usual time between two calls of
// Advance, and sets the shortest period: see [MaxFiringsPerStep]. 0 allows any.
func NewWheel[T any](step time.Duration) *Wheel[T] {
	step = max(step, 1)
	return &Wheel[T]{table: &table{
		shortestPeriod: (step-1)/MaxFiringsPerStep + 1,
		tickBits:       uint8(bits.Len64(uint64(step)) - 1),
		pointers:       reuse.HoldsPointers(reflect.TypeFor[T]()),
	}}
}

// After starts a timer that fires once, d after the time of the last Advance. If
// d is not positive, it fires in the next Advance.
func (w *Wheel[T]) After(d time.Duration, value T) Timer {
	return w.start(later(w.table.now, d), 0, value)
}

// Every starts a timer that fires once for each period that elapses after the
// time of the last Advance. It panics unless period is positive, and long enough
// for [MaxFiringsPerStep].
func (w *Wheel[T]) Every(period time.Duration, value T) Timer {
	w.table.checkPeriod(period)
	return w.start(later(w.table.now, period), period, value)
}

func (w *Wheel[T]) start(due, period time.Duration, value T) Timer {
	id := w.table.start(due, period)
	if int(id.index) == len(w.values) {
		w.values = extend(w.values)
	}
	if w.table.undo.marked {
		w.overwritten = append(w.overwritten, w.values[id.index])
	} else {
		w.clearStale()
	}
	w.values[id.index] = value
	return Timer{w.table, id}
}

// Timer returns the handle of the timer that has this ID, here or in the wheel
// that this one is a copy of.
func (w *Wheel[T]) Timer(id ID) Timer {
	if id == (ID{}) {
		return Timer{}
	}
	return Timer{w.table, id}
}

// Len returns the number of running timers.
func (w *Wheel[T]) Len() int { return w.table.running }

// Pending describes a running timer.
type Pending[T any] struct {
	ID     ID
	Due    time.Duration
	Period time.Duration // 0 for a one-shot
	Value  T
}

// Pending lists the running timers, in the order in which they will next fire.
func (w *Wheel[T]) Pending() []Pending[T] {
	pending := make([]Pending[T], 0, w.Len())
	for i, s := range w.table.slots {
		if s.running() {
			pending = append(pending, Pending[T]{ID{s.serial, int32(i)}, s.due, s.period, w.values[i]})
		}
	}
	slices.SortFunc(pending, func(a, b Pending[T]) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.ID.serial, b.ID.serial))
	})
	return pending
}

// Inspect returns what the debugger shows of the wheel, which is Pending.
func (w *Wheel[T]) Inspect() any { return w.Pending() }

// Advance moves the time to now, though never backwards, and calls fire for
// everything that is due: by due time, then in the order of creation.
//
// fire may start, stop and reset timers, but not call Advance. The delays that it
// gives count from now, and those timers wait for a later Advance.
func (w *Wheel[T]) Advance(now time.Duration, fire func(due time.Duration, value T)) {
	w.advance(now, func(e entry) { fire(e.due, w.values[e.index]) })
}

func (w *Wheel[T]) advance(now time.Duration, fire func(entry)) {
	w.mustBeIdle("Advance")
	w.forget()
	t := w.table
	if t.turn(max(t.now, min(now, never-1)), &w.agenda); len(w.agenda) > 0 {
		w.fireAgenda(fire)
	}
	if w.clearStale(); t.now >= t.trimDue {
		w.trim()
	}
}

// clearStale lets go of ended timers' values, which their handles cannot reach.
func (w *Wheel[T]) clearStale() {
	t := w.table
	for _, index := range t.stale {
		if t.slots[index].phase == ended {
			w.values[index] = *new(T)
		}
	}
	t.stale = t.stale[:0]
}

func (w *Wheel[T]) fireAgenda(fire func(entry)) {
	t, current := w.table, w.agenda[0]
	w.advancing = true
	defer func() { // so that the wheel outlives a panic in fire
		t.endFiring(current.index)
		for _, e := range w.agenda {
			if t.slots[e.index].phase == listed {
				t.link(e.index)
			}
		}
		w.agenda, w.advancing = w.agenda[:0], false
	}()
	for len(w.agenda) > 0 {
		current = w.agenda.pop()
		s := &t.slots[current.index]
		if s.phase != listed { // a callback has stopped or reset it
			continue
		}
		switch s.last, s.due = s.due, later(s.due, s.period); {
		case s.period == 0:
			s.phase = firing
			t.running--
		case s.due <= t.now:
			w.agenda.push(entry{s.due, s.serial, current.index})
		default:
			t.link(current.index)
		}
		fire(current)
		t.endFiring(current.index)
	}
}

// endFiring ends a one-shot that its callback has left alone.
func (t *table) endFiring(index int32) {
	if t.slots[index].phase == firing {
		t.end(index)
	}
}

func (w *Wheel[T]) mustBeIdle(method string) {
	if w.advancing {
		panic("timer: " + method + " was called from a timer's callback; call it from the wheel's owner only")
	}
}
