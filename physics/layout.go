package physics

import (
	"math"
	"slices"

	"github.com/framerail/framerail/physics/internal/broad"
	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A layout deals the awake bodies into strips across the longer side of the
// scene. Bodies keep their strips as they move, until the layout is worn.
type layout struct {
	layoutState
	cuts []float32 // where each strip but the first begins

	// These hold all that is filed or waits to be, and whatever else has been since the last plan.
	pairs, joints ids.Set

	order   []uint64 // a sort key above a body's id
	sorted  []uint64
	demands []demand // of each awake body, by id; the others hold rubbish
	rows    []int
}

type layoutState struct {
	broken  bool
	axis    geom.Vec
	step    uint64        // when it was planned
	bodies  int           // awake then
	load    solver.Census // a step later
	peak    int           // the most constraints since
	watched int           // the most pairs since
}

func (l *layout) copyFrom(src *layout, pairs, joints ids.Changes) {
	l.layoutState, l.cuts = src.layoutState, append(l.cuts[:0], src.cuts...)
	l.pairs.CopyFrom(src.pairs, pairs)
	l.joints.CopyFrom(src.joints, joints)
}

const (
	mostStrips = 128
	unfiled    = math.MaxUint8 // the strip of a pair or a joint that is in none
	spareRows  = 256           // in each strip, besides as many as it needs at first
)

// stripsFor is 1 for a scene too small to repay a barrier. Otherwise it is a
// power of two, so that each half of a pass divides evenly among threads.
func stripsFor(bodies int) int {
	const serial, perStrip = 512, 300
	if bodies < serial {
		return 1
	}
	strips := 4
	for strips < mostStrips && bodies >= 2*strips*perStrip {
		strips *= 2
	}
	return strips
}

func (l *layout) stripAt(p geom.Vec) int {
	strip, _ := slices.BinarySearch(l.cuts, p.Dot(l.axis))
	return strip
}

// layoutWorn reports whether a new layout would repay its cost.
func (d *dynamics) layoutWorn() bool {
	const minAge = 16
	l, load, strips := &d.layout, d.solver.Census(), d.solver.Strips()
	if d.steps == l.step+1 {
		l.load = load
	}
	watched := d.watched()
	if l.peak, l.watched = max(l.peak, load.Constraints), max(l.watched, watched); d.steps < l.step+minAge {
		return false
	}
	excess := func(load solver.Census) int { return load.Busiest*strips - load.Constraints }
	return stripsFor(d.awake) != strips && (4*d.awake > 5*l.bodies || 4*d.awake < 3*l.bodies) ||
		load.Spanning > l.load.Spanning+load.Constraints/50+16 ||
		excess(load) > excess(l.load)+load.Constraints/2+256 ||
		load.Constraints+64 < l.peak*2/3 || watched+256 < l.watched/4
}

func (d *dynamics) watched() (pairs int) {
	for i := range d.strips {
		pairs += len(d.strips[i].watches.Owners)
	}
	return pairs
}

// plan makes a new layout, and files everything in it. It visits only what is awake.
func (d *dynamics) plan(par stage.Parallel) {
	d.unfileEverything(par)
	l := &d.layout
	l.broken, l.step, l.bodies, l.peak = false, d.steps, d.awake, 0
	d.sortBodies()
	d.cutStrips(stripsFor(d.awake))
	for id := range l.joints.All() {
		st := &d.strips[d.home(&d.joint(id).connection)]
		st.dealtJoints = append(st.dealtJoints, id)
	}
	for id := range l.pairs.All() {
		p := d.pair(id)
		var home int
		if a, b := p.bodies[0], p.bodies[1]; d.awakeSet.Has(a) && d.awakeSet.Has(b) { // the usual case needs no body
			home = d.solver.Between(int(l.demands[a].strip), int(l.demands[b].strip))
		} else {
			home = d.home(&p.connection)
			d.park(p)
		}
		d.strips[home].dealtPairs = append(d.strips[home].dealtPairs, id)
	}
	d.eachStrip(par, d.fileTask)
	l.watched = d.watched()
}

// fileStrip files what a plan has dealt to a strip, which has been given the rows for it.
func (d *dynamics) fileStrip(c stage.Chunk) {
	const ahead = 8
	st := &d.strips[c.Index]
	d.solver.Reserve(c.Index, len(st.dealtPairs))
	for i, id := range st.dealtJoints {
		next := d.joint(st.dealtJoints[min(i+ahead, len(st.dealtJoints)-1)])
		cache.Fetch(next, &next.def.AnchorB)
		cache.Fetch(&next.def.Stiffness, &next.warm)
		d.fileJointIn(c.Index, id)
	}
	for i, id := range st.dealtPairs {
		next := st.dealtPairs[min(i+ahead, len(st.dealtPairs)-1)]
		cache.Fetch(d.pair(next), d.manifold(next))
		d.filePairIn(c.Index, id)
	}
	st.dealtJoints, st.dealtPairs = st.dealtJoints[:0], st.dealtPairs[:0]
}

// unfileEverything saves the impulses that are in the solver, and leaves in the layout's sets what is to be filed again.
func (d *dynamics) unfileEverything(par stage.Parallel) {
	l := &d.layout
	d.pairs.log.MarkAll(l.pairs)
	if len(d.strips) > 0 {
		d.eachStrip(par, d.unfileTask)
	}
	for id := range l.pairs.All() {
		if p := d.pair(id); p.shapes[0] == 0 || !d.awakeSet.Has(p.bodies[0]) && !d.needsWatch(p) {
			l.pairs.Remove(id)
		}
	}
	for id := range l.joints.All() {
		j := d.joints.edit(id)
		for place := range j.slots {
			j.warm[place] = d.linkImpulses(j, place)
		}
		if j.slots, j.strip = [maxLinks]solver.Slot{}, unfiled; !j.alive || !d.ready(&j.connection) {
			l.joints.Remove(id)
		}
	}
}

func (d *dynamics) unfileStrip(c stage.Chunk) {
	const ahead = 16
	pairs := d.strips[c.Index].watches.Owners
	for i, id := range pairs {
		next := d.pair(pairs[min(i+ahead, len(pairs)-1)])
		cache.Fetch(next, next)
		p := d.pair(id)
		p.warm, p.slot, p.strip = d.contactImpulses(p), solver.Slot{}, unfiled
	}
}

func (d *dynamics) sortBodies() {
	l, bounds := &d.layout, broad.Nothing
	l.order = l.order[:0]
	for id := range d.awakeSet.All() {
		at := d.body(id).pose.Pos
		l.order, bounds = append(l.order, uint64(id)), bounds.Union(geom.Rect{Min: at, Max: at})
	}
	if l.axis = geom.V(1, 0); bounds.Size().Y > 1.1*bounds.Size().X {
		l.axis = geom.V(0, 1)
	}
	for i, id := range l.order {
		// The bits of floats that are not negative sort as the floats do.
		l.order[i] |= uint64(math.Float32bits(d.body(int32(id)).pose.Pos.Sub(bounds.Min).Dot(l.axis))) << 32
	}
	l.sortOrder()
}

// sortOrder is a radix sort of the keys. It is stable, and the ids start in order.
func (l *layout) sortOrder() {
	solver.Resize(&l.sorted, len(l.order))
	for shift := 32; shift < 64; shift += 8 {
		var starts [257]int32
		for _, key := range l.order {
			starts[key>>shift&255+1]++
		}
		for digit := range 256 {
			starts[digit+1] += starts[digit]
		}
		for _, key := range l.order {
			l.sorted[starts[key>>shift&255]] = key
			starts[key>>shift&255]++
		}
		l.order, l.sorted = l.sorted, l.order
	}
}

// A demand is what a body asks of its strip.
type demand struct {
	weight int32 // an estimate of its share of the work
	ghosts int32
	strip  int32
}

// charge adds a pair or a joint to the demands of its bodies.
func (d *dynamics) charge(c *connection, weight, constraints int32) {
	for side, id := range c.bodies {
		need := &d.layout.demands[id]
		if need.weight += weight + 2*constraints; constraints > 0 && !d.awakeSet.Has(c.bodies[1-side]) {
			need.ghosts += constraints
		}
	}
}

// measureDemands returns the total weight.
func (d *dynamics) measureDemands() (total int) {
	l := &d.layout
	l.demands = slices.Grow(l.demands[:0], len(d.bodies.items))[:len(d.bodies.items)]
	for _, key := range l.order {
		l.demands[int32(key)] = demand{weight: 6}
	}
	for id := range l.pairs.All() {
		if p := d.pair(id); p.solid() {
			d.charge(&p.connection, 1, 1)
		} else {
			d.charge(&p.connection, 1, 0)
		}
	}
	for id := range l.joints.All() {
		j := d.joint(id)
		for _, kind := range j.def.linkKinds() {
			d.charge(&j.connection, 0, int32(min(kind, 1)))
			if kind > solver.Pin { // it takes twice as long
				d.charge(&j.connection, 2, 0)
			}
		}
	}
	for _, key := range l.order {
		total += int(l.demands[int32(key)].weight)
	}
	return total
}

// cutStrips divides the sorted bodies into strips of equal weight, and gives them rows.
func (d *dynamics) cutStrips(strips int) {
	l, total, sum := &d.layout, d.measureDemands(), 0
	l.cuts, l.rows = l.cuts[:0], append(l.rows[:0], 0)
	for _, key := range l.order {
		if sum >= total*len(l.rows)/strips {
			l.cuts, l.rows = append(l.cuts, d.body(int32(key)).pose.Pos.Dot(l.axis)), append(l.rows, 0)
		}
		need := &l.demands[int32(key)]
		sum, need.strip = sum+int(need.weight), int32(len(l.rows)-1)
		l.rows[need.strip] += 1 + int(need.ghosts)
	}
	for len(l.rows) < strips {
		l.rows = append(l.rows, 0)
	}
	for i := range l.rows {
		l.rows[i] += l.rows[i] + spareRows
	}
	d.solver.Reset(l.rows)
	d.resizeStrips(strips + 1)
	// In order of id, the processor would prefetch bodies that other threads are writing.
	for i, key := range l.order {
		next := d.body(int32(l.order[min(i+fetchAhead, len(l.order)-1)]))
		cache.Fetch(&next.row, &next.mass)
		d.giveRow(int32(key), int(l.demands[int32(key)].strip))
	}
}

func (d *dynamics) resizeStrips(n int) {
	for i := range d.strips {
		d.pending.take(&d.strips[i].events)
	}
	solver.Resize(&d.strips, n)
	for i := range d.strips {
		d.strips[i].watches.Reset()
	}
}
