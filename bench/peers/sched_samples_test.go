//go:build unix

package peers

import (
	"flag"
	"math"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/peers/internal/native"
	"github.com/framerail/framerail/internal/clock"
)

// schedSamples collects latencies for the benchmark's time, after a warm-up. A
// benchmark that uses it ignores b.N, and is long enough to be run only once.
type schedSamples struct {
	period        time.Duration
	warmup, count int
	seen          int

	latencies    []time.Duration
	firstDue     time.Duration
	periods      int // from the first due time to the last, lost ticks included
	elapsed, cpu time.Duration
}

// schedNewSamples plans one sample in each period.
func schedNewSamples(period time.Duration) *schedSamples {
	length, _ := time.ParseDuration(flag.Lookup("test.benchtime").Value.String()) // 0 for "5x"
	count := max(int(length/period)+1, 10)
	return &schedSamples{period: period, warmup: schedWarmup(count), count: count, latencies: make([]time.Duration, 0, count)}
}

func (s *schedSamples) total() int { return s.warmup + s.count }

func (s *schedSamples) wanted() bool { return s.seen < s.total() }

// add records something that was due at one time and done at another.
func (s *schedSamples) add(due, done time.Duration) {
	if s.seen++; s.seen > s.warmup && s.seen <= s.total() {
		s.latencies = append(s.latencies, done-due)
	}
	switch s.seen {
	case s.warmup:
		s.firstDue, s.elapsed, s.cpu = due, clock.Now(), schedCPUTime()
	case s.total():
		s.periods = int((due - s.firstDue).Round(s.period) / s.period)
		s.elapsed, s.cpu = clock.Now()-s.elapsed, schedCPUTime()-s.cpu
	}
}

func (s *schedSamples) takeNative(report native.Report) {
	s.latencies, s.periods, s.elapsed, s.cpu = report.Latencies, s.count, report.Elapsed, report.CPU
}

func (s *schedSamples) reportLatency(b *testing.B) {
	if len(s.latencies) < s.count {
		b.Fatalf("%d samples, want %d", len(s.latencies), s.count)
	}
	slices.Sort(s.latencies)
	nearestRank := func(share float64) float64 {
		return float64(s.latencies[int(math.Ceil(share*float64(len(s.latencies))))-1])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(nearestRank(0.5), "p50-ns")
	b.ReportMetric(nearestRank(0.99), "p99-ns")
}

// reportCPU counts one busy CPU as 100%.
func (s *schedSamples) reportCPU(b *testing.B) {
	b.ReportMetric(100*float64(s.cpu)/float64(s.elapsed), "cpu-%")
}

// reportMissed counts the ticks that were lost, or not done when the next was due.
func (s *schedSamples) reportMissed(b *testing.B) {
	onTime := 0
	for _, latency := range s.latencies {
		if latency <= s.period {
			onTime++
		}
	}
	b.ReportMetric(100*(1-float64(onTime)/float64(max(s.periods, len(s.latencies)))), "missed-%")
}

func schedCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
