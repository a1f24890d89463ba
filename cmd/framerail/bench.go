package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/cmd/framerail/internal/scenario"
	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/internal/cli"
	"github.com/framerail/framerail/internal/output"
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
	rooms      int
	framesOnly bool

	scenarioFile string  // if the workload is not known by name
	recordedRate float64 // of the journal to replay

	sweep        bool
	sweepThreads []int
	budget       time.Duration
}

func newBenchCommand() *cobra.Command {
	b := new(benchCommand)
	cmd := &cobra.Command{
		Use:   "bench [SCENARIO.toml]",
		Short: "Run a workload and print its frame latency",
		Long: `Bench runs a workload for five seconds, and prints percentiles of its latency from
each frame's deadline, of each stage, and of input; then why any deadline was missed.

Workloads:
` + describeWorkloads(workload.All) + `

Scenarios, which 'framerail scenario' prints for you to edit:
` + describeWorkloads(shippedScenarios()),
		Example: `  framerail bench
  framerail bench --workload paced --baseline
  framerail bench rooms --baseline
  framerail bench --html report.html
  framerail bench --json > run.json
  framerail bench mine.toml --sweep --budget 4ms`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeWorkload,
		RunE:              b.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&b.workload, "workload", "w", workload.All[0].Name, "run the workload with this `name`")
	flags.Float64Var(&b.rate, "rate", 0, "frames a second, in `Hz`; the default is the workload's")
	flags.TextVar(&b.pace, "pace", pipeline.Timed, "`when` frames start: timed, free, onevent or spaced")
	flags.Lookup("pace").DefValue = ""
	flags.BoolVar(&b.baseline, "baseline", false, "also run the same work on time.Ticker and errgroup")
	flags.IntVar(&b.rooms, "rooms", 0, "run `N` pipelines of the workload side by side, under one meter")
	flags.BoolVar(&b.framesOnly, "frames-only", false, "do not time stages, so that the shortest frames are not disturbed")
	flags.BoolVar(&b.sweep, "sweep", false, "find the highest rate that holds a p99 budget, at each thread count")
	flags.DurationVar(&b.budget, "budget", 0, "with --sweep, the `time` that p99 may take; the default is the frame's period")
	flags.IntSliceVar(&b.sweepThreads, "sweep-threads", nil, "with --sweep, the thread `counts` to try; the default is 1, 2, 4 and so on")
	shared := flag.NewFlagSet("", flag.ContinueOnError)
	b.settings.AddFlags(shared)
	shared.VisitAll(func(f *flag.Flag) {
		if !slices.Contains([]string{"save", "load", "resume"}, f.Name) { // a workload has nothing worth keeping
			flags.AddGoFlag(f)
		}
	})
	flags.Lookup("bench").Hidden = true // it is implied

	cobra.CheckErr(cmd.MarkFlagDirname("profile-dir"))
	offer(cmd, "workload", workloadNames()...)
	offer(cmd, "pace", "timed", "free", "onevent", "spaced")
	offer(cmd, "pin", "auto", "always", "never")
	offer(cmd, "profile", "cpu", "mem", "allocs", "block", "mutex", "trace")
	return cmd
}

// completeWorkload offers the names that fit, or else scenario files.
func completeWorkload(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(workloadNames(), func(name string) bool { return !strings.HasPrefix(name, typed) })
	files, _ := filepath.Glob(typed + "*.toml")
	if len(names) == 0 {
		return filesOf("toml")(cmd, args, typed)
	}
	return append(names, files...), cobra.ShellCompDirectiveNoFileComp
}

// choose returns the workload that the command line names.
func (b *benchCommand) choose(cmd *cobra.Command, args []string) (workload.Workload, error) {
	var recorded string
	if header := cli.JournalAt(b.settings.Replay); header != nil {
		recorded, b.recordedRate = header.Flags["workload"], header.Rate
	}
	switch {
	case len(args) == 0 && !cmd.Flags().Changed("workload") && recorded != "":
		if !slices.Contains(workloadNames(), recorded) {
			return workload.Workload{}, bench.Usagef("%s was recorded from the scenario %q; name that file too", b.settings.Replay, recorded)
		}
		return findWorkload(recorded)
	case len(args) == 0:
		return findWorkload(b.workload)
	case cmd.Flags().Changed("workload"):
		return workload.Workload{}, bench.Usagef("give a scenario or --workload, not both")
	case args[0] == "-":
		b.scenarioFile = "standard input"
		return scenario.Read("stdin", cmd.InOrStdin())
	}
	for _, path := range []string{b.settings.Record, b.settings.HTML, b.settings.Trace, b.settings.CSV, b.settings.Spikes} {
		if output.Same(path, args[0]) {
			return workload.Workload{}, bench.Usagef("the results would overwrite the scenario %s; name another file", path)
		}
	}
	if isName(args[0]) {
		return findWorkload(args[0])
	}
	w, err := scenario.ReadFile(args[0])
	b.scenarioFile = w.Name + ".toml"
	return w, err
}

// isName tells a workload's name from a file's. A folder or a program may well be called "client" or "game".
func isName(arg string) bool {
	info, err := os.Stat(arg)
	return !strings.ContainsAny(arg, `./\`) && (err != nil || info.IsDir() || info.Mode()&0o111 != 0)
}

func (b *benchCommand) run(cmd *cobra.Command, args []string) error {
	w, err := b.choose(cmd, args)
	if err != nil {
		return err
	}
	if err := b.settle(cmd, w); err != nil {
		return err
	}
	if cmd.Flags().Changed("rooms") || w.Rooms > 0 {
		if cmd.Flags().Changed("rooms") {
			w.Rooms = b.rooms
		}
		return b.runRooms(cmd, w)
	}
	if b.sweep {
		return b.runSweep(cmd, w)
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
	s.Config.Rate, s.Config.Pace = cmp.Or(b.rate, b.recordedRate, w.Config.Rate), w.Config.Pace
	// A workload always ends with events in flight, which the pipeline logs at Info.
	s.Config.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	s.Flags = map[string]string{"workload": cmp.Or(b.scenarioFile, w.Name)}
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
		if !s.Check && (w.Config.Frames == 0 || w.Duration > 0) {
			s.Duration = cmp.Or(w.Duration, defaultDuration)
		}
	}
	s.Bench = !s.Check
	if b.framesOnly {
		s.Options.Detail = bench.FramesOnly
	} else if !s.Check {
		s.Options.Output = cmp.Or(s.Options.Output, w.Output)
	}
	switch {
	case b.baseline && (s.Check || s.Replay != "" || s.Config.Pace > pipeline.Free):
		return bench.Usagef("--baseline needs a live run whose pace is timed or free")
	case !b.sweep && (given("budget") || given("sweep-threads")):
		return bench.Usagef("--budget and --sweep-threads need --sweep")
	}
	return nil
}
