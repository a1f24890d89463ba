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
	"time"
)

// defaultCheckFrames is the length of a live run that nothing else limits.
const defaultCheckFrames = 600

// Go starts a small map's iteration at one of eight places, and with two keys seven of those give
// the same order. So 24 runs show the difference 19 times in 20, and 48 all but once in 600.
const (
	fewestRepeats, mostRepeats = 23, 47
	repeatTime                 = 5 * time.Second // after which the fewest will do
)

// CheckOptions are the options of [Check].
type CheckOptions struct {
	// Journal is the input. If it is "", the first run is live and provides it.
	Journal string
	// Frames limits each run. 0 is Config.Frames, or else the whole Journal, or 600 live frames.
	Frames uint64
	// Threads are the counts to try besides 1. nil is 2 and the number of CPUs, at least 4.
	Threads []int
	// Repeats is how many plain replays look for what differs by chance. 0 is from 23 to 47, as time allows.
	Repeats int
	// Progress, if not nil, is told of each kind of run as it starts.
	Progress func(run string)
}

// Check runs one input many times, and returns the run's hash if it always comes out the
// same. Otherwise it returns a [*Divergence] that names the first frame, stage and field to
// differ, and the likely cause. It compares events, snapshots and state, logs what it cannot
// compare, and fails if that is everything.
//
// The first run, on one thread, is recorded with every event in a temporary file. That is
// replayed on one thread, under shuffled schedules, on each count in Threads, and with a pause
// of a second. If the plan can be saved, it is also restored into new pipelines at many frames.
// build must return a new pipeline with new state each time; Check sets its threads and runs it.
func Check(ctx context.Context, build func() (*Pipeline, error), options CheckOptions) (hash uint64, err error) {
	trials, err := checkTrials(options)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "framerail-check-")
	if err != nil {
		return 0, fmt.Errorf("pipeline: Check needs a temporary file: %w", err)
	}
	defer func() { err = join(err, os.RemoveAll(dir)) }()
	c := checker{CheckOptions: options, ctx: ctx, build: build, baseline: filepath.Join(dir, "baseline.journal")}

	first := &inspection{first: true}
	c.progress("first run, on 1 thread")
	p, err := c.run(trial{threads: 1}, first, c.recordBaseline)
	if err != nil {
		return 0, err
	}
	if c.frames, c.end = first.frames, p.number; first.frames == 0 {
		return 0, errors.New("pipeline: Check's first run had no frames, so nothing was checked; give it a journal that has some")
	}
	if err := first.report(); err != nil {
		return 0, err
	}
	if err := c.repeat(); err != nil {
		return 0, err
	}
	for _, t := range append(trials, first.restoreTrials(c.end)...) {
		c.progress(t.name)
		if err := c.judge(t, c.replay(t)); err != nil {
			return 0, err
		}
	}
	if c.Journal != "" { // last, since it may hold only hashes
		t := trial{name: "replay against " + c.Journal, threads: 1, hint: "The program agrees with itself, so it or its machine has changed since the recording."}
		c.progress(t.name)
		if _, err := c.run(t, nil, func(p *Pipeline) { p.Replay(c.Journal, ReplayOptions{Frames: c.Frames}) }); err != nil {
			return 0, t.annotate(err)
		}
	}
	return p.RunHash(), nil
}

// A trial is one way to run the input again.
type trial struct {
	name    string
	threads int
	shuffle uint64
	pause   bool    // after the first frame, so that a clock moves on by whole seconds
	from    *sample // a checkpoint to start at
	until   uint64  // and the frame to stop before
	rewind  bool    // the frames are run twice, with a restore between
	hint    string  // what a difference means, if it comes every time and a plain replay has none
}

var plainTrial = trial{
	name: "replay on 1 thread", threads: 1,
	hint: "Nothing was changed for it, so the cause is one of these: map iteration, the wall clock, global randomness, a goroutine, or state left from an earlier run.",
}

// checkTrials orders the trials so that the first to fail says the most, and so
// that shared state is found on one thread, before it can be a data race.
func checkTrials(options CheckOptions) ([]trial, error) {
	const sharing = "Look for state that stages share without Uses and Mutates, or that the chunks of a For share."
	trials := []trial{
		{name: "shuffled replay on 1 thread", threads: 1, shuffle: 1, hint: sharing},
		{name: "second shuffled replay on 1 thread", threads: 1, shuffle: 2, hint: sharing},
	}
	threads := options.Threads
	if threads == nil {
		threads = []int{2, min(max(runtime.NumCPU(), 4), MaxThreads)}
	}
	for _, n := range threads {
		if n < 1 || n > MaxThreads {
			return nil, fmt.Errorf("pipeline: CheckOptions.Threads has %d, but each must be from 1 to %d", n, MaxThreads)
		}
		if n > 1 {
			t := trial{name: fmt.Sprintf("replay on %d threads", n), threads: n, hint: sharing + " The race detector may find it."}
			trials = append(trials, t, trial{name: "shuffled " + t.name, threads: n, shuffle: uint64(n) + 1, hint: t.hint})
		}
	}
	if options.Repeats < 0 {
		return nil, fmt.Errorf("pipeline: CheckOptions.Repeats is %d, but must be positive, or 0 for the default", options.Repeats)
	}
	late := plainTrial
	late.name = "later replay on 1 thread"
	return append(trials, trial{name: "replay with a pause", threads: 1, pause: true, hint: "Look for the wall clock."}, late), nil
}

type checker struct {
	CheckOptions
	ctx         context.Context
	build       func() (*Pipeline, error)
	baseline    string
	frames, end uint64 // of the first run: how many it had, and the number of the next
}

func (c *checker) progress(name string) {
	if c.Progress != nil {
		c.Progress(name)
	}
}

func (c *checker) recordBaseline(p *Pipeline) {
	p.config.Frames = cmp.Or(c.Frames, p.config.Frames)
	if c.Journal != "" {
		p.Replay(c.Journal, ReplayOptions{Unchecked: true})
	} else {
		p.config.Frames = cmp.Or(p.config.Frames, defaultCheckFrames)
	}
	p.Record(c.baseline, RecordOptions{Events: true, NoKeyframes: true, StopOnError: true})
	p.journal.recorder.lenient = true
}

func (c *checker) repeat() error {
	c.progress(plainTrial.name + ", many times")
	for n, start := 0, time.Now(); n < cmp.Or(c.Repeats, mostRepeats); n++ {
		if c.Repeats == 0 && n >= fewestRepeats && time.Since(start) > repeatTime {
			break
		}
		if err := c.judge(plainTrial, c.replay(plainTrial)); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) replay(t trial) error {
	inside := &inspection{trial: t}
	_, err := c.run(t, inside, func(p *Pipeline) { c.connect(p, t, ReplayOptions{}) })
	if err == nil && t.from == nil && !t.rewind && inside.frames != c.frames {
		return fmt.Errorf("pipeline: a stage stopped the run after %d frames, but the first run had %d", inside.frames, c.frames)
	}
	return err
}

func (c *checker) connect(p *Pipeline, t trial, options ReplayOptions) {
	p.config.Frames, options.Frames = 0, cmp.Or(options.Frames, t.until)
	if p.Replay(c.baseline, options); t.from != nil {
		p.journal.replayer.from = t.from.checkpoint
	}
}

// judge finds out what it can about a trial's error.
func (c *checker) judge(t trial, err error) error {
	d, diverged := errors.AsType[*Divergence](err)
	if err == nil || c.ctx.Err() != nil {
		return err
	}
	if diverged {
		c.explain(t, d)
	}
	// A fault that shows by chance can show in any trial. So the trial is blamed only if it fails again, and a plain one does not.
	if t.hint != plainTrial.hint {
		const confirmations = 2
		sure := true
		for i := 0; i < confirmations && sure; i++ {
			sure = c.replay(t) != nil
		}
		switch {
		case c.replay(plainTrial) != nil:
			t.hint = "A plain replay now differs too, so the cause is one of these: the wall clock, map iteration, global randomness, a goroutine, or state left from an earlier run."
		case !sure:
			t.hint = "It does not always differ, so the cause is unsure. " + t.hint + " It may also be map iteration or a goroutine."
		case diverged && t.from != nil:
			t.hint += t.from.forgotten
		}
	}
	return t.annotate(err)
}

func (t trial) annotate(err error) error {
	if d, ok := errors.AsType[*Divergence](err); ok {
		d.hints = append(d.hints, fmt.Sprintf("This was the %s. %s", t.name, t.hint))
		return err
	}
	return fmt.Errorf("%w\n  This was the %s; the first run did not fail. %s", err, t.name, t.hint)
}

func (c *checker) run(t trial, inside *inspection, connect func(*Pipeline)) (*Pipeline, error) {
	p, err := c.build()
	if err != nil {
		return nil, err
	}
	if p == nil || p.top.part.sealed || p.journal != nil && (p.journal.recorder != nil || p.journal.replayer != nil) {
		return nil, errors.New("pipeline: Check's build function must return a new pipeline each time, with no Record or Replay")
	}
	p.config.Threads, p.shuffle = t.threads, t.shuffle
	if inside == nil || !inside.first { // The first run has said it all.
		p.config.Logger = slog.New(slog.DiscardHandler)
		p.world.Logger = p.config.Logger
	}
	connect(p)
	inside.attach(p)
	if err = p.Run(c.ctx); err == nil && c.ctx.Err() != nil {
		err = fmt.Errorf("pipeline: the check was not finished: %w", c.ctx.Err())
	}
	return p, err
}
