package predict

import (
	"cmp"
	"slices"
	"time"

	"github.com/framerail/framerail/bench/report"
)

// model is one measured frame, as work that any number of threads could do.
type model struct {
	fixed time.Duration // before and after the stages: gathering, handlers, settling
	tasks []task        // by stage

	measured time.Duration // the whole frame
	alone    time.Duration // the stages, simulated on one thread
}

// task is a stage's Tick: serial work, with loops in between.
type task struct {
	after     []int
	followers []int
	thread0   bool
	steps     []step
	work      time.Duration
	rank      time.Duration // the most work on any chain that starts with it
}

// step is some serial work, and then a loop, which may be empty.
type step struct {
	serial time.Duration
	chunks []piece
	count  int
}

// piece is some chunks of equal cost.
type piece struct {
	count int
	each  float64 // nanoseconds
}

func newModel(run *report.Run, f *report.Frame) *model {
	m := &model{tasks: make([]task, len(run.Stages))}
	lastInline := -1
	for i, s := range run.Stages {
		t := &m.tasks[i]
		t.after, t.thread0 = slices.Clone(s.After), s.Kind == "inline" || s.Kind == "main"
		if lastInline >= 0 && !slices.Contains(t.after, lastInline) {
			t.after = append(t.after, lastInline)
		}
		if s.Kind == "inline" {
			lastInline = i
		}
		for _, before := range t.after {
			m.tasks[before].followers = append(m.tasks[before].followers, i)
		}
	}
	spans := map[int][]report.Span{}
	for _, span := range f.Spans {
		if span.Chunks > 0 {
			spans[span.Stage] = append(spans[span.Stage], span)
		}
	}
	m.fixed = f.Posted - f.Start + f.End - f.Barrier
	for _, tick := range f.Ticks {
		if tick.Thread >= 0 {
			m.tasks[tick.Stage].cut(tick, spans[tick.Stage])
		}
		if run.Stages[tick.Stage].Kind == "inline" {
			m.fixed -= tick.End - tick.Start
		}
	}
	for i := range slices.Backward(m.tasks) {
		t := &m.tasks[i]
		for _, next := range t.followers {
			t.rank = max(t.rank, m.tasks[next].rank)
		}
		t.rank += t.work
	}
	m.measured, m.alone = f.End-f.Start, simulate(m, 1).now
	return m
}

// cut divides a Tick at its loops. What no loop covers is serial.
func (t *task) cut(tick report.Tick, spans []report.Span) {
	spans = slices.DeleteFunc(spans, func(s report.Span) bool { return s.Start < tick.Start }) // a handler's loop
	slices.SortFunc(spans, func(a, b report.Span) int { return cmp.Or(cmp.Compare(a.Loop, b.Loop), cmp.Compare(a.Start, b.Start)) })
	at := tick.Start
	for i, span := range spans {
		if i == 0 || span.Loop != spans[i-1].Loop {
			t.addSerial(span.Start - at)
		}
		s, took := &t.steps[len(t.steps)-1], max(span.End-span.Start, 0)
		s.chunks, s.count = append(s.chunks, piece{span.Chunks, float64(took) / float64(span.Chunks)}), s.count+span.Chunks
		t.work, at = t.work+took, max(at, span.End)
	}
	t.addSerial(tick.End - at)
}

func (t *task) addSerial(d time.Duration) {
	t.steps, t.work = append(t.steps, step{serial: max(d, 0)}), t.work+max(d, 0)
}

func (t *task) serial() (sum time.Duration) {
	for _, s := range t.steps {
		sum += s.serial
	}
	return sum
}
