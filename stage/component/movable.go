package component

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Movable lets an entity walk. Give it a [Place] or a [Body] first. Seen from
// above, forward is up the picture.
//
// Actions: WalkForward, WalkBackward, WalkLeft and WalkRight, each with start,
// stop or a distance; Steer(x, y); Jump(start|stop), where stop cuts a side-view jump
// short; Drop, through a one-way platform; Stop; Reset.
type Movable struct {
	Speed        float32 // 0 is 5
	Acceleration float32 // also when stopping, or recovering from a push; 0 is 10 times Speed a second
	JumpSpeed    float32 // 0 is 5

	// SideView makes a dynamic body a character, moved by a [physics.Mover]. It walks only sideways, with
	// forward to the right, and jumps only off the ground. Otherwise Jump is a hop, which lifts only the sprite.
	SideView bool

	// These are a character's, and mean what they do in [physics.Mover].
	MaxSlope, StepHeight   float32
	CoyoteTime, JumpBuffer time.Duration
}

const (
	forward = iota
	backward
	left
	right
)

type mover struct {
	gait
	toWalk   [4]float32 // the distance left in each direction; infinite between start and stop
	steer    geom.Vec
	velocity geom.Vec // of an entity with no body
	heading  geom.Rot // the way that it last meant to go
	height   float32  // of a hop
	climb    float32
}

type gait struct {
	Speed, Acceleration, JumpSpeed float32
	SideView, character            bool
}

// hopGravity makes a hop at the default JumpSpeed last half a second.
const hopGravity = 20

// Attach implements [Component].
func (m Movable) Attach(s *Scene, e entity.ID) error {
	if err := checkAmounts("Speed Acceleration JumpSpeed", m.Speed, m.Acceleration, m.JumpSpeed); err != nil {
		return err
	}
	if !geom.Finite(m.StepHeight) || !(m.MaxSlope >= -math.MaxFloat32 && m.MaxSlope <= math.Pi/2) {
		return fmt.Errorf("its StepHeight is %v and its MaxSlope %v (use finite numbers, and at most π/2 radians)", m.StepHeight, m.MaxSlope)
	}
	var character bool
	switch p := s.places.Get(e); {
	case p == nil:
		return errors.New("there is nothing to move (put a Place or a Body before it)")
	case p.hasBody():
		state, _ := s.config.Physics.State(p.body)
		if state.Kind == physics.Static {
			return errors.New("its body is static (make it dynamic or kinematic)")
		}
		_, solid := s.config.Physics.Bounds(p.body)
		character = m.SideView && solid && state.Kind == physics.Dynamic
	case m.SideView:
		return errors.New("SideView needs a Body, on which gravity can act")
	}
	m.Speed, m.JumpSpeed = cmp.Or(m.Speed, 5), cmp.Or(m.JumpSpeed, 5)
	m.Acceleration = cmp.Or(m.Acceleration, 10*m.Speed)
	if err := attach(s, s.movers, e, newMover(gait{m.Speed, m.Acceleration, m.JumpSpeed, m.SideView, character})); err != nil || !character {
		return err
	}
	return s.characters.Set(e, physics.Mover{
		Up: s.up(), Acceleration: m.Acceleration, JumpSpeed: m.JumpSpeed,
		MaxSlope: m.MaxSlope, StepHeight: m.StepHeight, CoyoteTime: m.CoyoteTime, JumpBuffer: m.JumpBuffer,
	})
}

func newMover(g gait) mover { return mover{gait: g, heading: geom.Rot{Cos: 1}} }

// Detach implements [Component].
func (Movable) Detach(s *Scene, e entity.ID) { s.movers.Delete(e) }

// Steer has a [Movable] entity go at the given velocity, up to its Speed, until
// told otherwise. It is the Steer action without the text, for crowds, and
// chunks of a For may call it for different entities. It reports whether the
// entity is movable and the velocity finite.
func (s *Scene) Steer(e entity.ID, velocity geom.Vec) bool {
	m := s.movers.Get(e)
	if m == nil || !velocity.Finite() {
		return false
	}
	m.steer = velocity.Limit(m.Speed)
	return true
}

// OnGround reports whether a side-view character stands on something.
func (s *Scene) OnGround(e entity.ID) bool {
	c := s.characters.Get(e)
	return c != nil && c.OnGround()
}

// Velocity returns how an entity moves, whether or not it has a body.
func (s *Scene) Velocity(e entity.ID) geom.Vec {
	if p := s.places.Get(e); p != nil && p.hasBody() {
		velocity, _ := s.config.Physics.Velocity(p.body)
		if c := s.characters.Get(e); c != nil {
			return c.Present(velocity)
		}
		return velocity
	}
	if m := s.movers.Get(e); m != nil {
		return m.velocity
	}
	return geom.Vec{}
}

func (s *Scene) defineMovers() {
	k := builtIn[mover](s, "Movable")
	s.movers, s.characters, k.update = k.values, builtIn[physics.Mover](s, "Character").values, s.updateMovers
	k.Release = func(e entity.ID, _ mover) { s.characters.Delete(e) }
	for direction, name := range [...]string{forward: "WalkForward", backward: "WalkBackward", left: "WalkLeft", right: "WalkRight"} {
		k.On(name+"(start|stop|distance)", func(m *mover, c *entity.Call) error { return m.walk(direction, c) })
	}
	k.On("Steer(x, y)", func(_ *mover, c *entity.Call) error {
		velocity, err := vecParam(c, 0)
		if err == nil {
			s.Steer(c.Entity, velocity)
		}
		return err
	})
	k.On("Jump(start|stop)", s.jump)
	k.On("Drop", func(_ *mover, c *entity.Call) error {
		if character := s.characters.Get(c.Entity); character != nil {
			character.Drop()
		}
		return nil
	})
	k.On("Stop", func(m *mover, _ *entity.Call) error { m.toWalk, m.steer = [4]float32{}, geom.Vec{}; return nil })
	k.OnTrusted("Reset", func(m *mover, c *entity.Call) error {
		*m = newMover(m.gait)
		if character := s.characters.Get(c.Entity); character != nil {
			character.Reset()
		}
		return nil
	})
}

func (m *mover) walk(direction int, c *entity.Call) error {
	var distance float32
	switch start, isSwitch := switchParam(c); {
	case !isSwitch:
		var err error
		if distance, err = c.Float(0, 0); err != nil || distance < 0 {
			return fmt.Errorf("parameter 1 is %.40q (use start, stop, or a distance of 0 or more)", c.Param(0))
		}
	case start:
		distance = float32(math.Inf(1))
	}
	m.toWalk[direction] = distance
	return nil
}

func (s *Scene) jump(m *mover, c *entity.Call) error {
	start, _ := switchParam(c)
	switch character := s.characters.Get(c.Entity); {
	case character != nil && start:
		character.Jump()
	case character != nil:
		character.EndJump()
	case start && !m.SideView && m.height == 0:
		m.climb = m.JumpSpeed
	}
	return nil
}

func (s *Scene) updateMovers(stage.Parallel) {
	if s.dt == 0 {
		return
	}
	movers := s.movers.Values()
	for i, e := range s.movers.Entities() {
		m, p := &movers[i], s.places.Get(e)
		if p == nil {
			continue
		}
		want := m.wanted(s.up(), s.dt)
		m.hop(s.dt)
		if !p.hasBody() {
			m.velocity = m.approach(m.velocity, want, s.dt)
			p.at.Pos = p.at.Pos.Add(m.velocity.Scale(s.dt))
		} else if m.character {
			s.moveCharacter(e, p.body, want.X)
		} else if velocity, found := s.config.Physics.Velocity(p.body); found && velocity != want {
			s.report(s.config.Physics.SetVelocity(p.body, m.approach(velocity, want, s.dt)))
		}
	}
}

func (s *Scene) moveCharacter(e entity.ID, body physics.Body, speed float32) {
	if c := s.characters.Get(e); c != nil && s.config.Physics.Contains(body) {
		c.Walk = speed
		s.report(s.config.Physics.Move(body, c, min(max(s.dt, 1e-6), 1)))
	}
}

// wanted returns the velocity that the orders add up to, and uses up dt of them.
func (m *mover) wanted(up geom.Vec, dt float32) geom.Vec {
	want := m.steer
	if m.toWalk != [4]float32{} {
		var speed [4]float32
		for direction, distance := range m.toWalk {
			speed[direction] = min(m.Speed, distance/dt)
		}
		ahead := up
		if m.SideView {
			ahead = geom.V(1, 0)
		}
		want = want.Add(ahead.Scale(speed[forward] - speed[backward])).Add(geom.V(speed[right]-speed[left], 0))
		share := m.Speed / max(want.Len(), m.Speed) // a diagonal is no faster
		want = want.Scale(share)
		for direction, distance := range m.toWalk {
			m.toWalk[direction] = max(distance-float32(m.Speed*share*dt), 0)
		}
	}
	if m.SideView {
		want.Y = 0
	}
	if way := want.Unit(); way != (geom.Vec{}) {
		m.heading = geom.Rot{Cos: way.X, Sin: way.Y}
	}
	return want
}

func (m *mover) approach(velocity, want geom.Vec, dt float32) geom.Vec {
	if m.SideView {
		want.Y = velocity.Y
	}
	change, most := want.Sub(velocity), m.Acceleration*dt
	if change.LenSq() <= most*most {
		return want
	}
	return velocity.Add(change.Limit(most))
}

func (m *mover) hop(dt float32) {
	if m.height == 0 && m.climb == 0 {
		return
	}
	m.height += float32(m.climb * dt)
	m.climb -= float32(hopGravity * dt)
	if m.height <= 0 {
		m.height, m.climb = 0, 0
	}
}
