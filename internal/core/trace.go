package core

import (
	"context"
	"runtime/pprof"
	"time"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

// MaxSpans is how many spans a thread keeps in one frame.
const MaxSpans = 4096

// Timing is a stage's last timed Tick.
type Timing struct {
	Frame      uint64 // in which it ran, or for an async stage landed
	Number     uint64 // the Tick's Frame.Number
	Ran        bool
	Thread     int // -1 for an async stage
	Start, End time.Duration
	Handlers   time.Duration // spent in handlers since the observer last took it
	began      time.Duration
}

// beginTiming starts a synchronous Tick. A frame's sub-steps are shown as one Tick, as long as all of them.
func (s *Stage) beginTiming(first bool) {
	t, trace := &s.Timing, s.world.Trace
	trace.label(s)
	if t.began = trace.now(); first {
		t.Frame, t.Number, t.Ran, t.Thread, t.Start, t.End = s.frame.Number, s.frame.Number, true, s.thread.ID, t.began, t.began
	}
}

func (s *Stage) endTiming() {
	w := s.world
	took := max(w.Trace.now()-s.Timing.began, 0)
	s.Timing.End += took
	w.Trace.unlabel()
	s.checkBudget(took)
	if w.Probe.Ticked != nil {
		w.Probe.Ticked(s)
	}
}

// Span is pipeline.Span.
type Span struct {
	Stage      int // an index into the plan
	Thread     int
	Start, End time.Duration
	Chunks     int    // how many chunks of a For ran in it; 0 for a zone
	Loop       int    // the same for all chunks of one For
	Zone       string // the name given to Frame.Zone
}

// Trace collects a frame's spans. Each thread has a log of its own.
type Trace struct {
	Clock clock.Fast // thread 0 syncs it as each frame starts
	logs  []spanLog
	_     park.Pad

	// Thread 0's own: whose handlers are running, and since when.
	handling *Stage
	since    time.Duration
}

type spanLog struct {
	spans   []Span
	dropped int
	_       park.Pad
}

// NewTrace returns a Trace for the given number of threads.
func NewTrace(threads int) *Trace {
	return &Trace{logs: make([]spanLog, threads)}
}

// now is the time inside a frame. Without a Trace, only a budget asks for it.
func (t *Trace) now() time.Duration {
	if t == nil {
		return clock.Now()
	}
	return t.Clock.Now()
}

func (t *Trace) add(thread int, span Span) {
	if log := &t.logs[thread]; len(log.spans) < MaxSpans {
		log.spans = append(log.spans, span)
	} else {
		log.dropped++
	}
}

// Take appends the frame's spans to spans, and returns how many did not fit.
func (t *Trace) Take(spans []Span) (_ []Span, dropped int) {
	for i := range t.logs {
		if log := &t.logs[i]; len(log.spans) > 0 {
			spans, dropped = append(spans, log.spans...), dropped+log.dropped
			log.spans, log.dropped = log.spans[:0], 0
		}
	}
	return spans, dropped
}

// runChunks runs and times chunks lo to hi-1. Several threads take a loop in
// small parts anyway. A lone thread takes it whole, so then it is timed in
// pieces, long enough to hide the clock's cost, to show how uneven it is.
func (t *Trace) runChunks(l *loop, lo, hi, thread int) {
	const pieces, shortest = 64, 4 * time.Microsecond
	step := hi - lo
	if len(t.logs) == 1 {
		step = (step + pieces - 1) / pieces
	}
	for start := t.Clock.Now(); lo < hi; {
		next := min(lo+step, hi)
		l.run(lo, next)
		end := t.Clock.Now()
		t.add(thread, Span{Stage: l.stage.Index, Thread: thread, Start: start, End: end, Chunks: next - lo, Loop: l.number})
		if took := end - start; took < shortest {
			step *= int(min(8, shortest/max(took, 1)+1))
		}
		lo, start = next, end
	}
}

// handleFor charges thread 0's time from now on to the handlers of s, or to nobody.
func (t *Trace) handleFor(s *Stage) {
	if t != nil && t.handling != s {
		t.switchHandlers(s)
	}
}

func (t *Trace) switchHandlers(s *Stage) {
	now := t.Clock.Now()
	if t.handling != nil {
		t.handling.Timing.Handlers += now - t.since
	}
	if t.handling, t.since = s, now; s != nil {
		t.label(s)
	} else {
		t.unlabel()
	}
}

func (t *Trace) label(s *Stage) {
	if t != nil {
		pprof.SetGoroutineLabels(s.labels)
	}
}

func (t *Trace) unlabel() {
	if t != nil {
		pprof.SetGoroutineLabels(context.Background())
	}
}

// Zone is stage.Zone.
type Zone struct {
	stage *Stage
	name  string
	start time.Duration
}

// BeginZone starts a span, if anyone is listening and the thread is known.
func BeginZone(s *Stage, name string) Zone {
	if s == nil || s.world.Trace == nil || s.thread == nil || s.loop != nil && s.loop.open {
		return Zone{}
	}
	return Zone{s, name, s.world.Trace.now()}
}

// EndZone records the span.
func EndZone(z Zone) {
	if s := z.stage; s != nil {
		s.world.Trace.add(s.thread.ID, Span{Stage: s.Index, Thread: s.thread.ID, Start: z.start, End: s.world.Trace.now(), Zone: z.name})
	}
}
