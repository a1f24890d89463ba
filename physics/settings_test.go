package physics_test

import (
	"math"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

func (r *rig) configure(body physics.Body, change func(*physics.Settings)) {
	r.t.Helper()
	s, err := r.Settings(body)
	r.ok(err)
	change(&s)
	r.ok(r.Configure(body, s))
}

func TestABodyChangesItsKind(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	shelf := r.add(fixed(0, 3), physics.Box(4, 1).At(geom.V(1, 0), 0))
	load := r.add(at(1, 4), solids["box"])
	r.run(60)
	r.configure(shelf, func(s *physics.Settings) { s.Kind = physics.Dynamic })
	r.near("the mass", r.mass(shelf).Mass, 4, 1e-5)
	r.run(120)
	r.near("the load's height on the fallen shelf", r.pos(load).Y, 1.5, 0.02)
	r.configure(shelf, func(s *physics.Settings) { s.Kind = physics.Kinematic })
	r.ok(r.SetVelocity(shelf, geom.V(0, 1)))
	r.run(60)
	r.configure(shelf, func(s *physics.Settings) { s.Kind = physics.Static })
	r.run(60)
	r.near("its height on the raised shelf", r.pos(load).Y, 2.5, 0.02)
	terrain := r.add(fixed(50, 5), physics.Chain(geom.V(0, 0), geom.V(1, 0)))
	r.expect(r.Configure(terrain, physics.Settings{}) != nil, "a chain became dynamic")
}

func TestADisabledBodyIsOutOfTheWorld(t *testing.T) {
	r := newRig(t, earth)
	floor := r.floor()
	prop, load := r.add(at(0, 0.5), solids["box"]), r.add(at(0, 1.5), solids["box"])
	shot := r.add(physics.BodyDef{Position: geom.V(9, 9), Velocity: geom.V(3, 0), Disabled: true}, solids["box"])
	r.join(physics.Weld(floor, prop, geom.Vec{}))
	r.run(60)
	r.configure(prop, func(s *physics.Settings) { s.Disabled = true })
	r.run(60)
	found, err := r.InBox(nil, geom.Rect{Min: geom.V(-20, 0.2), Max: geom.V(20, 20)}, physics.Query{})
	r.expect(err == nil && len(found) == 1 && found[0].Body == load, "a search found %v, %v", found, err)
	r.near("the load's height", r.pos(load).Y, 0.5, 0.01)
	r.expect(r.pos(shot) == geom.V(9, 9), "a disabled body moved")
	r.configure(shot, func(s *physics.Settings) { s.Disabled = false })
	r.run(30)
	r.near("x once it is enabled", r.pos(shot).X, 10.5, 1e-3)
}

func TestAGivenMassStays(t *testing.T) {
	r := newRig(t, space)
	given := physics.Mass{Mass: 10, Inertia: 2, Center: geom.V(0, 1)}
	body := r.add(physics.BodyDef{Mass: given}, solids["box"])
	r.ok(r.SetShape(physics.Part{Body: body}, physics.Box(3, 3)))
	r.expect(r.mass(body) == given && r.pos(body) == geom.Vec{}, "the mass is %+v at %v", r.mass(body), r.pos(body))
	r.configure(body, func(s *physics.Settings) { s.Mass, s.Damping = physics.Mass{}, 1 })
	r.near("the mass of the new shape", r.mass(body).Mass, 9, 1e-4)
	r.ok(r.ApplyImpulse(body, geom.V(9, 0)))
	r.run(60)
	r.near("the damped speed", r.state(body).Velocity.X, 1/math.E, 0.01)
}

func TestLocksHold(t *testing.T) {
	r := newRig(t, earth)
	r.add(physics.BodyDef{Kind: physics.Static, Angle: 0.4}, physics.Box(40, 1).WithFriction(0))
	piston := r.add(physics.BodyDef{Position: geom.V(0, 3), Velocity: geom.V(5, 0), FixedX: true}, solids["circle"])
	shelf := r.add(physics.BodyDef{Position: geom.V(50, 0), FixedY: true, FixedRotation: true}, physics.Box(4, 1))
	load := r.add(at(51, 2), solids["box"])
	r.run(180)
	r.expect(r.pos(piston).X == 0 && r.pos(shelf).Y == 0, "they are at %v and %v", r.pos(piston), r.pos(shelf))
	r.near("the piston's height", r.pos(piston).Y, 1/geom.Angle(0.4).Cos, 0.01)
	r.near("the load's height", r.pos(load).Y, 1, 0.01)
}

func TestLocksHoldWhenAFastBodyIsCarried(t *testing.T) {
	for _, def := range []physics.BodyDef{{FixedX: true}, {FixedY: true}, {FixedRotation: true}} {
		for _, velocity := range []geom.Vec{{}, {X: -40, Y: -40}} {
			r := newRig(t, space)
			r.add(physics.BodyDef{Kind: physics.Kinematic, Spin: 20}, physics.Box(8, 0.2))
			def.Position, def.Velocity = geom.V(2, 2), velocity
			body := r.add(def, physics.Box(0.4, 0.4))
			r.run(10)
			to := r.state(body).Transform
			r.expect(to.Pos != def.Position, "the paddle missed")
			r.expect((!def.FixedX || to.Pos.X == 2) && (!def.FixedY || to.Pos.Y == 2) && (!def.FixedRotation || to.Rot.Sin == 0),
				"with FixedX %v, FixedY %v and FixedRotation %v it came to %v", def.FixedX, def.FixedY, def.FixedRotation, to)
		}
	}
}

func TestBodiesThatStartAsleepWaitToBeTouched(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	var stack []physics.Body
	for i := range 4 {
		stack = append(stack, r.add(physics.BodyDef{Position: geom.V(0.4*float32(i), float32(i)+0.5), Asleep: true}, solids["box"]))
	}
	r.join(physics.Weld(stack[2], stack[3], geom.V(1, 3)))
	r.run(30)
	r.expect(r.Stats().Awake == 0 && r.pos(stack[3]).Y == 3.5, "the stack woke")
	r.add(thrown(-1.2, 0.5, 3, 0), solids["circle"])
	r.run(10)
	r.expect(r.Stats().Awake == 5, "%d are awake after a touch", r.Stats().Awake)
}

func TestSleepSpeed(t *testing.T) {
	r := newRig(t, space)
	usual := r.add(thrown(0, 0, 0.2, 0), solids["box"])
	drowsy := r.add(physics.BodyDef{Position: geom.V(0, 5), Velocity: geom.V(0.2, 0), SleepSpeed: 0.3}, solids["box"])
	r.run(60)
	r.expect(r.state(usual).Awake && !r.state(drowsy).Awake, "they are %+v and %+v", r.state(usual), r.state(drowsy))
}

func TestAKinematicBodyStopsAtItsTarget(t *testing.T) {
	for _, seconds := range []float32{0.001, dt, 0.51} {
		r := newRig(t, space)
		lift := r.add(physics.BodyDef{Kind: physics.Kinematic, Angle: 3}, solids["box"])
		r.ok(r.MoveTo(lift, geom.At(geom.V(0.3, 0.4), -3), seconds))
		for _, disabled := range []bool{true, false} { // which only delays it
			r.configure(lift, func(s *physics.Settings) { s.Disabled = disabled })
			r.run(20)
		}
		r.run(20)
		state := r.state(lift)
		r.near("the distance from the target", state.Transform.Pos.Sub(geom.V(0.3, 0.4)).Len(), 0, 1e-4)
		r.near("the angle", state.Transform.Rot.Radians(), -3, 1e-4)
		r.expect(!state.Awake && state.Teleports == 0, "it is %+v", state)
	}
}

func TestExplosionsFadeAndScaleWithWidth(t *testing.T) {
	r := newRig(t, space)
	near, half, far := r.add(at(1.5, 0), solids["box"]), r.add(at(0, -3.5), physics.Box(2, 1)), r.add(at(-9, 0), solids["box"])
	spared := r.add(at(0, 1), solids["circle"])
	r.run(60)
	r.ok(r.Explode(physics.Explosion{Radius: 2, Falloff: 2, Impulse: 6, Query: physics.Query{Skip: spared}}))
	r.near("the near speed", r.state(near).Velocity.X, 6, 1e-4)
	r.near("the speed halfway out", r.state(half).Velocity.Y, -3, 1e-4)
	r.expect(!r.state(far).Awake && !r.state(spared).Awake, "it reached too far")
}
