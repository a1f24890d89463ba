package jump

import (
	"image"
	"math"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/ai/internal/frontier"
	"github.com/framerail/framerail/ai/internal/kernel"
)

const (
	lanes = kernel.Landmarks
	far   = 1 << 30 // distances stop here, which keeps every sum inside an int32

	mendWork = 1024 // what one change spends on landmarks before leaving the rest to Settle
)

// landmarks holds each node's distance from one landmark per lane; each region has its own.
//
// A search needs only this invariant: in a lane that is not pending, the values at the two ends of
// a link differ by no more than its length. New walls cannot break it, though they blunt the
// estimates. A new short cut can, and leaves the lane pending, unused by searches, until lower values
// have spread from it.
type landmarks struct {
	of      []kernel.Marks        // by node
	queues  [lanes]frontier.Queue // nodes whose neighbours may need lowering
	queued  []uint32              // by node, a bit per lane
	pending uint32
	wear    int // changes since a landmark was last placed
	oldest  int
	seeds   []seed        // scratch of place, by region
	through kernel.Target // scratch of mendLandmarks
}

type seed struct{ node, distance int32 }

func (l *landmarks) reserve(nodes int) {
	l.of, l.queued = make([]kernel.Marks, 0, nodes), make([]uint32, 0, nodes)
}

// add gives a new node its place, and no distances.
func (l *landmarks) add(id int32, p image.Point) {
	if int(id) == len(l.of) {
		l.of, l.queued = append(l.of, kernel.Marks{}), append(l.queued, 0)
	}
	l.of[id].X, l.of[id].Y = int16(p.X), int16(p.Y)
	for lane := range lanes {
		l.of[id].Distance[lane] = far
	}
}

func (l *landmarks) lower(id int32, lane int, distance int32) {
	l.of[id].Distance[lane] = distance
	l.queued[id] |= 1 << lane
	l.queues[lane].Insert(id, int64(distance))
	l.pending |= 1 << lane
}

func (g *Graph) placeLandmarks() {
	// The first landmark is arbitrary, so it is placed again once there are others to be far from.
	for range lanes + 1 {
		g.place()
		g.Settle(math.MaxInt)
	}
}

// place moves each region's oldest landmark to the node farthest from the others.
func (g *Graph) place() {
	l := &g.marks
	lane := l.oldest
	l.oldest, l.wear = (lane+1)%lanes, 0
	l.seeds = slices.Grow(l.seeds[:0], g.regions.Limit())[:g.regions.Limit()]
	clear(l.seeds)
	for id := range g.nodes {
		l.of[id].Distance[lane] = far
		if g.nodes[id].corners != 0 {
			best := &l.seeds[g.regions.Of[g.m.Cell(g.nodes[id].point())]]
			if nearest := slices.Min(l.of[id].Distance[:]) + 1; nearest > best.distance {
				*best = seed{int32(id), nearest}
			}
		}
	}
	for _, s := range l.seeds {
		if s.distance > 0 {
			l.lower(s.node, lane, 0)
		}
	}
}

// mendLandmarks restores the invariant after the given nodes' links have changed.
func (g *Graph) mendLandmarks(changed []int32) {
	l := &g.marks
	for _, id := range changed {
		// The shortest way to a landmark through any neighbour is what Aim calls Ahead.
		kernel.Aim(&l.through, g.links[id], l.of)
		for lane, distance := range l.through.Ahead[:lanes] {
			if distance < l.of[id].Distance[lane] {
				l.lower(id, lane, distance)
			}
		}
	}
	l.wear++
	g.Settle(mendWork)
}

// Settle spends about the given work, counted in nodes, on landmarks that changes have left pending
// or blunt. It returns the work done, which is less than that given only if no more remains.
func (g *Graph) Settle(work int) (done int) {
	l := &g.marks
	for done < work {
		if l.pending == 0 {
			// This rate holds the upkeep to about 64 nodes a change.
			if l.wear <= len(g.nodes)/64 {
				break
			}
			g.place()
			continue
		}
		done += g.spread(bits.TrailingZeros32(l.pending), work-done)
	}
	return done
}

// spread runs Dijkstra's algorithm in one lane, for at most the given work.
func (g *Graph) spread(lane, work int) (done int) {
	l := &g.marks
	queue, bit := &l.queues[lane], uint32(1)<<lane
	for ; done < work && !queue.Empty(); done++ {
		id := queue.Pop()
		if l.queued[id]&bit == 0 {
			continue
		}
		l.queued[id] &^= bit
		here := l.of[id].Distance[lane]
		for _, e := range g.links[id] {
			if distance := here + e.Length(); distance < l.of[e.To].Distance[lane] {
				l.lower(e.To, lane, distance)
			}
		}
	}
	if queue.Empty() {
		l.pending &^= bit
	}
	return done
}

// aim prepares the estimates for a goal with the given links.
func (l *landmarks) aim(t *kernel.Target, goal image.Point, links []kernel.Jump) {
	t.X, t.Y = int32(goal.X), int32(goal.Y)
	kernel.Aim(t, links, l.of)
	for pending := l.pending; pending != 0; pending &= pending - 1 {
		lane := bits.TrailingZeros32(pending)
		t.Ahead[lane], t.Behind[lane] = 0, far
	}
}
