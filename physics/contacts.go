package physics

// Invariants of the narrow phase, in which each strip is a task:
//   - A task writes only its own strip, and the pairs, manifolds and solver
//     lanes filed there. It only reads bodies and shapes.
//   - What would touch more, waking a body or dropping a pair, it lists for
//     settlePairs.

import (
	"math"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// collideStrip computes a manifold again only when its watch is due. A pile at
// rest, or one that moves as a whole, thus needs no collision tests.
func (w *World) collideStrip(c stage.Chunk) {
	st := &w.strips[c.Index]
	w.refreshGhosts(c.Index)
	w.measureAngles(st)
	st.due = st.due[:0]
	for word, due := range st.watches.Due(&w.solver) {
		for ; due != 0; due &= due - 1 {
			at := int32(16*word + bits.TrailingZeros16(due))
			st.due = append(st.due, duePair{watch: at, pair: st.watches.Owners[at]})
		}
	}
	for batch := range slices.Chunk(st.due, 32) {
		// This loop has no branches, so its cache misses overlap.
		for i := range batch {
			d := &batch[i]
			d.shapes, d.oldSecondGap = w.pair(d.pair).shapes, w.manifolds[d.pair].Gaps[1]
			a, b := w.shape(d.shapes[0]), w.shape(d.shapes[1])
			d.tolerance, d.radii = min(a.tolerance, b.tolerance), a.hull.Radius+b.hull.Radius
		}
		for i := range batch {
			d := &batch[i]
			st.watches.Allow(int(d.watch), w.collidePair(st, d, st.watches.Seen(int(d.watch))))
		}
	}
}

type duePair struct {
	watch, pair                    int32
	shapes                         [2]int32
	tolerance, radii, oldSecondGap float32
}

// collidePair brings a pair up to date, given B's pose in A's, and returns how far it may now drift.
func (w *World) collidePair(st *strip, d *duePair, pose geom.Transform) (budget float32) {
	id, p, a, b := d.pair, w.pair(d.pair), w.shape(d.shapes[0]), w.shape(d.shapes[1])
	rel := geom.Transform{Pos: pose.Apply(b.pivot.Neg()).Add(a.pivot), Rot: pose.Rot}
	var m collide.Manifold
	was := p.touching
	if p.sensor {
		collide.Separate(&a.hull, &b.hull, rel, &m)
		p.touching, budget = m.Separation < 0, collide.Abs(m.Separation)/2
	} else {
		collide.Collide(&a.hull, &b.hull, rel, &m)
		p.touching, budget = m.Count > 0, d.tolerance
		if !p.touching {
			budget += max(m.Separation-collide.Margin, 0)
		} else if w.storeManifold(d, &m, a.pivot, pose, was); d.radii > 0 {
			budget = 0 // a round shape's contact point is not fixed to it, and an old one would drive it along
		}
	}
	if p.touching != was {
		w.touchChanged(st, id)
	}
	if p.solid() && relays(a, b) {
		budget = -1 // it may be struck without having moved
		if _, bounces := w.impact(id); bounces {
			st.impacts = append(st.impacts, id)
		}
	}
	if !p.touching && !a.box.Overlaps(b.box) {
		st.parted = append(st.parted, id)
	} else if st == w.serial() {
		st.unsettled = append(st.unsettled, id)
	}
	if p.stale {
		p.stale = false
	}
	return budget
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
func (w *World) storeManifold(d *duePair, m *collide.Manifold, pivotA geom.Vec, pose geom.Transform, wasTouching bool) {
	if m.Count == 1 {
		m.Points[1], m.Gaps[1] = m.Points[0], maxLength
	}
	out := &w.manifolds[d.pair]
	first, second := m.Points[0].Sub(pivotA), m.Points[1].Sub(pivotA)
	if wasTouching {
		along, middle := second.Sub(first), first.Add(second).Scale(0.5)
		to0, to1 := out.Points[0].OnA.Sub(middle).Dot(along) > 0, out.Points[1].OnA.Sub(middle).Dot(along) > 0
		if to0 || !to1 && d.oldSecondGap < maxLength {
			w.moveImpulses(w.pair(d.pair), [2]bool{to0, to1})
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
