package physics

// Invariant: if the boxes of two shapes that may meet overlapped when pairs
// were last sought, they have a pair. So only a box that has changed needs a
// query, and only an overlap that is new needs a second look.

import (
	"github.com/framerail/framerail/physics/internal/broad"
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A layer indexes either the dynamic shapes or the others.
type layer struct {
	broad.Tree
	categories uint32 // of every shape that it has ever held
	grouped    bool   // one of them had a positive group
}

func (l *layer) note(f Filter) {
	l.categories, l.grouped = l.categories|f.bits(), l.grouped || f.Group > 0
}

func (l *layer) mayMeet(f Filter) bool { return l.categories&^f.Ignore != 0 || l.grouped }

func (w *World) layer(s *shape) *layer {
	if s.kind == Dynamic {
		return &w.dynamic
	}
	return &w.fixed
}

func (w *World) refit() {
	w.fixed.Refit()
	w.dynamic.Refit()
}

// A pair is two shapes that are near each other.
type pair struct {
	connection
	shapes   [2]int32
	warm     solver.Impulses // while it has no slot
	slot     solver.Slot
	watch    int32 // its place in its strip's watches
	strip    int8  // solver.None unless it is filed
	touching bool
	sensor   bool
	stale    bool // it needs a look even if neither body is awake
}

type foundPairs struct {
	shapes [][2]int32
	_      [40]byte // keeps chunks off each other's cache lines
}

const seekGrain = 64

func (w *World) findPairs(par stage.Parallel) {
	w.fixed.Tidy()
	w.dynamic.Tidy()
	chunks := (len(w.moved) + seekGrain - 1) / seekGrain
	for len(w.found) < chunks {
		w.found = append(w.found, foundPairs{})
	}
	if chunks < 4 {
		par = nil
	}
	stage.For(par, len(w.moved), seekGrain, w.tasks.seek)
	for i := range chunks {
		for _, shapes := range w.found[i].shapes {
			w.addPair(shapes)
		}
	}
	w.moved = w.moved[:0]
	w.epoch++
}

func (w *World) knownBox(s *shape) geom.Rect {
	if s.movedAt == w.epoch {
		return s.known
	}
	return s.box
}

// seekPairs only reads the world.
func (w *World) seekPairs(c stage.Chunk) {
	found := w.found[c.Index].shapes[:0]
	for _, id := range w.moved[c.Lo:c.Hi] {
		s := w.shape(id)
		visit := func(otherID int32) bool {
			other := w.shape(otherID)
			// Of two shapes that both moved, the greater finds the pair.
			if otherID >= id && other.movedAt == w.epoch || s.known.Overlaps(w.knownBox(other)) {
				return true
			}
			if w.mayPair(s, other) && !w.paired(id, otherID) {
				found = append(found, w.ordered(id, otherID))
			}
			return true
		}
		for _, l := range [...]*layer{&w.fixed, &w.dynamic} {
			if s.body != 0 && l.mayMeet(s.filter) {
				l.Query(s.box, visit)
			}
		}
	}
	w.found[c.Index].shapes = found
}

func (w *World) mayPair(a, b *shape) bool {
	switch {
	case a.body == b.body || a.sensor && b.sensor || !a.filter.meets(b.filter):
		return false
	case a.sensor || b.sensor:
		return a.kind != Static || b.kind != Static
	}
	return (a.kind == Dynamic || b.kind == Dynamic) && !w.joinedApart(a.body, b.body)
}

func (w *World) paired(a, b int32) bool {
	list := w.body(w.shape(a).body).pairs
	if other := w.body(w.shape(b).body).pairs; other.count < list.count {
		list = other
	}
	for id := range walk(list, w.pairEdge) {
		if shapes := w.pair(id).shapes; shapes == [2]int32{a, b} || shapes == [2]int32{b, a} {
			return true
		}
	}
	return false
}

// ordered puts the larger shape first where it can, because drift is measured at the second.
func (w *World) ordered(a, b int32) [2]int32 {
	first, second := w.shape(a), w.shape(b)
	if !collide.Ordered(&first.hull, &second.hull) || collide.Ordered(&second.hull, &first.hull) && second.reach > first.reach {
		return [2]int32{b, a}
	}
	return [2]int32{a, b}
}

func (w *World) addPair(shapes [2]int32) {
	a, b := w.shape(shapes[0]), w.shape(shapes[1])
	id, p := w.pairs.take()
	if int(id) == len(w.manifolds) {
		w.manifolds = append(w.manifolds, solver.Manifold{})
	}
	*p = pair{connection: connection{bodies: [2]int32{a.body, b.body}}, shapes: shapes, strip: solver.None, sensor: a.sensor || b.sensor, stale: true}
	for side, body := range p.bodies {
		w.body(body).pairs.insert(edgeOf(id, side), w.pairEdge)
	}
	w.filePair(id)
}

func (w *World) dropPair(id int32) {
	w.unfilePair(id)
	p := w.pair(id)
	for side, body := range p.bodies {
		w.body(body).pairs.remove(edgeOf(id, side), w.pairEdge)
	}
	*p = pair{strip: solver.None}
	w.pairs.release(id)
}

// breakPair drops a pair that may be touching.
func (w *World) breakPair(id int32) {
	was := *w.pair(id)
	if was.touching {
		w.report(&w.pending, id, false)
	}
	w.dropPair(id)
	if was.solid() {
		w.wake(was.bodies[0])
		w.wake(was.bodies[1])
	}
}

// solid reports whether the pair holds its bodies apart.
func (p *pair) solid() bool { return p.touching && !p.sensor }
