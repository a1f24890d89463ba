package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"
)

// event is an entry of the Trace Event Format.
type event struct {
	Name     string         `json:"name"`
	Category string         `json:"cat"`
	Phase    string         `json:"ph"`
	Process  int            `json:"pid"`
	Lane     int            `json:"tid"`
	Time     float64        `json:"ts"`
	Duration float64        `json:"dur,omitempty"`
	Scope    string         `json:"s,omitempty"`
	Args     map[string]any `json:"args,omitempty"`
}

// The frames have the first lane, then come the threads, then each async stage.
const framesLane = 1

// tracer writes events. They nest in each lane, as viewers require.
type tracer struct {
	run    *Run
	out    *bufio.Writer // it keeps its first error for Flush
	comma  string        // before the next event
	events []event
	blames map[uint64]Blame
}

// WriteTrace writes the run's timelines as Chrome trace JSON, which
// https://ui.perfetto.dev opens: the recent frames, or else the samples, and the
// spikes with the frames around them.
func (r *Run) WriteTrace(w io.Writer) error {
	t := tracer{run: r, out: bufio.NewWriter(w), blames: map[uint64]Blame{}}
	shown := *r
	if len(r.Recent) > 0 {
		shown.Samples = nil
	}
	frames := shown.allFrames()
	slices.SortFunc(frames, func(a, b Frame) int { return cmp.Compare(a.Number, b.Number) })
	frames = slices.CompactFunc(frames, func(a, b Frame) bool { return a.Number == b.Number })
	for _, p := range r.Series {
		if p.Missed > 0 {
			t.blames[p.Frame] = p.Blame
		}
	}
	for _, spike := range r.Spikes {
		t.blames[spike.Frame.Number] = spike.Blame
	}

	fmt.Fprint(t.out, `{"displayTimeUnit":"ns","traceEvents":[`)
	t.nameLanes()
	t.flush()
	var lastEnd time.Duration
	for i := range frames {
		t.frame(&frames[i], lastEnd)
		t.flush()
		lastEnd = frames[i].End
	}
	fmt.Fprintln(t.out, "\n]}")
	return t.out.Flush()
}

func (t *tracer) flush() {
	// An enclosing event must come before those inside it.
	slices.SortStableFunc(t.events, func(a, b event) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(b.Duration, a.Duration)) })
	for _, e := range t.events {
		e.Process = 1
		line, _ := json.Marshal(e) // it holds only strings and finite numbers
		fmt.Fprintf(t.out, "%s\n%s", t.comma, line)
		t.comma = ","
	}
	t.events = t.events[:0]
}

func (t *tracer) threadLane(thread int) int { return framesLane + 1 + thread }
func (t *tracer) asyncLane(stage int) int   { return t.threadLane(t.run.Threads) + stage }

func (t *tracer) nameLanes() {
	describe := func(lane int, what, key string, value any) {
		t.events = append(t.events, event{Name: what, Category: "__metadata", Phase: "M", Lane: lane, Args: map[string]any{key: value}})
	}
	name := func(lane int, name string) {
		describe(lane, "thread_name", "name", name)
		describe(lane, "thread_sort_index", "sort_index", lane)
	}
	describe(framesLane, "process_name", "name", t.run.Name)
	name(framesLane, "frames")
	for thread := range t.run.Threads {
		name(t.threadLane(thread), fmt.Sprint("thread ", thread))
	}
	for i, s := range t.run.Stages {
		if s.Kind == "async" {
			name(t.asyncLane(i), "async "+s.Name)
		}
	}
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (t *tracer) slice(lane int, category, name string, start, end time.Duration, args map[string]any) {
	if end > start {
		// Viewers add the duration back on, and a rounding error would make neighbours overlap.
		from, to := microseconds(start), microseconds(end)
		t.events = append(t.events, event{Name: name, Category: category, Phase: "X", Lane: lane, Time: from, Duration: to - from, Args: args})
	}
}

func (t *tracer) frame(f *Frame, lastEnd time.Duration) {
	args := map[string]any{"frame": f.Number, "latency_us": microseconds(f.Latency())}
	if blame, known := t.blames[f.Number]; known {
		args["cause"] = blame.Describe()
	}
	begin := max(f.Due, lastEnd) // frames overlap when one is late, and a lane cannot show that
	t.slice(framesLane, "frame", fmt.Sprint("frame ", f.Number), begin, f.End, args)
	t.slice(framesLane, "wait", "late start", begin, f.Start, nil)
	t.slice(framesLane, "wait", "async backlog", f.Start, f.Resumed, nil)
	if f.Missed {
		t.events = append(t.events, event{Name: "missed deadline", Category: "frame", Phase: "I", Scope: "p", Lane: framesLane, Time: microseconds(f.End), Args: args})
	}
	if t.run.Threads == 0 {
		return
	}
	t.slice(t.threadLane(0), "phase", "gather", f.Resumed, f.Gathered, nil)
	t.slice(t.threadLane(0), "phase", "fast paths", f.Gathered, f.Posted, t.handlerTimes(f))
	t.slice(t.threadLane(0), "phase", "settle", f.Barrier, f.End, nil)

	busyUntil := f.Posted // thread 0
	for _, tick := range f.Ticks {
		lane := t.threadLane(tick.Thread)
		if tick.Thread < 0 {
			lane = t.asyncLane(tick.Stage)
		} else if tick.Thread == 0 {
			busyUntil = max(busyUntil, tick.End)
		}
		t.slice(lane, "stage", t.run.Stages[tick.Stage].Name, tick.Start, tick.End,
			map[string]any{"frame": f.Number, "queue_wait_us": microseconds(tick.Start - tick.Ready)})
	}
	for _, span := range f.Spans {
		name := t.run.Stages[span.Stage].Name
		if span.Thread == 0 {
			busyUntil = max(busyUntil, span.End)
		}
		if span.Chunks == 0 {
			t.slice(t.threadLane(span.Thread), "zone", span.Zone, span.Start, span.End, map[string]any{"stage": name})
		} else {
			t.slice(t.threadLane(span.Thread), "chunks", name+" chunks", span.Start, span.End, map[string]any{"chunks": span.Chunks})
		}
	}
	t.slice(t.threadLane(0), "wait", "barrier", busyUntil, f.Barrier, nil)
}

// handlerTimes returns each stage's time in handlers. They take turns event by
// event, so they have a total but no place on the timeline.
func (t *tracer) handlerTimes(f *Frame) map[string]any {
	times := map[string]any{}
	for _, tick := range f.Ticks {
		if tick.Handlers > 0 {
			times[t.run.Stages[tick.Stage].Name+" handlers_us"] = microseconds(tick.Handlers)
		}
	}
	return times
}
