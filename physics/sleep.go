package physics

// An island is the dynamic bodies linked by contacts and joints. It sleeps and
// wakes as a whole. Islands are not stored: they are searched for, and only
// when a body wakes or has rested long enough to sleep.

import (
	"slices"

	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

const (
	restSpeed  = 0.05 // m/s, at a body's farthest point, by default
	restTime   = 0.5  // seconds
	sleepEvery = 8    // steps between searches
)

// neighbours yields the bodies that b touches or is joined to.
func (g *graph) neighbours(b *body, yield func(int32)) {
	for id, other := range walk(b.pairs, g.pairEdge) {
		if g.pair(id).solid() {
			yield(other)
		}
	}
	for _, other := range walk(b.joints, g.jointEdge) {
		yield(other)
	}
}

func (b *body) still() bool { return b.velocity == geom.Vec{} && b.spin == 0 }

// wake wakes a dynamic body's island, or starts a kinematic body that has a velocity.
func (w *World) wake(id int32) {
	b := w.bodies.edit(id)
	if b.rest = 0; b.awake || b.kind == Static || b.disabled || b.kind == Kinematic && b.still() {
		return
	}
	b.awake, w.island = true, append(w.island[:0], id)
	for i := 0; i < len(w.island); i++ {
		w.neighbours(w.body(w.island[i]), func(id int32) {
			if b := w.body(id); b.kind == Dynamic && !b.awake && !b.disabled {
				b.awake, b.rest, w.island = true, 0, append(w.island, id)
			}
		})
	}
	if len(w.island) > w.awake+spareRows { // the strips would run out of rows anyway
		w.layout.broken = true
	}
	for _, id := range w.island {
		b := w.bodies.edit(id)
		if b.kind == Kinematic {
			w.moving.Add(id)
			continue
		}
		w.awake++
		w.awakeSet.Add(id)
		if w.unfileAll(b); !w.layout.broken {
			w.giveRow(id, w.layout.stripAt(b.pose.Pos))
		}
	}
	for _, id := range w.island {
		w.fileAll(w.body(id))
	}
}

// leftAsleep reports whether two bodies that have met stay asleep, since one has just been added so.
func (w *World) leftAsleep(a, b int32) bool {
	return (w.dormant.Has(a) || w.dormant.Has(b)) && !w.body(a).awake && !w.body(b).awake
}

// disturb follows a change to a body's place or shapes, made while it was
// unfiled. It wakes what the body held, and has every pair looked at again.
func (w *World) disturb(id int32) {
	b := w.body(id)
	w.writeRow(b)
	w.copier.changed.Add(id)
	for pairID := range walk(b.pairs, w.pairEdge) {
		w.pairs.edit(pairID).stale = true
	}
	w.wake(id)
	w.neighbours(b, w.wake)
	w.fileAll(b)
}

// deactivate stops simulating a body, which must be unfiled if it is dynamic.
func (w *World) deactivate(id int32) {
	b := w.bodies.edit(id)
	switch {
	case !b.awake:
	case b.kind == Kinematic:
		w.moving.Remove(id)
	default:
		w.awakeSet.Remove(id)
		if w.awake--; b.row != solver.None {
			w.solver.RemoveRow(b.row)
		}
	}
	w.copier.changed.Add(id)
	b.awake, b.row, b.velocity, b.spin, b.from, b.turn = false, solver.None, geom.Vec{}, 0, b.pose, 0
	b.fast, b.pressed, b.eta = false, false, 0
}

// sleep puts to sleep each island in which every body has rested.
func (w *World) sleep() {
	if w.config.NoSleep || w.steps%sleepEvery != 0 {
		return
	}
	round := w.visits
	for strip := range w.solver.Strips() {
		lo, hi := w.solver.Rows(strip)
		for row := lo; row < hi && w.strips[strip].sleepy > 0; row++ {
			if id := w.solver.Owner[row]; id > 0 && w.body(id).visit <= round && w.findRested(id, round) {
				w.sleepIsland()
			}
		}
	}
}

// findRested gathers a body's island, and reports whether it may sleep. It gives up
// at a body that has not rested, or at one that an earlier search of this round gave up on.
func (w *World) findRested(id int32, round uint64) bool {
	if w.body(id).rest < restTime {
		return false
	}
	w.visits++
	w.body(id).visit, w.island = w.visits, append(w.island[:0], id)
	rested, supported := true, false
	for i := 0; i < len(w.island) && rested; i++ {
		w.neighbours(w.body(w.island[i]), func(id int32) {
			switch b := w.body(id); {
			case !b.awake:
				supported = true
			case b.visit == w.visits:
			case b.kind == Kinematic || b.rest < restTime || b.visit > round:
				rested = false
			default:
				b.visit, w.island = w.visits, append(w.island, id)
			}
		})
	}
	// However slowly gravity or a motor moves an island, it has not stopped.
	return rested && !slices.ContainsFunc(w.island, func(id int32) bool {
		b := w.body(id)
		return !supported && b.gravityScale != 0 && w.config.Gravity != geom.Vec{} || w.motorRuns(b)
	})
}

// motorRuns reports whether a motor or a conveyor is getting b somewhere.
func (g *graph) motorRuns(b *body) bool {
	for id := range walk(b.joints, g.jointEdge) {
		j := g.joint(id)
		if motor := j.def.Motor; motor.MaxForce > 0 && motor.Speed != 0 && g.jointSpeed(j)/motor.Speed > 0.1 {
			return true
		}
		if motor := j.def.LinearMotor; motor.MaxForce > 0 {
			a, b := g.body(j.bodies[0]), g.body(j.bodies[1])
			if b.velocity.Sub(a.velocity).Dot(a.pose.Rot.Apply(motor.Velocity)) > motor.Velocity.LenSq()/10 {
				return true
			}
		}
	}
	for id := range walk(b.pairs, g.pairEdge) {
		if belt := g.manifold(id).Conveyor; g.pair(id).solid() && belt != 0 && b.velocity.LenSq() > belt*belt/100 {
			return true
		}
	}
	return false
}

func (w *World) sleepIsland() {
	for _, id := range w.island {
		w.unfileAll(w.body(id))
		w.deactivate(id)
	}
	for _, id := range w.island {
		w.fileAll(w.body(id)) // pairs with bodies that are still awake
	}
}
