package physics_test

import (
	"slices"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

func TestRollingResistanceSlowsADisc(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	disc := solids["circle"]
	disc.Rolling = 0.06
	body := r.add(physics.BodyDef{Position: geom.V(0, 0.5), Velocity: geom.V(2, 0), Spin: -4}, disc)
	r.run(120)
	r.near("the speed", r.state(body).Velocity.X, 2-2*0.06*10/1.5, 0.02)
	r.run(240)
	r.expect(!r.state(body).Awake, "it rolls on")
}

func TestAConveyorCarriesUntilItIsStopped(t *testing.T) {
	for _, speed := range []float32{2, -0.03} {
		r := newRig(t, earth)
		belt, box := r.floor(), r.add(at(0, 0.5), solids["box"])
		r.run(60)
		r.ok(r.SetMaterial(physics.Part{Body: belt}, physics.Material{Friction: 1, Conveyor: speed}))
		r.run(120)
		r.near("the speed", r.state(box).Velocity.X, speed, 0.002)
		r.ok(r.SetMaterial(physics.Part{Body: belt}, physics.Material{Friction: 1}))
		r.run(90)
		r.expect(!r.state(box).Awake && len(r.log.Begins) == 1, "it is %+v after %d contacts", r.state(box), len(r.log.Begins))
	}
}

func TestEachLinkHasItsMaterial(t *testing.T) {
	r := newRig(t, earth)
	ground := physics.Chain(geom.V(-9, 0), geom.V(0, 0), geom.V(0, 0), geom.V(9, 0))
	ground.Links = []physics.Material{{}, {Restitution: 0.3}, {Restitution: 1}}
	r.add(fixed(0, 0), ground)
	dull, lively := r.add(at(-5, 5.5), solids["circle"]), r.add(at(5, 5.5), solids["circle"])
	r.run(120)
	r.near("the height over the dull link", r.pos(dull).Y, 0.5, 0.01)
	r.near("the height over the lively one", r.pos(lively).Y, 5.5, 0.1)
	ground.Links = ground.Links[:2]
	_, err := r.Add(physics.BodyDef{Kind: physics.Static, Shapes: []physics.Shape{ground}})
	r.expect(err != nil, "too few materials were taken")
}

func TestTheContactRuleDecides(t *testing.T) {
	const ghost, rubber = 1, 2
	for _, speed := range []float32{3, 300} {
		r, gate := newRig(t, space), physics.Box(0.1, 20)
		gate.Decide = true
		r.add(fixed(0, 0), gate)
		r.SetContactRule(func(c physics.Contact, m physics.Material) (physics.Material, bool) {
			if _, ok := c.Involving(rubber); ok {
				m.Restitution = 1
			}
			_, passes := c.Involving(ghost)
			return m, !passes
		})
		var balls [3]physics.Body
		for tag := range balls {
			balls[tag] = r.add(physics.BodyDef{Tag: uint64(tag), Position: geom.V(-2, 3*float32(tag)), Velocity: geom.V(speed, 0)}, physics.Circle(0.2))
		}
		r.run(60)
		for tag, want := range [...]float32{0, ghost: speed, rubber: -speed} {
			r.near("the speed", r.state(balls[tag]).Velocity.X, want, 0.01*speed)
		}
		r.near("how far the ghost got", r.pos(balls[ghost]).X, speed-2, 0.01)
		r.expect(len(r.log.Begins) == 2, "%d contacts began", len(r.log.Begins))
	}
}

func TestManifoldsBearTheWeight(t *testing.T) {
	r := newRig(t, earth)
	slope := geom.At(geom.Vec{}, 0.3)
	r.add(physics.BodyDef{Kind: physics.Static, Angle: 0.3}, physics.Box(20, 1))
	box := r.add(physics.BodyDef{Position: slope.Apply(geom.V(0, 1)), Angle: 0.3}, physics.Box(2, 1))
	r.run(90)
	manifolds, err := r.Manifolds(nil, box)
	if r.ok(err); len(manifolds) != 1 || manifolds[0].Count != 2 || manifolds[0].A.Body != box {
		t.Fatalf("got %+v", manifolds)
	}
	m := manifolds[0]
	onGround := m.Normal.Scale(m.Points[0].Force + m.Points[1].Force).Add(m.Friction)
	r.near("the error in the force", onGround.Sub(geom.V(0, -20)).Len(), 0, 0.1)
	r.near("the distance between the points", m.Points[0].Point.Sub(m.Points[1].Point).Len(), 2, 0.01)
	r.near("the gap", m.Points[0].Gap, 0, 0.005)
}

func TestVisitorsJointsAndGuides(t *testing.T) {
	r := newRig(t, earth)
	floor := r.floor()
	zone := physics.Part{Body: r.add(fixed(0, 0), physics.Circle(0.1).At(geom.V(90, 9), 0), physics.Box(5, 0.5).At(geom.V(0, 0.5), 0).AsSensor()), Shape: 1}
	a, b, c := r.add(at(-1, 0.5), solids["box"]), r.add(at(1, 0.5), solids["circle"]), r.add(at(30, 0.5), solids["box"])
	rod, rope := r.join(physics.Distance(a, b, r.pos(a), r.pos(b))), r.join(physics.Distance(a, c, r.pos(a), r.pos(c)))
	r.run(2)
	visitors, err := r.Visitors(nil, zone)
	r.expect(err == nil && slices.Equal(visitors, []physics.Part{{Body: a}, {Body: b}}), "Visitors gave %v, %v", visitors, err)
	_, err = r.Visitors(nil, physics.Part{Body: floor})
	r.expect(err != nil, "a solid shape has visitors")
	joints, err := r.Joints(nil, a)
	r.expect(err == nil && slices.Equal(joints, []physics.Joint{rod, rope}), "Joints gave %v, %v", joints, err)
	lines := map[physics.Joint]int{}
	r.Guides(geom.Rect{Min: geom.V(-5, -5), Max: geom.V(5, 5)}, func(g physics.Guide) { lines[g.Joint]++ })
	r.expect(lines[rod] == 3 && lines[rope] == 2 && lines[physics.Joint{}] == 3, "the lines are %v", lines)
}

func TestAWorldNeverGoesOnWithoutItsContactRule(t *testing.T) {
	r, ghostly := newRig(t, earth), physics.Box(1, 1)
	ghostly.Decide = true
	r.floor()
	r.add(at(0, 0.5), ghostly)
	rule := func(_ physics.Contact, m physics.Material) (physics.Material, bool) { return m, false }
	r.SetContactRule(rule)
	var copied, loaded physics.World
	copied.CopyFrom(r.World)
	data, err := r.MarshalBinary()
	r.ok(err)
	r.ok(loaded.UnmarshalBinary(data))
	r.expect(loaded.Step(nil, dt) != nil, "the loaded world stepped without a rule")
	loaded.SetContactRule(rule)
	r.run(1)
	for _, w := range []*physics.World{&copied, &loaded} {
		r.ok(w.Step(nil, dt))
		r.expect(w.Hash() == r.Hash(), "a world went another way")
	}
}
