package physics

// Invariants of the end of a step:
//   - Kinematic bodies move first, serially.
//   - A strip's task then writes only its own bodies and their shapes. To sweep
//     a fast body it reads static and kinematic ones, which are final.
//   - Bullets come last, and read only bodies that are not bullets.

import (
	"math"

	"github.com/framerail/framerail/physics/internal/broad"
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// maxTurn is the most that a body turns in a step.
const maxTurn = math.Pi / 2

// A movedBox is a change for the broad phase.
type movedBox struct {
	box            geom.Rect
	shape          int32
	dynamic, first bool // first in this epoch
}

func (w *World) moveBodies(par stage.Parallel) {
	w.moveKinematic()
	w.eachStrip(par, w.tasks.finish)
	w.bullets = w.bullets[:0]
	for i := range w.strips {
		st := &w.strips[i]
		w.moveBoxes(st)
		w.bullets, st.bullets = append(w.bullets, st.bullets...), st.bullets[:0]
	}
	w.refit()
	if len(w.bullets) > 0 {
		w.moveBullets(par)
	}
}

func (w *World) moveKinematic() {
	moving := w.moving[:0]
	for _, id := range w.moving {
		b := w.body(id)
		if b.still() {
			b.halt()
			continue
		}
		b.spin = clamp(b.spin, maxTurn/w.dt)
		b.advance(b.velocity.Scale(w.dt), b.spin*w.dt)
		w.rebox(b, w.serial())
		moving = append(moving, id)
	}
	w.moving = moving
	w.moveBoxes(w.serial())
	w.refit()
}

func (b *body) advance(move geom.Vec, turn float32) {
	b.from, b.turn = b.pose, turn
	b.pose = geom.Transform{Pos: b.pose.Pos.Add(move), Rot: collide.Turn(b.pose.Rot, turn)}
}

// finishStrip applies what the solver found to the strip's bodies.
func (w *World) finishStrip(c stage.Chunk) {
	st, s := &w.strips[c.Index], &w.solver
	topSpeed, topSpin, restMove := w.config.MaxSpeed, maxTurn/w.dt, restSpeed*w.dt
	sleepy := 0
	lo, hi := s.Rows(c.Index)
	for row := lo; row < hi; row++ {
		id := s.Owner[row]
		if id < 0 {
			continue
		}
		b, vel, moved := w.body(id), &s.Vel[row], &s.Moved[row]
		distance, turn := moved.Linear.Len(), collide.Abs(moved.Angular)
		speed, spin := vel.Linear.LenSq(), collide.Abs(vel.Angular)
		if sane := speed <= topSpeed*topSpeed && spin <= topSpin && distance <= topSpeed*w.dt && turn <= maxTurn; !sane {
			restrain(vel, topSpeed, topSpin)
			restrain(moved, topSpeed*w.dt, maxTurn)
			distance, turn = moved.Linear.Len(), collide.Abs(moved.Angular)
		}
		b.velocity, b.spin = vel.Linear, vel.Angular
		b.advance(moved.Linear, moved.Angular)
		if distance+turn*b.extent > restMove || speed > restSpeed*restSpeed || b.noSleep {
			b.rest = 0
		} else if b.rest += w.dt; b.rest >= restTime {
			sleepy++
		}
		travel := distance + turn*b.reach
		if fast := travel > b.thickness/2; fast && b.bullet {
			st.bullets = append(st.bullets, flight{body: id})
		} else if fast {
			f := flight{body: id}
			w.sweep(&f)
			w.land(&f, st)
		}
		if s.Pose[row] = b.pose; b.forced {
			b.force, b.torque, b.forced = geom.Vec{}, 0, false
			w.writeRow(b)
		}
		if b.slack -= travel; b.slack < 0 {
			w.rebox(b, st)
		}
	}
	st.sleepy = sleepy
}

// restrain limits a row, and stops it if the arithmetic has overflowed.
func restrain(row *solver.Row, linear, angular float32) {
	if !row.Linear.Finite() || !geom.Finite(row.Angular) {
		*row = solver.Row{}
	}
	row.Linear, row.Angular = shorten(row.Linear, linear), clamp(row.Angular, angular)
}

func grow(r geom.Rect, by float32) geom.Rect {
	return geom.Rect{Min: r.Min.Sub(geom.V(by, by)), Max: r.Max.Add(geom.V(by, by))}
}

// loosen returns a box that the shape will stay in for a while, if it keeps moving by move a step.
func (s *shape) loosen(tight geom.Rect, move geom.Vec) geom.Rect {
	if s.kind == Static {
		return grow(tight, collide.Margin/2)
	}
	const stepsAhead = 2
	size, ahead := tight.Size(), move.Scale(stepsAhead)
	box := grow(tight, collide.Margin/2+min((size.X+size.Y)/16, 0.1))
	return broad.Union(box, geom.Rect{Min: box.Min.Add(ahead), Max: box.Max.Add(ahead)})
}

// rebox gives a new box to each of a body's shapes that has left its old one.
func (w *World) rebox(b *body, st *strip) {
	at, slack := b.origin(), float32(maxNumber)
	for id := b.shapes; id != 0; {
		s := w.shape(id)
		tight := s.hull.Bounds(at)
		room := roomIn(s.box, tight)
		if room < 0 {
			first := s.movedAt != w.epoch
			if first {
				s.known, s.movedAt = s.box, w.epoch
			}
			s.box = s.loosen(tight, b.pose.Pos.Sub(b.from.Pos))
			st.boxes = append(st.boxes, movedBox{s.box, id, s.kind == Dynamic, first})
		}
		id, slack = s.next, min(slack, room)
	}
	b.slack = slack
}

// roomIn returns how far tight can move before a contact could begin outside box.
func roomIn(box, tight geom.Rect) float32 {
	return min(tight.Min.X-box.Min.X, tight.Min.Y-box.Min.Y, box.Max.X-tight.Max.X, box.Max.Y-tight.Max.Y) - collide.Margin/2
}

func (w *World) moveBoxes(st *strip) {
	for _, m := range st.boxes {
		if m.first {
			w.moved = append(w.moved, m.shape)
		}
		if m.dynamic {
			w.dynamic.Move(m.shape, m.box)
		} else {
			w.fixed.Move(m.shape, m.box)
		}
	}
	st.boxes = st.boxes[:0]
}
