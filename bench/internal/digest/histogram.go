package digest

import (
	"math"
	"math/bits"
	"time"

	"github.com/framerail/framerail/bench/report"
)

// Times from 2^longest ns, which is 73 minutes, share the last cell. The sum and the maximum stay exact.
const longest = 42

// precision is how many bits of a time, after its first, a histogram tells apart.
type precision uint8

const (
	fine   precision = 10 // within 0.1%
	medium precision = 7  // 0.8%
	coarse precision = 4  // 6%
)

func (p precision) cells() int { return (longest + 1 - int(p)) << p }

func (p precision) cell(d time.Duration) int {
	shift := bits.Len64(uint64(d) >> (p + 1))
	return shift<<p + int(d>>shift)
}

// top returns the longest time in a cell.
func (p precision) top(cell int) time.Duration {
	shift := max(cell>>p-1, 0)
	return time.Duration(cell-shift<<p+1)<<shift - 1
}

// histogram has HdrHistogram's layout. That library takes three times as long to add a time, and a
// pass over every cell for each percentile, which would hold up frames while a report is made.
type histogram struct {
	pages     []*page // nil where no time has fallen
	count     uint64
	sum, max  time.Duration
	precision precision
}

const pageCells = 64

type page [pageCells]uint64

func newHistogram(p precision, reserve bool) histogram {
	h := histogram{pages: make([]*page, (p.cells()+pageCells-1)/pageCells), precision: p}
	if reserve {
		all := make([]page, len(h.pages))
		for i := range all {
			h.pages[i] = &all[i]
		}
	}
	return h
}

func (h *histogram) add(d time.Duration) {
	d = max(d, 0)
	h.count, h.sum, h.max = h.count+1, h.sum+d, max(h.max, d)
	cell := uint(h.precision.cell(min(d, 1<<longest-1)))
	if h.pages[cell/pageCells] == nil {
		h.pages[cell/pageCells] = new(page)
	}
	h.pages[cell/pageCells][cell%pageCells]++
}

// ranks finds rising percentiles in one pass.
type ranks struct {
	*histogram
	next   int    // the first cell not yet passed
	passed uint64 // the samples before it
}

// at returns the sample of the nearest rank for a share given in millionths.
func (r *ranks) at(millionths uint64) time.Duration {
	rank := max((r.count*millionths+999_999)/1_000_000, 1)
	if rank >= r.count {
		return r.max
	}
	next, passed := r.next, r.passed
	for ; passed < rank; next++ {
		if page := r.pages[next/pageCells]; page != nil {
			passed += page[next%pageCells]
		}
	}
	r.next, r.passed = next, passed
	return min(r.precision.top(next-1), r.max)
}

func (h *histogram) distribution() report.Distribution {
	r := ranks{histogram: h}
	return report.Distribution{Count: h.count, Sum: h.sum, Max: h.max, P50: r.at(500_000), P90: r.at(900_000), P99: r.at(990_000), P999: r.at(999_000)}
}

// curve returns ten percentiles for each further nine, as far as there are samples.
func (h *histogram) curve() (curve []report.Percentile) {
	r := ranks{histogram: h}
	for step := 0; step <= 60 && h.count > 0; step++ {
		rest := math.Pow(10, -float64(step)/10)
		millionths := uint64(math.Round(1e6 * (1 - rest)))
		curve = append(curve, report.Percentile{Percent: float64(millionths) / 1e4, Latency: r.at(millionths)})
		if rest*float64(h.count) < 1 {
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
