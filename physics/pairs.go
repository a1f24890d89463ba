package physics

// Invariant: if the boxes of two shapes that may meet overlapped when pairs
// were last sought, they have a pair. So only a box that has changed needs a
// query, and only an overlap that is new needs a second look.

import (
	"cmp"
	"fmt"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/physics/internal/broad"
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
	pairRoom       atomic.Int64 // how many more pairs the search may find
}

func (bp *broadPhase) hasSensors() bool { return bp.fixed.sensors || bp.dynamic.sensors }

func (l *layer) note(s *shape) {
	l.categories, l.accepts = l.categories|s.filter.bits(), l.accepts|^s.filter.Ignore
	l.thinnest = min(l.thinnest, s.thickness)
	l.grouped, l.sensors, l.kinematic = l.grouped || s.filter.Group > 0, l.sensors || s.sensor, l.kinematic || s.kind == Kinematic
}

func (l *layer) mayMeet(m *layer) bool {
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
	strip  int8  // solver.None unless it is filed
	state  pairState
	sensor bool
	stale  bool // it needs a look even if neither body is awake
}

type pairState uint8

const (
	apart pairState = iota
	touching
	passing  // through a link of a chain
	dropping // through one that it stood on
)

// A seeker is one task's search for pairs.
type seeker struct {
	broad.Search
	_ [64]byte // keeps tasks off each other's cache lines
}

const seekGrain = 16 // leaves

// maxPairs keeps the solver's byte offsets within 32 bits.
const maxPairs = 1 << 24

// mostPairs keeps the memory of a crowd in proportion to the shapes in it.
func (w *World) mostPairs() int {
	return cmp.Or(w.config.MaxPairs, min(1<<18+32*w.shapes.len(), maxPairs))
}

// findPairs changes nothing if it fails.
func (w *World) findPairs(par stage.Parallel) error {
	leaves := w.dynamic.Changed() + w.fixed.Changed()
	chunks := (leaves + seekGrain - 1) / seekGrain
	for len(w.seekers) < chunks {
		w.seekers = append(w.seekers, seeker{})
	}
	if chunks < 4 {
		par = nil
	}
	w.pairRoom.Store(int64(w.mostPairs() - w.pairs.len()))
	stage.For(par, leaves, seekGrain, w.tasks.seek)
	if w.pairRoom.Load() < 0 {
		return fmt.Errorf("physics: Step: more than %d pairs of shapes are near each other; spread the bodies out, keep them apart with a Filter, or raise Config.MaxPairs", w.mostPairs())
	}
	for i := range chunks {
		for _, shapes := range w.seekers[i].Met {
			w.addPair(shapes)
		}
	}
	w.fixed.Settle()
	w.dynamic.Settle()
	return nil
}

// seekPairs only reads the world, but for pairRoom.
func (w *World) seekPairs(c stage.Chunk) {
	search := &w.seekers[c.Index].Search
	search.Met = search.Met[:0]
	room := w.pairRoom.Load()
	for i := c.Lo; i < c.Hi && int64(len(search.Met)) <= room; i++ {
		own, other, leaf := &w.dynamic, &w.fixed, i
		if i >= own.Changed() {
			own, other, leaf = other, own, i-own.Changed()
		}
		dynamic, fresh := own == &w.dynamic, len(search.Met)
		if own.mayMeet(own) && (dynamic || own.sensors && own.kinematic) {
			search.Within(&own.Tree, leaf)
		}
		if own.mayMeet(other) {
			search.Across(&own.Tree, leaf, &other.Tree, dynamic)
		}
		for _, met := range search.Met[fresh:] {
			if w.mayPair(w.shape(met[0]), w.shape(met[1])) && !w.paired(met[0], met[1]) {
				search.Met[fresh] = w.ordered(met[0], met[1])
				fresh++
			}
		}
		search.Met = search.Met[:fresh]
	}
	w.pairRoom.Sub(int64(len(search.Met)))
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

func (g *graph) paired(a, b int32) bool {
	list := g.body(g.shape(a).body).pairs
	if other := g.body(g.shape(b).body).pairs; other.count < list.count {
		list = other
	}
	for id := range walk(list, g.pairEdge) {
		if shapes := g.pair(id).shapes; shapes == [2]int32{a, b} || shapes == [2]int32{b, a} {
			return true
		}
	}
	return false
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
	return pair{connection: connection{bodies: [2]int32{a.body, b.body}}, shapes: shapes, strip: solver.None, sensor: a.sensor || b.sensor, stale: true}
}

func (w *World) addPair(shapes [2]int32) {
	id, p := w.pairs.take()
	w.manifolds.reach(id, solver.Manifold{})
	*p = w.newPair(shapes)
	for side, body := range p.bodies {
		w.bodies.edit(body).pairs.insert(edgeOf(id, side), w.editPairEdge)
	}
	w.filePair(id)
}

func (w *World) dropPair(id int32) {
	w.unfilePair(id)
	p := w.pair(id)
	for side, body := range p.bodies {
		w.bodies.edit(body).pairs.remove(edgeOf(id, side), w.editPairEdge)
	}
	*p = pair{strip: solver.None}
	w.pairs.release(id)
}

// breakPair drops a pair that may be touching.
func (w *World) breakPair(id int32) {
	was := *w.pair(id)
	if was.state == touching {
		w.report(&w.pending, id, false)
	}
	w.dropPair(id)
	if was.solid() {
		w.wake(was.bodies[0])
		w.wake(was.bodies[1])
	}
}

// solid reports whether the pair holds its bodies apart.
func (p *pair) solid() bool { return p.state == touching && !p.sensor }
