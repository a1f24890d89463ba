package solver

// The kernel generator reads the structs in this file to learn their layout,
// so run go generate in internal/kernelgen/physics after changing one. Within
// a struct every field has one size, is an array of two such, or is embedded.

// width is the number of constraints in a block.
const width = 16

type (
	floats  [width]float32
	offsets [width]int32 // in bytes
)

// A block holds constraints of one kind and one colour, a field to a cache line.
// Its work is filled anew by every step, so a copy leaves it out.
type block[Data, Work any] struct {
	ends
	data Data
	work Work
}

// ends are a constraint's bodies, A then B.
type ends struct {
	rows                [2]offsets
	invMass, invInertia [2]floats
}

// contact is a manifold of two points.
type contact struct {
	manifold                  offsets
	rollImpulse, slideImpulse floats
	impulse                   [2]floats
}

type contactWork struct {
	normal       [2]floats
	arms0, arms1 [2]floats // each point's levers about A and B
	gap, mass    [2]floats // of each point
	coupling     floats    // the speed at one point from a unit impulse at the other
	peak         floats    // the greatest impulse in any relax pass

	startGap                      [2]floats
	slideArms                     [2]floats
	slideMass, friction, conveyor floats

	approach             [2]floats // each point's speed before the step; negative when closing
	restitution, rolling floats
}

// anchors are the places that a joint holds, and the spring that stands for being rigid.
type anchors struct {
	localA, localB           [2]floats
	rigidOmega, rigidDamping floats
}

type anchorsWork struct {
	between, startA, startB [2]floats
	rigidRate, rigidScale   floats
}

// pin holds a point of B on a point of A.
type pin struct {
	anchors
	impulse [2]floats
}

type pinWork struct {
	anchorsWork
	fromA, fromB, apart    [2]floats
	massXX, massXY, massYY floats
}

// tow is a pin of limited strength, with a motor.
type tow struct {
	pin
	motorImpulse, localVelocity [2]floats
	springForce, motorForce     floats
}

type towWork struct {
	pinWork
	velocity [2]floats
}

// control is the spring, motor and limits on one coordinate.
type control struct {
	springImpulse, motorImpulse         floats
	limitImpulse, limit                 [2]floats
	locked                              floats
	omega, damping, target, springForce floats
	motorSpeed, motorForce, topSpeed    floats
	reference                           [2]floats // B's rotation from A's at an angle of 0
	angle                               floats    // as last measured, for its whole turns
}

type controlWork struct {
	startAngle, position    floats
	springRate, springScale floats
}

// hinge is a pin with a control on the angle. The two are solved as one, so neither undoes the other.
type hinge struct {
	pin
	control
}

type hingeWork struct {
	pinWork
	controlWork
}

// axis controls one coordinate of B with respect to A.
type axis struct {
	anchors
	control
	localDirection  [2]floats
	angular, radial floats
}

type axisWork struct {
	anchorsWork
	controlWork
	startDirection, direction, arms [2]floats
	response, mass                  floats
}

// watch is not a constraint, so its block has no ends.
type watch struct {
	rows          [2]offsets
	place, turn   [2]floats // B's pose in A's when the watch was last due
	reach, budget floats
}

// shared is what every kernel of a step reads.
type shared struct {
	arrays
	tuning
}

type arrays struct {
	vel, free, moved *Row
	pose             *pose
	manifolds        *Manifold
}

type tuning struct {
	h, invH                                    float32 // the substep
	contactRate, contactScale, contactPushback float32
	wallDepth, jointOmega                      float32
	bounceSpeed, margin                        float32
}
