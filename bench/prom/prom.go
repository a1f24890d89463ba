// Package prom exports a pipeline's measurements to Prometheus. It is apart from
// package bench so that other programs do not link the client library.
package prom

import (
	"math"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/framerail/framerail/bench/report"
)

// Source is what a collector reads. A *bench.Meter is one, and so is a *bench.Rooms.
type Source interface {
	// Summary returns the run so far. Any goroutine may call it.
	Summary() *report.Run
}

type collector struct {
	source Source
	all    []*prometheus.Desc

	frames, missed, slip, threads, latency, lateness        *prometheus.Desc
	stage, wait, failures, overruns, ticks, events, backlog *prometheus.Desc
	group, inbox, input                                     *prometheus.Desc
	rollbacks, rolledBack, rollbackCost                     *prometheus.Desc
	open, opened, roomMissed, roomWorst                     *prometheus.Desc
}

// NewCollector returns the metrics of source, to register. Each has the label
// pipeline, which is the name of the run, so one registry can hold several.
//
// The frame's latency is a histogram, for quantiles over any window. The quantiles
// of the summaries are over the whole run.
func NewCollector(source Source) prometheus.Collector {
	c := &collector{source: source}
	run := prometheus.Labels{"pipeline": valid(source.Summary().Name)}
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		desc := prometheus.NewDesc("framerail_"+name, help, labels, run)
		c.all = append(c.all, desc)
		return desc
	}
	c.frames = describe("frames_total", "Frames run since the warm-up.")
	c.missed = describe("missed_deadlines_total", "Frames that ended after the next was due, by main cause.", "cause", "stage")
	c.slip = describe("slip_seconds_total", "Clock time given up after stalls.")
	c.threads = describe("threads", "Threads that run stages.")
	c.latency = describe("frame_latency_seconds", "Time from a frame's deadline to its end.")
	c.lateness = describe("start_lateness_seconds", "Time from a frame's deadline to its start.")
	c.stage = describe("stage_seconds", "A stage's time in one frame.", "stage")
	c.group = describe("group_seconds", "The time of a group's synchronous stages in one frame, summed.", "group")
	c.wait = describe("stage_wait_seconds", "Time from when a stage could start to when it did.", "stage")
	c.failures = describe("stage_failures_total", "A stage's errors and panics.", "stage")
	c.overruns = describe("stage_overruns_total", "Ticks over the stage's budget.", "stage")
	c.ticks = describe("stage_dropped_ticks_total", "Ticks that an async stage dropped.", "stage")
	c.events = describe("stage_dropped_events_total", "Events that a stage dropped, or missed while disabled.", "stage")
	c.backlog = describe("stage_backlog", "Ticks that an async stage has yet to start.", "stage")
	c.inbox = describe("inbox_events_total", "Events gathered from an inbox.", "inbox")
	c.input = describe("input_latency_seconds", "Time from a batch's first post to the output.", "inbox")
	c.rollbacks = describe("rollbacks_total", "Frames that a netplay guest began by running others again.")
	c.rolledBack = describe("rolled_back_frames_total", "Frames that it ran again.")
	c.rollbackCost = describe("rollback_seconds_total", "Time that those took.")
	c.open = describe("rooms", "Pipelines that are open.")
	c.opened = describe("rooms_opened_total", "Pipelines that have been opened.")
	c.roomMissed = describe("worst_room_missed_deadlines", "Frames that each of the worst rooms has missed.", "rank")
	c.roomWorst = describe("worst_room_latency_seconds", "The slowest frame of each of the worst rooms.", "rank")
	return c
}

// valid returns a name as a label's value, which has to be UTF-8.
func valid(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.all {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	run := c.source.Summary()
	counter := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, labels...)
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	summary := func(desc *prometheus.Desc, d report.Distribution, labels ...string) {
		if d.Count > 0 {
			quantiles := map[float64]float64{0.5: d.P50.Seconds(), 0.9: d.P90.Seconds(), 0.99: d.P99.Seconds(), 0.999: d.P999.Seconds(), 1: d.Max.Seconds()}
			out <- prometheus.MustNewConstSummary(desc, d.Count, d.Sum.Seconds(), quantiles, labels...)
		}
	}
	counter(c.frames, float64(run.Frames))
	counter(c.slip, run.Slip.Seconds())
	counter(c.missed, 0, "", "") // so that a sum over causes exists before the first miss
	for _, tally := range run.Causes {
		counter(c.missed, float64(tally.Frames), string(tally.Cause), valid(tally.Stage))
	}
	gauge(c.threads, float64(run.Threads))
	buckets := map[float64]uint64{}
	for _, bucket := range run.Histogram {
		buckets[bucket.UpTo.Seconds()] = bucket.Frames
	}
	out <- prometheus.MustNewConstHistogram(c.latency, run.Latency.Count, run.Latency.Sum.Seconds(), buckets)
	summary(c.lateness, run.Lateness)
	for _, s := range run.Stages {
		name := valid(s.Name)
		summary(c.stage, s.Wall, name)
		summary(c.wait, s.Wait, name)
		counter(c.failures, float64(s.Failures), name)
		counter(c.overruns, float64(s.Overruns), name)
		counter(c.events, float64(s.DroppedEvents), name)
		if s.Kind == "async" {
			counter(c.ticks, float64(s.DroppedTicks), name)
			gauge(c.backlog, float64(s.Backlog), name)
		}
	}
	if n := run.Netplay; n != nil {
		counter(c.rollbacks, float64(n.Rollbacks))
		counter(c.rolledBack, math.Round(n.Depth*float64(n.Rollbacks)))
		counter(c.rollbackCost, n.Cost.Seconds()*float64(n.Rollbacks))
	}
	if run.Rooms != nil {
		counter(c.opened, float64(run.Rooms.Opened))
		gauge(c.open, float64(run.Rooms.Open))
		// Rooms go by rank, since each new name would be a new series for ever.
		for i, room := range run.Rooms.Worst {
			gauge(c.roomMissed, float64(room.Missed), strconv.Itoa(i+1))
			gauge(c.roomWorst, room.Worst.Seconds(), strconv.Itoa(i+1))
		}
	}
	for _, g := range run.Groups {
		summary(c.group, g.Wall, valid(g.Name))
	}
	// An inbox of a remote link is listed once for each of its topics.
	events, timed := map[string]uint64{}, map[string]report.Distribution{}
	for _, in := range run.Inboxes {
		name := valid(in.Name)
		if events[name] += in.Events; in.Latency.Count >= timed[name].Count {
			timed[name] = in.Latency
		}
	}
	for name, n := range events {
		counter(c.inbox, float64(n), name)
		summary(c.input, timed[name], name)
	}
}
