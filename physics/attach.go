package physics

import (
	"unsafe"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// A shape is one hull of a body. The links of a chain share a number.
type shape struct {
	body    int32 // 0 once removed
	filter  Filter
	next    int32
	kind    Kind
	sensor  bool
	decided bool // by the contact rule
	early   bool // it may get a contact a step early

	pivot     geom.Vec // the body's centre of mass
	reach     float32  // from the pivot to the farthest point
	tolerance float32  // how far a contact may drift before it is computed again
	thickness float32
	number    int32
	hull      collide.Hull // its vertices are the second cache line

	material Material
	density  float32
	previous int32    // in its body's list, unless it is the first
	bare     bool     // a segment, whose hull has a skin while it is dynamic
	_        [15]byte // to whole cache lines
}

const shapeBytes = int32(unsafe.Sizeof(shape{}))

// segmentSkin is the radius of a dynamic segment. With none, nothing could tell which side of another segment it is on.
const segmentSkin = 0.01

func (g *graph) part(s *shape) Part { return Part{g.body(s.body).handle(s.body), int(s.number)} }

// A staged hull has passed its checks and waits for the rest of its body to pass.
type stagedHull struct {
	collide.Hull
	material Material
	first    bool // of its shape
}

const dynamicChain = "a dynamic body cannot have a chain; make it Static or Kinematic, or use polygons"

// staging holds the hulls that are about to be attached.
type staging []stagedHull

func (hulls *staging) add(s *Shape, kind Kind) error {
	var c checker
	c.within("Density", s.Density, 0, maxLength)
	s.material().check(&c)
	c.that(!s.isChain() || kind != Dynamic, dynamicChain)
	c.that(s.isChain() || len(s.Links) == 0, "only a chain or a loop has Links")
	if c.err != nil {
		return c.err
	}
	if !s.isChain() {
		hull, err := s.hull()
		*hulls = append(*hulls, stagedHull{hull, s.material(), true})
		return err
	}
	links, err := s.links()
	*hulls = append(*hulls, links...)
	return err
}

// attachShapes gives a body the staged hulls, which came from defs. They are numbered from the given number.
func (sp *space) attachShapes(bodyID int32, hulls staging, defs []Shape, number int32) {
	b, index, parts := sp.bodies.edit(bodyID), int32(-1), sp.indexes[bodyID]
	for i := range hulls {
		staged := &hulls[i]
		if staged.first {
			index++
		}
		def := &defs[index]
		id, s := sp.shapes.take()
		*s = shape{
			body: bodyID, filter: def.Filter, sensor: def.Sensor, decided: def.Decide, material: staged.material, density: def.Density,
			hull: staged.Hull, number: number + index, bare: staged.Count == 2 && staged.Radius == 0 && !staged.OneSided,
		}
		if sp.link(b, id); parts != nil {
			parts[s.number] = id
		}
		sp.index(id)
	}
	b.nextShape, b.slack = max(b.nextShape, number+index+1), 0
	sp.refit()
}

// link puts a shape first in its body's list.
func (g *graph) link(b *body, id int32) {
	g.shapes.edit(b.shapes).previous = id
	g.shape(id).next, b.shapes = b.shapes, id
	g.boxes.reach(id, geom.Rect{})
}

// fit derives from a shape's hull and its body all that the shape keeps about them.
func (s *shape) fit(b *body) {
	if s.kind = b.kind; s.bare {
		if s.hull.Radius = 0; b.kind == Dynamic && !s.sensor {
			s.hull.Radius = segmentSkin
		}
	}
	s.early = s.mayBeEarly()
	s.pivot, s.reach, s.thickness = b.center, s.hull.Reach(b.center)+s.hull.Radius, s.hull.Thickness()
	if s.tolerance = collide.Margin / 2; s.thickness > 0 {
		s.tolerance = min(s.tolerance, s.thickness/10)
	}
}

// index puts a shape in the broad phase, unless its body is disabled.
func (sp *space) index(id int32) {
	s := sp.shapes.edit(id)
	b := sp.body(s.body)
	s.fit(b)
	box := b.loosen(s.hull.Bounds(b.origin()))
	if *sp.boxes.edit(id) = box; !b.disabled {
		sp.layer(s).Insert(id, box)
		sp.layer(s).note(s)
	}
}

func (sp *space) unindex(id int32) {
	if s := sp.shape(id); !sp.body(s.body).disabled {
		sp.layer(s).Remove(id)
	}
}

// dropShape removes a shape that has no pairs.
func (sp *space) dropShape(id int32) {
	s := sp.shape(id)
	if b := sp.bodies.edit(s.body); b.shapes == id {
		b.shapes = s.next
	} else {
		sp.shapes.edit(s.previous).next, sp.shapes.edit(s.next).previous = s.next, s.previous
	}
	sp.unindex(id)
	s.body = 0
	sp.shapes.release(id)
}

// massOfShapes sums the solid shapes of a body.
func (g *graph) massOfShapes(b *body) (sum Mass) {
	for _, s := range g.shapesOf(b) {
		if s.sensor || s.bare {
			continue
		}
		piece := s.hull.Mass()
		mass := float32(piece.Area * s.density)
		if mass == 0 {
			continue
		}
		share := mass / (sum.Mass + mass)
		sum.Inertia += float32(piece.Inertia*s.density) + float32(sum.Mass*share*piece.Centroid.Sub(sum.Center).LenSq())
		sum.Mass, sum.Center = sum.Mass+mass, sum.Center.Lerp(piece.Centroid, share)
	}
	return sum
}

// weigh gives a body its mass and its sizes, and keeps its origin where it is. The body must be out of the solver.
func (g *graph) weigh(id int32) {
	b := g.bodies.edit(id)
	origin := b.origin()
	var m Mass
	if b.kind == Dynamic {
		if m = g.givenMass(id); m.Mass == 0 {
			m = g.massOfShapes(b)
		}
		if m.Mass == 0 {
			m.Mass = 1
		} else if m.Mass < minMass {
			m.Mass, m.Inertia = minMass, m.Inertia*(minMass/m.Mass)
		}
		if b.lock&noRotation != 0 || m.Inertia < minMass*minMass {
			m.Inertia = 0
		}
	}
	if m.Center != b.center {
		center := origin.Apply(m.Center)
		b.velocity, b.pose.Pos = b.velocityAt(center), center
	}
	b.mass, b.inertia, b.center = m.Mass, m.Inertia, m.Center
	b.from, b.turn, b.slack = b.pose, 0, 0
	g.measure(b)
}

// measure derives a body's sizes from its shapes.
func (g *graph) measure(b *body) {
	b.reach, b.extent, b.thickness, b.solidThickness = 0, 0, maxNumber, maxNumber
	var tyre float32
	for id := range g.shapesOf(b) {
		s := g.shapes.edit(id)
		s.fit(b)
		reach := s.reach - s.hull.Radius
		b.reach, b.extent, b.thickness = max(b.reach, reach), max(b.extent, s.reach), min(b.thickness, s.thickness)
		if s.sensor {
			continue
		}
		if b.solidThickness = min(b.solidThickness, s.thickness); s.hull.Count == 1 && reach <= s.hull.Radius/100 {
			tyre = max(tyre, s.reach)
		}
	}
	b.round = tyre >= b.extent
	b.shoots = b.bullet || b.solidThickness <= segmentSkin && b.extent > 10*segmentSkin
}

// reshape weighs a body again, and brings its constraints up to date.
func (d *dynamics) reshape(id int32) {
	b := d.body(id)
	if b.kind == Static {
		return // no shape of it depends on the others, and it may have thousands
	}
	d.unfileAll(b)
	d.weigh(id)
	d.disturb(id)
	d.braceLink(id)
}
