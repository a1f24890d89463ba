package physics_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

// joints each leave one motion free, with a 1 kg body at (2, 0).
var joints = map[string]func(a, b physics.Body) physics.JointDef{
	"revolute":  func(a, b physics.Body) physics.JointDef { return physics.Revolute(a, b, geom.V(2, 0)) },
	"prismatic": func(a, b physics.Body) physics.JointDef { return physics.Prismatic(a, b, geom.V(2, 0), geom.V(3, 4)) },
	"distance":  func(a, b physics.Body) physics.JointDef { return physics.Distance(a, b, geom.V(-8, 0), geom.V(2, 0)) },
}

func eachJoint(t *testing.T, test func(r *rig, joint physics.Joint, start float32)) {
	for name, def := range joints {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, space)
			base := r.add(physics.BodyDef{Kind: physics.Static, Angle: 1})
			joint := r.join(def(base, r.add(physics.BodyDef{Position: geom.V(2, 0), Angle: -2}, physics.Box(1, 1))))
			test(r, joint, r.jointState(joint).Position)
		})
	}
}

func TestMotorRunsUntilItsLimit(t *testing.T) {
	eachJoint(t, func(r *rig, joint physics.Joint, start float32) {
		r.ok(r.SetLimit(joint, physics.Limit{Enabled: true, Lower: start - 1, Upper: start + 8})) // more than a turn
		r.ok(r.SetMotor(joint, physics.Motor{Speed: 4, MaxForce: 1000}))
		r.run(60)
		r.near("position after 1 s", r.jointState(joint).Position, start+4, 0.02)
		r.run(120)
		r.near("position at the upper limit", r.jointState(joint).Position, start+8, 0.05)
		r.ok(r.SetMotor(joint, physics.Motor{Speed: -9, MaxForce: 50}))
		r.run(180)
		r.near("position at the lower limit", r.jointState(joint).Position, start-1, 0.01)
	})
}

func TestMotorForceIsBounded(t *testing.T) {
	eachJoint(t, func(r *rig, joint physics.Joint, _ float32) {
		r.ok(r.SetMotor(joint, physics.Motor{Speed: 100, MaxForce: 0.5}))
		r.run(60)
		state := r.state(r.jointState(joint).B)
		r.near("momentum", state.Velocity.Len()+state.Spin/6, 0.5, 0.002)
	})
}

func TestSpringHasItsFrequency(t *testing.T) {
	eachJoint(t, func(r *rig, joint physics.Joint, start float32) {
		r.ok(r.SetSpring(joint, physics.Spring{Hertz: 1.25, Target: 0.5}))
		r.near("period", r.period(240, func() float32 { return r.jointState(joint).Position - start - 0.5 }), 0.8, 0.005)
		r.ok(r.SetSpring(joint, physics.Spring{Hertz: 3, Damping: 1, Target: -0.25}))
		r.run(90)
		r.near("position at rest", r.jointState(joint).Position, start-0.25, 0.002)
	})
}

func TestPrismaticKeepsToItsLine(t *testing.T) {
	r := newRig(t, earth)
	base, body := r.add(fixed(0, 0)), r.add(physics.BodyDef{Position: geom.V(1, 0), Spin: 3}, physics.Box(1, 1))
	r.join(physics.Prismatic(base, body, geom.V(0.5, 0), geom.V(1, 1)))
	r.run(60)
	r.near("x", r.pos(body).X, 1-2.5, 0.03)
	r.near("y", r.pos(body).Y, -2.5, 0.03)
	r.near("angle", r.state(body).Transform.Rot.Radians(), 0, 0.005)
}

func TestRopeIsSlackUntilTaut(t *testing.T) {
	r := newRig(t, earth)
	top, bob := r.add(fixed(0, 0)), r.add(at(0, -1), physics.Box(1, 2))
	def := physics.Distance(top, bob, geom.Vec{}, geom.V(0, -1))
	def.Limit = physics.Limit{Enabled: true, Upper: 4}
	rope := r.join(def)
	r.run(30)
	r.near("speed while slack", r.state(bob).Velocity.Y, -5, 1e-3)
	r.run(120)
	r.near("length", r.jointState(rope).Position, 4, 0.005)
	r.near("tension", r.jointState(rope).Force.Y, 20, 0.05)
}

func TestWeldBearsACantilever(t *testing.T) {
	for _, soft := range []physics.Spring{{}, {Hertz: 2, Damping: 1}} {
		r := newRig(t, physics.Config{Gravity: earth.Gravity, NoSleep: true})
		wall, beam := r.add(fixed(0, 0)), r.add(at(1, 0), physics.Box(2, 1))
		def := physics.Weld(wall, beam, geom.Vec{})
		def.LinearSpring = soft
		weld := r.join(def)
		r.run(300)
		state := r.jointState(weld)
		r.near("force", state.Force.Y, 20, 0.05)
		r.near("torque", state.Torque, 20, 0.05)
		r.near("angle", state.Position, 0, 0.002)
		r.expect((state.AnchorB.Y < -0.05) == (soft.Hertz > 0), "the anchor sank to %v with spring %v", state.AnchorB.Y, soft)
	}
}

func TestChainOfLinksHoldsTogether(t *testing.T) {
	r := newRig(t, earth)
	last := r.add(fixed(0, 0))
	var hinges []physics.Joint
	for i := range 30 {
		link := r.add(at(float32(i)+0.5, 0), physics.Capsule(geom.V(-0.5, 0), geom.V(0.5, 0), 0.1))
		hinges, last = append(hinges, r.join(physics.Revolute(last, link, geom.V(float32(i), 0)))), link
	}
	for range 60 {
		r.run(10)
		for _, hinge := range hinges {
			state := r.jointState(hinge)
			r.near("gap", state.AnchorA.Sub(state.AnchorB).Len(), 0, 0.1)
		}
		r.expect(r.pos(last).Y < 0.5, "the end rose to %v: energy was gained", r.pos(last))
	}
}

func TestJointToAKinematicBodyFollowsIt(t *testing.T) {
	r := newRig(t, space)
	arm := r.add(physics.BodyDef{Kind: physics.Kinematic})
	load := r.add(at(2, 0), physics.Box(1, 1))
	r.join(physics.Weld(arm, load, geom.V(2, 0)))
	r.run(60)
	r.expect(!r.state(load).Awake, "the load is awake")
	r.ok(r.SetSpin(arm, math.Pi/2))
	r.run(60)
	r.near("distance from a quarter turn", r.pos(load).Sub(geom.V(0, 2)).Len(), 0, 0.01)
}

func TestJoinedBodiesCollideOnlyIfAsked(t *testing.T) {
	r := newRig(t, earth)
	floor, box := r.floor(), r.add(at(0, 0.5), physics.Box(1, 1))
	r.run(5)
	def := physics.Prismatic(floor, box, geom.Vec{}, geom.V(0, 1))
	def.Collide = true
	r.join(def)
	r.run(20)
	r.near("height with Collide", r.pos(box).Y, 0.5, 0.01)
	def.Collide = false
	slider := r.join(def)
	r.run(15)
	r.expect(r.pos(box).Y < 0.25, "the box is held at %v", r.pos(box).Y)
	r.ok(r.RemoveJoint(slider))
	r.run(120)
	r.near("height after removal", r.pos(box).Y, 0.5, 0.01)
	r.expect(errors.Is(r.RemoveJoint(slider), physics.ErrStale), "a removed joint is not stale")
	r.ok(r.Remove(box))
	r.expect(r.Stats().Joints == 0, "a joint outlived its body")
}

func TestStrongMotorStopsAtItsLimit(t *testing.T) {
	for _, force := range []float32{100, 1e6, 1e12} {
		r := newRig(t, earth)
		frame := r.add(fixed(0, 0))
		arm := physics.Revolute(frame, r.add(at(1, 0), physics.Box(2, 0.2)), geom.V(0, 0))
		lift := physics.Prismatic(frame, r.add(at(9, 0), physics.Box(1, 1)), geom.V(9, 0), geom.V(0, 1))
		for _, def := range []physics.JointDef{arm, lift} {
			def.Limit = physics.Limit{Enabled: true, Lower: -0.5, Upper: 1}
			joint := r.join(def)
			for _, leg := range []struct{ speed, end float32 }{{5, 1}, {-5, -0.5}} {
				r.ok(r.SetMotor(joint, physics.Motor{Speed: leg.speed, MaxForce: force}))
				r.run(90)
				r.near("the position", r.jointState(joint).Position, leg.end, 0.01)
				r.expect(!r.state(def.B).Awake, "a motor of %v keeps its body awake at the limit", force)
			}
		}
	}
}

func TestSlowMotorKeepsRunning(t *testing.T) {
	r := newRig(t, space)
	frame := r.add(fixed(0, 0))
	var joints []physics.Joint
	for _, def := range []physics.JointDef{
		physics.Revolute(frame, r.add(at(0, 0), physics.Box(0.6, 0.1)), geom.V(0, 0)),
		physics.Prismatic(frame, r.add(at(5, 0), physics.Box(1, 1)), geom.V(5, 0), geom.V(0, 1)),
		physics.Distance(frame, r.add(at(9, 0), physics.Box(1, 1)), geom.V(8, 0), geom.V(9, 0)),
	} {
		def.Motor = physics.Motor{Speed: -0.02, MaxForce: 100}
		joints = append(joints, r.join(def))
	}
	r.run(300)
	for i, want := range []float32{-0.1, -0.1, 0.9} {
		r.near("the position", r.jointState(joints[i]).Position, want, 1e-3)
	}
}

func TestFreeHingeCountsWholeTurns(t *testing.T) {
	r := newRig(t, space)
	axle := r.add(physics.BodyDef{Kind: physics.Kinematic, Spin: -1})
	wheel := r.add(physics.BodyDef{Spin: 2}, physics.Circle(1))
	r.run(200)
	hinge := r.join(physics.Revolute(axle, wheel, geom.V(0, 0)))
	r.run(300)
	r.near("the free angle", r.jointState(hinge).Position, 15, 1e-3)
	r.ok(r.SetLimit(hinge, physics.Limit{Enabled: true, Lower: 14, Upper: 16}))
	r.run(60)
	r.near("the limited angle", r.jointState(hinge).Position, 16, 0.01)
}

func TestACarRidesOnItsSpringsAndDrives(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	chassis := r.add(at(0, 1), physics.Box(3, 0.4))
	var axles []physics.Joint
	for _, x := range []float32{-1, 1} {
		def := physics.Wheel(chassis, r.add(at(x, 0.4), physics.Circle(0.4)), geom.V(x, 0.4), geom.V(0, 1))
		def.Motor = physics.Motor{Speed: -10, MaxForce: 1}
		axles = append(axles, r.join(def))
	}
	r.run(240)
	r.near("the speed", r.state(chassis).Velocity.X, 4, 0.02)
	r.near("the load on the springs", -r.jointState(axles[0]).Force.Y-r.jointState(axles[1]).Force.Y, 12, 0.1)
	r.expect(r.jointState(axles[0]).Position > 0.02, "the spring gave by %v", r.jointState(axles[0]).Position)
	r.ok(r.SetLimit(axles[0], physics.Limit{Enabled: true, Lower: -0.01, Upper: 0.01}))
	r.run(60)
	r.near("the travel at the limit", r.jointState(axles[0]).Position, 0.01, 0.002)
}

func TestAMotorJointIsFrictionInEveryDirection(t *testing.T) {
	r := newRig(t, space)
	puck := r.add(physics.BodyDef{Velocity: geom.V(3, 4), Spin: 12}, solids["box"])
	def := physics.Drive(r.add(fixed(0, 0)), puck, geom.Vec{})
	def.LinearMotor.MaxForce, def.Motor.MaxForce = 2.5, 1
	joint := r.join(def)
	r.run(60)
	r.near("the error in the velocity", r.state(puck).Velocity.Sub(geom.V(1.5, 2)).Len(), 0, 0.01)
	r.near("the spin", r.state(puck).Spin, 6, 0.01)
	r.ok(r.SetLinearMotor(joint, physics.LinearMotor{Velocity: geom.V(-0.02, 0), MaxForce: 100}))
	r.run(240)
	r.near("the driven speed", r.state(puck).Velocity.X, -0.02, 1e-4)
}

func TestADraggedBodyFollowsItsTarget(t *testing.T) {
	r := newRig(t, earth)
	floor := r.floor()
	light, heavy := r.add(at(0, 0.5), solids["box"]), r.add(at(9, 0.5), solids["box"].WithDensity(20))
	lift, strain := r.join(physics.Drag(floor, light, geom.V(0, 1), 100)), r.join(physics.Drag(floor, heavy, geom.V(9, 1), 100))
	r.run(60)
	r.ok(r.SetTarget(lift, geom.V(2, 5)))
	r.ok(r.SetTarget(strain, geom.V(9, 5)))
	r.run(240)
	r.near("the distance from the target", r.jointState(lift).AnchorB.Sub(geom.V(2, 5)).Len(), 0, 0.05)
	r.near("the heavy one's height", r.pos(heavy).Y, 0.5, 0.01)
	r.near("the pull on it", r.jointState(strain).Force.Y, 100, 0.1)
}

func TestAJointStartsAtItsGivenAngle(t *testing.T) {
	r := newRig(t, space)
	base := r.add(fixed(0, 0))
	hinge, weld := physics.Revolute(base, r.add(at(0, 0), solids["box"]), geom.Vec{}), physics.Weld(base, r.add(at(5, 0), solids["box"]), geom.V(5, 0))
	hinge.Angle, weld.Angle = 7, 0.5
	joint := r.join(hinge)
	r.join(weld)
	r.near("the position", r.jointState(joint).Position, 7, 1e-5)
	r.ok(r.SetSpring(joint, physics.Spring{Hertz: 2, Damping: 1, Target: 6}))
	r.run(120)
	r.near("the hinged body's angle", r.state(hinge.B).Transform.Rot.Radians(), -1, 0.01)
	r.near("the welded body's angle", r.state(weld.B).Transform.Rot.Radians(), -0.5, 0.01)
}

func TestStiffnessIsTheFrequencyOfWhatAJointHolds(t *testing.T) {
	for _, hinged := range []bool{false, true} {
		r := newRig(t, physics.Config{Gravity: earth.Gravity, NoSleep: true})
		base, body := r.add(fixed(0, 0)), r.add(thrown(0, 0, 0, 1), solids["box"])
		def := physics.Prismatic(base, body, geom.Vec{}, geom.V(1, 0))
		if hinged {
			def = physics.Revolute(base, body, geom.Vec{})
		}
		def.Stiffness = physics.Spring{Hertz: 4, Damping: 1}
		r.join(def)
		r.run(600)
		r.near("the sag", r.pos(body).Y, -10/(64*math.Pi*math.Pi), 0.002)
	}
}

func TestAJointReportsTooMuchLoad(t *testing.T) {
	r := newRig(t, earth)
	base := r.add(fixed(0, 0))
	var joints []physics.Joint
	for i, most := range []physics.Load{{Force: 25}, {Force: 15}, {Torque: 25}, {Torque: 15}} {
		y := 3 * float32(i)
		def := physics.Weld(base, r.add(at(1, y), physics.Box(2, 1)), geom.V(0, y))
		def.MaxLoad = most
		joints = append(joints, r.join(def))
	}
	r.run(20)
	got := r.Events().Overloads
	if len(got) != 2 || got[0].Joint != joints[1] || got[1].Joint != joints[3] {
		t.Fatalf("got %+v", got)
	}
	r.near("the force", got[0].Load.Force, 20, 0.1)
	r.near("the torque", got[0].Load.Torque, 20, 0.1)
}

func TestAChainUnderAGreatLoadSettlesAndIsLightAgainWithoutIt(t *testing.T) {
	for _, ratio := range []float32{1000, 10000} {
		r := newRig(t, earth)
		last, along := r.add(fixed(0, 0)), geom.Angle(-1.5).Apply(geom.V(0.5, 0))
		var links []physics.Body
		for i := range 21 {
			shape := physics.Box(0.5, 0.1).WithFilter(physics.Filter{Group: -1})
			if i == 20 {
				shape.Density = ratio
			}
			link := r.add(physics.BodyDef{Position: along.Scale(float32(i) + 0.5), Angle: -1.5, NoSleep: true}, shape)
			r.join(physics.Revolute(last, link, along.Scale(float32(i))))
			last, links = link, append(links, link)
		}
		r.run(600)
		for _, link := range links[:20] {
			r.near("a link's spin", r.state(link).Spin, 0, 1)
		}
		r.ok(r.Remove(last))
		r.run(600)
		before := r.state(links[10]).Spin
		r.ok(r.ApplyAngularImpulse(links[10], r.mass(links[10]).Inertia))
		r.near("the spin from a unit twist", r.state(links[10]).Spin-before, 1, 0.01)
	}
}

func TestAChainWithABeadBetweenFarHingesGainsNoEnergy(t *testing.T) {
	for seed := range uint64(12) {
		r, random := newRig(t, physics.Config{}), rand.New(rand.NewPCG(seed, 0))
		var links []physics.Body
		for i := range 5 {
			def := physics.BodyDef{Position: geom.V(2*float32(i), 0), Velocity: geom.V(0, 16*random.Float32()-8)}
			links = append(links, r.add(def, physics.Box(1.8, 0.3).WithDensity(30).WithFilter(physics.Filter{Group: -1})))
		}
		shrink := func() {
			r.ok(r.SetShape(physics.Part{Body: links[2]}, physics.Circle(0.1).WithFilter(physics.Filter{Group: -1})))
		}
		if seed%2 == 0 {
			shrink()
		}
		for i := range links[1:] {
			r.join(physics.Revolute(links[i], links[i+1], geom.V(2*float32(i)+1, 0)))
		}
		if seed%2 == 1 {
			shrink()
		}
		r.keepsItsEnergy(fmt.Sprint("seed ", seed), links, 0)
	}
}

// Five bars of unlike masses hang from a wall, and are shaken.
func TestAChainOfAnyJointsGainsNoEnergy(t *testing.T) {
	limited := func(def physics.JointDef, lower, upper float32) physics.JointDef {
		def.Limit = physics.Limit{Enabled: true, Lower: lower, Upper: upper}
		return def
	}
	for name, joint := range map[string]func(a, b physics.Body, at geom.Vec) physics.JointDef{
		"hinges": func(a, b physics.Body, at geom.Vec) physics.JointDef {
			return limited(physics.Revolute(a, b, at), -0.5, 0.5)
		},
		"welds": physics.Weld,
		"slides": func(a, b physics.Body, at geom.Vec) physics.JointDef {
			return limited(physics.Prismatic(a, b, at, geom.V(1, 0)), -0.5, 0.5)
		},
		"ropes": func(a, b physics.Body, at geom.Vec) physics.JointDef {
			return limited(physics.Distance(a, b, at.Sub(geom.V(1, 0)), at.Add(geom.V(0.5, 0))), 0, 1.5)
		},
	} {
		for seed := range uint64(20) {
			r, random := newRig(t, earth), rand.New(rand.NewPCG(seed, 1))
			between := func(low, high float32) float32 { return low + (high-low)*random.Float32() }
			links := []physics.Body{r.add(fixed(-2.2, 0))}
			for i := range 5 {
				def := physics.BodyDef{Position: geom.V(2.2*float32(i), 0), Velocity: geom.V(between(-8, 8), between(-8, 8))}
				bar := physics.Box(between(1.2, 2), between(0.1, 0.5)).WithDensity([]float32{1, 1, 5, 30}[random.IntN(4)])
				links = append(links, r.add(def, bar.WithFilter(physics.Filter{Group: -1})))
				r.join(joint(links[i], links[i+1], def.Position.Sub(geom.V(1.1, 0))))
			}
			r.keepsItsEnergy(fmt.Sprint(name, ", seed ", seed), links[1:], 10)
		}
	}
}

// keepsItsEnergy fails the test if in ten seconds the bodies gain enough to lift them by a metre.
func (r *rig) keepsItsEnergy(what string, bodies []physics.Body, gravity float32) {
	perKilogram := func() float32 {
		var energy, total float32
		for _, body := range bodies {
			state, mass := r.state(body), r.mass(body)
			energy += mass.Mass*(state.Velocity.LenSq()/2+gravity*state.Transform.Pos.Y) + mass.Inertia*state.Spin*state.Spin/2
			total += mass.Mass
		}
		return energy / total
	}
	for first, step := perKilogram(), 0; step < 600; step++ {
		if r.run(1); perKilogram() > first+10 {
			r.t.Errorf("%s: after %d steps the bodies have gained %.0f J/kg", what, step, perKilogram()-first)
			return
		}
	}
}

func TestABeamOfHingesRestsOnItsLimits(t *testing.T) {
	r := newRig(t, earth)
	last := r.add(fixed(0, 0))
	for i := range 8 {
		link := r.add(physics.BodyDef{Position: geom.V(float32(i)+0.5, 0)}, physics.Box(1, 0.25))
		hinge := physics.Revolute(last, link, geom.V(float32(i), 0))
		hinge.Limit = physics.Limit{Enabled: true, Upper: 0.5}
		r.join(hinge)
		last = link
	}
	r.run(3600)
	r.near("the tip's speed", r.state(last).Velocity.Len(), 0, 0.05)
	r.near("the tip's height", r.state(last).Transform.Pos.Y, 0, 0.7)
}
