package timer

import "time"

// Timer is a handle to one timer. Copies refer to the same timer.
//
// A timer ends when it is stopped or, for a one-shot, when its callback returns
// without having reset it. The handle of an ended timer, like the zero Timer, is
// safe to use and never touches another timer. A handle may be used by the
// goroutines that may use the [Wheel] or the [Scheduler] that made it.
type Timer struct {
	core *core
	id   id
}

// Stop ends the timer, and reports whether it was running.
func (t Timer) Stop() bool { return t.core != nil && t.core.stop(t.id, false) }

// Reset makes the timer fire d from now, and makes d the period of a repeating
// timer, which must be one that Every accepts. It does nothing, and returns false,
// if the timer has ended.
func (t Timer) Reset(d time.Duration) bool {
	switch {
	case t.core == nil:
		return false
	case t.core.scheduler != nil:
		return t.core.scheduler.reset(t.id, d)
	default:
		return t.core.reset(t.id, t.core.now, d)
	}
}

// Running reports whether the timer will fire again.
func (t Timer) Running() bool {
	s, _ := t.inspect()
	return s&running != 0
}

// LastFired returns the due time of the timer's latest firing, and whether it
// has fired. An ended timer remembers this until a new timer takes its storage,
// which is no sooner than the next After or Every, or until the memory of a burst
// is given back.
func (t Timer) LastFired() (time.Duration, bool) {
	s, last := t.inspect()
	return last, s&hasFired != 0
}

func (t Timer) inspect() (state, time.Duration) {
	if t.core == nil {
		return 0, 0
	}
	if s := t.core.scheduler; s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	return t.core.inspect(t.id)
}
