package digest

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/framerail/framerail/bench/report"
)

const (
	maxRows  = 4096
	maxCells = 1 << 18
	absent   = -1 // a stage that did not run
)

// blocks keeps a row of times from frames spread evenly over the run: one at random
// from each stretch, so that a periodic stage cannot hide between them.
type blocks struct {
	cells    []float32
	width    int
	most     int    // cells
	stretch  uint64 // frames for one row
	at, pick uint64 // places in the current stretch
}

func newBlocks(width int, options Options) blocks {
	const leastRows = 64
	b := blocks{width: max(width, 1), stretch: 1}
	if b.most = leastRows * b.width; !options.Lean {
		b.most = (min(maxRows, max(leastRows, maxCells/b.width)) &^ 1) * b.width
		b.cells = make([]float32, 0, b.most)
	}
	return b
}

func (b *blocks) rows() int { return len(b.cells) / max(b.width, 1) }

func (b *blocks) clone() blocks { return blocks{cells: slices.Clone(b.cells), width: b.width} }

// next passes a frame, and returns the row to fill if that frame is one to keep.
func (b *blocks) next(random *rand.Rand) []float32 {
	if b.at == b.stretch {
		if len(b.cells) == b.most {
			b.halve(random)
		}
		b.at, b.pick = 0, random.Uint64N(b.stretch)
	}
	if b.at++; b.at-1 != b.pick {
		return nil
	}
	b.cells = slices.Grow(b.cells, b.width)[:len(b.cells)+b.width]
	return b.cells[len(b.cells)-b.width:]
}

func (b *blocks) halve(random *rand.Rand) {
	rows := b.rows() / 2
	for i := range rows {
		copy(b.cells[i*b.width:][:b.width], b.cells[(2*i+random.IntN(2))*b.width:])
	}
	b.cells, b.stretch = b.cells[:rows*b.width], 2*b.stretch
}

// each visits the sorted times of every block in which a column has any.
func (b *blocks) each(visit func(column int, times []time.Duration)) {
	const fewest, most, wantedRows = 8, 16, 100
	rows := b.rows()
	count := min(max(rows/wantedRows, fewest), most, rows)
	var times []time.Duration
	for block := range count {
		for column := range b.width {
			if times = b.column(times[:0], column, rows*block/count, rows*(block+1)/count); len(times) > 0 {
				visit(column, times)
			}
		}
	}
}

func (b *blocks) fillFrames(run *report.Run) {
	b.each(func(_ int, times []time.Duration) {
		var sum time.Duration
		for _, t := range times {
			sum += t
		}
		run.Blocks = append(run.Blocks, report.Block{Mean: sum / time.Duration(len(times)), P50: rank(times, 50), P90: rank(times, 90), P99: rank(times, 99)})
	})
}

func (b *blocks) fillStages(run *report.Run) {
	b.each(func(i int, times []time.Duration) {
		run.Stages[i].Blocks = append(run.Stages[i].Blocks, rank(times, 50))
	})
}

// column appends a column's times in rows lo to hi-1, and sorts them.
func (b *blocks) column(times []time.Duration, column, lo, hi int) []time.Duration {
	for row := lo; row < hi; row++ {
		if cell := b.cells[row*b.width+column]; cell != absent {
			times = append(times, time.Duration(cell))
		}
	}
	slices.Sort(times)
	return times
}

func rank(sorted []time.Duration, percent int) time.Duration {
	return sorted[(len(sorted)*percent+99)/100-1]
}
