package physics_test

import (
	"math"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

func TestFreeFall(t *testing.T) {
	r := newRig(t, earth)
	ball := r.add(thrown(0, 100, 3, 0), physics.Circle(1))
	light := r.add(physics.BodyDef{Position: geom.V(-10, 0), GravityScale: 0.5}, physics.Circle(1))
	floating := r.add(physics.BodyDef{Position: geom.V(-20, 0), NoGravity: true}, physics.Circle(1))
	r.run(120)
	r.near("x", r.pos(ball).X, 6, 1e-3)
	r.near("y", r.pos(ball).Y, 80, 0.05) // a first-order method gains g·t·h/2
	r.near("speed", r.state(ball).Velocity.Y, -20, 1e-3)
	r.near("speed at half gravity", r.state(light).Velocity.Y, -10, 1e-3)
	r.near("fall without gravity", r.pos(floating).Y, 0, 0)
}

func TestDampingDecaysExponentially(t *testing.T) {
	r := newRig(t, space)
	body := r.add(physics.BodyDef{Velocity: geom.V(10, 0), Spin: 10, Damping: 1, SpinDamping: 2}, physics.Box(1, 1))
	r.run(60)
	r.near("speed", r.state(body).Velocity.X, 10/math.E, 0.02)
	r.near("spin", r.state(body).Spin, 10/math.E/math.E, 0.02)
}

func TestForcesAndImpulses(t *testing.T) {
	r := newRig(t, space)
	body := r.add(at(5, 0), physics.Box(2, 3)) // 6 kg, 6.5 kg·m²
	r.ok(r.ApplyImpulseAt(body, geom.V(0, 13), geom.V(6, 0)))
	r.ok(r.ApplyImpulse(body, geom.V(6, -1)))
	r.ok(r.ApplyAngularImpulse(body, 6.5))
	r.near("vx", r.state(body).Velocity.X, 1, 1e-5)
	r.near("vy", r.state(body).Velocity.Y, 2, 1e-5)
	r.near("spin", r.state(body).Spin, 3, 1e-5)
	r.ok(r.ApplyForce(body, geom.V(360, 0)))
	r.ok(r.ApplyForceAt(body, geom.V(0, 360), geom.V(6, 0)))
	r.ok(r.ApplyTorque(body, 30))
	r.run(3) // a force lasts for one
	r.near("vx", r.state(body).Velocity.X, 2, 1e-4)
	r.near("vy", r.state(body).Velocity.Y, 3, 1e-4)
	r.near("spin", r.state(body).Spin, 4, 1e-4)
}

func TestMassOfSeveralShapes(t *testing.T) {
	r := newRig(t, space)
	body := r.add(at(7, 7), physics.Box(2, 2), physics.Box(2, 2).At(geom.V(4, 0), 0).WithDensity(3), physics.Circle(9).AsSensor())
	r.near("mass", r.mass(body).Mass, 16, 1e-4)
	r.near("centre", r.mass(body).Center.X, 3, 1e-5)
	r.near("inertia", r.mass(body).Inertia, 16*8./12+4*9+12*1, 1e-3)
	r.ok(r.RemoveShape(physics.Part{Body: body, Shape: 1}))
	r.near("mass afterwards", r.mass(body).Mass, 4, 1e-4)
	r.near("origin afterwards", r.pos(body).X, 7, 1e-5)
	number, err := r.AddShape(body, physics.Circle(1))
	r.expect(number == 3 && err == nil, "AddShape gave %d, %v", number, err)
	r.near("mass with a circle", r.mass(body).Mass, 4+math.Pi, 1e-4)
}

func TestCollisionsConserveMomentum(t *testing.T) {
	for name, shape := range solids {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, space)
			r.add(physics.BodyDef{Position: geom.V(-2, 0.3), Velocity: geom.V(5, 0), Spin: 2}, shape.WithRestitution(0.5))
			r.add(physics.BodyDef{Position: geom.V(2, 0), Velocity: geom.V(-2, 0), Angle: 0.4}, solids["polygon"].WithDensity(3))
			totals := func() (linear geom.Vec, angular float32) {
				for b := range r.Bodies() {
					m := r.mass(b.Body)
					linear = linear.Add(b.Velocity.Scale(m.Mass))
					angular += m.Inertia*b.Spin + m.Mass*b.Transform.Apply(m.Center).Cross(b.Velocity)
				}
				return linear, angular
			}
			linear, angular := totals()
			r.run(60)
			linearAfter, angularAfter := totals()
			r.expect(len(r.log.Hits) > 0, "they missed")
			r.near("change in momentum", linearAfter.Sub(linear).Len(), 0, 1e-4)
			r.near("angular momentum", angularAfter, angular, 0.1)
		})
	}
}

func TestJointsConserveAngularMomentum(t *testing.T) {
	for _, rod := range []bool{false, true} {
		r := newRig(t, space)
		a := r.add(physics.BodyDef{Position: geom.V(-1, 0), Velocity: geom.V(0, -10), Spin: 10}, solids["box"])
		b := r.add(physics.BodyDef{Position: geom.V(1, 0), Velocity: geom.V(0, 10), Spin: 10}, solids["box"])
		def := physics.Weld(a, b, geom.Vec{})
		if rod {
			def = physics.Distance(a, b, r.pos(a), r.pos(b))
		}
		r.join(def)
		r.run(600)
		r.near("speed after 16 turns", r.state(a).Velocity.Len(), 10, 0.5)
	}
}

func TestElasticBallsExchangeVelocities(t *testing.T) {
	r := newRig(t, space)
	ball := physics.Circle(0.5).WithRestitution(1)
	light, heavy := r.add(thrown(0, 0, 4, 0), ball), r.add(at(3, 0), ball.WithDensity(3))
	r.run(60)
	r.near("the light ball's speed", r.state(light).Velocity.X, -2, 0.01)
	r.near("the heavy ball's speed", r.state(heavy).Velocity.X, 2, 0.01)
}

func TestElasticGasKeepsItsEnergy(t *testing.T) {
	r := newRig(t, physics.Config{BounceSpeed: 1e-3})
	r.add(fixed(0, 0), physics.Loop(geom.V(-5, -5), geom.V(5, -5), geom.V(5, 5), geom.V(-5, 5)))
	for i := range 16 {
		velocity := geom.Angle(float32(i)).Apply(geom.V(8, 0))
		r.add(thrown(float32(i%4), float32(i/4), velocity.X, velocity.Y), physics.Circle(0.2).WithRestitution(1).WithFriction(0))
	}
	r.run(600)
	var sum float32
	for b := range r.Bodies() {
		sum += b.Velocity.LenSq()
	}
	r.expect(len(r.log.Hits) > 150, "only %d hits", len(r.log.Hits))
	r.near("share of the energy left", sum/(16*64), 1, 0.01)
}

func TestAnImpactPassesThroughARowOfBalls(t *testing.T) {
	ball := physics.Circle(0.5).WithRestitution(1).WithFriction(0)
	for name, start := range map[string]float32{"from afar": -5, "touching": -1} {
		r := newRig(t, space)
		var row []physics.Body
		for i := range 20 {
			row = append(row, r.add(at(float32(i), 0), ball))
		}
		cue := r.add(at(start, 0), ball)
		r.run(60) // until they sleep
		r.ok(r.SetVelocity(cue, geom.V(6, 0)))
		r.run(60)
		r.near(name+": the last ball's speed", r.state(row[19]).Velocity.X, 6, 0.01)
		for _, b := range append(row[:19], cue) {
			r.near(name+": another's speed", r.state(b).Velocity.Len(), 0, 0.01)
		}
		r.expect(len(r.log.Hits) == 20, "%s: %d hits", name, len(r.log.Hits))
	}
}

func TestABreakKeepsItsEnergy(t *testing.T) {
	for _, gap := range []float32{0, 0.01, 0.05} {
		r, ball := newRig(t, physics.Config{BounceSpeed: 0.01}), physics.Circle(0.25).WithRestitution(1).WithFriction(0)
		for row := range 5 {
			for i := range row + 1 {
				r.add(at(float32(row)*0.8661*(0.5+gap), (float32(i)-float32(row)/2)*(0.5+gap)), ball)
			}
		}
		r.add(thrown(-3, 0.02, 10, 0), ball)
		r.run(90)
		var momentum geom.Vec
		var energy float32
		for b := range r.Bodies() {
			momentum, energy = momentum.Add(b.Velocity), energy+b.Velocity.LenSq()
		}
		r.near("share of the energy left", energy/100, 1, 0.01)
		r.near("change in momentum", momentum.Sub(geom.V(10, 0)).Len(), 0, 1e-3)
	}
}

func TestBounceHeight(t *testing.T) {
	for name, shape := range solids {
		for _, restitution := range []float32{0, 0.5, 0.8, 1} {
			r := newRig(t, earth)
			r.floor()
			body := r.add(at(0, 5.5), shape.WithRestitution(restitution))
			r.run(64)
			var top float32
			for range 70 {
				r.run(1)
				top = max(top, r.pos(body).Y-0.5)
			}
			r.near(name+": height", top, 5*restitution*restitution, 0.02+0.15*restitution)
			r.near(name+": spin", r.state(body).Spin, 0, 0.2)
		}
	}
}

func TestBoxSlidesBeyondTheAngleOfFriction(t *testing.T) {
	const friction = 0.5
	for _, excess := range []float64{-0.01, 0.01, 0.3} {
		angle := math.Atan(friction) + excess
		r := newRig(t, earth)
		slope := geom.At(geom.Vec{}, float32(angle))
		r.add(physics.BodyDef{Kind: physics.Static, Angle: float32(angle)}, physics.Box(100, 1).WithFriction(friction))
		box := r.add(physics.BodyDef{Position: slope.Apply(geom.V(0, 0.75)), Angle: float32(angle)}, physics.Box(1, 0.5).WithFriction(friction))
		r.run(120)
		want := 2 * 10 * max(math.Sin(angle)-friction*math.Cos(angle), 0)
		r.near("speed after 2 s", r.state(box).Velocity.Len(), float32(want), 0.02)
	}
}

func TestDiscRollsWithoutSlipping(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	disc := r.add(thrown(0, 0.5, 3, 0), physics.Circle(0.5))
	r.run(600)
	r.near("speed", r.state(disc).Velocity.X, 2, 0.01) // two thirds, and for ever
	r.near("spin", r.state(disc).Spin, -4, 0.02)
}

func TestPendulumPeriod(t *testing.T) {
	const length, radius, swing = 2, 0.25, 0.1
	start := geom.Angle(swing).Apply(geom.V(0, -length))
	for _, hinged := range []bool{false, true} {
		r := newRig(t, earth)
		top, bob := r.add(fixed(0, 0)), r.add(at(start.X, start.Y), physics.Circle(radius))
		def, effective := physics.Distance(top, bob, geom.Vec{}, start), float32(length)
		if hinged {
			def, effective = physics.Revolute(top, bob, geom.Vec{}), length+radius*radius/2/length
		}
		r.join(def)
		want := 2 * math.Pi * sqrt(effective/10) * (1 + swing*swing/16)
		r.near("period", r.period(900, func() float32 { return r.pos(bob).X }), want, 0.005)
	}
}

func TestWeakGravityDoesNotLetABodySleepInMidAir(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	dust := r.add(physics.BodyDef{Position: geom.V(0, 1.5), GravityScale: 0.005}, physics.Circle(0.5))
	r.run(240)
	r.near("the height", r.pos(dust).Y, 1.1, 0.01)
	r.run(240)
	r.expect(!r.state(dust).Awake, "it is still awake on the floor")
}

func TestADullBounceIsExactWheneverInTheStepItComes(t *testing.T) {
	for phase := range 40 {
		r, ball := newRig(t, space), physics.Circle(0.5).WithRestitution(0.3)
		a := r.add(thrown(-2-float32(phase)/240, 0, 10, 0), ball)
		b := r.add(physics.BodyDef{Asleep: phase%2 == 0}, ball)
		r.run(20)
		r.near("the speed at which they part", r.state(b).Velocity.X-r.state(a).Velocity.X, 3, 0.05)
	}
}
