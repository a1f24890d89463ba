package bench_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

const (
	plantedFrame = 5
	stall        = 24 * time.Millisecond
)

// once returns a stage that calls do in the planted frame.
func once(do func()) stage.Func {
	return func(f *stage.Frame) error {
		if f.Number == plantedFrame {
			do()
		}
		return nil
	}
}

func sleep() { time.Sleep(stall) }

// expectBlame plants a fault in a real run, and looks for its name. On a loaded
// machine a greater fault may rightly take the blame, so it tries until one run
// is left in peace.
func expectBlame(t *testing.T, want report.Blame, config pipeline.Config, plant func(*pipeline.Pipeline)) {
	t.Helper()
	config.Rate, config.Frames, config.Threads = 250, plantedFrame+3, 1
	var seen []report.Tally
	for range 50 {
		p := pipeline.New(config)
		meter := bench.NewMeter(p, bench.Options{Warmup: 1})
		p.Add("bystander", stage.Func(func(*stage.Frame) error { return nil }))
		plant(p)
		if err := p.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		seen = meter.Report().Causes
		if slices.ContainsFunc(meter.Report().Series, func(p report.Point) bool { return p.Blame == want && p.Frame >= plantedFrame }) {
			return
		}
	}
	t.Errorf("no run blamed %+v; the last blamed %+v", want, seen)
}

func TestPlantedCausesAreNamed(t *testing.T) {
	for want, plant := range map[report.Blame]func(*pipeline.Pipeline){
		{Cause: report.Work, Stage: "slow"}:     func(p *pipeline.Pipeline) { p.Add("slow", once(sleep)) },
		{Cause: report.FastPath, Stage: "slow"}: func(p *pipeline.Pipeline) { p.Add("slow", once(sleep), stage.Inline()) },
		{Cause: report.FastPath, Stage: "handler"}: func(p *pipeline.Pipeline) {
			for name, handle := range map[string]stage.Func{"handler": once(sleep), "innocent": once(func() {})} {
				p.Add(name, stage.New(func(s *stage.Setup) stage.Func {
					stage.Timers[int](s, stage.Topic(name)).Every(4*time.Millisecond, 0)
					stage.On(s, func(f *stage.Frame, _ int) error { return handle(f) }, stage.Topic(name))
					return nil
				}))
			}
		},
		{Cause: report.WakeUp}: func(p *pipeline.Pipeline) {
			p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { _ = once(sleep)(&stage.Frame{Number: r.Number}) })
		},
		{Cause: report.Gather}: func(p *pipeline.Pipeline) {
			p.Add("watcher", stage.New(func(s *stage.Setup) stage.Func {
				var last stage.Frame
				stage.When(s, func() bool { return once(sleep)(&last) != nil }, 0)
				return func(f *stage.Frame) error {
					last.Number = f.Number
					return nil
				}
			}))
		},
		{Cause: report.Queue}: func(p *pipeline.Pipeline) {
			for i := range 8 {
				p.Add(fmt.Sprint(i), once(func() { time.Sleep(stall / 8) }))
			}
		},
		{Cause: report.Backlog, Stage: "planner"}: func(p *pipeline.Pipeline) {
			p.Add("planner", once(sleep), stage.Async(stage.Conserve), stage.Limit(1))
		},
	} {
		t.Run(want.Describe(), func(t *testing.T) { expectBlame(t, want, pipeline.Config{}, plant) })
	}
}

func TestPlantedCollectionIsNamed(t *testing.T) {
	type link struct{ next *link }
	var live *link // a list, since that takes the collector longest
	for range 1 << 20 {
		live = &link{live}
	}
	expectBlame(t, report.Blame{Cause: report.GC, Stage: "litterer"}, pipeline.Config{}, func(p *pipeline.Pipeline) {
		p.Add("litterer", once(func() {
			for began := time.Now(); time.Since(began) < stall; {
				runtime.GC()
			}
		}))
	})
	runtime.KeepAlive(live)
}

func TestPlantedPreemptionIsNamed(t *testing.T) {
	own := cpu.Claim()
	_, waited := own.Usage()
	own.Release()
	if !cpu.CanPin || waited == 0 {
		t.Skip("the system does not say how long a thread waits for a CPU")
	}
	const hogs = 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2 * hogs))
	expectBlame(t, report.Blame{Cause: report.Preemption, Stage: "victim"}, pipeline.Config{Pin: pipeline.PinAlways}, func(p *pipeline.Pipeline) {
		p.Add("victim", once(func() {
			var done atomic.Bool
			var running sync.WaitGroup
			for range hogs {
				running.Go(func() {
					thread := cpu.Claim()
					defer thread.Release()
					for thread.Pin(p.Stats().CPUs[0]); !done.Load(); {
						continue
					}
				})
			}
			for began := time.Now(); time.Since(began) < 2*stall; {
				continue
			}
			done.Store(true)
			running.Wait()
		}))
	})
}

// A window's loop calls Step or Advance, so its frames have no deadline of the pipeline's.
func TestASlowFrameInAHostsLoopIsExplained(t *testing.T) {
	for pace, missed := range map[pipeline.Pace]bool{pipeline.Timed: true, pipeline.Free: false} {
		p := pipeline.New(pipeline.Config{Rate: 250, Pace: pace, Frames: plantedFrame + 1})
		meter := bench.NewMeter(p, bench.Options{})
		p.Add("slow", once(sleep))
		for p.Step() == nil {
			continue
		}
		if err := p.Close(); err != nil {
			t.Fatal(err)
		}
		if last := meter.Report().Series[plantedFrame]; (last.Missed == 1) != missed || (last.Cause != "") != missed {
			t.Errorf("at pace %v the slow frame is %+v", pace, last)
		}
	}
}
