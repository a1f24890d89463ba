package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/cmd/framerail/internal/sweep"
	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline"
)

// sweepExcludes are the flags that need one run, or that a sweep sets itself.
var sweepExcludes = []string{
	"baseline", "rate", "pace", "frames", "warmup", "output", "record", "replay", "check", "html", "trace", "csv", "spikes", "live", "profile",
}

func (b *benchCommand) runSweep(cmd *cobra.Command, w workload.Workload) error {
	for _, name := range sweepExcludes {
		if cmd.Flags().Changed(name) {
			return bench.Usagef("--sweep makes many runs at rates of its own, so it does not go with --%s", name)
		}
	}
	if b.budget < 0 {
		return bench.Usagef("--budget is %v, but must be positive", b.budget)
	}
	if err := errors.Join(b.settings.Validate(), checkThreadCounts("--sweep-threads", b.sweepThreads)); err != nil {
		return err
	}
	threads := b.sweepThreads
	if threads == nil {
		most := cmp.Or(b.settings.Config.Threads, cpu.Survey().Usable)
		for n := 1; n < most; n *= 2 {
			threads = append(threads, n)
		}
		threads = append(threads, most)
	}
	var each time.Duration
	if cmd.Flags().Changed("duration") {
		each = b.settings.Duration
	}
	result, err := sweep.Run(func(threads int, rate float64) (*report.Run, error) {
		config := b.settings.Config
		config.Threads, config.Frames, config.Pace, config.Rate = threads, 0, pipeline.Timed, cmp.Or(rate, config.Rate)
		if rate == 0 {
			config.Pace = pipeline.Free
		}
		run, err := trial(cmd.Context(), w, config, each)
		if err == nil {
			cmd.PrintErrf("%s: p99 %s\n", run.Setting(), text.Duration(run.Latency.P99))
		}
		return run, err
	}, threads, cmp.Or(b.budget, w.Budget))
	if len(result.Rows) == 0 {
		return err
	}
	return errors.Join(printResult(cmd, result, b.settings.JSON), err)
}

// trial measures for the given time, or else for a second, or longer if that is
// needed for a p99 to mean something.
func trial(ctx context.Context, w workload.Workload, config pipeline.Config, duration time.Duration) (*report.Run, error) {
	const wantedFrames, longest = 200, 5 * time.Second
	options := bench.Options{Name: w.Name, Detail: bench.FramesOnly, Warmup: 1}
	if config.Pace == pipeline.Free {
		duration = cmp.Or(duration, time.Second)
	} else {
		duration = cmp.Or(duration, min(max(time.Duration(wantedFrames/config.Rate*float64(time.Second)), time.Second), longest))
		options.Warmup = max(int(config.Rate*duration.Seconds()/10), 1)
	}
	p := pipeline.New(config)
	if err := w.Build(p); err != nil {
		return nil, err
	}
	var first time.Duration
	p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) {
		if first = cmp.Or(first, r.Start); r.End-first >= duration && r.Number > uint64(options.Warmup) {
			p.Stop()
		}
	})
	run, err := bench.Measure(ctx, p, options)
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the sweep was stopped: %w", context.Cause(ctx))
	}
	return run, err
}
