package physics

import "github.com/framerail/framerail/stage/geom"

// Tension swings a link of a chain back into line. Under a great load it does so faster than a substep can follow, and
// the swing grows until the chain flies apart. So such a link is braced: for as long as the load lasts, it has the
// inertia that makes the swing slow enough (after Andrews, Teichmann and Kry, 2017). Its mass stays as it is.

// slowSwing is the square of the most radians that the swing may cover in a substep. It is unstable from about 1.
const slowSwing = 0.2

// leastSpread is the least inertia of a link, as a share of what it would have with all its mass at its hinges; a rod has
// a third. A bead between two far hinges has next to none, and its neighbours would whirl it faster than a substep can follow.
const leastSpread = 0.1

// reviewEvery is the steps between looks at whether a brace is still needed.
const reviewEvery = 16

// brace follows the loads that the step has found. The slack in each test keeps a steady load from changing a brace.
func (d *dynamics) brace() {
	for i := range d.strips {
		for _, id := range d.strips[i].strained {
			b := d.body(id)
			if need := d.braceFor(b); b.lacks(need) {
				d.setBrace(id, need)
			}
		}
	}
	if d.steps%reviewEvery != 0 {
		return
	}
	for id := range d.braced.All() {
		if b := d.body(id); b.awake {
			if need := max(d.braceFor(b), d.leastInertia(b)); need < b.brace/4 {
				d.setBrace(id, need)
			}
		}
	}
}

func (b *body) lacks(inertia float32) bool {
	return inertia > 2*max(b.brace, b.inertia) && b.inertia > 0
}

// spread returns leastSpread for a joint at an anchor.
func (b *body) spread(anchor geom.Vec) float32 {
	return float32(leastSpread*b.mass) * anchor.Sub(b.center).LenSq()
}

// leastInertia goes by the second farthest joint, so that the bob of a pendulum, or of a double one, keeps its period.
func (d *dynamics) leastInertia(b *body) (second float32) {
	var farthest float32
	for e := b.joints.first; e != 0; e = d.jointEdge(e).next[e.side()] {
		if def := &d.joint(e.owner()).def; def.links() {
			spread := b.spread(def.anchor(e.side()))
			farthest, second = max(farthest, spread), max(second, min(farthest, spread))
		}
	}
	return min(second, maxNumber)
}

// braceLink follows a change of a body's joints or mass.
func (d *dynamics) braceLink(id int32) {
	if need := d.leastInertia(d.body(id)); d.body(id).lacks(need) {
		d.setBrace(id, need)
	}
}

// links reports whether the joint makes its bodies links of a chain, which bear loads at its anchors.
func (def *JointDef) links() bool {
	return def.Kind == RevoluteJoint || def.Kind == WeldJoint || def.Kind == PrismaticJoint
}

func (def *JointDef) anchor(side int) geom.Vec {
	if side == 0 {
		return def.AnchorA
	}
	return def.AnchorB
}

// braceFor returns the inertia that the tension of all a body's joints calls for.
func (d *dynamics) braceFor(b *body) (inertia float32) {
	for e := b.joints.first; e != 0; e = d.jointEdge(e).next[e.side()] {
		j := d.joint(e.owner())
		anchor, impulse := j.def.anchor(e.side()), d.linkImpulses(j, 0).Linear
		if e.side() == 0 {
			impulse = impulse.Neg()
		}
		inertia += impulse.Dot(b.pose.Rot.Apply(anchor.Sub(b.center)))
	}
	if inertia /= float32(d.perSecond() * slowSwing); inertia < maxNumber {
		return inertia
	}
	return 0 // the impulses have overflowed, and are about to be forgotten
}

func (d *dynamics) setBrace(id int32, inertia float32) {
	b := d.bodies.edit(id)
	if old := max(b.inertia, b.brace); inertia > old { // or it would gain energy
		b.spin *= old / inertia
	}
	if b.brace = inertia; inertia > b.inertia {
		d.braced.Add(id)
	} else {
		b.brace = 0
		d.braced.Remove(id)
	}
	d.unfileAll(b)
	d.writeRow(b)
	d.fileAll(b)
}
