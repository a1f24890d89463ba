package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// event is an entry of the Trace Event Format. A trace may have a million, so they are written by hand.
type event struct {
	name, category string
	phase          string // "X" is a slice, "I" an instant and "M" metadata
	lane           int
	start, end     time.Duration
	args           string // the members of a JSON object
}

// The frames have the first lane, then come the threads, then each async stage.
const framesLane = 1

// tracer writes events. They nest in each lane, as viewers require.
type tracer struct {
	run    *Run
	out    *bufio.Writer // it keeps its first error for Flush
	comma  string        // before the next event
	events []event
	quoted map[string]string // names, as JSON
	blames map[uint64]Blame
	groups map[string][]Group // by a group's name: it and those around it, outermost first
}

// WriteTrace writes the run's timelines as Chrome trace JSON, which
// https://ui.perfetto.dev opens: the recent frames, or else the samples, and the
// spikes with the frames around them.
func (r *Run) WriteTrace(w io.Writer) error {
	t := tracer{run: r, out: bufio.NewWriterSize(w, 64<<10), quoted: map[string]string{}, blames: map[uint64]Blame{}, groups: map[string][]Group{}}
	for _, g := range r.Groups {
		t.groups[g.Name] = append(slices.Clip(t.groups[g.Name[:max(strings.LastIndexByte(g.Name, '/'), 0)]]), g)
	}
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
	slices.SortStableFunc(t.events, func(a, b event) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	for _, e := range t.events {
		line := t.out.AvailableBuffer()
		for _, part := range [...]string{t.comma, "\n", `{"name":`, t.quote(e.name), `,"cat":"`, e.category, `","ph":"`, e.phase, `","pid":1,"tid":`} {
			line = append(line, part...)
		}
		line = strconv.AppendInt(line, int64(e.lane), 10)
		from, to := microseconds(e.start), microseconds(e.end)
		line = strconv.AppendFloat(append(line, `,"ts":`...), from, 'f', -1, 64)
		switch e.phase {
		case "X": // viewers add the duration back on, and a rounding error would make neighbours overlap
			line = strconv.AppendFloat(append(line, `,"dur":`...), to-from, 'f', -1, 64)
		case "I":
			line = append(line, `,"s":"p"`...)
		}
		if e.args != "" {
			line = append(append(append(line, `,"args":{`...), e.args...), '}')
		}
		_, _ = t.out.Write(append(line, '}'))
		t.comma = ","
	}
	t.events = t.events[:0]
}

func (t *tracer) quote(name string) string {
	quoted, known := t.quoted[name]
	if !known {
		text, _ := json.Marshal(name) // a string cannot fail
		quoted = string(text)
		t.quoted[name] = quoted
	}
	return quoted
}

func (t *tracer) timeArg(name string, d time.Duration) string {
	return t.quote(name) + ":" + strconv.FormatFloat(microseconds(d), 'f', -1, 64)
}

func (t *tracer) threadLane(thread int) int { return framesLane + 1 + thread }
func (t *tracer) asyncLane(stage int) int   { return t.threadLane(t.run.Threads) + stage }

func (t *tracer) nameLanes() {
	describe := func(lane int, what, args string) {
		t.events = append(t.events, event{name: what, category: "__metadata", phase: "M", lane: lane, args: args})
	}
	name := func(lane int, name string) {
		describe(lane, "thread_name", `"name":`+t.quote(name))
		describe(lane, "thread_sort_index", `"sort_index":`+strconv.Itoa(lane))
	}
	describe(framesLane, "process_name", `"name":`+t.quote(t.run.Name))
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

func (t *tracer) slice(lane int, category, name string, start, end time.Duration, args string) {
	if end > start {
		t.events = append(t.events, event{name, category, "X", lane, start, end, args})
	}
}

func (t *tracer) frame(f *Frame, lastEnd time.Duration) {
	number := fmt.Sprintf(`"frame":%d,`, f.Number)
	args := number + t.timeArg("latency_us", f.Latency())
	if blame, known := t.blames[f.Number]; known {
		args += `,"cause":` + t.quote(blame.Describe())
	}
	begin := max(f.Due, lastEnd) // frames overlap when one is late, and a lane cannot show that
	t.slice(framesLane, "frame", fmt.Sprint("frame ", f.Number), begin, f.End, args)
	t.slice(framesLane, "wait", "late start", begin, f.Start, "")
	t.slice(framesLane, "wait", "async backlog", f.Start+f.Rollback, f.Resumed, "")
	if f.Missed {
		t.events = append(t.events, event{"missed deadline", "frame", "I", framesLane, f.End, f.End, args})
	}
	if t.run.Threads == 0 {
		return
	}
	if f.Rollback > 0 {
		t.slice(t.threadLane(0), "phase", "rollback", f.Start, f.Start+f.Rollback, "")
	}
	t.slice(t.threadLane(0), "phase", "gather", f.Resumed, f.Gathered, "")
	t.slice(t.threadLane(0), "phase", "fast paths", f.Gathered, f.Posted, t.handlerTimes(f))
	t.slice(t.threadLane(0), "phase", "settle", f.Barrier, f.End, "")

	t.groupSlices(f)
	busyUntil := f.Posted // thread 0
	for _, tick := range f.Ticks {
		lane := t.threadLane(tick.Thread)
		if tick.Thread < 0 {
			lane = t.asyncLane(tick.Stage)
		} else if tick.Thread == 0 {
			busyUntil = max(busyUntil, tick.End)
		}
		if _, stepped := t.groupsOf(tick); !stepped {
			t.slice(lane, "stage", t.run.Stages[tick.Stage].Name, tick.Start, tick.End, number+t.timeArg("queue_wait_us", tick.Start-tick.Ready))
		}
	}
	for _, span := range f.Spans {
		name := t.run.Stages[span.Stage].Name
		if span.Thread == 0 {
			busyUntil = max(busyUntil, span.End)
		}
		if span.Chunks == 0 {
			t.slice(t.threadLane(span.Thread), "zone", span.Zone, span.Start, span.End, `"stage":`+t.quote(name))
		} else {
			t.slice(t.threadLane(span.Thread), "chunks", name+" chunks", span.Start, span.End, `"chunks":`+strconv.Itoa(span.Chunks))
		}
	}
	t.slice(t.threadLane(0), "wait", "barrier", busyUntil, f.Barrier, "")
}

// groupsOf returns the groups around a Tick, down to the first that has sub-steps.
func (t *tracer) groupsOf(tick Tick) (groups []Group, stepped bool) {
	groups = t.groups[t.run.Stages[tick.Stage].Group]
	if i := slices.IndexFunc(groups, func(g Group) bool { return g.Substeps > 1 }); i >= 0 {
		return groups[:i+1], true
	}
	return groups, false
}

// groupSlices puts a slice around each run of one group's Ticks on a thread. Under sub-steps the
// stages take turns many times, so they have a total there but no slices of their own.
func (t *tracer) groupSlices(f *Frame) {
	if len(t.groups) == 0 {
		return
	}
	ticks := slices.DeleteFunc(slices.Clone(f.Ticks), func(tick Tick) bool { return tick.Thread < 0 || tick.End == tick.Start })
	slices.SortFunc(ticks, func(a, b Tick) int { return cmp.Or(a.Thread-b.Thread, cmp.Compare(a.Start, b.Start)) })
	var open []int // indexes into t.events, outermost first
	for i, tick := range ticks {
		groups, stepped := t.groupsOf(tick)
		// No slice may reach out of that of the fast paths.
		if i > 0 && (ticks[i-1].Thread != tick.Thread || ticks[i-1].Start < f.Posted && tick.Start >= f.Posted) {
			open = open[:0]
		}
		end := tick.End
		for j := 0; stepped && j < len(f.Spans); j++ {
			if span := &f.Spans[j]; span.Stage == tick.Stage && span.Thread == tick.Thread {
				end = max(end, span.End)
			}
		}
		for depth, g := range groups {
			if depth == len(open) || t.events[open[depth]].name != g.Name {
				open, t.events = append(open[:depth], len(t.events)), append(t.events, event{g.Name, "group", "X", t.threadLane(tick.Thread), tick.Start, end, ""})
			}
			t.events[open[depth]].end = max(t.events[open[depth]].end, end)
		}
		if open = open[:len(groups)]; stepped {
			e := &t.events[open[len(open)-1]]
			e.args = strings.TrimPrefix(e.args+","+t.timeArg(t.run.Stages[tick.Stage].Name+"_us", tick.End-tick.Start), ",")
		}
	}
}

// handlerTimes returns each stage's time in handlers. They take turns event by
// event, so they have a total but no place on the timeline.
func (t *tracer) handlerTimes(f *Frame) string {
	var times []string
	for _, tick := range f.Ticks {
		if tick.Handlers > 0 {
			times = append(times, t.timeArg(t.run.Stages[tick.Stage].Name+" handlers_us", tick.Handlers))
		}
	}
	return strings.Join(times, ",")
}
