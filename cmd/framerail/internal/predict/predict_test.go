package predict

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/report"
)

const ms = time.Millisecond

// made is a stage of a made-up frame: serial work, then a loop of pieces of chunks.
type made struct {
	report.Stage
	serial time.Duration
	chunks int // in each piece
	pieces []time.Duration
}

func onOneThread(stages ...made) *report.Run {
	run, f := &report.Run{Threads: 1}, report.Frame{}
	for i, s := range stages {
		tick := report.Tick{Stage: i, Start: f.End}
		f.End += s.serial
		for _, took := range s.pieces {
			f.Spans = append(f.Spans, report.Span{Stage: i, Start: f.End, End: f.End + took, Chunks: s.chunks})
			f.End += took
		}
		tick.End = f.End
		if s.Kind == "inline" {
			f.Posted = f.End
		}
		run.Stages, f.Ticks = append(run.Stages, s.Stage), append(f.Ticks, tick)
	}
	f.Barrier, run.FrameTime.P50 = f.End, f.End
	run.Samples = []report.Frame{f}
	return run
}

func TestKnownShapes(t *testing.T) {
	named := func(name, kind string, after ...int) report.Stage {
		return report.Stage{Name: name, Kind: kind, After: after}
	}
	for name, test := range map[string]struct {
		run      *report.Run
		on2, on8 time.Duration
		stage    string
		limit    Limit
	}{
		"side by side": {onOneThread(made{Stage: named("a", "sync"), serial: 2 * ms}, made{Stage: named("b", "sync"), serial: 3 * ms}, made{Stage: named("c", "sync"), serial: 2 * ms}),
			4 * ms, 3 * ms, "b", Serial},
		"Amdahl": {onOneThread(made{named("a", "sync"), 2 * ms, 640, []time.Duration{16 * ms}}),
			10 * ms, 4 * ms, "a", SerialPart},
		"two chunks": {onOneThread(made{named("a", "sync"), 0, 2, []time.Duration{8 * ms}}, made{Stage: named("b", "sync", 0), serial: ms}),
			5 * ms, 5 * ms, "a", Chunks},
		"one heavy chunk": {onOneThread(made{named("a", "sync"), 0, 1, []time.Duration{5 * ms, ms, ms, ms}}),
			5 * ms, 5 * ms, "a", Chunks},
		"main stages take turns": {onOneThread(made{Stage: named("a", "main"), serial: 2 * ms}, made{Stage: named("b", "main"), serial: ms}),
			3 * ms, 3 * ms, "a", Serial},
		"inline first": {onOneThread(made{Stage: named("a", "inline"), serial: 2 * ms}, made{named("b", "sync"), 0, 64, []time.Duration{8 * ms}}),
			6 * ms, 3 * ms, "a", Serial},
	} {
		result, err := Run(test.run, []int{1, 2, 8})
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []time.Duration{test.run.FrameTime.P50, test.on2, test.on8} {
			if row := result.Rows[i]; math.Abs(float64(row.P50)/float64(want)-1) > 0.02 {
				t.Errorf("%s: %v on %d threads, want %v", name, row.P50, row.Threads, want)
			}
		}
		if row := result.Rows[2]; row.Stage != test.stage || row.Limit != test.limit {
			t.Errorf("%s: limited by %+v", name, row)
		}
	}
}

func TestOneStalledSampleDoesNotNameTheLimit(t *testing.T) {
	frame := func(b time.Duration) *report.Run {
		return onOneThread(made{Stage: report.Stage{Name: "a", Kind: "sync"}, serial: 4 * ms}, made{Stage: report.Stage{Name: "b", Kind: "sync"}, serial: b})
	}
	run := frame(ms)
	run.Samples = append(slices.Repeat(run.Samples, 31), frame(500*ms).Samples...)
	result, err := Run(run, []int{8})
	if err != nil {
		t.Fatal(err)
	}
	if row := result.Rows[0]; row.Stage != "a" || row.Lost > row.P50 {
		t.Errorf("limited by %+v", row)
	}
}
