package digest

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
)

const (
	us     = time.Microsecond
	ms     = time.Millisecond
	period = 10 * ms
)

// The made-up plan: input is inline; physics and then draw run on thread 0, and
// audio on thread 1; planner is async.
const (
	inputStage = iota
	physics
	draw
	audio
	planner
)

func testPlan() pipeline.Plan {
	return pipeline.Plan{
		Rate: 100, Threads: 2,
		Stages: []pipeline.StagePlan{
			{Name: "input", Kind: "inline", Reads: []string{"Key"}, Writes: []string{"Move"}},
			{Name: "physics", Kind: "sync", Reads: []string{"Move"}, Writes: []string{"Hit"}},
			{Name: "draw", Kind: "main", After: []int{physics}},
			{Name: "audio", Kind: "sync", Reads: []string{"Hit"}},
			{Name: "planner", Kind: "async", Reads: []string{"Hit"}},
		},
		Inboxes: []pipeline.InboxPlan{{Name: "keys", Topic: "Key"}},
	}
}

// extra is what a made-up frame takes beyond the usual, in which physics takes 6 ms of the 10.
type extra struct {
	wake, backlog, gather, handlers, queue, journal, rollback time.Duration
	stages                                                    [4]time.Duration
	outside                                                   Interference
}

type script struct {
	*Digest
	record pipeline.Record
	next   uint64
}

func newScript(options Options) *script {
	options.Points, options.Spikes, options.Around = max(options.Points, 1<<10), 4, 2
	s := &script{Digest: New(testPlan(), options)}
	s.record.Stages, s.record.Inboxes = make([]pipeline.StageTime, 5), make([]pipeline.InboxTime, 1)
	return s
}

func (s *script) frame(x extra) {
	r := &s.record
	r.Number, r.Due, r.Period = s.next, time.Second+time.Duration(s.next)*period, period
	s.next++
	r.Start = max(r.Due, r.End) + us + x.wake
	r.BacklogWait, r.BacklogStage, r.JournalWait = x.backlog, planner, x.journal
	r.Rollback, r.RollbackCost = int(x.rollback/ms), x.rollback
	r.Gathered = r.Start + x.rollback + x.backlog + 5*us + x.gather
	tick := func(stage, thread int, start, took time.Duration) time.Duration {
		r.Stages[stage] = pipeline.StageTime{Ran: true, Thread: thread, Number: r.Number, Start: start, End: start + took + x.stages[stage]}
		return r.Stages[stage].End
	}
	r.Posted = tick(inputStage, 0, r.Gathered+x.handlers, 10*us)
	r.Stages[audio].End = tick(audio, 1, r.Posted, ms)
	r.Stages[audio].Handlers = x.handlers
	r.Barrier = max(tick(draw, 0, tick(physics, 0, r.Posted+x.queue, 6*ms), ms), r.Stages[audio].End)
	r.End = r.Barrier + us + x.journal
	r.Missed = r.End > r.Due+period
	s.Add(r, x.outside)
}

func (s *script) usual(frames int) {
	for range frames {
		s.frame(extra{})
	}
}

func (s *script) run() *report.Run {
	run := new(report.Run)
	s.Fill(run, true)
	return run
}

func TestATickShorterThanTheClocksStepIsKept(t *testing.T) {
	s := newScript(Options{Recent: 1})
	s.frame(extra{stages: [4]time.Duration{audio: -ms}})
	if tick := s.run().Recent[0].Ticks[audio]; tick.End != tick.Start+1 {
		t.Errorf("%+v", tick)
	}
}

func TestEachCauseIsNamed(t *testing.T) {
	const late = 4 * ms // less than physics always takes
	slow := func(stage int, by time.Duration) (stages [4]time.Duration) {
		stages[stage] = by
		return stages
	}
	for name, test := range map[string]struct {
		x     extra
		cause report.Cause
		stage string
	}{
		"wake-up":                  {extra{wake: late}, report.WakeUp, ""},
		"backlog":                  {extra{backlog: late}, report.Backlog, "planner"},
		"gather":                   {extra{gather: late}, report.Gather, ""},
		"journal":                  {extra{journal: late}, report.Journal, ""},
		"rollback":                 {extra{rollback: late}, report.Rollback, ""},
		"handlers":                 {extra{handlers: late}, report.FastPath, "audio"},
		"inline":                   {extra{stages: slow(inputStage, late)}, report.FastPath, "input"},
		"queue":                    {extra{queue: late}, report.Queue, ""},
		"the smaller stage":        {extra{stages: slow(draw, late)}, report.Work, "draw"},
		"off the usual path":       {extra{stages: slow(audio, 11*ms)}, report.Work, "audio"},
		"collector":                {extra{stages: slow(draw, late), outside: Interference{GC: late}}, report.GC, "draw"},
		"a short collection":       {extra{stages: slow(draw, late), outside: Interference{GC: ms}}, report.Work, "draw"},
		"busy beside a collection": {extra{stages: slow(draw, late), outside: Interference{GC: period, Threads: []Usage{{Ran: 7*ms + late}, {}}}}, report.Work, "draw"},
		"stalled by a collection":  {extra{stages: slow(draw, late), outside: Interference{GC: period, Threads: []Usage{{Ran: 7 * ms}, {}}}}, report.GC, "draw"},
		"assisting a collection":   {extra{stages: slow(draw, late), outside: Interference{GC: period, Assists: late, Threads: []Usage{{Ran: 7*ms + late}, {}}}}, report.GC, "draw"},
		"preempted":                {extra{stages: slow(draw, late), outside: Interference{Threads: []Usage{{Waited: late}, {}}}}, report.Preemption, "draw"},
		"another thread waited":    {extra{stages: slow(draw, late), outside: Interference{Threads: []Usage{{}, {Waited: late}}}}, report.Work, "draw"},
		"preempted throughout":     {extra{gather: 3 * ms, handlers: 3 * ms, stages: slow(draw, late), outside: Interference{Threads: []Usage{{Waited: 10 * ms}, {}}}}, report.Preemption, "draw"},
		"preempted asleep":         {extra{wake: late, outside: Interference{Threads: []Usage{{Waited: late}, {}}}}, report.Preemption, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(Options{Output: -1})
			s.usual(50)
			s.frame(test.x)
			s.usual(10)
			run, want := s.run(), report.Blame{Cause: test.cause, Stage: test.stage}
			if len(run.Causes) != 1 || run.Causes[0].Blame != want || run.Causes[0].Frames != run.Missed {
				t.Fatalf("the causes of %d misses are %+v, want %+v", run.Missed, run.Causes, want)
			}
			spike, sum := run.Spikes[0], time.Duration(0)
			for _, part := range spike.Parts {
				sum += part.Time
			}
			if spike.Blame != want || sum != spike.Frame.Latency() {
				t.Errorf("the spike is %+v, with parts of %v in a latency of %v", spike.Blame, sum, spike.Frame.Latency())
			}
		})
	}
}

func TestFramesLeftBehindShareTheStallsCauseAndNotItsPlace(t *testing.T) {
	s := newScript(Options{Output: -1})
	s.usual(20)
	s.frame(extra{stages: [4]time.Duration{draw: 50 * ms}})
	s.usual(40)
	run := s.run()
	if run.Missed < 10 || len(run.Causes) != 1 || run.Causes[0].Stage != "draw" {
		t.Errorf("%d frames missed, because of %+v", run.Missed, run.Causes)
	}
	spike := run.Spikes[0]
	var around []uint64
	for _, f := range spike.Around {
		around = append(around, f.Number)
	}
	if spike.Frame.Number != 20 || !slices.Equal(around, []uint64{18, 19, 21, 22}) || !slices.Equal(spike.Path, []int{physics, draw}) {
		t.Errorf("kept frame %d among %v, with the path %v", spike.Frame.Number, around, spike.Path)
	}
	if run.Spikes[1].Frame.Missed {
		t.Errorf("frame %d was kept, though it was only behind", run.Spikes[1].Frame.Number)
	}
}

func TestALesserSpikeDoesNotTakeTheBlameForAStall(t *testing.T) {
	s := newScript(Options{Output: -1})
	s.usual(20)
	s.frame(extra{stages: [4]time.Duration{draw: 60 * ms}})
	s.frame(extra{stages: [4]time.Duration{audio: 12 * ms}})
	s.usual(40)
	run := s.run()
	if len(run.Causes) != 1 || run.Causes[0].Stage != "draw" {
		t.Errorf("the causes are %+v", run.Causes)
	}
	if next := run.Spikes[0]; next.Frame.Number != 21 || next.Stage != "draw" || next.Own.Stage != "audio" {
		t.Errorf("frame %d is put down to %+v, and its own time to %+v", next.Frame.Number, next.Blame, next.Own)
	}

	// A stage that stays too slow takes over, once it has cost more than is left of the stall.
	s.frame(extra{stages: [4]time.Duration{draw: 60 * ms}})
	for range 200 {
		s.frame(extra{stages: [4]time.Duration{audio: 12 * ms}})
	}
	run = s.run()
	if run.Causes[0].Stage != "audio" || run.Spikes[0].Frame.Latency() != run.Latency.Max {
		t.Errorf("the causes are %+v, and the worst kept frame took %v of %v", run.Causes, run.Spikes[0].Frame.Latency(), run.Latency.Max)
	}
}

func TestTheZoneThatGrewIsNamed(t *testing.T) {
	s := newScript(Options{Output: -1})
	frame := func(grown time.Duration) {
		s.record.Spans = []pipeline.Span{
			{Stage: physics, End: 6*ms + grown, Zone: "step"}, {Stage: physics, End: 5 * ms, Zone: "solve"},
			{Stage: physics, Start: 5 * ms, End: 5*ms + us + grown, Zone: "sort"},
		}
		s.frame(extra{stages: [4]time.Duration{physics: grown}})
	}
	for range 20 {
		frame(0)
	}
	frame(4 * ms)
	const want = `stage work in "physics", mostly "sort"`
	if run := s.run(); run.Causes[0].Describe() != want || run.Spikes[0].Describe() != want {
		t.Errorf("got %s, and %s", run.Causes[0].Describe(), run.Spikes[0].Describe())
	}
}

func TestAnOverloadedRunBlamesItsLargestStage(t *testing.T) {
	s := newScript(Options{Warmup: 10, Output: -1})
	for range 50 {
		s.frame(extra{stages: [4]time.Duration{physics: 5 * ms}})
	}
	run := s.run()
	if len(run.Causes) != 1 || run.Causes[0].Stage != "physics" || len(run.Spikes) == 0 {
		t.Errorf("the causes are %+v, with %d spikes", run.Causes, len(run.Spikes))
	}
	if run.Frames != 40 || run.Missed != 40 || run.Warmup != 10 || run.WarmupMissed != 10 {
		t.Errorf("%d of %d frames missed, after %d of %d", run.Missed, run.Frames, run.WarmupMissed, run.Warmup)
	}
}

func TestKnownSamplesGiveTheDocumentedPercentiles(t *testing.T) {
	for _, test := range []struct {
		count int
		want  [4]time.Duration
	}{{1, [4]time.Duration{1, 1, 1, 1}}, {7, [4]time.Duration{4, 7, 7, 7}}, {120, [4]time.Duration{60, 108, 119, 120}}, {2000, [4]time.Duration{1000, 1800, 1980, 1998}}} {
		h := newHistogram(fine, false)
		for i := range test.count {
			h.add(time.Duration(test.count - i))
		}
		if d := h.distribution(); [4]time.Duration{d.P50, d.P90, d.P99, d.P999} != test.want || d.Max != time.Duration(test.count) {
			t.Errorf("1 to %d gave %+v, want %v", test.count, d, test.want)
		}
	}
	h := newHistogram(fine, false)
	h.add(48 * time.Hour)
	if d := h.distribution(); d.Count != 1 || d.P99 != 48*time.Hour {
		t.Errorf("a stall beyond the histogram's range gave %+v", d)
	}
}

func TestQueueWaitIsApartFromRunTime(t *testing.T) {
	s := newScript(Options{Output: -1})
	s.record.Spans = []pipeline.Span{{Stage: physics, Thread: 1, Start: 0, End: 2 * ms, Chunks: 4}, {Stage: physics, Start: 0, End: ms, Chunks: 2}}
	s.frame(extra{queue: 2 * ms})
	stages := s.run().Stages
	if p := stages[physics]; p.Wall.Max != 6*ms || p.Wait.Max != 2*ms || p.Summed.Max != 8*ms {
		t.Errorf("physics took %v, waited %v and worked %v", p.Wall.Max, p.Wait.Max, p.Summed.Max)
	}
	if d := stages[draw]; d.Wait.Max != 0 || d.Summed.Count != 0 {
		t.Errorf("draw, which only waited for physics, has %+v", d)
	}
}

func TestInputLatencyFollowsThePlan(t *testing.T) {
	const stall = 30 * ms
	for output, want := range map[int]time.Duration{
		-1:      3*ms + 7017*us,
		physics: 3*ms + 6016*us,
		draw:    3*ms + 7016*us,
		audio:   3*ms + period + stall + 1016*us, // it sees the hits a frame later
		planner: 3*ms + 25*ms,
	} {
		s := newScript(Options{Output: output})
		s.usual(3)
		s.record.Inboxes[0] = pipeline.InboxTime{Events: 2, Oldest: time.Second + 3*period - 3*ms}
		s.frame(extra{})
		s.record.Inboxes[0] = pipeline.InboxTime{}
		s.record.Stages[planner] = pipeline.StageTime{Ran: true, Thread: -1, Number: 2, End: time.Second + 4*period}
		s.frame(extra{wake: stall})
		s.record.Stages[planner] = pipeline.StageTime{Ran: true, Thread: -1, Number: 3, End: time.Second + 3*period + 25*ms}
		s.usual(1)
		if in := s.run().Inboxes[0]; in.Events != 2 || in.Latency.Count != 1 || in.Latency.Max != want {
			t.Errorf("to stage %d: %+v, want one sample of %v", output, in, want)
		}
	}
}

func TestALongRunKeepsItsSpikeInBoundedMemory(t *testing.T) {
	const frames, spikeAt = 20_000, 12_345
	var s *script
	// Each attempt does just the same, so one without an allocation shows that any others were the runtime's.
	allocations := 1.0
	for attempt := 0; attempt < 10 && allocations > 0; attempt++ {
		var scripts []*script
		for range 2 { // AllocsPerRun does not count its first call
			s = newScript(Options{Output: audio, Recent: 5})
			s.record.Spans = []pipeline.Span{{Stage: physics, End: ms, Chunks: 4}, {Stage: physics, End: ms, Zone: "sort"}}
			s.record.Inboxes[0] = pipeline.InboxTime{Events: 1, Oldest: 1}
			s.usual(1)
			scripts = append(scripts, s)
		}
		allocations = alloctest.PerRun(1, func() {
			s, scripts = scripts[0], scripts[1:]
			s.usual(spikeAt - 1)
			s.frame(extra{wake: 4 * ms})
			s.usual(frames - spikeAt)
		})
	}
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	run := s.run()
	var counted, missed uint64
	for _, p := range run.Series {
		counted, missed = counted+p.Others+1, missed+p.Missed
	}
	kept := slices.ContainsFunc(run.Series, func(p report.Point) bool { return p.Frame == spikeAt && p.Cause == report.WakeUp })
	if len(run.Series) > 1<<10 || counted != run.Frames || missed != 1 || !kept {
		t.Errorf("%d points stand for %d of %d frames and %d misses; the spike is kept: %v", len(run.Series), counted, run.Frames, missed, kept)
	}
	if spike := run.Spikes[0].Frame; spike.Number != spikeAt || spike.Spans[1].Zone != "sort" {
		t.Errorf("the worst frame is %+v", spike)
	}
	if len(run.Recent) != 5 || run.Recent[4].Number != frames || len(run.Blocks) != 16 || run.Samples[len(run.Samples)-1].Number < frames/2 {
		t.Errorf("%d recent frames, %d blocks, and samples up to frame %d", len(run.Recent), len(run.Blocks), run.Samples[len(run.Samples)-1].Number)
	}
}

func TestAReaderDoesNotHoldUpFrames(t *testing.T) {
	s := newScript(Options{Output: -1, Recent: 3})
	s.usual(10)
	s.mu.Lock()
	s.usual(maxLag - 1)
	if oldest := s.slot(7).Number; oldest != 7 {
		t.Errorf("a recent frame was overwritten by frame %d while it could be read", oldest)
	}
	s.mu.Unlock()
	s.Flush()
	if run := s.run(); run.Frames != 10+maxLag-1 {
		t.Errorf("%d frames were counted", run.Frames)
	}
}

func TestHistogramsAgreeWithHdrHistogram(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for digits, p := range map[int]precision{1: coarse, 2: medium, 3: fine} {
		ours, theirs := newHistogram(p, false), hdr.New(1, int64(time.Hour), digits)
		for range 10_000 {
			d := time.Duration(math.Exp2(40 * random.Float64()))
			ours.add(d)
			_ = theirs.RecordValue(int64(d))
		}
		r := ranks{histogram: &ours}
		for percent := uint64(1); percent < 100; percent++ {
			if got, want := r.at(percent*10_000), min(time.Duration(theirs.ValueAtPercentile(float64(percent))), ours.max); got != want {
				t.Errorf("to %d digits, p%d is %d, want %d", digits, percent, got, want)
			}
		}
	}
}

func TestALongSeriesIsCopiedWholeWhileItGrows(t *testing.T) {
	s := newScript(Options{Output: -1, Points: 5000, Recent: 3})
	var writer sync.WaitGroup
	writer.Go(func() {
		s.usual(12_000)
		s.Flush()
	})
	defer writer.Wait()
	for frames := uint64(0); frames < 12_000; {
		run, covered := s.run(), uint64(0)
		for _, p := range run.Series {
			if p.Frame < covered || p.Frame > covered+p.Others {
				t.Fatalf("frame %d stands for %d frames from %d", p.Frame, p.Others+1, covered)
			}
			covered += p.Others + 1
		}
		if frames = run.Frames; covered < frames {
			t.Fatalf("the series covers %d of %d frames", covered, frames)
		}
	}
}

func TestSpansAndZonesPastTheLimitsAreCounted(t *testing.T) {
	s := newScript(Options{Output: -1})
	for i := range maxSpans + 5 {
		s.record.Spans = append(s.record.Spans, pipeline.Span{Stage: physics, End: ms, Zone: strconv.Itoa(i)})
	}
	s.usual(1)
	f := s.run().Spikes[0].Frame
	if len(f.Spans) != maxSpans || f.DroppedSpans != 5 || f.Spans[maxZones-2].Zone != "1022" || f.Spans[maxZones].Zone != "(other zones)" {
		t.Errorf("%d spans were kept and %d dropped, with zones such as %q", len(f.Spans), f.DroppedSpans, f.Spans[maxZones].Zone)
	}
}
