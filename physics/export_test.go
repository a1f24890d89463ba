package physics

import (
	"fmt"
	"math"
	"reflect"
)

// Audit checks the world's bookkeeping against brute force, just after a step.
func (w *World) Audit() error {
	if err := w.finder.find(nil); err != nil {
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
		case w.needsWatch(p) && (p.strip == unfiled || w.strips[p.strip].watches.Owners[p.watch] != id):
			return fmt.Errorf("pair %v is not watched", key)
		case p.slot.Used() != (p.solid() && w.ready(&p.connection)):
			return fmt.Errorf("pair %v has the wrong slot: %+v", key, p)
		case p.solid() && a.kind == Dynamic && b.kind == Dynamic && a.awake != b.awake:
			return fmt.Errorf("pair %v is half asleep", key)
		}
		paired[key] = true
	}
	for id := int32(1); int(id) < len(w.joints.items); id++ {
		if j := w.joint(id); j.alive && j.strip != unfiled != (j.alive && w.ready(&j.connection)) {
			return fmt.Errorf("joint %d has the wrong slot", id)
		}
	}
	for i := int32(1); int(i) < len(w.shapes.items); i++ {
		a := w.shape(i)
		if a.body == 0 {
			continue
		}
		if b := w.body(a.body); !b.pose.Pos.Finite() || !b.disabled && roomIn(*w.box(i), a.hull.Bounds(b.origin())) < -1e-3 {
			return fmt.Errorf("shape %d has left its box %v for %v", i, w.box(i), b.pose)
		}
		for k := int32(1); k < i; k++ {
			if b := w.shape(k); b.body != 0 && !w.body(a.body).disabled && !w.body(b.body).disabled && w.box(i).Overlaps(*w.box(k)) && w.mayPair(a, b) && !paired[[2]int32{k, i}] {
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

// SameAs compares what a copy takes only in part, where a change that no log had marked would be missed.
func (w *World) SameAs(src *World) error {
	for name, parts := range map[string][2]any{
		"bodies": {w.bodies.items, src.bodies.items}, "shapes": {w.shapes.items, src.shapes.items},
		"pairs": {w.pairs.items, src.pairs.items}, "joints": {w.joints.items, src.joints.items},
		"boxes": {w.boxes.items, src.boxes.items}, "manifolds": {w.manifolds.items, src.manifolds.items},
		"tags": {w.tags.bodies, src.tags.bodies}, "braced": {w.braced, src.braced}, "masses": {w.masses, src.masses},
		"awake": {w.awakeSet, src.awakeSet}, "moving": {w.moving, src.moving}, "dormant": {w.dormant, src.dormant},
		"filed pairs": {w.layout.pairs, src.layout.pairs}, "filed joints": {w.layout.joints, src.layout.joints},
	} {
		if !reflect.DeepEqual(parts[0], parts[1]) && reflect.ValueOf(parts[0]).Len()+reflect.ValueOf(parts[1]).Len() > 0 {
			return fmt.Errorf("the copy's %s differ", name)
		}
	}
	return nil
}

// Tamper returns a saved world with a good checksum, after change has been at its fields.
func Tamper(data []byte, change func(fields reflect.Value)) ([]byte, error) {
	var saved savedWorld
	if err := saved.unmarshal(data); err != nil {
		return nil, err
	}
	change(reflect.ValueOf(&saved).Elem())
	return saved.marshal()
}

// WithAnotherMethod returns a saved world as a release with another solver would see it.
func WithAnotherMethod(data []byte) ([]byte, error) {
	return Tamper(data, func(fields reflect.Value) { fields.Addr().Interface().(*savedWorld).Order.Method = -1 })
}
