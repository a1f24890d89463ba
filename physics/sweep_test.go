package physics_test

import (
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

func TestSpinningPlanksStayInARoomAndComeToRest(t *testing.T) {
	a, b, c := geom.V(-5, -5), geom.V(5, -5), geom.V(0, 6)
	for name, walls := range map[string][]physics.Shape{
		"loop":     {physics.Loop(a, b, c)},
		"segments": {physics.Segment(a, b), physics.Segment(b, c), physics.Segment(c, a)},
	} {
		r, rng := newRig(t, earth), rand.New(rand.NewPCG(1, 2))
		r.add(fixed(0, 0), walls...)
		for range 40 {
			r.add(physics.BodyDef{Velocity: geom.Angle(7 * rng.Float32()).Apply(geom.V(990, 0)), Spin: 50 * rng.Float32()},
				physics.Box(0.6, 0.06).WithFilter(physics.Filter{Group: -1}))
		}
		r.run(300)
		for plank := range r.Bodies() {
			r.expect(plank.Transform.Pos.Len() < 7.1 && plank.Velocity.Len() < 1, "%s: a plank ended as %+v", name, plank)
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
