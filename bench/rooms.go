package bench

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench/internal/digest"
	"github.com/framerail/framerail/bench/internal/host"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// Rooms is one meter for many pipelines, such as a server's matches. It keeps their totals,
// the worst rooms and why frames were late, in a few kilobytes for each room that is open.
// Any goroutine may call its methods.
type Rooms struct {
	options  Options
	digest   *digest.Rooms
	counting atomic.Bool

	mu       sync.Mutex
	about    report.Run
	from, to mark // the first frame that counted; the last close, while no room is open

	gc struct {
		sync.Mutex
		*host.Collector
		readAt       atomic.Duration
		seenAt, took time.Duration // of the last reading that found it at work
	}
}

// NewRooms returns a meter with no rooms. Of the options, Warmup applies to each room, and
// Output, Around and Recent are not available. Mistakes come from a room's first Run or Step.
func NewRooms(options Options) *Rooms {
	options.Name, options.Points = cmp.Or(options.Name, programName()), cmp.Or(options.Points, 2048)
	r := &Rooms{options: options, about: report.Run{Name: options.Name, Started: time.Now(), Machine: host.Machine()}}
	settled, err := options.settle(pipeline.Plan{}, pipeline.Config{})
	if err != nil {
		settled = digest.Options{}
	}
	r.digest, r.gc.Collector = digest.NewRooms(settled), host.NewCollector()
	return r
}

// Add measures p, which must not have started, from its first frame until it closes.
func (r *Rooms) Add(name string, p *pipeline.Pipeline) {
	var room *digest.Room
	var period time.Duration
	var record pipeline.Record
	p.Observe(r.options.Detail.timed(), func(frame *pipeline.Record) {
		frame = withPeriod(frame, period, &record)
		if room.Add(frame, r.interference(frame)) && !r.counting.Load() && !r.counting.Swap(true) {
			r.begin(frame, p.Stats())
		}
	})
	p.ObserveRun(func(plan pipeline.Plan) error {
		if r.options.Output != "" || r.options.Around != 0 || r.options.Recent != 0 {
			return errors.New("bench: Rooms has no Output, Around or Recent; give the one room that needs them a Meter too")
		}
		config := p.Config()
		settled, err := r.options.settle(plan, config)
		if err != nil {
			return err
		}
		period = (&report.Run{Rate: config.Rate, Pace: config.Pace}).Period()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.to = (mark{}); r.about.Rate == 0 {
			r.about.Rate, r.about.Pace = config.Rate, config.Pace
		}
		room = r.digest.Open(name, plan, settled.Warmup, p.Stats)
		return nil
	}, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if room.Close() == 0 {
			r.to = mark{true, pipeline.Clock(), host.UsedRoughly()}
		}
	})
}

func (r *Rooms) begin(frame *pipeline.Record, stats pipeline.Stats) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.from, r.about.Pinned = mark{true, frame.Due, host.UsedRoughly()}, stats.CPUs
}

// interference blames the collector only for a frame that mostly waited to start. Rooms share their
// threads, so there is no telling what it, or the operating system, took from one room's stages.
func (r *Rooms) interference(frame *pipeline.Record) digest.Interference {
	const usualGap, leastGap = 20 * time.Millisecond, time.Millisecond
	gc, waited := &r.gc, frame.Missed && frame.Start-frame.Due > frame.End-frame.Start
	if !waited && frame.End-gc.readAt.Load() < usualGap {
		return digest.Interference{}
	}
	gc.Lock()
	defer gc.Unlock()
	if elapsed := frame.End - gc.readAt.Load(); elapsed >= leastGap {
		gc.readAt.Store(frame.End)
		if took, _ := gc.Took(elapsed); took > 0 {
			gc.seenAt, gc.took = frame.End, took
		}
	}
	if !waited || gc.seenAt < frame.Due {
		return digest.Interference{}
	}
	return digest.Interference{GC: min(gc.took, frame.Start-frame.Due)}
}

// Report returns all that has been measured so far. Its Rate and Pace are the first room's.
func (r *Rooms) Report() *report.Run { return r.report(true) }

// Summary is a cheaper Report, with counts and distributions but no series or timelines.
func (r *Rooms) Summary() *report.Run { return r.report(false) }

func (r *Rooms) report(detail bool) *report.Run {
	r.mu.Lock()
	run, from, to := r.about, r.from, r.to
	r.mu.Unlock()
	if !to.set {
		to = mark{true, pipeline.Clock(), host.UsedRoughly()}
	}
	if from.set {
		run.Elapsed, run.Process = to.at-from.at, host.Between(from.used, to.used)
	}
	r.digest.Fill(&run, detail)
	return &run
}
