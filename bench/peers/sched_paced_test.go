//go:build unix

package peers

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench/peers/internal/native"
	"github.com/framerail/framerail/bench/peers/internal/work"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// schedPacedContestant fills samples with the times from deadline to frame end.
type schedPacedContestant func(b *testing.B, load schedLoad, samples *schedSamples)

func schedPacedFramerail(b *testing.B, load schedLoad, samples *schedSamples) {
	p := load.pipeline(b, pipeline.Config{Rate: float64(time.Second) / float64(samples.period), Frames: uint64(samples.total())})

	p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { samples.add(r.Due, r.End) })
	schedCheck(b, p.Run(b.Context()))
}

func schedPacedTicker(b *testing.B, load schedLoad, samples *schedSamples) {
	frame, ticker := load.goFrame(b, schedErrgroup), time.NewTicker(samples.period)
	defer ticker.Stop()
	for samples.wanted() {
		due := <-ticker.C // the time when the tick was due, not when it came
		frame()
		samples.add(clock.Of(due), clock.Now())
	}
}

// schedPacedPrecise gives a Go peer the sleep that Framerail itself uses. The
// goroutine stays unlocked, since a locked one is slow to wait for others.
func schedPacedPrecise(start schedExecutor) schedPacedContestant {
	return func(b *testing.B, load schedLoad, samples *schedSamples) {
		frame, sleeper := load.goFrame(b, start), park.NewSleeper()
		sleeper.Warm = true
		for due := clock.Now() + samples.period; samples.wanted(); due += samples.period {
			sleeper.Until(due, func() bool { return false })
			frame()
			samples.add(due, clock.Now())
		}
	}
}

// schedTimedNative runs a native peer with the samples' period as the given setting.
func schedTimedNative(contestant, setting string) schedPacedContestant {
	return func(b *testing.B, load schedLoad, samples *schedSamples) {
		samples.takeNative(load.runNative(b, contestant,
			native.Settings{"count": samples.count, "warmup": samples.warmup, setting: int64(samples.period)}))
	}
}

func schedRunPaced(b *testing.B, name string, load schedLoad, period time.Duration, run schedPacedContestant) {
	b.Run(name, func(b *testing.B) {
		samples := schedNewSamples(period)
		run(b, load, samples)
		samples.reportLatency(b)
		samples.reportCPU(b)
		samples.reportMissed(b)
		load.reportFloor(b)
	})
}

// BenchmarkPaced measures from deadline to frame end, for four stages of 50 µs.
// All but "ticker", which is time.Ticker with errgroup, sleep to just before an
// absolute deadline and spin through the rest.
func BenchmarkPaced(b *testing.B) {
	load := schedFourStages()
	for _, rate := range []time.Duration{1000, 128} {
		period := time.Second / rate
		b.Run(fmt.Sprintf("%dHz", rate), func(b *testing.B) {
			schedRunPaced(b, "framerail", load, period, schedPacedFramerail)
			schedRunPaced(b, "ticker", load, period, schedPacedTicker)
			for _, peer := range schedGoPeers[:3] {
				schedRunPaced(b, peer.name, load, period, schedPacedPrecise(peer.start))
			}
			for _, name := range []string{"openmp", "tbb", "taskflow"} {
				schedRunPaced(b, name, load, period, schedTimedNative(name, "period"))
			}
		})
	}
}

// BenchmarkBursty is BenchmarkPaced at 500 Hz, beside a process that takes one CPU or
// another for 4 ms, about 16 times a second, as a monitoring agent does.
func BenchmarkBursty(b *testing.B) {
	const period = time.Second / 500
	load := schedFourStages()
	schedStartHelper(b, "bursts")
	schedRunPaced(b, "framerail", load, period, schedPacedFramerail)
	schedRunPaced(b, "errgroup", load, period, schedPacedPrecise(schedErrgroup))
	for _, name := range []string{"openmp", "tbb", "taskflow"} {
		schedRunPaced(b, name, load, period, schedTimedNative(name, "period"))
	}
}

// BenchmarkRates is BenchmarkPaced across the rates that people use, for a frame of
// four stages that each take a twentieth of the period, up to 500 µs.
func BenchmarkRates(b *testing.B) {
	for _, rate := range []time.Duration{30, 60, 240, 500, 2000, 5000, 10_000} {
		period := time.Second / rate
		load := schedStages(1, 4, min(period/20, 500*time.Microsecond))
		b.Run(fmt.Sprintf("%dHz", rate), func(b *testing.B) {
			schedRunPaced(b, "framerail", load, period, schedPacedFramerail)
			schedRunPaced(b, "ticker", load, period, schedPacedTicker)
			schedRunPaced(b, "errgroup", load, period, schedPacedPrecise(schedErrgroup))
		})
	}
}

// BenchmarkIdle measures the CPU that four empty stages take at 60 Hz.
func BenchmarkIdle(b *testing.B) {
	schedRunPaced(b, "framerail", schedStages(1, 4, 0), time.Second/60, schedPacedFramerail)
	schedRunPaced(b, "ticker", schedStages(1, 4, 0), time.Second/60, schedPacedTicker)
}

// BenchmarkGraphAfterGap times BenchmarkGraph's frame after 1 ms of sleep.
// "framerail" knows its next deadline, and is timed from it; "framerail-step", like
// the peers, is called without warning.
func BenchmarkGraphAfterGap(b *testing.B) {
	load := schedStages(8, 8, time.Microsecond)
	run := func(name string, contestant schedPacedContestant) {
		b.Run(name, func(b *testing.B) {
			samples := schedNewSamples(time.Millisecond)
			contestant(b, load, samples)
			samples.reportLatency(b)
			samples.reportCPU(b)
			load.reportFloor(b)
		})
	}
	run("framerail", schedPacedFramerail)
	run("framerail-step", func(b *testing.B, load schedLoad, samples *schedSamples) {
		p := load.pipeline(b, pipeline.Config{Rate: 1000})
		schedAfterGaps(samples, func() { schedCheck(b, p.Step()) })
	})
	for _, peer := range schedGoPeers {
		run(peer.name, func(b *testing.B, load schedLoad, samples *schedSamples) {
			schedAfterGaps(samples, load.goFrame(b, peer.start))
		})
	}
	for _, name := range schedNativePeers {
		run(name, schedTimedNative(name, "gap"))
	}
}

func schedAfterGaps(samples *schedSamples, frame func()) {
	for samples.wanted() {
		time.Sleep(samples.period)
		start := clock.Now()
		frame()
		samples.add(start, clock.Now())
	}
}

// BenchmarkBusyAsync is BenchmarkPaced at 128 Hz, beside one background job for
// each CPU that never rests and never yields.
func BenchmarkBusyAsync(b *testing.B) {
	const period = time.Second / 128
	load, job := schedFourStages(), work.Lasting(50*time.Millisecond)
	withAsync := load
	withAsync.add = func(p *pipeline.Pipeline) {
		load.add(p)
		for i := range runtime.NumCPU() {
			p.Add(fmt.Sprint("planner-", i), stage.Func(func(*stage.Frame) error { job.Do(); return nil }), stage.Async(stage.Drop))
		}
	}
	schedRunPaced(b, "framerail", withAsync, period, schedPacedFramerail)
	schedRunPaced(b, "ticker", load, period, func(b *testing.B, load schedLoad, samples *schedSamples) {
		var planners sync.WaitGroup
		var done atomic.Bool
		for range runtime.NumCPU() {
			planners.Go(func() {
				for !done.Load() {
					job.Do()
				}
			})
		}
		schedPacedTicker(b, load, samples)
		done.Store(true)
		planners.Wait()
	})
}
