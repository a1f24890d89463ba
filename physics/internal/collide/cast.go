package collide

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

// Ray returns where the ray from origin first enters h, as a fraction of
// delta no greater than limit. A ray that starts inside h misses it.
func (h *Hull) Ray(origin, delta geom.Vec, limit float32) (fraction float32, normal geom.Vec, hit bool) {
	faces := int(h.Count)
	switch {
	case h.Count == 1:
		faces = 0
	case h.OneSided:
		faces = 1
	}
	for i, n := range h.Normals[:faces] {
		from, to := h.edge(i)
		height, descent := n.Dot(origin.Sub(from))-h.Radius, -n.Dot(delta)
		if height < 0 || descent <= 0 || height > limit*descent {
			continue
		}
		// The tolerance closes the cracks that rounding opens between edges.
		const tolerance = Slop / 100
		t, tangent := height/descent, n.Perp()
		if p := origin.Add(delta.Scale(t)); tangent.Dot(p.Sub(from)) >= -tolerance && tangent.Dot(p.Sub(to)) <= tolerance {
			return t, n, true
		}
	}
	if h.Radius == 0 || delta.LenSq() == 0 {
		return 0, normal, false
	}
	for _, v := range h.Vertices[:h.Count] {
		// Measuring from the point of closest approach keeps long rays precise.
		closest := v.Sub(origin).Dot(delta) / delta.LenSq()
		miss := origin.Sub(v).Add(delta.Scale(closest))
		if chord := float32(h.Radius*h.Radius) - miss.LenSq(); chord >= 0 {
			back := float32(math.Sqrt(float64(chord / delta.LenSq())))
			if t := closest - back; t >= 0 && t <= limit {
				limit, normal, hit = t, miss.Sub(delta.Scale(back)).Unit(), true
			}
		}
	}
	if hit && h.Count > 1 {
		_, distance := h.Distance(origin)
		hit = distance >= 0
	}
	return limit, normal, hit
}

// A Sweep is a body's motion over a step: its centre of mass moves in a line
// while it turns at a steady rate.
type Sweep struct {
	Start geom.Transform // of the centre of mass
	Move  geom.Vec
	Turn  float32  // radians
	Pivot geom.Vec // the centre of mass in the body's frame
}

// At returns the body's transform at fraction t of the sweep.
func (s *Sweep) At(t float32) geom.Transform {
	return s.origin(t, Turn(s.Start.Rot, s.Turn*t))
}

func (s *Sweep) origin(t float32, rot geom.Rot) geom.Transform {
	return geom.Transform{Pos: s.Start.Pos.Add(s.Move.Scale(t)).Sub(rot.Apply(s.Pivot)), Rot: rot}
}

// Turn returns r turned by an angle, at unit length.
func Turn(r geom.Rot, angle float32) geom.Rot {
	sq := angle * angle
	cos, sin := 1+float32(sq*(-1./2+float32(sq*(1./24-float32(sq*(1./720)))))), angle+float32(angle*sq*(-1./6+float32(sq*(1./120-float32(sq*(1./5040))))))
	if sq > 0.25 { // the series is no longer exact
		by := geom.Angle(angle)
		cos, sin = by.Cos, by.Sin
	}
	c, s := float32(r.Cos*cos)-float32(r.Sin*sin), float32(r.Sin*cos)+float32(r.Cos*sin)
	scale := 1.5 - float32(0.5*(float32(c*c)+float32(s*s))) // one Newton step, since the length is near 1 already
	return geom.Rot{Cos: c * scale, Sin: s * scale}
}

// Clears is a quick test: it reports whether a face of h keeps a body that fits
// within radius of its centre of mass away throughout the sweep.
func (h *Hull) Clears(sweep *Sweep, radius float32) bool {
	radius += h.Radius
	for i, n := range h.Normals[:h.Count] {
		if height := n.Dot(sweep.Start.Pos.Sub(h.Vertices[i])); height > radius && height+n.Dot(sweep.Move) > radius {
			return true
		}
	}
	return false
}

// Impact returns the fraction of the sweep at which b strikes the fixed hull
// a, or limit if it does not do so sooner. The sweep is in a's frame, and the thickness is b's.
func Impact(a, b *Hull, thickness float32, sweep *Sweep, limit float32) float32 {
	start := sweep.origin(0, sweep.Start.Rot)
	if a.OneSided && a.Behind(start.Apply(b.Center)) || grazes(a, b, thickness, start, sweep) {
		return limit
	}
	// Stopping a little inside a lets b skim a floor of many pieces.
	if t := advance(a, b, sweep, min(Slop, (thickness+a.Radius)/4), limit); t > 0 {
		return t
	}
	// They already touch, so the solver has them, but only at the points that it knows of. If b swung another
	// corner far through a thin wall, no contact could tell which way is out.
	var m Manifold
	Separate(a, b, sweep.At(0), &m)
	limit = advance(a, b, sweep, max(float32(thickness/2)+Slop, Slop/2-m.Separation), limit)
	// A wall may be too thin for that depth ever to be reached, so keep b's middle from crossing too.
	core := Circle(b.Center, thickness/4)
	if t := advance(a, &core, sweep, 0, limit); t > 0 {
		return t
	}
	// Even its middle touches, as when a spinning plank has been stopped once and
	// the contact has only changed its spin. It must not head through.
	from := sweep.At(0).Apply(b.Center)
	if _, _, crosses := a.Ray(from, sweep.At(1).Apply(b.Center).Sub(from), 1); crosses && thickness > 0 {
		return 0
	}
	return limit
}

// grazes reports whether b goes so little way past the nearest face of a that a contact can deal with it.
func grazes(a, b *Hull, thickness float32, start geom.Transform, sweep *Sweep) bool {
	if a.Count == 1 {
		return false
	}
	face, _ := a.nearestFace(start.Apply(b.Center))
	end, normal := sweep.At(1), a.Normals[face]
	before, after := start.Rot.Inverse().Apply(normal), end.Rot.Inverse().Apply(normal)
	first, last, reach := float32(huge), float32(huge), float32(0)
	for _, v := range b.Vertices[:b.Count] {
		first, last, reach = min(first, before.Dot(v)), min(last, after.Dot(v)), max(reach, Abs(v.X-sweep.Pivot.X)+Abs(v.Y-sweep.Pivot.Y))
	}
	surface := normal.Dot(a.Vertices[face]) + a.Radius + b.Radius
	first, last = first+normal.Dot(start.Pos)-surface, last+normal.Dot(end.Pos)-surface
	bulge, depth := float32(reach*sweep.Turn*sweep.Turn/8), thickness/4 // of an arc beyond its chord
	if first < -Slop {
		depth = thickness / 2
	}
	return min(first, last)-bulge > -depth
}

// Meets reports whether b touches a at any time in the sweep.
func Meets(a, b *Hull, sweep *Sweep) bool {
	return advance(a, b, sweep, min(Slop, (a.Thickness()+b.Thickness())/4), 1) < 1
}

// advance moves b until it is depth inside a, by Mirtich's conservative
// advancement: no point of b can close a gap faster than a known bound.
func advance(a, b *Hull, sweep *Sweep, depth, limit float32) (t float32) {
	spin := float32(Abs(sweep.Turn) * b.Reach(sweep.Pivot))
	var m Manifold
	for range 64 {
		Separate(a, b, sweep.At(t), &m)
		gap, closing := m.Separation+depth, spin-m.Normal.Dot(sweep.Move)
		if gap < Slop/10 {
			return t
		}
		if gap >= closing*(limit-t) {
			return limit
		}
		t += gap / closing
	}
	return t
}

// Cast returns the fraction of a straight sweep at which b touches a, or limit
// if it does not do so sooner, is only grazing a, or is in it already by more
// than a resting body sinks.
func Cast(a, b *Hull, sweep *Sweep, limit float32) (t float32, point, normal geom.Vec) {
	var m Manifold
	if Separate(a, b, sweep.At(0), &m); m.Separation < -Margin {
		return limit, point, normal
	}
	t = advance(a, b, sweep, 0, limit)
	if Collide(a, b, sweep.At(t), &m); m.Count == 0 || m.Normal.Dot(sweep.Move) > -Slop/10 {
		return limit, point, normal
	}
	if m.Count == 2 && m.Gaps[1] < m.Gaps[0] {
		return t, m.Points[1], m.Normal
	}
	return t, m.Points[0], m.Normal
}
