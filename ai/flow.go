package ai

import (
	"image"
	"math"

	"github.com/framerail/framerail/ai/internal/flood"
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
	stamp   uint64  // as a grid's
	sources []int32 // the goals' cells, where open
	flood   flood.Field
}

// NewFlowField returns a field that leads to the nearest of the goals. Blocked and outside goals
// attract nothing.
func NewFlowField(g *Grid, goals ...image.Point) *FlowField {
	f := &FlowField{grid: g}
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

func (f *FlowField) fill() {
	g := f.grid
	f.version, f.stamp, f.sources = g.version, newStamp(), f.sources[:0]
	for _, goal := range f.goals {
		if g.At(goal) != Blocked {
			f.sources = append(f.sources, g.m.Cell(goal))
		}
	}
	f.flood.Fill(g.m, f.sources, g.weighted == 0)
}

// Next returns the cell to go to from p: p itself on a goal. It returns false if p reaches no goal.
func (f *FlowField) Next(p image.Point) (image.Point, bool) {
	if !f.grid.m.Contains(p) {
		return p, false
	}
	step := f.flood.Step[f.grid.m.Cell(p)]
	if step >= flood.Arrived {
		return p, step == flood.Arrived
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
	return float64(f.flood.Cost[f.grid.m.Cell(p)]) / (2 * terrain.Straight)
}
