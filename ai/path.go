package ai

import (
	"image"
	"iter"
	"math"
	"slices"

	"github.com/framerail/framerail/ai/internal/jump"
	"github.com/framerail/framerail/ai/internal/terrain"
	"github.com/framerail/framerail/ai/internal/weighted"
)

// Path is a way across a grid.
type Path struct {
	// Points holds the start, each turn and the goal; just one point if start and goal are the same.
	Points []image.Point
	// Length is the distance along the path, in cells.
	Length float64
	// Cost is the length weighted by the cells crossed. It is what Find minimises.
	Cost float64
}

// Cells yields every cell that the path crosses, from the start to the goal.
func (p Path) Cells() iter.Seq[image.Point] {
	return func(yield func(image.Point) bool) {
		if len(p.Points) == 0 || !yield(p.Points[0]) {
			return
		}
		for i, to := range p.Points[1:] {
			for l := newLine(p.Points[i], to); l.at != to; {
				if l.advance(); !yield(l.at) {
					return
				}
			}
		}
	}
}

// Pathfinder finds cheapest paths on a grid, in eight directions and without cutting corners.
// It is for one goroutine at a time; make one for each, on the same grid.
type Pathfinder struct {
	searcher `framerail:"-"`
	work     int
}

type searcher struct {
	grid  *Grid
	build int // of the grid's index, as jumps last saw it
	jumps jump.Search
	cells weighted.Search
	route []image.Point // goal first
	found Path          // Find's result before it is copied
}

// NewPathfinder returns a Pathfinder that follows g as it changes. The first one on a grid builds
// the index that they all share.
func NewPathfinder(g *Grid) *Pathfinder {
	g.needIndex()
	return &Pathfinder{searcher: searcher{grid: g}}
}

// Find returns a cheapest path, which is the caller's to keep. It returns false, without a search,
// if either point is blocked or outside the grid, or if no path joins them.
func (f *Pathfinder) Find(from, to image.Point) (Path, bool) {
	if !f.FindInto(&f.found, from, to) {
		return Path{}, false
	}
	path := f.found
	path.Points = slices.Clone(path.Points)
	return path, true
}

// FindInto is Find without allocation: it reuses path.Points. On failure it leaves path empty.
func (f *Pathfinder) FindInto(path *Path, from, to image.Point) bool {
	g := f.grid
	g.needIndex()
	f.work = 1
	if g.At(from) == Blocked || g.At(to) == Blocked || !g.regions.Connected(g.m.Cell(from), g.m.Cell(to)) {
		*path = Path{Points: path.Points[:0]}
		return false
	}
	if f.build != g.builds {
		f.build = g.builds
		f.jumps.Forget()
	}
	var nodes int
	if g.jumps != nil {
		f.route, nodes = f.jumps.Route(g.jumps, f.route[:0], from, to)
		f.work += linkWork + nodes
		path.trace(f.route)
	}
	// No cell is cheaper than Open, so a shortest path that meets nothing dearer is also a cheapest.
	if g.jumps == nil || g.weighted > 0 && g.surcharge(*path) > 0 {
		f.route, nodes = f.cells.Route(g.cells, f.route[:0], from, to)
		f.work += nodes
		path.trace(f.route)
		path.Cost += g.surcharge(*path)
	}
	return true
}

// linkWork stands for the time that a search takes to link its ends to the index.
const linkWork = 16

// Work returns the effort of the last search, roughly the nodes it expanded. It is the same on
// every run and machine, so it can ration searches without making a game depend on the clock.
func (f *Pathfinder) Work() int { return f.work }

// trace sets p to a route that is given from the goal backward, taking diagonal steps first.
func (p *Path) trace(route []image.Point) {
	at, points := route[len(route)-1], p.Points[:0]
	points = append(points, at)
	var heading image.Point
	var straights, diagonals int
	extend := func(step image.Point, count int) {
		if at = at.Add(step.Mul(count)); step == heading {
			points = points[:len(points)-1]
		}
		points, heading = append(points, at), step
	}
	for i := len(route) - 2; i >= 0; i-- {
		d, step := route[i].Sub(at), terrain.Heading(at, route[i])
		across, down := d.X*step.X, d.Y*step.Y
		if n := min(across, down); n > 0 {
			extend(step, n)
			diagonals, step = diagonals+n, terrain.Heading(at, route[i])
		}
		if n := max(across-down, down-across); n > 0 {
			extend(step, n)
			straights += n
		}
	}
	length := float64(float64(diagonals)*math.Sqrt2) + float64(straights)
	*p = Path{Points: points, Length: length, Cost: length}
}

// surcharge returns how much more than its length an unsmoothed path costs.
func (g *Grid) surcharge(p Path) float64 {
	var extra [2]int // straight, diagonal; doubled
	for i, to := range p.Points[1:] {
		d := terrain.Direction(terrain.Heading(p.Points[i], to))
		for cell, end := g.m.Cell(p.Points[i]), g.m.Cell(to); cell != end; cell += g.m.Offset[d] {
			extra[d&1] += int(g.m.Cost[cell]) + int(g.m.Cost[cell+g.m.Offset[d]]) - 2
		}
	}
	return (float64(extra[0]) + float64(float64(extra[1])*math.Sqrt2)) / 2
}
