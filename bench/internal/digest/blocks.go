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

// blocks keeps the latency and stage times of frames spread evenly over the run:
// one at random from each stretch, so that a periodic stage cannot hide between them.
type blocks struct {
	cells    []float32 // rows of the latency and then each stage's time
	width    int
	stretch  uint64 // frames for one row
	at, pick uint64 // places in the current stretch
}

func newBlocks(stages int) blocks {
	width := stages + 1
	rows := min(maxRows, max(64, maxCells/width)) &^ 1
	return blocks{cells: make([]float32, 0, rows*width), width: width, stretch: 1}
}

func (b *blocks) rows() int { return len(b.cells) / max(b.width, 1) }

func (b *blocks) add(f *frame, random *rand.Rand) {
	if b.at == b.pick {
		b.cells = append(b.cells, float32(f.End-f.Due))
		for i := range b.width - 1 {
			cell := float32(absent)
			if i < len(f.Stages) && active(&f.Stages[i]) {
				cell = float32(wall(&f.Stages[i]))
			}
			b.cells = append(b.cells, cell)
		}
	}
	if b.at++; b.at < b.stretch {
		return
	}
	if len(b.cells) == cap(b.cells) {
		rows := b.rows() / 2
		for i := range rows {
			copy(b.cells[i*b.width:][:b.width], b.cells[(2*i+random.IntN(2))*b.width:])
		}
		b.cells, b.stretch = b.cells[:rows*b.width], 2*b.stretch
	}
	b.at, b.pick = 0, random.Uint64N(b.stretch)
}

func (b *blocks) fill(run *report.Run) {
	const fewest, most, wantedRows = 8, 16, 100
	rows := b.rows()
	count := min(max(rows/wantedRows, fewest), most, rows)
	var times []time.Duration
	for block := range count {
		lo, hi := rows*block/count, rows*(block+1)/count
		times = b.column(times[:0], 0, lo, hi)
		var sum time.Duration
		for _, t := range times {
			sum += t
		}
		run.Blocks = append(run.Blocks, report.Block{Mean: sum / time.Duration(len(times)), P50: rank(times, 50), P90: rank(times, 90), P99: rank(times, 99)})
		for i := range run.Stages {
			if times = b.column(times[:0], i+1, lo, hi); len(times) > 0 {
				run.Stages[i].Blocks = append(run.Stages[i].Blocks, rank(times, 50))
			}
		}
	}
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
