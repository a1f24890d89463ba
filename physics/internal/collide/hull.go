// Package collide answers geometric questions about one shape or two.
//
// Every shape is a [Hull]: a convex core of one to eight vertices, grown by a
// radius. One vertex makes a circle and two a capsule or a segment, so each
// question needs one algorithm rather than one for each pair of kinds.
package collide

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/framerail/framerail/stage/geom"
)

const (
	// MaxVertices is the most corners that a hull may have.
	MaxVertices = 8
	// Slop is the length, in metres, below which geometry is noise.
	Slop = 0.005
	// Margin is the gap across which two hulls count as touching, which lets
	// the solver stop them before they overlap.
	Margin = 4 * Slop

	huge = 1e30
)

// Hull is a convex shape in its body's frame. Kernels read it as far as Vertices.
type Hull struct {
	Center geom.Vec // the mean of the vertices
	Radius float32
	Count  int16
	// OneSided marks a link of a chain, which is solid only toward Normals[0].
	OneSided  bool
	symmetric bool                  // about Center, with at most four vertices
	Vertices  [MaxVertices]geom.Vec // counter-clockwise; the spare ones repeat the first
	Normals   [MaxVertices]geom.Vec // outward, of the edge that starts at each vertex

	half          geom.Vec // a rectangle's extents along Normals[0] and Normals[1]; else zero
	before, after geom.Vec // the normals of a link's neighbours; zero at an open end
}

// finished fills in what follows from the rest.
func (h Hull) finished() Hull {
	for i := h.Count; i < MaxVertices; i++ {
		h.Vertices[i] = h.Vertices[0]
	}
	h.symmetric = h.Count <= 2 || h.half.X > 0
	return h
}

// Circle returns a disc.
func Circle(center geom.Vec, radius float32) Hull {
	return Hull{Count: 1, Radius: radius, Center: center, Vertices: [MaxVertices]geom.Vec{center}}.finished()
}

// Capsule returns the points within radius of the segment between two distinct points.
func Capsule(a, b geom.Vec, radius float32) Hull { return fromCorners(radius, a, b) }

// Link returns the link of a chain from a to b, solid on its left. Before and
// after are the points beyond its ends; at an open end they repeat a or b.
func Link(before, a, b, after geom.Vec) Hull {
	h := fromCorners(0, b, a)
	h.OneSided, h.before, h.after = true, outward(after, b), outward(a, before)
	return h
}

// Box returns the rectangle with the given half extents, placed by at.
func Box(half geom.Vec, at geom.Transform, radius float32) Hull {
	h := Hull{Count: 4, Radius: radius, Center: at.Pos, half: half}
	corner, normal := geom.V(1, -1), geom.V(1, 0)
	for i := range 4 {
		h.Vertices[i] = at.Apply(geom.V(corner.X*half.X, corner.Y*half.Y))
		h.Normals[i] = at.Rot.Apply(normal)
		corner, normal = corner.Perp(), normal.Perp()
	}
	return h.finished()
}

// Polygon returns the convex polygon whose corners are points, in any order.
// Repeated points, and points along an edge, are dropped.
func Polygon(points []geom.Vec, radius float32) (Hull, error) {
	const maxPoints = 4 * MaxVertices
	if len(points) < 3 || len(points) > maxPoints {
		return Hull{}, fmt.Errorf("it has %d points; give 3 to %d", len(points), MaxVertices)
	}
	var scratch [2 * maxPoints]geom.Vec
	corners := dropFlatCorners(wrap(points, scratch[:0]))
	if len(corners) < 3 {
		return Hull{}, errors.New("its points lie on one line; use a Segment or a Capsule")
	}
	if len(corners) > MaxVertices {
		return Hull{}, fmt.Errorf("it has %d corners; split it into polygons of at most %d", len(corners), MaxVertices)
	}
	h := fromCorners(radius, corners...)
	for _, p := range points {
		if _, depth := h.nearestFace(p); depth < -Slop {
			return Hull{}, fmt.Errorf("it is concave at %v; split it into convex polygons", p)
		}
	}
	return h, nil
}

// wrap appends the convex hull of points to out, by Andrew's monotone chain.
func wrap(points, out []geom.Vec) []geom.Vec {
	sorted := append(make([]geom.Vec, 0, 4*MaxVertices), points...)
	slices.SortFunc(sorted, func(a, b geom.Vec) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	for range 2 {
		start := len(out)
		for _, p := range sorted {
			for n := len(out); n >= start+2 && out[n-1].Sub(out[n-2]).Cross(p.Sub(out[n-2])) <= 0; n-- {
				out = out[:n-1]
			}
			out = append(out, p)
		}
		out = out[:len(out)-1]
		slices.Reverse(sorted)
	}
	return out
}

func dropFlatCorners(corners []geom.Vec) []geom.Vec {
	for i := 0; i < len(corners) && len(corners) >= 3; i++ {
		before, after := corners[(i+len(corners)-1)%len(corners)], corners[(i+1)%len(corners)]
		if outward(before, after).Dot(corners[i].Sub(before)) < Slop/10 {
			corners, i = slices.Delete(corners, i, i+1), -1
		}
	}
	return corners
}

func fromCorners(radius float32, corners ...geom.Vec) Hull {
	h := Hull{Count: int16(len(corners)), Radius: radius}
	for i, p := range corners {
		h.Vertices[i], h.Normals[i] = p, outward(p, corners[(i+1)%len(corners)])
		h.Center = h.Center.Add(p.Scale(1 / float32(len(corners))))
	}
	return h.finished()
}

func outward(from, to geom.Vec) geom.Vec { return from.Sub(to).Perp().Unit() }

// Valid reports whether a hull from elsewhere is safe to use, and lies within the given distance of its origin.
func (h *Hull) Valid(size float32) bool {
	within := func(v geom.Vec, most float32) bool { return Abs(v.X) <= most && Abs(v.Y) <= most }
	ok := h.Count >= 1 && h.Count <= MaxVertices && h.Radius >= 0 && h.Radius <= size && within(h.Center, size) && within(h.half, size) &&
		(h.half == geom.Vec{} || h.Count == 4) && (!h.OneSided || h.Count == 2) && within(h.before, 2) && within(h.after, 2)
	for i := range h.Vertices {
		ok = ok && within(h.Vertices[i], size) && within(h.Normals[i], 2)
	}
	return ok && *h == h.finished()
}

// edge returns the ends of edge i.
func (h *Hull) edge(i int) (from, to geom.Vec) {
	j := i + 1
	if j == int(h.Count) {
		j = 0
	}
	return h.Vertices[i], h.Vertices[j]
}

// nearestFace returns the face that p is farthest outside of, and how far.
func (h *Hull) nearestFace(p geom.Vec) (face int, height float32) {
	height = -huge
	for i, n := range h.Normals[:h.Count] {
		if s := n.Dot(p.Sub(h.Vertices[i])); s > height {
			face, height = i, s
		}
	}
	return face, height
}

// Distance returns the direction from h toward p, and how far outside h's
// surface p lies: a negative distance if it is inside.
func (h *Hull) Distance(p geom.Vec) (normal geom.Vec, distance float32) {
	nearest, fallback := h.Vertices[0], geom.V(0, 1)
	if h.Count > 1 {
		face, height := h.nearestFace(p)
		from, to := h.edge(face)
		along := to.Sub(from)
		t := along.Dot(p.Sub(from))
		if (height <= 0 && h.Count > 2) || (t >= 0 && t <= along.LenSq()) {
			return h.Normals[face], height - h.Radius
		}
		if nearest, fallback = from, h.Normals[face]; t > 0 {
			nearest = to
		}
	}
	away := p.Sub(nearest)
	length := away.Len()
	if length < 1e-9 {
		return fallback, -h.Radius
	}
	return away.Scale(1 / length), length - h.Radius
}

// Bounds returns the smallest box around h when its body is placed by at.
func (h *Hull) Bounds(at geom.Transform) geom.Rect {
	pad := geom.V(h.Radius, h.Radius)
	if h.symmetric {
		center, p, q := at.Apply(h.Center), at.Rot.Apply(h.Vertices[0].Sub(h.Center)), at.Rot.Apply(h.Vertices[1].Sub(h.Center))
		pad = pad.Add(geom.V(larger(p.X, q.X), larger(p.Y, q.Y)))
		return geom.Rect{Min: center.Sub(pad), Max: center.Add(pad)}
	}
	lo, hi := geom.V(huge, huge), geom.V(-huge, -huge)
	for _, v := range h.Vertices[:h.Count] {
		p := at.Apply(v)
		lo, hi = geom.V(min(lo.X, p.X), min(lo.Y, p.Y)), geom.V(max(hi.X, p.X), max(hi.Y, p.Y))
	}
	return geom.Rect{Min: lo.Sub(pad), Max: hi.Add(pad)}
}

// Reach returns the distance from p to the farthest vertex of h's core.
func (h *Hull) Reach(p geom.Vec) float32 {
	var farthest geom.Vec
	for _, v := range h.Vertices[:h.Count] {
		if d := v.Sub(p); d.LenSq() > farthest.LenSq() {
			farthest = d
		}
	}
	return farthest.Len()
}

// Width returns the length of h's shadow on a unit direction.
func (h *Hull) Width(along geom.Vec) float32 {
	lo, hi := float32(huge), float32(-huge)
	for _, v := range h.Vertices[:h.Count] {
		lo, hi = min(lo, along.Dot(v)), max(hi, along.Dot(v))
	}
	return hi - lo + float32(2*h.Radius)
}

// Thickness returns the radius of the largest circle about Center that fits in h.
func (h *Hull) Thickness() float32 {
	_, distance := h.Distance(h.Center)
	return max(-distance, 0)
}

// Abs returns the magnitude of x, without a branch.
func Abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// larger returns the greater magnitude. Those order as their bits do.
func larger(x, y float32) float32 {
	return math.Float32frombits(max(math.Float32bits(x)<<1, math.Float32bits(y)<<1) >> 1)
}

// Relative returns the transform from b's frame to a's.
func Relative(a, b geom.Transform) geom.Transform {
	c, s, d := a.Rot.Cos, a.Rot.Sin, b.Pos.Sub(a.Pos)
	return geom.Transform{
		Pos: geom.Vec{X: float32(c*d.X) + float32(s*d.Y), Y: float32(c*d.Y) - float32(s*d.X)},
		Rot: geom.Rot{Cos: float32(c*b.Rot.Cos) + float32(s*b.Rot.Sin), Sin: float32(c*b.Rot.Sin) - float32(s*b.Rot.Cos)},
	}
}
