package physics

import (
	"fmt"

	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// Joint is a handle to a joint, like [Body]. The zero Joint names nothing.
type Joint struct {
	Index, Generation uint32
	Tag               uint64 // as given in [JointDef]
}

// JointKind says which motion a joint leaves free. That motion is the joint's
// position, on which its limit, motor and spring act.
type JointKind uint8

// The kinds of joint.
const (
	RevoluteJoint  JointKind = iota + 1 // the angle turned since it was made
	PrismaticJoint                      // the offset along Axis
	DistanceJoint                       // the distance; rigid without a limit, a motor or a spring
	WeldJoint                           // none, unless springs soften it
)

// JointDef describes a joint. Its points and axis are in the world, as the
// bodies stand when the joint is added.
type JointDef struct {
	Kind             JointKind
	Tag              uint64
	A, B             Body
	AnchorA, AnchorB geom.Vec
	Axis             geom.Vec // of a prismatic joint
	Length           float32  // of a distance joint; 0 is the distance between the anchors

	Limit        Limit
	Motor        Motor
	Spring       Spring // on a weld, it softens the angle
	LinearSpring Spring // softens a weld's anchors
	Collide      bool   // lets the two bodies touch
}

// Limit bounds a joint's position.
type Limit struct {
	Enabled      bool
	Lower, Upper float32
}

// Motor drives a joint's position at a speed. At speed 0 it is friction.
type Motor struct {
	Speed    float32
	MaxForce float32 // or torque; 0 turns the motor off
}

// Spring draws a joint's position toward a target.
type Spring struct {
	Hertz   float32 // the natural frequency; 0 turns the spring off
	Damping float32 // a ratio: 1 is critical
	Target  float32 // for a distance joint, added to Length
}

// Revolute returns a hinge at pivot.
func Revolute(a, b Body, pivot geom.Vec) JointDef {
	return JointDef{Kind: RevoluteJoint, A: a, B: b, AnchorA: pivot, AnchorB: pivot}
}

// Prismatic returns a slider through anchor, along axis.
func Prismatic(a, b Body, anchor, axis geom.Vec) JointDef {
	return JointDef{Kind: PrismaticJoint, A: a, B: b, AnchorA: anchor, AnchorB: anchor, Axis: axis}
}

// Distance returns a rod between a point of each body. With a Limit it is a rope.
func Distance(a, b Body, anchorA, anchorB geom.Vec) JointDef {
	return JointDef{Kind: DistanceJoint, A: a, B: b, AnchorA: anchorA, AnchorB: anchorB}
}

// Weld returns a joint that fixes b to a at anchor.
func Weld(a, b Body, anchor geom.Vec) JointDef {
	return JointDef{Kind: WeldJoint, A: a, B: b, AnchorA: anchor, AnchorB: anchor}
}

func (def *JointDef) check() checker {
	var c checker
	c.that(def.Kind >= RevoluteJoint && def.Kind <= WeldJoint, "Kind is unknown; make the joint with Revolute, Prismatic, Distance or Weld")
	c.position("AnchorA", def.AnchorA)
	c.position("AnchorB", def.AnchorB)
	c.position("Axis", def.Axis)
	c.that(def.Kind != PrismaticJoint || def.Axis.Len() > 1e-9, "Axis is zero; give the direction of the slide")
	c.within("Length", def.Length, 0, maxLength)
	c.within("Limit.Lower", def.Limit.Lower, -maxLength, maxLength)
	c.within("Limit.Upper", def.Limit.Upper, def.Limit.Lower, maxLength)
	c.that(def.Limit.Enabled || def.Limit == Limit{}, "Limit has bounds but is off; set Enabled, or clear the bounds")
	c.within("Motor.Speed", def.Motor.Speed, -maxLength, maxLength)
	c.amount("Motor.MaxForce", def.Motor.MaxForce)
	for _, spring := range [...]Spring{def.Spring, def.LinearSpring} {
		c.within("a spring's Hertz", spring.Hertz, 0, maxLength)
		c.within("a spring's Damping", spring.Damping, 0, maxLength)
		c.within("a spring's Target", spring.Target, -maxLength, maxLength)
	}
	c.that(def.Kind != WeldJoint || !def.Limit.Enabled && def.Motor == Motor{}, "a weld has no limit or motor; use a revolute or a prismatic joint")
	c.that(def.Kind == WeldJoint || def.LinearSpring == Spring{}, "only a weld has a LinearSpring; use Spring")
	return c
}

// AddJoint joins two bodies. It holds nothing unless one is dynamic.
func (w *World) AddJoint(def JointDef) (Joint, error) {
	c := def.check()
	idA, a, err := w.checked("AddJoint", def.A, &c)
	if err != nil {
		return Joint{}, err
	}
	idB, b, err := w.find("AddJoint", def.B)
	if err != nil {
		return Joint{}, err
	}
	if def.Kind == DistanceJoint && def.Length == 0 {
		def.Length = def.AnchorB.Sub(def.AnchorA).Len()
		c.that(def.Length >= minLength || def.active(), "the anchors of the rod coincide; use a revolute joint")
	}
	c.that(idA != idB, "A and B are one body; join two")
	if err := c.result("AddJoint"); err != nil {
		return Joint{}, err
	}
	w.wake(idA)
	w.wake(idB)
	def.A, def.B = a.handle(idA), b.handle(idB)
	def.AnchorA, def.AnchorB = a.origin().Local(def.AnchorA), b.origin().Local(def.AnchorB)
	def.Axis = a.pose.Rot.Inverse().Apply(def.Axis.Unit())
	id, j := w.joints.take()
	*j = joint{
		connection: connection{bodies: [2]int32{idA, idB}}, def: def, alive: true, generation: j.generation + 1,
		reference: a.pose.Rot.Inverse().Mul(b.pose.Rot), wound: b.wound - a.wound, strip: solver.None,
	}
	a.joints.insert(edgeOf(id, 0), w.jointEdge)
	b.joints.insert(edgeOf(id, 1), w.jointEdge)
	if !def.Collide {
		w.breakPairsBetween(idA, idB)
	}
	w.fileJoint(id)
	return Joint{uint32(id), j.generation, def.Tag}, nil
}

func (w *World) breakPairsBetween(a, b int32) {
	if w.body(b).pairs.count < w.body(a).pairs.count {
		a, b = b, a
	}
	for id, other := range walk(w.body(a).pairs, w.pairEdge) {
		if other == b && !w.pair(id).sensor {
			w.breakPair(id)
		}
	}
}

// joinedApart reports whether a joint keeps two bodies from colliding.
func (w *World) joinedApart(a, b int32) bool {
	if w.body(b).joints.count < w.body(a).joints.count {
		a, b = b, a
	}
	for id, other := range walk(w.body(a).joints, w.jointEdge) {
		if other == b && !w.joint(id).def.Collide {
			return true
		}
	}
	return false
}

func (w *World) findJoint(op string, h Joint) (int32, *joint, error) {
	if h.Index < uint32(len(w.joints.items)) {
		if j := w.joint(int32(h.Index)); j.alive && j.generation == h.Generation {
			return int32(h.Index), j, nil
		}
	}
	return 0, nil, fmt.Errorf("physics: %s: joint %d (tag %d): %w", op, h.Index, h.Tag, ErrStale)
}

// RemoveJoint deletes a joint.
func (w *World) RemoveJoint(h Joint) error {
	id, _, err := w.findJoint("RemoveJoint", h)
	if err == nil {
		w.dropJoint(id)
	}
	return err
}

func (w *World) dropJoint(id int32) {
	w.unfileJoint(id)
	j := w.joint(id)
	for side, body := range j.bodies {
		w.body(body).joints.remove(edgeOf(id, side), w.jointEdge)
	}
	j.alive = false
	w.joints.release(id)
	w.wake(j.bodies[0])
	w.wake(j.bodies[1])
	mover := w.body(j.bodies[0])
	if mover.kind != Dynamic {
		mover = w.body(j.bodies[1])
	}
	for s := mover.shapes; s != 0 && !j.def.Collide; s = w.shape(s).next {
		w.forgetPairs(s)
	}
}

// SetLimit changes a joint's limit.
func (w *World) SetLimit(h Joint, limit Limit) error {
	return w.tune("SetLimit", h, func(def JointDef) JointDef { def.Limit = limit; return def })
}

// SetMotor changes a joint's motor.
func (w *World) SetMotor(h Joint, motor Motor) error {
	return w.tune("SetMotor", h, func(def JointDef) JointDef { def.Motor = motor; return def })
}

// SetSpring changes a joint's spring.
func (w *World) SetSpring(h Joint, spring Spring) error {
	return w.tune("SetSpring", h, func(def JointDef) JointDef { def.Spring = spring; return def })
}

func (w *World) tune(op string, h Joint, change func(JointDef) JointDef) error {
	id, j, err := w.findJoint(op, h)
	if err != nil {
		return err
	}
	def := change(j.def)
	if c := def.check(); c.err != nil || def == j.def {
		return c.result(op)
	}
	w.wake(j.bodies[0])
	w.wake(j.bodies[1])
	w.unfileJoint(id)
	j.def = def
	w.fileJoint(id)
	return nil
}

// jointSpeed returns the rate at which a joint's position changes.
func (w *World) jointSpeed(j *joint) float32 {
	a, b := w.body(j.bodies[0]), w.body(j.bodies[1])
	onA, onB := a.origin().Apply(j.def.AnchorA), b.origin().Apply(j.def.AnchorB)
	switch j.def.Kind {
	case PrismaticJoint:
		return b.velocityAt(onB).Sub(a.velocityAt(onB)).Dot(a.pose.Rot.Apply(j.def.Axis))
	case DistanceJoint:
		return b.velocityAt(onB).Sub(a.velocityAt(onA)).Dot(onB.Sub(onA).Unit())
	}
	return b.spin - a.spin
}

// JointState is a joint at one moment.
type JointState struct {
	A, B             Body
	AnchorA, AnchorB geom.Vec // in the world
	Position         float32  // an angle, an offset or a distance; see [JointKind]
	Force            geom.Vec // on B at its anchor, in the last step
	Torque           float32  // on B, in the last step
}

// JointState returns where a joint stands and what load it bears.
func (w *World) JointState(h Joint) (JointState, error) {
	_, j, err := w.findJoint("JointState", h)
	if err != nil {
		return JointState{}, err
	}
	a, b := w.body(j.bodies[0]), w.body(j.bodies[1])
	state := JointState{A: j.def.A, B: j.def.B, AnchorA: a.origin().Apply(j.def.AnchorA), AnchorB: b.origin().Apply(j.def.AnchorB)}
	apart := state.AnchorB.Sub(state.AnchorA)
	switch j.def.Kind {
	case PrismaticJoint:
		state.Position = apart.Dot(a.pose.Rot.Apply(j.def.Axis))
	case DistanceJoint:
		state.Position = apart.Len()
	default:
		state.Position = w.jointAngle(j)
	}
	state.Force, state.Torque = w.jointLoad(j, apart)
	return state, nil
}
