package steer

import (
	"image"
	"math"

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
	for r.Next = max(r.Next, 0); !r.Done() && r.passed(a.Pos, reach); {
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
	// Aim a little ahead of the nearest point of the leg, and as far as one step goes.
	speed := a.cornering(r, reach)
	ahead := float32(max(2*reach, speed*a.seconds()))
	behind := min(max(a.Pos.Sub(to).Dot(back.Unit())-ahead, 0), back.Len())
	want := a.Seek(to.Add(back.Unit().Scale(behind))).Limit(speed)
	if r.Next == len(r.Points)-1 {
		want = want.Limit(a.Arrive(to, 2*reach).Len())
	}
	if a.MaxAccel > 0 {
		// It turns before it speeds up, or it would swing wide.
		most, drift := a.MaxAccel*a.seconds(), a.Vel.Cross(want.Unit())
		spare := float32(math.Sqrt(float64(max(float32(most*most)-float32(drift*drift), 0))))
		want = want.Limit(max(a.Vel.Dot(want.Unit()), 0) + spare)
	}
	return want
}

// cornering returns the highest speed from which the agent can take every turn ahead, swinging wide by less than reach.
func (a *Agent) cornering(r *Route, reach float32) float32 {
	const wide = 0.25 // of reach
	speed, from, distance := a.MaxSpeed, a.Pos, float32(0)
	for i, to := range r.Points[r.Next:] {
		leg := to.Sub(from)
		if distance += leg.Len(); a.stoppable(distance) >= speed {
			break
		}
		if r.Next+i == len(r.Points)-1 {
			return a.stoppable(distance)
		}
		leg, next := leg.Unit(), r.Points[r.Next+i+1].Sub(to).Unit()
		sine := max(leg.Cross(next), -leg.Cross(next), 1e-6)
		if leg.Dot(next) <= 0 {
			sine = 1
		}
		speed, from = min(speed, a.stoppable(distance+wide*reach/sine)), to
	}
	return speed
}

// passed reports whether pos is at the next point, or has been carried on to a leg after it.
func (r *Route) passed(pos geom.Vec, reach float32) bool {
	from := r.Points[r.Next]
	for _, to := range r.Points[r.Next+1:] {
		offset, leg := pos.Sub(from), to.Sub(from)
		along := max(offset.Dot(leg.Unit()), 0)
		if offset.Sub(leg.Unit().Scale(along)).LenSq() > reach*reach {
			return false
		}
		if along <= leg.Len()+reach {
			return true
		}
		from = to
	}
	return pos.Sub(from).LenSq() <= reach*reach
}
