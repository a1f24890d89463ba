package digest

import (
	"slices"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// Batches in flight at one hop. Beyond it the oldest, which are the slowest, stay.
const maxInFlight = 512

// inputs follows each inbox's batches to the output stage.
type inputs []input

type input struct {
	about   report.Inbox
	latency histogram
	route   []hop // empty if latency ends with the frame
}

// hop is a stage on the way from an inbox to the output.
type hop struct {
	stage   int
	delay   uint64 // frames until it sees what the hop before it put out
	waiting []batch
}

type batch struct {
	visible uint64 // from this frame on
	posted  time.Duration
}

func newInputs(plan pipeline.Plan, options Options) (all inputs) {
	output := options.Output
	for _, inbox := range plan.Inboxes {
		in := input{about: report.Inbox{Name: inbox.Name, Topic: inbox.Topic, Network: inbox.Network}, latency: newHistogram(medium, !options.Lean)}
		if output >= 0 {
			if in.route = route(plan.Stages, inbox.Topic, output, false); in.route == nil {
				in.route = route(plan.Stages, inbox.Topic, output, true)
			}
		}
		if in.route != nil {
			in.about.Output = plan.Stages[output].Name
		}
		all = append(all, in)
	}
	return all
}

// route returns the way from a topic to a stage that takes the fewest frames,
// along topics and dependencies, or nil if there is none. With fastPaths, a fast
// path leads to every stage, as it does when it changes state that they share.
func route(stages []pipeline.StagePlan, topic string, output int, fastPaths bool) []hop {
	type arrival struct {
		frames uint64
		from   int
	}
	readers, followers := map[string][]int{}, make([][]int, len(stages))
	for i, s := range stages {
		for _, name := range s.Reads {
			readers[name] = append(readers[name], i)
		}
		if fastPaths && i != output && (s.Handlers || s.Kind == "inline") {
			followers[i] = append(followers[i], output)
		}
		for _, before := range s.After {
			followers[before] = append(followers[before], i)
		}
	}
	best := map[int]arrival{}
	var open []int
	reach := func(stage int, way arrival) {
		if known, seen := best[stage]; !seen || way.frames < known.frames {
			best[stage], open = way, append(open, stage)
		}
	}
	for _, i := range readers[topic] {
		reach(i, arrival{0, -1})
	}
	for ; len(open) > 0; open = open[1:] {
		from := open[0]
		frames := best[from].frames
		// A reader that also runs after the writer is reached through its followers, with no delay.
		for _, i := range followers[from] {
			reach(i, arrival{frames, from})
		}
		for _, name := range stages[from].Writes {
			for _, i := range readers[name] {
				reach(i, arrival{frames + delay(stages, from, i), from})
			}
		}
	}
	var hops []hop
	for at := output; at >= 0; at = best[at].from {
		way, reached := best[at]
		if !reached {
			return nil
		}
		hops = append(hops, hop{stage: at, delay: way.frames - best[way.from].frames, waiting: make([]batch, 0, maxInFlight)})
	}
	slices.Reverse(hops)
	return hops
}

// delay returns the frames until a reader sees a writer that it does not depend on.
func delay(stages []pipeline.StagePlan, writer, reader int) uint64 {
	w, r := &stages[writer], &stages[reader]
	if w.Handlers || w.Kind == "async" || r.Kind == "async" || w.Kind == "inline" && writer < reader {
		return 0
	}
	return 1
}

func (all inputs) follow(f *frame, counts bool) {
	for i := range f.Inboxes {
		in, taken := &all[i], f.Inboxes[i]
		if counts {
			in.about.Events += uint64(taken.Events)
		}
		switch {
		case taken.Oldest == 0:
		case in.route != nil:
			in.route[0].receive(f.Number, taken.Oldest)
		case counts:
			in.latency.add(f.End - taken.Oldest)
		}
		in.advance(f, counts)
	}
}

func (h *hop) receive(frame uint64, posted time.Duration) {
	if len(h.waiting) < maxInFlight {
		h.waiting = append(h.waiting, batch{frame + h.delay, posted})
	}
}

// advance moves batches past each stage that has now seen them.
func (in *input) advance(f *frame, counts bool) {
	for i := range in.route {
		h := &in.route[i]
		tick, seen := f.Stages[h.stage], 0
		if !tick.Ran && tick.Handlers > 0 {
			tick = pipeline.StageTime{Ran: true, Number: f.Number, End: f.Posted}
		}
		for ; tick.Ran && seen < len(h.waiting) && h.waiting[seen].visible <= tick.Number; seen++ {
			if posted := h.waiting[seen].posted; i+1 < len(in.route) {
				in.route[i+1].receive(f.Number, posted)
			} else if counts {
				in.latency.add(tick.End - posted)
			}
		}
		h.waiting = slices.Delete(h.waiting, 0, seen)
	}
}

func (all inputs) report() (list []report.Inbox) {
	for i := range all {
		about := all[i].about
		about.Latency = all[i].latency.distribution()
		list = append(list, about)
	}
	return list
}
