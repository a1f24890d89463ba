package physics

// Invariants of the end of a step:
//   - Kinematic bodies move first, serially.
//   - A strip's task then writes only its own bodies and their shapes. To sweep
//     a fast body it reads static and kinematic ones, which are final.
//   - Bullets come last. All find where they stop before any is moved there.

import (
	"math"

	"github.com/framerail/framerail/physics/internal/broad"
	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// An integrator moves the bodies by what the solver found, and stops the fast ones at what they strike.
type integrator struct {
	*space
	bullets     []flight
	fastSensors []int32    // bodies
	courses     broad.Tree // of those, or of the bullets

	clearings    []clearing // by row
	fixedVersion uint64     // of the static and kinematic shapes, in the last step
	fixedStill   bool       // they have not changed since

	finishTask, shootTask, crossTask func(stage.Chunk)
}

// maxTurn is the most that a body turns in a step, beyond which its contacts would be nonsense. A round body has no limit.
const maxTurn = math.Pi / 2

func (b *body) topSpin(dt float32) float32 {
	if b.round {
		return maxSpin
	}
	return maxTurn / dt
}

func (in *integrator) moveBodies(par stage.Parallel) {
	in.moveKinematic()
	in.fixedStill, in.fixedVersion = in.fixedVersion == in.fixed.Version(), in.fixed.Version()
	solver.Renew(&in.clearings, len(in.solver.Owner))
	in.eachStrip(par, in.finishTask)
	in.bullets = in.bullets[:0]
	for i := range in.strips {
		st := &in.strips[i]
		in.moveBoxes(st)
		for _, id := range st.wild {
			in.calm(in.body(id))
		}
		st.wild = st.wild[:0]
		in.bullets, st.bullets = append(in.bullets, st.bullets...), st.bullets[:0]
	}
	in.refit()
	for id := range in.moving.All() {
		in.plough(in.body(id))
	}
	if len(in.bullets) > 0 {
		in.moveBullets(par)
	}
	if in.hasSensors() {
		in.findCrossings(par)
	}
}

func (in *integrator) moveKinematic() {
	for id := range in.moving.All() {
		b := in.body(id)
		if b.still() {
			in.deactivate(id)
			continue
		}
		b.spin = clamp(b.spin, b.topSpin(in.dt))
		b.from, b.turn = b.pose, b.spin*in.dt
		b.wound += float64(b.turn)
		b.pose = geom.Transform{Pos: b.pose.Pos.Add(b.velocity.Scale(in.dt)), Rot: collide.Turn(b.pose.Rot, b.turn)}
		if row := in.solver.Parked(id, b.parked); row != solver.None {
			in.solver.Pose[row] = b.pose
		}
		if b.fast = in.hasSensors() && b.travel() > b.thickness/2; b.fast {
			in.serial().fast = append(in.serial().fast, id)
		}
		in.rebox(b, in.serial())
	}
	in.moveBoxes(in.serial())
	in.refit()
}

// finishStrip applies what the solver found to the strip's bodies, a batch at a
// time so that they stay in the cache from one loop to the next.
func (in *integrator) finishStrip(c stage.Chunk) {
	st := &in.strips[c.Index]
	st.sleepy = 0
	for lo, hi := in.solver.Rows(c.Index); lo < hi; lo += finishBatch {
		var room [finishBatch]int32
		lively := in.moveRows(c.Index, lo, min(lo+finishBatch, hi), room[:0])
		for _, id := range lively {
			in.finishLively(st, id)
		}
	}
}

const finishBatch, fetchAhead = 64, 16

// moveRows does what every body needs, and appends to lively those that need more.
func (in *integrator) moveRows(index int, lo, hi int32, lively []int32) []int32 {
	s, st := &in.solver, &in.strips[index]
	topSpeed, topMove, topSpin := in.config.MaxSpeed, in.config.MaxSpeed*in.dt, maxTurn/in.dt
	_, end := s.Rows(index)
	later := s.Owner[lo:end]
	vels, moves, poses := s.Vel[lo:hi], s.Moved[lo:hi], s.Pose[lo:hi]
	for i, id := range s.Owner[lo:hi] {
		if i+fetchAhead < len(later) {
			ahead := in.body(max(later[i+fetchAhead], 0))
			cache.Fetch(&ahead.pose, &ahead.tag)
		}
		if id < 0 {
			continue
		}
		b, vel, moved, from := in.body(id), &vels[i], &moves[i], poses[i]
		distance, turn, speed := moved.Linear.Len(), collide.Abs(moved.Angular), vel.Linear.LenSq()
		if sane := speed <= topSpeed*topSpeed && vel.Angular*vel.Angular <= topSpin*topSpin && distance <= topMove && turn <= maxTurn; !sane {
			if tame := speed <= 4*topSpeed*topSpeed && collide.Abs(vel.Angular) <= 8*b.topSpin(in.dt); !tame {
				st.wild = append(st.wild, id)
			}
			restrain(vel, topSpeed, b.topSpin(in.dt))
			restrain(moved, topMove, b.topSpin(in.dt)*in.dt)
			distance, turn = moved.Linear.Len(), collide.Abs(moved.Angular)
		}
		pose := geom.Transform{Pos: from.Pos.Add(moved.Linear), Rot: collide.Turn(from.Rot, moved.Angular)}
		b.pose, poses[i], b.from = pose, pose, from
		b.velocity, b.spin, b.turn = vel.Linear, vel.Angular, moved.Angular
		b.wound += float64(moved.Angular)
		if distance+float32(turn*b.extent) > b.restSpeed*in.dt || speed > b.restSpeed*b.restSpeed {
			b.rest = 0
		} else if b.rest += in.dt; b.rest >= restTime {
			st.sleepy++
		}
		travel := distance + float32(turn*b.reach)
		if b.slack, b.fast = b.slack-travel, travel > b.thickness/2; b.slack < 0 || b.fast || b.pressed || b.forced {
			if lively = append(lively, id); b.shapes != 0 {
				cache.Fetch(in.shape(b.shapes), &in.shape(b.shapes).hull.Vertices)
				cache.Fetch(in.box(b.shapes), in.box(b.shapes))
			}
		}
	}
	return lively
}

func (in *integrator) finishLively(st *strip, id int32) {
	b := in.body(id)
	if b.fast && b.shoots {
		st.bullets = append(st.bullets, b.flight(id))
	} else if b.pressed || b.fast && !in.inClearing(b) {
		f := b.flight(id)
		in.sweepLayer(&f, &in.fixed, false)
		in.keepOut(&f)
		in.land(&f)
	}
	if b.fast && in.hasSensors() {
		st.fast = append(st.fast, id)
	}
	if b.forced && in.keepForces {
		b.rest = 0
	} else if b.forced {
		b.force, b.torque, b.forced = geom.Vec{}, 0, false
		in.writeRow(b)
	}
	if b.slack < 0 {
		in.rebox(b, st)
	}
}

// A clearing is a box that no static or kinematic shape was near. It spares a falling body a search in most steps.
type clearing struct {
	box     geom.Rect
	version uint64
}

// inClearing reports whether a body's last step is sure to have met no such shape.
func (in *integrator) inClearing(b *body) bool {
	const stepsAhead = 6
	c, known := b.course(), &in.clearings[b.row]
	box := c.bounds(b)
	if known.version == in.fixedVersion && known.box.Contains(box.Min) && known.box.Contains(box.Max) {
		return true
	}
	if !in.fixedStill {
		return false
	}
	ahead := c.to.Pos.Sub(c.from.Pos).Scale(stepsAhead)
	box = box.Union(geom.Rect{Min: box.Min.Add(ahead), Max: box.Max.Add(ahead)}).Grow(b.extent)
	open := in.fixed.Query(box, func(int32) bool { return false })
	if open {
		*known = clearing{box, in.fixedVersion}
	}
	return open
}

// restrain limits a row, and stops it if the arithmetic has overflowed.
func restrain(row *solver.Row, linear, angular float32) {
	if !row.Linear.Finite() || !geom.Finite(row.Angular) {
		*row = solver.Row{}
	}
	row.Linear, row.Angular = row.Linear.Limit(linear), clamp(row.Angular, angular)
}

// calm forgets the impulses on a body. Constraints that cannot all be met would otherwise raise them without end.
func (d *dynamics) calm(b *body) {
	for id := range walk(b.pairs, d.pairEdge) {
		if p := d.pair(id); p.slot.Used() {
			d.solver.SetContactImpulses(p.slot, solver.ContactImpulses{})
		}
	}
	for id := range walk(b.joints, d.jointEdge) {
		j := d.joint(id)
		for place, kind := range j.def.linkKinds() {
			if j.slots[place].Used() {
				link := d.describeLink(j, place, kind)
				d.solver.SetLink(j.slots[place], &link, &solver.LinkImpulses{})
			}
		}
	}
}
