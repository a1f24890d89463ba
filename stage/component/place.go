package component

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Place puts an entity somewhere, without a body. An entity has a Place or a
// [Body], and with neither it is drawn at the origin and no trigger sees it.
//
// Actions: GetPosition and, from trusted originators, Reset, Teleport(x, y) and Remove.
type Place struct {
	Position geom.Vec
	Angle    float32
}

// Body gives an entity a body in the scene's physics world. Its Tag is set to
// the entity's ID, and [Scene.EntityOf] goes back from a contact or a ray.
//
// Actions: those of [Place] and, from trusted originators, Push(x, y), which is an impulse, and Solid(on|off).
type Body physics.BodyDef

type place struct {
	body         physics.Body // zero for a Place
	at, home     geom.Transform
	homeVelocity geom.Vec
	homeSpin     float32
	ghost        bool // Solid(off)
	trail        trail
	shapes       int32
	filters      []physics.Filter `framerail:"shared"` // by shape, to restore; nil if all are zero
}

func (p *place) hasBody() bool { return p.body.Index != 0 }

// Attach implements [Component].
func (p Place) Attach(s *Scene, e entity.ID) error {
	if !p.Position.Finite() || !geom.Finite(p.Angle) {
		return fmt.Errorf("the place %v is not finite", p)
	}
	at := geom.At(p.Position, p.Angle)
	state := place{at: at, home: at}
	s.mark(&state)
	return attach(s, s.places, e, state)
}

// Detach implements [Component].
func (Place) Detach(s *Scene, e entity.ID) { s.places.Delete(e) }

// Attach implements [Component].
func (b Body) Attach(s *Scene, e entity.ID) error {
	if s.config.Physics == nil {
		return errors.New("the scene has no physics world (set Config.Physics, or use a Place)")
	}
	b.Tag = uint64(e)
	body, err := s.config.Physics.Add(physics.BodyDef(b))
	if err != nil {
		return err
	}
	at := geom.At(b.Position, b.Angle)
	p := place{body: body, at: at, home: at, homeVelocity: b.Velocity, homeSpin: b.Spin, shapes: int32(len(b.Shapes))}
	if slices.ContainsFunc(b.Shapes, func(shape physics.Shape) bool { return shape.Filter != physics.Filter{} }) {
		for _, shape := range b.Shapes {
			p.filters = append(p.filters, shape.Filter)
		}
	}
	s.mark(&p)
	if err := attach(s, s.places, e, p); err != nil {
		return errors.Join(err, s.config.Physics.Remove(body))
	}
	return s.connect(e, s.bodyHandlers)
}

// Detach implements [Component].
func (Body) Detach(s *Scene, e entity.ID) { s.places.Delete(e) }

func (s *Scene) definePlaces() {
	k := builtIn[place](s, "Place")
	s.places = k.values
	k.hash = hashOf(k.values, func(p *place) uint64 {
		return mixFlag(mixVec(mixVec(uint64(p.body.Index), p.at.Pos), geom.V(p.at.Rot.Cos, p.at.Rot.Sin)), p.ghost)
	})
	k.Release = func(_ entity.ID, p place) {
		if p.hasBody() && s.config.Physics.Contains(p.body) {
			s.report(s.config.Physics.Remove(p.body))
		}
	}
	k.OnTrusted("Push(x, y)", func(p *place, c *entity.Call) error {
		impulse, err := vecParam(c, 0)
		if err != nil {
			return err
		}
		return s.config.Physics.ApplyImpulse(p.body, impulse)
	})
	k.OnTrusted("Solid(on|off)", func(p *place, c *entity.Call) error {
		solid, err := needSwitch(c)
		if err != nil {
			return err
		}
		return s.setSolid(p, solid)
	})
	s.bodyHandlers, k.handlers = k.handlers, nil

	k.On("GetPosition", func(p *place, c *entity.Call) error {
		at := s.transform(p).Pos
		c.Return(fmt.Sprintf("%v, %v", at.X, at.Y))
		return nil
	})
	k.OnTrusted("Teleport(x, y)", func(p *place, c *entity.Call) error {
		to, err := vecParam(c, 0)
		if err != nil {
			return err
		}
		return s.moveTo(p, geom.Transform{Pos: to, Rot: s.transform(p).Rot})
	})
	k.OnTrusted("Reset", func(p *place, _ *entity.Call) error {
		if err := s.moveTo(p, p.home); err != nil || !p.hasBody() {
			return err
		}
		bodies := s.config.Physics
		return errors.Join(bodies.SetVelocity(p.body, p.homeVelocity), bodies.SetSpin(p.body, p.homeSpin), s.setSolid(p, true))
	})
	k.OnTrusted("Remove", func(_ *place, c *entity.Call) error { s.world.Remove(c.Entity); return nil })
}

func (s *Scene) setSolid(p *place, solid bool) error {
	if p.ghost != solid {
		return nil
	}
	p.ghost = !solid
	for i := range int(p.shapes) {
		var filter physics.Filter
		if p.ghost {
			filter = physics.Filter{Category: GhostCategory, Ignore: math.MaxUint32}
		} else if i < len(p.filters) {
			filter = p.filters[i]
		}
		if err := s.config.Physics.SetFilter(physics.Part{Body: p.body, Shape: i}, filter); err != nil {
			return err
		}
	}
	return nil
}

// GhostCategory is the physics category of a body after Solid(off). Put it in a query's Ignore to see through them.
const GhostCategory = 1 << 31

func (s *Scene) moveTo(p *place, to geom.Transform) error {
	if !p.hasBody() {
		p.at = to
	} else if err := s.config.Physics.SetTransform(p.body, to); err != nil {
		return err
	}
	s.mark(p)
	return nil
}

// transform falls back on where the body began, if it was removed behind the scene's back.
func (s *Scene) transform(p *place) geom.Transform {
	if p.hasBody() {
		if at, found := s.config.Physics.Transform(p.body); found {
			return at
		}
	}
	return p.at
}

// Transform returns where an entity is. If it has no Place or Body, that is the origin, and placed is false.
func (s *Scene) Transform(e entity.ID) (at geom.Transform, placed bool) {
	if p := s.places.Get(e); p != nil {
		return s.transform(p), true
	}
	return geom.Transform{Rot: geom.Rot{Cos: 1}}, false
}

// Position is the position part of [Scene.Transform].
func (s *Scene) Position(e entity.ID) geom.Vec {
	at, _ := s.Transform(e)
	return at.Pos
}

// BodyOf returns an entity's body, or the zero Body.
func (s *Scene) BodyOf(e entity.ID) physics.Body {
	if p := s.places.Get(e); p != nil {
		return p.body
	}
	return physics.Body{}
}

// EntityOf returns the living entity that has the body, or 0.
func (s *Scene) EntityOf(body physics.Body) entity.ID {
	if e := entity.ID(body.Tag); e != 0 && s.BodyOf(e) == body {
		return e
	}
	return 0
}
