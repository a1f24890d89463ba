package physics

// Invariants of the narrow phase, in which each strip is a task:
//   - A task writes only its own strip, and the pairs, manifolds and solver
//     lanes filed there. It only reads bodies and shapes, but for marking one
//     of its own bodies as pressed.
//   - What would touch more, waking a body or dropping a pair, it lists for
//     settlePairs.

import (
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
			d.shapes, d.oldSecondGap = w.pair(d.pair).shapes, w.manifold(d.pair).Gaps[1]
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
	was, now := p.state, apart
	if p.sensor {
		if collide.Separate(&a.hull, &b.hull, rel, &m); m.Separation < 0 {
			now = touching
		}
		budget = collide.Abs(m.Separation) / 2
	} else {
		collide.Collide(&a.hull, &b.hull, rel, &m)
		switch budget = d.tolerance; {
		case a.hull.OneSided && was != touching && w.passes(p, rel, &m):
			now = max(was, passing)
		case m.Count == 0:
			budget += max(m.Separation-collide.Margin, 0)
		default:
			w.storeManifold(d, &m, a.pivot, pose, was == touching)
			st.measured = append(st.measured, id)
			now, budget = w.meet(st, d, m.Separation)
		}
	}
	if now != was || p.stale {
		p.state, p.stale, st.changed = now, false, append(st.changed, id)
		if (now == touching) != (was == touching) {
			w.touchChanged(st, id)
		}
	}
	if now != touching && !w.box(d.shapes[0]).Overlaps(*w.box(d.shapes[1])) {
		st.parted = append(st.parted, id)
	} else if st == w.serial() {
		st.unsettled = append(st.unsettled, id)
	}
	return budget
}

// everyStep is the budget of a pair that needs a look even if it has not moved.
const everyStep = -1

// meet decides a pair whose manifold has just been stored.
func (w *World) meet(st *strip, d *duePair, separation float32) (now pairState, budget float32) {
	id, p, a, b := d.pair, w.pair(d.pair), w.shape(d.shapes[0]), w.shape(d.shapes[1])
	if d.radii == 0 { // a round shape's contact point is not fixed to it, and an old one would drive it along
		budget = d.tolerance
	}
	if w.decides(a, b) {
		material, solid := w.decide(w.contact(id, w.nearerPoint(id)), a, b)
		if budget = everyStep; !solid {
			return apart, budget
		}
		if material.coat(w.manifold(id), a, b); p.slot.Used() {
			w.solver.SetManifold(&p.slot, w.manifolds.items, id)
			st.changed = append(st.changed, id)
		}
	} else if p.state != touching {
		mix(a, b).coat(w.manifold(id), a, b)
	}
	if a.kind != b.kind {
		if a.kind == Dynamic {
			b = a
		}
		// A slow body moves less than half its thickness, so from here its middle could reach the wall.
		if body := w.body(b.body); separation < -b.thickness/4 && body.row != solver.None {
			body.pressed, budget = true, everyStep
		}
	}
	if w.manifold(id).Restitution >= leastRelayed && w.relays(id) {
		if budget = everyStep; w.impact(id).count > 0 {
			st.impacts = append(st.impacts, id)
		}
	}
	return touching, budget
}

func (w *World) touchChanged(st *strip, id int32) {
	p := w.pair(id)
	w.report(&st.events, id, p.state == touching)
	switch {
	case p.solid():
		if p.warm = (solver.ContactImpulses{}); !w.attachContact(id) {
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
	out := w.manifold(d.pair)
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
	moved := solver.ContactImpulses{2: old[2], 3: old[3]}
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
		for _, id := range st.changed {
			w.pairs.log.Mark(id)
		}
		for _, id := range st.measured {
			w.manifolds.log.Mark(id)
		}
		for _, id := range st.parted {
			w.dropPair(id)
		}
		for _, id := range st.unsettled {
			p := w.pair(id)
			if p.solid() && !p.slot.Used() && !w.leftAsleep(p.bodies[0], p.bodies[1]) {
				w.wake(p.bodies[0])
				w.wake(p.bodies[1])
				w.unfilePair(id)
				w.filePair(id)
			} else if !w.needsWatch(p) {
				w.unfilePair(id)
			}
		}
		st.parted, st.unsettled = st.parted[:0], st.unsettled[:0]
		st.changed, st.measured = st.changed[:0], st.measured[:0]
	}
	w.bodies.log.MarkAll(w.dormant)
	w.dormant = w.dormant[:0]
}
