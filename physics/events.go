package physics

import (
	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// Contact says where and how fast two shapes meet. Either may be A.
type Contact struct {
	A, B   Part
	Point  geom.Vec
	Normal geom.Vec // from A toward B
	Speed  float32  // at which they close along Normal; negative as they part
}

// Involving reports whether the contact involves the body with the given tag. If
// so it returns the contact turned so that this body is A.
func (c Contact) Involving(tag uint64) (Contact, bool) {
	if c.A.Body.Tag != tag {
		c = c.flipped()
	}
	return c, c.A.Body.Tag == tag
}

func (c Contact) flipped() Contact {
	c.A, c.B, c.Normal = c.B, c.A, c.Normal.Neg()
	return c
}

type (
	// ContactBegin reports that two solid shapes have come within 2 cm, or were on course to overlap in this step.
	ContactBegin struct{ Contact }
	// ContactEnd follows each ContactBegin when the shapes part, or one is
	// removed. Its handles may be stale, but they keep their tags.
	ContactEnd struct{ Contact }
	// Hit reports an impact faster than [Config.HitSpeed].
	Hit struct{ Contact }

	// SensorEnter reports that a solid shape has begun to overlap a sensor.
	SensorEnter struct{ Sensor, Visitor Part }
	// SensorExit follows each SensorEnter when the overlap ends, or a shape is removed.
	SensorExit struct{ Sensor, Visitor Part }

	// Overload reports a step that ended with a joint bearing more than its [JointDef.MaxLoad]. Remove the joint to break it.
	Overload struct {
		Joint Joint
		Load  Load
	}
)

// Events are what happened in a step, and in the changes made just before it.
type Events struct {
	Begins []ContactBegin
	Ends   []ContactEnd
	Hits   []Hit
	Enters []SensorEnter
	Exits  []SensorExit

	Overloads []Overload
}

// Events returns the events of the last step. The next step reuses the slices.
func (w *World) Events() Events { return w.events }

func (e *Events) reset() {
	*e = Events{e.Begins[:0], e.Ends[:0], e.Hits[:0], e.Enters[:0], e.Exits[:0], e.Overloads[:0]}
}

// take moves the events of from to the end of e.
func (e *Events) take(from *Events) {
	e.add(from)
	from.reset()
}

func (e *Events) add(from *Events) {
	e.Begins = append(e.Begins, from.Begins...)
	e.Ends = append(e.Ends, from.Ends...)
	e.Hits = append(e.Hits, from.Hits...)
	e.Enters = append(e.Enters, from.Enters...)
	e.Exits = append(e.Exits, from.Exits...)
	e.Overloads = append(e.Overloads, from.Overloads...)
}

// publishEvents goes in strip order, so the order does not depend on threads.
func (w *World) publishEvents() {
	w.events.reset()
	w.events.take(&w.pending)
	for i := range w.strips {
		w.events.take(&w.strips[i].events)
		w.pending.take(&w.strips[i].later)
	}
}

// contact describes a point of a pair's manifold.
func (g *graph) contact(id, point int32) Contact {
	p, m := g.pair(id), g.manifold(id)
	a, b := g.body(p.bodies[0]), g.body(p.bodies[1])
	c := Contact{
		A: g.part(g.shape(p.shapes[0])), B: g.part(g.shape(p.shapes[1])),
		Point: b.pose.Apply(m.Points[point].OnB), Normal: a.pose.Rot.Apply(m.Normal),
	}
	c.Speed = a.velocityAt(c.Point).Sub(b.velocityAt(c.Point)).Dot(c.Normal)
	return c
}

func (g *graph) nearerPoint(id int32) int32 {
	if gaps := &g.manifold(id).Gaps; gaps[1] < gaps[0] {
		return 1
	}
	return 0
}

func (b *body) velocityAt(p geom.Vec) geom.Vec {
	return b.velocity.Add(p.Sub(b.pose.Pos).Perp().Scale(b.spin))
}

// sensing names two shapes, of which either is the sensor.
func (g *graph) sensing(a, b *shape) SensorEnter {
	if b.sensor {
		a, b = b, a
	}
	return SensorEnter{g.part(a), g.part(b)}
}

// report adds the event for a pair that has just begun or ceased to touch.
func (g *graph) report(events *Events, id int32, touching bool) {
	switch p := g.pair(id); {
	case p.sensor() && touching:
		events.Enters = append(events.Enters, g.sensing(g.shape(p.shapes[0]), g.shape(p.shapes[1])))
	case p.sensor():
		events.Exits = append(events.Exits, SensorExit(g.sensing(g.shape(p.shapes[0]), g.shape(p.shapes[1]))))
	case touching:
		events.Begins = append(events.Begins, ContactBegin{g.contact(id, g.nearerPoint(id))})
	default:
		events.Ends = append(events.Ends, ContactEnd{g.contact(id, g.nearerPoint(id))})
	}
}

// reportHits runs before bodies move, while they are where the manifolds were found. It also finds what to brace.
func (d *dynamics) reportHits(c stage.Chunk) {
	st := &d.strips[c.Index]
	st.strained = d.solver.Strained(c.Index, slowSwing, st.strained[:0])
	st.hits = d.solver.Hits(c.Index, d.config.HitSpeed, st.hits[:0])
	for _, hit := range st.hits {
		cache.Fetch(d.pair(hit.Manifold), d.manifold(hit.Manifold))
	}
	for _, hit := range st.hits {
		p := d.pair(hit.Manifold)
		d.fetchBodies(p)
		cache.Fetch(d.shape(p.shapes[0]), d.shape(p.shapes[1]))
	}
	for _, hit := range st.hits {
		contact := d.contact(hit.Manifold, hit.Point)
		contact.Speed = hit.Speed
		st.events.Hits = append(st.events.Hits, Hit{contact})
	}
}
