package physics

import (
	"slices"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// Contacts appends to contacts all that a body touches now, with that body as
// A. A character is on the ground if one has a Normal that points down.
func (w *World) Contacts(contacts []Contact, h Body) ([]Contact, error) {
	id, b, err := w.find("Contacts", h)
	if err != nil {
		return contacts, err
	}
	for pairID := range walk(b.pairs, w.pairEdge) {
		if p := w.pair(pairID); p.solid() {
			c := w.contact(pairID, w.nearerPoint(pairID))
			if p.bodies[0] != id {
				c = c.flipped()
			}
			contacts = append(contacts, c)
		}
	}
	return contacts, nil
}

// A Manifold is a contact in full: its one or two points at the start of the last step, and the load that it bore
// at the end. A force times the step's duration is its impulse.
type Manifold struct {
	A, B     Part
	Normal   geom.Vec // from A toward B
	Count    int      // of points
	Points   [2]ManifoldPoint
	Friction geom.Vec // the force on B along the surface
}

// A ManifoldPoint is one place where two shapes press on each other.
type ManifoldPoint struct {
	Point geom.Vec
	Gap   float32 // negative for an overlap
	Force float32 // on B, along the normal
}

// Manifolds is [World.Contacts] with each point and its load.
func (w *World) Manifolds(manifolds []Manifold, h Body) ([]Manifold, error) {
	id, b, err := w.find("Manifolds", h)
	if err != nil {
		return manifolds, err
	}
	for pairID := range walk(b.pairs, w.pairEdge) {
		if p := w.pair(pairID); p.solid() {
			m := w.describeManifold(pairID)
			if p.bodies[0] != id {
				m.A, m.B, m.Normal, m.Friction = m.B, m.A, m.Normal.Neg(), m.Friction.Neg()
			}
			manifolds = append(manifolds, m)
		}
	}
	return manifolds, nil
}

func (d *dynamics) describeManifold(id int32) Manifold {
	p, stored := d.pair(id), d.manifold(id)
	a, b, impulses := d.body(p.bodies[0]), d.body(p.bodies[1]), d.contactImpulses(p)
	m := Manifold{A: d.part(d.shape(p.shapes[0])), B: d.part(d.shape(p.shapes[1])), Normal: a.from.Rot.Apply(stored.Normal)}
	m.Friction = m.Normal.Perp().Scale(-impulses[2] * d.perSecond())
	for i, gap := range stored.Gaps {
		if gap >= maxLength {
			break
		}
		onA, onB := a.from.Apply(stored.Points[i].OnA), b.from.Apply(stored.Points[i].OnB)
		m.Points[i], m.Count = ManifoldPoint{onB, gap + onB.Sub(onA).Dot(m.Normal), impulses[i] * d.perSecond()}, i+1
	}
	return m
}

// Visitors appends to parts the shapes that have entered a sensor and not left it, by body and shape.
func (w *World) Visitors(parts []Part, sensor Part) ([]Part, error) {
	id, b, err := w.find("Visitors", sensor.Body)
	if err != nil {
		return parts, err
	}
	first, start := w.scanFor(b, sensor.Shape), len(parts)
	if first == 0 {
		return parts, errNoPart("Visitors", sensor, id)
	}
	var c checker
	if c.that(w.shape(first).sensor, "the shape is not a sensor; use Contacts"); c.err != nil {
		return parts, c.result("Visitors")
	}
	for pairID := range w.pairsOf(first) {
		if p := w.pair(pairID); p.state == touching {
			parts = append(parts, w.part(w.shape(p.shapes[1-p.sideOf(id)])))
		}
	}
	return sortParts(parts, start), nil
}

// Joints appends to joints those of a body, the oldest first.
func (w *World) Joints(joints []Joint, h Body) ([]Joint, error) {
	_, b, err := w.find("Joints", h)
	if err != nil {
		return joints, err
	}
	start := len(joints)
	for id := range walk(b.joints, w.jointEdge) {
		joints = append(joints, w.joint(id).handle(id))
	}
	slices.Reverse(joints[start:])
	return joints, nil
}

// An Outline is a shape as it lies in the world, for drawing: the points
// within Radius of a dot, a line or a convex polygon.
type Outline struct {
	Part
	Points []geom.Vec // counter-clockwise
	Radius float32
	Kind   Kind
	Awake  bool
	Sensor bool
}

// Outlines calls draw for each shape near view, and each link of a chain.
// The outline's points are valid only during the call.
func (w *World) Outlines(view geom.Rect, draw func(Outline)) {
	var points [collide.MaxVertices]geom.Vec
	visit := func(id int32) bool {
		s := w.shape(id)
		b := w.body(s.body)
		for i := range s.hull.Count {
			points[i] = b.origin().Apply(s.hull.Vertices[i])
		}
		draw(Outline{w.part(s), points[:s.hull.Count], s.hull.Radius, b.kind, b.awake, s.sensor})
		return true
	}
	w.fixed.Query(view, visit)
	w.dynamic.Query(view, visit)
}

// A Guide is a line that shows a joint or a contact, for debugging.
type Guide struct {
	From, To geom.Vec
	Joint    Joint // zero for a contact
}

// Guides calls draw for the lines that meet view. A joint is three lines: from each moving body's centre of mass to
// its anchor, and between the anchors. A point of contact is 20 cm of its normal.
func (w *World) Guides(view geom.Rect, draw func(Guide)) {
	line := func(from, to geom.Vec, joint Joint) {
		if view.Overlaps(geom.Bounds([]geom.Vec{from, to})) {
			draw(Guide{from, to, joint})
		}
	}
	for id := range w.joints.used.All() {
		j := w.joint(id)
		onA, onB := w.anchors(j)
		line(onA, onB, j.handle(id))
		for side, anchor := range [...]geom.Vec{onA, onB} {
			if b := w.body(j.bodies[side]); b.kind != Static {
				line(b.pose.Pos, anchor, j.handle(id))
			}
		}
	}
	for id := range w.pairs.used.All() {
		if p := w.pair(id); p.solid() && view.Overlaps(*w.box(p.shapes[1])) {
			m := w.describeManifold(id)
			for _, at := range m.Points[:m.Count] {
				if at.Gap <= collide.Margin {
					line(at.Point, at.Point.Add(m.Normal.Scale(0.2)), Joint{})
				}
			}
		}
	}
}
