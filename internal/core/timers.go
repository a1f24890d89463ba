package core

import (
	"time"
	"unsafe"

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
	event T // being copied; a local would be moved to the heap
}

// Timers declares timers that publish to a topic.
func Timers[T any](s *Stage, name string) *TimerSet[T] {
	t := &TimerSet[T]{timedOutlet: newOutlet(s, untyped.ElemOf[T](), name), wheel: timer.NewWheel[numbered[T]](s.world.delta)}
	s.timers = append(s.timers, t)
	s.Keep("timers of "+t.key.String(), t.wheel)
	s.checkLastRoot(func(now time.Duration) error { return t.wheel.Check(s.world.delta, now) })
	return t
}

func (t *TimerSet[T]) number(event T) numbered[T] {
	if t.borrows != nil {
		t.event = event
		t.own(unsafe.Pointer(&t.event))
		event, t.event = t.event, *new(T)
	}
	t.stage.progress.TimersMade++
	return numbered[T]{t.stage.progress.TimersMade, event}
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

func (t *TimerSet[T]) advance(now, behind time.Duration, marks []mark) []mark {
	t.wheel.Advance(now, func(due time.Duration, fired numbered[T]) {
		events := untyped.As[T](&t.due.Slice)
		*events = append(*events, fired.event)
		marks = append(marks, mark{due + behind, fired.made, &t.timedOutlet})
	})
	return marks
}

func (t *TimerSet[T]) running() bool   { return t.wheel.Len() > 0 }
func (t *TimerSet[T]) triggered() bool { return false }
func (t *TimerSet[T]) mark()           { t.wheel.Mark() }
func (t *TimerSet[T]) rollBack()       { t.wheel.Rollback() }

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
	s.progress.TimersMade++
	t := &trigger{timedOutlet: newOutlet(s, elem, name), made: s.progress.TimersMade, event: event, condition: condition}
	if t.borrows != nil {
		t.own(event.First)
	}
	s.timers = append(s.timers, t)
	s.Keep("trigger of "+t.key.String(), &t.held)
}

func (t *trigger) triggered() bool {
	// A condition that panics needs a frame too, in which to be judged.
	return !t.held && t.look() || t.stage.failure != nil && t.stage.OnFailure != SkipFrame
}

func (t *trigger) look() (holds bool) {
	var failure *Fault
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

func (t *trigger) advance(now, behind time.Duration, marks []mark) []mark {
	was := t.held
	if t.held = t.look(); was || !t.held {
		return marks
	}
	t.due.Slice = t.elem.Append(t.due.Slice, t.event)
	return append(marks, mark{now + behind, t.made, &t.timedOutlet})
}

func (*trigger) running() bool { return false }
func (*trigger) mark()         {}
func (*trigger) rollBack()     {}
