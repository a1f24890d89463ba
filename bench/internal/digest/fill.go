package digest

import (
	"cmp"
	"slices"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// piece runs a short read of d. Frames may be added between two pieces.
func (d *Digest) piece(read func()) {
	d.turnstile.Lock()
	d.turnstile.Unlock() //nolint:staticcheck // passing through is all that it is for
	d.mu.Lock()
	defer d.mu.Unlock()
	read()
}

// Fill sets run's counts and distributions, and with detail its series and timelines.
// During a run, the stages and the detail may cover a few more frames than the counts.
func (d *Digest) Fill(run *report.Run, detail bool) {
	var plan pipeline.Plan
	var order []int
	d.piece(func() { d.fillFrames(run) })
	if detail {
		d.fillDetail(run)
	}
	// The stages come last, so that they include any that the timelines name.
	var sampled blocks
	d.piece(func() {
		if plan, order = d.plan, d.judge.order; detail {
			sampled = d.stageBlocks.clone()
		}
	})
	run.Stages = slices.Grow(run.Stages, len(plan.Stages))
	counts, _, backlogs := d.names.counts()
	fillGroups(run, &d.groups, d.piece)
	for i, s := range plan.Stages {
		stage := describe(s)
		counts[s.Name].addTo(&stage)
		stage.Backlog = backlogs[s.Name]
		d.piece(func() { d.stages.fill(&stage, i) })
		run.Stages = append(run.Stages, stage)
	}
	if sampled.fillStages(run); order != nil {
		reorder(run, order)
	}
}

func describe(s pipeline.StagePlan) report.Stage {
	return report.Stage{Name: s.Name, Group: s.Group, Kind: s.Kind, After: s.After, Reads: s.Reads, Writes: s.Writes, Every: s.Every, Budget: s.Budget}
}

func (d *Digest) fillDetail(run *report.Run) {
	d.piece(func() { run.Curve = d.latency.curve() })
	series := d.copySeries()
	var plan pipeline.Plan
	var frames blocks
	d.piece(func() { plan, frames = d.plan, d.frameBlocks.clone() })
	run.Series = reportSeries(series, plan)
	frames.fillFrames(run)
	d.fillTimelines(run)
}

func (d *Digest) fillFrames(run *report.Run) {
	d.fill(run, d.plan)
	run.Warmup, run.Inboxes = d.digested-d.frames, d.inputs.report()
}

// copySeries relies on points staying as they are, but for the last, until the series is halved.
func (d *Digest) copySeries() (points []point) {
	const most = 2048
	var each uint64
	for done := false; !done; {
		points = slices.Grow(points, most)
		d.piece(func() {
			if d.series.each != each {
				points, each = points[:0], d.series.each
			}
			rest := d.series.points[len(points):]
			points, done = append(points, rest[:min(len(rest), most)]...), len(rest) <= most
		})
	}
	return points
}

func (d *Digest) fillTimelines(run *report.Run) {
	timeline := func(f *frame) report.Frame { return d.store.report(f, d.origin) }
	var spikes int
	var samples, digested uint64
	d.piece(func() { spikes, samples, digested = d.spikes.used, min(uint64(len(d.samples)), d.frames), d.digested })
	// The oldest go first, since new frames take their places.
	recent := uint64(d.options.Recent)
	for i := digested - min(digested, recent); i < digested; i++ {
		d.piece(func() {
			if i+recent >= d.digested {
				run.Recent = append(run.Recent, timeline(d.slot(i)))
			}
		})
	}
	for i := range spikes {
		d.piece(func() { run.Spikes = append(run.Spikes, d.spikes.kept[i].report(&d.store, timeline)) })
	}
	slices.SortFunc(run.Spikes, func(a, b report.Spike) int { return cmp.Compare(b.Frame.Latency(), a.Frame.Latency()) })
	for _, f := range d.samples[:samples] {
		d.piece(func() { run.Samples = append(run.Samples, timeline(f)) })
	}
	slices.SortFunc(run.Samples, func(a, b report.Frame) int { return cmp.Compare(a.Number, b.Number) })
}
