package timer

import (
	"reflect"
	"time"

	"github.com/framerail/framerail/internal/reuse"
)

// prefetchAhead is how many firings ahead a timer's memory is asked for.
const prefetchAhead = 8

// Wheel holds timers that each carry a value of type T. Its time starts at 0 and
// moves only in Advance. Only one goroutine at a time may use a Wheel and its
// timers.
type Wheel[T any] struct {
	core   core
	values column[T]
	fired  uint32 // the timer whose callback began last
}

// NewWheel returns an empty wheel. The resolution is about the usual step between
// two calls of Advance. It affects only speed, never what fires or when.
func NewWheel[T any](resolution time.Duration) *Wheel[T] {
	w := &Wheel[T]{core: core{resolution: resolution}}
	if reuse.HoldsPointers(reflect.TypeFor[T]()) {
		w.core.forget = func(index uint32) {
			var zero T
			*w.values.at(index) = zero
		}
	}
	return w
}

// After starts a timer that fires once, d after the time of the last Advance. If
// d is not positive, it fires in the next Advance.
func (w *Wheel[T]) After(d time.Duration, value T) Timer {
	// One function with no call on its usual path: calls would double its cost.
	c := &w.core
	if c.nextFree == c.endOfFree && c.refill() {
		w.values.grow()
	}
	index := c.nextFree
	s, serial, slot := &c.states[index], c.agenda.serials.at(index), w.values.at(index)
	timer := Timer{c, id{index, s.generation + 1}}
	e := entry{later(c.now, d), index, s.status & stampMask}
	c.nextFree++
	c.created++
	*s, *serial, *slot = state{timer.id.generation, e.stamp | running}, c.created, value
	if e.due > c.now && e.due >= c.horizon && c.calendar.addLikeLast(e) {
		c.running++
		return timer
	}
	c.arm(e)
	return timer
}

// Every starts a timer that fires once for each period that elapses after the
// time of the last Advance. It panics unless period is positive.
func (w *Wheel[T]) Every(period time.Duration, value T) Timer {
	checkPeriod(period)
	timer := w.After(period, value)
	w.core.repeat(timer.id.index, period)
	return timer
}

// Len returns the number of running timers.
func (w *Wheel[T]) Len() int { return w.core.running }

// Advance moves the time to now, though never backwards, and calls fire for
// everything that is due: by due time, then in the order of creation.
//
// fire may start, stop and reset timers, but not call Advance. The delays that it
// gives count from now, and those timers wait for a later Advance.
func (w *Wheel[T]) Advance(now time.Duration, fire func(due time.Duration, value T)) {
	if w.core.advancing {
		panic("timer: Advance was called from a timer's callback; call it from the wheel's owner only")
	}
	w.core.now = max(w.core.now, min(now, never-1))
	if w.core.running+w.core.stale > 0 {
		w.fireDue(fire)
	} else if w.core.calendar != nil {
		w.core.calendar.cursor = w.core.now
	}
}

func (w *Wheel[T]) fireDue(fire func(time.Duration, T)) {
	c := &w.core
	c.advancing = true
	defer func() { // so that the wheel outlives a panic in fire
		c.afterCallback(w.fired)
		c.endAdvance()
	}()
	for {
		e, ok := c.nextFromAgenda()
		if !ok {
			if !c.agenda.empty() || !c.openBucket() {
				return
			}
			for _, e := range c.agenda.sorted[:min(len(c.agenda.sorted), prefetchAhead)] {
				w.prefetch(e.index)
			}
			continue
		}
		if ahead := c.agenda.next + prefetchAhead - 1; ahead < len(c.agenda.sorted) {
			w.prefetch(c.agenda.sorted[ahead].index)
		}
		w.fired = e.index
		fire(e.due, *w.values.at(e.index))
		c.afterCallback(e.index)
	}
}

func (w *Wheel[T]) prefetch(index uint32) {
	w.values.prefetch(index)
	w.core.times.prefetch(index)
}
