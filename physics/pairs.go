package physics

// Invariant: if the boxes of two shapes that may meet overlapped when pairs
// were last sought, they have a pair. So only a box that has changed needs a
// query, and only an overlap that is new needs a second look.

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/physics/internal/broad"
	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
)

// A layer indexes either the dynamic shapes or the others.
type layer struct {
	broad.Tree
	summary
}

// A summary covers every shape that a layer has ever held, to skip hopeless searches.
type summary struct {
	categories, accepts uint32
	grouped             bool // a positive group
	sensors, kinematic  bool
	thinnest            float32
}

func (l *layer) copyFrom(src *layer, fork ids.Fork) {
	l.CopyFrom(&src.Tree, fork)
	l.summary = src.summary
}

// A broadPhase finds the shapes that are near each other.
type broadPhase struct {
	fixed, dynamic layer
}

func (bp *broadPhase) hasSensors() bool { return bp.fixed.sensors || bp.dynamic.sensors }

func (l *summary) note(s *shape) {
	l.categories, l.accepts = l.categories|s.filter.bits(), l.accepts|^s.filter.Ignore
	l.thinnest = min(l.thinnest, s.thickness)
	l.grouped, l.sensors, l.kinematic = l.grouped || s.filter.Group > 0, l.sensors || s.sensor, l.kinematic || s.kind == Kinematic
}

func (l *summary) mayMeet(m *summary) bool {
	return l.categories&m.accepts != 0 && m.categories&l.accepts != 0 || l.grouped && m.grouped
}

func (bp *broadPhase) layer(s *shape) *layer {
	if s.kind == Dynamic {
		return &bp.dynamic
	}
	return &bp.fixed
}

func (bp *broadPhase) refit() {
	bp.fixed.Refit()
	bp.dynamic.Refit()
}

// A pair is two shapes that are near each other.
type pair struct {
	connection
	shapes [2]int32
	warm   solver.ContactImpulses // while it has no slot
	slot   solver.Slot
	watch  int32 // its place in its strip's watches
	strip  uint8 // or unfiled
	state  pairState
	method collide.Method // or sensing
	stale  bool           // it needs a look even if neither body is awake
}

type pairState uint8

const (
	apart pairState = iota
	touching
	passing  // through a link of a chain
	dropping // through one that it stood on
)

// A pairFinder makes a pair of each two shapes that have come near each other.
type pairFinder struct {
	*space
	seekers  []seeker
	room     atomic.Int64 // how many more pairs the search may find
	shapes   int          // dynamic ones, in the last step
	seekTask func(stage.Chunk)
}

// A seeker is one task's search for pairs.
type seeker struct {
	broad.Search
	_ [64]byte // keeps tasks off each other's cache lines
}

const seekGrain = 16 // leaves

// maxPairs keeps the solver's byte offsets within 32 bits.
const maxPairs = 1 << 24

// mostPairs keeps the memory of a crowd in proportion to the shapes in it.
func (sp *space) mostPairs() int {
	return cmp.Or(sp.config.MaxPairs, min(1<<18+32*sp.shapes.len(), maxPairs))
}

// find changes nothing if it fails.
func (pf *pairFinder) find(par stage.Parallel) error {
	leaves := pf.dynamic.Changed() + pf.fixed.Changed()
	chunks := (leaves + seekGrain - 1) / seekGrain
	for len(pf.seekers) < chunks {
		pf.seekers = append(pf.seekers, seeker{})
	}
	if chunks < 4 {
		par = nil
	}
	pf.room.Store(int64(pf.mostPairs() - pf.pairs.len()))
	stage.For(par, leaves, seekGrain, pf.seekTask)
	if pf.room.Load() < 0 {
		return fmt.Errorf("physics: Step: more than %d pairs of shapes are near each other; spread the bodies out, keep them apart with a Filter, or raise Config.MaxPairs", pf.mostPairs())
	}
	pairs := pf.mostPairs() - int(pf.room.Load())
	pf.expectHeap()
	pf.pairs.reserve(pairs + 1)
	pf.manifolds.reserve(pairs + 1)
	for i := range chunks {
		met := pf.seekers[i].Met
		for _, shapes := range met {
			cache.Fetch(&pf.body(pf.shape(shapes[0]).body).pairs, &pf.body(pf.shape(shapes[1]).body).pairs)
		}
		for _, shapes := range met {
			pf.addPair(shapes)
		}
	}
	pf.fixed.Settle()
	pf.dynamic.Settle()
	return nil
}

// expectHeap takes the memory for a heap of the dynamic shapes when many are added at once, as while a level loads, so
// that the step in which they land need not. A small world grows quickly anyway, and a vast one is never one heap.
func (pf *pairFinder) expectHeap() {
	const least, most, pairsEach, contactsEach = 2048, 1 << 14, 4, 3
	shapes := min(pf.dynamic.Len(), most)
	if shapes >= pf.shapes+least {
		pf.pairs.warm(pairsEach * shapes)
		pf.manifolds.warm(pairsEach * shapes)
		pf.solver.Reserve(contactsEach * shapes)
	}
	pf.shapes = shapes
}

// seekPairs only reads the world, but for room.
func (pf *pairFinder) seekPairs(c stage.Chunk) {
	search := &pf.seekers[c.Index].Search
	search.Met = search.Met[:0]
	room, kept := pf.room.Load(), 0
	for i := c.Lo; i < c.Hi && int64(kept) <= room; i++ {
		own, other, leaf := &pf.dynamic, &pf.fixed, i
		if i >= own.Changed() {
			own, other, leaf = other, own, i-own.Changed()
		}
		dynamic := own == &pf.dynamic
		if own.mayMeet(&own.summary) && (dynamic || own.sensors && own.kinematic) {
			search.Within(&own.Tree, leaf)
		}
		if own.mayMeet(&other.summary) {
			search.Across(&own.Tree, leaf, &other.Tree, dynamic)
		}
		if len(search.Met)-kept >= sifted || i == c.Hi-1 {
			search.Met = pf.sift(search.Met, kept)
			kept = len(search.Met)
		}
	}
	pf.room.Sub(int64(len(search.Met)))
}

func (g *graph) mayPair(a, b *shape) bool {
	switch {
	case a.body == b.body || a.sensor && b.sensor || !a.filter.meets(b.filter):
		return false
	case a.sensor || b.sensor:
		return a.kind != Static || b.kind != Static
	}
	return (a.kind == Dynamic || b.kind == Dynamic) && !g.joinedApart(a.body, b.body)
}

// sifted is how many meetings are looked into at once, so that their cache misses overlap.
const sifted = 128

// sift keeps, of the meetings from start on, those that need a new pair.
func (g *graph) sift(met [][2]int32, start int) [][2]int32 {
	kept := met[:start]
	for batch := range slices.Chunk(met[start:], sifted) {
		var bodies [sifted][2]int32
		for i, shapes := range batch {
			bodies[i] = [2]int32{g.shape(shapes[0]).body, g.shape(shapes[1]).body}
		}
		// Each meeting walks the shorter list of its two bodies, and all take a step in turn.
		var walks [sifted]struct {
			at      edge
			meeting int32
		}
		for i := range batch {
			a, b := g.body(bodies[i][0]).pairs, g.body(bodies[i][1]).pairs
			if b.count < a.count {
				a.first = b.first
			}
			walks[i].at = a.first
		}
		var wanted [sifted]bool
		walking := 0
		for i, shapes := range batch {
			if wanted[i] = g.mayPair(g.shape(shapes[0]), g.shape(shapes[1])); wanted[i] {
				batch[i] = g.ordered(shapes[0], shapes[1])
				walks[walking].at, walks[walking].meeting = walks[i].at, int32(i)
				walking += int(min(walks[i].at, 1))
			}
		}
		for walking > 0 {
			round := walks[:walking]
			for i := range round {
				p, shapes := g.pair(round[i].at.owner()), batch[round[i].meeting]
				// One end is a shape of the right body, so an equal xor nearly decides it.
				if round[i].at = p.next[round[i].at.side()]; p.shapes[0]^p.shapes[1] == shapes[0]^shapes[1] && (p.shapes[0] == shapes[0] || p.shapes[1] == shapes[0]) {
					round[i].at, wanted[round[i].meeting] = 0, false
				}
			}
			walking = 0
			for _, w := range round {
				walks[walking] = w
				walking += int(min(w.at, 1))
			}
		}
		for i, shapes := range batch {
			if wanted[i] {
				kept = append(kept, shapes)
			}
		}
	}
	return kept
}

// ordered puts the larger shape first where it can, because drift is measured at the second.
func (g *graph) ordered(a, b int32) [2]int32 {
	first, second := g.shape(a), g.shape(b)
	if !collide.Ordered(&first.hull, &second.hull) || collide.Ordered(&second.hull, &first.hull) && second.reach > first.reach {
		return [2]int32{b, a}
	}
	return [2]int32{a, b}
}

func (g *graph) newPair(shapes [2]int32) pair {
	a, b := g.shape(shapes[0]), g.shape(shapes[1])
	method := collide.MethodFor(&a.hull, &b.hull)
	if a.sensor || b.sensor {
		method = sensing
	} else if max(shapes[0], shapes[1]) >= math.MaxInt32/shapeBytes { // a kernel could not reach it
		method = collide.Single
	}
	return pair{connection: connection{bodies: [2]int32{a.body, b.body}}, shapes: shapes, strip: unfiled, method: method, stale: true}
}

func (d *dynamics) addPair(shapes [2]int32) {
	id, p := d.pairs.take()
	d.manifolds.reach(id, solver.Manifold{})
	*p = d.newPair(shapes)
	for side, body := range p.bodies {
		d.bodies.edit(body).pairs.insert(edgeOf(id, side), d.editPairEdge)
	}
	d.filePair(id)
}

func (d *dynamics) dropPair(id int32) {
	d.unfilePair(id)
	p := d.pair(id)
	for side, body := range p.bodies {
		d.bodies.edit(body).pairs.remove(edgeOf(id, side), d.editPairEdge)
	}
	*p = pair{strip: unfiled}
	d.pairs.release(id)
}

// breakPair drops a pair that may be touching.
func (d *dynamics) breakPair(id int32) {
	was := *d.pair(id)
	if was.state == touching {
		d.report(&d.pending, id, false)
	}
	d.dropPair(id)
	if was.solid() {
		d.wake(was.bodies[0])
		d.wake(was.bodies[1])
	}
}

// sensing is the method of a pair in which one shape is a sensor.
const sensing = collide.Methods

func (p *pair) sensor() bool { return p.method == sensing }

// solid reports whether the pair holds its bodies apart.
func (p *pair) solid() bool { return p.state == touching && !p.sensor() }
