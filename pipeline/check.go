package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
)

// defaultCheckFrames is the length of a live run that nothing else limits.
const defaultCheckFrames = 600

// CheckOptions are the options of [Check].
type CheckOptions struct {
	// Journal is the input. If it is "", the first run is live and provides it.
	Journal string
	// Frames limits each run. 0 is Config.Frames, or else the whole Journal, or 600 live frames.
	Frames uint64
	// Threads are the counts to try besides 1. nil is 2 and the number of CPUs, at least 4.
	Threads []int
	// Progress, if not nil, is told of each run as it starts.
	Progress func(run string)
}

// Check runs one input several times, and returns the run's hash if it always
// comes out the same. Otherwise it returns a [*Divergence] that names the first
// frame, stage and topic or state to differ, and the likely cause.
//
// The first run, on one thread, is recorded with every event in a temporary
// file. It is replayed on one thread and then on each count in Threads, as the
// scheduler chooses and under a shuffled schedule. build must return a new
// pipeline with new state each time; Check sets its threads and runs it.
func Check(ctx context.Context, build func() (*Pipeline, error), options CheckOptions) (hash uint64, err error) {
	trials, err := checkTrials(options.Threads)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "framerail-check-")
	if err != nil {
		return 0, fmt.Errorf("pipeline: Check needs a temporary file: %w", err)
	}
	defer func() { err = join(err, os.RemoveAll(dir)) }()
	c := checker{CheckOptions: options, build: build, baseline: filepath.Join(dir, "baseline.journal")}

	first, err := c.run(ctx, trial{name: "first run, on 1 thread", threads: 1}, c.recordBaseline)
	if err != nil {
		return 0, err
	}
	if first.number == 0 {
		return 0, errors.New("pipeline: Check's first run had no frames, so nothing was checked; give it a journal that has some")
	}
	for _, t := range trials {
		again, err := c.run(ctx, t, func(p *Pipeline) { p.Replay(c.baseline, ReplayOptions{Frames: first.number}) })
		if err != nil {
			return 0, err
		}
		if again.number != first.number {
			return 0, fmt.Errorf("pipeline: a stage stopped the %s after %d frames, but the first run had %d. %s", t.name, again.number, first.number, t.hint)
		}
	}
	if c.Journal != "" { // last, since it may hold only hashes
		t := trial{name: "replay against " + c.Journal, threads: 1, hint: "The program agrees with itself, so it or its machine has changed since the recording."}
		if _, err := c.run(ctx, t, func(p *Pipeline) { p.Replay(c.Journal, ReplayOptions{Frames: first.number}) }); err != nil {
			return 0, err
		}
	}
	return first.RunHash(), nil
}

// A trial is one way to schedule the run.
type trial struct {
	name    string
	threads int
	shuffle uint64
	hint    string // what a difference means, given that the earlier trials passed
}

// checkTrials orders the trials so that the first to fail says the most, and so
// that shared state is found on one thread, before it can be a data race.
func checkTrials(threads []int) ([]trial, error) {
	const sharing = "Look for state that stages share without Uses and Mutates, or that the chunks of a For share."
	trials := []trial{
		{"replay on 1 thread", 1, 0, "Look for map iteration, the wall clock, global randomness, a goroutine, or state left from an earlier run."},
		{"shuffled replay on 1 thread", 1, 1, sharing},
		{"second shuffled replay on 1 thread", 1, 2, sharing},
	}
	if threads == nil {
		threads = []int{2, min(max(runtime.NumCPU(), 4), MaxThreads)}
	}
	for _, n := range threads {
		if n < 1 || n > MaxThreads {
			return nil, fmt.Errorf("pipeline: CheckOptions.Threads has %d, but each must be from 1 to %d", n, MaxThreads)
		}
		if n > 1 {
			name, hint := fmt.Sprintf("replay on %d threads", n), sharing+" The race detector may find it."
			trials = append(trials, trial{name, n, 0, hint}, trial{"shuffled " + name, n, uint64(n) + 1, hint})
		}
	}
	return trials, nil
}

type checker struct {
	CheckOptions
	build    func() (*Pipeline, error)
	baseline string
	runs     int
}

func (c *checker) recordBaseline(p *Pipeline) {
	p.config.Frames = cmp.Or(c.Frames, p.config.Frames)
	if c.Journal != "" {
		p.Replay(c.Journal, ReplayOptions{Unchecked: true})
	} else {
		p.config.Frames = cmp.Or(p.config.Frames, defaultCheckFrames)
	}
	p.Record(c.baseline, RecordOptions{Events: true})
	p.journal.recorder.lenient = true
}

func (c *checker) run(ctx context.Context, t trial, connect func(*Pipeline)) (*Pipeline, error) {
	if c.Progress != nil {
		c.Progress(t.name)
	}
	p, err := c.build()
	if err != nil {
		return nil, err
	}
	if p == nil || p.frozen || p.Replaying() || p.journal != nil && p.journal.recorder != nil {
		return nil, errors.New("pipeline: Check's build function must return a new pipeline each time, with no Record or Replay")
	}
	p.config.Threads, p.shuffle = t.threads, t.shuffle
	if c.runs++; c.runs > 1 { // The first run has said it all.
		p.config.Logger = slog.New(slog.DiscardHandler)
		p.world.Logger = p.config.Logger
	}
	connect(p)
	err = p.Run(ctx)
	if d, ok := errors.AsType[*Divergence](err); ok {
		d.hints = append(d.hints, fmt.Sprintf("This was the %s. %s", t.name, t.hint))
	} else if err != nil && c.runs > 1 {
		err = fmt.Errorf("%w\n  This was the %s; the first run did not fail. %s", err, t.name, t.hint)
	}
	if err == nil && ctx.Err() != nil {
		err = fmt.Errorf("pipeline: the check was not finished: %w", ctx.Err())
	}
	return p, err
}
