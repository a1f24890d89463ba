package digest

import (
	"cmp"
	"slices"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// totals is what is counted of whole frames, whether of one pipeline or of many.
type totals struct {
	frames, missed, warmupMissed uint64
	slip                         time.Duration
	latency, lateness, frameTime histogram
	buckets                      buckets
	causes                       map[blame]report.Tally
	series                       series
	netplay                      report.Netplay // with sums in place of its means
}

func newTotals(options Options) totals {
	p := fine
	if options.Lean {
		p = medium
	}
	t := totals{
		latency: newHistogram(p, !options.Lean), lateness: newHistogram(p, !options.Lean), frameTime: newHistogram(p, !options.Lean),
		causes: map[blame]report.Tally{}, series: series{most: options.Points, each: 1},
	}
	if !options.Lean {
		t.causes, t.series.points = make(map[blame]report.Tally, 64), make([]point, 0, options.Points)
	}
	return t
}

// count adds a frame. p has its place in the series, and its blame if it was missed.
func (t *totals) count(f *frame, p point, zone string) {
	p.latency, p.lateness = f.End-f.Due, f.Start-f.Due
	t.frames++
	t.slip += f.Slip
	if n := &t.netplay; f.RoundTrip > 0 || f.Rollback > 0 {
		n.RoundTrip, n.Depth, n.Cost = n.RoundTrip+f.RoundTrip, n.Depth+float64(f.Rollback), n.Cost+f.RollbackCost
		n.Rollbacks, n.MaxDepth, n.MaxCost = n.Rollbacks+uint64(min(f.Rollback, 1)), max(n.MaxDepth, f.Rollback), max(n.MaxCost, f.RollbackCost)
	}
	t.latency.add(p.latency)
	t.lateness.add(p.lateness)
	t.frameTime.add(f.End - f.Start)
	t.buckets.add(p.latency)
	if f.Missed {
		t.missed++
		tally := t.causes[p.why]
		if tally.Frames++; p.latency > tally.Worst {
			tally.Worst, tally.Zone = p.latency, zone
		}
		t.causes[p.why], p.missed = tally, 1
	} else {
		p.why = blame{}
	}
	t.series.add(&p)
}

func (t *totals) fill(run *report.Run, plan pipeline.Plan) {
	run.Frames, run.Missed, run.WarmupMissed, run.Slip = t.frames, t.missed, t.warmupMissed, t.slip
	run.Latency, run.Lateness, run.FrameTime = t.latency.distribution(), t.lateness.distribution(), t.frameTime.distribution()
	if n := t.netplay; n != (report.Netplay{}) {
		each := max(n.Rollbacks, 1)
		n.RoundTrip, n.Depth, n.Cost = n.RoundTrip/time.Duration(t.frames), n.Depth/float64(each), n.Cost/time.Duration(each)
		run.Netplay = &n
	}
	run.Histogram = t.buckets.report()
	for why, tally := range t.causes {
		tally.Blame = why.report(plan)
		run.Causes = append(run.Causes, tally)
	}
	slices.SortFunc(run.Causes, func(a, b report.Tally) int {
		return cmp.Or(cmp.Compare(b.Frames, a.Frames), cmp.Compare(b.Worst, a.Worst))
	})
}
