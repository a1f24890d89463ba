package physics_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func spawn(shapes ...physics.Shape) physics.Command {
	return physics.Spawn(physics.BodyDef{Shapes: shapes})
}

func TestBadCommandsChangeNothing(t *testing.T) {
	build := func() (r *rig, floor, box physics.Body, joint physics.Joint) {
		r = newRig(t, earth)
		floor, box = r.floor(), r.add(at(0, 2), physics.Box(1, 1))
		r.add(physics.BodyDef{Tag: 5})
		r.add(physics.BodyDef{Tag: 5})
		return r, floor, box, r.join(physics.Revolute(floor, box, geom.V(1, 2)))
	}
	r, floor, box, joint := build()
	var nonagon []geom.Vec
	for i := range 9 {
		nonagon = append(nonagon, geom.Angle(float32(i)*0.7).Apply(geom.V(1, 0)))
	}
	v, good := geom.V, physics.Circle(1)
	for want, command := range map[string]physics.Command{
		"Position is (NaN, 0)":     physics.Spawn(at(nan, 0)),
		"Position is (1.1e+06, 0)": physics.Spawn(at(1.1e6, 0)),
		"the width is 9e-05":       spawn(physics.Box(9e-5, 1)),
		"the width is 1.1e+06":     spawn(physics.Box(1.1e6, 1)),
		"Velocity is (0, +Inf)":    physics.Spawn(thrown(0, 0, 0, inf)),
		"Kind is unknown":          physics.Spawn(physics.BodyDef{Kind: 9}),
		"Damping is -1":            physics.Spawn(physics.BodyDef{Damping: -1}),
		"shape 1: Density is -1":   spawn(good, good.WithDensity(-1)),
		"Restitution is 2":         spawn(good.WithRestitution(2)),
		"Radius is 0":              spawn(physics.Circle(0)),
		"the height is -1":         spawn(physics.Box(1, -1)),
		"Form is unknown":          spawn(physics.Shape{}),
		"lie on one line":          spawn(physics.Polygon(v(0, 0), v(1, 1), v(2, 2))),
		"it has 2 points":          spawn(physics.Polygon(v(0, 0), v(1, 1))),
		"it has 9 corners":         spawn(physics.Polygon(nonagon...)),
		"concave at {1 0.5}":       spawn(physics.Polygon(v(0, 0), v(1, 0.5), v(2, 0), v(1, 2))),
		"a point is (NaN, 1)":      spawn(physics.Polygon(v(0, 0), v(nan, 1), v(2, 0))),
		"ends coincide":            spawn(physics.Segment(v(1, 1), v(1, 1))),
		"cannot have a chain":      spawn(physics.Chain(v(0, 0), v(1, 1))),
		"too few distinct points":  physics.AddShape(floor, physics.Loop(v(0, 0), v(1, 1), v(1, 1))),
		"make it Kinematic":        physics.SetVelocity(floor, v(1, 0)),
		"the spin is NaN":          physics.SetSpin(box, nan),
		"ApplyForce: the vector":   physics.Force(box, v(inf, 0)),
		"the point is":             physics.ImpulseAt(box, v(1, 0), v(nan, 0)),
		"not of unit length":       physics.Teleport(box, v(0, 0), nan),
		"the gravity is":           physics.SetGravity(v(0, nan)),
		"2 bodies have tag 5":      physics.Despawn(physics.Tagged(5)),
		"no body has tag 0":        physics.Despawn(physics.Body{}),
		"body 4000000000":          physics.Wake(physics.Body{Index: 4e9}),
		"shape 3 of body":          physics.RemoveShape(physics.Part{Body: box, Shape: 3}),
		"A and B are one body":     physics.Join(physics.Weld(box, box, v(0, 0))),
		"Axis is zero":             physics.Join(physics.Prismatic(floor, box, v(0, 0), v(0, 0))),
		"anchors of the rod":       physics.Join(physics.Distance(floor, box, v(0, 0), v(0, 0))),
		"Limit.Upper is -1":        physics.SetLimit(joint, physics.Limit{Enabled: true, Upper: -1}),
		"set Enabled":              physics.SetLimit(joint, physics.Limit{Upper: 1}),
		"Motor.MaxForce is -1":     physics.SetMotor(joint, physics.Motor{MaxForce: -1}),
		"a spring's Hertz is NaN":  physics.SetSpring(joint, physics.Spring{Hertz: nan}),
		"RemoveJoint: joint 0":     physics.Unjoin(physics.Joint{}),
		"Mass.Mass is 0":           physics.Configure(box, physics.Settings{Mass: physics.Mass{Inertia: 1}}),
		"SleepSpeed is -1":         physics.Spawn(physics.BodyDef{SleepSpeed: -1}),
		"a sleeping body has no":   physics.Spawn(physics.BodyDef{Asleep: true, Spin: 1}),
		"is not kinematic":         physics.MoveTo(box, v(0, 0), 0, 1),
		"in seconds is 0":          physics.MoveTo(box, v(0, 0), 0, 0),
		"SetShape: Radius is 0":    physics.SetShape(physics.Part{Body: box}, physics.Circle(0)),
		"Conveyor is NaN":          physics.SetMaterial(physics.Part{Body: box}, physics.Material{Conveyor: nan}),
		"only a chain or a loop":   spawn(physics.Shape{Form: physics.CircleForm, Radius: 1, Links: []physics.Material{{}}}),
		"only a motor joint":       physics.SetLinearMotor(joint, physics.LinearMotor{MaxForce: 1}),
		"SetTarget: AnchorA":       physics.SetTarget(joint, v(nan, 0)),
		"Falloff is -1":            physics.Explode(physics.Explosion{Falloff: -1}),
		"does not hold one shape":  {Op: physics.OpAddShape, Body: box},
		"the command's Op is unkn": {},
	} {
		if _, _, err := r.Do(&command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for _, duration := range []float32{0, -1, nan, 9e-7, 1.1} {
		r.expect(r.Step(nil, duration) != nil, "a step of %v s was taken", duration)
	}
	untouched, _, _, _ := build()
	r.run(60)
	untouched.run(60)
	r.expect(r.Hash() == untouched.Hash() && r.Stats() == untouched.Stats(), "the world changed")
}

func TestBadSearchesAndSettingsAreErrors(t *testing.T) {
	r, bad := newRig(t, space), geom.V(nan, 0)
	second := func(_ any, err error) error { return err }
	for i, err := range []error{
		second(physics.NewWorld(physics.Config{Gravity: bad})),
		second(physics.NewWorld(physics.Config{Substeps: -1})),
		second(physics.NewWorld(physics.Config{Substeps: 257})),
		second(r.AtPoint(nil, bad, physics.Query{})),
		second(r.InBox(nil, geom.Rect{Min: geom.V(1, 1)}, physics.Query{})),
		second(r.CastRay(bad, geom.Vec{}, physics.Query{})),
		second(r.CastShape(physics.Circle(1), geom.At(geom.Vec{}, 0), bad, physics.Query{})),
		second(r.Overlapping(nil, physics.Circle(1), geom.Transform{}, physics.Query{})),
		second(r.Overlapping(nil, physics.Chain(), geom.At(geom.Vec{}, 0), physics.Query{})),
	} {
		r.expect(err != nil, "case %d is not an error", i)
	}
}

func TestTooManyPairsAreRefusedUntilBodiesAreRemoved(t *testing.T) {
	r := newRig(t, physics.Config{MaxPairs: 50 * 49 / 2})
	var last physics.Body
	for range 51 {
		last = r.add(at(0, 0), physics.Circle(1))
	}
	before, err := r.Hash(), r.Step(nil, dt)
	r.expect(err != nil && strings.Contains(err.Error(), "more than 1225 pairs"), "the error is %v", err)
	r.expect(r.Hash() == before && r.Stats().Pairs == 0, "the world changed")
	r.ok(r.Remove(last))
	r.run(1)
	r.ok(r.Audit())
}

func TestSpeedAndSpinAreLimited(t *testing.T) {
	r := newRig(t, space)
	body := r.add(physics.BodyDef{Velocity: geom.V(0, 1e9), Spin: 1e4}, physics.Box(1, 1))
	r.run(1)
	r.near("the speed", r.state(body).Velocity.Y, 1000, 0.01)
	r.near("the turn", r.state(body).Transform.Rot.Radians(), math.Pi/2, 0.01)
}

func TestHandleStaysStaleWhenItsPlaceIsReused(t *testing.T) {
	r := newRig(t, space)
	old := r.add(physics.BodyDef{Tag: 9})
	r.ok(r.Remove(physics.Tagged(9)))
	fresh := r.add(physics.BodyDef{Tag: 9})
	r.expect(fresh.Index == old.Index && !r.Contains(old) && r.Contains(fresh), "handles: %v then %v", old, fresh)
	r.expect(errors.Is(r.Remove(old), physics.ErrStale) && r.Len() == 1, "the old handle removed something")
	r.ok(r.SetVelocity(fresh, geom.V(1, 2)))
	for handle, want := range map[physics.Body]bool{old: false, fresh: true} {
		place, placed := r.Transform(handle)
		velocity, moves := r.Velocity(handle)
		r.expect(placed == want && moves == want && (place.Rot.Cos == 1) == want && (velocity.Y == 2) == want, "%v gave %v and %v", handle, place, velocity)
	}
	r.expect(r.state(physics.Tagged(9)).Body == fresh, "the tag names the wrong body")
}

func TestPolygonAcceptsAnyOrderAndRedundantPoints(t *testing.T) {
	v := geom.V
	points := []geom.Vec{v(0, 0), v(0, 2), v(1, 2), v(2, 2), v(2, 0), v(2, 0), v(0, 0)}
	r := newRig(t, space)
	for range 2 {
		r.near("mass", r.mass(r.add(at(0, 0), physics.Polygon(points...))).Mass, 4, 1e-5)
		slices.Reverse(points)
	}
}

func TestExtremeInputStaysFinite(t *testing.T) {
	r := newRig(t, physics.Config{Gravity: geom.V(0, -1e12)})
	floor := r.floor()
	speck := r.add(at(0, 0), physics.Circle(1e-4).WithDensity(1e-30))
	slab := r.add(physics.BodyDef{GravityScale: 1e12, Spin: 1e12}, physics.Box(1e6, 1e6).WithDensity(1e6))
	r.join(physics.Weld(speck, slab, geom.V(1e6, 1e6)))
	r.join(physics.Revolute(floor, speck, geom.V(-1e6, 0)))
	for range 100 {
		r.ok(r.ApplyImpulseAt(speck, geom.V(1e12, 1e12), geom.V(1e6, 0)))
		r.ok(r.ApplyForceAt(speck, geom.V(1e12, -1e12), geom.V(1e6, 0)))
		r.run(1)
	}
	for b := range r.Bodies() {
		r.expect(b.Transform.Pos.Finite() && b.Velocity.Finite() && geom.Finite(b.Spin+b.Transform.Rot.Cos), "%+v", b)
	}
}
