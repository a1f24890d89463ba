package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/internal/untyped"
)

// timedSource is a TimerSet or a trigger.
type timedSource interface {
	// advance finds the events that are due, and returns a mark for each, in order.
	advance(now time.Duration, marks []mark) []mark
	// deliver moves the next n of them to the topic.
	deliver(frame uint64, n int) run
	running() bool
	triggered() bool
	stream() *Stream
	tidier
}

// mark is a timed event's place in the frame's order.
type mark struct {
	due    time.Duration
	made   uint64 // counts the stage's timers
	stage  int32
	source int32
}

// run is consecutive timed events of one topic.
type run struct {
	stream *Stream
	lo, hi int
}

// timedGroup merges every stage's timed events. Each stage has wheels of its
// own, since stages set timers in parallel.
type timedGroup struct {
	sources    []timedSource
	marks      []mark
	runs       []run // those that have handlers
	markKeeper reuse.Keeper[mark]
	runKeeper  reuse.Keeper[run]
}

func (g *timedGroup) gather(w *World) {
	g.marks, g.runs = g.markKeeper.Empty(g.marks), g.runKeeper.Empty(g.runs)
	firing := 0
	for i, source := range g.sources {
		from := len(g.marks)
		g.marks = source.advance(w.Time, g.marks)
		for j := from; j < len(g.marks); j++ {
			g.marks[j].source = int32(i)
		}
		firing += min(len(g.marks)-from, 1)
	}
	if firing > 1 {
		slices.SortFunc(g.marks, func(a, b mark) int {
			return cmp.Or(cmp.Compare(a.due, b.due), int(a.stage-b.stage), cmp.Compare(a.made, b.made))
		})
	}
	for marks := g.marks; len(marks) > 0; {
		n := 1
		for n < len(marks) && marks[n].source == marks[0].source {
			n++
		}
		if run := g.sources[marks[0].source].deliver(w.Number, n); run.stream.handled() {
			g.runs = append(g.runs, run)
		}
		marks = marks[n:]
	}
}

func (g *timedGroup) running() bool   { return slices.ContainsFunc(g.sources, timedSource.running) }
func (g *timedGroup) triggered() bool { return slices.ContainsFunc(g.sources, timedSource.triggered) }

// timedOutlet is the part that timers and triggers share.
type timedOutlet struct {
	stage *Stage
	out   *Stream
	due   untyped.Reused
	sent  int
}

func newOutlet(s *Stage, elem *untyped.Elem, name string) timedOutlet {
	t := s.world.topic(elem, name)
	if t.timed == nil {
		t.timed = t.newStream(Timed, "")
	}
	s.Writes = append(s.Writes, t.key)
	return timedOutlet{stage: s, out: t.timed}
}

func (o *timedOutlet) deliver(frame uint64, n int) run {
	before := o.out.Len(frame)
	o.out.add(frame, o.out.buffer.Elem.Part(o.due.Slice, o.sent, o.sent+n))
	o.sent += n
	return run{o.out, before, before + n}
}

func (o *timedOutlet) stream() *Stream { return o.out }

func (o *timedOutlet) restart() {
	o.due.Empty(o.out.buffer.Elem)
	o.sent = 0
}

type numbered[T any] struct {
	made  uint64
	event T
}

// TimerSet is stage.TimerSet.
type TimerSet[T any] struct {
	timedOutlet
	wheel *timer.Wheel[numbered[T]]
	most  int  // timers that the wheel has had at once
	used  bool // it has had any since the last tidy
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
	o := &t.timedOutlet
	o.restart()
	if n := t.wheel.Len(); n > 0 {
		t.most, t.used = max(t.most, n), true
	}
	t.wheel.Advance(now, func(due time.Duration, fired numbered[T]) {
		events := untyped.As[T](&o.due.Slice)
		*events = append(*events, fired.event)
		marks = append(marks, mark{due: due, made: fired.made, stage: int32(o.stage.Index)})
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
	t.restart()
	if t.stage.off.Load() {
		return marks
	}
	was := t.held
	if t.held = t.look(); was || !t.held {
		return marks
	}
	t.due.Slice = t.out.buffer.Elem.Append(t.due.Slice, t.event)
	return append(marks, mark{due: now, made: t.made, stage: int32(t.stage.Index)})
}

func (t *trigger) running() bool { return false }
