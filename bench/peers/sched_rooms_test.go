//go:build unix

package peers

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench/peers/internal/work"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

const roomPeriod = time.Second / 30

// room is the stages of one match, which do not depend on each other.
type room []func()

func roomOf(stages int, each time.Duration) room {
	return slices.Repeat(room{work.Lasting(each).Do}, stages)
}

// roomContestant runs a room until ctx ends, and reports each frame.
type roomContestant func(ctx context.Context, r room, frame func(due, start, end time.Duration))

func roomFramerail(config pipeline.Config) roomContestant {
	config.Rate, config.Logger = float64(time.Second)/float64(roomPeriod), slog.New(slog.DiscardHandler)
	return func(ctx context.Context, r room, frame func(due, start, end time.Duration)) {
		p := pipeline.New(config)
		for i, do := range r {
			p.Add(fmt.Sprint(i), stage.Func(func(*stage.Frame) error { do(); return nil }))
		}
		p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { frame(r.Due, r.Start, r.End) })
		if err := p.Run(ctx); err != nil {
			panic(err)
		}
	}
}

func roomTicker(ctx context.Context, r room, frame func(due, start, end time.Duration)) {
	ticker := time.NewTicker(roomPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case due := <-ticker.C: // the time when the tick was due, not when it came
			start := clock.Now()
			for _, do := range r {
				do()
			}
			frame(clock.Of(due), start, clock.Now())
		}
	}
}

// roomTimes is what one room saw while the benchmark measured.
type roomTimes struct {
	lateness, latency []time.Duration
}

// roomsRun opens the rooms and then the odd ones, and reports on the former, and on the first odd one if it is watched.
func roomsRun(b *testing.B, run roomContestant, rooms []room, odd func(ctx context.Context) []room, watched bool) {
	length := time.Duration(schedNewSamples(roomPeriod).count) * roomPeriod
	ctx, cancel := context.WithCancel(b.Context())
	var open sync.WaitGroup
	var from atomic.Duration
	from.Store(clock.Never - length)
	start := func(r room, seen *roomTimes) {
		frames := length/roomPeriod + 1
		seen.lateness, seen.latency = make([]time.Duration, 0, frames), make([]time.Duration, 0, frames)
		open.Go(func() {
			ctx, cancel := context.WithCancel(ctx) // or all would share the lock of one channel
			defer cancel()
			run(ctx, r, func(due, start, end time.Duration) {
				if from := from.Load(); due >= from && due < from+length {
					seen.lateness, seen.latency = append(seen.lateness, start-due), append(seen.latency, end-due)
				}
			})
		})
	}
	files, times := roomsCount("fd"), make([]roomTimes, len(rooms))
	for i, r := range rooms {
		// Matches begin at any moment, and not all at one.
		for next := clock.Now() + 3*roomPeriod/time.Duration(len(rooms)); clock.Now() < next; {
			runtime.Gosched()
		}
		start(r, &times[i])
	}
	runtime.GC()
	time.Sleep(300 * time.Millisecond)

	cpu := schedCPUTime()
	from.Store(clock.Now())
	var oddTimes []roomTimes
	if odd != nil {
		others := odd(ctx)
		oddTimes = make([]roomTimes, len(others))
		for i, r := range others {
			start(r, &oddTimes[i])
		}
	}
	time.Sleep(length)
	b.ReportMetric(100*float64(schedCPUTime()-cpu)/float64(clock.Now()-from.Load()), "cpu-%")
	b.ReportMetric(float64(roomsCount("task")), "threads")
	b.ReportMetric(float64(roomsCount("fd")-files), "files")
	time.Sleep(3 * roomPeriod)
	cancel()
	open.Wait()

	all := schedSamples{period: roomPeriod, periods: len(rooms) * int(length/roomPeriod)}
	var lateness []time.Duration
	for _, seen := range times {
		all.latencies, lateness = append(all.latencies, seen.latency...), append(lateness, seen.lateness...)
	}
	all.reportMissed(b)
	all.latencies = lateness
	all.reportLatency(b)
	if watched {
		slices.Sort(oddTimes[0].latency)
		b.ReportMetric(float64(oddTimes[0].latency[len(oddTimes[0].latency)/2]), "heavy-p50-ns")
	}
}

// roomsCount returns how many threads or descriptors the process has, or 0 outside Linux.
func roomsCount(what string) int {
	entries, _ := os.ReadDir("/proc/self/" + what)
	return len(entries)
}

// BenchmarkRooms runs many rooms at 30 Hz, against a goroutine and a ticker for each. Its
// percentiles are of how late frames start.
func BenchmarkRooms(b *testing.B) {
	usual := roomOf(3, 5*time.Microsecond)
	troubled := func(ctx context.Context) []room {
		blocks, hangs := room{func() { time.Sleep(20 * time.Millisecond) }}, room{func() { <-ctx.Done() }}
		return append(slices.Repeat([]room{blocks}, 10), hangs, roomOf(2, 40*time.Millisecond))
	}
	heavy := func(context.Context) []room { return []room{roomOf(32, 250*time.Microsecond)} }
	for _, c := range []struct {
		name    string
		rooms   []room
		odd     func(context.Context) []room
		watched bool
		config  pipeline.Config
	}{
		{name: "1000", rooms: slices.Repeat([]room{usual}, 1000)},
		{name: "10000-light", rooms: slices.Repeat([]room{roomOf(3, 300*time.Nanosecond)}, 10_000)},
		{name: "200-keep-gomaxprocs", rooms: slices.Repeat([]room{usual}, 200), config: pipeline.Config{KeepGOMAXPROCS: true}},
		{name: "500-troubled", rooms: slices.Repeat([]room{usual}, 488), odd: troubled},
		{name: "200-and-a-heavy", rooms: slices.Repeat([]room{usual}, 200), odd: heavy, watched: true},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.Run("framerail", func(b *testing.B) { roomsRun(b, roomFramerail(c.config), c.rooms, c.odd, c.watched) })
			b.Run("ticker", func(b *testing.B) { roomsRun(b, roomTicker, c.rooms, c.odd, c.watched) })
		})
	}
}

// BenchmarkShortLife measures the CPU time of 200 frames of three stages, from New to Close.
func BenchmarkShortLife(b *testing.B) {
	const frames = 200
	for _, each := range []time.Duration{200 * time.Nanosecond, 2 * time.Microsecond} {
		r := roomOf(3, each)
		build := func() *pipeline.Pipeline {
			p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: frames})
			for i, name := range []string{"move", "collide", "score"} {
				p.Add(name, stage.Func(func(*stage.Frame) error { r[i](); return nil }))
			}
			return p
		}
		run := func(b *testing.B, name string, life func()) {
			b.Run(name, func(b *testing.B) {
				cpu := schedCPUTime()
				for b.Loop() {
					life()
				}
				b.ReportMetric(float64(schedCPUTime()-cpu)/float64(b.N), "ns/op")
			})
		}
		b.Run(fmt.Sprint(each.Nanoseconds(), "ns-stages"), func(b *testing.B) {
			run(b, "framerail", func() { schedCheck(b, build().Run(b.Context())) })
			run(b, "framerail-step", func() {
				p := build()
				for range frames {
					schedCheck(b, p.Step())
				}
				schedCheck(b, p.Close())
			})
			run(b, "serial", func() {
				for range frames {
					for _, do := range r {
						do()
					}
				}
			})
		})
	}
}
