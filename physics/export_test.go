package physics

import (
	"fmt"
	"math"

	"github.com/framerail/framerail/physics/internal/solver"
)

// LimitPairs lowers the limit, which takes gigabytes to reach.
func (w *World) LimitPairs(n int) { w.mostPairs = n }

// Audit checks the world's bookkeeping against brute force, just after a step.
func (w *World) Audit() error {
	if err := w.findPairs(nil); err != nil {
		return err
	}
	paired := map[[2]int32]bool{}
	for id := int32(1); int(id) < len(w.pairs.items); id++ {
		p := w.pair(id)
		if p.shapes[0] == 0 {
			continue
		}
		key := [2]int32{min(p.shapes[0], p.shapes[1]), max(p.shapes[0], p.shapes[1])}
		a, b := w.body(p.bodies[0]), w.body(p.bodies[1])
		switch {
		case paired[key] || !w.mayPair(w.shape(key[0]), w.shape(key[1])):
			return fmt.Errorf("pair %v is repeated or forbidden", key)
		case w.needsWatch(p) && (p.strip == solver.None || w.strips[p.strip].watches.Owners[p.watch] != id):
			return fmt.Errorf("pair %v is not watched", key)
		case p.slot.Used() != (p.solid() && w.ready(&p.connection)):
			return fmt.Errorf("pair %v has the wrong slot: %+v", key, p)
		case p.solid() && a.kind == Dynamic && b.kind == Dynamic && a.awake != b.awake:
			return fmt.Errorf("pair %v is half asleep", key)
		}
		paired[key] = true
	}
	for id := int32(1); int(id) < len(w.joints.items); id++ {
		if j := w.joint(id); j.slots[0].Used() != (j.alive && w.ready(&j.connection)) {
			return fmt.Errorf("joint %d has the wrong slot", id)
		}
	}
	for i := int32(1); int(i) < len(w.shapes.items); i++ {
		a := w.shape(i)
		if a.body == 0 {
			continue
		}
		if b := w.body(a.body); !b.pose.Pos.Finite() || roomIn(a.box, a.hull.Bounds(b.origin())) < -1e-3 {
			return fmt.Errorf("shape %d has left its box %v for %v", i, a.box, b.pose)
		}
		for k := int32(1); k < i; k++ {
			if b := w.shape(k); b.body != 0 && a.box.Overlaps(b.box) && w.mayPair(a, b) && !paired[[2]int32{k, i}] {
				return fmt.Errorf("shapes %d and %d have no pair", k, i)
			}
		}
	}
	return nil
}

// ShrinkSoon has the next step give memory back, as if a burst had ended.
func (w *World) ShrinkSoon() {
	w.steps += shrinkEvery - 1 - w.steps%shrinkEvery
	w.tides[0].high = math.MaxInt32
}
