package bench

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/internal/cli"
	"github.com/framerail/framerail/internal/output"
	"github.com/framerail/framerail/pipeline"
)

// inBrowser is a constant, so that what a page cannot do is left out of its download.
const inBrowser = runtime.GOOS == "js"

// Settings is what a command line asks of a [Program]. Each field is set by the
// flag of the same name; Settings.AddFlags describes them.
type Settings struct {
	Config   pipeline.Config // --frames, --threads, --pin and --seed
	Options  Options         // --warmup and --output
	Duration time.Duration
	Hash     bool

	Record, Replay          string
	RecordEvents, Overwrite bool
	Paced, Unchecked        bool
	Check                   bool

	Debug, Ask string

	Save, Load, Resume string
	From               uint64

	Bench, JSON              bool
	HTML, Trace, CSV, Spikes string
	Live                     string
	Profile, ProfileDir      string

	// Flags is what --record saves of the program's own settings, by name.
	Flags map[string]string

	outputs []cli.File // the program's own
}

// AddFlags defines the flags that set s, with its values as their defaults. A
// name that flags already has is left to its owner.
func (s *Settings) AddFlags(flags *flag.FlagSet) {
	f := flag.NewFlagSet("", flag.PanicOnError)
	f.Uint64Var(&s.Config.Frames, "frames", s.Config.Frames, "stop after `N` frames, counted from frame 0")
	f.DurationVar(&s.Duration, "duration", s.Duration, "stop after this `time`, such as 10s; 0s is no limit")
	f.IntVar(&s.Config.Threads, "threads", s.Config.Threads, "run on `N` threads; 0 is one per usable CPU")
	f.TextVar(&s.Config.Pin, "pin", s.Config.Pin, "`when` to pin threads to CPUs: auto, always or never")
	f.Uint64Var(&s.Config.Seed, "seed", s.Config.Seed, "seed the stages' random sources with `N`")
	f.BoolVar(&s.Hash, "hash", s.Hash, "hash each frame's results, and print the state line")

	f.StringVar(&s.Record, "record", s.Record, "record the run in a journal `file`")
	f.BoolVar(&s.RecordEvents, "record-events", s.RecordEvents, "with --record, keep every event and not only its hash")
	f.BoolVar(&s.Overwrite, "overwrite", s.Overwrite, "with --record, replace an existing journal")
	f.StringVar(&s.Replay, "replay", s.Replay, "replay a journal `file` at full speed")
	f.BoolVar(&s.Paced, "paced", s.Paced, "with --replay, keep to the recorded pace")
	f.BoolVar(&s.Unchecked, "unchecked", s.Unchecked, "with --replay, carry on where changed code gives other results")
	f.Uint64Var(&s.From, "from", s.From, "with --replay, start at frame `N`")
	f.BoolVar(&s.Check, "check", s.Check, "run one input under many schedules, and name the first stage to differ")
	f.StringVar(&s.Debug, "debug", s.Debug, "with --replay, serve the debugger's page at `address`; port 0 is any")
	f.StringVar(&s.Ask, "ask", s.Ask, "with --replay, answer a `question` in JSON, such as 'who 900 players[3].Score'")

	f.StringVar(&s.Save, "save", s.Save, "when the run ends cleanly, write a checkpoint to `file`")
	f.StringVar(&s.Load, "load", s.Load, "start from the checkpoint in `file`")
	f.StringVar(&s.Resume, "resume", s.Resume, "record in a journal `file`, and if it exists go on from its end")

	f.BoolVar(&s.Bench, "bench", s.Bench, "measure the run, and print its latency table")
	f.BoolVar(&s.JSON, "json", s.JSON, "write the measurement to standard output as JSON")
	f.StringVar(&s.HTML, "html", s.HTML, "write the measurement to a self-contained page in `file`")
	f.StringVar(&s.Trace, "trace", s.Trace, "write the last 1,000 frames and the spikes to `file`, for Perfetto")
	f.StringVar(&s.CSV, "csv", s.CSV, "write frame times to `file`")
	f.StringVar(&s.Spikes, "spikes", s.Spikes, "save the measurement to `file` after each of the worst missed deadlines")
	f.StringVar(&s.Live, "live", s.Live, "serve a live page at `address`; a port alone, such as 8080, is on loopback")
	f.IntVar(&s.Options.Warmup, "warmup", s.Options.Warmup, "leave out the first `N` frames; 0 is a quarter of a second, -1 none")
	f.StringVar(&s.Options.Output, "output", s.Options.Output, "measure input latency to the end of this `stage`, not of the frame")
	f.StringVar(&s.Profile, "profile", s.Profile, "write a Go profile of this `kind`: "+profileKinds())
	f.StringVar(&s.ProfileDir, "profile-dir", s.ProfileDir, "put the profile in this `folder`, not the current one")

	f.VisitAll(func(ours *flag.Flag) {
		if flags.Lookup(ours.Name) == nil {
			flags.Var(ours.Value, ours.Name, ours.Usage)
		}
	})
}

func profileKinds() string   { return strings.Join(profileNames(), ", ") }
func profileNames() []string { return slices.Sorted(maps.Keys(profiles)) }

// Measuring reports whether the run is to be measured.
func (s *Settings) Measuring() bool {
	return s.Bench || s.JSON || s.HTML+s.Trace+s.CSV+s.Spikes+s.Live+s.Options.Output != ""
}

// Debugging reports whether the debugger is to run the program. Stages ask Setup.Debugging instead.
func (s *Settings) Debugging() bool { return s.Debug+s.Ask != "" }

// UsageError is a mistake on the command line. [Program.Main] exits with status 2 for it.
type UsageError struct{ error }

// Usagef returns a UsageError, formatted as by fmt.Errorf.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

func (e UsageError) Unwrap() error { return e.error }

// Validate returns a UsageError for settings that are out of range or contradict each other.
func (s *Settings) Validate() error {
	var mistakes []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			mistakes = append(mistakes, fmt.Errorf(format, args...))
		}
	}
	refuse(s.Config.Threads < 0 || s.Config.Threads > pipeline.MaxThreads,
		"--threads is %d, but must be from 1 to %d, or 0 for one per CPU", s.Config.Threads, pipeline.MaxThreads)
	refuse(s.Duration < 0, "--duration is %v, but must be positive", s.Duration)
	refuse(s.Options.Warmup < NoWarmup, "--warmup is %d, but must be a number of frames, or -1 for none", s.Options.Warmup)
	refuse(s.Config.Frames > 0 && s.Options.Warmup > 0 && uint64(s.Options.Warmup) >= s.Config.Frames,
		"--warmup %d leaves none of the %d frames to measure", s.Options.Warmup, s.Config.Frames)
	refuse(s.Profile != "" && profiles[s.Profile].file == "", "--profile is %q, but must be one of %s", s.Profile, profileKinds())
	refuse(inBrowser && s.Live+s.Profile != "", "--live and --profile do not work in a browser; use --html, or the browser's own profiler")
	refuse(s.Record == "" && (s.RecordEvents && s.Resume == "" || s.Overwrite), "--record-events and --overwrite need --record")
	refuse(s.Replay == "" && (s.Paced || s.Unchecked || s.From > 0), "--paced, --unchecked and --from need --replay")
	refuse(s.Config.Frames > 0 && s.From > s.Config.Frames, "--from %d is past the end, since --frames %d counts from frame 0", s.From, s.Config.Frames)
	refuse(s.Resume != "" && s.Record+s.Replay+s.Load != "", "--resume replays and records one journal, so leave out --record, --replay and --load")
	refuse(s.Load != "" && s.Replay != "", "a replay follows its journal, so leave out --load; --from starts it in the middle")
	refuse(s.Check && (s.Save+s.Load+s.Resume != "" || s.From > 0), "--check starts each of its runs at frame 0, and saves none")
	refuse(s.Debugging() && s.Replay == "", "--debug and --ask need --replay; make a journal with --record")
	refuse(s.Debugging() && (s.Check || s.Measuring() || s.Record+s.Save+s.Profile != "" || s.Paced || s.Duration > 0 || s.From > 0),
		"--debug and --ask move about in the journal, so they cannot be used with flags that check, measure, record, save, pace or start a run")
	refuse(s.Debug != "" && s.Ask != "", "give --debug for the page or --ask for one answer, but not both")
	refuse(inBrowser && s.Debugging(), "--debug and --ask do not work in a browser; download the journal, and open it in a native build")
	refuse(s.Save == "-", "--save needs a file")
	refuse(s.Check && (s.Record != "" || s.Measuring() || s.Paced || s.Unchecked || s.Duration > 0),
		"--check makes several runs of its own, which cannot be recorded, measured or paced; limit them with --frames")
	refuse(s.Options.Detail == FramesOnly && s.Options.Output != "", "--output needs the stages to be timed, and here only frames are")
	for _, f := range s.reportFiles() {
		refuse(f.Path == "-", "%s needs a file; for standard output, pipe --json into 'framerail report - %[1]s -'", f.Role)
	}
	inputs := []cli.File{{Role: "--replay", Path: s.Replay}}
	if !output.Same(s.Load, s.Save) { // a saved game may replace the one that it began from
		inputs = append(inputs, cli.File{Role: "--load", Path: s.Load})
	}
	if err := cli.CheckOutputs(append(s.files(), cli.File{Role: "--record", Path: s.Record}, cli.File{Role: "--resume", Path: s.Resume}), inputs...); err != nil {
		mistakes = append(mistakes, err)
	}
	if mistakes != nil {
		return UsageError{errors.Join(mistakes...)}
	}
	return nil
}
