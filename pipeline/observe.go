package pipeline

import (
	"time"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
)

// Clock returns the time on the monotonic clock that a Record's times are on.
func Clock() time.Duration { return clock.Now() }

// Detail is how much of each frame is timed.
type Detail uint8

// The levels of detail.
const (
	FrameTimes Detail = iota // the frame's deadline, start and end: two clock reads a frame
	StageTimes               // also its phases, stages, chunks, zones and inboxes; CPU profiles get stage labels
)

// Record is one frame's timeline. Its times are on [Clock].
type Record struct {
	Number uint64
	Due    time.Duration // the deadline; Start if nothing paces the frame
	Period time.Duration // how long after Due it had to end; 0 if nothing paces it
	Start  time.Duration
	End    time.Duration
	Missed bool
	Slip   time.Duration // clock time given up because the frame started too late to catch up

	// The frame began by waiting this long for an async stage: an index into the plan, or -1.
	BacklogWait  time.Duration
	BacklogStage int

	// The frame waited this long for the disk that it is recorded on.
	JournalWait time.Duration

	// The rest is set at StageTimes only.
	Gathered     time.Duration
	Posted       time.Duration // the fast paths are done
	Barrier      time.Duration // the stages are done
	Stages       []StageTime   // by index into the plan
	Inboxes      []InboxTime   // in the order made
	Spans        []Span        // by thread; each keeps its first 4,096
	DroppedSpans int
}

// StageTime is a stage's Tick in one frame. For an async stage it is the last Tick that landed in it.
type StageTime struct {
	Ran        bool
	Thread     int // -1 for an async stage
	Start, End time.Duration
}

// InboxTime is what one frame took from an inbox.
type InboxTime struct {
	Events int
	Oldest time.Duration // when the first was posted; 0 if that is not known
}

// Span is some chunks of a For, or a zone. It has these fields:
//
//	Stage      int // an index into the plan
//	Thread     int
//	Start, End time.Duration
//	Chunks     int    // how many chunks of a For ran in it; 0 for a zone
//	Zone       string // the name given to Frame.Zone
type Span = core.Span

// Observe has thread 0 call observer after each frame, with a Record that is
// valid until it returns. With no observer, nothing is timed. It panics once the
// pipeline has started.
func (p *Pipeline) Observe(detail Detail, observer func(*Record)) {
	p.mustBeBuilding("Observe")
	o := &p.watch
	o.on, o.detailed = true, o.detailed || detail >= StageTimes
	o.observers = append(o.observers, observer)
}

type observation struct {
	on, detailed bool
	observers    []func(*Record)
	record       Record
}

func (o *observation) prepare(p *Pipeline) {
	if o.detailed {
		p.world.Trace = core.NewTrace(p.threads)
		o.record.Stages = make([]StageTime, len(p.plan.stages))
		o.record.Inboxes = make([]InboxTime, len(p.world.Inboxes()))
		o.record.Spans = make([]Span, 0, core.MaxSpans)
	}
}

func (o *observation) begin(number uint64, at slot) {
	r := &o.record
	r.Number, r.Start = number, clock.Now()
	r.Due, r.Period, r.Slip = at.due, at.period, at.slip
	if at.period == 0 {
		r.Due = r.Start
	}
	r.BacklogWait, r.BacklogStage = 0, -1
}

func (o *observation) waitedFor(s *core.Stage) {
	o.record.BacklogWait, o.record.BacklogStage = clock.Now()-o.record.Start, s.Index
}

func (o *observation) stamp(phase *time.Duration) {
	if o.detailed {
		*phase = clock.Now()
	}
}

func (o *observation) end(p *Pipeline, end time.Duration, missed bool) {
	r := &o.record
	r.End, r.Missed = end, missed
	if o.detailed {
		for i, s := range p.plan.stages {
			r.Stages[i] = StageTime{}
			if t := &s.Timing; t.Ran && t.Frame == r.Number {
				r.Stages[i] = StageTime{Ran: true, Thread: t.Thread, Start: t.Start, End: t.End}
			}
		}
		for i, inbox := range p.world.Inboxes() {
			r.Inboxes[i] = InboxTime{}
			if n := inbox.Stream().Len(r.Number); n > 0 {
				r.Inboxes[i] = InboxTime{Events: n, Oldest: inbox.Oldest()}
			}
		}
		r.Spans, r.DroppedSpans = p.world.Trace.Take(r.Spans[:0])
	}
	for _, observer := range o.observers {
		observer(r)
	}
}
