package collide

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

// Manifold says how two hulls meet, in the frame of the first.
type Manifold struct {
	Normal geom.Vec // from the first hull toward the second
	// Separation is the gap along Normal, negative for an overlap. It never
	// exceeds the true distance.
	Separation float32
	Count      int // of points; 0 if the hulls do not touch
	Points     [2]geom.Vec
	Gaps       [2]float32
}

// Collide fills m for hulls a and b, where rel takes b's frame to a's. A link
// of a chain must come first, and a circle second unless both are circles.
func Collide(a, b *Hull, rel geom.Transform, m *Manifold) {
	Separate(a, b, rel, m)
	if a.OneSided && m.Count > 0 {
		smooth(a, b, rel, m)
	}
}

// Ordered reports whether a and b may be passed to [Collide] in that order.
func Ordered(a, b *Hull) bool { return !b.OneSided && (a.Count > 1 || b.Count == 1) }

// Separate is [Collide] for hulls in either order, with links taken as plain segments.
func Separate(a, b *Hull, rel geom.Transform, m *Manifold) {
	m.Count = 0
	switch {
	case b.Count == 1:
		center := rel.Apply(b.Center)
		normal, distance := a.Distance(center)
		m.single(normal, center.Sub(normal.Scale(b.Radius)), distance-b.Radius)
	case a.Count == 1:
		normal, distance := b.Distance(rel.Local(a.Center))
		normal = rel.Rot.Apply(normal).Neg()
		m.single(normal, a.Center.Add(normal.Scale(distance)), distance-a.Radius)
	default:
		separatePolygons(a, b, rel, m)
	}
}

// single makes m one point, given where it lies on the second hull's surface.
func (m *Manifold) single(normal, onSecond geom.Vec, gap float32) {
	m.Normal, m.Separation, m.Count = normal, gap, 0
	if gap <= Margin {
		m.Count, m.Points[0], m.Gaps[0] = 1, onSecond.Sub(normal.Scale(gap/2)), gap
	}
}

// A face is an edge with its outward normal, in the first hull's frame.
type face struct {
	from, to, normal geom.Vec
}

// separatePolygons finds the face of either hull that separates them best,
// then clips the other hull's opposing edge to it.
func separatePolygons(a, b *Hull, rel geom.Transform, m *Manifold) {
	var faceA, faceB int
	var gapA, gapB float32
	switch {
	case a.half.X > 0 && b.half.X > 0:
		faceA, faceB, gapA, gapB = boxFaces(a, b, rel)
	case a.Count+b.Count == 4:
		faceA, gapA = sideOf(a, rel.Apply(b.Vertices[0]), rel.Apply(b.Vertices[1]))
		faceB, gapB = sideOf(b, rel.Local(a.Vertices[0]), rel.Local(a.Vertices[1]))
	default:
		faceA, gapA = bestFace(a, b, rel)
		faceB, gapB = bestFace(b, a, Relative(rel, geom.Transform{Rot: geom.Rot{Cos: 1}}))
	}
	// The bias keeps the choice from flickering between parallel faces.
	flip := gapB > gapA+Slop/10
	gap := gapA
	if m.Normal = a.Normals[faceA]; flip {
		gap, m.Normal = gapB, rel.Rot.Apply(b.Normals[faceB]).Neg()
	}
	radii := a.Radius + b.Radius
	if m.Separation = gap - radii; m.Separation > Margin {
		return
	}
	if flip {
		faceA = a.facing(m.Normal)
	} else {
		faceB = b.facing(rel.Rot.Inverse().Apply(m.Normal).Neg())
	}
	a0, a1 := a.edge(faceA)
	b0, b1 := b.edge(faceB)
	b0, b1 = rel.Apply(b0), rel.Apply(b1)
	if flip {
		m.clip(&face{b0, b1, m.Normal.Neg()}, a0, a1, b.Radius, a.Radius)
	} else {
		m.clip(&face{a0, a1, m.Normal}, b0, b1, a.Radius, b.Radius)
	}
	if radii == 0 && a.Count+b.Count > 4 || gap < -Slop/10 {
		return
	}
	// The face is right unless clipping took away the nearest vertex.
	if m.Count == 0 || min(m.Gaps[0], m.Gaps[1]) > m.Separation+Slop/10 {
		m.roundCorners(a0, a1, b0, b1, a.Radius, b.Radius)
	}
}

// bestFace returns the face of a that b's core is farthest outside of, and how far. It leaves out the faces that look
// away from b's middle: they cannot separate, and would push a body that is stuck in a thin wall on through it.
func bestFace(a, b *Hull, rel geom.Transform) (best int, gap float32) {
	var placed [MaxVertices]geom.Vec
	vertices := placed[:b.Count]
	for i := range vertices {
		vertices[i] = rel.Apply(b.Vertices[i])
	}
	gap = -huge
	toward := rel.Apply(b.Center).Sub(a.Center)
	for i, normal := range a.Normals[:a.Count] {
		if normal.Dot(toward) < 0 {
			continue
		}
		lowest := float32(huge)
		for _, v := range vertices {
			lowest = min(lowest, normal.Dot(v))
		}
		if s := lowest - normal.Dot(a.Vertices[i]); s > gap {
			best, gap = i, s
		}
	}
	return best, gap
}

// sideOf is bestFace for a hull of two vertices, against the edge from p to q.
func sideOf(h *Hull, p, q geom.Vec) (face int, gap float32) {
	middle, half := h.Normals[0].Dot(p.Add(q).Scale(0.5).Sub(h.Center)), h.Normals[0].Dot(p.Sub(q))/2
	return int(math.Float32bits(middle) >> 31), Abs(middle) - Abs(half)
}

// boxFaces is bestFace both ways for two rectangles, whose symmetry leaves four axes to test.
func boxFaces(a, b *Hull, rel geom.Transform) (faceA, faceB int, gapA, gapB float32) {
	axisA, axisB := a.Normals[0], rel.Rot.Apply(b.Normals[0])
	d := rel.Apply(b.Center).Sub(a.Center)
	c, s := Abs(axisA.Dot(axisB)), Abs(axisA.Cross(axisB))
	faceA, gapA = boxFace(axisA.Dot(d), axisA.Cross(d), a.half.X+float32(c*b.half.X)+float32(s*b.half.Y), a.half.Y+float32(s*b.half.X)+float32(c*b.half.Y))
	faceB, gapB = boxFace(-axisB.Dot(d), d.Cross(axisB), b.half.X+float32(c*a.half.X)+float32(s*a.half.Y), b.half.Y+float32(s*a.half.X)+float32(c*a.half.Y))
	return faceA, faceB, gapA, gapB
}

// boxFace works on bits because which face wins is unpredictable.
func boxFace(x, y, spanX, spanY float32) (int, float32) {
	gapX, gapY := Abs(x)-spanX, Abs(y)-spanY
	useY := uint32(int32(math.Float32bits(gapX-gapY)) >> 31)
	offset := math.Float32bits(x)&^useY | math.Float32bits(y)&useY
	return int(useY&1 | offset>>31<<1), max(gapX, gapY)
}

// facing returns the face whose normal is nearest to direction.
func (h *Hull) facing(direction geom.Vec) (best int) {
	if h.half.X > 0 {
		best, _ = boxFace(h.Normals[0].Dot(direction), h.Normals[0].Cross(direction), 0, 0)
		return best
	}
	if h.Count == 2 {
		return int(math.Float32bits(h.Normals[0].Dot(direction)) >> 31)
	}
	most := float32(-huge)
	for i, normal := range h.Normals[:h.Count] {
		if d := normal.Dot(direction); d > most {
			best, most = i, d
		}
	}
	return best
}

// clip sets m's points to the part of the edge from p to q that lies over ref.
// A far point is kept with a near one: the solver leaves it slack, and a
// steady count keeps warm starts valid.
func (m *Manifold) clip(ref *face, p, q geom.Vec, refRadius, edgeRadius float32) {
	tangent := ref.normal.Perp()
	width := tangent.Dot(ref.to.Sub(ref.from))
	// The edge opposes ref, so it runs backward along the tangent.
	hi, lo := tangent.Dot(p.Sub(ref.from)), tangent.Dot(q.Sub(ref.from))
	if m.Count = 0; hi < 0 || lo > width {
		return
	}
	graze := min(hi, width-lo)
	heightLo, heightHi := ref.normal.Dot(q.Sub(ref.from)), ref.normal.Dot(p.Sub(ref.from))
	if graze < Slop && refRadius+edgeRadius == 0 && skims(graze, min(width, hi-lo), heightLo, heightHi) {
		return
	}
	if span := hi - lo; span > 1e-6 {
		slope := (heightHi - heightLo) / span
		left, right := positive(-lo), positive(hi-width)
		lo, heightLo = lo+left, heightLo+float32(slope*left)
		hi, heightHi = hi-right, heightHi-float32(slope*right)
	}
	gapLo, gapHi := heightLo-refRadius-edgeRadius, heightHi-refRadius-edgeRadius
	if gapLo > Margin && gapHi > Margin {
		return
	}
	m.Count, m.Gaps[0], m.Gaps[1] = 2, gapLo, gapHi
	m.Points[0] = ref.from.Add(tangent.Scale(lo)).Add(ref.normal.Scale(refRadius + float32(gapLo/2)))
	m.Points[1] = ref.from.Add(tangent.Scale(hi)).Add(ref.normal.Scale(refRadius + float32(gapHi/2)))
}

// skims reports whether two parallel faces meet only at the tips of their
// corners, as when a box that has sunk a hair into one tile comes to the next.
// That is no contact, or the box would catch on the seam.
func skims(overlap, length, heightLo, heightHi float32) bool {
	return overlap < length/20 && Abs(heightHi-heightLo) < length/20 && min(heightLo, heightHi) > -overlap-Slop/10
}

// positive is max(x, 0) without a branch.
func positive(x float32) float32 {
	bits := math.Float32bits(x)
	return math.Float32frombits(bits &^ uint32(int32(bits)>>31))
}

// roundCorners replaces m by one point if the two edges are nearest in a
// direction that is not m's normal, as where two rounded corners meet.
func (m *Manifold) roundCorners(a0, a1, b0, b1 geom.Vec, radiusA, radiusB float32) {
	// The nearest points of two segments that do not cross: the first step is
	// right if neither clamps, and each later one corrects for a clamp.
	alongA, alongB, offset := a1.Sub(a0), b1.Sub(b0), b0.Sub(a0)
	overA, overB, overlap := 1/alongA.LenSq(), 1/alongB.LenSq(), alongA.Dot(alongB)
	var s float32
	if skew := alongA.Cross(alongB); skew != 0 {
		s = unit(offset.Cross(alongB) / skew)
	}
	t := unit((float32(s*overlap) - offset.Dot(alongB)) * overB)
	s = unit((float32(t*overlap) + offset.Dot(alongA)) * overA)
	onA, onB := a0.Add(alongA.Scale(s)), b0.Add(alongB.Scale(t))
	distance := onB.Sub(onA).Len()
	if distance < Slop/5 {
		return
	}
	normal, gap := onB.Sub(onA).Scale(1/distance), distance-radiusA-radiusB
	if m.Count == 0 || (normal.Dot(m.Normal) < 0.9999 && gap > m.Separation+Slop/10) {
		m.single(normal, onB.Sub(normal.Scale(radiusB)), gap)
	}
}

// unit limits x to [0, 1]. Floats that are not negative order as their bits do.
func unit(x float32) float32 {
	const one = 0x3f800000
	return math.Float32frombits(uint32(min(max(int32(math.Float32bits(x)), 0), one)))
}

// Behind reports whether p is on the side of a link from which it stops nothing.
func (h *Hull) Behind(p geom.Vec) bool { return h.Normals[0].Dot(p.Sub(h.Vertices[0])) < 0 }

// AtOpenEnd reports whether a contact with this normal meets a link at the end of its chain, more from the side than
// from the front.
func (h *Hull) AtOpenEnd(normal geom.Vec) bool {
	neighbour := h.after
	if h.Normals[0].Cross(normal) < 0 {
		neighbour = h.before
	}
	return neighbour == geom.Vec{} && h.Normals[0].Dot(normal) < 0.5
}

// smooth corrects m so that b meets the chain's surface and not the ends of
// its links, on which it would catch.
func smooth(link, b *Hull, rel geom.Transform, m *Manifold) {
	const tolerance = 0.01 // the sine of an angle too small to be a corner
	normal := link.Normals[0]
	if link.Behind(rel.Apply(b.Center)) {
		m.Count = 0
		return
	}
	lean := normal.Cross(m.Normal)
	if Abs(lean) < tolerance/10 && normal.Dot(m.Normal) > 0 {
		return
	}
	neighbour, side := link.after, float32(1)
	if lean < 0 {
		neighbour, side = link.before, -1
	}
	if neighbour == (geom.Vec{}) {
		return
	}
	if side*normal.Cross(neighbour) > tolerance {
		// A convex corner owns the normals between those of its two links.
		if side*neighbour.Cross(m.Normal) > 10*tolerance {
			m.Count = 0
		}
		return
	}
	// At a flat or concave corner only the link's own normal is real.
	m.Normal = normal
	p, q := b.edge(b.facing(rel.Rot.Inverse().Apply(normal).Neg()))
	m.clip(&face{link.Vertices[0], link.Vertices[1], normal}, rel.Apply(p), rel.Apply(q), 0, b.Radius)
}

// Overlap reports whether two hulls share any area.
func Overlap(a, b *Hull, rel geom.Transform) bool {
	var m Manifold
	Separate(a, b, rel, &m)
	return m.Separation < 0
}
