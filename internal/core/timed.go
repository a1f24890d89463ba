package core

import (
	"slices"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/internal/untyped"
)

// timedSource is a TimerSet or a trigger.
type timedSource interface {
	// advance puts the events that are due in its outlet, and appends a mark for each, in order.
	// The stage's clock is behind the frame's by the time for which it has been disabled.
	advance(now, behind time.Duration, marks []mark) []mark
	outlet() *timedOutlet
	running() bool
	triggered() bool
	// mark and rollBack come before and after a Tick that may fail.
	mark()
	rollBack()
}

// mark is a timed event's place in the frame's order.
type mark struct {
	due  time.Duration
	made uint64 // counts the stage's timers
	from *timedOutlet
}

// run is consecutive timed events of one topic.
type run struct {
	stream *Stream
	lo, hi int
}

// timedGroup merges every stage's timed events. Each stage has wheels of its
// own, since stages set timers in parallel.
type timedGroup struct {
	stages       []*Stage
	marks, spare []mark
	ends         []int // of the parts of marks that are in order
	runs         []run // those that have handlers
	markKeeper   reuse.Keeper[mark]
	spareKeeper  reuse.Keeper[mark]
	runKeeper    reuse.Keeper[run]
}

func (g *timedGroup) gather(w *World) {
	g.marks, g.spare = g.markKeeper.Empty(g.marks), g.spareKeeper.Empty(g.spare)
	g.runs, g.ends = g.runKeeper.Empty(g.runs), g.ends[:0]
	for _, s := range g.stages {
		if s.off.Load() || s.absent() {
			s.progress.Paused++
			continue
		}
		now := w.TimeOf(w.Number - s.progress.Paused)
		for _, source := range s.timers {
			source.outlet().restart()
			before := len(g.marks)
			if g.marks = source.advance(now, w.Time-now, g.marks); len(g.marks) > before {
				g.ends = append(g.ends, len(g.marks))
			}
		}
	}
	g.merge()
	for marks := g.marks; len(marks) > 0; {
		n, from := 1, marks[0].from
		for n < len(marks) && marks[n].from == from {
			n++
		}
		if run := from.deliver(w.Number, n); run.stream.handled() {
			g.note(run)
		}
		marks = marks[n:]
	}
}

func (g *timedGroup) note(next run) {
	if last := len(g.runs) - 1; last >= 0 && g.runs[last].stream == next.stream {
		g.runs[last].hi = next.hi
	} else {
		g.runs = append(g.runs, next)
	}
}

// merge puts the marks in order. Each source's already are, so it joins those, two lists at a time.
func (g *timedGroup) merge() {
	for ends := g.ends; len(ends) > 1; ends = ends[:(len(ends)+1)/2] {
		g.spare = g.spare[:0]
		for i, start := 0, 0; i < len(ends); i += 2 {
			middle, end := ends[i], ends[min(i+1, len(ends)-1)]
			g.spare = appendMerged(g.spare, g.marks[start:middle], g.marks[middle:end])
			ends[i/2], start = end, end
		}
		g.marks, g.spare = g.spare, g.marks
	}
}

// appendMerged needs a's sources to come before b's in plan order.
func appendMerged(to, a, b []mark) []mark {
	for len(a) > 0 && len(b) > 0 {
		if x, y := &a[0], &b[0]; y.due < x.due || y.due == x.due && y.from.stage == x.from.stage && y.made < x.made {
			to, b = append(to, *y), b[1:]
		} else {
			to, a = append(to, *x), a[1:]
		}
	}
	return append(append(to, a...), b...)
}

// any reports whether a source of an enabled stage passes the test.
func (g *timedGroup) any(test func(timedSource) bool) bool {
	return slices.ContainsFunc(g.stages, func(s *Stage) bool { return s.Enabled() && slices.ContainsFunc(s.timers, test) })
}

// timedOutlet is the part that timers and triggers share.
type timedOutlet struct {
	stage   *Stage
	key     TopicKey
	elem    *untyped.Elem
	borrows *state.Borrows
	owner   state.Owner
	out     *Stream
	due     untyped.Reused
	sent    int
}

func newOutlet(s *Stage, elem *untyped.Elem, name string) timedOutlet {
	key := s.keyOf(elem.Type, name)
	s.Writes = append(s.Writes, key)
	return timedOutlet{stage: s, key: key, elem: elem, borrows: state.BorrowsOf(elem.Type)}
}

func (o *timedOutlet) attach(w *World) {
	t := w.topic(o.elem, o.key)
	if t.timers++; t.timed == nil {
		t.timed = newStream(o.elem, o.key, Timed, "")
		t.timed.topic = t
	}
	o.out = t.timed
}

// own gives an event its own slices and maps.
func (o *timedOutlet) own(event unsafe.Pointer) {
	if err := o.owner.Own(o.borrows, event, 1); err != nil {
		panic(err)
	}
}

// deliver moves the next n events that are due to the topic.
func (o *timedOutlet) deliver(frame uint64, n int) run {
	before := o.out.Len(frame)
	o.out.Add(frame, o.elem.Part(o.due.Slice, o.sent, o.sent+n))
	o.sent += n
	return run{o.out, before, before + n}
}

func (o *timedOutlet) outlet() *timedOutlet { return o }

func (o *timedOutlet) restart() {
	o.due.Empty(o.elem)
	o.sent = 0
}
