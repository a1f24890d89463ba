package physics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/framerail/framerail/physics/internal/broad"
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// Query says which shapes a search sees. The zero Query sees every solid one.
// Searches only read the world, so any number may run at once between steps.
type Query struct {
	Ignore  uint32 // skips shapes that have any of these category bits
	Skip    Body   // skips this body, such as the one that is looking
	Sensors bool   // sees sensors too
}

// A sieve is a Query with its body looked up.
type sieve struct {
	ignore  uint32
	skip    int32
	sensors bool
}

func (g *graph) sieve(q Query) sieve {
	s := sieve{ignore: q.Ignore, sensors: q.Sensors}
	if q.Skip != (Body{}) {
		s.skip = g.lookUp(q.Skip)
	}
	return s
}

func (v sieve) passes(s *shape) bool {
	return s.filter.bits()&v.ignore == 0 && s.body != v.skip && (v.sensors || !s.sensor)
}

// RayHit is where a cast met a shape.
type RayHit struct {
	Found bool
	Part
	Point, Normal geom.Vec // on the shape's surface
	Fraction      float32  // of the way along the cast
}

// castRay reports each hit to found, which returns how far to go on looking.
func (sp *space) castRay(op string, from, to geom.Vec, q Query, found func(RayHit) float32) error {
	var c checker
	c.position("the start", from)
	if c.position("the end", to); c.err != nil {
		return c.result(op)
	}
	ray, sieve := broad.Ray{Origin: from, Delta: to.Sub(from), Limit: 1}, sp.sieve(q)
	visit := func(id int32) {
		s := sp.shape(id)
		if !sieve.passes(s) {
			return
		}
		at := sp.body(s.body).origin()
		if t, normal, ok := s.hull.Ray(at.Local(from), at.Rot.Inverse().Apply(ray.Delta), ray.Limit); ok {
			ray.Limit = found(RayHit{true, sp.part(s), from.Lerp(to, t), at.Rot.Apply(normal), t})
		}
	}
	sp.fixed.Cast(&ray, visit)
	sp.dynamic.Cast(&ray, visit)
	return nil
}

// CastRay returns the first shape on the line between two points. It does not
// see a shape that the line starts inside.
func (w *World) CastRay(from, to geom.Vec, q Query) (first RayHit, err error) {
	err = w.castRay("CastRay", from, to, q, func(hit RayHit) float32 {
		first = hit
		return hit.Fraction
	})
	return first, err
}

// CastRayAll appends to hits every shape on the line, nearest first.
func (w *World) CastRayAll(hits []RayHit, from, to geom.Vec, q Query) ([]RayHit, error) {
	start := len(hits)
	err := w.castRay("CastRayAll", from, to, q, func(hit RayHit) float32 {
		hits = append(hits, hit)
		return 1
	})
	slices.SortStableFunc(hits[start:], func(a, b RayHit) int { return cmp.Compare(a.Fraction, b.Fraction) })
	return hits, err
}

// CastShape returns the first shape that s would strike if it were placed by
// at and then moved. It does not see what s already overlaps by more than 2 cm.
func (w *World) CastShape(s Shape, at geom.Transform, move geom.Vec, q Query) (first RayHit, err error) {
	hull, err := queryHull("CastShape", &s, at, move)
	if err != nil {
		return first, err
	}
	bounds, sieve := hull.Bounds(at), w.sieve(q)
	ray := broad.Ray{Origin: bounds.Center(), Delta: move, Pad: bounds.Size().Scale(0.5), Limit: 1}
	visit := func(id int32) {
		target := w.shape(id)
		if !sieve.passes(target) {
			return
		}
		origin := w.body(target.body).origin()
		sweep := collide.Sweep{Start: collide.Relative(origin, at), Move: origin.Rot.Inverse().Apply(move)}
		if t, point, normal := collide.Cast(&target.hull, &hull, &sweep, ray.Limit); t < ray.Limit {
			ray.Limit, first = t, RayHit{true, w.part(target), origin.Apply(point), origin.Rot.Apply(normal), t}
		}
	}
	w.fixed.Cast(&ray, visit)
	w.dynamic.Cast(&ray, visit)
	return first, nil
}

func queryHull(op string, s *Shape, at geom.Transform, move geom.Vec) (collide.Hull, error) {
	var c checker
	c.transform(at)
	c.position("the move", move)
	hull, err := s.hull()
	if err != nil {
		return hull, fmt.Errorf("physics: %s: %w", op, err)
	}
	return hull, c.result(op)
}

// search appends the parts near box that pass the test, by body and shape, each once.
func (sp *space) search(parts []Part, box geom.Rect, q Query, test func(int32, *shape, geom.Transform) bool) []Part {
	start, sieve := len(parts), sp.sieve(q)
	visit := func(id int32) bool {
		if s := sp.shape(id); sieve.passes(s) && test(id, s, sp.body(s.body).origin()) {
			parts = append(parts, sp.part(s))
		}
		return true
	}
	sp.fixed.Query(box, visit)
	sp.dynamic.Query(box, visit)
	return sortParts(parts, start)
}

// sortParts orders those from start on, and drops repeats.
func sortParts(parts []Part, start int) []Part {
	slices.SortFunc(parts[start:], func(a, b Part) int {
		if a.Body.Index != b.Body.Index {
			return int(a.Body.Index) - int(b.Body.Index)
		}
		return a.Shape - b.Shape
	})
	return parts[:start+len(slices.Compact(parts[start:]))]
}

// AtPoint appends to parts every shape that contains p.
func (w *World) AtPoint(parts []Part, p geom.Vec, q Query) ([]Part, error) {
	var c checker
	if c.position("the point", p); c.err != nil {
		return parts, c.result("AtPoint")
	}
	return w.search(parts, geom.Rect{Min: p, Max: p}, q, func(_ int32, s *shape, at geom.Transform) bool {
		_, distance := s.hull.Distance(at.Local(p))
		return distance <= 0
	}), nil
}

// InBox appends to parts every shape that overlaps box. It tests the shapes
// themselves, not their bounds.
func (w *World) InBox(parts []Part, box geom.Rect, q Query) ([]Part, error) {
	var c checker
	c.position("Min", box.Min)
	c.position("Max", box.Max)
	if c.that(box.Min.X <= box.Max.X && box.Min.Y <= box.Max.Y, "Min exceeds Max; swap them"); c.err != nil {
		return parts, c.result("InBox")
	}
	at := geom.Transform{Pos: box.Center(), Rot: geom.Rot{Cos: 1}}
	hull := collide.Box(box.Size().Scale(0.5), geom.Transform{Rot: at.Rot}, 0)
	return w.search(parts, box, q, func(id int32, s *shape, origin geom.Transform) bool {
		inside := box.Contains(w.box(id).Min) && box.Contains(w.box(id).Max)
		return inside || collide.Overlap(&s.hull, &hull, collide.Relative(origin, at))
	}), nil
}

// Overlapping appends to parts every shape that s overlaps when placed by at.
func (w *World) Overlapping(parts []Part, s Shape, at geom.Transform, q Query) ([]Part, error) {
	hull, err := queryHull("Overlapping", &s, at, geom.Vec{})
	if err != nil {
		return parts, err
	}
	return w.search(parts, hull.Bounds(at), q, func(_ int32, s *shape, origin geom.Transform) bool {
		return collide.Overlap(&s.hull, &hull, collide.Relative(origin, at))
	}), nil
}
