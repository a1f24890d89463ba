package physics

// A fast body can go into a sensor and out again within one step, which no pair would see. So once every body is
// where it will stay, each fast one looks along its course. It finds a slow shape by its box. It finds a fast sensor,
// which may have ended anywhere, by its course.

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage"
)

func (w *World) findCrossings(par stage.Parallel) {
	for i := range w.strips {
		for _, id := range w.strips[i].fast {
			if b := w.body(id); w.hasSensor(b) {
				c := b.course()
				w.courses.Insert(int32(len(w.fastSensors)), c.bounds(b))
				w.fastSensors = append(w.fastSensors, id)
			}
		}
	}
	w.courses.Refit()
	w.eachStrip(par, w.tasks.cross)
	w.courses.Empty()
	w.fastSensors = w.fastSensors[:0]
}

func (g *graph) hasSensor(b *body) bool {
	for _, s := range g.shapesOf(b) {
		if s.sensor {
			return true
		}
	}
	return false
}

func (w *World) crossStrip(chunk stage.Chunk) {
	st := &w.strips[chunk.Index]
	for _, id := range st.fast {
		b := w.body(id)
		c, senses := b.course(), w.hasSensor(b)
		for _, l := range [...]*layer{&w.fixed, &w.dynamic} {
			if !senses && !l.sensors {
				continue
			}
			l.Query(c.bounds(b), func(id int32) bool {
				if target := w.shape(id); (senses || target.sensor) && !w.body(target.body).fast {
					w.reportCrossing(b, target, st)
				}
				return true
			})
		}
		w.courses.Query(c.bounds(b), func(i int32) bool {
			for _, target := range w.shapesOf(w.body(w.fastSensors[i])) {
				if target.sensor {
					w.reportCrossing(b, target, st)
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
