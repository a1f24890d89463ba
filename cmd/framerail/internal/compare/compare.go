// Package compare tells whether a run is slower than an earlier one.
//
// Frames in a row are alike, so an interval that took them as independent would be
// far too narrow. Each run is cut into blocks instead, each block gives one value of
// each figure, and the blocks are compared, in pairs or by Welch's method. Times are compared as
// logarithms, so a change is a ratio and one stall moves little.
package compare

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/text"
)

const (
	// The chance that any interval of a comparison misses the truth.
	chance = 0.05

	minFrames = 40
	minBlocks = 4

	// A stage fails the comparison only if it loses this share of the frame's time.
	leastShare = 0.02
)

// Thresholds are the slowdowns that are let through, as fractions.
type Thresholds struct {
	Median float64 // of the frame and of each stage
	Tail   float64 // the mean, p90 and p99, which a machine's own stalls move more
}

// Verdict is what became of a figure.
type Verdict string

// The verdicts. All but Same need the whole interval to be on one side of no change.
const (
	Same       Verdict = "same"
	Faster     Verdict = "faster"
	Slower     Verdict = "slower"     // perhaps by less than the threshold
	Regression Verdict = "regression" // surely by more
)

// Change is one figure in both runs. For a time, Old and New are nanoseconds and
// the rest are fractions of Old. For missed deadlines, all are shares of the frames.
type Change struct {
	Figure  string  `json:"figure"` // "p50", "p90", "p99", "mean" or "missed"
	Stage   string  `json:"stage,omitempty"`
	Old     float64 `json:"old"`
	New     float64 `json:"new"`
	Change  float64 `json:"change"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	Verdict Verdict `json:"verdict"`
}

// Result is a comparison.
type Result struct {
	Format      string   `json:"format"`
	Version     int      `json:"version"`
	Changes     []Change `json:"changes"`
	Notes       []string `json:"notes,omitempty"`
	Regressions int      `json:"regressions"`

	thresholds Thresholds
}

// Usable returns why a run cannot be compared, or nil.
func Usable(run *report.Run) error {
	if run.Frames < minFrames {
		return fmt.Errorf("the run has %s, and a comparison needs %d; measure for longer", text.Count(run.Frames, "frame"), minFrames)
	}
	if len(run.Blocks) < minBlocks {
		return errors.New("the run has no blocks to compare, as a flight recorder's has not; make one with --json")
	}
	return nil
}

// Runs compares two Usable runs.
func Runs(before, after *report.Run, thresholds Thresholds) *Result {
	r := &Result{Format: "framerail-comparison", Version: 1, thresholds: thresholds, Notes: differences(before, after)}
	pairs := r.pairStages(before, after)
	// Bonferroni's correction. The frame keeps half of the chance, however many stages there are.
	each, eachStage := chance/2/float64(len(frameFigures)+1), chance/2/float64(max(len(pairs), 1))

	for _, figure := range frameFigures {
		c := ratio(figure.of(before), figure.of(after), each)
		threshold := thresholds.Tail
		if c.Figure = figure.name; c.Figure == "p50" {
			threshold = thresholds.Median
		}
		r.add(c, c.Low > threshold)
	}
	if before.Period() > 0 && after.Period() > 0 && min(len(before.Series), len(after.Series)) >= minFrames {
		c := missed(before, after, each)
		r.add(c, c.Low > 0 && c.Change+c.Old > c.Old*(1+thresholds.Tail))
	}
	for _, pair := range pairs {
		c := ratio(pair[0].Blocks, pair[1].Blocks, eachStage)
		c.Figure, c.Stage = "p50", pair[0].Name
		r.add(c, c.Low > thresholds.Median && c.Low*c.Old > leastShare*float64(before.FrameTime.P50))
	}
	return r
}

func (r *Result) add(c Change, pastThreshold bool) {
	switch {
	case pastThreshold:
		c.Verdict = Regression
		r.Regressions++
	case c.Low > 0:
		c.Verdict = Slower
	case c.High < 0:
		c.Verdict = Faster
	default:
		c.Verdict = Same
	}
	r.Changes = append(r.Changes, c)
}

type frameFigure struct {
	name string
	in   func(report.Block) time.Duration
}

var frameFigures = []frameFigure{
	{"p50", func(b report.Block) time.Duration { return b.P50 }},
	{"p90", func(b report.Block) time.Duration { return b.P90 }},
	{"p99", func(b report.Block) time.Duration { return b.P99 }},
	{"mean", func(b report.Block) time.Duration { return b.Mean }},
}

func (f frameFigure) of(run *report.Run) (times []time.Duration) {
	for _, block := range run.Blocks {
		times = append(times, f.in(block))
	}
	return times
}

func ratio(before, after []time.Duration, chance float64) Change {
	logs := func(times []time.Duration) (values []float64) {
		for _, t := range times {
			values = append(values, math.Log(float64(max(t, 1))))
		}
		return values
	}
	a, b := logs(before), logs(after)
	mean, _ := meanAndError(a)
	change, margin := difference(a, b, chance)
	const widest = 100 // keeps a hopeless interval finite
	return Change{
		Old: math.Exp(mean), New: math.Exp(mean + change),
		Change: math.Expm1(change), Low: math.Expm1(change - margin), High: math.Expm1(min(change+margin, widest)),
	}
}

// missed compares the shares of missed deadlines. Misses that are spread over the
// run count, and one stall that made many does not.
func missed(before, after *report.Run, chance float64) Change {
	shares := func(run *report.Run) (shares []float64) {
		const blocks = 8
		for i, n := 0, len(run.Series); i < blocks; i++ {
			var missed, frames uint64
			for _, p := range run.Series[n*i/blocks : n*(i+1)/blocks] {
				missed, frames = missed+p.Missed, frames+p.Others+1
			}
			shares = append(shares, float64(missed)/float64(max(frames, 1)))
		}
		return shares
	}
	a := shares(before)
	mean, _ := meanAndError(a)
	change, margin := difference(a, shares(after), chance)
	return Change{Figure: "missed", Old: mean, New: max(mean+change, 0), Change: change, Low: change - margin, High: change + margin}
}

func (r *Result) pairStages(before, after *report.Run) (pairs [][2]*report.Stage) {
	unpaired := map[string]*report.Stage{}
	for i := range before.Stages {
		unpaired[before.Stages[i].Name] = &before.Stages[i]
	}
	var added, removed []string
	for i := range after.Stages {
		now := &after.Stages[i]
		if was := unpaired[now.Name]; was == nil {
			added = append(added, now.Name)
		} else if min(len(was.Blocks), len(now.Blocks)) >= minBlocks {
			pairs = append(pairs, [2]*report.Stage{was, now})
		}
		delete(unpaired, now.Name)
	}
	removed = slices.Sorted(maps.Keys(unpaired))
	for i, names := range [][]string{added, removed} {
		if len(names) > 0 {
			r.Notes = append(r.Notes, fmt.Sprintf("only the %s run has %s, such as %q", [...]string{"new", "old"}[i], text.Count(len(names), "stage"), names[0]))
		}
	}
	return pairs
}

// differences lists what would make two runs differ with no change to the code.
func differences(before, after *report.Run) (notes []string) {
	note := func(what string, was, now any) {
		if was != now {
			notes = append(notes, text.Plain(fmt.Sprintf("the %s differs: %v, then %v", what, was, now)))
		}
	}
	note("machine", before.Machine, after.Machine)
	note("setting", before.Setting(), after.Setting())
	if allocations := func(r *report.Run) float64 { return float64(r.Process.Allocations) / float64(r.Frames) }; allocations(after) > 1.1*allocations(before)+1 {
		notes = append(notes, fmt.Sprintf("allocations rose from %.1f to %.1f a frame", allocations(before), allocations(after)))
	}
	return notes
}
