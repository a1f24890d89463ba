package physics

import (
	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
)

// CopyFrom makes w exactly what src is: the same calls then give the same bits, and src's handles work in w. So it
// both saves a world and restores it. W may be a zero World, and keeps its own contact rule, if it has one.
//
// When one is a recent copy of the other, only what has changed since is copied, and nothing is allocated.
// It only reads src.
func (w *World) CopyFrom(src *World) {
	if w == src {
		return
	}
	w.wire()
	src.copied.Store(true)
	w.copied.Store(true)
	// No log has the steps of awake bodies. Where they are few, the solver's rows list them in less time than a set.
	fewAwake := !src.layout.broken && src.awake < src.bodies.len()/8
	if !fewAwake {
		w.bodies.log.MarkAll(src.awakeSet)
	}
	fork := w.history.CopyFrom(&src.history)
	bodies := w.bodies.log.CopyFrom(&src.bodies.log, fork)
	pairs := w.pairs.log.CopyFrom(&src.pairs.log, fork)
	joints := w.joints.log.CopyFrom(&src.joints.log, fork)

	w.tags.follow(&src.tags, &w.bodies, &src.bodies, bodies)
	w.bodies.copyFrom(&src.bodies, bodies)
	if fewAwake {
		w.copyAwake(&src.dynamics)
	}
	w.pairs.copyFrom(&src.pairs, pairs)
	w.joints.copyFrom(&src.joints, joints)
	w.shapes.copyFrom(&src.shapes, w.shapes.log.CopyFrom(&src.shapes.log, fork))
	w.boxes.copyFrom(&src.boxes, fork)
	w.manifolds.copyFrom(&src.manifolds, fork)
	ids.Copy(&w.masses, src.masses, bodies)

	w.awakeSet.CopyFrom(src.awakeSet, bodies)
	w.moving.CopyFrom(src.moving, bodies)
	w.dormant.CopyFrom(src.dormant, bodies)
	w.braced.CopyFrom(src.braced, bodies)
	w.gauged.CopyFrom(src.gauged, joints)
	w.layout.copyFrom(&src.layout, pairs, joints)
	w.fixed.copyFrom(&src.fixed, fork)
	w.dynamic.copyFrom(&src.dynamic, fork)

	w.solver.CopyFrom(&src.solver)
	solver.Resize(&w.strips, len(src.strips))
	for i := range w.strips {
		w.strips[i].watches.CopyFrom(&src.strips[i].watches)
	}
	w.events.reset()
	w.events.add(&src.events)
	w.pending.reset()
	w.pending.add(&src.pending)
	if w.counters = src.counters; w.rule == nil && w.ruled {
		w.rule = src.rule
	}
	w.publisher.restored(bodies)
}

func (d *dynamics) copyAwake(src *dynamics) {
	for strip := range src.solver.Strips() {
		lo, hi := src.solver.Rows(strip)
		for _, id := range src.solver.Owner[lo:hi] {
			if id > 0 {
				*d.body(id) = *src.body(id)
			}
		}
	}
}

// epochSteps is the least length of an epoch. A longer one would copy more that had not changed, and a shorter one
// would let copies grow old sooner.
const epochSteps = 8

// age begins a new epoch if a copy may share the present one, and that has lasted long enough.
func (w *World) age() {
	if w.steps >= w.epochStep+epochSteps && w.copied.Load() {
		w.beginEpoch()
	}
}

func (w *World) beginEpoch() {
	w.copied.Store(false)
	w.epochStep = w.steps
	w.history.Begin()
	for _, log := range [...]*ids.Log{&w.bodies.log, &w.shapes.log, &w.pairs.log, &w.joints.log, &w.boxes.log, &w.manifolds.log} {
		log.Begin(&w.history)
	}
	w.fixed.Begin(&w.history)
	w.dynamic.Begin(&w.history)
	w.bodies.log.MarkAll(w.moving)
}
