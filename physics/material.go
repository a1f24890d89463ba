package physics

import (
	"math"

	"github.com/framerail/framerail/physics/internal/solver"
)

// Material is how a surface behaves, as in the fields of a [Shape].
type Material struct {
	Friction, Restitution, Rolling, Conveyor float32
}

func (s *Shape) material() Material {
	return Material{s.Friction, s.Restitution, s.Rolling, s.Conveyor}
}

func (m Material) check(c *checker) {
	c.within("Friction", m.Friction, 0, maxLength)
	c.within("Restitution", m.Restitution, 0, 1)
	c.within("Rolling", m.Rolling, 0, maxLength)
	c.within("Conveyor", m.Conveyor, -maxLength, maxLength)
}

// mix returns the material of a contact.
func mix(a, b *shape) Material {
	x, y := &a.material, &b.material
	return Material{
		float32(math.Sqrt(float64(x.Friction * y.Friction))), max(x.Restitution, y.Restitution),
		max(x.Rolling, y.Rolling), x.Conveyor + y.Conveyor,
	}
}

// coat gives a material to the manifold of two shapes.
func (m Material) coat(manifold *solver.Manifold, a, b *shape) {
	manifold.Friction, manifold.Restitution, manifold.Conveyor, manifold.Rolling = m.Friction, m.Restitution, m.Conveyor, 0
	if m.Rolling == 0 {
		return
	}
	for _, s := range [...]*shape{a, b} {
		if s.kind == Dynamic {
			manifold.Rolling = max(manifold.Rolling, m.Rolling*s.hull.Radius)
		}
	}
}

// A ContactRule decides a contact before it is solved. It returns the material to use, or false to let the shapes pass
// through each other in this step. It is called from many threads and in no fixed order, so it must depend only on
// its arguments and on what stays the same throughout the step, and must not call the world.
type ContactRule func(Contact, Material) (Material, bool)

// SetContactRule has the rule decide, in every step, each contact of an awake body in which a shape has
// [Shape.Decide]. A material that no shape could have is ignored. A function cannot be serialized, so a world that is loaded
// from one with a rule refuses to step until this has been called.
func (w *World) SetContactRule(rule ContactRule) { w.rule, w.ruled = rule, rule != nil }

func (sp *space) decides(a, b *shape) bool { return (a.decided || b.decided) && sp.rule != nil }

func (sp *space) decide(c Contact, a, b *shape) (Material, bool) {
	usual := mix(a, b)
	material, solid := sp.rule(c, usual)
	var check checker
	if material.check(&check); check.err != nil {
		return usual, solid
	}
	return material, solid
}

// SetMaterial changes the material of a shape, or of every link of a chain. Its contacts go on.
func (w *World) SetMaterial(part Part, material Material) error {
	var c checker
	if material.check(&c); c.err != nil {
		return c.result("SetMaterial")
	}
	id, first, err := w.findPart("SetMaterial", part)
	if err != nil {
		return err
	}
	for shape := range w.hullsOf(first) {
		s := w.shapes.edit(shape)
		s.material = material
		s.early = s.mayBeEarly()
	}
	for pairID := range w.pairsOf(first) {
		if p := w.pair(pairID); p.solid() {
			a, b := w.shape(p.shapes[0]), w.shape(p.shapes[1])
			if mix(a, b).coat(w.manifolds.edit(pairID), a, b); p.slot.Used() {
				w.solver.SetManifold(&w.pairs.edit(pairID).slot, w.manifolds.items, pairID)
			}
			w.wake(p.bodies[0] ^ p.bodies[1] ^ id)
		}
	}
	w.wake(id)
	return nil
}
