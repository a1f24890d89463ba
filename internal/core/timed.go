package core

import (
	"slices"
	"time"

	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/internal/untyped"
)

// timedSource is a TimerSet or a trigger.
type timedSource interface {
	// advance puts the events that are due in its outlet, and appends a mark for each, in order.
	advance(now time.Duration, marks []mark) []mark
	outlet() *timedOutlet
	running() bool
	triggered() bool
	tidier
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
	sources      []timedSource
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
	for _, source := range g.sources {
		source.outlet().restart()
		before := len(g.marks)
		if g.marks = source.advance(w.Time, g.marks); len(g.marks) > before {
			g.ends = append(g.ends, len(g.marks))
		}
	}
	for marks := g.merge(); len(marks) > 0; {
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

// merge joins the sources' marks, two lists at a time.
func (g *timedGroup) merge() []mark {
	from, ends := g.marks, g.ends
	if len(ends) < 2 {
		return from
	}
	g.spare = slices.Grow(g.spare, len(from))[:len(from)]
	for to := g.spare; len(ends) > 1; from, to, ends = to, from, ends[:(len(ends)+1)/2] {
		for i, start := 0, 0; i < len(ends); i += 2 {
			middle, end := ends[i], ends[min(i+1, len(ends)-1)]
			mergeMarks(to[start:end], from[start:middle], from[middle:end])
			ends[i/2], start = end, end
		}
	}
	return from
}

// mergeMarks needs a's sources to come before b's in plan order.
func mergeMarks(to, a, b []mark) {
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		pair := [2]*mark{&a[i], &b[j]}
		second := int(uint64(pair[1].due-pair[0].due) >> 63) // unpredictable, so not a branch
		if pair[0].due == pair[1].due && pair[0].from.stage == pair[1].from.stage && pair[1].made < pair[0].made {
			second = 1
		}
		to[i+j] = *pair[second]
		i, j = i+1-second, j+second
	}
	copy(to[i+j:], a[i:])
	copy(to[i+j:], b[j:])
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

// deliver moves the next n events that are due to the topic.
func (o *timedOutlet) deliver(frame uint64, n int) run {
	before := o.out.Len(frame)
	o.out.add(frame, o.out.buffer.Elem.Part(o.due.Slice, o.sent, o.sent+n))
	o.sent += n
	return run{o.out, before, before + n}
}

func (o *timedOutlet) outlet() *timedOutlet { return o }

func (o *timedOutlet) restart() {
	o.due.Empty(o.out.buffer.Elem)
	o.sent = 0
}
