package physics

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// A shape is one hull of a body. The links of a chain share a number.
type shape struct {
	box    geom.Rect // in the broad phase: loose, so that it changes seldom
	body   int32     // 0 once removed
	filter Filter
	next   int32
	kind   Kind
	sensor bool

	pivot                 geom.Vec // the body's centre of mass
	friction, restitution float32
	reach                 float32 // from the pivot to the farthest point
	tolerance             float32 // how far a contact may drift before it is computed again
	hull                  collide.Hull
	number                int32
	density, thickness    float32
	previous              int32   // in its body's list, unless it is the first
	_                     [4]byte // to whole cache lines
}

func (w *World) part(s *shape) Part { return Part{w.body(s.body).handle(s.body), int(s.number)} }

// A staged hull has passed its checks and waits for the rest of its body to pass.
type stagedHull struct {
	collide.Hull
	first bool // of its shape
}

func (w *World) stageShape(s *Shape, kind Kind) error {
	var c checker
	c.within("Density", s.Density, 0, maxLength)
	c.within("Friction", s.Friction, 0, maxLength)
	c.within("Restitution", s.Restitution, 0, 1)
	c.that(!s.isChain() || kind != Dynamic, "a dynamic body cannot have a chain; make it Static or Kinematic, or use polygons")
	if c.err != nil {
		return c.err
	}
	if !s.isChain() {
		hull, err := s.hull()
		w.hulls = append(w.hulls, stagedHull{hull, true})
		return err
	}
	links, err := s.links()
	for i := range links {
		w.hulls = append(w.hulls, stagedHull{links[i], i == 0})
	}
	return err
}

// attachShapes gives a body the staged hulls, which came from defs.
func (w *World) attachShapes(bodyID int32, defs []Shape) {
	b, index, parts := w.body(bodyID), -1, w.indexes[bodyID]
	for i := range w.hulls {
		if w.hulls[i].first {
			index++
			b.nextShape++
		}
		def := &defs[index]
		id, s := w.shapes.take()
		*s = shape{
			body: bodyID, filter: def.Filter, next: b.shapes, kind: b.kind, sensor: def.Sensor,
			friction: def.Friction, restitution: def.Restitution, density: def.Density,
			hull: w.hulls[i].Hull, number: b.nextShape - 1, thickness: w.hulls[i].Thickness(),
		}
		s.reach = s.hull.Reach(geom.Vec{}) + s.hull.Radius
		if s.tolerance = collide.Margin / 2; s.thickness > 0 {
			s.tolerance = min(s.tolerance, s.thickness/10)
		}
		if w.shape(b.shapes).previous = id; parts != nil {
			parts[s.number] = id
		}
		b.shapes, s.box = id, b.loosen(s.hull.Bounds(b.origin()))
		w.layer(s).Insert(id, s.box)
		w.layer(s).note(s)
	}
	b.slack = 0
	w.refit()
}

// dropShape removes a shape that has no pairs.
func (w *World) dropShape(id int32) {
	s := w.shape(id)
	if b := w.body(s.body); b.shapes == id {
		b.shapes = s.next
	} else {
		w.shape(s.previous).next, w.shape(s.next).previous = s.next, s.previous
	}
	w.layer(s).Remove(id)
	s.body = 0
	w.shapes.release(id)
}

// weigh derives from a body's shapes its mass and its sizes, and keeps its
// origin where it is. The body must be out of the solver.
func (w *World) weigh(b *body) {
	origin := b.origin()
	b.mass, b.inertia, b.center = 0, 0, geom.Vec{}
	for id := b.shapes; id != 0 && b.kind == Dynamic; id = w.shape(id).next {
		s := w.shape(id)
		piece := s.hull.Mass()
		mass := piece.Area * s.density
		if s.sensor || mass == 0 {
			continue
		}
		share := mass / (b.mass + mass)
		b.inertia += piece.Inertia*s.density + b.mass*share*piece.Centroid.Sub(b.center).LenSq()
		b.mass, b.center = b.mass+mass, b.center.Lerp(piece.Centroid, share)
	}
	if b.kind == Dynamic {
		if b.mass == 0 {
			b.mass = 1
		} else if b.mass < minMass {
			b.mass, b.inertia = minMass, b.inertia*(minMass/b.mass)
		}
		if b.noRotation || b.inertia < minMass*minMass {
			b.inertia = 0
		}
	}
	b.reach, b.extent, b.thickness, b.slack = 0, 0, maxNumber, 0
	for id := b.shapes; id != 0; id = w.shape(id).next {
		s := w.shape(id)
		reach := s.hull.Reach(b.center)
		s.pivot, s.reach = b.center, reach+s.hull.Radius
		b.reach, b.extent = max(b.reach, reach), max(b.extent, s.reach)
		if !s.sensor || b.bullet {
			b.thickness = min(b.thickness, s.thickness)
		}
	}
	center := origin.Apply(b.center)
	b.velocity = b.velocity.Add(center.Sub(b.pose.Pos).Perp().Scale(b.spin))
	b.pose.Pos = center
	b.from, b.turn = b.pose, 0
}

// reshape weighs a body again, and brings its constraints up to date.
func (w *World) reshape(id int32) {
	b := w.body(id)
	if b.kind == Static {
		return // no shape of it depends on the others, and it may have thousands
	}
	w.unfileAll(b)
	w.weigh(b)
	w.disturb(id)
}
