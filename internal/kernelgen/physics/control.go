package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// prepareControl readies a control's spring, and returns B's angle from A's. The rotations give that exactly, but for
// the whole turns, which come from the last step.
func (p *pass) prepareControl(rotA, rotB vec) float {
	zero := p.vec("reference").turn(rotA)
	angle := p.angleOf(vec{zero.dot(rotB), zero.cross(rotB)})
	angle = angle.Add(p.wholeTurns(p.get("angle").Sub(angle)))
	p.set("startAngle", angle)
	rate, scale := p.soften(p.get("omega"), p.get("damping"))
	locked := p.get("locked").Gt(p.F(0))
	p.set("springRate", lanes.Select(locked, p.get("rigidRate"), rate))
	p.set("springScale", lanes.Select(locked, p.get("rigidScale"), scale))
	return angle
}

func (p *pass) followAngle(moved relative) float {
	angle := p.get("startAngle").Add(moved.b.angular.Sub(moved.a.angular))
	p.set("angle", angle)
	return angle
}

func (p *pass) controlImpulse() float {
	return p.get("springImpulse").Add(p.get("motorImpulse")).Add(p.at("limitImpulse", 0)).Sub(p.at("limitImpulse", 1))
}

// solveControl applies a spring or lock, a motor and two limits to a coordinate that changes at the given speed, and
// returns the impulse that they add. All share a direction, so each needs only the speed that the last one left.
func (p *pass) solveControl(soft bool, speed, mass, response, springScale float) float {
	h, position, sum := p.tuning("h"), p.get("position"), p.F(0)
	// A limit must give a little, as the rest of the joint does. In a chain one pass settles only a part of the load, and
	// an impulse that never leaks then overshoots by more each time.
	s := stopping{p, soft, p.tuning("invH"), p.get("rigidRate"), p.get("rigidScale"), p.F(-1e12)}
	apply := func(field string, i int, total float, backward bool) {
		change := total.Sub(p.at(field, i))
		if p.setAt(field, i, total); backward {
			change = change.Neg()
		}
		sum, speed = sum.Add(change), speed.Add(change.Mul(response))
	}
	within := func(impulse float, force string) float {
		most := p.get(force).Mul(h)
		return impulse.Clamp(most.Neg(), most)
	}
	spring := p.get("springImpulse")
	if soft {
		bias := position.Sub(p.get("target")).Mul(p.get("springRate"))
		spring = within(spring.Sub(mass.Mul(speed.Add(bias))).Mul(springScale), "springForce")
	} else { // a real spring keeps the speed that it gave
		spring = spring.Sub(mass.Mul(speed).Mul(p.get("locked")))
	}
	apply("springImpulse", 0, spring, false)
	// The motor aims no farther than the limits, or a strong one would fight them.
	below, above := position.Sub(p.at("limit", 0)), p.at("limit", 1).Sub(position)
	room := func(gap float) float { return gap.Max(p.F(0)).Mul(s.invH) }
	aim := p.get("motorSpeed").Clamp(room(below).Neg(), room(above))
	apply("motorImpulse", 0, within(p.get("motorImpulse").Sub(mass.Mul(speed.Sub(aim))), "motorForce"), false)
	stride := p.get("topSpeed").Mul(h)
	below, above = below.Min(stride), above.Min(stride)
	apply("limitImpulse", 0, p.solve(s.stop(below, mass, p.at("limitImpulse", 0)), speed), false)
	apply("limitImpulse", 1, p.solve(s.stop(above, mass, p.at("limitImpulse", 1)), speed.Neg()), true)
	return sum
}

func prepareHinges(p *pass) {
	p.each(func() {
		at, rotA, rotB := p.placeAnchors()
		p.set("position", p.prepareControl(rotA, rotB))
		p.measurePin(at)
		impulse, torque := p.vec("impulse"), p.controlImpulse()
		p.warmStart(p.array("free"), impulse, p.pinTorque(impulse).add(arms{torque, torque}))
	})
}

// solveHinges eliminates the pin: the control sees the speed that the pin would leave, and the inertia that the
// bodies have about the pin. The pin then answers whatever the control has done.
func solveHinges(p *pass, soft bool) {
	vel, movedRows := p.array("vel"), p.array("moved")
	p.each(func() {
		if !soft {
			moved := p.gather(movedRows)
			p.set("position", p.followAngle(moved))
			p.followPin(moved, p.vec("impulse"))
		}
		v := p.gather(vel)
		total := p.pinImpulse(v, soft)
		lever := p.vec("fromA").scale(p.at("invInertia", 0)).add(p.vec("fromB").scale(p.at("invInertia", 1)))
		coupling := vec{lever.y.Neg(), lever.x} // the anchors' velocity from a unit twist, and the reverse
		answer := p.pinMass(coupling)
		if soft {
			answer = answer.scale(p.get("rigidScale"))
		}
		unpinned := p.angularResponse()
		response := unpinned.Sub(coupling.dot(answer)).Max(unpinned.Mul(p.F(1e-5)))
		// A spring's frequency is that of the bodies turning about their centres, wherever the pin is. So is a
		// weld's, or a chain of welds would give too little to be stable.
		share := p.get("springScale").Mul(response)
		share = share.Mul(p.inverse(share.Add(p.F(1).Sub(p.get("springScale")).Mul(unpinned))))
		speed := v.b.angular.Sub(v.a.angular).Add(coupling.dot(total.sub(p.vec("impulse"))))
		twist := p.solveControl(soft, speed, p.inverse(response), response, share)
		p.scatter(vel, p.pinned(p.twisted(v, arms{twist, twist}), "impulse", total.sub(answer.scale(twist))))
	})
}

// measureAxis stores the coordinate that an axis controls, with its direction and levers. An angle has no
// direction, and levers of 1.
func (p *pass) measureAxis(at anchors, direction vec, angle float) {
	length := at.apart.dot(at.apart).Sqrt()
	radial := p.get("radial").Gt(p.F(0)).And(length.Gt(p.F(1e-6)))
	unit := at.apart.scale(p.inverse(length))
	direction = choose(radial, unit, direction)
	angular := p.get("angular")
	arm := arms{at.a.add(at.apart).cross(direction).Add(angular), at.b.cross(direction).Add(angular)}
	p.setVec("direction", direction)
	p.setArms("arms", arm)
	p.set("position", at.apart.dot(direction).Add(angle.Mul(angular)))
	response := p.linearResponse().Mul(p.F(1).Sub(angular)).Add(p.response(arm, arm))
	p.set("response", response)
	p.set("mass", p.inverse(response))
}

func (p *pass) axisImpulse(amount float) (vec, arms) {
	return p.vec("direction").scale(amount), p.arms("arms").scale(amount)
}

func prepareAxes(p *pass) {
	p.each(func() {
		at, rotA, rotB := p.placeAnchors()
		direction := p.vec("localDirection").turn(rotA)
		p.setVec("startDirection", direction)
		p.measureAxis(at, direction, p.prepareControl(rotA, rotB))
		impulse, torque := p.axisImpulse(p.controlImpulse())
		p.warmStart(p.array("free"), impulse, torque)
	})
}

func solveAxes(p *pass, soft bool) {
	vel, movedRows := p.array("vel"), p.array("moved")
	p.each(func() {
		if !soft {
			oldImpulse, oldTorque := p.axisImpulse(p.controlImpulse())
			moved := p.gather(movedRows)
			at, turnA := p.followAnchors(moved)
			p.measureAxis(at, p.vec("startDirection").turn(turnA), p.followAngle(moved))
			impulse, torque := p.axisImpulse(p.controlImpulse())
			p.warmStart(p.array("free"), impulse.sub(oldImpulse), torque.sub(oldTorque))
		}
		v := p.gather(vel)
		speed := v.along(p.vec("direction"), p.arms("arms"))
		impulse, torque := p.axisImpulse(p.solveControl(soft, speed, p.get("mass"), p.get("response"), p.get("springScale")))
		p.scatter(vel, p.pushed(v, impulse, torque))
	})
}
