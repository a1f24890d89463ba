package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// A joint's levers turn with its bodies at every substep, but the warm start that accelerate repeats was applied
// at the old levers. So a relax pass books the difference for the next substep. Applying it at once would change the
// angular momentum, and leaving it to the push pass would make loaded joints jitter.

func jointKernels(file *lanes.File) {
	for _, j := range []struct {
		kind, plural string
		prepare      func(*pass)
		solve        func(p *pass, soft bool)
	}{
		{"pin", "Pins", preparePins, solvePins},
		{"hinge", "Hinges", prepareHinges, solveHinges},
		{"tow", "Tows", prepareTows, solveTows},
		{"axis", "Axes", prepareAxes, solveAxes},
	} {
		j.prepare(newPass(file, "prepare"+j.plural, "places each "+j.kind+" in the world and warm starts it.", j.kind))
		j.solve(newPass(file, "push"+j.plural, "corrects each "+j.kind+" like a damped spring.", j.kind), true)
		j.solve(newPass(file, "relax"+j.plural, "measures each "+j.kind+" and takes back the speed that pushing added.", j.kind), false)
	}
}

// soften is solver.soften, for each lane's own spring.
func (p *pass) soften(omega, damping float) (rate, scale float) {
	step := p.tuning("h").Mul(omega)
	lag := damping.Add(damping).Add(step)
	stiffness := step.Mul(lag)
	return omega.Mul(p.inverse(lag)), stiffness.Div(stiffness.Add(p.F(1)))
}

// anchors are a joint's anchors from the centres of its bodies, and the vector from A's anchor to B's.
type anchors struct{ a, b, apart vec }

// placeAnchors finds the anchors at the start of a step, and returns the bodies' rotations too.
func (p *pass) placeAnchors() (at anchors, rotA, rotB vec) {
	rate, scale := p.soften(p.get("rigidOmega").Min(p.tuning("jointOmega")), p.get("rigidDamping"))
	p.set("rigidRate", rate)
	p.set("rigidScale", scale)
	poses := p.array("pose")
	a, b := p.pose(poses, 0), p.pose(poses, 1)
	between, fromA, fromB := b.center.sub(a.center), p.vec("localA").turn(a.rot), p.vec("localB").turn(b.rot)
	p.setVec("between", between)
	p.setVec("startA", fromA)
	p.setVec("startB", fromB)
	return anchors{fromA, fromB, between.add(fromB.sub(fromA))}, a.rot, b.rot
}

// followAnchors finds the anchors after the bodies have moved, and returns how A has turned too.
func (p *pass) followAnchors(moved relative) (anchors, vec) {
	between := p.vec("between").add(moved.b.linear.sub(moved.a.linear))
	turnA := p.rotation(moved.a.angular)
	fromA := p.vec("startA").turn(turnA)
	fromB := p.vec("startB").turn(p.rotation(moved.b.angular))
	return anchors{fromA, fromB, between.add(fromB.sub(fromA))}, turnA
}

// measurePin stores the anchors, and the inverse of the symmetric 2×2 response to an impulse at them.
func (p *pass) measurePin(at anchors) {
	p.setVec("fromA", at.a)
	p.setVec("fromB", at.b)
	p.setVec("apart", at.apart)
	x, y, linear := arms{at.a.x, at.b.x}, arms{at.a.y, at.b.y}, p.linearResponse()
	xx, yy, xy := linear.Add(p.response(y, y)), linear.Add(p.response(x, x)), p.response(x, y)
	// The determinant is at least linear², which rounding could otherwise cancel away.
	scale := p.inverse(xx.Mul(yy).Sub(xy.Mul(xy)).Max(linear.Mul(linear)))
	p.set("massXX", yy.Mul(scale))
	p.set("massYY", xx.Mul(scale))
	p.set("massXY", xy.Mul(scale))
}

// followPin measures a pin after the bodies have moved, given all the impulse that is at its anchors.
func (p *pass) followPin(moved relative, impulse vec) {
	at, _ := p.followAnchors(moved)
	twist := arms{p.vec("fromA").sub(at.a).cross(impulse), p.vec("fromB").sub(at.b).cross(impulse)}
	p.measurePin(at)
	free := p.array("free")
	p.scatter(free, p.twisted(p.gather(free), twist))
}

func (p *pass) pinTorque(impulse vec) arms {
	return arms{p.vec("fromA").cross(impulse), p.vec("fromB").cross(impulse)}
}

// pinSpeed is the velocity of B's anchor from A's.
func (p *pass) pinSpeed(v relative) vec {
	fromA, fromB, speed := p.vec("fromA"), p.vec("fromB"), v.b.linear.sub(v.a.linear)
	return vec{speed.x.Sub(v.turning(arms{fromA.y, fromB.y})), speed.y.Add(v.turning(arms{fromA.x, fromB.x}))}
}

// pinMass is the impulse that gives the anchors a velocity.
func (p *pass) pinMass(speed vec) vec {
	xy := p.get("massXY")
	return vec{speed.dot(vec{p.get("massXX"), xy}), speed.dot(vec{xy, p.get("massYY")})}
}

// pinImpulse is a pin's new total.
func (p *pass) pinImpulse(v relative, soft bool) vec {
	if !soft {
		return p.vec("impulse").sub(p.pinMass(p.pinSpeed(v)))
	}
	speed := p.pinSpeed(v).add(p.vec("apart").scale(p.get("rigidRate")))
	return p.vec("impulse").sub(p.pinMass(speed)).scale(p.get("rigidScale"))
}

// pinned is v after the impulse in a field has changed to total.
func (p *pass) pinned(v relative, field string, total vec) relative {
	change := total.sub(p.vec(field))
	p.setVec(field, total)
	return p.pushed(v, change, p.pinTorque(change))
}

func preparePins(p *pass) {
	p.each(func() {
		at, _, _ := p.placeAnchors()
		p.measurePin(at)
		impulse := p.vec("impulse")
		p.warmStart(p.array("free"), impulse, p.pinTorque(impulse))
	})
}

func solvePins(p *pass, soft bool) {
	vel, moved := p.array("vel"), p.array("moved")
	p.each(func() {
		if !soft {
			p.followPin(p.gather(moved), p.vec("impulse"))
		}
		v := p.gather(vel)
		p.scatter(vel, p.pinned(v, "impulse", p.pinImpulse(v, soft)))
	})
}

func prepareTows(p *pass) {
	p.each(func() {
		at, rotA, _ := p.placeAnchors()
		p.measurePin(at)
		p.setVec("velocity", p.vec("localVelocity").turn(rotA))
		impulse := p.vec("impulse").add(p.vec("motorImpulse"))
		p.warmStart(p.array("free"), impulse, p.pinTorque(impulse))
	})
}

func solveTows(p *pass, soft bool) {
	vel, moved, h := p.array("vel"), p.array("moved"), p.tuning("h")
	within := func(impulse vec, force string) vec {
		length, most := impulse.dot(impulse).Sqrt(), p.get(force).Mul(h)
		return impulse.scale(lanes.Select(length.Gt(most), most.Div(length), p.F(1)))
	}
	p.each(func() {
		if !soft {
			p.followPin(p.gather(moved), p.vec("impulse").add(p.vec("motorImpulse")))
		}
		v := p.gather(vel)
		if soft { // a real spring keeps the speed that it gave
			v = p.pinned(v, "impulse", within(p.pinImpulse(v, true), "springForce"))
		}
		motor := p.vec("motorImpulse").sub(p.pinMass(p.pinSpeed(v).sub(p.vec("velocity"))))
		p.scatter(vel, p.pinned(v, "motorImpulse", within(motor, "motorForce")))
	})
}

// findStrained looks only at the part of an impulse that pulls away from a body's centre.
func findStrained(file *lanes.File, kind, plural string) {
	p := &pass{Kernel: file.Kernel("findStrained"+plural, "sets a bit for each "+kind+" whose tension, times its lever, is more than rate times a body's inertia about it.")}
	strained := p.Mem("strained", "[]uint16")
	p.declareConstraints(kind)
	rate := p.Float("rate")
	p.EachPadded(p.count, func() {
		exceeds := func(side int, impulse, lever vec) lanes.M {
			invMass, invInertia := p.at("invMass", side), p.at("invInertia", side)
			return impulse.dot(lever).Mul(invMass).Mul(invInertia).Gt(invMass.Add(invInertia.Mul(lever.dot(lever))).Mul(rate))
		}
		strained.StoreBit(exceeds(0, p.vec("impulse").neg(), p.vec("fromA")).Or(exceeds(1, p.vec("impulse"), p.vec("fromB"))))
	})
}
