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

// TimerSet starts timers that run on simulated time. A timer emits its event in the first later
// frame whose Time has reached its due time. Such events are ordered by due time, then by plan
// order, then by creation. Chunks of a For must not use a TimerSet.
type TimerSet[T any] core.TimerSet[T]

// Timers declares timers that emit events of type T. To get those events, a stage must also [Read] them.
func Timers[T any](s *Setup, topic ...Topic) *TimerSet[T] {
	return (*TimerSet[T])(core.Timers[T](declare(s, topic)))
}

// After emits event once, d after the current frame's Time.
func (t *TimerSet[T]) After(d time.Duration, event T) Timer {
	return (*core.TimerSet[T])(t).After(d, event)
}

// Every emits event once for each period that elapses, so perhaps several
// times in a frame. It panics unless period is positive, and at least
// 1/[timer.MaxFiringsPerStep] of a frame.
func (t *TimerSet[T]) Every(period time.Duration, event T) Timer {
	return (*core.TimerSet[T])(t).Every(period, event)
}

// Len returns the number of running timers.
func (t *TimerSet[T]) Len() int { return (*core.TimerSet[T])(t).Len() }

// When emits event, as a timer does, each time that condition turns true. The condition is
// evaluated between frames on thread 0, so it may read any synchronous stage's state. It must
// change nothing.
func When[T any](s *Setup, condition func() bool, event T, topic ...Topic) {
	declared, name := declare(s, topic)
	if condition == nil {
		declared.Mistakes = append(declared.Mistakes, "gives When a nil condition; pass a function")
	}
	declared.When(untyped.ElemOf[T](), name, condition, untyped.Of([]T{event}))
}

// Counter emits an event when it has counted to a target. Any synchronous
// stage or chunk may add to it; other goroutines should post to an inbox
// instead, so that the run can be replayed.
type Counter struct{ count atomic.Int64 }

// Count returns a Counter that emits event, as a timer does, in the frame after it reaches target.
// It does so again each time that it has fallen below target and reaches it again.
func Count[T any](s *Setup, target int64, event T, topic ...Topic) *Counter {
	c := new(Counter)
	s.stage().Keep("counter", c)
	When(s, func() bool { return c.count.Load() >= target }, event, topic...)
	return c
}

// Add adds n, which may be negative.
func (c *Counter) Add(n int64) { c.count.Add(n) }
