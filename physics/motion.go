package physics

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// checked finds a body, unless c has a complaint about the other arguments.
func (w *World) checked(op string, h Body, c *checker) (int32, *body, error) {
	if err := c.result(op); err != nil {
		return 0, nil, err
	}
	return w.find(op, h)
}

// SetTransform puts a body's origin somewhere at once, whatever is in the way.
func (w *World) SetTransform(h Body, to geom.Transform) error {
	var c checker
	c.transform(to)
	id, b, err := w.checked("SetTransform", h, &c)
	if err != nil {
		return err
	}
	w.unfileAll(b)
	to.Rot = collide.Turn(to.Rot, 0) // which restores its length
	b.pose = geom.Transform{Pos: to.Apply(b.center), Rot: to.Rot}
	b.from, b.turn = b.pose, 0
	w.rebox(b, w.serial())
	w.moveBoxes(w.serial())
	w.refit()
	w.disturb(id)
	return nil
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

func (w *World) drive(op string, id int32, velocity geom.Vec, spin float32) error {
	b := w.body(id)
	if velocity == b.velocity && spin == b.spin {
		return nil
	}
	var c checker
	if c.that(b.kind != Static, staticMoves); c.err == nil {
		w.setMotion(id, velocity, spin)
	}
	return c.result(op)
}

func (w *World) setMotion(id int32, velocity geom.Vec, spin float32) {
	b := w.body(id)
	if b.kind == Dynamic && b.noRotation {
		spin = 0
	}
	b.velocity, b.spin = velocity.Limit(w.config.MaxSpeed), clamp(spin, maxSpin)
	w.wake(id)
	w.writeRow(b)
}

// maxSpin only keeps the numbers finite: a step has its own, lower limit.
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

func (w *World) push(op string, h Body, p push) error {
	var c checker
	c.vector("the vector", p.linear)
	c.number("the amount", p.angular)
	c.position("the point", p.point)
	id, b, err := w.checked(op, h, &c)
	if err != nil || b.kind != Dynamic || p.linear == (geom.Vec{}) && p.angular == 0 {
		return err
	}
	if p.atPoint {
		p.angular = p.point.Sub(b.pose.Pos).Cross(p.linear)
	}
	if p.instant {
		inverse := b.inverse()
		w.setMotion(id, b.velocity.Add(p.linear.Scale(inverse.Mass)), b.spin+p.angular*inverse.Inertia)
		return nil
	}
	b.force, b.torque, b.forced = b.force.Add(p.linear), b.torque+p.angular, true
	w.wake(id)
	w.writeRow(b)
	return nil
}

// scaleForces multiplies every force and torque that waits for the next step.
func (w *World) scaleForces(by float32) {
	for id := range w.awakeSet.all() {
		if b := w.body(id); b.forced {
			b.force, b.torque = b.force.Scale(by), b.torque*by
			w.writeRow(b)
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
	for id := range w.bodies.used.all() {
		w.wake(id)
		w.writeRow(w.body(id))
	}
	return nil
}
