package physics_test

import (
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

func TestThinSpinningBodiesStayInARoom(t *testing.T) {
	a, b, c, d := geom.V(-5, -5), geom.V(5, -5), geom.V(5, 5), geom.V(-5, 5)
	across, upright := physics.Box(10.05, 0.05), physics.Box(0.05, 10.05)
	thin := []physics.Shape{
		physics.Box(0.6, 0.06), physics.Box(2, 0.05), physics.Capsule(geom.V(-0.3, 0), geom.V(0.3, 0), 0.02),
		physics.Polygon(geom.V(-0.2, -0.03), geom.V(0.35, -0.03), geom.V(-0.15, 0.06)),
	}
	for name, walls := range map[string][]physics.Shape{
		"loop":     {physics.Loop(a, b, c, d)},
		"segments": {physics.Segment(a, b), physics.Segment(b, c), physics.Segment(c, d), physics.Segment(d, a)},
		"boxes":    {across.At(geom.V(0, 5), 0), across.At(geom.V(0, -5), 0), upright.At(geom.V(5, 0), 0), upright.At(geom.V(-5, 0), 0)},
	} {
		r, rng := newRig(t, earth), rand.New(rand.NewPCG(1, 2))
		r.add(fixed(0, 0), walls...)
		for i := range 160 {
			bouncy := i / 4 % 2
			r.add(physics.BodyDef{Tag: uint64(bouncy), Angle: 7 * rng.Float32(), Velocity: geom.Angle(7 * rng.Float32()).Apply(geom.V(990, 0)), Spin: 50 * rng.Float32()},
				thin[i%4].WithFilter(physics.Filter{Group: -1}).WithRestitution(float32(bouncy)))
		}
		r.run(300)
		for body := range r.Bodies() {
			inside := geom.Rect{Min: a, Max: c}.Contains(body.Transform.Pos)
			r.expect(inside && (body.Body.Tag == 1 || body.Velocity.Len() < 1), "%s: one ended as %+v", name, body)
		}
	}
}

func TestBulletsSensorSeesWhatItCrosses(t *testing.T) {
	r := newRig(t, space)
	r.add(fixed(10, 0), physics.Box(0.2, 4))
	r.add(at(20, 0), physics.Circle(0.3))
	r.add(at(30, 2), physics.Circle(0.3))
	shot := r.add(physics.BodyDef{Velocity: geom.V(500, 0), Bullet: true}, physics.Circle(0.05).AsSensor())
	r.run(10)
	r.expect(len(r.log.Enters) == 2 && len(r.log.Exits) == 2, "the events are %+v", r.log)
	for _, e := range r.log.Enters {
		r.expect(e.Sensor.Body == shot, "the sensor is %v", e.Sensor)
	}
	r.near("the speed", r.state(shot).Velocity.X, 500, 0)
}
