// Package kernel holds the vector loops of pathfinding and flocking. Each has a plain Go form that
// gives the same bits.
package kernel

// Landmarks is the number of landmarks: one cache line of distances for each node.
const Landmarks = 16

// Distances is a node's distance from each landmark.
type Distances [Landmarks]int32

// Target describes a goal. For each landmark, a node at distance d is at least Ahead-d and at least
// d-Behind from the goal.
type Target struct{ Ahead, Behind Distances }

func estimateGo(t *Target, d *Distances) (bound int32) {
	for i, distance := range d {
		bound = max(bound, t.Ahead[i]-distance, distance-t.Behind[i])
	}
	return bound
}

// Relax lowers best to what a step of the given length from d gives.
func Relax(best, d *Distances, length int32) {
	for i, distance := range d {
		best[i] = min(best[i], distance+length)
	}
}

// Aim widens t to allow for a goal that is the given length from a node at d.
func Aim(t *Target, d *Distances, length int32) {
	for i, distance := range d {
		t.Ahead[i], t.Behind[i] = min(t.Ahead[i], distance+length), max(t.Behind[i], distance-length)
	}
}

// Estimate returns the best lower bound on the distance from a node to the goal.
func Estimate(t *Target, d *Distances) int32 { return estimateGo(t, d) }
