package bench

// Invariants:
//   - Thread 0 calls start, Observe and Close, in that order. Any goroutine may ask for a report.
//   - mu guards the fields below it. Thread 0 takes it three times in a run, and
//     readers hold it only to copy them.

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench/internal/digest"
	"github.com/framerail/framerail/bench/internal/host"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline"
)

// Meter measures a pipeline's frames. It works on thread 0 between frames, in
// bounded memory, and allocates nothing once it is warm. One that starts while another
// is open keeps less, and grows with use. For many pipelines, see [Rooms].
type Meter struct {
	p       *pipeline.Pipeline // nil for another kind of loop
	options Options
	probe   probe
	period  time.Duration // what a frame has when nothing paces it; 0 if they run back to back
	record  pipeline.Record
	lean    bool // it started beside another

	// The warm-up lasts for this many frames, and no longer than until warmBy.
	warmup uint64
	warmBy time.Duration
	before report.Process // what had been used at the start
	frames atomic.Uint64
	missed atomic.Uint64
	kept   chan struct{}

	mu     sync.Mutex
	digest *digest.Digest // nil before the start
	about  report.Run
	from   mark // the end of the warm-up
	to     mark // the close
}

// openMeters counts those that have started and not closed.
var openMeters atomic.Int32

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
	m.noteFailure(err)
	return m.Report(), err
}

// NewMeter starts measuring p, which must not have started. Mistakes in options
// come from p's first Run or Step.
func NewMeter(p *pipeline.Pipeline, options Options) *Meter {
	m := newMeter(options)
	m.p = p
	p.Observe(options.Detail.timed(), m.Observe)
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
	m.lean = m.p != nil && openMeters.Inc() > 1
	if options.Lean = m.lean; m.lean {
		options.Spikes, options.Points = cmp.Or(m.options.Spikes, 4), (cmp.Or(m.options.Points, 256)+1)&^1
	}
	options.Kept = func() {
		select {
		case m.kept <- struct{}{}:
		default:
		}
	}
	options.Stats = m.stats
	d := digest.New(plan, options)
	m.warmup, m.warmBy, m.probe = options.Warmup, clock.Never, newProbe(m.p, plan.Threads)
	if m.options.Warmup == 0 && m.options.Duration > 0 {
		m.warmBy = pipeline.Clock() + m.options.Duration/10
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.digest = d
	m.about.Started, m.about.Rate, m.about.Pace, m.about.Threads = time.Now(), config.Rate, config.Pace, plan.Threads
	m.period, m.before = m.about.Period(), m.used()
	return nil
}

// Observe takes in a frame. Call it only for a NewLoopMeter, from one goroutine,
// with the frame's Number, Due, Period, Start, End, Missed and Slip.
func (m *Meter) Observe(r *pipeline.Record) {
	if m.p == nil { // the loop has no plan for anything more to refer to
		m.record = pipeline.Record{Number: r.Number, Due: r.Due, Period: r.Period, Start: r.Start, End: r.End, Missed: r.Missed, Slip: r.Slip}
		r = &m.record
	}
	r = withPeriod(r, m.period, &m.record)
	frames := m.frames.Inc()
	if r.Missed {
		m.missed.Inc()
	}
	m.digest.Add(r, m.probe.read(r))
	if !m.from.set && (frames >= m.warmup || r.End >= m.warmBy) { // only this goroutine writes it
		m.endWarmup(r)
	}
}

// withPeriod returns r, or a copy that is marked as missed. A frame that an event or a
// host's loop starts has no deadline, but it too is late if it outlasts the period.
func withPeriod(r *pipeline.Record, period time.Duration, spare *pipeline.Record) *pipeline.Record {
	if r.Period != 0 || period == 0 || r.End-r.Start <= period {
		return r
	}
	*spare = *r
	spare.Period, spare.Missed = period, true
	return spare
}

func (m *Meter) endWarmup(r *pipeline.Record) {
	m.digest.EndWarmup()
	stats := m.stats()
	from := mark{true, r.End, m.used()}
	if m.warmup == 0 {
		from.at, from.used = r.Due, m.before
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.from, m.about.Pinned, m.about.Room = from, stats.CPUs, stats.Room
	if r.Period > 0 && m.about.Pace == pipeline.Free { // a replay at the recorded pace
		m.about.Pace = pipeline.Timed
	}
}

// used is exact only for a meter that is alone, since that stops the world.
func (m *Meter) used() report.Process {
	if m.lean {
		return host.UsedRoughly()
	}
	return host.Used()
}

func (m *Meter) stats() pipeline.Stats {
	if m.p == nil {
		return pipeline.Stats{}
	}
	return m.p.Stats()
}

// Close ends the measurement. Call it only for a NewLoopMeter.
func (m *Meter) Close() {
	if m.to.set { // only this goroutine writes it
		return
	}
	to := mark{true, pipeline.Clock(), m.used()}
	if m.p != nil {
		openMeters.Dec()
	}
	m.digest.Flush()
	room := m.stats().Room
	m.mu.Lock()
	defer m.mu.Unlock()
	m.to, m.about.Room = to, min(m.about.Room, room)
	close(m.kept)
}

func (m *Meter) noteFailure(err error) {
	if err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.about.Failure = err.Error()
	}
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
	return &run
}
