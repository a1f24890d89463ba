package core

import (
	"time"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/internal/untyped"
)

type numbered[T any] struct {
	made  uint64
	event T
}

// TimerSet is stage.TimerSet.
type TimerSet[T any] struct {
	timedOutlet
	wheel *timer.Wheel[numbered[T]]
}

// Timers declares timers that publish to a topic.
func Timers[T any](s *Stage, name string) *TimerSet[T] {
	t := &TimerSet[T]{timedOutlet: newOutlet(s, untyped.ElemOf[T](), name), wheel: timer.NewWheel[numbered[T]](s.world.delta)}
	s.timers = append(s.timers, t)
	return t
}

func (t *TimerSet[T]) number(event T) numbered[T] {
	t.stage.timersMade++
	return numbered[T]{t.stage.timersMade, event}
}

// After publishes event once, d after the current frame's time.
func (t *TimerSet[T]) After(d time.Duration, event T) timer.Timer {
	return t.wheel.After(d, t.number(event))
}

// Every publishes event once for each period.
func (t *TimerSet[T]) Every(period time.Duration, event T) timer.Timer {
	return t.wheel.Every(period, t.number(event))
}

// Len returns the number of running timers.
func (t *TimerSet[T]) Len() int { return t.wheel.Len() }

func (t *TimerSet[T]) advance(now time.Duration, marks []mark) []mark {
	t.wheel.Advance(now, func(due time.Duration, fired numbered[T]) {
		events := untyped.As[T](&t.due.Slice)
		*events = append(*events, fired.event)
		marks = append(marks, mark{due, fired.made, &t.timedOutlet})
	})
	return marks
}

func (t *TimerSet[T]) running() bool   { return t.wheel.Len() > 0 }
func (t *TimerSet[T]) triggered() bool { return false }

// trigger publishes an event each time that its condition turns true.
type trigger struct {
	timedOutlet
	made      uint64
	event     untyped.Slice // of one
	condition func() bool
	held      bool // the condition was true at the last look
}

// When declares a trigger.
func (s *Stage) When(elem *untyped.Elem, name string, condition func() bool, event untyped.Slice) {
	s.timersMade++
	s.timers = append(s.timers, &trigger{timedOutlet: newOutlet(s, elem, name), made: s.timersMade, event: event, condition: condition})
}

func (t *trigger) triggered() bool {
	if t.stage.off.Load() {
		return false
	}
	// A condition that panics needs a frame too, in which to be judged.
	return !t.held && t.look() || t.stage.failure != nil && t.stage.OnFailure != SkipFrame
}

func (t *trigger) look() (holds bool) {
	var failure *StageError
	t.stage.busy.Store(true)
	defer t.stage.busy.Store(false)
	t.stage.guard("", &failure, func() error {
		holds = t.condition()
		return nil
	})
	if failure != nil {
		t.stage.fail(failure)
	}
	return holds
}

func (t *trigger) advance(now time.Duration, marks []mark) []mark {
	if t.stage.off.Load() {
		return marks
	}
	was := t.held
	if t.held = t.look(); was || !t.held {
		return marks
	}
	t.due.Slice = t.out.buffer.Elem.Append(t.due.Slice, t.event)
	return append(marks, mark{now, t.made, &t.timedOutlet})
}

func (t *trigger) running() bool { return false }
