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
	Ran        bool
	Thread     int // -1 for an async stage
	Start, End time.Duration
}

// Span is pipeline.Span.
type Span struct {
	Stage      int // an index into the plan
	Thread     int
	Start, End time.Duration
	Chunks     int    // how many chunks of a For ran in it; 0 for a zone
	Zone       string // the name given to Frame.Zone
}

// Trace collects a frame's spans. Each thread has a log of its own.
type Trace struct {
	Labels bool // whether CPU profiles name the stage
	logs   []spanLog
}

type spanLog struct {
	spans   []Span
	dropped int
	_       park.Pad
}

// NewTrace returns a Trace for the given number of threads.
func NewTrace(threads int) *Trace {
	t := &Trace{Labels: true, logs: make([]spanLog, threads)}
	for i := range t.logs {
		t.logs[i].spans = make([]Span, 0, MaxSpans)
	}
	return t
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

func (t *Trace) label(s *Stage) {
	if t != nil && t.Labels {
		pprof.SetGoroutineLabels(s.labels)
	}
}

func (t *Trace) unlabel() {
	if t != nil && t.Labels {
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
	if s == nil || s.world.Trace == nil || s.thread == nil || s.loop.open {
		return Zone{}
	}
	return Zone{s, name, clock.Now()}
}

// EndZone records the span.
func EndZone(z Zone) {
	if s := z.stage; s != nil {
		s.world.Trace.add(s.thread.ID, Span{Stage: s.Index, Thread: s.thread.ID, Start: z.start, End: clock.Now(), Zone: z.name})
	}
}
