package pipeline

import (
	"time"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/relaxed"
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

	// Plan is set in the first frame of a new plan. Indexes refer to it from then on.
	Plan *Plan
	// Unloaded has the last counters of the stages that have left with that change.
	Unloaded []StageStats

	// The frame began by waiting this long for an async stage: an index into the plan, or -1.
	BacklogWait  time.Duration
	BacklogStage int

	// The frame waited this long for the disk that it is recorded on.
	JournalWait time.Duration

	// Under netplay, the frame began by running this many frames unseen, which took this long.
	Rollback     int
	RollbackCost time.Duration
	RoundTrip    time.Duration // to the host

	// The rest is set at StageTimes only.
	Gathered     time.Duration
	Posted       time.Duration // handlers and inline stages are done
	Barrier      time.Duration // the stages are done
	Stages       []StageTime   // by index into the plan
	Inboxes      []InboxTime   // in the order made
	Spans        []Span        // by thread; each keeps its first 4,096
	DroppedSpans int
}

// StageTime is a stage's Tick in one frame. For an async stage it is the last Tick whose output was delivered in it.
type StageTime struct {
	Ran        bool
	Thread     int    // -1 for an async stage
	Number     uint64 // the Tick's Frame.Number
	Start, End time.Duration
	Handlers   time.Duration // spent in the stage's handlers, whether or not it ticked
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
//	Loop       int    // the same for all chunks of one For
//	Zone       string // the name given to Frame.Zone
type Span = core.Span

// Observe registers a function that thread 0 calls after each frame, with the frame's timings. The
// Record is valid until it returns. With no observer, nothing is timed. Observe panics once the
// pipeline has started.
func (p *Pipeline) Observe(detail Detail, observer func(*Record)) {
	p.mustBeBuilding("Observe")
	o := &p.watch
	o.on, o.detailed = true, o.detailed || detail >= StageTimes
	o.observers = append(o.observers, observer)
}

// ObserveRun lets an observer set up and finish outside any frame. started gets
// the plan before the first frame, and its error refuses the run. closed is called
// when the pipeline closes, before its stages do, if started returned nil. It
// panics once the pipeline has started.
func (p *Pipeline) ObserveRun(started func(Plan) error, closed func()) {
	p.mustBeBuilding("ObserveRun")
	p.watch.runs = append(p.watch.runs, runObserver{started: started, closed: closed})
}

type runObserver struct {
	started func(Plan) error
	closed  func()
	running bool
}

func (o *observation) start(p *Pipeline) error {
	o.replanned = false
	for i := range o.runs {
		if err := o.runs[i].started(p.describe()); err != nil {
			return err
		}
		o.runs[i].running = true
	}
	return nil
}

func (o *observation) close() {
	for _, run := range o.runs {
		if run.running {
			o.call(func(*Record) { run.closed() })
		}
	}
}

type observation struct {
	on, detailed bool
	replanned    bool         // since the observers last heard of the plan
	unloaded     []StageStats // likewise
	calling      relaxed.Bool
	observers    []func(*Record)
	runs         []runObserver
	record       Record
	trace        *core.Trace // set at StageTimes
}

func (o *observation) prepare(p *Pipeline) {
	if o.detailed {
		p.world.Trace = core.NewTrace(p.threads)
		o.trace = p.world.Trace
	}
}

// fit makes the record the size of a new plan.
func (o *observation) fit(plan *plan) {
	if o.replanned = true; o.detailed {
		o.record.Stages, o.record.Inboxes = make([]StageTime, len(plan.stages)), make([]InboxTime, len(plan.inboxes))
	}
	o.record.BacklogStage = -1
}

// forget drops what frames that nobody observed have left.
func (o *observation) forget(p *Pipeline) {
	if o.detailed {
		o.record.Spans, _ = o.trace.Take(o.record.Spans[:0])
		for _, s := range p.plan.stages {
			s.Timing.Handlers = 0
		}
	}
}

// call runs an observer, which may save and restore the pipeline.
//
//go:noinline
func (o *observation) call(observer func(*Record)) {
	o.calling.Store(true)
	defer o.calling.Store(false)
	observer(&o.record)
}

func (o *observation) begin(number uint64, at slot) {
	r := &o.record
	r.Number, r.Start = number, at.start
	r.Due, r.Period, r.Slip = at.due, at.period, at.slip
	r.BacklogWait, r.BacklogStage = 0, -1
	switch {
	case o.detailed && at.period != 0:
		o.trace.Clock.Sync()
	case o.detailed:
		now := o.trace.Clock.Refresh() - r.RollbackCost
		r.Due, r.Start = now, now
	case at.period == 0:
		now := clock.Now() - r.RollbackCost
		r.Due, r.Start = now, now
	}
}

func (o *observation) waitedFor(s *core.Stage) {
	now := clock.Now
	if o.detailed {
		now = o.trace.Clock.Now // which the gather's end is on
	}
	o.record.BacklogWait, o.record.BacklogStage = now()-o.record.Start-o.record.RollbackCost, s.Index
}

func (o *observation) stamp(phase *time.Duration) {
	if o.detailed {
		*phase = o.trace.Clock.Now()
	}
}

// endTime returns when a frame ends. Only the real clock will do beside a deadline.
func (o *observation) endTime(at slot) time.Duration {
	switch {
	case !o.detailed:
		return clock.Now()
	case at.period == 0:
		return o.trace.Clock.Now()
	}
	return max(clock.Now(), o.record.Barrier) // the two clocks may differ by some parts in a million
}

func (o *observation) end(p *Pipeline, end time.Duration, missed bool) {
	r := &o.record
	r.End, r.Missed = end, missed
	if o.detailed {
		for i, s := range p.plan.stages {
			t, into := &s.Timing, &r.Stages[i]
			if t.Ran && t.Frame == r.Number {
				into.Ran, into.Thread, into.Number, into.Start, into.End = true, t.Thread, t.Number, t.Start, t.End
			} else {
				*into = StageTime{}
			}
			if into.Handlers = t.Handlers; t.Handlers != 0 {
				t.Handlers = 0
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
	if r.Plan, r.Unloaded = nil, nil; o.replanned {
		r.Plan, r.Unloaded, o.unloaded, o.replanned = new(p.describe()), o.unloaded, nil, false
	}
	for _, observer := range o.observers {
		o.call(observer)
	}
}
