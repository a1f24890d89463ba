package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// A joint's levers turn with its bodies at every substep, but the warm start that accelerate repeats was applied
// at the old levers. So a relax pass notes the difference, and the next push pass applies it. Applying it at once
// would change the angular momentum.

func pinKernels(file *lanes.File) {
	preparePins(newPass(file, "preparePins", "places each pin in the world and warm starts it.", "pin"))
	solvePins(newPass(file, "pushPins", "draws each pin's two anchors together.", "pin"), true)
	solvePins(newPass(file, "relaxPins", "measures each pin and stops its anchors from parting.", "pin"), false)
}

func axisKernels(file *lanes.File) {
	prepareAxes(newPass(file, "prepareAxes", "places each axis in the world and warm starts it.", "axis"))
	solveAxes(newPass(file, "pushAxes", "applies springs, motors, locks and limits.", "axis"), true)
	solveAxes(newPass(file, "relaxAxes", "measures each axis and takes back the speed that pushing added.", "axis"), false)
}

// anchors are a joint's anchors from the centres of its bodies, and the vector from A's anchor to B's.
type anchors struct{ a, b, apart vec }

// placeAnchors finds the anchors at the start of a step, and returns A's rotation too.
func (p *pass) placeAnchors(poses lanes.Mem) (anchors, vec) {
	a, b := p.pose(poses, 0), p.pose(poses, 1)
	between, fromA, fromB := b.center.sub(a.center), p.vec("localA").turn(a.rot), p.vec("localB").turn(b.rot)
	p.setVec("between", between)
	p.setVec("startA", fromA)
	p.setVec("startB", fromB)
	return anchors{fromA, fromB, between.add(fromB.sub(fromA))}, a.rot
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

func (p *pass) pinTorque(impulse vec) arms {
	return arms{p.vec("fromA").cross(impulse), p.vec("fromB").cross(impulse)}
}

func preparePins(p *pass) {
	free, poses := p.array("free"), p.array("pose")
	p.each(func() {
		at, _ := p.placeAnchors(poses)
		p.measurePin(at)
		p.setArms("twist", arms{p.F(0), p.F(0)})
		impulse := p.vec("impulse")
		p.warmStart(free, impulse, p.pinTorque(impulse))
	})
}

func solvePins(p *pass, soft bool) {
	vel, moved, rate, scale := p.array("vel"), p.array("moved"), p.tuning("jointRate"), p.tuning("jointScale")
	p.each(func() {
		if !soft {
			at, _ := p.followAnchors(p.gather(moved))
			impulse := p.vec("impulse")
			p.setArms("twist", arms{at.a.sub(p.vec("fromA")).cross(impulse), at.b.sub(p.vec("fromB")).cross(impulse)})
			p.measurePin(at)
		}
		v := p.gather(vel)
		if soft {
			v = p.twisted(v, p.arms("twist"))
		}
		fromA, fromB, speed := p.vec("fromA"), p.vec("fromB"), v.b.linear.sub(v.a.linear)
		speed = vec{speed.x.Sub(v.turning(arms{fromA.y, fromB.y})), speed.y.Add(v.turning(arms{fromA.x, fromB.x}))}
		if soft {
			speed = speed.add(p.vec("apart").scale(rate))
		}
		xy, old := p.get("massXY"), p.vec("impulse")
		total := old.sub(vec{speed.dot(vec{p.get("massXX"), xy}), speed.dot(vec{xy, p.get("massYY")})})
		if soft {
			total = total.scale(scale)
		}
		p.setVec("impulse", total)
		change := total.sub(old)
		p.scatter(vel, p.pushed(v, change, p.pinTorque(change)))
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

func (p *pass) axisImpulse() (vec, arms) {
	total := p.get("springImpulse").Add(p.get("motorImpulse")).Add(p.at("limitImpulse", 0)).Sub(p.at("limitImpulse", 1))
	return p.vec("direction").scale(total), p.arms("arms").scale(total)
}

func prepareAxes(p *pass) {
	free, poses, h := p.array("free"), p.array("pose"), p.tuning("h")
	jointRate, jointScale := p.tuning("jointRate"), p.tuning("jointScale")
	p.each(func() {
		at, rotA := p.placeAnchors(poses)
		direction := p.vec("localDirection").turn(rotA)
		p.setVec("startDirection", direction)
		p.measureAxis(at, direction, p.get("angle"))
		// As solver.soften, for each lane's own spring.
		omega, locked := p.get("omega"), p.get("locked").Gt(p.F(0))
		lag := p.get("damping").Mul(p.F(2)).Add(h.Mul(omega))
		stiffness := h.Mul(omega).Mul(lag)
		p.set("springRate", lanes.Select(locked, jointRate, omega.Mul(p.inverse(lag))))
		p.set("springScale", lanes.Select(locked, jointScale, stiffness.Div(stiffness.Add(p.F(1)))))
		p.setVec("shove", vec{p.F(0), p.F(0)})
		p.setArms("twist", arms{p.F(0), p.F(0)})
		impulse, torque := p.axisImpulse()
		p.warmStart(free, impulse, torque)
	})
}

func solveAxes(p *pass, soft bool) {
	vel, movedRows, h, s := p.array("vel"), p.array("moved"), p.tuning("h"), p.stopping("joint", soft)
	p.each(func() {
		var v relative
		if soft {
			v = p.pushed(p.gather(vel), p.vec("shove"), p.arms("twist"))
		} else {
			oldImpulse, oldTorque := p.axisImpulse()
			moved := p.gather(movedRows)
			at, turnA := p.followAnchors(moved)
			p.measureAxis(at, p.vec("startDirection").turn(turnA), p.get("angle").Add(moved.b.angular.Sub(moved.a.angular)))
			impulse, torque := p.axisImpulse()
			p.setVec("shove", impulse.sub(oldImpulse))
			p.setArms("twist", torque.sub(oldTorque))
			v = p.gather(vel)
		}
		speed, sum := v.along(p.vec("direction"), p.arms("arms")), p.F(0)
		mass, position := p.get("mass"), p.get("position")
		// All the parts share a direction, so each needs only the speed that the last one left.
		apply := func(field string, i int, total float, backward bool) {
			change := total.Sub(p.at(field, i))
			if p.setAt(field, i, total); backward {
				change = change.Neg()
			}
			sum, speed = sum.Add(change), speed.Add(change.Mul(p.get("response")))
		}
		spring := p.get("springImpulse")
		if soft {
			bias := position.Sub(p.get("target")).Mul(p.get("springRate"))
			spring = spring.Sub(mass.Mul(speed.Add(bias))).Mul(p.get("springScale"))
		} else { // a real spring keeps the speed that it gave
			spring = spring.Sub(mass.Mul(speed).Mul(p.get("locked")))
		}
		apply("springImpulse", 0, spring, false)
		// A limit is a spring, which a strong motor would drive through. So the motor aims no farther than the limits.
		below, above := position.Sub(p.at("limit", 0)), p.at("limit", 1).Sub(position)
		room := func(gap float) float { return gap.Max(p.F(0)).Mul(s.invH) }
		aim, most := p.get("motorSpeed").Clamp(room(below).Neg(), room(above)), p.get("maxForce").Mul(h)
		apply("motorImpulse", 0, p.get("motorImpulse").Sub(mass.Mul(speed.Sub(aim))).Clamp(most.Neg(), most), false)
		apply("limitImpulse", 0, p.solve(s.stop(below, mass, p.at("limitImpulse", 0)), speed), false)
		apply("limitImpulse", 1, p.solve(s.stop(above, mass, p.at("limitImpulse", 1)), speed.Neg()), true)
		p.scatter(vel, p.pushed(v, p.vec("direction").scale(sum), p.arms("arms").scale(sum)))
	})
}
