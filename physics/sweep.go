package physics

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A flight is the step of a body so fast that it could pass through something.
// The body stops where it first strikes, keeping its velocity, and the next
// step's contact does the rest.
type flight struct {
	body     int32
	fraction float32
	stop     geom.Transform // of the centre of mass, if fraction is below 1
	jammed   bool           // it cannot move at all, against something that is still
	sensors  bool           // one may have been crossed
}

// path returns a box around all that a body covered in the last step.
func (b *body) path() geom.Rect {
	return geom.Rect{Min: b.from.Pos, Max: b.from.Pos}.Union(geom.Rect{Min: b.pose.Pos, Max: b.pose.Pos}).Grow(b.extent)
}

// sweepPast returns b's last step as seen from other, in the frame of other's shapes.
func (b *body) sweepPast(other *body) collide.Sweep {
	start, end := collide.Relative(other.from, b.from), collide.Relative(other.pose, b.pose)
	move := end.Pos.Sub(start.Pos)
	start.Pos = start.Pos.Add(other.center)
	return collide.Sweep{Start: start, Move: move, Turn: clamp(b.turn-other.turn, maxTurn), Pivot: b.center}
}

// sweep finds where a flight ends. It only reads the world.
func (w *World) sweep(f *flight) {
	b := w.body(f.body)
	f.fraction = 1
	var sweep collide.Sweep
	var sweptPast int32
	w.nearPath(b, func(id int32) bool {
		switch target := w.shape(id); {
		case target.kind == Dynamic && w.body(target.body).bullet:
		case target.sensor:
			f.sensors = true
		default:
			if target.body != sweptPast {
				sweep, sweptPast = b.sweepPast(w.body(target.body)), target.body
			}
			w.strike(f, target, &sweep)
			f.sensors = f.sensors || b.bullet && w.hasSensor(b)
		}
		return true
	})
}

func (w *World) hasSensor(b *body) bool {
	id := b.shapes
	for id != 0 && !w.shape(id).sensor {
		id = w.shape(id).next
	}
	return id != 0
}

// strike shortens a flight if it meets a solid target, given its sweep past the target's body.
func (w *World) strike(f *flight, target *shape, sweep *collide.Sweep) {
	b, other := w.body(f.body), w.body(target.body)
	if sweep.Move.Len()+collide.Abs(sweep.Turn)*b.reach <= b.thickness/2 || target.hull.Clears(sweep, b.extent) {
		return
	}
	for id := b.shapes; id != 0; id = w.shape(id).next {
		s := w.shape(id)
		if s.sensor || !w.mayPair(s, target) {
			continue
		}
		if t := collide.Impact(&target.hull, &s.hull, sweep, f.fraction); t < f.fraction {
			at := sweep.At(t)
			f.fraction, f.jammed = t, t == 0 && other.still()
			f.stop = geom.Transform{Pos: other.origin().Apply(at.Apply(b.center)), Rot: collide.Turn(other.pose.Rot.Mul(at.Rot), 0)}
		}
	}
}

// plough makes a fast kinematic body push along the dynamic ones that it would have skipped.
func (w *World) plough(k *body) {
	travel := k.pose.Pos.Sub(k.from.Pos).Len() + collide.Abs(k.turn)*k.reach
	for id := k.shapes; id != 0; id = w.shape(id).next {
		blade := w.shape(id)
		if blade.sensor || travel <= (blade.thickness+w.dynamic.thinnest)/2 {
			continue
		}
		w.dynamic.Query(blade.box.Union(blade.hull.Bounds(k.from)), func(id int32) bool {
			f := flight{body: w.shape(id).body, fraction: 1}
			sweep := w.body(f.body).sweepPast(k)
			if w.strike(&f, blade, &sweep); f.fraction < 1 {
				w.wake(f.body)
				w.land(&f, w.serial())
				w.rebox(w.body(f.body), w.serial())
			}
			return true
		})
		w.moveBoxes(w.serial())
		w.refit()
	}
}

func (w *World) nearPath(b *body, visit func(int32) bool) {
	path := b.path()
	if w.fixed.Query(path, visit); b.bullet {
		w.dynamic.Query(path, visit)
	}
}

// land ends a flight.
func (w *World) land(f *flight, st *strip) {
	b := w.body(f.body)
	if f.fraction < 1 {
		if f.jammed {
			// Its contacts have had a step to stop it, and have not.
			b.velocity, b.spin = b.velocity.Scale(0.5), b.spin/2
		}
		b.wound -= float64(b.turn * (1 - f.fraction))
		b.pose, b.turn, b.slack = f.stop, b.turn*f.fraction, -1
		w.writeRow(b)
	}
	if f.sensors {
		w.nearPath(b, func(id int32) bool {
			// Of two bullets, only the solid one reports.
			if target := w.shape(id); target.sensor || b.bullet && !w.body(target.body).bullet {
				w.reportCrossing(b, target, st)
			}
			return true
		})
	}
}

// reportCrossing gives the events for a target that b went into and out of
// within one step, which no pair would see. Either may be the sensor.
func (w *World) reportCrossing(b *body, target *shape, st *strip) {
	other := w.body(target.body)
	sweep := b.sweepPast(other)
	for id := b.shapes; id != 0; id = w.shape(id).next {
		s := w.shape(id)
		if s.sensor == target.sensor || !w.mayPair(s, target) || collide.Overlap(&target.hull, &s.hull, sweep.At(0)) ||
			collide.Overlap(&target.hull, &s.hull, collide.Relative(other.origin(), b.origin())) {
			continue
		}
		if collide.Impact(&target.hull, &s.hull, &sweep, 1) < 1 {
			enter := w.sensing(target, s)
			st.events.Enters, st.later.Exits = append(st.events.Enters, enter), append(st.later.Exits, SensorExit(enter))
		}
	}
}

func (w *World) sweepBullets(c stage.Chunk) {
	for i := c.Lo; i < c.Hi; i++ {
		w.sweep(&w.bullets[i])
	}
}

func (w *World) moveBullets(par stage.Parallel) {
	const grain = 32
	if len(w.bullets) < 4*grain {
		par = nil
	}
	stage.For(par, len(w.bullets), grain, w.tasks.shoot)
	for i := range w.bullets {
		f := &w.bullets[i]
		if w.land(f, w.serial()); f.fraction < 1 {
			w.rebox(w.body(f.body), w.serial())
		}
	}
	w.moveBoxes(w.serial())
	w.refit()
}
