package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/internal/reuse"
)

// timedSource is a TimerSet or a trigger.
type timedSource interface {
	// advance finds the events that are due, and returns a mark for each, in order.
	advance(now time.Duration, marks []mark) []mark
	// deliver moves the next n of them to the topic.
	deliver(frame uint64, n int) run
	running() bool
	triggered() bool
	stream() Stream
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
	stream Stream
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
type timedOutlet[T any] struct {
	stage  *Stage
	out    *stream[T]
	due    []T
	sent   int
	keeper reuse.Keeper[T]
}

func newOutlet[T any](s *Stage, name string) timedOutlet[T] {
	t := topicOf[T](s.world, name)
	if t.timed == nil {
		t.timed = t.newStream(Timed, "")
	}
	s.Writes = append(s.Writes, t.key)
	return timedOutlet[T]{stage: s, out: t.timed}
}

func (o *timedOutlet[T]) deliver(frame uint64, n int) run {
	batch := o.out.Open(frame)
	o.out.Seal(frame, append(batch, o.due[o.sent:o.sent+n]...))
	o.sent += n
	return run{o.out, len(batch), len(batch) + n}
}

func (o *timedOutlet[T]) stream() Stream { return o.out }
func (o *timedOutlet[T]) restart()       { o.due, o.sent = o.keeper.Empty(o.due), 0 }

type numbered[T any] struct {
	made  uint64
	event T
}

// TimerSet is stage.TimerSet.
type TimerSet[T any] struct {
	timedOutlet[T]
	wheel *timer.Wheel[numbered[T]]
	most  int  // timers that the wheel has had at once
	used  bool // it has had any since the last tidy
}

// Timers declares timers that publish to a topic.
func Timers[T any](s *Stage, name string) *TimerSet[T] {
	t := &TimerSet[T]{timedOutlet: newOutlet[T](s, name), wheel: timer.NewWheel[numbered[T]](s.world.delta)}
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
		o.due = append(o.due, fired.event)
		marks = append(marks, mark{due: due, made: fired.made, stage: int32(o.stage.Index)})
	})
	return marks
}

func (t *TimerSet[T]) running() bool   { return t.wheel.Len() > 0 }
func (t *TimerSet[T]) triggered() bool { return false }

// trigger publishes an event each time that its condition turns true.
type trigger[T any] struct {
	timedOutlet[T]
	numbered[T]
	condition func() bool
	held      bool // the condition was true at the last look
}

// When declares a trigger.
func When[T any](s *Stage, name string, condition func() bool, event T) {
	s.timersMade++
	s.timers = append(s.timers, &trigger[T]{timedOutlet: newOutlet[T](s, name), numbered: numbered[T]{s.timersMade, event}, condition: condition})
}

func (t *trigger[T]) triggered() bool {
	if t.stage.off.Load() {
		return false
	}
	// A condition that panics needs a frame too, in which to be judged.
	return !t.held && t.look() || t.stage.failure != nil && t.stage.OnFailure != SkipFrame
}

func (t *trigger[T]) look() (holds bool) {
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

func (t *trigger[T]) advance(now time.Duration, marks []mark) []mark {
	t.restart()
	if t.stage.off.Load() {
		return marks
	}
	was := t.held
	if t.held = t.look(); was || !t.held {
		return marks
	}
	t.due = append(t.due, t.event)
	return append(marks, mark{due: now, made: t.made, stage: int32(t.stage.Index)})
}

func (t *trigger[T]) running() bool { return false }
