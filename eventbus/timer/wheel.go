package timer

import (
	"reflect"
	"time"
	"unsafe"
)

// MaxFiringsPerStep is how often one repeating timer may fire in a wheel's usual step.
const MaxFiringsPerStep = 1 << 16

// Wheel holds timers that each carry a value of type T. Its time starts at 0 and
// moves only in Advance. Only one goroutine at a time may use a Wheel and its
// timers.
type Wheel[T any] struct{ core core }

// NewWheel returns an empty wheel. step is the usual time between two calls of
// Advance, and sets the shortest period: see [MaxFiringsPerStep]. 0 allows any.
func NewWheel[T any](step time.Duration) *Wheel[T] {
	w := new(Wheel[T])
	w.core.init(step, reflect.TypeFor[T](), func(value unsafe.Pointer) { *(*T)(value) = *new(T) })
	return w
}

// After starts a timer that fires once, d after the time of the last Advance. If
// d is not positive, it fires in the next Advance.
func (w *Wheel[T]) After(d time.Duration, value T) Timer {
	// The usual path has no call, and no branch that depends on d.
	c := &w.core
	if c.free.atHand == 0 {
		return w.refillAndStart(d, value)
	}
	// Loads come before stores, and the place was found by the call before, since on
	// some CPUs a load waits for the addresses of all earlier stores.
	h, place, serial := &c.hand, c.free.place, c.serial+1
	timer, due := Timer{c, id{serial, c.free.first + place, h.began}}, key(c.now)+key(max(d, 0)) // past never, it is taken
	c.serial = serial
	c.free.skip()
	parent, leaf, number := item(h.parents, place/fanOut), item(h.leaves, place), item(h.serials, place)
	status, slot := item(h.states, place), item((*T)(h.values), place)
	*parent, *leaf, *number, *status, *slot = min(*parent, due), due, serial, timer.id.began, value
	return timer
}

// refillAndStart is apart so that After need not save its arguments.
//
//go:noinline
func (w *Wheel[T]) refillAndStart(d time.Duration, value T) Timer {
	w.core.refill()
	return w.After(d, value)
}

// Every starts a timer that fires once for each period that elapses after the
// time of the last Advance. It panics unless period is positive, and long enough
// for [MaxFiringsPerStep].
func (w *Wheel[T]) Every(period time.Duration, value T) Timer {
	w.core.checkPeriod(period)
	timer := w.After(period, value)
	w.core.repeat(timer.id.index, period)
	return timer
}

// Len returns the number of running timers.
func (w *Wheel[T]) Len() int { return w.core.running() }

// Advance moves the time to now, though never backwards, and calls fire for
// everything that is due: by due time, then in the order of creation.
//
// fire may start, stop and reset timers, but not call Advance. The delays that it
// gives count from now, and those timers wait for a later Advance.
func (w *Wheel[T]) Advance(now time.Duration, fire func(due time.Duration, value T)) {
	w.core.advance(now, func(due time.Duration, value unsafe.Pointer) { fire(due, *(*T)(value)) })
}
