package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/pipeline"
)

const defaultDuration = 5 * time.Second

// benchCommand holds the flags of `framerail bench`.
type benchCommand struct {
	settings   bench.Settings
	workload   string
	rate       float64
	pace       pipeline.Pace
	baseline   bool
	framesOnly bool
}

func newBenchCommand() *cobra.Command {
	b := new(benchCommand)
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Run a workload and print its frame latency",
		Long: `Bench runs a workload for five seconds, and prints percentiles of its latency from
each frame's deadline, of each stage, and of input; then why any deadline was missed.

Workloads:
` + describeWorkloads(),
		Example: `  framerail bench
  framerail bench --workload paced --baseline
  framerail bench --html report.html
  framerail bench --json > run.json`,
		Args: cobra.NoArgs,
		RunE: b.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&b.workload, "workload", "w", workload.All[0].Name, "run the workload with this `name`")
	flags.Float64Var(&b.rate, "rate", 0, "frames a second, in `Hz`; the default is the workload's")
	flags.TextVar(&b.pace, "pace", pipeline.Timed, "when frames start: `timed|free|onevent|spaced`; the default is the workload's")
	flags.Lookup("pace").DefValue = ""
	flags.BoolVar(&b.baseline, "baseline", false, "also run the same work on time.Ticker and errgroup")
	flags.BoolVar(&b.framesOnly, "frames-only", false, "do not time stages, which costs some 50 ns each")
	shared := flag.NewFlagSet("", flag.ContinueOnError)
	b.settings.AddFlags(shared)
	flags.AddGoFlagSet(shared)
	flags.Lookup("bench").Hidden = true // it is implied

	offer(cmd, "workload", workload.Names()...)
	offer(cmd, "pace", "timed", "free", "onevent", "spaced")
	offer(cmd, "pin", "auto", "always", "never")
	offer(cmd, "profile", "cpu", "mem", "allocs", "block", "mutex", "trace")
	return cmd
}

func describeWorkloads() string {
	var lines []string
	for _, w := range workload.All {
		lines = append(lines, fmt.Sprintf("  %-10s %s", w.Name, w.About))
	}
	return strings.Join(lines, "\n")
}

func (b *benchCommand) run(cmd *cobra.Command, _ []string) error {
	w, err := workload.Find(b.workload)
	if err != nil {
		return bench.Usagef("%w", err)
	}
	if err := b.settle(cmd, w); err != nil {
		return err
	}
	program := bench.Program{Name: w.Name, Build: w.Build, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
	if b.baseline {
		program.Report = func(ctx context.Context, run *report.Run) (err error) {
			if ctx.Err() == nil {
				fmt.Fprintln(program.Stderr, "measuring the baseline")
				run.Baseline, err = w.MeasureBaseline(ctx, b.settings, run.Threads)
			}
			return err
		}
	}
	return program.Execute(cmd.Context(), b.settings)
}

// settle takes from the workload whatever the flags leave open.
func (b *benchCommand) settle(cmd *cobra.Command, w workload.Workload) error {
	s, given := &b.settings, cmd.Flags().Changed
	if given("rate") && !(b.rate >= pipeline.MinRate && b.rate <= pipeline.MaxRate) {
		return bench.Usagef("--rate is %v, but must be from %v to %.0f; for frames back to back use --pace free", b.rate, pipeline.MinRate, pipeline.MaxRate)
	}
	s.Config.Rate, s.Config.Pace = cmp.Or(b.rate, w.Config.Rate), w.Config.Pace
	if given("pace") || given("rate") && w.Config.Pace == pipeline.Free {
		s.Config.Pace = b.pace
	}
	if !given("threads") {
		s.Config.Threads = w.Config.Threads
	}
	if !given("pin") {
		s.Config.Pin = w.Config.Pin
	}
	if !given("frames") && !given("duration") && s.Replay == "" {
		s.Config.Frames = w.Config.Frames
		if !s.Check && w.Config.Frames == 0 {
			s.Duration = cmp.Or(w.Duration, defaultDuration)
		}
	}
	s.Bench = !s.Check
	s.Options.Output = cmp.Or(s.Options.Output, w.Output)
	if s.Check {
		s.Options.Output = ""
	}
	if b.framesOnly {
		s.Options.Detail = bench.FramesOnly
		if !given("output") {
			s.Options.Output = ""
		}
	}
	if b.baseline && (s.Check || s.Replay != "" || s.Config.Pace > pipeline.Free) {
		return bench.Usagef("--baseline needs a live run whose pace is timed or free")
	}
	return nil
}
