package physics

// A fast body can go into a sensor and out again within one step, which no pair would see. So once every body is
// where it will stay, each fast one looks along its course. It finds a slow shape by its box. It finds a fast sensor,
// which may have ended anywhere, by its course.

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage"
)

func (in *integrator) findCrossings(par stage.Parallel) {
	for i := range in.strips {
		for _, id := range in.strips[i].fast {
			if b := in.body(id); in.hasSensor(b) {
				c := b.course()
				in.courses.Insert(int32(len(in.fastSensors)), c.bounds(b))
				in.fastSensors = append(in.fastSensors, id)
			}
		}
	}
	in.courses.Refit()
	in.eachStrip(par, in.crossTask)
	in.courses.Empty()
	in.fastSensors = in.fastSensors[:0]
}

func (g *graph) hasSensor(b *body) bool {
	for _, s := range g.shapesOf(b) {
		if s.sensor {
			return true
		}
	}
	return false
}

func (in *integrator) crossStrip(chunk stage.Chunk) {
	st := &in.strips[chunk.Index]
	for _, id := range st.fast {
		b := in.body(id)
		c, senses := b.course(), in.hasSensor(b)
		for _, l := range [...]*layer{&in.fixed, &in.dynamic} {
			if !senses && !l.sensors {
				continue
			}
			l.Query(c.bounds(b), func(id int32) bool {
				if target := in.shape(id); (senses || target.sensor) && !in.body(target.body).fast {
					in.reportCrossing(b, target, st)
				}
				return true
			})
		}
		in.courses.Query(c.bounds(b), func(i int32) bool {
			for _, target := range in.shapesOf(in.body(in.fastSensors[i])) {
				if target.sensor {
					in.reportCrossing(b, target, st)
				}
			}
			return true
		})
	}
	st.fast = st.fast[:0]
}

// reportCrossing gives the events for a target that b went into and out of. Either may be the sensor.
func (g *graph) reportCrossing(b *body, target *shape, st *strip) {
	other, c := g.body(target.body), b.course()
	sweep := c.past(b, other)
	for _, s := range g.shapesOf(b) {
		if s.sensor == target.sensor || !g.mayPair(s, target) || collide.Overlap(&target.hull, &s.hull, sweep.At(0)) ||
			collide.Overlap(&target.hull, &s.hull, collide.Relative(other.origin(), b.origin())) {
			continue
		}
		if collide.Meets(&target.hull, &s.hull, &sweep) {
			enter := g.sensing(target, s)
			st.events.Enters, st.later.Exits = append(st.events.Enters, enter), append(st.later.Exits, SensorExit(enter))
		}
	}
}
