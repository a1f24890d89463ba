package compare

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/report"
)

func TestStudentBoundMatchesTheTables(t *testing.T) {
	for _, row := range [][3]float64{{0.05, 3, 3.182}, {0.05, 7, 2.365}, {0.01, 14, 2.977}, {0.001, 30, 3.646}, {0.001, 3, 12.924}, {1e-5, 7, 11.215}} {
		if got := studentBound(row[0], row[1]); math.Abs(got/row[2]-1) > 0.001 {
			t.Errorf("at %v with %v degrees of freedom: %v, want %v", row[0], row[1], got, row[2])
		}
	}
}

// noisyRun has blocks that differ by 3%, and a tail that differs by 40%.
func noisyRun(random *rand.Rand, slowdown float64) *report.Run {
	run := &report.Run{Frames: 1000, Rate: 60, Stages: []report.Stage{{Name: "physics"}, {Name: "tiny"}}, Series: make([]report.Point, 1000)}
	run.FrameTime.P50 = time.Millisecond
	vary := func(base, spread float64) time.Duration {
		return time.Duration(base * math.Exp(spread*random.NormFloat64()))
	}
	for range 10 {
		run.Blocks = append(run.Blocks, report.Block{Mean: vary(1e6*slowdown, 0.05), P50: vary(1e6*slowdown, 0.03), P90: vary(1.2e6*slowdown, 0.1), P99: vary(2e6, 0.4)})
		run.Stages[0].Blocks = append(run.Stages[0].Blocks, vary(8e5*slowdown, 0.03))
		run.Stages[1].Blocks = append(run.Stages[1].Blocks, vary(100, 0.03))
	}
	return run
}

var usual = Thresholds{Median: 0.05, Tail: 0.5}

func TestIntervalsHoldAndASlowdownIsCaught(t *testing.T) {
	const pairs = 100
	random := rand.New(rand.NewPCG(1, 1))
	var missedTruth, alarms, caught int
	for range pairs {
		same := Runs(noisyRun(random, 1), noisyRun(random, 1), usual)
		alarms += min(same.Regressions, 1)
		if slices.ContainsFunc(same.Changes, func(c Change) bool { return c.Verdict != Same }) {
			missedTruth++
		}
		caught += min(Runs(noisyRun(random, 1), noisyRun(random, 1.2), usual).Regressions, 1)
	}
	if missedTruth > 8 || alarms > 0 || caught < pairs {
		t.Errorf("in %d pairs, %d had an interval that missed, %d raised a false alarm, and %d slowdowns were caught", pairs, missedTruth, alarms, caught)
	}
}

func TestWhatCountsAsARegression(t *testing.T) {
	for name, test := range map[string]struct {
		change      func(*report.Run)
		regressions int
		says        string
	}{
		"a stage too small to matter": {func(r *report.Run) { r.Stages[1].Blocks = slices.Repeat([]time.Duration{300}, 10) }, 0, "slower"},
		"a faster stage":              {func(r *report.Run) { r.Stages[0].Blocks = slices.Repeat([]time.Duration{300}, 10) }, 0, "faster"},
		"a renamed stage":             {func(r *report.Run) { r.Stages[0].Name = "bodies" }, 0, `only the old run has 1 stage, such as "physics"`},
		"another machine":             {func(r *report.Run) { r.Machine.CPUs = 64 }, 0, "the machine differs"},
		"one stall":                   {func(r *report.Run) { r.Series[500] = report.Point{Others: 30, Missed: 30} }, 0, "No regression"},
		"a regular hitch": {func(r *report.Run) {
			for i := 0; i < len(r.Series); i += 50 {
				r.Series[i].Missed = 1
			}
		}, 1, "1 regression"},
	} {
		before, after := noisyRun(rand.New(rand.NewPCG(1, 1)), 1), noisyRun(rand.New(rand.NewPCG(1, 1)), 1)
		test.change(after)
		result, out := Runs(before, after, usual), new(strings.Builder)
		if err := result.WriteText(out); err != nil || result.Regressions != test.regressions || !strings.Contains(out.String(), test.says) {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}

// A recorded match is heavier in some stretches than in others, and alike in both runs.
func TestASlowdownIsCaughtUnderAChangingLoad(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	match := func(slowdown float64) *report.Run {
		run := noisyRun(random, slowdown)
		for i := range run.Blocks {
			load, b := time.Duration(1+i%4), &run.Blocks[i]
			b.Mean, b.P50, b.P90, b.P99, run.Stages[0].Blocks[i] = load*b.Mean, load*b.P50, load*b.P90, load*b.P99, load*run.Stages[0].Blocks[i]
		}
		return run
	}
	for range 20 {
		if same, slower := Runs(match(1), match(1), usual), Runs(match(1), match(1.2), usual); same.Regressions > 0 || slower.Regressions == 0 {
			t.Fatalf("unchanged: %+v\nslower: %+v", same.Changes, slower.Changes)
		}
	}
}
