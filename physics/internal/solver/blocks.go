package solver

// The kernel generator reads the structs in this file to learn their layout,
// so run go generate in internal/kernelgen/physics after changing one. Within
// a struct every field has one size, or is an array of two such.

// width is the number of constraints in a block.
const width = 16

type (
	floats  [width]float32
	offsets [width]int32 // in bytes
)

// A block holds constraints of one kind and one colour, a field to a cache line.
type block[T any] struct {
	ends
	data T
}

// ends are a constraint's bodies, A then B.
type ends struct {
	rows                [2]offsets
	invMass, invInertia [2]floats
}

// contact is a manifold of two points, in the world.
type contact struct {
	normal       [2]floats
	arms0, arms1 [2]floats // each point's levers about A and B
	gap, mass    [2]floats // of each point
	impulse      [2]floats
	coupling     floats // the speed at one point from a unit impulse at the other
	peak         floats // the greatest impulse in any push pass

	startGap                          [2]floats
	slideArms                         [2]floats
	slideMass, slideImpulse, friction floats

	approach    [2]floats // each point's speed before the step; negative when closing
	restitution floats
	manifold    offsets
}

// pin holds a point of B on a point of A.
type pin struct {
	impulse, twist          [2]floats // twist is owed to the next warm start
	fromA, fromB, apart     [2]floats
	massXX, massXY, massYY  floats
	between, startA, startB [2]floats
	localA, localB          [2]floats
}

// axis controls one coordinate of B with respect to A.
type axis struct {
	springImpulse, motorImpulse floats
	limitImpulse                [2]floats
	shove, twist                [2]floats // owed to the next warm start
	direction, arms             [2]floats
	position, response, mass    floats
	springRate, springScale     floats

	between, startA, startB, startDirection [2]floats
	localA, localB, localDirection, limit   [2]floats
	angle, angular, radial, locked          floats
	omega, damping, target                  floats
	motorSpeed, maxForce                    floats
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
	jointRate, jointScale, jointPushback       float32
	bounceSpeed, margin                        float32
}
