package steer

import (
	"image"

	"github.com/framerail/framerail/stage/geom"
)

// Route is a line of points, and an agent's progress along it. The zero value is an empty route.
type Route struct {
	Points []geom.Vec
	Next   int // the point being approached; len(Points) once the last has been reached
}

// SetCells restarts the route through the middles of grid cells that are size wide. It reuses Points.
func (r *Route) SetCells(cells []image.Point, size float32) {
	r.Points, r.Next = r.Points[:0], 0
	for _, c := range cells {
		r.Points = append(r.Points, geom.V(float32(c.X)+0.5, float32(c.Y)+0.5).Scale(size))
	}
}

// Done reports whether the route is empty or its end has been reached.
func (r *Route) Done() bool { return r.Next >= len(r.Points) }

// Follow heads along a route, returning to its line when pushed off, and arrives at its end. A point
// counts as reached from within reach of it; keep that under half a cell on a grid path.
func (a *Agent) Follow(r *Route, reach float32) geom.Vec {
	for !r.Done() && r.passed(a.Pos, reach) {
		r.Next++
	}
	if len(r.Points) == 0 {
		return geom.Vec{}
	}
	if r.Done() {
		return a.Arrive(r.Points[len(r.Points)-1], 2*reach)
	}
	from, to := r.Points[max(r.Next-1, 0)], r.Points[r.Next]
	back := from.Sub(to)
	// Aim a little ahead of the nearest point of the leg.
	behind := min(max(a.Pos.Sub(to).Dot(back.Unit())-2*reach, 0), back.Len())
	want := a.Seek(to.Add(back.Unit().Scale(behind)))
	if r.Next == len(r.Points)-1 {
		want = want.Limit(a.Arrive(to, 2*reach).Len())
	}
	return want
}

// passed reports whether pos is at the next point, or has been carried on to the leg after it.
func (r *Route) passed(pos geom.Vec, reach float32) bool {
	offset := pos.Sub(r.Points[r.Next])
	if r.Next+1 < len(r.Points) {
		leg := r.Points[r.Next+1].Sub(r.Points[r.Next])
		offset = offset.Sub(leg.Unit().Scale(min(max(offset.Dot(leg.Unit()), 0), leg.Len())))
	}
	return offset.LenSq() <= reach*reach
}
