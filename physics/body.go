package physics

import (
	"fmt"
	"iter"

	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// Kind says what moves a body.
type Kind uint8

// The kinds of body.
const (
	Dynamic   Kind = iota // forces, contacts and joints
	Static                // nothing
	Kinematic             // only the velocity that it is given
)

// BodyDef describes a body. The zero value is a dynamic body at the origin.
type BodyDef struct {
	Kind     Kind
	Tag      uint64 // yours, such as an entity's id; it comes back in every handle
	Position geom.Vec
	Angle    float32 // radians, from +X toward +Y
	Velocity geom.Vec
	Spin     float32 // radians a second
	Shapes   []Shape

	Damping, SpinDamping float32 // the rate at which speed decays, per second
	GravityScale         float32 // 0 is 1
	NoGravity            bool
	FixedRotation        bool
	NoSleep              bool
	// Bullet keeps a fast body from passing through dynamic bodies. No body passes through static or kinematic ones.
	Bullet bool

	Mass           Mass    // if it is not zero, it replaces that of the shapes
	FixedX, FixedY bool    // a dynamic body's centre of mass does not move along that axis of the world
	SleepSpeed     float32 // below which it may sleep; 0 is 5 cm/s
	Asleep         bool    // it starts asleep, and wakes nothing that it is placed against
	Disabled       bool    // it stays where it is, meets nothing, is found by no search, and its joints hold nothing
}

// State is a body at one moment.
type State struct {
	Body      Body
	Transform geom.Transform // of the body's origin
	Velocity  geom.Vec       // of its centre of mass
	Spin      float32
	Kind      Kind
	Awake     bool
	Teleports uint8 // counts calls of SetTransform, and wraps; a change means that the body has jumped
}

// Mass is how a body resists forces. It is zero unless the body is dynamic.
type Mass struct {
	Mass    float32  // kg
	Inertia float32  // kg·m² about Center; 0 if the body cannot turn
	Center  geom.Vec // in the body's frame
}

type body struct {
	pose, from geom.Transform // of the centre of mass: now, and before the last step
	velocity   geom.Vec
	spin, turn float32 // turn is the angle between from and pose
	reach      float32 // from the centre of mass to the farthest vertex
	slack      float32 // how far it may move before a shape could leave its box
	rest       float32 // seconds spent nearly still
	thickness  float32 // of the thinnest shape
	wound      float64 // the sum of its turns, by which joints count whole ones

	center     geom.Vec // of mass, in the body's frame
	extent     float32  // reach with the shapes' radii
	restSpeed  float32  // negative if it never sleeps
	shapes     int32    // the first
	row        int32    // in the solver, if it is dynamic and awake
	pairs      edges
	kind       Kind
	awake      bool // for a kinematic body, that it is in World.moving
	bullet     bool
	shoots     bool // it is swept against dynamic bodies too: a bullet is, and a needle, which would cross another
	fast       bool // in the last step, enough to pass through something
	pressed    bool // in this step, deep into a static or kinematic shape
	forced     bool // force or torque is not zero
	joined     bool // it has joints
	round      bool // its outline is a circle about its centre of mass, so turning changes nothing
	disabled   bool
	lock       solver.Lock
	teleports  uint8
	generation uint32
	tag        uint64

	joints               edges
	mass, inertia        float32
	force                geom.Vec
	torque, gravityScale float32
	damping, spinDamping float32
	solidThickness       float32 // of the thinnest shape that is not a sensor
	nextShape            int32   // the number that the next shape gets
	parked               int32   // its last place among the solver's parked poses
	eta                  float32 // seconds until it reaches its target; 0 without one, and negative once it has
	brace                float32 // an inertia that it has instead of its own, as a link of a chain; or 0
	visit                int32   // its place in dynamics.island, if a search for rested islands has put it there
}

func (b *body) origin() geom.Transform { return b.originAt(b.pose) }

func (b *body) originAt(pose geom.Transform) geom.Transform {
	return geom.Transform{Pos: pose.Apply(b.center.Neg()), Rot: pose.Rot}
}

func (b *body) handle(id int32) Body { return Body{uint32(id), b.generation, b.tag} }

// describe fills a state in place, which is quicker than building one and copying it.
func (b *body) describe(id int32, s *State) {
	s.Body, s.Velocity, s.Spin, s.Kind, s.Awake = b.handle(id), b.velocity, b.spin, b.kind, b.awake
	s.Transform.Pos, s.Transform.Rot, s.Teleports = b.pose.Apply(b.center.Neg()), b.pose.Rot, b.teleports
}

func (b *body) state(id int32) (s State) {
	b.describe(id, &s)
	return s
}

func (b *body) inverse() (inverse solver.Inverse) {
	if b.mass > 0 {
		inverse.Mass = 1 / b.mass
	}
	if b.inertia > 0 {
		inverse.Inertia = 1 / max(b.inertia, b.brace)
	}
	return inverse
}

// Add makes a body with its shapes.
func (w *World) Add(def BodyDef) (Body, error) {
	w.hulls = w.hulls[:0]
	settings := def.settings()
	err := def.check(&settings)
	for i := 0; i < len(def.Shapes) && err == nil; i++ {
		if err = w.hulls.add(&def.Shapes[i], def.Kind); err != nil {
			err = fmt.Errorf("shape %d: %w", i, err)
		}
	}
	if err != nil {
		return Body{}, fmt.Errorf("physics: Add: %w", err)
	}
	id, b := w.bodies.take()
	pose := geom.At(def.Position, def.Angle)
	*b = body{pose: pose, from: pose, row: solver.None, generation: b.generation + 1, tag: def.Tag}
	w.apply(id, &settings)
	w.tags.count(def.Tag, id, 1)
	w.unpublished.Add(id)
	w.attachShapes(id, w.hulls, def.Shapes, 0)
	w.weigh(id)
	if def.Asleep && def.Kind == Dynamic && !w.config.NoSleep && !def.NoSleep {
		w.dormant.Add(id)
	} else {
		w.setMotion(id, def.Velocity, def.Spin)
	}
	return b.handle(id), nil
}

func (def *BodyDef) check(settings *Settings) error {
	var c checker
	settings.check(&c)
	c.position("Position", def.Position)
	c.number("Angle", def.Angle)
	c.vector("Velocity", def.Velocity)
	c.number("Spin", def.Spin)
	still := def.Velocity == geom.Vec{} && def.Spin == 0
	c.that(def.Kind != Static || still, staticMoves)
	c.that(!def.Asleep || still, "a sleeping body has no velocity; clear one or the other")
	return c.err
}

const staticMoves = "a static body has no velocity; make it Kinematic"

// Remove deletes a body with its shapes and joints, and wakes what it touched.
// The next step reports the end of its contacts.
func (w *World) Remove(h Body) error {
	id, b, err := w.find("Remove", h)
	if err != nil {
		return err
	}
	for b.joints.first != 0 {
		w.dropJoint(b.joints.first.owner())
	}
	for b.pairs.first != 0 {
		w.breakPair(b.pairs.first.owner())
	}
	for b.shapes != 0 {
		w.dropShape(b.shapes)
	}
	delete(w.indexes, id)
	w.deactivate(id)
	w.dormant.Remove(id)
	w.braced.Remove(id)
	w.tags.count(b.tag, id, -1)
	w.bodies.release(id)
	w.refit()
	return nil
}

// Len returns the number of bodies.
func (w *World) Len() int { return w.bodies.len() }

// State returns where a body is and how it moves.
func (w *World) State(h Body) (State, error) {
	id, b, err := w.find("State", h)
	if err != nil {
		return State{}, err
	}
	return b.state(id), nil
}

// Transform returns the place of a body's origin, and whether the body exists.
// In a loop over many bodies it is quicker than [World.State].
func (w *World) Transform(h Body) (geom.Transform, bool) {
	if id := w.lookUp(h); id != 0 {
		return w.body(id).origin(), true
	}
	return geom.Transform{}, false
}

// Velocity is [World.Transform] for the velocity of a body's centre of mass.
func (w *World) Velocity(h Body) (geom.Vec, bool) {
	if id := w.lookUp(h); id != 0 {
		return w.body(id).velocity, true
	}
	return geom.Vec{}, false
}

// Mass returns a body's mass, which comes from its shapes unless it was given. A dynamic body
// whose shapes weigh nothing has 1 kg and cannot turn.
func (w *World) Mass(h Body) (Mass, error) {
	_, b, err := w.find("Mass", h)
	if err != nil {
		return Mass{}, err
	}
	return Mass{b.mass, b.inertia, b.center}, nil
}

// Bodies yields every body, by Index. The loop may add and remove bodies.
func (w *World) Bodies() iter.Seq[State] {
	return func(yield func(State) bool) {
		for id := int32(1); int(id) < len(w.bodies.items); id++ {
			if b := w.body(id); w.bodies.used.Has(id) && !yield(b.state(id)) {
				return
			}
		}
	}
}
