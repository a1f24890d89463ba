package physics

import (
	"math"
	"math/bits"

	"github.com/framerail/framerail/physics/internal/broad"
	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A planner makes a new layout, and files everything in it. It visits only what is awake. Pairs and joints are large,
// so they are read only in parallel, and the serial passes between work on entries.
type planner struct {
	*dynamics
	pairEntries, jointEntries [unfileTasks][]entry
	memories                  []solver.Watch // of each pair that has an entry, by id

	order, sorted  []uint64 // a sort key above a body's id
	starts         []int    // of each strip's bodies in order, and the end
	demands        []demand // of each awake body, by id; the others hold rubbish
	rows, contacts []int    // that each strip needs room for

	unfileTask, rowsTask, fileTask func(stage.Chunk)
}

const unfileTasks = 16

// An entry stands for a pair or a joint that is to be filed.
type entry struct {
	id                  int32
	bodies              [2]int32
	weight, constraints int16
}

// A demand is what a body asks of its strip.
type demand struct {
	weight int32 // an estimate of its share of the work
	ghosts int32
	strip  int32
}

func (pl *planner) plan(par stage.Parallel) {
	strips := stripsFor(pl.awake)
	if strips == 1 {
		par = nil
	}
	pl.unfileEverything(par)
	l := &pl.layout
	l.broken, l.step, l.bodies, l.peak = false, pl.steps, pl.awake, 0
	pl.sortBodies()
	pl.cutStrips(strips)
	stage.For(par, strips, 1, pl.rowsTask)
	pl.deal()
	pl.eachStrip(par, pl.fileTask)
	l.watched = pl.watched()
}

// unfileEverything takes from the solver all that it knows, and lists what is to be filed again.
func (pl *planner) unfileEverything(par stage.Parallel) {
	pl.pairs.log.MarkAll(pl.layout.pairs)
	pl.joints.log.MarkAll(pl.layout.joints)
	solver.Renew(&pl.memories, cap(pl.pairs.items))
	stage.For(par, unfileTasks, 1, pl.unfileTask)
}

// share yields the ids of one task's part of a set. No two tasks have a word in common.
func share(set ids.Set, task int) func(func(int32) bool) {
	return func(yield func(int32) bool) {
		for word := len(set) * task / unfileTasks; word < len(set)*(task+1)/unfileTasks; word++ {
			for rest := set[word]; rest != 0; rest &= rest - 1 {
				if !yield(int32(word<<6 + bits.TrailingZeros64(rest))) {
					return
				}
			}
		}
	}
}

func (pl *planner) unfileShare(c stage.Chunk) {
	pl.pairEntries[c.Index] = pl.unfilePairs(c.Index, pl.pairEntries[c.Index][:0])
	pl.jointEntries[c.Index] = pl.unfileJoints(c.Index, pl.jointEntries[c.Index][:0])
}

func (pl *planner) unfilePairs(task int, entries []entry) []entry {
	for id := range share(pl.layout.pairs, task) {
		p, memory := pl.pair(id), solver.Watch{Budget: everyStep}
		if p.strip != unfiled && !pl.layout.broken { // the watches of a broken layout are not saved, so must not matter
			memory = pl.strips[p.strip].watches.Memory(int(p.watch))
		}
		p.warm, p.slot, p.strip = pl.contactImpulses(p), solver.Slot{}, unfiled
		if p.shapes[0] == 0 || !pl.awakeSet.Has(p.bodies[0]) && !pl.needsWatch(p) {
			pl.layout.pairs.Remove(id)
			continue
		}
		e := entry{id: id, bodies: p.bodies, weight: 1}
		if p.solid() {
			e.constraints = 1
		}
		pl.memories[id], entries = memory, append(entries, e)
	}
	return entries
}

func (pl *planner) unfileJoints(task int, entries []entry) []entry {
	for id := range share(pl.layout.joints, task) {
		j := pl.joint(id)
		for place := range j.slots {
			j.warm[place] = pl.linkImpulses(j, place)
		}
		j.slots, j.strip = [maxLinks]solver.Slot{}, unfiled
		if !j.alive || !pl.bothAwake(j.bodies) && !pl.ready(&j.connection) {
			pl.layout.joints.Remove(id)
			continue
		}
		e := entry{id: id, bodies: j.bodies}
		for _, kind := range j.def.linkKinds() {
			if e.constraints += int16(min(kind, 1)); kind > solver.Pin { // it takes twice as long
				e.weight += 2
			}
		}
		entries = append(entries, e)
	}
	return entries
}

// bothAwake settles the usual case without reading a body.
func (d *dynamics) bothAwake(bodies [2]int32) bool {
	return d.awakeSet.Has(bodies[0]) && d.awakeSet.Has(bodies[1])
}

func (pl *planner) sortBodies() {
	l, bounds := &pl.layout, broad.Nothing
	pl.order = pl.order[:0]
	for id := range pl.awakeSet.All() {
		at := pl.body(id).pose.Pos
		pl.order, bounds = append(pl.order, uint64(id)), bounds.Union(geom.Rect{Min: at, Max: at})
	}
	if l.axis = geom.V(1, 0); bounds.Size().Y > 1.1*bounds.Size().X {
		l.axis = geom.V(0, 1)
	}
	for i, id := range pl.order {
		// The bits of floats that are not negative sort as the floats do.
		pl.order[i] |= uint64(math.Float32bits(pl.body(int32(id)).pose.Pos.Sub(bounds.Min).Dot(l.axis))) << 32
	}
	pl.sortOrder()
}

// sortOrder is a radix sort of the keys. It is stable, and the ids start in order.
func (pl *planner) sortOrder() {
	solver.Renew(&pl.sorted, len(pl.order))
	for shift := 32; shift < 64; shift += 8 {
		var starts [257]int32
		for _, key := range pl.order {
			starts[key>>shift&255+1]++
		}
		for digit := range 256 {
			starts[digit+1] += starts[digit]
		}
		for _, key := range pl.order {
			pl.sorted[starts[key>>shift&255]] = key
			starts[key>>shift&255]++
		}
		pl.order, pl.sorted = pl.sorted, pl.order
	}
}

// measureDemands returns the total weight.
func (pl *planner) measureDemands() (total int) {
	solver.Renew(&pl.demands, len(pl.bodies.items))
	for _, key := range pl.order {
		pl.demands[int32(key)] = demand{weight: 6}
	}
	for task := range unfileTasks {
		pl.charge(pl.pairEntries[task])
		pl.charge(pl.jointEntries[task])
	}
	for _, key := range pl.order {
		total += int(pl.demands[int32(key)].weight)
	}
	return total
}

func (pl *planner) charge(entries []entry) {
	for _, e := range entries {
		for side, id := range e.bodies {
			need := &pl.demands[id]
			if need.weight += int32(e.weight + 2*e.constraints); !pl.awakeSet.Has(e.bodies[1-side]) {
				need.ghosts += int32(e.constraints)
			}
		}
	}
}

// cutStrips divides the sorted bodies into strips of equal weight, and empties the solver for them.
func (pl *planner) cutStrips(strips int) {
	l, total, sum := &pl.layout, pl.measureDemands(), 0
	l.cuts, pl.rows, pl.starts = l.cuts[:0], append(pl.rows[:0], 0), append(pl.starts[:0], 0)
	for i, key := range pl.order {
		if sum >= total*len(pl.rows)/strips {
			l.cuts, pl.rows, pl.starts = append(l.cuts, pl.body(int32(key)).pose.Pos.Dot(l.axis)), append(pl.rows, 0), append(pl.starts, i)
		}
		need := &pl.demands[int32(key)]
		sum, need.strip = sum+int(need.weight), int32(len(pl.rows)-1)
		pl.rows[need.strip] += 1 + int(need.ghosts)
	}
	for pl.starts = append(pl.starts, len(pl.order)); len(pl.rows) < strips; {
		pl.rows, pl.starts = append(pl.rows, 0), append(pl.starts, len(pl.order))
	}
	for i := range pl.rows {
		pl.rows[i] += pl.rows[i] + spareRows
	}
	pl.solver.Reset(pl.rows)
	pl.resizeStrips(strips + 1)
}

// giveRows needs no log, since every copy takes the awake bodies. It goes in the sorted order: in that of ids, the processor
// would prefetch bodies that other threads are writing.
func (pl *planner) giveRows(c stage.Chunk) {
	order := pl.order[pl.starts[c.Index]:pl.starts[c.Index+1]]
	for i, key := range order {
		next := pl.body(int32(order[min(i+fetchAhead, len(order)-1)]))
		cache.Fetch(&next.pose, &next.row)
		cache.Fetch(&next.mass, &next.brace)
		b := pl.body(int32(key))
		b.row = pl.solver.AddRow(c.Index, int32(key))
		pl.writeRow(b)
	}
}

// deal lists each entry in the strip that is its home.
func (pl *planner) deal() {
	home := func(bodies [2]int32) int {
		if pl.bothAwake(bodies) {
			return pl.solver.Between(int(pl.demands[bodies[0]].strip), int(pl.demands[bodies[1]].strip))
		}
		return pl.home(&connection{bodies: bodies})
	}
	pl.contacts = append(pl.contacts[:0], make([]int, len(pl.strips))...)
	for task := range unfileTasks {
		for _, e := range pl.jointEntries[task] {
			st := &pl.strips[home(e.bodies)]
			st.dealtJoints = append(st.dealtJoints, e.id)
		}
		for _, e := range pl.pairEntries[task] {
			at := home(e.bodies)
			st := &pl.strips[at]
			if e.constraints > 0 || len(st.dealtPairs)%4 == 0 { // some of those that are apart will touch
				pl.contacts[at]++
			}
			if st.dealtPairs = append(st.dealtPairs, e.id); !pl.bothAwake(e.bodies) {
				pl.park(e.bodies)
			}
		}
	}
	pl.solver.ShareContacts(pl.contacts)
}

// fileStrip files what has been dealt to a strip, which has the rows for it.
func (pl *planner) fileStrip(c stage.Chunk) {
	const ahead = 8
	st := &pl.strips[c.Index]
	if c.Index < pl.solver.Strips() {
		st.watches.Reserve(max(len(st.dealtPairs), min(cap(pl.pairs.items), 8*pl.awake)/pl.solver.Strips()))
	}
	for i, id := range st.dealtJoints {
		next := pl.joint(st.dealtJoints[min(i+ahead, len(st.dealtJoints)-1)])
		cache.Fetch(next, &next.def.AnchorB)
		cache.Fetch(&next.def.Stiffness, &next.warm)
		pl.fileJointIn(c.Index, id)
	}
	for i, id := range st.dealtPairs {
		next := st.dealtPairs[min(i+ahead, len(st.dealtPairs)-1)]
		cache.Fetch(pl.pair(next), pl.manifold(next))
		pl.filePairIn(c.Index, id)
		st.watches.Resume(pl.pair(id).watch, &pl.memories[id])
	}
	st.dealtJoints, st.dealtPairs = st.dealtJoints[:0], st.dealtPairs[:0]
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
