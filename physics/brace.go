package physics

// Tension swings a link of a chain back into line. Under a great load it does so faster than a substep can follow, and
// the swing grows until the chain flies apart. So such a link is braced: for as long as the load lasts, it has the
// inertia that makes the swing slow enough (after Andrews, Teichmann and Kry, 2017). Its mass stays as it is.

// slowSwing is the square of the most radians that the swing may cover in a substep. It is unstable from about 1.
const slowSwing = 0.2

// reviewEvery is the steps between looks at whether a brace is still needed.
const reviewEvery = 16

// brace follows the loads that the step has found. The slack in each test keeps a steady load from changing a brace.
func (d *dynamics) brace() {
	for i := range d.strips {
		for _, id := range d.strips[i].strained {
			b := d.body(id)
			if need := d.braceFor(b); need > 2*max(b.brace, b.inertia) && b.inertia > 0 {
				d.setBrace(id, need)
			}
		}
	}
	if d.steps%reviewEvery != 0 {
		return
	}
	for id := range d.braced.All() {
		if b := d.body(id); b.awake {
			if need := d.braceFor(b); need < b.brace/4 {
				d.setBrace(id, need)
			}
		}
	}
}

// braceFor returns the inertia that the tension of all a body's joints calls for.
func (d *dynamics) braceFor(b *body) (inertia float32) {
	for e := b.joints.first; e != 0; e = d.jointEdge(e).next[e.side()] {
		j := d.joint(e.owner())
		anchor, impulse := j.def.AnchorB, d.linkImpulses(j, 0).Linear
		if e.side() == 0 {
			anchor, impulse = j.def.AnchorA, impulse.Neg()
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
