package timer

import "time"

// ID names a timer in its wheel, and in every copy of that wheel. It holds no
// pointer. The zero ID names no timer.
type ID struct {
	serial uint64 // counts the timers made, from 1
	index  int32  // the slot in which the timer began
}

// Timer is a handle to one timer: an [ID] and its wheel. Copies refer to the same
// timer. A deep copy that takes in the wheel too refers to the timer in the new wheel.
//
// A timer ends when it is stopped or, for a one-shot, when its callback returns
// without having reset it. The handle of an ended timer, like the zero Timer, is
// safe to use and never touches another timer. A handle may be used by the
// goroutines that may use the [Wheel] or the [Scheduler] that made it.
type Timer struct {
	table *table `framerail:"unhashed"`
	id    ID
}

// ID returns the timer's ID, which [Wheel.Timer] turns into a handle again.
func (t Timer) ID() ID { return t.id }

// Stop ends the timer, and reports whether it was running.
func (t Timer) Stop() bool {
	if t.table == nil {
		return false
	}
	if s := t.table.scheduler; s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	return t.table.stop(t.id)
}

// Reset makes the timer fire d from now, and makes d the period of a repeating
// timer, which must be one that Every accepts. It does nothing, and returns false,
// if the timer has ended.
func (t Timer) Reset(d time.Duration) bool {
	if t.table == nil {
		return false
	}
	if s := t.table.scheduler; s != nil {
		return s.reset(t.id, d)
	}
	return t.table.reset(t.id, t.table.now, d)
}

// Running reports whether the timer will fire again.
func (t Timer) Running() bool {
	s, _ := t.inspect()
	return s.running()
}

// LastFired returns the due time of the timer's latest firing, and whether it
// has fired. An ended timer remembers this until a new timer takes its storage,
// which is no sooner than the next After or Every, or until the memory of a burst
// is given back.
func (t Timer) LastFired() (time.Duration, bool) {
	if s, found := t.inspect(); found && s.last != notFired {
		return s.last, true
	}
	return 0, false
}

func (t Timer) inspect() (_ slot, found bool) {
	if t.table == nil {
		return slot{}, false
	}
	if s := t.table.scheduler; s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	if _, s := t.table.find(t.id); s != nil {
		return *s, true
	}
	return slot{}, false
}
