package collide

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

// Mass describes how a hull's area is spread.
type Mass struct {
	Area     float32
	Centroid geom.Vec
	Inertia  float32 // about the centroid, at a density of 1
}

// moments sums the area and its first and second moments about one origin.
type moments struct {
	area, second float32
	first        geom.Vec
}

// add takes in a piece whose moments are given about the point at.
func (m *moments) add(at geom.Vec, piece moments) {
	m.area += piece.area
	m.first = m.first.Add(piece.first).Add(at.Scale(piece.area))
	m.second += piece.second + float32(2*at.Dot(piece.first)) + float32(piece.area*at.LenSq())
}

// Mass returns h's exact mass properties. Each edge contributes a triangle to
// the centre, a slab as thick as the radius, and the sector at its far corner.
func (h *Hull) Mass() Mass {
	r := h.Radius
	if h.Count == 1 {
		return Mass{math.Pi * r * r, h.Center, math.Pi * r * r * r * r / 2}
	}
	var sum moments
	for i := range int(h.Count) {
		from, to := h.edge(i)
		from, to = from.Sub(h.Center), to.Sub(h.Center)
		if h.Count > 2 {
			area := from.Cross(to) / 2
			sum.add(geom.Vec{}, moments{area, area * (from.LenSq() + from.Dot(to) + to.LenSq()) / 6, from.Add(to).Scale(area / 3)})
		}
		if r == 0 {
			continue
		}
		normal, next, length := h.Normals[i], h.Normals[(i+1)%int(h.Count)], to.Sub(from).Len()
		sum.add(from.Lerp(to, 0.5).Add(normal.Scale(r/2)), moments{area: length * r, second: length * r * (float32(length*length) + float32(r*r)) / 12})
		turn := geom.Rot{Cos: normal.Dot(next), Sin: Abs(normal.Cross(next))}.Radians()
		sum.add(to, moments{turn * r * r / 2, turn * r * r * r * r / 4, normal.Sub(next).Perp().Scale(r * r * r / 3)})
	}
	if sum.area == 0 {
		return Mass{Centroid: h.Center}
	}
	offset := sum.first.Scale(1 / sum.area)
	return Mass{sum.area, h.Center.Add(offset), sum.second - float32(sum.area*offset.LenSq())}
}
