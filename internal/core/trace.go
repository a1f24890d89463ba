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
}

// begin starts a synchronous Tick. It leaves Handlers, which have already run.
func (t *Timing) begin(frame uint64, thread int, now time.Duration) {
	t.Frame, t.Number, t.Ran, t.Thread, t.Start = frame, frame, true, thread, now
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

	// Also thread 0's own. Reading the clock is most of what a Trace costs, so one reading serves as
	// the end of a phase or a stage and as the start of what directly follows it.
	reading  time.Duration // 0 if anything has run since it was taken
	labelled bool          // the stage that ended then has left its label on
}

type spanLog struct {
	spans   []Span
	dropped int
	_       park.Pad
}

// NewTrace returns a Trace for the given number of threads.
func NewTrace(threads int) *Trace {
	t := &Trace{logs: make([]spanLog, threads)}
	for i := range t.logs {
		t.logs[i].spans = make([]Span, 0, MaxSpans)
	}
	return t
}

// now is the time inside a frame. Without a Trace, only a budget asks for it.
func (t *Trace) now() time.Duration {
	if t == nil {
		return clock.Now()
	}
	return t.Clock.Now()
}

// Stamp returns the time at which one of thread 0's phases ends and the next starts.
func (t *Trace) Stamp() time.Duration {
	if t.reading == 0 {
		t.reading = t.Clock.Now()
	}
	t.dropLabel()
	return t.reading
}

// Interrupt tells t that thread 0 goes on to something that is not timed.
func (t *Trace) Interrupt() {
	t.reading = 0
	t.dropLabel()
}

func (t *Trace) dropLabel() {
	if t.labelled {
		t.labelled = false
		t.unlabel()
	}
}

// enter labels the thread for a Tick of s, and returns when that starts.
func (t *Trace) enter(s *Stage, directly bool) time.Duration {
	if t == nil {
		return clock.Now()
	}
	t.label(s)
	if s.thread.ID == 0 {
		reading := t.reading
		if t.reading, t.labelled = 0, false; directly && reading != 0 {
			return reading
		}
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
func BeginZone(f *Frame, name string) Zone {
	s := f.stage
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
