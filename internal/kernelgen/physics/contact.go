package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

var armFields = [2]string{"arms0", "arms1"}

func contactKernels(file *lanes.File) {
	prepareContacts(newPass(file, "prepareContacts", "places each manifold in the world and warm starts it.", "contact"))
	pushContacts(newPass(file, "pushContacts", "stops approach and pushes overlaps apart.", "contact"), false)
	pushContacts(newPass(file, "pushWalls", "is pushContacts, but lets no overlap grow past a small depth.", "contact"), true)
	prepareRolling(newPass(file, "prepareRolling", "warm starts the resistance to rolling.", "contact"))
	resistRolling(newPass(file, "resistRolling", "slows the turning of each body on the other.", "contact"))
	relaxContacts(newPass(file, "relaxContacts", "measures the gaps, takes back the speed that pushing added, and applies friction.", "contact"), false)
	relaxContacts(newPass(file, "relaxWalls", "is relaxContacts for walls.", "contact"), true)
	bounceContacts(newPass(file, "bounceContacts", "applies restitution.", "contact"))
}

func tangent(normal vec) vec { return vec{normal.y, normal.x.Neg()} }

func prepareContacts(p *pass) {
	vel, free, poses, manifolds := p.array("vel"), p.array("free"), p.array("pose"), p.array("manifolds")
	p.each(func() {
		manifolds.PrefetchVia(p.field("manifold", 0))
		// The quarters of a solver.Manifold.
		quarter := func(i int) (vec, vec) {
			f := manifolds.Offset(16*i).GatherVia(p.field("manifold", 0), 4)
			return vec{f[0], f[1]}, vec{f[2], f[3]}
		}
		a, b := p.pose(poses, 0), p.pose(poses, 1)
		between := b.center.sub(a.center)
		normal, material := quarter(0)
		normal = normal.turn(a.rot)
		p.setVec("normal", normal)
		p.set("friction", material.x)
		p.set("restitution", material.y)
		var gaps [2]float
		var slides [2]arms
		bases, surface := quarter(3)
		p.set("rolling", surface.x)
		p.set("conveyor", surface.y)
		for i, base := range [2]float{bases.x, bases.y} {
			onA, onB := quarter(1 + i)
			// Both bodies are pushed at B's point, which conserves angular momentum.
			fromB := onB.turn(b.rot)
			fromA := between.add(fromB)
			gaps[i] = base.Add(fromA.sub(onA.turn(a.rot)).dot(normal))
			p.setAt("startGap", i, gaps[i])
			p.setAt("gap", i, gaps[i])
			arm := arms{fromA.cross(normal), fromB.cross(normal)}
			p.setArms(armFields[i], arm)
			p.setAt("mass", i, p.inverse(p.linearResponse().Add(p.response(arm, arm))))
			slides[i] = arms{fromA.dot(normal), fromB.dot(normal)}
		}
		// Both points lie on one tangent, so one row of friction at the deeper serves the two.
		deeper := gaps[0].Lt(gaps[1])
		slide := arms{lanes.Select(deeper, slides[0].a, slides[1].a).Neg(), lanes.Select(deeper, slides[0].b, slides[1].b).Neg()}
		p.setArms("slideArms", slide)
		p.set("slideMass", p.inverse(p.linearResponse().Add(p.response(slide, slide))))
		p.set("coupling", p.linearResponse().Add(p.response(p.arms("arms0"), p.arms("arms1"))))
		p.set("peak", p.F(0))

		for i, speed := range p.pointSpeeds(p.gather(vel)) {
			p.setAt("approach", i, speed)
		}
		impulse, torque := p.normalImpulse([2]float{p.at("impulse", 0), p.at("impulse", 1)})
		held := p.get("slideImpulse")
		p.warmStart(free, impulse.add(tangent(p.vec("normal")).scale(held)), torque.add(p.arms("slideArms").scale(held)))
	})
}

// pointSpeeds is how fast each point opens.
func (p *pass) pointSpeeds(v relative) [2]float {
	linear := v.b.linear.sub(v.a.linear).dot(p.vec("normal"))
	return [2]float{linear.Add(v.turning(p.arms("arms0"))), linear.Add(v.turning(p.arms("arms1")))}
}

// normalImpulse sums an impulse at each point.
func (p *pass) normalImpulse(at [2]float) (vec, arms) {
	return p.vec("normal").scale(at[0].Add(at[1])), p.arms("arms0").scale(at[0]).add(p.arms("arms1").scale(at[1]))
}

// solvePoints solves the two points in turn, and returns the new velocities and the total impulse.
//
// A wall stops a body at once, so one turn would leave it spinning, and it gets several. It is also rigid past a depth.
func (s stopping) solvePoints(v relative, wall bool) (relative, float) {
	speeds, turns := s.pointSpeeds(v), 2
	if wall {
		turns = 6
	}
	var totals, changes [2]float
	var stops, rigid [2]stop
	for turn := range turns {
		i := turn % 2
		old, speed := s.at("impulse", i), speeds[i]
		if turn < 2 {
			gap, mass := s.at("gap", i), s.at("mass", i)
			if stops[i] = s.stop(gap, mass, old); wall && s.soft {
				rigid[i] = s.rigidStop(gap.Add(s.tuning("wallDepth")), mass, old)
			}
		}
		if turn > 0 {
			speed = speed.Add(changes[1-i].Mul(s.get("coupling")))
		}
		if totals[i] = s.solve(stops[i], speed); wall && s.soft {
			totals[i] = totals[i].Max(s.solve(rigid[i], speed))
		}
		if changes[i] = totals[i].Sub(old); turn >= turns-2 {
			s.setAt("impulse", i, totals[i])
		}
	}
	impulse, torque := s.normalImpulse(changes)
	return s.pushed(v, impulse, torque), totals[0].Add(totals[1])
}

func pushContacts(p *pass, walls bool) {
	vel, s := p.array("vel"), p.contactStopping(true)
	p.each(func() {
		v, _ := s.solvePoints(p.gather(vel), walls)
		p.scatter(vel, v)
	})
}

func relaxContacts(p *pass, walls bool) {
	vel, moved, s := p.array("vel"), p.array("moved"), p.contactStopping(false)
	p.each(func() {
		for i, opened := range p.pointSpeeds(p.gather(moved)) {
			p.setAt("gap", i, opened.Add(p.at("startGap", i)))
		}
		v, total := s.solvePoints(p.gather(vel), walls)
		p.set("peak", total.Max(p.get("peak")))
		direction, arm, old := tangent(p.vec("normal")), p.arms("slideArms"), p.get("slideImpulse")
		grip := total.Mul(p.get("friction"))
		held := old.Sub(v.along(direction, arm).Sub(p.get("conveyor")).Mul(p.get("slideMass"))).Clamp(grip.Neg(), grip)
		p.set("slideImpulse", held)
		change := held.Sub(old)
		p.scatter(vel, p.pushed(v, direction.scale(change), arm.scale(change)))
	})
}

func prepareRolling(p *pass) {
	free := p.array("free")
	p.each(func() {
		held := p.get("rollImpulse").Neg()
		p.scatter(free, p.twisted(p.gather(free), arms{held, held}))
	})
}

func resistRolling(p *pass) {
	vel := p.array("vel")
	p.each(func() {
		v, old := p.gather(vel), p.get("rollImpulse")
		grip := p.at("impulse", 0).Add(p.at("impulse", 1)).Mul(p.get("rolling"))
		held := old.Sub(v.b.angular.Sub(v.a.angular).Mul(p.inverse(p.angularResponse()))).Clamp(grip.Neg(), grip)
		p.set("rollImpulse", held)
		change := held.Sub(old)
		p.scatter(vel, p.twisted(v, arms{change, change}))
	})
}

// pressed reports whether a contact stopped anything in the step.
func (p *pass) pressed() lanes.M { return p.get("peak").Gt(p.F(0)) }

// bounceContacts keeps its impulses out of the warm start, since a bounce does not repeat.
func bounceContacts(p *pass) {
	const rounds = 4 // enough for a box that lands flat to leave flat
	vel, threshold, margin := p.array("vel"), p.tuning("bounceSpeed"), p.tuning("margin")
	p.each(func() {
		restitution := p.get("restitution")
		struck := restitution.Gt(p.F(0)).And(p.pressed())
		var bounces [2]lanes.M
		for i := range 2 {
			bounces[i] = struck.And(p.at("approach", i).Lt(threshold.Neg())).And(p.at("gap", i).Lt(margin))
		}
		v := p.gather(vel)
		speeds := p.pointSpeeds(v)
		var stops [2]stop
		for i := range 2 {
			mass := lanes.Keep(bounces[i], p.at("mass", i))
			stops[i] = stop{mass, mass.Mul(restitution.Mul(p.at("approach", i)).Add(speeds[i])).Neg()}
		}
		totals := [2]float{p.F(0), p.F(0)}
		for turn := range 2 * rounds {
			i := turn % 2
			totals[i] = p.solve(stops[i], totals[1-i].Mul(p.get("coupling")))
		}
		impulse, torque := p.normalImpulse(totals)
		p.scatter(vel, p.pushed(v, impulse, torque))
	})
}

func findHits(file *lanes.File) {
	p := &pass{Kernel: file.Kernel("findHits", "sets a bit of hits for each contact that stopped an approach faster than speed.")}
	hits := p.Mem("hits", "[]uint16")
	p.declareConstraints("contact")
	closing := p.Float("speed").Neg()
	p.EachPadded(p.count, func() {
		hits.StoreBit(p.at("approach", 0).Min(p.at("approach", 1)).Lt(closing).And(p.pressed()))
	})
}
