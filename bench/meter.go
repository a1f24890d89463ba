package bench

// Invariants:
//   - Thread 0 calls start, Observe and Close, in that order. Any goroutine may ask for a report.
//   - mu guards the fields below it. Thread 0 takes it three times in a run, and
//     readers hold it only to copy them.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench/internal/digest"
	"github.com/framerail/framerail/bench/internal/host"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/suggest"
	"github.com/framerail/framerail/pipeline"
)

// Detail is how much a Meter measures.
type Detail uint8

// The levels of detail.
const (
	Everything Detail = iota
	SpikesOnly        // a flight recorder: no distributions for stages, and no samples
	FramesOnly        // stages are not timed, so that the shortest frames are not disturbed
)

// NoWarmup is the Options.Warmup that measures from the first frame.
const NoWarmup = -1

// MaxKept is the most spikes, frames around one, or recent frames that a Meter keeps.
const MaxKept = 4096

// Options says what a Meter measures and keeps. The zero value suits most runs.
type Options struct {
	Name   string // of the run; "" is the program's
	Detail Detail

	// Warmup is how many frames to leave out at the start. 0 is a quarter of a
	// simulated second, but at most a tenth of Config.Frames.
	Warmup int

	// Output is the stage at whose end input latency stops. "" is the end of the frame.
	Output string

	Spikes int // slowest frames to keep; 0 is 8
	Around int // frames to keep before and after each; 0 is 3
	Recent int // last frames to keep whole, for a trace; at most a million Ticks
	Points int // length of the series of frame times, beyond which the slowest are kept; 0 is 16,384
}

// Meter measures a pipeline's frames. It works on thread 0 between frames, in
// bounded memory, and allocates nothing once it is warm.
type Meter struct {
	p       *pipeline.Pipeline // nil for another kind of loop
	options Options
	probe   probe
	warmup  uint64
	frames  atomic.Uint64
	missed  atomic.Uint64
	kept    chan struct{}

	mu     sync.Mutex
	digest *digest.Digest // nil before the start
	about  report.Run
	from   mark // the end of the warm-up
	to     mark // the close
}

// mark is a moment in a run.
type mark struct {
	set  bool
	at   time.Duration
	used report.Process
}

// Measure runs p, and returns what was measured. After an error it still returns
// the frames that ran.
func Measure(ctx context.Context, p *pipeline.Pipeline, options Options) (*report.Run, error) {
	m := NewMeter(p, options)
	err := p.Run(ctx)
	return m.Report(), err
}

// NewMeter starts measuring p, which must not have started. Mistakes in options
// come from p's first Run or Step.
func NewMeter(p *pipeline.Pipeline, options Options) *Meter {
	m := newMeter(options)
	m.p = p
	detail := pipeline.StageTimes
	if options.Detail == FramesOnly {
		detail = pipeline.FrameTimes
	}
	p.Observe(detail, m.Observe)
	p.ObserveRun(func(plan pipeline.Plan) error { return m.start(plan, p.Config()) }, m.Close)
	return m
}

// NewLoopMeter measures a loop that is not a pipeline, to compare it with one.
// Only config's Rate, Pace and Frames matter. The loop calls Observe and Close.
func NewLoopMeter(config pipeline.Config, options Options) (*Meter, error) {
	m := newMeter(options)
	return m, m.start(pipeline.Plan{}, config)
}

func newMeter(options Options) *Meter {
	options.Name = cmp.Or(options.Name, programName())
	return &Meter{options: options, kept: make(chan struct{}, 1), about: report.Run{Name: options.Name, Machine: host.Machine()}}
}

func programName() string { return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") }

func (m *Meter) start(plan pipeline.Plan, config pipeline.Config) error {
	options, err := m.options.settle(plan, config)
	if err != nil {
		return err
	}
	options.Kept = func() {
		select {
		case m.kept <- struct{}{}:
		default:
		}
	}
	d := digest.New(plan, options)
	m.warmup, m.probe = options.Warmup, newProbe(m.p, plan.Threads)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.digest = d
	m.about.Started, m.about.Rate, m.about.Pace, m.about.Threads = time.Now(), config.Rate, config.Pace, plan.Threads
	return nil
}

func (o Options) settle(plan pipeline.Plan, config pipeline.Config) (digest.Options, error) {
	const maxPoints = 1 << 24
	settled := digest.Options{
		Warmup: uint64(max(o.Warmup, 0)), Output: -1, SpikesOnly: o.Detail == SpikesOnly,
		Spikes: cmp.Or(o.Spikes, 8), Around: cmp.Or(o.Around, 3), Recent: o.Recent, Points: (cmp.Or(o.Points, 1<<14) + 1) &^ 1,
	}
	if min(o.Spikes, o.Around, o.Recent, o.Points) < 0 || max(o.Spikes, o.Around, o.Recent, settled.Spikes*settled.Around) > MaxKept || o.Points > maxPoints {
		return settled, fmt.Errorf("bench: Options.Recent, and Spikes times Around, must be from 0 to %d, and Points from 0 to %d", MaxKept, maxPoints)
	}
	if o.Warmup == 0 {
		settled.Warmup = uint64(max(config.Rate/4, 1))
		if config.Frames > 0 {
			settled.Warmup = min(settled.Warmup, config.Frames/10)
		}
	}
	if o.Output == "" {
		return settled, nil
	}
	if o.Detail == FramesOnly {
		return settled, errors.New("bench: input latency to a stage needs the stages to be timed; choose another Detail")
	}
	var names []string
	for _, s := range plan.Stages {
		names = append(names, s.Name)
	}
	if settled.Output = slices.Index(names, o.Output); settled.Output < 0 {
		return settled, fmt.Errorf("bench: the output stage %q does not exist%s", o.Output, suggest.Hint(o.Output, slices.Values(names)))
	}
	return settled, nil
}

// Observe takes in a frame. Call it only for a NewLoopMeter, from one goroutine,
// with the frame's Number, Due, Period, Start, End, Missed and Slip.
func (m *Meter) Observe(r *pipeline.Record) {
	if m.p == nil { // the loop has no plan for anything more to refer to
		r = &pipeline.Record{Number: r.Number, Due: r.Due, Period: r.Period, Start: r.Start, End: r.End, Missed: r.Missed, Slip: r.Slip}
	}
	frames := m.frames.Inc()
	if r.Missed {
		m.missed.Inc()
	}
	m.digest.Add(r, m.probe.read(r))
	if frames == max(m.warmup, 1) {
		m.endWarmup(r)
	}
}

func (m *Meter) endWarmup(r *pipeline.Record) {
	var pinned []int
	if m.p != nil {
		pinned = m.p.Stats().CPUs
	}
	from := mark{true, r.End, host.Used()}
	if m.warmup == 0 {
		from.at = r.Due
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.from, m.about.Pinned = from, pinned
	if r.Period > 0 && m.about.Pace == pipeline.Free { // a replay at the recorded pace
		m.about.Pace = pipeline.Timed
	}
}

// Close ends the measurement. Call it only for a NewLoopMeter.
func (m *Meter) Close() {
	if m.to.set { // only this goroutine writes it
		return
	}
	to := mark{true, pipeline.Clock(), host.Used()}
	m.digest.Flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.to = to
	close(m.kept)
}

// Report returns all that has been measured so far. Any goroutine may call it.
func (m *Meter) Report() *report.Run { return m.report(true) }

// Summary is a cheaper Report, with counts and distributions but no series or timelines.
func (m *Meter) Summary() *report.Run { return m.report(false) }

// Spiked gets a value when a frame that missed its deadline has joined the
// report's spikes, with the frames after it. That is the time to save a Report. It
// is closed when the run ends.
func (m *Meter) Spiked() <-chan struct{} { return m.kept }

func (m *Meter) report(detail bool) *report.Run {
	m.mu.Lock()
	run, d, from, to := m.about, m.digest, m.from, m.to
	m.mu.Unlock()
	if d == nil {
		return &run
	}
	if !to.set {
		to = mark{true, pipeline.Clock(), host.UsedRoughly()}
	}
	if from.set {
		run.Elapsed, run.Process = to.at-from.at, host.Between(from.used, to.used)
	}
	d.Fill(&run, detail)
	if m.p != nil {
		for i, s := range m.p.Stats().Stages {
			into := &run.Stages[i]
			into.Failures, into.Overruns, into.Backlog = s.Failures, s.Overruns, s.Backlog
			into.DroppedTicks, into.DroppedEvents = s.DroppedTicks, s.DroppedEvents
		}
	}
	return &run
}
