package physics

import (
	"maps"
	"slices"

	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
)

// Memory is given back once a whole period has needed less than a share of it.
const (
	shrinkEvery = 256 // steps
	shrinkBy    = 4
	leastBurst  = 2048 // things; fewer are not worth it
)

// A tide follows one measure of the memory that the world needs.
type tide struct {
	high   int // since memory was last given back
	recent int // the highest in this period
}

// ebbed ends a period, and reports whether there is memory to give back.
func (t *tide) ebbed() bool {
	recent := t.recent
	t.high, t.recent = max(t.high, recent), 0
	if t.high <= shrinkBy*recent+leastBurst {
		return false
	}
	t.high = recent
	return true
}

// shrinkDue is called once a step. It follows both how many things there are and how high their ids go, since a
// thing that outlives a burst holds its store open until it is removed too.
func (w *World) shrinkDue() (due bool) {
	for i, need := range [len(w.tides)]int{
		w.bodies.len() + w.shapes.len() + w.pairs.len() + w.joints.len(),
		w.bodies.end, w.shapes.end, w.pairs.end, w.joints.end,
	} {
		t := &w.tides[i]
		t.recent = max(t.recent, need)
		due = w.steps%shrinkEvery == 0 && t.ebbed() || due
	}
	return due
}

// shrink lets go of every buffer, and moves what must be kept to smaller ones.
func (w *World) shrink() {
	w.planner.unfileEverything(nil)
	// A reused id must not repeat a generation, or a stale handle would work again.
	for i := range w.bodies.items {
		w.bodies.blank.generation = max(w.bodies.blank.generation, w.bodies.items[i].generation)
	}
	for i := range w.joints.items {
		w.joints.blank.generation = max(w.joints.blank.generation, w.joints.items[i].generation)
	}
	w.bodies.shrink()
	w.shapes.shrink()
	w.pairs.shrink()
	w.joints.shrink()
	w.manifolds.shrink(len(w.pairs.items))
	w.boxes.shrink(len(w.shapes.items))
	w.masses = slices.Clone(w.masses[:min(len(w.masses), len(w.bodies.items))])
	w.fixed.Shrink()
	w.dynamic.Shrink()
	w.tags.bodies = maps.Collect(maps.All(w.tags.bodies))

	var pending Events
	pending.take(&w.pending)
	w.events, w.pending = Events{}, pending
	w.solver, w.strips = solver.Solver{}, nil
	w.renew(&w.space)
	w.island, w.unpublished = nil, nil
	w.history = ids.History{}
	w.beginEpoch()
	w.planner.plan(nil)
}
