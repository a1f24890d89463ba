package stage

import (
	"sync/atomic"
	"time"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/untyped"
)

// Timer is the handle of a frame timer. Only the stage that set it may use it.
type Timer = timer.Timer

// TimerSet holds timers that run on simulated time. Each publishes its event in
// the first later frame whose Time has reached the due time. Timed events come
// by due time, then plan order, then creation. Chunks of a For must not use it.
type TimerSet[T any] core.TimerSet[T]

// Timers declares timers that publish events of type T.
func Timers[T any](s *Setup, topic ...Topic) *TimerSet[T] {
	return (*TimerSet[T])(core.Timers[T](declare(s, topic)))
}

// After publishes event once, d after the current frame's Time.
func (t *TimerSet[T]) After(d time.Duration, event T) Timer {
	return (*core.TimerSet[T])(t).After(d, event)
}

// Every publishes event once for each period that elapses, so perhaps several
// times in a frame. It panics unless period is positive, and at least
// 1/[timer.MaxFiringsPerStep] of a frame.
func (t *TimerSet[T]) Every(period time.Duration, event T) Timer {
	return (*core.TimerSet[T])(t).Every(period, event)
}

// Len returns the number of running timers.
func (t *TimerSet[T]) Len() int { return (*core.TimerSet[T])(t).Len() }

// When publishes event, among the timed events, each time that condition turns
// true. Thread 0 asks between frames, so condition may read any synchronous
// stage's state. It must change nothing.
func When[T any](s *Setup, condition func() bool, event T, topic ...Topic) {
	declared, name := declare(s, topic)
	if condition == nil {
		declared.Mistakes = append(declared.Mistakes, "gives When a nil condition; pass a function")
	}
	declared.When(untyped.ElemOf[T](), name, condition, untyped.Of([]T{event}))
}

// Counter publishes an event when it has counted to a target. Any synchronous
// stage or chunk may add to it; other goroutines should post to an inbox
// instead, so that the run can be replayed.
type Counter struct{ count atomic.Int64 }

// Count returns a Counter that publishes event, among the timed events, in the
// frame after it reaches target, and again whenever it has been below and reaches it anew.
func Count[T any](s *Setup, target int64, event T, topic ...Topic) *Counter {
	c := new(Counter)
	s.stage().Keep("counter", c)
	When(s, func() bool { return c.count.Load() >= target }, event, topic...)
	return c
}

// Add adds n, which may be negative.
func (c *Counter) Add(n int64) { c.count.Add(n) }
