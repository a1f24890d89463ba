// A character plans each step by sliding, and then gives its body the velocity
// that takes it there. It keeps a skin's width from all that it touches, so the
// solver acts on it only for what the plan could not know: a blow, a joint, a
// crate that would not give way. The next Move finds that as a change in the
// body's velocity.

package physics

import (
	"cmp"
	"math"
	"time"

	"github.com/framerail/framerail/stage/geom"
)

// Mover walks a body as a side-view character: up slopes and steps, along walls,
// and with the platform that it stands on. Set its Walk, and pass it to
// [World.Move] before each step. It is plain data, and the zero value works.
//
// Of the settings that have a default, a negative one turns the feature off.
type Mover struct {
	Walk float32 // the speed that it wants, toward +X

	Up           geom.Vec      // zero is against gravity, or +Y if there is none
	Acceleration float32       // m/s², in the air too; 0 is no limit
	JumpSpeed    float32       // 0 is 5 m/s
	MaxSlope     float32       // radians; steeper ground is a wall; 0 is 50°
	StepHeight   float32       // what it walks up and down without leaving the ground; 0 is a third of its height, up to 0.35 m
	CoyoteTime   time.Duration // how long after leaving the ground it can still jump; 0 is 100 ms
	JumpBuffer   time.Duration // how long a Jump waits for ground; 0 is 100 ms

	// Move sets these.
	Velocity geom.Vec
	Ground   Part     // what it stands on, or the zero Part
	Normal   geom.Vec // of the Ground

	run, rise float32  // its speed along the ground, which moves sideways at carry; and upward
	carry     float32  // kept in the air, so that it lands on the platform that it jumped from
	sent      geom.Vec // the velocity given to the body
	coyote    float32  // the seconds left in which it can jump
	wish      float32  // the seconds left of a Jump

	jumping, cut, drop bool
}

// OnGround reports whether the character stood on something after the last Move.
func (m *Mover) OnGround() bool { return m.Ground.Body != Body{} }

// Present returns the character's velocity, given its body's. It is Velocity, plus any blow since the last Move.
func (m *Mover) Present(body geom.Vec) geom.Vec { return m.Velocity.Add(body.Sub(m.sent)) }

// Jump has the character jump as soon as it can, if that is within its JumpBuffer.
func (m *Mover) Jump() { m.wish, m.cut = max(grace(m.JumpBuffer), tick), false }

// EndJump halves what is left of a jump's speed, for a key that is let go early.
func (m *Mover) EndJump() { m.cut = true }

// Drop has the character fall through the one-way platform, a [Chain] of two points, that it stands on.
func (m *Mover) Drop() { m.drop = true }

// Reset forgets the character's motion and orders, and keeps its settings.
func (m *Mover) Reset() {
	*m = Mover{
		Up: m.Up, Acceleration: m.Acceleration, JumpSpeed: m.JumpSpeed, MaxSlope: m.MaxSlope,
		StepHeight: m.StepHeight, CoyoteTime: m.CoyoteTime, JumpBuffer: m.JumpBuffer,
	}
}

// tick is a time, in seconds, that lasts for one Move and covers the rounding of many.
const tick = 1e-5

func grace(d time.Duration) float32 {
	return float32(max(cmp.Or(d, 100*time.Millisecond), 0).Seconds()) + tick
}

func (m *Mover) check(c *checker, dt float32) {
	c.within("the duration in seconds", dt, 1e-6, 1)
	c.number("Walk", m.Walk)
	c.vector("Up", m.Up)
	c.amount("Acceleration", m.Acceleration)
	c.amount("JumpSpeed", m.JumpSpeed)
	c.within("MaxSlope", m.MaxSlope, -maxNumber, math.Pi/2)
	c.within("StepHeight", m.StepHeight, -maxNumber, maxLength)
	c.vector("the motion that it remembers", geom.V(m.run+m.carry, m.rise).Add(m.sent))
}

// Move plans the next dt seconds of a character, and sets its body's velocity so
// that the next step carries that out. The character falls with the world's
// gravity and does not turn. It pushes dynamic bodies, as its mass allows.
//
// A dynamic body still answers impulses, joints and blows. A kinematic one does not. A disabled one waits as it is.
func (w *World) Move(h Body, m *Mover, dt float32) error {
	var c checker
	m.check(&c, dt)
	id, b, err := w.checked("Move", h, &c)
	if err != nil {
		return err
	}
	if c.that(b.kind != Static, staticMoves); c.err != nil {
		return c.result("Move")
	}
	if b.disabled {
		m.wish, m.drop = 0, false
		return nil
	}
	t := stride{Mover: m, slider: newSlider(), world: w, dt: dt, floor: -1}
	defer t.release()
	t.self = w.character(id, t.slider)
	if c.that(len(t.hulls) > 0, "the body has no solid shape; give it one"); c.err != nil {
		return c.result("Move")
	}
	t.orient()
	blow := t.self.velocity.Sub(m.sent)
	t.takeBlow(blow)
	w.surround(t.slider, t.reach(), dt, t.self.meets)
	t.recover(m.OnGround())
	t.findFloor(blow)
	t.steer()
	t.travel()
	t.report()
	return t.send()
}

// A stride is one Move under way.
type stride struct {
	*Mover
	*slider
	world *World
	self  character
	dt    float32

	side     geom.Vec // at a right angle to up, toward +X
	feet     float32  // how far up from the origin its lowest point is
	step     float32
	flat     float32 // the cosine of MaxSlope
	fall     float32 // the speed that gravity adds upward in half of dt
	floor    int     // the obstacle that it stands on, or -1
	normal   geom.Vec
	foothold geom.Vec
	surface  geom.Vec // the floor's velocity, with a conveyor's
	bent     bool     // the straight line from start to end may cut a corner
}

func (t *stride) orient() {
	t.up = cmp.Or(t.Up.Unit(), t.world.config.Gravity.Neg().Unit(), geom.V(0, 1))
	if t.side = t.up.Perp(); t.side.X < 0 {
		t.side = t.side.Neg()
	}
	t.feet = -t.extent(t.up.Neg())
	t.step = max(cmp.Or(t.StepHeight, min((t.extent(t.up)-t.feet)/3, 0.35)), 0) + skin
	const fiftyDegrees, rounding = 50 * math.Pi / 180, 1e-4
	t.flat = geom.Angle(max(cmp.Or(t.MaxSlope, fiftyDegrees), 0)).Cos - rounding
	t.fall = float32(t.self.gravity.Dot(t.up) * t.dt / 2)
}

func (t *stride) takeBlow(blow geom.Vec) {
	const rounding = 1e-4 // of cancelling gravity
	if blow.LenSq() > rounding*rounding {
		t.run, t.rise = t.run+blow.Dot(t.side), t.rise+blow.Dot(t.up)
	}
	most := t.world.config.MaxSpeed
	t.Walk, t.run, t.rise, t.carry = clamp(t.Walk, most), clamp(t.run, most), clamp(t.rise, most), clamp(t.carry, most)
}

// reach bounds how far the character can go, and how far anything slow can come toward it.
func (t *stride) reach() float32 {
	const oncoming = 10 // m/s; the solver deals with what is faster
	run := max(abs(t.run), abs(t.Walk))
	speed := float32(3*run) + abs(t.carry) + abs(t.rise) + abs(t.fall) + cmp.Or(t.JumpSpeed, 5) + oncoming
	return float32(speed*t.dt) + float32(2*t.step)
}

// findFloor finds what the character stands on as the step begins.
func (t *stride) findFloor(blow geom.Vec) {
	depth := float32(2 * skin)
	if t.OnGround() {
		depth = t.step
	}
	hit, floor := t.probe(depth)
	if !floor {
		return
	}
	// A platform that starts upward gives a blow too, but stays under the feet.
	const lift = 0.5 // m/s
	under := t.obstacles[hit.obstacle].velocity
	if t.OnGround() && blow.Dot(t.up) > lift && t.self.velocity.Sub(under).Dot(hit.normal) > lift ||
		!t.OnGround() && abs(t.airVelocity().Sub(under).Dot(hit.normal)) > lift {
		return
	}
	t.settle(hit)
}

func (t *stride) airVelocity() geom.Vec {
	return t.side.Scale(t.run + t.carry).Add(t.up.Scale(t.rise))
}

// steer carries out the orders, and adds the first half of the step's gravity.
func (t *stride) steer() {
	change := t.Walk - t.run
	if t.Acceleration > 0 {
		change = clamp(change, float32(t.Acceleration*t.dt))
	}
	t.run += change

	if t.floor >= 0 {
		t.coyote = grace(t.CoyoteTime)
		if t.drop && t.dropThrough() {
			t.floor, t.coyote, t.wish = -1, 0, 0
		}
	}
	if t.drop = false; t.wish > 0 && t.coyote > 0 {
		if t.floor < 0 || t.rise < 0 {
			t.rise = 0
		}
		t.rise += cmp.Or(t.JumpSpeed, 5)
		t.floor, t.coyote, t.wish, t.jumping = -1, 0, 0, true
	} else if t.jumping && t.cut {
		t.rise, t.jumping = min(t.rise, t.rise/2), false
	}
	t.wish = max(t.wish-t.dt, 0)
	if t.floor < 0 {
		t.coyote = max(t.coyote-t.dt, 0)
		t.rise += t.fall
	}
}

// dropThrough lets go of every one-way platform under the feet, unless other ground holds it too.
func (t *stride) dropThrough() bool {
	if !t.obstacles[t.floor].platform {
		return false
	}
	for i := range t.obstacles {
		if o := &t.obstacles[i]; o.platform && t.gap(o) < 2*skin {
			o.passing = true
		}
	}
	if hit, floor := t.probe(2 * skin); floor {
		t.settle(hit)
		return false
	}
	t.world.drop(t.self.id)
	// Once it is deeper than any landing, the platform stays open to it.
	t.slide(t.up.Scale(-2 * sunk))
	t.bent = true
	return true
}

func (t *stride) report() {
	t.Ground, t.Normal = Part{}, geom.Vec{}
	if t.floor >= 0 {
		t.Ground, t.Normal = t.obstacles[t.floor].part, t.normal
	} else {
		t.rise += t.fall
	}
	t.Velocity = t.motion()
}

// send has the body follow the plan. Where that bends round a corner, the body is
// first put on its last stretch, and if the solver would catch it even there, at its end.
func (t *stride) send() error {
	w, h, end := t.world, t.self.handle, t.moved
	if t.bent {
		t.advance(t.cast(t.Velocity.Scale(-t.dt), -t.dt))
	} else {
		t.moved = geom.Vec{}
	}
	if t.clock = 0; t.catches(end.Sub(t.moved), t.dt) {
		if t.moved = end; t.floor >= 0 {
			t.moved = end.Sub(t.obstacles[t.floor].velocity.Scale(t.dt))
		}
	}
	way := end.Sub(t.moved)
	if t.moved != (geom.Vec{}) {
		if err := w.carry(t.self.id, t.place()); err != nil {
			return err
		}
	}
	if t.floor >= 0 {
		// Its weight is capped, or a pebble underfoot would be shot away.
		const most = 10
		if o := &t.obstacles[t.floor]; o.mass > 0 {
			if err := w.ApplyForceAt(o.part.Body, t.self.gravity.Scale(min(t.self.mass, most*o.mass)), t.foothold); err != nil {
				return err
			}
		}
	}
	t.sent = way.Scale(1 / t.dt).Limit(w.config.MaxSpeed)
	return cmp.Or(w.SetVelocity(h, t.sent), w.SetSpin(h, 0), w.ApplyForce(h, t.self.gravity.Scale(-t.self.mass)))
}

func abs(x float32) float32 { return max(x, -x) }
