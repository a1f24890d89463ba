package timer

// Invariants:
//   - Each running timer has one current entry. It is in the agenda if it is due
//     before the horizon, and otherwise in the calendar; or it is held, if a
//     callback made it due at once.
//   - Stopping or resetting a timer changes its record's stamp and leaves its old
//     entry stale. Stale entries are dropped when they fall due, or swept before
//     they can outnumber half of the running timers by much.

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// never is a due time that no Advance reaches.
const never = time.Duration(math.MaxInt64)

// Wheel holds timers that each carry a value of type T. Its time starts at 0 and
// moves only in Advance. Only one goroutine at a time may use a Wheel and its
// timers.
type Wheel[T any] struct {
	resolution time.Duration
	now        time.Duration
	horizon    time.Duration
	serial     uint64
	running    int
	stale      int
	advancing  bool
	records    records[T]
	calendar   *calendar // made with the first timer
	agenda     agenda
	held       []entry
}

// NewWheel returns an empty wheel. The resolution is about the usual step between
// two calls of Advance. It affects only speed, never what fires or when.
func NewWheel[T any](resolution time.Duration) *Wheel[T] {
	return &Wheel[T]{resolution: resolution}
}

// After starts a timer that fires once, d after the time of the last Advance. If
// d is not positive, it fires in the next Advance.
func (w *Wheel[T]) After(d time.Duration, value T) Timer {
	return Timer{w, w.start(later(w.now, d), 0, value)}
}

// Every starts a timer that fires once for each period that elapses after the
// time of the last Advance. It panics unless period is positive.
func (w *Wheel[T]) Every(period time.Duration, value T) Timer {
	checkPeriod(period)
	return Timer{w, w.start(later(w.now, period), period, value)}
}

// Len returns the number of running timers.
func (w *Wheel[T]) Len() int { return w.running }

// Advance moves the time to now, though never backwards, and calls fire for
// everything that is due: by due time, then in the order of creation.
//
// fire may start, stop and reset timers, but not call Advance. The delays that it
// gives count from now, and those timers wait for a later Advance.
func (w *Wheel[T]) Advance(now time.Duration, fire func(due time.Duration, value T)) {
	if w.advancing {
		panic("timer: Advance was called from a timer's callback; call it from the wheel's owner only")
	}
	w.now = max(w.now, min(now, never-1))
	if w.running+w.stale > 0 {
		w.fireDue(fire)
	} else if w.calendar != nil {
		w.calendar.cursor = w.now
	}
}

func (w *Wheel[T]) fireDue(fire func(time.Duration, T)) {
	var inCallback item
	w.advancing = true
	defer func() { // so that the wheel outlives a panic in fire
		w.advancing = false
		w.endIfFiring(inCallback.index)
		for _, e := range w.held {
			w.place(e)
		}
		w.held = w.held[:0]
	}()
	for !w.agenda.empty() || w.openBucket() {
		next, isLate := w.agenda.first()
		if next.due > w.now {
			return
		}
		if isLate {
			w.agenda.popLate()
		} else {
			w.agenda.next++
		}
		timer := w.records.at(next.index)
		if timer.stamp != next.stamp {
			w.stale--
			continue
		}
		timer.last = next.due
		if timer.period > 0 {
			w.place(entry{later(next.due, timer.period), next.index, next.stamp})
		} else {
			timer.phase = firing
			w.running--
		}
		inCallback = next
		fire(next.due, timer.value)
		if timer.phase == firing {
			w.records.end(timer, next.index)
		}
	}
}

func (w *Wheel[T]) endIfFiring(index uint32) {
	if timer := w.records.at(index); timer.phase == firing {
		w.records.end(timer, index)
	}
}

// openBucket fills the empty agenda from the calendar, and reports whether
// anything there may be due.
func (w *Wheel[T]) openBucket() bool {
	c := w.calendar
	for c.levels != 0 {
		s := c.earliest()
		if s.first > w.now {
			break
		}
		c.cursor = s.first
		// A wide bucket that reaches into the future would send every new timer
		// in its span through the agenda's heap.
		narrow := s.last <= w.now || s.last-s.first < w.resolution
		if b := &c.buckets[s.place]; s.first < s.last && (b.first != b.last || !narrow) {
			c.drain(s.place, c.addAll)
			continue
		}
		w.horizon = min(s.last, never-1) + 1
		w.agenda.sorted, w.agenda.next = w.agenda.sorted[:0], 0
		c.drain(s.place, w.admit)
		if len(w.agenda.sorted) > 0 {
			w.agenda.sort()
			return true
		}
	}
	c.cursor = w.now
	return false
}

// admit appends the current entries to the agenda.
func (w *Wheel[T]) admit(entries []entry) {
	items := w.agenda.sorted
	for _, e := range entries {
		if timer := w.records.at(e.index); timer.stamp == e.stamp {
			items = append(items, item{e, timer.serial})
		} else {
			w.stale--
		}
	}
	w.agenda.sorted = items
}

// nextDue returns a time no later than the first due time: exactly that, unless
// the nearest bucket is large or holds stale entries.
func (w *Wheel[T]) nextDue() time.Duration {
	if w.running == 0 {
		return never
	}
	if !w.agenda.empty() {
		first, _ := w.agenda.first()
		return first.due
	}
	s := w.calendar.earliest()
	b := &w.calendar.buckets[s.place]
	if b.first != b.last {
		return s.first
	}
	due := never
	for _, e := range b.entriesOf(b.first) {
		due = min(due, e.due)
	}
	return due
}

func (w *Wheel[T]) start(due, period time.Duration, value T) id {
	if w.calendar == nil {
		w.calendar = &calendar{cursor: w.now}
	}
	index := w.records.take()
	timer := w.records.at(index)
	w.serial++
	timer.value, timer.serial, timer.period, timer.last = value, w.serial, period, notFired
	w.arm(timer, index, due)
	return id{w.serial, index}
}

// arm gives an entry to a timer that has no current one.
func (w *Wheel[T]) arm(timer *record[T], index uint32, due time.Duration) {
	if w.stale > w.running/2+64 {
		w.sweep()
	}
	timer.phase = running
	w.running++
	e := entry{due, index, timer.stamp}
	if w.advancing && due <= w.now {
		w.held = append(w.held, e)
		return
	}
	w.place(e)
}

// disarm makes a running timer's entry stale.
func (w *Wheel[T]) disarm(timer *record[T]) {
	w.running--
	w.stale++
	// Two sweeps in each lap of the stamp: no stale entry lives to match it again.
	if timer.stamp++; timer.stamp<<1 == 0 {
		w.sweep()
	}
}

func (w *Wheel[T]) place(e entry) {
	if e.due < w.horizon {
		w.agenda.pushLate(item{e, w.records.at(e.index).serial})
		return
	}
	w.calendar.add(e)
}

// sweep drops every stale entry.
func (w *Wheel[T]) sweep() {
	w.calendar.filter(w.keepCurrent)
	w.held = w.keepCurrent(w.held)
	w.agenda.remove(func(it item) bool { return w.isStale(it.entry) })
	w.stale = 0
}

func (w *Wheel[T]) keepCurrent(entries []entry) []entry {
	return slices.DeleteFunc(entries, w.isStale)
}

func (w *Wheel[T]) isStale(e entry) bool { return w.records.at(e.index).stamp != e.stamp }

func (w *Wheel[T]) stop(id id) bool {
	timer := w.records.at(id.index)
	if timer.serial != id.serial || timer.phase == ended {
		return false
	}
	wasRunning := timer.phase == running
	if wasRunning {
		w.disarm(timer)
	}
	w.records.end(timer, id.index)
	return wasRunning
}

func (w *Wheel[T]) reset(id id, d time.Duration) bool { return w.resetFrom(w.now, id, d) }

func (w *Wheel[T]) resetFrom(now time.Duration, id id, d time.Duration) bool {
	timer := w.records.at(id.index)
	if timer.serial != id.serial || timer.phase == ended {
		return false
	}
	if timer.period > 0 {
		checkPeriod(d)
		timer.period = d
	}
	if timer.phase == running {
		w.disarm(timer)
	}
	w.arm(timer, id.index, later(now, d))
	return true
}

func (w *Wheel[T]) inspect(id id) (phase, time.Duration) {
	if timer := w.records.at(id.index); timer.serial == id.serial {
		return timer.phase, timer.last
	}
	return ended, notFired
}

// later returns t+d, but no less than t and without overflow.
func later(t, d time.Duration) time.Duration { return t + min(max(d, 0), never-t) }

func checkPeriod(period time.Duration) {
	if period <= 0 {
		panic(fmt.Sprintf("timer: a repeating timer's period is %v, but must be positive (use After to fire once)", period))
	}
}
