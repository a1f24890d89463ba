// Package kernel holds the vector loops of pathfinding and flocking, and the layouts that they read.
// internal/kernelgen/ai generates the loops, and repeats these layouts.
package kernel

// Landmarks is the number of landmarks: as many as leave a node's Marks in one cache line.
const Landmarks = 15

// Pad is how many elements past the end of its lists Estimate may touch.
const Pad = 16

// Marks is all that an estimate needs to know of a node.
type Marks struct {
	Distance [Landmarks]int32
	X, Y     int16
}

// Jump is an edge of a graph.
type Jump struct {
	To     int32
	packed uint32
}

// NewJump returns a jump that leaves in one of eight directions, and arrives in one of four.
func NewJump(to int32, length, leave, arrive int) Jump {
	return Jump{to, uint32(length<<5 | arrive<<3 | leave)}
}

// Length returns the length of j.
func (j Jump) Length() int32 { return int32(j.packed >> 5) }

// Leave returns the direction of the first step, from 0 to 7.
func (j Jump) Leave() uint32 { return j.packed & 7 }

// Arrive returns half the direction of the last step, from 0 to 3.
func (j Jump) Arrive() uint32 { return j.packed >> 3 & 3 }

// Target describes a goal. For each landmark, a node at distance d is at least Ahead-d and at least
// d-Behind from the goal.
type Target struct {
	Ahead, Behind [Landmarks + 1]int32
	X, Y          int32
}

// Aim sets t's bounds for a goal with the given jumps. With d for the distances from a landmark, a
// path that ends by a jump of length c from node n is at least d(n)+c-d(start) long, and at least
// d(start)-d(n)+c.
func Aim(t *Target, jumps []Jump, marks []Marks) { aim(t, jumps, len(jumps), marks) }

// Estimate sets out[i] to a lower bound on the distance from node ids[i] to the target, for i below
// n. Both lists need Pad more elements, and every id in them must be a node.
func Estimate(out, ids []int32, n int, marks []Marks, t *Target) { estimate(out, ids, n, marks, t) }
