package physics

import (
	"fmt"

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
	WheelJoint                          // the offset along Axis; its motor acts on the angle, which is free too
	MotorJoint                          // the angle; the anchors are free too, but for LinearSpring and LinearMotor
)

// JointDef describes a joint. Its points and axis are in the world, as the
// bodies stand when the joint is added.
type JointDef struct {
	Kind             JointKind
	Tag              uint64
	A, B             Body
	AnchorA, AnchorB geom.Vec
	Axis             geom.Vec // of a prismatic or a wheel joint
	Length           float32  // of a distance joint; 0 is the distance between the anchors

	Limit        Limit
	Motor        Motor
	Spring       Spring // on a weld, it softens the angle
	LinearSpring Spring // draws together the anchors of a weld or a motor joint
	Collide      bool   // lets the two bodies touch

	LinearMotor LinearMotor // of a motor joint
	Angle       float32     // the angle at which the joint stands now; a weld or a slider turns B until it is 0
	Stiffness   Spring      // the Hertz and Damping of what the joint holds rigidly; 0 Hz is as stiff as can be
	MaxLoad     Load        // more gives an [Overload]; 0 is no limit
}

// Load is the size of what a joint bears.
type Load struct{ Force, Torque float32 }

// LinearMotor drives B's anchor at a velocity from A's, given in A's frame. At zero it is friction.
type LinearMotor struct {
	Velocity geom.Vec
	MaxForce float32 // 0 turns the motor off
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

	MaxForce float32 // or torque; 0 is no limit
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

// Wheel returns a suspension: wheel turns freely about hub, and slides along the chassis's axis on a spring of 4 Hz.
func Wheel(chassis, wheel Body, hub, axis geom.Vec) JointDef {
	return JointDef{Kind: WheelJoint, A: chassis, B: wheel, AnchorA: hub, AnchorB: hub, Axis: axis, Spring: Spring{Hertz: 4, Damping: 0.7}}
}

// Drive returns a motor joint. It holds nothing, and moves b only by the motors and springs that it is given.
func Drive(a, b Body, anchor geom.Vec) JointDef {
	return JointDef{Kind: MotorJoint, A: a, B: b, AnchorA: anchor, AnchorB: anchor, Collide: true}
}

// Drag returns a motor joint that pulls a point of b after a target, as a mouse does, with no more than the given
// force. Ground is any static body. Move the target with [World.SetTarget].
func Drag(ground, b Body, point geom.Vec, maxForce float32) JointDef {
	def := Drive(ground, b, point)
	def.LinearSpring = Spring{Hertz: 5, Damping: 0.7, MaxForce: maxForce}
	return def
}

func (def *JointDef) check() checker {
	var c checker
	c.that(def.Kind >= RevoluteJoint && def.Kind <= MotorJoint, "Kind is unknown; make the joint with Revolute, Prismatic, Distance, Weld, Wheel, Drive or Drag")
	c.position("AnchorA", def.AnchorA)
	c.position("AnchorB", def.AnchorB)
	c.position("Axis", def.Axis)
	c.that(def.Kind != PrismaticJoint && def.Kind != WheelJoint || def.Axis.Len() > 1e-9, "Axis is zero; give the direction of the slide")
	c.within("Length", def.Length, 0, maxLength)
	c.within("Limit.Lower", def.Limit.Lower, -maxLength, maxLength)
	c.within("Limit.Upper", def.Limit.Upper, def.Limit.Lower, maxLength)
	c.that(def.Limit.Enabled || def.Limit == Limit{}, "Limit has bounds but is off; set Enabled, or clear the bounds")
	c.within("Motor.Speed", def.Motor.Speed, -maxLength, maxLength)
	c.amount("Motor.MaxForce", def.Motor.MaxForce)
	for _, spring := range [...]Spring{def.Spring, def.LinearSpring, def.Stiffness} {
		c.within("a spring's Hertz", spring.Hertz, 0, maxLength)
		c.within("a spring's Damping", spring.Damping, 0, maxLength)
		c.within("a spring's Target", spring.Target, -maxLength, maxLength)
		c.amount("a spring's MaxForce", spring.MaxForce)
	}
	c.that(def.Stiffness.Target == 0 && def.Stiffness.MaxForce == 0, "Stiffness has only Hertz and Damping")
	c.position("LinearMotor.Velocity", def.LinearMotor.Velocity)
	c.amount("LinearMotor.MaxForce", def.LinearMotor.MaxForce)
	c.within("Angle", def.Angle, -maxLength, maxLength)
	c.amount("MaxLoad.Force", def.MaxLoad.Force)
	c.amount("MaxLoad.Torque", def.MaxLoad.Torque)
	c.that(def.Kind == MotorJoint || def.LinearMotor == LinearMotor{}, "only a motor joint has a LinearMotor; make it with Drive")
	c.that(def.Kind != WeldJoint || !def.Limit.Enabled && def.Motor == Motor{}, "a weld has no limit or motor; use a revolute or a prismatic joint")
	c.that(def.Kind == WeldJoint || def.Kind == MotorJoint || def.LinearSpring == Spring{}, "only a weld or a motor joint has a LinearSpring; use Spring")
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
	if !w.leftAsleep(idA, idB) {
		w.wake(idA)
		w.wake(idB)
	}
	def.A, def.B = a.handle(idA), b.handle(idB)
	def.AnchorA, def.AnchorB = a.origin().Local(def.AnchorA), b.origin().Local(def.AnchorB)
	def.Axis = a.pose.Rot.Inverse().Apply(def.Axis.Unit())
	id, j := w.joints.take()
	*j = joint{
		connection: connection{bodies: [2]int32{idA, idB}}, def: def, alive: true, generation: j.generation + 1,
		reference: a.pose.Rot.Inverse().Mul(b.pose.Rot).Mul(geom.Angle(-def.Angle)), wound: b.wound - a.wound - float64(def.Angle), strip: unfiled,
	}
	for side, body := range j.bodies {
		w.bodies.edit(body).joints.insert(edgeOf(id, side), w.editJointEdge)
		w.body(body).joined = true
	}
	if def.MaxLoad != (Load{}) {
		w.gauged.Add(id)
	}
	if !def.Collide {
		w.breakPairsBetween(idA, idB)
	}
	w.fileJoint(id)
	for side, body := range j.bodies {
		if b := w.body(body); def.links() && b.lacks(b.spread(def.anchor(side))) { // a hub's joints are not counted over and over
			w.braceLink(body)
		}
	}
	return j.handle(id), nil
}

func (d *dynamics) breakPairsBetween(a, b int32) {
	if d.body(b).pairs.count < d.body(a).pairs.count {
		a, b = b, a
	}
	for id, other := range walk(d.body(a).pairs, d.pairEdge) {
		if other == b && !d.pair(id).sensor() {
			d.breakPair(id)
		}
	}
}

// joinedApart reports whether a joint keeps two bodies from colliding.
func (g *graph) joinedApart(a, b int32) bool {
	if !g.body(a).joined || !g.body(b).joined {
		return false
	}
	if g.body(b).joints.count < g.body(a).joints.count {
		a, b = b, a
	}
	for id, other := range walk(g.body(a).joints, g.jointEdge) {
		if other == b && !g.joint(id).def.Collide {
			return true
		}
	}
	return false
}

func (g *graph) findJoint(op string, h Joint) (int32, *joint, error) {
	if h.Index < uint32(len(g.joints.items)) {
		if j := g.joint(int32(h.Index)); j.alive && j.generation == h.Generation {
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

func (sp *space) dropJoint(id int32) {
	sp.unfileJoint(id)
	j := sp.joint(id)
	for side, body := range j.bodies {
		sp.bodies.edit(body).joints.remove(edgeOf(id, side), sp.editJointEdge)
		sp.body(body).joined = sp.body(body).joints.count > 0
	}
	j.alive = false
	sp.gauged.Remove(id)
	sp.joints.release(id)
	sp.wake(j.bodies[0])
	sp.wake(j.bodies[1])
	mover := sp.body(j.bodies[0])
	if mover.kind != Dynamic {
		mover = sp.body(j.bodies[1])
	}
	for s := mover.shapes; s != 0 && !j.def.Collide; s = sp.shape(s).next {
		sp.forgetPairs(s)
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

// SetLinearMotor changes the linear motor of a motor joint.
func (w *World) SetLinearMotor(h Joint, motor LinearMotor) error {
	return w.tune("SetLinearMotor", h, func(def JointDef) JointDef { def.LinearMotor = motor; return def })
}

// SetTarget moves a joint's anchor on A to a point of the world.
func (w *World) SetTarget(h Joint, point geom.Vec) error {
	return w.tune("SetTarget", h, func(def JointDef) JointDef {
		def.AnchorA = w.body(int32(def.A.Index)).origin().Local(point)
		return def
	})
}

func (sp *space) tune(op string, h Joint, change func(JointDef) JointDef) error {
	id, j, err := sp.findJoint(op, h)
	if err != nil {
		return err
	}
	def := change(j.def)
	if c := def.check(); c.err != nil || def == j.def {
		return c.result(op)
	}
	sp.wake(j.bodies[0])
	sp.wake(j.bodies[1])
	sp.unfileJoint(id)
	j.def = def
	sp.fileJoint(id)
	return nil
}

// jointSpeed returns the rate at which what a joint's Motor drives is changing.
func (g *graph) jointSpeed(j *joint) float32 {
	a, b := g.body(j.bodies[0]), g.body(j.bodies[1])
	onA, onB := g.anchors(j)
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
	state := JointState{A: j.def.A, B: j.def.B}
	state.AnchorA, state.AnchorB = w.anchors(j)
	apart := state.AnchorB.Sub(state.AnchorA)
	switch j.def.Kind {
	case PrismaticJoint, WheelJoint:
		state.Position = apart.Dot(w.body(j.bodies[0]).pose.Rot.Apply(j.def.Axis))
	case DistanceJoint:
		state.Position = apart.Len()
	default:
		state.Position = w.jointAngle(j)
	}
	state.Force, state.Torque = w.jointLoad(j)
	return state, nil
}
