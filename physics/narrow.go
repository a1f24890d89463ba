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

	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A narrowPhase finds where the shapes of each pair touch.
type narrowPhase struct {
	*space
	relayed     []int32 // pairs
	collideTask func(stage.Chunk)
}

func (np *narrowPhase) collide(par stage.Parallel) {
	np.eachStrip(par, np.collideTask)
	np.settlePairs()
	np.relayImpacts()
}

// collideStrip computes a manifold again only when its watch is due. A pile at
// rest, or one that moves as a whole, thus needs no collision tests.
func (np *narrowPhase) collideStrip(c stage.Chunk) {
	st := &np.strips[c.Index]
	np.refreshGhosts(c.Index)
	due := st.due[:0]
	for word, lanes := range st.watches.Due(&np.solver) {
		for ; lanes != 0; lanes &= lanes - 1 {
			due = append(due, int32(16*word+bits.TrailingZeros16(lanes)))
		}
	}
	if st.due = due; len(due) == 0 {
		return
	}
	n := narrowBatch{ahead: due[min(len(due), collide.BatchSize):]}
	for watches := range slices.Chunk(due, len(n.pairs)) {
		np.sortBatch(st, &n, watches)
		for method, count := range n.counts {
			if count > 0 {
				np.collideBatch(st, &n, collide.Method(method))
			}
		}
		np.reportBatch(st)
	}
}

// A narrowBatch is the pairs that are looked at together.
type narrowBatch struct {
	pairs    [collide.BatchSize]duePair
	byMethod [sensing + 1][collide.BatchSize]uint8
	counts   [sensing + 1]uint8
	hulls    collide.Batch
	ahead    []int32 // the watches of later batches, whose pairs have not been fetched
}

type duePair struct {
	watch, pair int32
	shapes      [2]int32
	pose, rel   geom.Transform // of B in A: their centres of mass, and their origins
}

// sortBatch has no branches, so its cache misses overlap.
func (np *narrowPhase) sortBatch(st *strip, n *narrowBatch, watches []int32) {
	var methods [collide.BatchSize]collide.Method
	for i, watch := range watches {
		d := &n.pairs[i]
		d.watch, d.pair = watch, st.watches.Owners[watch]
		d.shapes, methods[i] = np.pair(d.pair).shapes, np.pair(d.pair).method
	}
	var fetched float32
	for i := range watches {
		d := &n.pairs[i]
		a, b := np.shape(d.shapes[0]), np.shape(d.shapes[1])
		fetched += a.reach + b.reach + a.hull.Vertices[0].X + b.hull.Vertices[0].X
	}
	st.fetched, n.counts = fetched, [len(n.counts)]uint8{}
	for i, method := range methods[:len(watches)] {
		n.byMethod[method][n.counts[method]] = uint8(i)
		n.counts[method]++
	}
}

func (np *narrowPhase) collideBatch(st *strip, n *narrowBatch, method collide.Method) {
	due, together := n.byMethod[method][:n.counts[method]], method != sensing && method != collide.Single
	for _, i := range due {
		d := &n.pairs[i%collide.BatchSize]
		d.pose = st.watches.Seen(int(d.watch))
		d.rel = origins(d.pose, np.shape(d.shapes[0]), np.shape(d.shapes[1]))
		if together {
			n.hulls.Add(d.shapes[0]*shapeBytes, d.shapes[1]*shapeBytes, d.rel)
		}
	}
	n.hulls.Collide(method, &np.shape(0).hull)
	var m collide.Manifold
	for at, i := range due {
		d := &n.pairs[i%collide.BatchSize]
		if len(n.ahead) > 0 {
			id := st.watches.Owners[n.ahead[0]]
			cache.Fetch(np.pair(id), np.manifold(id))
			n.ahead = n.ahead[1:]
		}
		switch {
		case together:
			n.hulls.Result(at, &m)
		case method == sensing:
			collide.Separate(&np.shape(d.shapes[0]).hull, &np.shape(d.shapes[1]).hull, d.rel, &m)
		default:
			collide.Collide(&np.shape(d.shapes[0]).hull, &np.shape(d.shapes[1]).hull, d.rel, &m)
		}
		st.watches.Allow(int(d.watch), np.updatePair(st, d, &m))
	}
}

func (g *graph) fetchBodies(p *pair) {
	for _, id := range p.bodies {
		cache.Fetch(&g.body(id).pose, &g.body(id).tag)
	}
}

func (np *narrowPhase) reportBatch(st *strip) {
	for _, id := range st.flipped {
		np.touchChanged(st, id)
	}
	st.flipped = st.flipped[:0]
}

// updatePair brings a pair up to date, and returns how far it may now drift.
func (np *narrowPhase) updatePair(st *strip, d *duePair, m *collide.Manifold) (budget float32) {
	id, p, a, b := d.pair, np.pair(d.pair), np.shape(d.shapes[0]), np.shape(d.shapes[1])
	was, now := p.state, apart
	var closing float32
	if m.Count == 0 && a.early && b.early {
		closing = np.anticipate(st, d, m)
	}
	switch budget = min(a.tolerance, b.tolerance); {
	case p.sensor():
		if budget = collide.Abs(m.Separation) / 2; m.Separation < 0 {
			now = touching
		}
	case a.hull.OneSided && was != touching && np.passes(p, d.rel, m):
		now = max(was, passing)
	case m.Count == 0:
		budget += max(m.Separation-collide.Margin-closing, 0)
	default:
		np.storeManifold(id, m, a.pivot, d.pose, was == touching)
		st.measured = append(st.measured, id)
		if a.hull.Radius+b.hull.Radius > 0 { // a round shape's contact point is not fixed to it, and an old one would drive it along
			budget = 0
		}
		now, budget = np.meet(st, id, m.Separation, budget)
	}
	if now != was || p.stale {
		p.state, p.stale, st.changed = now, false, append(st.changed, id)
		if (now == touching) != (was == touching) {
			st.flipped = append(st.flipped, id)
			np.fetchBodies(p)
			if p.slot.Used() {
				np.solver.FetchContact(p.slot)
			}
		}
	}
	if now != touching && !np.box(d.shapes[0]).Overlaps(*np.box(d.shapes[1])) {
		st.parted = append(st.parted, id)
	} else if st == np.serial() {
		st.unsettled = append(st.unsettled, id)
	}
	return budget
}

// everyStep is the budget of a pair that needs a look even if it has not moved.
const everyStep = -1

// meet decides a pair whose manifold has just been stored.
func (np *narrowPhase) meet(st *strip, id int32, separation, budget float32) (pairState, float32) {
	p := np.pair(id)
	a, b := np.shape(p.shapes[0]), np.shape(p.shapes[1])
	if np.decides(a, b) {
		material, solid := np.decide(np.contact(id, np.nearerPoint(id)), a, b)
		if budget = everyStep; !solid {
			return apart, budget
		}
		if material.coat(np.manifold(id), a, b); p.slot.Used() {
			np.solver.SetManifold(&p.slot, np.manifolds.items, id)
			st.changed = append(st.changed, id)
		}
	} else if p.state != touching {
		mix(a, b).coat(np.manifold(id), a, b)
	}
	if a.kind != b.kind {
		if a.kind == Dynamic {
			b = a
		}
		// A slow body moves less than half its thickness, so from here its middle could reach the wall.
		if body := np.body(b.body); separation < -b.thickness/4 && body.row != solver.None {
			body.pressed, budget = true, everyStep
		}
	}
	if np.manifold(id).Restitution >= leastRelayed && np.relays(id) {
		if budget = everyStep; np.impact(id).count > 0 {
			st.impacts = append(st.impacts, id)
		}
	}
	return touching, budget
}

func (d *dynamics) touchChanged(st *strip, id int32) {
	p := d.pair(id)
	d.report(&st.events, id, p.state == touching)
	switch {
	case p.solid():
		if p.warm = (solver.ContactImpulses{}); !d.attachContact(id) {
			st.unsettled = append(st.unsettled, id)
		}
	case p.slot.Used():
		d.solver.RemoveContact(&p.slot)
	}
}

// storeManifold fixes m to the two bodies. If the pair was touching, each old
// point's impulse goes to the nearest new point.
func (d *dynamics) storeManifold(id int32, m *collide.Manifold, pivotA geom.Vec, pose geom.Transform, wasTouching bool) {
	if m.Count == 1 {
		m.Points[1], m.Gaps[1] = m.Points[0], maxLength
	}
	out := d.manifold(id)
	first, second := m.Points[0].Sub(pivotA), m.Points[1].Sub(pivotA)
	if wasTouching {
		along, middle := second.Sub(first), first.Add(second).Scale(0.5)
		to0, to1 := out.Points[0].OnA.Sub(middle).Dot(along) > 0, out.Points[1].OnA.Sub(middle).Dot(along) > 0
		if to0 || !to1 && out.Gaps[1] < maxLength {
			d.moveImpulses(d.pair(id), [2]bool{to0, to1})
		}
	}
	out.Normal, out.Gaps[0], out.Gaps[1] = m.Normal, m.Gaps[0], m.Gaps[1]
	out.Points[0] = solver.Point{OnA: first, OnB: pose.Local(first)}
	out.Points[1] = solver.Point{OnA: second, OnB: pose.Local(second)}
}

func (d *dynamics) moveImpulses(p *pair, toSecond [2]bool) {
	if !p.slot.Used() {
		return
	}
	old := d.solver.ContactImpulses(p.slot)
	moved := solver.ContactImpulses{2: old[2], 3: old[3]}
	for i, second := range toSecond {
		if second {
			moved[1] += old[i]
		} else {
			moved[0] += old[i]
		}
	}
	d.solver.SetContactImpulses(p.slot, moved)
}

// settlePairs does what the strips could not do in parallel.
func (d *dynamics) settlePairs() {
	for i := range d.strips {
		st := &d.strips[i]
		for _, id := range st.changed {
			d.pairs.log.Mark(id)
		}
		for _, id := range st.measured {
			d.manifolds.log.Mark(id)
		}
		for _, id := range st.parted {
			p := d.pair(id)
			cache.Fetch(&d.body(p.bodies[0]).pairs, &d.body(p.bodies[1]).pairs)
			cache.Fetch(d.pair(p.next[0].owner()), d.pair(p.next[1].owner()))
			cache.Fetch(d.pair(p.prev[0].owner()), d.pair(p.prev[1].owner()))
		}
		for _, id := range st.parted {
			d.dropPair(id)
		}
		for _, id := range st.unsettled {
			p := d.pair(id)
			if p.solid() && !p.slot.Used() && !d.leftAsleep(p.bodies[0], p.bodies[1]) {
				d.wake(p.bodies[0])
				d.wake(p.bodies[1])
				d.unfilePair(id)
				d.filePair(id)
			} else if !d.needsWatch(p) {
				d.unfilePair(id)
			}
		}
		st.parted, st.unsettled = st.parted[:0], st.unsettled[:0]
		st.changed, st.measured = st.changed[:0], st.measured[:0]
	}
	d.bodies.log.MarkAll(d.dormant)
	d.dormant = d.dormant[:0]
}
