package physics

import (
	"errors"

	"github.com/framerail/framerail/stage/geom"
)

// Command is a change to a world, as a plain value that can be emitted,
// recorded and sent. There is one type for all changes, so that they keep their
// order. Each function that makes one stands for a method of [World].
type Command struct {
	Op     Op
	Body   Body
	Joint  Joint
	Vector geom.Vec
	Point  geom.Vec
	Amount float32
	Shape  int // the number of a shape of Body
	Filter Filter

	BodyDef  BodyDef
	JointDef JointDef

	Settings  Settings
	Material  Material
	Explosion Explosion
	Seconds   float32
}

// Op says which change a [Command] makes.
type Op uint8

// The changes, named after the functions that make them.
const (
	OpSpawn Op = iota + 1
	OpDespawn
	OpTeleport
	OpSetVelocity
	OpSetSpin
	OpForce
	OpForceAt
	OpTorque
	OpImpulse
	OpImpulseAt
	OpAngularImpulse
	OpWake
	OpAddShape
	OpRemoveShape
	OpSetFilter
	OpJoin
	OpUnjoin
	OpSetLimit
	OpSetMotor
	OpSetSpring
	OpSetGravity
	OpConfigure
	OpMoveTo
	OpSetShape
	OpSetMaterial
	OpSetLinearMotor
	OpSetTarget
	OpExplode
	OpDropThrough
)

// Spawn is [World.Add]; a stage answers with [Spawned]. Like all that an event
// points to, def.Shapes must not change afterwards.
func Spawn(def BodyDef) Command { return Command{Op: OpSpawn, BodyDef: def} }

// Despawn is [World.Remove].
func Despawn(b Body) Command { return Command{Op: OpDespawn, Body: b} }

// Teleport is [World.SetTransform].
func Teleport(b Body, position geom.Vec, angle float32) Command {
	return Command{Op: OpTeleport, Body: b, Point: position, Amount: angle}
}

// SetVelocity is [World.SetVelocity].
func SetVelocity(b Body, v geom.Vec) Command { return Command{Op: OpSetVelocity, Body: b, Vector: v} }

// SetSpin is [World.SetSpin].
func SetSpin(b Body, spin float32) Command { return Command{Op: OpSetSpin, Body: b, Amount: spin} }

// Force is [World.ApplyForce].
func Force(b Body, force geom.Vec) Command { return Command{Op: OpForce, Body: b, Vector: force} }

// ForceAt is [World.ApplyForceAt].
func ForceAt(b Body, force, point geom.Vec) Command {
	return Command{Op: OpForceAt, Body: b, Vector: force, Point: point}
}

// Torque is [World.ApplyTorque].
func Torque(b Body, torque float32) Command { return Command{Op: OpTorque, Body: b, Amount: torque} }

// Impulse is [World.ApplyImpulse].
func Impulse(b Body, impulse geom.Vec) Command {
	return Command{Op: OpImpulse, Body: b, Vector: impulse}
}

// ImpulseAt is [World.ApplyImpulseAt].
func ImpulseAt(b Body, impulse, point geom.Vec) Command {
	return Command{Op: OpImpulseAt, Body: b, Vector: impulse, Point: point}
}

// AngularImpulse is [World.ApplyAngularImpulse].
func AngularImpulse(b Body, impulse float32) Command {
	return Command{Op: OpAngularImpulse, Body: b, Amount: impulse}
}

// Wake is [World.Wake].
func Wake(b Body) Command { return Command{Op: OpWake, Body: b} }

// AddShape is [World.AddShape].
func AddShape(b Body, s Shape) Command {
	return Command{Op: OpAddShape, Body: b, BodyDef: BodyDef{Shapes: []Shape{s}}}
}

// RemoveShape is [World.RemoveShape].
func RemoveShape(p Part) Command { return Command{Op: OpRemoveShape, Body: p.Body, Shape: p.Shape} }

// SetFilter is [World.SetFilter].
func SetFilter(p Part, filter Filter) Command {
	return Command{Op: OpSetFilter, Body: p.Body, Shape: p.Shape, Filter: filter}
}

// Join is [World.AddJoint]; a stage answers with [Joined].
func Join(def JointDef) Command { return Command{Op: OpJoin, JointDef: def} }

// Unjoin is [World.RemoveJoint].
func Unjoin(j Joint) Command { return Command{Op: OpUnjoin, Joint: j} }

// SetLimit is [World.SetLimit].
func SetLimit(j Joint, limit Limit) Command {
	return Command{Op: OpSetLimit, Joint: j, JointDef: JointDef{Limit: limit}}
}

// SetMotor is [World.SetMotor].
func SetMotor(j Joint, motor Motor) Command {
	return Command{Op: OpSetMotor, Joint: j, JointDef: JointDef{Motor: motor}}
}

// SetSpring is [World.SetSpring].
func SetSpring(j Joint, spring Spring) Command {
	return Command{Op: OpSetSpring, Joint: j, JointDef: JointDef{Spring: spring}}
}

// SetGravity is [World.SetGravity].
func SetGravity(gravity geom.Vec) Command { return Command{Op: OpSetGravity, Vector: gravity} }

// Configure is [World.Configure].
func Configure(b Body, s Settings) Command { return Command{Op: OpConfigure, Body: b, Settings: s} }

// MoveTo is [World.MoveTo].
func MoveTo(b Body, position geom.Vec, angle, seconds float32) Command {
	return Command{Op: OpMoveTo, Body: b, Point: position, Amount: angle, Seconds: seconds}
}

// SetShape is [World.SetShape].
func SetShape(p Part, s Shape) Command {
	return Command{Op: OpSetShape, Body: p.Body, Shape: p.Shape, BodyDef: BodyDef{Shapes: []Shape{s}}}
}

// SetMaterial is [World.SetMaterial].
func SetMaterial(p Part, m Material) Command {
	return Command{Op: OpSetMaterial, Body: p.Body, Shape: p.Shape, Material: m}
}

// SetLinearMotor is [World.SetLinearMotor].
func SetLinearMotor(j Joint, motor LinearMotor) Command {
	return Command{Op: OpSetLinearMotor, Joint: j, JointDef: JointDef{LinearMotor: motor}}
}

// SetTarget is [World.SetTarget].
func SetTarget(j Joint, point geom.Vec) Command {
	return Command{Op: OpSetTarget, Joint: j, Point: point}
}

// Explode is [World.Explode].
func Explode(e Explosion) Command { return Command{Op: OpExplode, Explosion: e} }

// DropThrough is [World.DropThrough].
func DropThrough(b Body) Command { return Command{Op: OpDropThrough, Body: b} }

// Do carries out a command, and returns the body or the joint that it made, if any.
func (w *World) Do(c *Command) (body Body, joint Joint, err error) {
	if (c.Op == OpAddShape || c.Op == OpSetShape) && len(c.BodyDef.Shapes) != 1 {
		return body, joint, errors.New("physics: the command does not hold one shape; make it with AddShape or SetShape")
	}
	switch c.Op {
	case OpSpawn:
		body, err = w.Add(c.BodyDef)
	case OpDespawn:
		err = w.Remove(c.Body)
	case OpTeleport:
		err = w.SetTransform(c.Body, geom.At(c.Point, c.Amount))
	case OpSetVelocity:
		err = w.SetVelocity(c.Body, c.Vector)
	case OpSetSpin:
		err = w.SetSpin(c.Body, c.Amount)
	case OpForce:
		err = w.ApplyForce(c.Body, c.Vector)
	case OpForceAt:
		err = w.ApplyForceAt(c.Body, c.Vector, c.Point)
	case OpTorque:
		err = w.ApplyTorque(c.Body, c.Amount)
	case OpImpulse:
		err = w.ApplyImpulse(c.Body, c.Vector)
	case OpImpulseAt:
		err = w.ApplyImpulseAt(c.Body, c.Vector, c.Point)
	case OpAngularImpulse:
		err = w.ApplyAngularImpulse(c.Body, c.Amount)
	case OpWake:
		err = w.Wake(c.Body)
	case OpAddShape:
		_, err = w.AddShape(c.Body, c.BodyDef.Shapes[0])
	case OpRemoveShape:
		err = w.RemoveShape(Part{c.Body, c.Shape})
	case OpSetFilter:
		err = w.SetFilter(Part{c.Body, c.Shape}, c.Filter)
	case OpJoin:
		joint, err = w.AddJoint(c.JointDef)
	case OpUnjoin:
		err = w.RemoveJoint(c.Joint)
	case OpSetLimit:
		err = w.SetLimit(c.Joint, c.JointDef.Limit)
	case OpSetMotor:
		err = w.SetMotor(c.Joint, c.JointDef.Motor)
	case OpSetSpring:
		err = w.SetSpring(c.Joint, c.JointDef.Spring)
	case OpSetGravity:
		err = w.SetGravity(c.Vector)
	case OpConfigure:
		err = w.Configure(c.Body, c.Settings)
	case OpMoveTo:
		err = w.MoveTo(c.Body, geom.At(c.Point, c.Amount), c.Seconds)
	case OpSetShape:
		err = w.SetShape(Part{c.Body, c.Shape}, c.BodyDef.Shapes[0])
	case OpSetMaterial:
		err = w.SetMaterial(Part{c.Body, c.Shape}, c.Material)
	case OpSetLinearMotor:
		err = w.SetLinearMotor(c.Joint, c.JointDef.LinearMotor)
	case OpSetTarget:
		err = w.SetTarget(c.Joint, c.Point)
	case OpExplode:
		err = w.Explode(c.Explosion)
	case OpDropThrough:
		err = w.DropThrough(c.Body)
	default:
		err = errors.New("physics: the command's Op is unknown; make it with Spawn, Impulse or the like")
	}
	return body, joint, err
}
