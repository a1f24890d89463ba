package ai

import (
	"image"
	"math"

	"github.com/framerail/framerail/ai/internal/terrain"
	"github.com/framerail/framerail/stage/geom"
)

// line walks the cells that the segment between two cells' centres passes through.
type line struct {
	at, step, span image.Point
	lead           int // negative if the segment next crosses a column's edge, positive a row's, 0 both
}

func newLine(from, to image.Point) line {
	step := terrain.Heading(from, to)
	span := image.Pt((to.X-from.X)*step.X, (to.Y-from.Y)*step.Y)
	return line{from, step, span, span.Y - span.X}
}

// advance enters the next cell, and returns the step taken.
func (l *line) advance() (step image.Point) {
	lead := l.lead
	if lead <= 0 {
		step.X, l.lead = l.step.X, l.lead+2*l.span.Y
	}
	if lead >= 0 {
		step.Y, l.lead = l.step.Y, l.lead-2*l.span.X
	}
	l.at = l.at.Add(step)
	return step
}

// Visible reports whether the segment between two cells' centres touches no blocked cell, not even
// at a corner. It gives the same answer from either end.
func (g *Grid) Visible(from, to image.Point) bool {
	if g.At(from) == Blocked || g.At(to) == Blocked {
		return false
	}
	for l := newLine(from, to); l.at != to; {
		moves := g.m.Moves[g.m.Cell(l.at)]
		if moves>>terrain.Direction(l.advance())&1 == 0 {
			return false
		}
	}
	return true
}

// Fits reports whether a square that reaches radius from its middle can go straight from one
// position to another without overlapping a blocked cell, in a world where cells are one unit wide.
func (g *Grid) Fits(from, to geom.Vec, radius float32) bool {
	if !g.m.Contains(CellAt(from)) || !g.m.Contains(CellAt(to)) || !(radius >= 0 && radius <= MaxSide) {
		return false
	}
	if from.Y > to.Y {
		from, to = to, from
	}
	floor := func(x float32) int { return int(math.Floor(float64(x))) }
	for y := floor(from.Y - radius); float32(y) < to.Y+radius || y == floor(from.Y); y++ {
		// The stretch of the line on which the square is in this row.
		a, b := from, to
		if rise := to.Y - from.Y; rise > 0 {
			a = from.Lerp(to, min(max((float32(y)-radius-from.Y)/rise, 0), 1))
			b = from.Lerp(to, min(max((float32(y+1)+radius-from.Y)/rise, 0), 1))
		}
		left, right := min(a.X, b.X)-radius, max(a.X, b.X)+radius
		for x := floor(left); float32(x) < right || x == floor(left); x++ {
			if g.At(image.Pt(x, y)) == Blocked {
				return false
			}
		}
	}
	return true
}

// Smooth drops, in place, the turns of a path that a straight line can skip, leaving legs at any
// angle. Each new leg is Visible, and the path's Cost does not rise.
func (g *Grid) Smooth(path *Path) { g.SmoothWide(path, 0) }

// SmoothWide is Smooth for a body: each new leg also Fits a square that reaches radius cells from its middle.
func (g *Grid) SmoothWide(path *Path, radius float32) {
	if len(path.Points) < 3 {
		return
	}
	kept := path.Points[:2]
	for _, next := range path.Points[2:] {
		for len(kept) >= 2 && g.canSkip(kept[len(kept)-2], kept[len(kept)-1], next, radius) {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, next)
	}
	*path = Path{Points: kept}
	for i, to := range kept[1:] {
		path.Length += distance(kept[i], to)
		path.Cost += g.lineCost(kept[i], to)
	}
}

func (g *Grid) canSkip(from, via, to image.Point, radius float32) bool {
	const rounding = 1e-9
	return g.Visible(from, to) && (radius <= 0 || g.Fits(Center(from), Center(to), radius)) &&
		(g.weighted == 0 || g.lineCost(from, to) <= g.lineCost(from, via)+g.lineCost(via, to)+rounding)
}

// lineCost sums each cell's cost times the length of the segment inside it.
func (g *Grid) lineCost(from, to image.Point) float64 {
	if g.weighted == 0 {
		return distance(from, to)
	}
	var mean, entered float64
	for l := newLine(from, to); l.at != to; {
		cell := l.at
		step := l.advance()
		// The share of the segment that lies before the edge just crossed.
		var left float64
		if step.X != 0 {
			left = (float64((cell.X-from.X)*step.X) + 0.5) / float64(l.span.X)
		} else {
			left = (float64((cell.Y-from.Y)*step.Y) + 0.5) / float64(l.span.Y)
		}
		mean += float64((left - entered) * float64(g.At(cell)))
		entered = left
	}
	return (mean + float64((1-entered)*float64(g.At(to)))) * distance(from, to)
}

func distance(a, b image.Point) float64 {
	d := b.Sub(a)
	return math.Sqrt(float64(d.X*d.X + d.Y*d.Y))
}

// Slide returns where a point that moves from one position toward another stops, in a world where
// cells are one unit wide. It moves along X and then along Y, so it slides along walls and never
// passes through one. A point that starts in a blocked cell may leave it.
func (g *Grid) Slide(from, to geom.Vec) geom.Vec {
	cell := CellAt(from)
	if !to.Finite() || !g.m.Contains(cell) {
		return from
	}
	to.X = g.slide(cell, image.Pt(1, 0), cell.X, to.X)
	cell.X = int(to.X)
	to.Y = g.slide(cell, image.Pt(0, 1), cell.Y, to.Y)
	return to
}

// slide moves along one axis from a cell, which is the at-th on that axis, toward a coordinate.
func (g *Grid) slide(cell, axis image.Point, at int, to float32) float32 {
	for ; to >= float32(at+1); at++ {
		if cell = cell.Add(axis); g.At(cell) == Blocked {
			return math.Nextafter32(float32(at+1), 0)
		}
	}
	for ; to < float32(at); at-- {
		if cell = cell.Sub(axis); g.At(cell) == Blocked {
			return float32(at)
		}
	}
	return to
}
