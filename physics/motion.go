package physics

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// checked finds a body, unless c has a complaint about the other arguments.
func (g *graph) checked(op string, h Body, c *checker) (int32, *body, error) {
	if err := c.result(op); err != nil {
		return 0, nil, err
	}
	return g.find(op, h)
}

// SetTransform puts a body's origin somewhere at once, whatever is in the way.
func (w *World) SetTransform(h Body, to geom.Transform) error {
	var c checker
	c.transform(to)
	id, b, err := w.checked("SetTransform", h, &c)
	if err != nil {
		return err
	}
	b.teleports++
	w.place(id, to)
	return nil
}

func (sp *space) place(id int32, to geom.Transform) {
	b := sp.bodies.edit(id)
	sp.unfileAll(b)
	b.wound += float64(b.pose.Rot.Inverse().Mul(to.Rot).Radians())
	to.Rot = collide.Turn(to.Rot, 0) // which restores its length
	b.pose = geom.Transform{Pos: to.Apply(b.center), Rot: to.Rot}
	b.from, b.turn = b.pose, 0
	if !b.disabled {
		sp.rebox(b, sp.serial())
		sp.moveBoxes(sp.serial())
		sp.refit()
	}
	sp.disturb(id)
}

// MoveTo gives a kinematic body the velocity that takes it to a place in so many seconds, turning the short way. It
// pushes what is in its path, and stops when it is there.
func (w *World) MoveTo(h Body, to geom.Transform, seconds float32) error {
	var c checker
	c.transform(to)
	c.within("the time in seconds", seconds, 1e-6, maxLength)
	id, b, err := w.checked("MoveTo", h, &c)
	if err != nil {
		return err
	}
	if c.that(b.kind == Kinematic, "the body is not kinematic; make it so, or pull it with a Drag joint"); c.err != nil {
		return c.result("MoveTo")
	}
	w.setMotion(id, to.Pos.Sub(b.pose.Pos).Scale(1/seconds), b.pose.Rot.Inverse().Mul(to.Rot).Radians()/seconds)
	if !b.still() {
		b.eta, w.aiming = seconds, true
	}
	return nil
}

// aim slows each body that would pass its target in this step, and stops those that have arrived.
func (d *dynamics) aim() {
	d.aiming = false
	for id := range d.moving.All() {
		if b := d.body(id); b.eta != 0 {
			b.velocity, b.spin, b.eta = b.aimed(d.dt)
			d.aiming = true
		}
	}
}

// aimed returns a body's motion in a step that is about to begin, and its eta after that.
func (b *body) aimed(dt float32) (velocity geom.Vec, spin, eta float32) {
	switch {
	case b.eta == 0:
		return b.velocity, b.spin, 0
	case b.eta < 0:
		return geom.Vec{}, 0, 0
	case b.eta < dt*1.001:
		return b.velocity.Scale(b.eta / dt), b.spin * (b.eta / dt), -1
	}
	return b.velocity, b.spin, b.eta - dt
}

// SetVelocity sets the velocity of a body's centre of mass.
func (w *World) SetVelocity(h Body, velocity geom.Vec) error {
	var c checker
	c.vector("the velocity", velocity)
	id, b, err := w.checked("SetVelocity", h, &c)
	if err != nil {
		return err
	}
	return w.drive("SetVelocity", id, velocity, b.spin)
}

// SetSpin sets a body's angular velocity, in radians a second.
func (w *World) SetSpin(h Body, spin float32) error {
	var c checker
	c.number("the spin", spin)
	id, b, err := w.checked("SetSpin", h, &c)
	if err != nil {
		return err
	}
	return w.drive("SetSpin", id, b.velocity, spin)
}

func (d *dynamics) drive(op string, id int32, velocity geom.Vec, spin float32) error {
	b := d.body(id)
	if velocity == b.velocity && spin == b.spin && b.eta == 0 {
		return nil
	}
	var c checker
	if c.that(b.kind != Static, staticMoves); c.err == nil {
		d.setMotion(id, velocity, spin)
	}
	return c.result(op)
}

func (d *dynamics) setMotion(id int32, velocity geom.Vec, spin float32) {
	b := d.bodies.edit(id)
	if b.eta = 0; b.kind == Dynamic {
		if b.lock&noRotation != 0 {
			spin = 0
		}
		if b.lock&solver.LockX != 0 {
			velocity.X = 0
		}
		if b.lock&solver.LockY != 0 {
			velocity.Y = 0
		}
	}
	b.velocity, b.spin = velocity.Limit(d.config.MaxSpeed), clamp(spin, maxSpin)
	d.wake(id)
	d.writeRow(b)
}

// maxSpin only keeps the numbers finite: a step has a lower limit for a body that is not round.
const maxSpin = 1e5

func clamp(x, most float32) float32 { return min(max(x, -most), most) }

// A push is a force or an impulse. On a body that is not dynamic it does nothing.
type push struct {
	linear  geom.Vec
	angular float32
	point   geom.Vec
	atPoint bool
	instant bool
}

func (sp *space) push(op string, h Body, p push) error {
	var c checker
	c.vector("the vector", p.linear)
	c.number("the amount", p.angular)
	c.position("the point", p.point)
	id, b, err := sp.checked(op, h, &c)
	if err != nil || b.kind != Dynamic || b.disabled || p.linear == (geom.Vec{}) && p.angular == 0 {
		return err
	}
	if p.atPoint {
		p.angular = p.point.Sub(b.pose.Pos).Cross(p.linear)
	}
	if p.instant {
		inverse := b.inverse()
		sp.setMotion(id, b.velocity.Add(p.linear.Scale(inverse.Mass)), b.spin+float32(p.angular*inverse.Inertia))
		return nil
	}
	b.force, b.torque, b.forced = b.force.Add(p.linear), b.torque+p.angular, true
	sp.wake(id)
	sp.writeRow(b)
	return nil
}

// scaleForces multiplies every force and torque that waits for the next step.
func (d *dynamics) scaleForces(by float32) {
	for id := range d.awakeSet.All() {
		if b := d.body(id); b.forced {
			b.force, b.torque = b.force.Scale(by), b.torque*by
			d.writeRow(b)
		}
	}
}

// ApplyForce pushes a dynamic body at its centre of mass throughout the next step.
func (w *World) ApplyForce(h Body, force geom.Vec) error {
	return w.push("ApplyForce", h, push{linear: force})
}

// ApplyForceAt is [World.ApplyForce] at a point of the world.
func (w *World) ApplyForceAt(h Body, force, point geom.Vec) error {
	return w.push("ApplyForceAt", h, push{linear: force, point: point, atPoint: true})
}

// ApplyTorque twists a dynamic body throughout the next step.
func (w *World) ApplyTorque(h Body, torque float32) error {
	return w.push("ApplyTorque", h, push{angular: torque})
}

// ApplyImpulse changes a dynamic body's momentum at once.
func (w *World) ApplyImpulse(h Body, impulse geom.Vec) error {
	return w.push("ApplyImpulse", h, push{linear: impulse, instant: true})
}

// ApplyImpulseAt is [World.ApplyImpulse] at a point of the world.
func (w *World) ApplyImpulseAt(h Body, impulse, point geom.Vec) error {
	return w.push("ApplyImpulseAt", h, push{linear: impulse, point: point, atPoint: true, instant: true})
}

// ApplyAngularImpulse changes a dynamic body's angular momentum at once.
func (w *World) ApplyAngularImpulse(h Body, impulse float32) error {
	return w.push("ApplyAngularImpulse", h, push{angular: impulse, instant: true})
}

// Wake wakes a body and its island. Every change to a body does so by itself.
func (w *World) Wake(h Body) error {
	id, _, err := w.find("Wake", h)
	if err == nil {
		w.wake(id)
	}
	return err
}

// SetGravity changes gravity, and wakes every body.
func (w *World) SetGravity(gravity geom.Vec) error {
	var c checker
	if c.vector("the gravity", gravity); c.err != nil || gravity == w.config.Gravity {
		return c.result("SetGravity")
	}
	w.config.Gravity = gravity
	for id := range w.bodies.used.All() {
		w.wake(id)
		w.writeRow(w.body(id))
	}
	return nil
}
