package physics

// The solver stops all the bodies of an impact together, and can give back only the energy of the first two. So
// before it runs, impacts among bouncy bodies are relayed from one pair to the next, each exactly. No such impulse
// can add energy, so their order and their number are safe to choose.

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

const (
	// relaysPerImpact bounds the work that one impact can cause. The solver takes what is left.
	relaysPerImpact = 256
	// Below this restitution, little of an impact's energy would get past a third body.
	leastRelayed = 0.5
)

// relays reports whether the impacts of a touching pair are relayed. They are not if a body may be held by something
// that only the solver knows of: a dull contact, a lock, or a joint such as a paddle's. Hanging balls are free enough.
func (g *graph) relays(id int32) bool {
	if g.manifold(id).Restitution < leastRelayed {
		return false
	}
	p := g.pair(id)
	a, b := g.shape(p.shapes[0]), g.shape(p.shapes[1])
	both := a.kind == Dynamic && b.kind == Dynamic
	for _, s := range [...]*shape{a, b} {
		held := g.body(s.body).joined && (!both || a.hull.Count+b.hull.Count > 2)
		if s.kind == Dynamic && (held || g.body(s.body).lock&^noRotation != 0 || both && s.material.Restitution < leastRelayed) {
			return false
		}
	}
	return true
}

// An impact is a pair that relays, as it is at one moment.
type impact struct {
	a, b   *body
	normal geom.Vec
	lag    float32 // what the speeds gain from gravity in half a substep, by which the solver's velocities trail
	points [2]geom.Vec
	speeds [2]float32 // of closing
	count  int        // of points that strike in this step; the sooner is first
}

func (d *dynamics) impact(id int32) (i impact) {
	p, m := d.pair(id), d.manifold(id)
	i.a, i.b = d.body(p.bodies[0]), d.body(p.bodies[1])
	i.normal = i.a.pose.Rot.Apply(m.Normal)
	i.lag = float32(d.config.Gravity.Dot(i.normal) * (i.a.weight() - i.b.weight()) * d.dt / float32(2*d.substeps()))
	// The solver would stop, without a bounce, whatever could close by the end of the substep after the last.
	horizon, gain := d.dt+d.dt/float32(d.substeps()), float32(max(i.lag, 0)*float32(2*d.substeps()+2))
	var waits [2]float32
	for k, gap := range m.Gaps {
		point := i.b.pose.Apply(m.Points[k].OnB)
		if speed := i.closing(point, i.normal); speed > d.config.BounceSpeed && (speed+gain)*horizon > gap {
			i.points[i.count], i.speeds[i.count], waits[i.count] = point, speed+i.lag, gap/speed
			i.count++
		}
	}
	if i.count == 2 {
		if waits[1] < waits[0] {
			i.points[0], i.points[1], i.speeds[0], i.speeds[1] = i.points[1], i.points[0], i.speeds[1], i.speeds[0]
		}
		if collide.Abs(waits[1]-waits[0])*i.speeds[1] > collide.Slop {
			i.count = 1
		}
	}
	return i
}

// weight is the share of gravity that acts on a body.
func (b *body) weight() float32 {
	if b.kind != Dynamic {
		return 0
	}
	return b.gravityScale
}

func (i *impact) closing(at, along geom.Vec) float32 {
	return i.a.velocityAt(at).Sub(i.b.velocityAt(at)).Dot(along)
}

// response is the speed at which a unit impulse at p parts the bodies at q.
func (i *impact) response(p, q, along geom.Vec) (sum float32) {
	for _, b := range [...]*body{i.a, i.b} {
		inverse := b.inverse()
		sum += inverse.Mass + float32(inverse.Inertia*p.Sub(b.pose.Pos).Cross(along)*q.Sub(b.pose.Pos).Cross(along))
	}
	return sum
}

// stop returns the impulse that would stop the points closing, and where it acts.
func (i *impact) stop() (push float32, at geom.Vec) {
	p, q := i.points[0], i.points[1]
	first := i.response(p, p, i.normal)
	if i.count == 2 {
		second, mutual := i.response(q, q, i.normal), i.response(p, q, i.normal)
		determinant := float32(first*second) - float32(mutual*mutual)
		x, y := float32(second*i.speeds[0])-float32(mutual*i.speeds[1]), float32(first*i.speeds[1])-float32(mutual*i.speeds[0])
		if x > 0 && y > 0 && determinant > first*second/1000 {
			return (x + y) / determinant, p.Lerp(q, y/(x+y))
		}
	}
	return i.speeds[0] / first, p
}

func (i *impact) exchange(at, impulse geom.Vec) {
	i.a.kick(at, impulse.Neg())
	i.b.kick(at, impulse)
}

// relayImpacts starts from the impacts that the strips found, and follows them breadth first.
func (np *narrowPhase) relayImpacts() {
	queue := np.relayed[:0]
	for i := range np.strips {
		st := &np.strips[i]
		queue, st.impacts = append(queue, st.impacts...), st.impacts[:0]
	}
	longest := 16*len(queue) + 1<<16 // which bounds a crowd, where each body touches very many
	for done, left := 0, relaysPerImpact*len(queue); done < len(queue) && left > 0; done++ {
		i := np.impact(queue[done])
		if i.count == 0 || !np.ready(&np.pair(queue[done]).connection) {
			continue
		}
		left--
		np.bounce(queue[done], &i)
		for _, b := range [...]*body{i.a, i.b} {
			if b.kind != Dynamic || len(queue) > longest {
				continue
			}
			for id := range walk(b.pairs, np.pairEdge) {
				if np.pair(id).solid() && np.relays(id) {
					queue = append(queue, id)
				}
			}
		}
	}
	np.relayed = queue
}

func (d *dynamics) bounce(id int32, i *impact) {
	m, tangent := d.manifold(id), i.normal.Perp()
	push, at := i.stop()
	push = float32(max(push, 0) * (1 + m.Restitution))
	i.exchange(at, i.normal.Scale(push))
	slip := (i.closing(at, tangent) - m.Conveyor) / i.response(at, at, tangent)
	i.exchange(at, tangent.Scale(clamp(slip, m.Friction*push)))
	d.writeRow(i.a)
	d.writeRow(i.b)
	if speed := i.speeds[0] - i.lag; speed > d.config.HitSpeed {
		p := d.pair(id)
		hit := Hit{Contact{d.part(d.shape(p.shapes[0])), d.part(d.shape(p.shapes[1])), at, i.normal, speed}}
		d.serial().events.Hits = append(d.serial().events.Hits, hit)
	}
}

func (b *body) kick(at, impulse geom.Vec) {
	if b.kind == Dynamic {
		inverse := b.inverse()
		b.velocity = b.velocity.Add(impulse.Scale(inverse.Mass))
		b.spin += float32(at.Sub(b.pose.Pos).Cross(impulse) * inverse.Inertia)
	}
}
