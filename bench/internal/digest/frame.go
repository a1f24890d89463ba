package digest

import (
	"math/bits"
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

const (
	maxZones     = 1024
	maxSpans     = 8192    // in one frame
	maxAllSpans  = 2 << 20 // in all frames: 64 MiB
	shortestSpan = 2 * time.Microsecond
)

// frame is a Record that outlives its observer call.
type frame struct {
	pipeline.Record // without Spans
	spans           []span
	outside         Interference
	behind          time.Duration // how long after its deadline the frame before it ended
}

// span holds no pointer, so that the collector never scans the kept frames' spans.
type span struct {
	start, end          time.Duration
	chunks, loop        uint32
	stage, thread, zone uint16
}

func (f *frame) copy(from *frame) {
	f.set(&from.Record, from.outside)
	f.spans, f.behind = append(f.spans, from.spans...), from.behind
}

func (f *frame) set(r *pipeline.Record, outside Interference) {
	stages, inboxes := f.Stages[:0], f.Inboxes[:0]
	f.Record = *r
	f.Stages, f.Inboxes, f.Spans, f.Plan, f.Unloaded = stages, inboxes, nil, nil, nil
	f.Stages, f.Inboxes = append(f.Stages, r.Stages...), append(f.Inboxes, r.Inboxes...)
	f.outside.GC, f.outside.Assists, f.outside.Threads = outside.GC, outside.Assists, append(f.outside.Threads[:0], outside.Threads...)
	f.spans = f.spans[:0]
}

// own returns the part of the latency that is not the last frame's doing.
func (f *frame) own() time.Duration { return f.End - f.Due - f.behind }

// follower reports whether the frame is late only because the last one was.
func (f *frame) follower() bool { return f.Missed && f.own() <= f.Period }

// ready returns when a synchronous stage could have started.
func (f *frame) ready(s *pipeline.StagePlan) time.Duration {
	at := f.Posted
	for _, before := range s.After {
		if before < len(f.Stages) { // a kept frame may be of an earlier plan
			at = max(at, f.Stages[before].End)
		}
	}
	return at
}

// pooled reports whether the stage waits for a thread, between the post and the barrier.
func pooled(s *pipeline.StagePlan) bool { return s.Kind == "sync" || s.Kind == "main" }

// wall returns a stage's time in its handlers and its Tick.
func wall(t *pipeline.StageTime) time.Duration { return t.Handlers + t.End - t.Start }

func active(t *pipeline.StageTime) bool { return t.Ran || t.Handlers > 0 }

// store makes every frame, and gives all the same room for spans, so that
// copying one to another never allocates.
type store struct {
	plan            pipeline.Plan
	all             []*frame
	room, leastRoom int
	zones           map[string]uint16         // the writer's own
	names           *atomic.Pointer[[]string] // by zone; each is there before any frame that uses it is digested
}

func newStore(plan pipeline.Plan) store {
	return store{plan: plan, zones: map[string]uint16{}, names: atomic.NewPointer(new([]string))}
}

func (s *store) frames(n int) []*frame {
	frames := make([]*frame, n)
	for i := range frames {
		f := new(frame)
		f.Stages = make([]pipeline.StageTime, 0, len(s.plan.Stages))
		f.Inboxes = make([]pipeline.InboxTime, 0, len(s.plan.Inboxes))
		f.outside.Threads = make([]Usage, 0, s.plan.Threads)
		frames[i] = f
	}
	s.all = append(s.all, frames...)
	return frames
}

func (s *store) mostRoom() int { return min(maxSpans, maxAllSpans/len(s.all)) }

func (s *store) tooSmallFor(spans int) bool { return spans > s.room && s.room < s.mostRoom() }

// grow leaves twice the room that is needed, so that it happens in the warm-up.
func (s *store) grow(spans int) {
	s.room = min(max(s.leastRoom, 2<<bits.Len(uint(spans))), s.mostRoom())
	block := make([]span, s.room*len(s.all))
	for i, f := range s.all {
		f.spans = append(block[i*s.room:i*s.room:(i+1)*s.room], f.spans...)
	}
}

func (s *store) fill(f *frame, r *pipeline.Record, outside Interference) {
	f.set(r, outside)
	if r.Barrier == 0 { // only the frame was timed
		began := r.Start + r.RollbackCost + r.BacklogWait
		f.Gathered, f.Posted, f.Barrier = began, began, r.End-r.JournalWait
	}
	for i := range r.Spans {
		from := &r.Spans[i]
		next := span{start: from.Start, end: from.End, chunks: uint32(from.Chunks), loop: uint32(from.Loop), stage: uint16(from.Stage), thread: uint16(from.Thread)}
		if from.Chunks == 0 {
			next.zone = s.zone(from.Zone)
		}
		switch n := len(f.spans); {
		case n > 0 && f.spans[n-1].absorb(next):
		case n < s.room:
			f.spans = append(f.spans, next)
		default:
			f.DroppedSpans++
		}
	}
}

// absorb joins the chunks that follow s to it, if both are too short to see.
func (s *span) absorb(next span) bool {
	joins := s.chunks > 0 && next.chunks > 0 && s.stage == next.stage && s.thread == next.thread && s.loop == next.loop &&
		s.end-s.start < shortestSpan && next.end-s.end < shortestSpan
	if joins {
		s.end, s.chunks = next.end, s.chunks+next.chunks
	}
	return joins
}

func (s *store) zone(name string) uint16 {
	id, known := s.zones[name]
	names := *s.names.Load()
	switch {
	case known:
		return id
	case len(names) == maxZones:
		return maxZones - 1
	case len(names) == maxZones-1:
		name = "(other zones)"
	}
	s.zones[name] = uint16(len(names))
	s.names.Store(new(append(names, name)))
	return s.zones[name]
}

func (s *store) zoneName(v verdict) string {
	if v.zone == 0 {
		return ""
	}
	return (*s.names.Load())[v.zone-1]
}

func (s *store) report(f *frame, origin time.Duration) report.Frame {
	out := report.Frame{
		Number: f.Number, Missed: f.Missed, DroppedSpans: f.DroppedSpans,
		Due: f.Due - origin, Start: f.Start - origin, Rollback: f.RollbackCost, Resumed: f.Start + f.RollbackCost + f.BacklogWait - origin,
		Gathered: f.Gathered - origin, Posted: f.Posted - origin, Barrier: f.Barrier - origin, End: f.End - origin,
	}
	out.Ticks, out.Spans = slices.Grow(out.Ticks, len(f.Stages)), slices.Grow(out.Spans, len(f.spans))
	for i, t := range f.Stages {
		if !active(&t) {
			continue
		}
		if !t.Ran {
			t.Start, t.End = f.Posted, f.Posted
		} else if t.End <= t.Start { // it was shorter than the clock's step, and would pass for none
			t.End = t.Start + 1
		}
		ready := t.Start
		if plan := &s.plan.Stages[i]; pooled(plan) {
			ready = min(ready, f.ready(plan))
		}
		out.Ticks = append(out.Ticks, report.Tick{Stage: i, Thread: t.Thread, Ready: ready - origin, Start: t.Start - origin, End: t.End - origin, Handlers: t.Handlers})
	}
	for _, sp := range f.spans {
		span := report.Span{Stage: int(sp.stage), Thread: int(sp.thread), Start: sp.start - origin, End: sp.end - origin, Chunks: int(sp.chunks), Loop: int(sp.loop)}
		if sp.chunks == 0 {
			span.Zone = (*s.names.Load())[sp.zone]
		}
		out.Spans = append(out.Spans, span)
	}
	return out
}
