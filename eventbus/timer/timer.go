package timer

import "time"

// Timer is a handle to one timer. Copies refer to the same timer.
//
// A timer ends when it is stopped or, for a one-shot, when its callback returns
// without having reset it. The handle of an ended timer, like the zero Timer, is
// safe to use and never touches another timer. A handle may be used by the
// goroutines that may use the [Wheel] or the Scheduler that made it.
type Timer struct {
	owner owner
	id    id
}

// id finds a timer's record. Records are reused, serial numbers never.
type id struct {
	serial uint64
	index  uint32
}

type owner interface {
	stop(id) bool
	reset(id, time.Duration) bool
	inspect(id) (phase, time.Duration)
}

// Stop ends the timer, and reports whether it was running.
func (t Timer) Stop() bool { return t.owner != nil && t.owner.stop(t.id) }

// Reset makes the timer fire d from now, and makes d the period of a repeating
// timer, for which it must be positive. It does nothing, and returns false, if
// the timer has ended.
func (t Timer) Reset(d time.Duration) bool { return t.owner != nil && t.owner.reset(t.id, d) }

// Running reports whether the timer will fire again.
func (t Timer) Running() bool {
	if t.owner == nil {
		return false
	}
	phase, _ := t.owner.inspect(t.id)
	return phase == running
}

// LastFired returns the due time of the timer's latest firing, and whether it
// has fired. An ended timer remembers this until a new timer takes its storage,
// which is no sooner than the next After or Every.
func (t Timer) LastFired() (time.Duration, bool) {
	if t.owner == nil {
		return 0, false
	}
	_, last := t.owner.inspect(t.id)
	return max(last, 0), last != notFired
}
