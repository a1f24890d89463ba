package physics

import (
	"math"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A flight is the step of a body that could pass through something, being fast or pressed deep into a wall. The body
// stops where it first strikes, keeping its velocity, and the next step's contact does the rest.
type flight struct {
	course
	body     int32
	fraction float32
	stop     geom.Transform // of the centre of mass, if fraction is below 1
	carried  bool           // there by something that moves
	jammed   bool           // it cannot move at all, against something that is still
	fallen   float32        // the fraction of the course that is left, after any earlier stop
}

// A course is the last step of a centre of mass, as far as it matters to collisions.
type course struct {
	from, to geom.Transform
	turn     float32
}

func (b *body) course() course {
	if b.round {
		return course{geom.Transform{Pos: b.from.Pos, Rot: b.pose.Rot}, b.pose, 0}
	}
	return course{b.from, b.pose, b.turn}
}

func (b *body) flight(id int32) flight {
	return flight{course: b.course(), body: id, fraction: 1, fallen: 1}
}

// bounds returns a box around all that a body covers on the course.
func (c *course) bounds(b *body) geom.Rect {
	return geom.Rect{Min: c.from.Pos, Max: c.from.Pos}.Union(geom.Rect{Min: c.to.Pos, Max: c.to.Pos}).Grow(b.extent)
}

// past returns b's course as seen from other, in the frame of other's shapes.
func (c *course) past(b, other *body) collide.Sweep {
	theirs := other.course()
	start, end := collide.Relative(theirs.from, c.from), collide.Relative(theirs.to, c.to)
	move := end.Pos.Sub(start.Pos)
	start.Pos = start.Pos.Add(other.center)
	return collide.Sweep{Start: start, Move: move, Turn: clamp(c.turn-theirs.turn, maxTurn), Pivot: b.center}
}

// flies reports whether a body is among the step's bullets.
func (b *body) flies() bool { return b.fast && b.shoots && b.kind == Dynamic }

// keepOut sweeps a body again if it has been carried, since that may have taken it into something static.
func (in *integrator) keepOut(f *flight) {
	if f.carried {
		f.to, f.turn, f.fallen, f.fraction = f.stop, f.turn*f.fraction, f.fraction, 1
		in.sweepLayer(f, &in.fixed, true)
		f.carried = true
	}
}

// sweepLayer shortens a flight to the first shape of the layer that it strikes. It only reads the world.
func (in *integrator) sweepLayer(f *flight, l *layer, staticOnly bool) {
	b := in.body(f.body)
	var sweep collide.Sweep
	var sweptPast int32
	l.Query(f.bounds(b), func(id int32) bool {
		target := in.shape(id)
		if target.sensor || staticOnly && target.kind != Static || target.kind == Dynamic && in.body(target.body).flies() {
			return true
		}
		if target.body != sweptPast {
			sweep, sweptPast = f.past(b, in.body(target.body)), target.body
		}
		in.strike(f, id, &sweep)
		return true
	})
}

// strike shortens a flight if it meets a solid target, given its sweep past the target's body.
func (in *integrator) strike(f *flight, targetID int32, sweep *collide.Sweep) {
	target := in.shape(targetID)
	b, other := in.body(f.body), in.body(target.body)
	slow := sweep.Move.Len()+float32(collide.Abs(sweep.Turn)*b.reach) <= b.solidThickness/2
	if slow && (!b.pressed || target.kind == Dynamic) || target.hull.Clears(sweep, b.extent) {
		return
	}
	for id, s := range in.shapesOf(b) {
		if s.sensor || !in.mayPair(s, target) {
			continue
		}
		t := collide.Impact(&target.hull, &s.hull, s.thickness, sweep, f.fraction)
		if sooner := t < f.fraction; !sooner || target.hull.OneSided && in.isPassing(targetID, id) || in.decides(target, s) && !in.ruleStops(target, s, sweep.At(t)) {
			continue
		}
		f.fraction, f.jammed, f.carried = t, t == 0 && other.still(), !other.still()
		if other.flies() { // it stops too, so the two meet where they were then
			f.stop, f.carried = geom.Transform{Pos: f.from.Pos.Lerp(f.to.Pos, t), Rot: collide.Turn(f.from.Rot, f.turn*t)}, false
		} else {
			at := sweep.At(t)
			f.stop = geom.Transform{Pos: other.origin().Apply(at.Apply(b.center)), Rot: collide.Turn(other.pose.Rot.Mul(at.Rot), 0)}
			b.hold(&f.stop)
		}
	}
}

// hold takes back what a stop would change against a body's locks, as when what it struck has carried or turned it.
func (b *body) hold(stop *geom.Transform) {
	if b.lock&solver.LockX != 0 {
		stop.Pos.X = b.pose.Pos.X
	}
	if b.lock&solver.LockY != 0 {
		stop.Pos.Y = b.pose.Pos.Y
	}
	if b.lock&noRotation != 0 {
		stop.Rot = b.pose.Rot
	}
}

// ruleStops asks the contact rule about a shape that strikes a target, given its place in the target's frame.
func (in *integrator) ruleStops(target, s *shape, at geom.Transform) bool {
	var m collide.Manifold
	collide.Separate(&target.hull, &s.hull, at, &m)
	a, b := in.body(target.body), in.body(s.body)
	c := Contact{A: in.part(target), B: in.part(s), Point: a.origin().Apply(m.Points[0]), Normal: a.pose.Rot.Apply(m.Normal)}
	c.Speed = a.velocityAt(c.Point).Sub(b.velocity).Dot(c.Normal)
	_, solid := in.decide(c, target, s)
	return solid
}

// plough makes a fast kinematic body push along the dynamic ones that it would have skipped.
func (in *integrator) plough(k *body) {
	travel := k.travel()
	for bladeID, blade := range in.shapesOf(k) {
		if blade.sensor || travel <= (blade.thickness+in.dynamic.thinnest)/2 {
			continue
		}
		in.dynamic.Query(in.box(bladeID).Union(blade.hull.Bounds(k.from)), func(id int32) bool {
			b := in.body(in.shape(id).body)
			f := b.flight(in.shape(id).body)
			sweep := f.past(b, k)
			if in.strike(&f, bladeID, &sweep); f.fraction < 1 {
				b.pressed = true // or a shove too short to be swept could take it through a wall, a little in each step
				in.keepOut(&f)
				in.wake(f.body)
				in.land(&f)
				in.rebox(b, in.serial())
			}
			return true
		})
		in.moveBoxes(in.serial())
		in.refit()
	}
}

// travel bounds how far any vertex has moved in the last step.
func (b *body) travel() float32 {
	return b.pose.Pos.Sub(b.from.Pos).Len() + float32(collide.Abs(b.turn)*b.reach)
}

// land ends a flight, and reports whether it was cut short.
func (d *dynamics) land(f *flight) bool {
	b, share := d.body(f.body), float32(f.fraction*f.fallen)
	if b.pressed = false; share == 1 {
		return false
	}
	if f.jammed {
		// Its contacts have had a step to stop it, and have not.
		b.velocity, b.spin = b.velocity.Scale(0.5), b.spin/2
	} else if square := b.velocity.LenSq(); !f.carried && square > 0 {
		// It has not fallen as far as its speed says, and a bounce would keep the difference.
		gain := float32(2 * b.gravityScale * d.config.Gravity.Dot(f.stop.Pos.Sub(b.pose.Pos)))
		b.velocity = b.velocity.Scale(float32(math.Sqrt(float64(min(max(1+gain/square, 0), 2)))))
	}
	if b.pose.Pos, b.slack = f.stop.Pos, -1; !b.round {
		b.wound -= float64(float32(b.turn * (1 - share)))
		b.pose.Rot, b.turn = f.stop.Rot, b.turn*share
	}
	d.writeRow(b)
	return true
}

func (in *integrator) sweepBullets(c stage.Chunk) {
	for i := c.Lo; i < c.Hi; i++ {
		f := &in.bullets[i]
		in.sweepLayer(f, &in.fixed, false)
		in.sweepLayer(f, &in.dynamic, false)
		b := in.body(f.body)
		in.courses.Query(f.bounds(b), func(j int32) bool {
			if other := in.body(in.bullets[j].body); other != b {
				sweep := f.past(b, other)
				for id, target := range in.shapesOf(other) {
					if !target.sensor {
						in.strike(f, id, &sweep)
					}
				}
			}
			return true
		})
		in.keepOut(f)
	}
}

// indexBullets lets bullets find each other by their courses, unless their filters keep them all apart.
func (in *integrator) indexBullets() {
	var all summary
	for i := range in.bullets {
		for _, s := range in.shapesOf(in.body(in.bullets[i].body)) {
			all.note(s)
		}
	}
	for i := 0; i < len(in.bullets) && all.mayMeet(&all); i++ {
		in.courses.Insert(int32(i), in.bullets[i].bounds(in.body(in.bullets[i].body)))
	}
	in.courses.Refit()
}

func (in *integrator) moveBullets(par stage.Parallel) {
	const grain = 32
	if len(in.bullets) < 4*grain {
		par = nil
	}
	in.indexBullets()
	stage.For(par, len(in.bullets), grain, in.shootTask)
	in.courses.Empty()
	for i := range in.bullets {
		if f := &in.bullets[i]; in.land(f) {
			in.rebox(in.body(f.body), in.serial())
		}
	}
	in.moveBoxes(in.serial())
	in.refit()
}
