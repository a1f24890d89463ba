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

	longestSleepWait = 32 // steps, after a long search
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
func (d *dynamics) wake(id int32) {
	b := d.bodies.edit(id)
	if b.rest = 0; b.awake || b.kind == Static || b.disabled || b.kind == Kinematic && b.still() {
		return
	}
	b.awake, d.island = true, append(d.island[:0], id)
	for i := 0; i < len(d.island); i++ {
		d.neighbours(d.body(d.island[i]), func(id int32) {
			if b := d.body(id); b.kind == Dynamic && !b.awake && !b.disabled {
				b.awake, b.rest, d.island = true, 0, append(d.island, id)
			}
		})
	}
	if len(d.island) > d.awake+spareRows { // the strips would run out of rows anyway
		d.layout.broken = true
	}
	for _, id := range d.island {
		b := d.bodies.edit(id)
		if b.kind == Kinematic {
			d.moving.Add(id)
			continue
		}
		d.awake++
		d.awakeSet.Add(id)
		if !d.layout.broken { // or else the plan unfiles everything
			d.unfileAll(b)
			d.giveRow(id, d.layout.stripAt(b.pose.Pos))
		}
	}
	for _, id := range d.island {
		d.fileAll(d.body(id))
	}
}

// leftAsleep reports whether two bodies that have met stay asleep, since one has just been added so.
func (d *dynamics) leftAsleep(a, b int32) bool {
	return (d.dormant.Has(a) || d.dormant.Has(b)) && !d.body(a).awake && !d.body(b).awake
}

// disturb follows a change to a body's place or shapes, made while it was
// unfiled. It wakes what the body held, and has every pair looked at again.
func (d *dynamics) disturb(id int32) {
	b := d.body(id)
	d.writeRow(b)
	d.unpublished.Add(id)
	for pairID := range walk(b.pairs, d.pairEdge) {
		d.pairs.edit(pairID).stale = true
	}
	d.wake(id)
	d.neighbours(b, d.wake)
	d.fileAll(b)
}

// deactivate stops simulating a body, which must be unfiled if it is dynamic.
func (d *dynamics) deactivate(id int32) {
	b := d.bodies.edit(id)
	switch {
	case !b.awake:
	case b.kind == Kinematic:
		d.moving.Remove(id)
	default:
		d.awakeSet.Remove(id)
		if d.awake--; b.row != solver.None {
			d.solver.RemoveRow(b.row)
		}
	}
	d.unpublished.Add(id)
	b.awake, b.row, b.velocity, b.spin, b.from, b.turn = false, solver.None, geom.Vec{}, 0, b.pose, 0
	b.fast, b.pressed, b.eta = false, false, 0
}

// sleep puts to sleep each island in which every body has rested.
func (d *dynamics) sleep() {
	if d.config.NoSleep || d.steps%sleepEvery != 0 || d.steps < d.sleepStep {
		return
	}
	d.island = d.island[:0]
	for strip := range d.solver.Strips() {
		lo, hi := d.solver.Rows(strip)
		for row := lo; row < hi && d.strips[strip].sleepy > 0; row++ {
			if id, start := d.solver.Owner[row], len(d.island); id > 0 && d.findRested(id) {
				d.sleepIsland(d.island[start:])
			}
		}
	}
	// A great heap that is stirred at one end would be searched in vain each time.
	const searchedPerStep = 64
	d.sleepStep = d.steps + uint64(min(len(d.island)/searchedPerStep, longestSleepWait))
}

// visited reports whether a search of this round has reached a body.
func (d *dynamics) visited(id int32) bool {
	at := d.body(id).visit
	return int(at) < len(d.island) && d.island[at] == id
}

func (d *dynamics) visit(id int32) {
	d.body(id).visit, d.island = int32(len(d.island)), append(d.island, id)
}

// findRested appends a body's island to d.island, and reports whether it may sleep. It gives up
// at a body that has not rested, or at one that an earlier search of this round gave up on.
func (d *dynamics) findRested(id int32) bool {
	if d.body(id).rest < restTime || d.visited(id) {
		return false
	}
	start := len(d.island)
	d.visit(id)
	rested, supported := true, false
	for i := start; i < len(d.island) && rested; i++ {
		d.neighbours(d.body(d.island[i]), func(id int32) {
			switch b := d.body(id); {
			case !b.awake:
				supported = true
			case d.visited(id):
				rested = rested && int(b.visit) >= start
			case b.kind == Kinematic || b.rest < restTime:
				rested = false
			default:
				d.visit(id)
			}
		})
	}
	// However slowly gravity or a motor moves an island, it has not stopped.
	return rested && !slices.ContainsFunc(d.island[start:], func(id int32) bool {
		b := d.body(id)
		return !supported && b.gravityScale != 0 && d.config.Gravity != geom.Vec{} || d.motorRuns(b)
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

func (d *dynamics) sleepIsland(island []int32) {
	for _, id := range island {
		d.unfileAll(d.body(id))
		d.deactivate(id)
	}
	for _, id := range island {
		d.fileAll(d.body(id)) // pairs with bodies that are still awake
	}
}
