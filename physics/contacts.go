package physics

// Invariants of the narrow phase, in which each strip is a task:
//   - A task writes only its own strip, and the pairs, manifolds and solver
//     lanes filed there. It only reads bodies and shapes.
//   - What would touch more, waking a body or dropping a pair, it lists for
//     settlePairs.

import (
	"math"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A watch decides when a pair's manifold must be computed again: once B has
// drifted, as seen from A, by more than the budget. A pile at rest, or one that
// moves as a whole, thus needs no collision tests.
type watch struct {
	places        [2]int32 // each body's row; or, if it has none, the complement of its id
	seen          geom.Transform
	reach, budget float32
	pair          int32
}

func (w *World) poseAt(place int32) *geom.Transform {
	if place >= 0 {
		return &w.solver.Pose[place]
	}
	return &w.body(^place).pose
}

func (w *World) collideStrip(c stage.Chunk) {
	st := &w.strips[c.Index]
	w.refreshGhosts(c.Index)
	w.measureAngles(st)
	for i := range st.watches {
		wt := &st.watches[i]
		now := collide.Relative(*w.poseAt(wt.places[0]), *w.poseAt(wt.places[1]))
		turned := collide.Abs(now.Rot.Cos-wt.seen.Rot.Cos) + collide.Abs(now.Rot.Sin-wt.seen.Rot.Sin)
		if left := wt.budget - turned*wt.reach; left < 0 || now.Pos.Sub(wt.seen.Pos).LenSq() > left*left {
			wt.seen = now
			wt.budget, wt.reach = w.collidePair(st, wt.pair, now)
		}
	}
}

// collidePair brings a pair up to date, given B's pose in A's, and returns the terms of its next watch.
func (w *World) collidePair(st *strip, id int32, pose geom.Transform) (budget, reach float32) {
	p := w.pair(id)
	a, b := w.shape(p.shapes[0]), w.shape(p.shapes[1])
	rel := geom.Transform{Pos: pose.Apply(b.pivot.Neg()).Add(a.pivot), Rot: pose.Rot}
	var m collide.Manifold
	was := p.touching
	if p.sensor {
		collide.Separate(&a.hull, &b.hull, rel, &m)
		p.touching, budget = m.Separation < 0, collide.Abs(m.Separation)/2
	} else {
		collide.Collide(&a.hull, &b.hull, rel, &m)
		p.touching, budget = m.Count > 0, min(a.tolerance, b.tolerance)
		if !p.touching {
			budget += max(m.Separation-collide.Margin, 0)
		} else if w.storeManifold(id, &m, a.pivot, pose, was); a.hull.Radius+b.hull.Radius > 0 {
			budget = 0 // a round shape's contact point is not fixed to it, and an old one would drive it along
		}
	}
	if p.touching != was {
		w.touchChanged(st, id)
	}
	if !p.touching && !a.box.Overlaps(b.box) {
		st.parted = append(st.parted, id)
	} else if st == w.serial() {
		st.unsettled = append(st.unsettled, id)
	}
	if p.stale {
		p.stale = false
	}
	return budget, b.reach
}

func (w *World) touchChanged(st *strip, id int32) {
	p := w.pair(id)
	w.report(&st.events, id, p.touching)
	switch {
	case p.sensor:
	case p.touching:
		a, b, m := w.shape(p.shapes[0]), w.shape(p.shapes[1]), &w.manifolds[id]
		m.Friction, m.Restitution = float32(math.Sqrt(float64(a.friction*b.friction))), max(a.restitution, b.restitution)
		if p.warm = (solver.Impulses{}); !w.attachContact(id) {
			st.unsettled = append(st.unsettled, id)
		}
	case p.slot.Used():
		w.solver.RemoveContact(&p.slot)
	}
}

// storeManifold fixes m to the two bodies. If the pair was touching, each old
// point's impulse goes to the nearest new point.
func (w *World) storeManifold(id int32, m *collide.Manifold, pivotA geom.Vec, pose geom.Transform, wasTouching bool) {
	if m.Count == 1 {
		m.Points[1], m.Gaps[1] = m.Points[0], maxLength
	}
	out := &w.manifolds[id]
	first, second := m.Points[0].Sub(pivotA), m.Points[1].Sub(pivotA)
	if wasTouching {
		along, middle := second.Sub(first), first.Add(second).Scale(0.5)
		to0, to1 := out.Points[0].OnA.Sub(middle).Dot(along) > 0, out.Points[1].OnA.Sub(middle).Dot(along) > 0
		if to0 || !to1 && out.Gaps[1] < maxLength {
			w.moveImpulses(w.pair(id), [2]bool{to0, to1})
		}
	}
	out.Normal, out.Gaps[0], out.Gaps[1] = m.Normal, m.Gaps[0], m.Gaps[1]
	out.Points[0] = solver.Point{OnA: first, OnB: pose.Local(first)}
	out.Points[1] = solver.Point{OnA: second, OnB: pose.Local(second)}
}

func (w *World) moveImpulses(p *pair, toSecond [2]bool) {
	if !p.slot.Used() {
		return
	}
	old := w.solver.ContactImpulses(p.slot)
	moved := solver.Impulses{2: old[2]}
	for i, second := range toSecond {
		if second {
			moved[1] += old[i]
		} else {
			moved[0] += old[i]
		}
	}
	w.solver.SetContactImpulses(p.slot, moved)
}

// settlePairs does what the strips could not do in parallel.
func (w *World) settlePairs() {
	for i := range w.strips {
		st := &w.strips[i]
		for _, id := range st.parted {
			w.dropPair(id)
		}
		for _, id := range st.unsettled {
			p := w.pair(id)
			if p.solid() && !p.slot.Used() {
				w.wake(p.bodies[0])
				w.wake(p.bodies[1])
				w.unfilePair(id)
				w.filePair(id)
			} else if !w.needsWatch(p) {
				w.unfilePair(id)
			}
		}
		st.parted, st.unsettled = st.parted[:0], st.unsettled[:0]
	}
}
