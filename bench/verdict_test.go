package bench_test

import (
	"errors"
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestARunCoversItsFirstFrameAndSaysHowItFailed(t *testing.T) {
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Threads: 1, Logger: slog.New(slog.DiscardHandler)})
	p.Add("engine", stage.Func(func(f *stage.Frame) error {
		if f.Number > 0 {
			return errors.New("out of fuel")
		}
		runtime.GC()
		return nil
	}))
	run, err := bench.Measure(t.Context(), p, bench.Options{Warmup: bench.NoWarmup})
	if err == nil || run.Failure != err.Error() || run.Process.Collections == 0 {
		t.Errorf("after %v, the run has the failure %q, and used %+v", err, run.Failure, run.Process)
	}
	var table strings.Builder
	if err := run.WriteText(&table); err != nil || !strings.Contains(table.String(), "The run failed: "+strings.Split(run.Failure, "\n")[0]) {
		t.Errorf("%v: %s", err, &table)
	}
}
