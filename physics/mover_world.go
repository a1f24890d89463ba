// All that movers know of how a world is stored.

package physics

import (
	"cmp"
	"iter"
	"slices"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// character is what Move needs of its body.
type character struct {
	world             *space
	id                int32
	handle            Body
	velocity, gravity geom.Vec
	mass, restitution float32
}

func (g *graph) solidShapes(id int32) iter.Seq[*shape] {
	return func(yield func(*shape) bool) {
		for i := g.body(id).shapes; i != 0; i = g.shape(i).next {
			if s := g.shape(i); !s.sensor && !yield(s) {
				return
			}
		}
	}
}

func (g *graph) solidHulls(id int32) iter.Seq[*collide.Hull] {
	return func(yield func(*collide.Hull) bool) {
		for s := range g.solidShapes(id) {
			if !yield(&s.hull) {
				return
			}
		}
	}
}

// character describes a body, and gives a slider its place and hulls.
func (sp *space) character(id int32, l *slider) character {
	b := sp.body(id)
	c := character{world: sp, id: id, handle: b.handle(id), velocity: b.velocity, gravity: sp.config.Gravity.Scale(b.gravityScale)}
	l.world, l.start = sp, b.origin()
	for s := range sp.solidShapes(id) {
		if l.hulls = append(l.hulls, s.hull); l.own == nil || s.decided {
			l.own = s
		}
		c.mass, c.restitution = c.mass+float32(s.hull.Mass().Area*s.density), max(c.restitution, s.material.Restitution)
	}
	c.mass = cmp.Or(b.mass, c.mass, 1) // a kinematic body has none of its own
	return c
}

func (c *character) meets(other *shape) bool {
	if other.sensor || other.body == c.id || c.world.joinedApart(c.id, other.body) {
		return false
	}
	for s := range c.world.solidShapes(c.id) {
		if s.filter.meets(other.filter) {
			return true
		}
	}
	return false
}

// surround gives a slider the shapes within reach, as they will move in the next dt seconds, in an order that does not
// depend on the trees' history.
func (sp *space) surround(l *slider, reach, dt float32, meets func(*shape) bool) {
	box := l.bounds()
	visit := func(id int32) bool {
		s := sp.shape(id)
		if !meets(s) {
			return true
		}
		b := sp.body(s.body)
		velocity, spin, _ := b.aimed(dt)
		o := obstacle{part: sp.part(s), id: id, hull: &s.hull, at: b.origin(), velocity: velocity, mass: b.mass, restitution: s.material.Restitution}
		if spin != 0 {
			center := o.at.Local(box.Center())
			normal, distance := s.hull.Distance(center)
			nearest := o.at.Apply(center.Sub(normal.Scale(distance)))
			o.velocity = o.velocity.Add(nearest.Sub(b.pose.Pos).Perp().Scale(spin))
		}
		sibling := func(id int32) bool { return id != 0 && sp.shape(id).number == s.number }
		o.conveyor, o.decided = s.material.Conveyor, l.own != nil && sp.decides(s, l.own)
		o.platform = s.hull.OneSided && !sibling(s.next) && (b.shapes == id || !sibling(s.previous))
		l.obstacles = append(l.obstacles, o)
		return true
	}
	sp.fixed.Query(box.Grow(reach), visit)
	sp.dynamic.Query(box.Grow(reach), visit)
	slices.SortFunc(l.obstacles, func(a, b obstacle) int { return cmp.Compare(a.id, b.id) })
}

// vetoed reports whether the world's ContactRule lets a character through an obstacle.
func (l *slider) vetoed(o *obstacle, m *collide.Manifold) bool {
	at := o.placeAt(l.clock)
	contact := Contact{A: o.part, B: l.world.part(l.own), Point: at.Apply(touchPoint(m)), Normal: at.Rot.Apply(m.Normal)}
	_, solid := l.world.decide(contact, l.world.shape(o.id), l.own)
	return !solid
}

// pressedInto reports whether a character that is deep in a link of terrain was forced there from the front. One that
// came from behind or from an open end is passing some link of that chain. Only a dynamic body has pairs to tell by.
func (l *slider) pressedInto(o *obstacle) bool {
	if l.own == nil || l.own.kind != Dynamic || o.platform {
		return false
	}
	for id := range walk(l.world.body(l.own.body).pairs, l.world.pairEdge) {
		if p := l.world.pair(id); p.state >= passing && l.world.part(l.world.shape(p.shapes[0])) == o.part {
			return false
		}
	}
	return true
}

// yield returns the speed that a unit impulse gives a point of a body, along a direction.
func (g *graph) yield(h Body, point, direction geom.Vec) float32 {
	b := g.body(g.lookUp(h))
	inverse, arm := b.inverse(), point.Sub(b.pose.Pos).Cross(direction)
	return inverse.Mass + float32(inverse.Inertia*arm*arm)
}

// Track is [World.Transform] for following a body: it returns where its origin is, and [State.Teleports].
func (w *World) Track(h Body) (at geom.Vec, teleports uint8, found bool) {
	if id := w.lookUp(h); id != 0 {
		b := w.body(id)
		return b.pose.Apply(b.center.Neg()), b.teleports, true
	}
	return at, 0, false
}

// carry puts a character further along its way.
func (sp *space) carry(id int32, to geom.Transform) error {
	var c checker
	if c.transform(to); c.err == nil {
		sp.place(id, to)
	}
	return c.result("Move")
}
