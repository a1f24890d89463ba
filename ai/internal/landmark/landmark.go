// Package landmark keeps each node's distance from a few far-flung nodes, which gives a search lower
// bounds that know about walls (Goldberg and Harrelson, 2005). Each region has its own landmarks.
//
// A lane is one landmark's distances. A search needs only this invariant: in a lane that is not
// pending, the values at the two ends of a link differ by no more than its length. New walls cannot
// break it, though they blunt the bounds. A short cut can, and leaves the lane pending, unused by
// searches, until lower values have spread from it. All upkeep is done in slices of bounded work.
package landmark

import (
	"image"
	"math/bits"

	"github.com/framerail/framerail/ai/internal/frontier"
	"github.com/framerail/framerail/ai/internal/kernel"
)

const (
	lanes = kernel.Landmarks
	far   = 1 << 30 // distances stop here, which keeps every sum inside an int32

	mendWork = 512 // what one change spends before leaving the rest to Settle
)

// Graph is an undirected graph.
type Graph interface {
	// Links returns a node's links, valid until the next call.
	Links(id int32) []kernel.Jump
	// Region returns a small positive number that connected nodes share, or 0 for an unused node.
	Region(id int32) int32
	// Measurer returns a function that lowers distances, which are 0 at the sources and far elsewhere,
	// to those from the nearest source. Several such functions may run at once.
	Measurer() func(sources, distances []int32)
}

// Table holds the distances. Aim and reads of Marks may run at once; the rest need it to themselves.
type Table struct {
	History
	graph   Graph
	through kernel.Target `framerail:"-"` // scratch of Mend
}

// History is all that a table remembers.
type History struct {
	Marks []kernel.Marks // by node

	queues  [lanes]frontier.Queue // nodes whose neighbours may need lowering
	queued  []uint16              // by node, a bit per lane
	pending uint16

	// Changes wear landmarks out, and they are placed anew, oldest first.
	wear    int
	owed    int // placements to come
	oldest  int
	placing bool
	cursor  int    // the next node that the placement looks at
	seeds   []seed // by region
}

type seed struct{ node, rank int32 }

// New returns a table with room for the given number of nodes. PlaceAll or Settle places its landmarks.
func New(g Graph, room int) *Table {
	// The first landmark is arbitrary, so it is placed again once there are others to be far from.
	return &Table{graph: g, History: History{Marks: make([]kernel.Marks, 0, room), queued: make([]uint16, 0, room), owed: lanes + 1}}
}

// Add notes a new node, whose id is the next one or was used before.
func (t *Table) Add(id int32, p image.Point) {
	if int(id) == len(t.Marks) {
		t.Marks, t.queued = append(t.Marks, kernel.Marks{}), append(t.queued, 0)
	}
	t.Marks[id].X, t.Marks[id].Y = int16(p.X), int16(p.Y)
	for lane := range lanes {
		t.Marks[id].Distance[lane] = far
	}
}

// Aim prepares the bounds for a goal with the given links.
func (t *Table) Aim(target *kernel.Target, goal image.Point, links []kernel.Jump) {
	target.X, target.Y = int32(goal.X), int32(goal.Y)
	kernel.Aim(target, links, t.Marks)
	for pending := t.pending; pending != 0; pending &= pending - 1 {
		lane := bits.TrailingZeros16(pending)
		target.Ahead[lane], target.Behind[lane] = 0, far
	}
}

// Mend restores the invariant after a change, given both ends of every link that changed.
func (t *Table) Mend(changed []int32) {
	for _, id := range changed {
		// The shortest way to a landmark through any neighbour is what Aim calls Ahead.
		kernel.Aim(&t.through, t.graph.Links(id), t.Marks)
		for lane, distance := range t.through.Ahead[:lanes] {
			if distance < t.Marks[id].Distance[lane] {
				t.lower(id, lane, distance)
			}
		}
	}
	// This rate holds the cost of replacing landmarks to about 64 nodes a change.
	if t.wear++; t.wear > len(t.Marks)/64 {
		t.wear, t.owed = 0, min(t.owed+1, lanes+1)
	}
	t.Settle(mendWork)
}

// Settle spends about the given work, counted in nodes, on upkeep. It returns the work done, which
// is less than that given only if no more remains.
func (t *Table) Settle(work int) (done int) {
	for done < work {
		switch {
		case t.placing:
			done += t.place(work - done)
		case t.pending != 0:
			done += t.spread(bits.TrailingZeros16(t.pending), work-done)
		case t.owed > 0:
			t.owed--
			t.placing, t.cursor, t.seeds, t.pending = true, 0, t.seeds[:0], 1<<t.oldest
		default:
			return done
		}
	}
	return done
}

// place wipes the oldest lane, and restarts it from the node of each region that is farthest from
// the other landmarks. It does at most the given work.
func (t *Table) place(work int) (done int) {
	const nodesPerWork = 4
	for ; done/nodesPerWork < work && t.cursor < len(t.Marks); done, t.cursor = done+1, t.cursor+1 {
		distances := &t.Marks[t.cursor].Distance
		distances[t.oldest] = far
		if region := t.graph.Region(int32(t.cursor)); region != 0 {
			for int(region) >= len(t.seeds) {
				t.seeds = append(t.seeds, seed{})
			}
			if rank := rankOf(distances); rank > t.seeds[region].rank {
				t.seeds[region] = seed{int32(t.cursor), rank}
			}
		}
	}
	if t.cursor == len(t.Marks) {
		for _, s := range t.seeds {
			if s.rank > 0 {
				t.lower(s.node, t.oldest, 0)
			}
		}
		t.placing, t.oldest = false, (t.oldest+1)%lanes
	}
	return done / nodesPerWork
}

func rankOf(distances *[lanes]int32) int32 {
	nearest, total, count := int32(far), int64(0), 0
	for _, distance := range distances {
		if distance < far {
			nearest, total, count = min(nearest, distance), total+int64(distance), count+1
		}
	}
	return remoteness(nearest, total, count)
}

// spread runs Dijkstra's algorithm in one lane, for at most the given work.
func (t *Table) spread(lane, work int) (done int) {
	queue, bit := &t.queues[lane], uint16(1)<<lane
	for ; done < work && !queue.Empty(); done++ {
		id := queue.Pop()
		if t.queued[id]&bit == 0 {
			continue
		}
		t.queued[id] &^= bit
		here := t.Marks[id].Distance[lane]
		for _, link := range t.graph.Links(id) {
			if distance := here + link.Length(); distance < t.Marks[link.To].Distance[lane] {
				t.lower(link.To, lane, distance)
			}
		}
	}
	if queue.Empty() {
		t.pending &^= bit
	}
	return done
}

func (t *Table) lower(id int32, lane int, distance int32) {
	t.Marks[id].Distance[lane] = distance
	t.queued[id] |= 1 << lane
	t.queues[lane].Insert(id, int64(distance))
	t.pending |= 1 << lane
}
