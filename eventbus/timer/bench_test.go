package timer

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"time"
)

const benchFrame = time.Second / 128

var benchSizes = []int{10, 1000, 100_000}

func BenchmarkScheduleAndStop(b *testing.B) {
	for _, n := range benchSizes {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w, timers := NewWheel[int](benchFrame), make([]Timer, n)
			var scheduling time.Duration
			for range b.N/n + 1 {
				start := time.Now()
				for i := range timers {
					timers[i] = w.After(time.Duration(uint32(i)*2654435761), i)
				}
				scheduling += time.Since(start)
				for _, timer := range timers {
					timer.Stop()
				}
			}
			b.ReportMetric(float64(scheduling)/float64((b.N/n+1)*n), "schedule-ns")
		})
	}
}

// BenchmarkRepeats times one firing, of periods that are scattered or that make ties.
func BenchmarkRepeats(b *testing.B) {
	for _, grain := range []time.Duration{1, 100 * time.Millisecond} {
		for _, n := range benchSizes {
			b.Run(fmt.Sprintf("multiples-of-%v/%d", grain, n), func(b *testing.B) {
				w := NewWheel[int](benchFrame)
				for i := range n {
					w.Every((100*time.Millisecond + rand.N(time.Second)).Truncate(grain), i)
				}
				b.ResetTimer()
				fired := 0
				for now := benchFrame; fired < b.N; now += benchFrame {
					w.Advance(now, func(time.Duration, int) { fired++ })
				}
			})
		}
	}
}

func BenchmarkAdvanceWithNothingDue(b *testing.B) {
	for _, n := range []int{0, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w, now := NewWheel[int](benchFrame), time.Duration(0)
			for i := range n {
				w.After(time.Hour, i)
			}
			for b.Loop() {
				now++
				w.Advance(now, func(time.Duration, int) {})
			}
		})
	}
}

// BenchmarkWorstCall reports the longest single calls while a million timers are
// started, replaced, fired and given back. Each is the least of its rounds, to
// leave out the machine's own pauses.
func BenchmarkWorstCall(b *testing.B) {
	worst := map[string]time.Duration{}
	for b.Loop() {
		w, timers, round := NewWheel[int](time.Millisecond), make([]Timer, 1_000_000), map[string]time.Duration{}
		repeat := func(name string, n int, call func(int)) {
			longest, last := time.Duration(0), time.Now()
			for i := range n {
				call(i)
				took := time.Since(last)
				longest, last = max(longest, took), last.Add(took)
			}
			round[name] = longest
		}
		start := func(i int) { timers[i] = w.After(rand.N(10*time.Second), i) }
		restore := debug.SetGCPercent(-1)
		repeat("schedule-µs", len(timers), start)
		repeat("replace-µs", len(timers), func(i int) { timers[i].Stop(); start(i) })
		repeat("advance-µs", 30_000, func(i int) { w.Advance(time.Duration(i)*time.Millisecond, func(time.Duration, int) {}) })
		debug.SetGCPercent(restore)
		for name, took := range round {
			worst[name] = min(took, cmp.Or(worst[name], never))
		}
	}
	for name, took := range worst {
		b.ReportMetric(float64(took.Microseconds()), name)
	}
}
