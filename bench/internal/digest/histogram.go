package digest

import (
	"math"
	"math/bits"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/framerail/framerail/bench/report"
)

// Longer times are counted as this long, since the library would refuse them.
// The sum and the maximum stay exact.
const longest = time.Hour

type histogram struct {
	counts   *hdr.Histogram
	sum, max time.Duration
}

func newHistogram(digits int) histogram {
	return histogram{counts: hdr.New(1, int64(longest), digits)}
}

func (h *histogram) add(d time.Duration) {
	d = max(d, 0)
	h.sum, h.max = h.sum+d, max(h.max, d)
	_ = h.counts.RecordValue(int64(min(d, longest)))
}

// at returns the sample of the nearest rank for a share given in millionths.
func (h *histogram) at(millionths uint64) time.Duration {
	count := uint64(h.counts.TotalCount())
	rank := (count*millionths + 999_999) / 1_000_000
	if rank >= count {
		return h.max
	}
	// The library rounds to a rank, so give it the percentage that is exactly this one.
	return min(time.Duration(h.counts.ValueAtPercentile(100*float64(max(rank, 1))/float64(count))), h.max)
}

func (h *histogram) distribution() report.Distribution {
	if h.counts == nil {
		return report.Distribution{}
	}
	return report.Distribution{
		Count: uint64(h.counts.TotalCount()), Sum: h.sum, Max: h.max,
		P50: h.at(500_000), P90: h.at(900_000), P99: h.at(990_000), P999: h.at(999_000),
	}
}

// curve returns ten percentiles for each further nine, as far as there are samples.
func (h *histogram) curve() (curve []report.Percentile) {
	for step := 0; step <= 60 && h.counts.TotalCount() > 0; step++ {
		rest := math.Pow(10, -float64(step)/10)
		millionths := uint64(math.Round(1e6 * (1 - rest)))
		curve = append(curve, report.Percentile{Percent: float64(millionths) / 1e4, Latency: h.at(millionths)})
		if rest*float64(h.counts.TotalCount()) < 1 {
			break
		}
	}
	return curve
}

// buckets counts latencies up to 1 µs, 2 µs, 4 µs and so on, for metrics systems.
type buckets [22]uint64

func (b *buckets) add(d time.Duration) {
	if i := bits.Len64(uint64(max(d-1, 0) / time.Microsecond)); i < len(b) {
		b[i]++
	}
}

func (b *buckets) report() (list []report.Bucket) {
	var frames uint64
	for i, count := range b {
		frames += count
		list = append(list, report.Bucket{UpTo: time.Microsecond << i, Frames: frames})
	}
	return list
}
