package ai

import (
	"image"
	"math"
	"math/bits"

	"github.com/framerail/framerail/ai/internal/terrain"
	"github.com/framerail/framerail/stage/geom"
)

// FlowField holds, for every cell, the first step of a cheapest path to the nearest of some goals.
// One field serves a crowd of any size. Any number of goroutines may read it at once; Aim and Update
// need it to themselves.
type FlowField struct {
	grid    *Grid
	goals   []image.Point
	version uint64  // of the grid, when the field was filled
	cost    []int64 // doubled, as in Map.StepCost
	step    []uint8 // a direction, arrived or stranded
	buckets [flowBuckets][]int32
}

const (
	arrived  = 8
	stranded = 9

	// No step costs less than a bucket's width, so a bucket's cells are final in any order, and none
	// costs more than the ring of buckets spans.
	bucketWidth = 2 * terrain.Straight
	flowBuckets = 512
)

// NewFlowField returns a field that leads to the nearest of the goals. Blocked and outside goals
// attract nothing.
func NewFlowField(g *Grid, goals ...image.Point) *FlowField {
	f := &FlowField{grid: g, cost: make([]int64, len(g.m.Cost)), step: make([]uint8, len(g.m.Cost))}
	f.Aim(goals...)
	return f
}

// Aim refills the field for other goals, reusing its memory.
func (f *FlowField) Aim(goals ...image.Point) {
	f.goals = append(f.goals[:0], goals...)
	f.fill()
}

// Update refills the field if the grid has changed since it was filled.
func (f *FlowField) Update() {
	if f.version != f.grid.version {
		f.fill()
	}
}

// fill is Dijkstra's algorithm on Dial's buckets.
func (f *FlowField) fill() {
	m, costs, steps, uniform := f.grid.m, f.cost, f.step, f.grid.weighted == 0
	f.version = f.grid.version
	for cell := range costs {
		costs[cell], steps[cell] = math.MaxInt64, stranded
	}
	for _, goal := range f.goals {
		if f.grid.At(goal) != Blocked {
			cell := m.Cell(goal)
			costs[cell], steps[cell] = 0, arrived
			f.buckets[0] = append(f.buckets[0], cell)
		}
	}
	for level, queued := int64(0), len(f.buckets[0]); queued > 0; level++ {
		bucket := &f.buckets[level%flowBuckets]
		for _, cell := range *bucket {
			cost := costs[cell]
			if cost < level*bucketWidth {
				continue // it was finished from an earlier bucket
			}
			for moves := onwardMoves(m.Moves[cell], steps[cell], uniform); moves != 0; moves &= moves - 1 {
				d := bits.TrailingZeros8(moves) & 7
				next := cell + m.Offset[d]
				through, old := cost+m.StepCost(cell, next, d), costs[next]
				if through >= old {
					continue
				}
				costs[next], steps[next] = through, uint8(d^4)
				if to := through / bucketWidth; old >= (to+1)*bucketWidth {
					f.buckets[to%flowBuckets] = append(f.buckets[to%flowBuckets], next)
					queued++
				}
			}
		}
		queued -= len(*bucket)
		*bucket = (*bucket)[:0]
	}
}

// onwardMoves returns the moves worth trying from a cell with the given step. On uniform ground a
// shortest path turns by more than 45° only to round an obstacle's tip.
func onwardMoves(moves, step uint8, uniform bool) uint8 {
	if !uniform || step == arrived {
		return moves
	}
	seen := bits.RotateLeft8(moves, -int(step)) // bit 0 leads back, bit 4 straight on
	tips := (^seen<<1&0b00000100 | ^seen>>1&0b01000000) & (step&1 - 1)
	return moves & bits.RotateLeft8(0b00111000|tips, int(step))
}

// Next returns the cell to go to from p: p itself on a goal. It returns false if p reaches no goal.
func (f *FlowField) Next(p image.Point) (image.Point, bool) {
	if !f.grid.m.Contains(p) {
		return p, false
	}
	step := f.step[f.grid.m.Cell(p)]
	if step >= arrived {
		return p, step == arrived
	}
	return p.Add(terrain.Steps[step]), true
}

// Direction returns the unit vector from a position toward the middle of the Next cell, in a world
// where cells are one unit wide. It is zero on a goal, and where no goal is reached.
func (f *FlowField) Direction(pos geom.Vec) geom.Vec {
	cell := CellAt(pos)
	if next, _ := f.Next(cell); next != cell {
		return Center(next).Sub(pos).Unit()
	}
	return geom.Vec{}
}

// Cost returns the cost of reaching the nearest goal from p, or +Inf if there is no way.
func (f *FlowField) Cost(p image.Point) float64 {
	if _, ok := f.Next(p); !ok {
		return math.Inf(1)
	}
	return float64(f.cost[f.grid.m.Cell(p)]) / (2 * terrain.Straight)
}
