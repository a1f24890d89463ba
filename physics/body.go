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
	// Bullet keeps a fast body from passing through dynamic bodies other than
	// bullets, and sweeps its sensors too. No body passes through static or kinematic ones.
	Bullet bool
}

// State is a body at one moment.
type State struct {
	Body      Body
	Transform geom.Transform // of the body's origin
	Velocity  geom.Vec       // of its centre of mass
	Spin      float32
	Kind      Kind
	Awake     bool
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
	thickness  float32 // of the thinnest shape that is swept
	wound      float64 // the sum of its turns, by which joints count whole ones

	center     geom.Vec // of mass, in the body's frame
	extent     float32  // reach with the shapes' radii
	shapes     int32    // the first
	row        int32    // in the solver, if it is dynamic and awake
	pairs      edges
	kind       Kind
	awake      bool // for a kinematic body, that it is in World.moving
	alive      bool
	bullet     bool
	fast       bool // in the last step, enough to pass through something
	forced     bool // force or torque is not zero
	noSleep    bool
	noRotation bool
	generation uint32
	tag        uint64

	joints               edges
	mass, inertia        float32
	force                geom.Vec
	torque, gravityScale float32
	damping, spinDamping float32
	nextShape            int32    // the number that the next shape gets
	visit                uint64   // the last search for an island that reached it
	_                    [16]byte // to whole cache lines, since threads write neighbouring bodies
}

func (b *body) origin() geom.Transform {
	return geom.Transform{Pos: b.pose.Apply(b.center.Neg()), Rot: b.pose.Rot}
}

func (b *body) handle(id int32) Body { return Body{uint32(id), b.generation, b.tag} }

// describe fills a state in place, which is quicker than building one and copying it.
func (b *body) describe(id int32, s *State) {
	s.Body, s.Velocity, s.Spin, s.Kind, s.Awake = b.handle(id), b.velocity, b.spin, b.kind, b.awake
	s.Transform.Pos, s.Transform.Rot = b.pose.Apply(b.center.Neg()), b.pose.Rot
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
		inverse.Inertia = 1 / b.inertia
	}
	return inverse
}

// Add makes a body with its shapes.
func (w *World) Add(def BodyDef) (Body, error) {
	w.hulls = w.hulls[:0]
	err := def.check()
	for i := 0; i < len(def.Shapes) && err == nil; i++ {
		if err = w.stageShape(&def.Shapes[i], def.Kind); err != nil {
			err = fmt.Errorf("shape %d: %w", i, err)
		}
	}
	if err != nil {
		return Body{}, fmt.Errorf("physics: Add: %w", err)
	}
	id, b := w.bodies.take()
	*b = body{
		pose: geom.At(def.Position, def.Angle), row: solver.None, kind: def.Kind, alive: true,
		bullet: def.Bullet, noSleep: def.NoSleep, noRotation: def.FixedRotation,
		generation: b.generation + 1, tag: def.Tag,
		gravityScale: def.GravityScale, damping: def.Damping, spinDamping: def.SpinDamping,
	}
	if b.from = b.pose; def.NoGravity {
		b.gravityScale = 0
	} else if def.GravityScale == 0 {
		b.gravityScale = 1
	}
	w.countTag(def.Tag, id, 1)
	w.copier.changed.add(id)
	w.attachShapes(id, def.Shapes)
	w.weigh(b)
	w.setMotion(id, def.Velocity, def.Spin)
	return b.handle(id), nil
}

func (def *BodyDef) check() error {
	var c checker
	c.that(def.Kind <= Kinematic, "Kind is unknown; use Dynamic, Static or Kinematic")
	c.position("Position", def.Position)
	c.number("Angle", def.Angle)
	c.vector("Velocity", def.Velocity)
	c.number("Spin", def.Spin)
	c.amount("Damping", def.Damping)
	c.amount("SpinDamping", def.SpinDamping)
	c.number("GravityScale", def.GravityScale)
	c.that(def.Kind != Static || def.Velocity == geom.Vec{} && def.Spin == 0, staticMoves)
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
	w.countTag(b.tag, id, -1)
	b.alive = false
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

// Mass returns a body's mass, which comes from its shapes. A dynamic body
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
			if b := w.body(id); b.alive && !yield(b.state(id)) {
				return
			}
		}
	}
}
