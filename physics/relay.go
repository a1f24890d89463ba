package physics

// The solver stops all the bodies of an impact together, and can give back only the energy of the first two. So
// before it runs, impacts among bouncy balls are relayed from one pair to the next, each exactly. No such impulse
// can add energy, so their order and their number are safe to choose.

import "github.com/framerail/framerail/stage/geom"

// relaysPerImpact bounds the work that one impact can cause. The solver takes what is left.
const relaysPerImpact = 256

// relays reports whether impacts between two shapes are relayed. Other shapes may touch at two points, or be held
// by something that only the solver knows of, as a paddle is by its joint.
func relays(a, b *shape) bool {
	return a.restitution > 0 && b.restitution > 0 && a.kind == Dynamic && b.kind == Dynamic && a.hull.Count == 1 && b.hull.Count == 1
}

// impact describes a touching pair that relays, and reports whether it will bounce in this step.
func (w *World) impact(id int32) (Contact, bool) {
	c := w.contact(id, 0)
	return c, c.Speed > w.config.BounceSpeed && c.Speed*w.dt > w.manifolds[id].Gaps[0]
}

// relayImpacts starts from the impacts that the strips found, and follows them breadth first.
func (w *World) relayImpacts() {
	queue := w.relayed[:0]
	for i := range w.strips {
		st := &w.strips[i]
		queue, st.impacts = append(queue, st.impacts...), st.impacts[:0]
	}
	for done, left := 0, relaysPerImpact*len(queue); done < len(queue) && left > 0; done++ {
		c, bounces := w.impact(queue[done])
		if !bounces {
			continue
		}
		left--
		w.bounce(queue[done], &c)
		for _, body := range w.pair(queue[done]).bodies {
			for id := range walk(w.body(body).pairs, w.pairEdge) {
				if p := w.pair(id); id != queue[done] && p.solid() && relays(w.shape(p.shapes[0]), w.shape(p.shapes[1])) {
					queue = append(queue, id)
				}
			}
		}
	}
	w.relayed = queue
}

func (w *World) bounce(id int32, c *Contact) {
	m, a, b := &w.manifolds[id], w.body(w.pair(id).bodies[0]), w.body(w.pair(id).bodies[1])
	// stopping is the impulse on B that would stop the two closing along a direction.
	stopping := func(along geom.Vec) float32 {
		return a.velocityAt(c.Point).Sub(b.velocityAt(c.Point)).Dot(along) / (a.response(c.Point, along) + b.response(c.Point, along))
	}
	exchange := func(impulse geom.Vec) {
		a.kick(c.Point, impulse.Neg())
		b.kick(c.Point, impulse)
	}
	push, tangent := (1+m.Restitution)*stopping(c.Normal), c.Normal.Perp()
	exchange(c.Normal.Scale(push))
	exchange(tangent.Scale(clamp(stopping(tangent), m.Friction*push)))
	w.writeRow(a)
	w.writeRow(b)
	if c.Speed > w.config.HitSpeed {
		w.serial().events.Hits = append(w.serial().events.Hits, Hit{*c})
	}
}

// response is the speed that a unit impulse gives to the point where it acts.
func (b *body) response(at, along geom.Vec) float32 {
	inverse, arm := b.inverse(), at.Sub(b.pose.Pos).Cross(along)
	return inverse.Mass + inverse.Inertia*arm*arm
}

func (b *body) kick(at, impulse geom.Vec) {
	inverse := b.inverse()
	b.velocity = b.velocity.Add(impulse.Scale(inverse.Mass))
	b.spin += at.Sub(b.pose.Pos).Cross(impulse) * inverse.Inertia
}
