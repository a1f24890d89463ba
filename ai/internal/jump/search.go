package jump

import (
	"image"
	"math"

	"github.com/framerail/framerail/ai/internal/frontier"
	"github.com/framerail/framerail/ai/internal/kernel"
)

// Each search counts costs up from a base this far below the last one's. So what earlier searches
// left behind looks dearer than anything, and nothing needs clearing.
const epoch = 1 << 38

type visit struct {
	cost     int64 // from the start, plus the search's base
	parent   int32
	arrivals uint8 // the straight directions in which paths of that cost arrive
	closed   bool
}

// Search is the working memory of one search at a time. The zero value is ready.
type Search struct {
	visits  []visit
	base    int64
	open    frontier.Queue
	scanned []kernel.Jump
	target  kernel.Target
	goal    image.Point
	runUp   [4]int // how long a straight run into the goal can be, by half its direction

	// The jumps out of one node that improve on what is known, their ends, and those ends' estimates.
	better         []kernel.Jump
	ends, estimate []int32
}

// Route appends the points of a shortest path between two connected cells, from the goal back to
// the start. Between two of them, going forward, the diagonal steps come first. It also returns the
// work done, in nodes.
func (s *Search) Route(g *Graph, route []image.Point, from, to image.Point) (_ []image.Point, work int) {
	s.goal = to
	for i := range s.runUp {
		s.runUp[i] = g.straightReach(to, 2*i^4)
	}
	route = append(route, to)
	if !s.jumpsToGoal(g, from) {
		s.begin(g)
		s.scanned = g.scanLinks(s.scanned[:0], to)
		g.Landmarks.Aim(&s.target, to, s.scanned)
		s.scanned = g.scanJumps(s.scanned[:0], from, everyWay)
		var id int32
		for id, work = s.run(g); id != none; id = s.visits[id].parent {
			route = append(route, g.nodes[id].point())
		}
	}
	return append(route, from), work
}

// Forget drops the nodes that the search remembers, for a graph that may no longer have them.
func (s *Search) Forget() { clear(s.ends) }

func (s *Search) begin(g *Graph) {
	if len(s.visits) < len(g.nodes) {
		s.visits, s.base = make([]visit, cap(g.nodes)), 0
	}
	if s.base == math.MinInt64/2 {
		clear(s.visits)
		s.base = 0
	}
	s.base -= epoch
	s.open.Reset()
}

// jumpsToGoal reports whether diagonal steps and then straight ones lead from p to the goal.
func (s *Search) jumpsToGoal(g *Graph, p image.Point) bool {
	d := s.goal.Sub(p)
	west, north := d.X>>31&1, d.Y>>31&1
	across, down := max(d.X, -d.X), max(d.Y, -d.Y)
	if across-down > s.runUp[2*west] || down-across > s.runUp[1+2*north] {
		return false
	}
	return g.diagonalReach(p, 4*north+2*(west^north)+1) >= min(across, down)
}

// run is A* from the jumps in s.scanned. It returns the last node before the goal: the first to be
// popped that has a jump there, since a jump crosses open ground and so that node's estimate is exact.
func (s *Search) run(g *Graph) (last int32, work int) {
	visits := s.visits
	id, cost, jumps, ways := int32(none), s.base, s.scanned, uint8(everyWay)
	for ; ; work++ {
		n := s.sift(jumps, ways, cost)
		if n == 1 && len(jumps) <= 2 && !s.jumpsToGoal(g, g.nodes[s.ends[0]].point()) {
			// A corridor offers no choice, so follow it without the queue. Should a cheaper way
			// into it turn up, its nodes open again.
			s.reach(s.better[0], id, cost)
			id = s.ends[0]
		} else {
			if n > 0 {
				kernel.Estimate(s.estimate, s.ends, n, g.Landmarks.Marks, &s.target)
			}
			for i, j := range s.better[:n] {
				s.open.Push(j.To, s.reach(j, id, cost)-s.base+int64(s.estimate[i]))
			}
			for id = s.open.Pop(); visits[id].closed; {
				id = s.open.Pop()
			}
			if s.jumpsToGoal(g, g.nodes[id].point()) {
				return id, work
			}
		}
		v, node := &visits[id], &g.nodes[id]
		v.closed = true
		cost, jumps, ways = v.cost, node.jumps, onward[node.corners&15][v.arrivals&15]
		if node.stale {
			s.scanned = g.scanJumps(s.scanned[:0], node.point(), ways)
			jumps = s.scanned
		}
	}
}

// reach records a jump from a node of the given cost, and returns the cost at its end.
func (s *Search) reach(j kernel.Jump, from int32, cost int64) int64 {
	v := &s.visits[j.To]
	if cost += int64(j.Length()); cost < v.cost {
		v.cost, v.parent, v.arrivals = cost, from, 0
	}
	v.arrivals |= 1 << j.Arrive()
	v.closed = false
	return cost
}

// sift collects the jumps that leave in one of the ways and either improve on a known cost or match
// it from a new side. Which those are is unpredictable, so it does not branch on it.
func (s *Search) sift(jumps []kernel.Jump, ways uint8, cost int64) (n int) {
	if size := len(jumps) + kernel.Pad; len(s.better) < size {
		s.better, s.ends, s.estimate = make([]kernel.Jump, 2*size), make([]int32, 2*size), make([]int32, 2*size)
	}
	visits, better := s.visits, s.better
	ends := s.ends[:len(better)]
	for _, j := range jumps {
		better[n], ends[n] = j, j.To
		v := &visits[j.To]
		newSide := int64(^uint32(v.arrivals) >> j.Arrive() & 1)
		improves := uint64(cost+int64(j.Length())-v.cost-newSide) >> 63
		n += int(improves & (uint64(ways) >> j.Leave()))
	}
	return n
}
