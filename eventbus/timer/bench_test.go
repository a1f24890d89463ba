package timer

import (
	"fmt"
	"math/rand/v2"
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
