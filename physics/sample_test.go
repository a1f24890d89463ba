package physics_test

import (
	"errors"
	"os"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

// The sample was written in format 1, and must never be written again. It has, by tag: 1 the ground, a chain whose last
// link is a conveyor; 2 a crate asleep on it; 3 a crate on the conveyor; 4 a car, with wheels 5 and 6; 7 a lift on its
// way to (30, 8); 8 a sensor around the first crate; 9 a disabled ball of 12 kg; and 10, which has been removed.
func TestTheSampleOfFormat1StillLoads(t *testing.T) {
	data, err := os.ReadFile("testdata/world1.bin")
	for _, laidOutAfresh := range []bool{false, true} {
		r := &rig{World: new(physics.World), t: t}
		if r.ok(err); laidOutAfresh {
			data, err = physics.WithAnotherMethod(data)
			r.ok(err)
		}
		r.ok(r.UnmarshalBinary(data))
		crate, car := physics.Body{Index: 2, Generation: 1, Tag: 2}, physics.Tagged(4)
		_, stale := r.State(physics.Body{Index: 10, Generation: 1, Tag: 10})
		r.expect(r.Len() == 9 && !r.state(crate).Awake && errors.Is(stale, physics.ErrStale), "it has %d bodies; the crate is %+v", r.Len(), r.state(crate))
		settings, err := r.Settings(physics.Tagged(9))
		r.expect(err == nil && settings.Disabled && settings.Mass.Mass == 12 && settings.Damping == 0.5, "the ball has %+v, %v", settings, err)
		visitors, err := r.Visitors(nil, physics.Part{Body: physics.Tagged(8)})
		r.expect(err == nil && len(visitors) == 1 && visitors[0].Body == crate, "the sensor has %v, %v", visitors, err)
		axle := r.jointState(physics.Joint{Index: 1, Generation: 1})
		r.near("the load on an axle", -axle.Force.Y, 6, 0.3)

		r.run(120)
		r.near("the speed on the conveyor", r.state(physics.Tagged(3)).Velocity.X, 1.5, 0.01)
		r.near("the car's speed", r.state(car).Velocity.X, -2, 0.02)
		r.near("the lift's distance from its target", r.pos(physics.Tagged(7)).Sub(geom.V(30, 8)).Len(), 0, 1e-3)
		r.expect(len(r.log.Begins) == 0 && len(r.log.Enters) == 0 && len(r.log.Ends) == 1, "the events are %+v", r.log)
		r.expect(r.add(at(0, 50)).Generation == 2, "a new body repeats a stale handle")
		r.ok(r.Audit())
	}
}
