package jump

import (
	"image"
	"math"

	"github.com/framerail/framerail/ai/internal/frontier"
	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/terrain"
)

const (
	none = -1

	// Each search counts costs up from a base this far below the last one's. So what earlier
	// searches left behind looks dearer than anything, and nothing needs clearing.
	epoch = 1 << 38
)

type visit struct {
	cost    int64 // from the start, plus the search's base
	parent  int32
	bearing uint8 // of arrival
	closed  bool
	atGoal  bool // the node has a jump to the goal
}

// Search is the working memory of one search at a time. The zero value is ready.
type Search struct {
	visits       []visit
	base         int64
	open         frontier.Queue
	first, final []kernel.Jump // of the start, and of the goal
	target       kernel.Target

	// The jumps out of one node that improve on what is known, their ends, and those ends' estimates.
	better         []kernel.Jump
	ends, estimate []int32
}

// Route appends the points of a shortest path between two connected cells, from the goal back to
// the start. Between two of them, the steps may be taken diagonals first, going forward. It also
// returns the work done, in nodes.
func (s *Search) Route(g *Graph, route []image.Point, from, to image.Point) (_ []image.Point, work int) {
	route = append(route, to)
	if elbow := terrain.Elbow(from, to); !g.m.Walkable(from, elbow) || !g.m.Walkable(elbow, to) {
		s.begin(g)
		s.first, s.final = g.scan(s.first[:0], from), g.scan(s.final[:0], to)
		g.marks.aim(&s.target, to, s.final)
		s.markFinal(true)
		var id int32
		for id, work = s.run(g); id != none; id = s.visits[id].parent {
			route = append(route, g.point(id))
		}
		s.markFinal(false)
	}
	return append(route, from), work
}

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

func (s *Search) markFinal(atGoal bool) {
	for _, j := range s.final {
		s.visits[j.To].atGoal = atGoal
	}
}

// run is A*. It returns the last node before the goal: the first to be closed that has a jump there,
// since a jump crosses open ground and so the estimate of such a node is exact.
func (s *Search) run(g *Graph) (last int32, work int) {
	visits := s.visits
	id, cost, jumps, bearings := int32(none), s.base, s.first, uint16(math.MaxUint16)
	for {
		work++
		if n := s.sift(jumps, bearings, cost); n > 0 {
			kernel.Estimate(s.estimate, s.ends, n, g.marks.of, &s.target)
			for i, j := range s.better[:n] {
				v := &visits[j.To]
				v.cost, v.parent, v.bearing, v.closed = cost+int64(j.Length()), id, j.Bearing(), false
				s.open.Push(j.To, v.cost-s.base+int64(s.estimate[i]))
			}
		}
		for id = s.open.Pop(); visits[id].closed; {
			id = s.open.Pop()
		}
		v, n := &visits[id], &g.nodes[id]
		if v.atGoal {
			return id, work
		}
		v.closed = true
		cost, jumps, bearings = v.cost, n.jumps, onward[n.corners&15][v.bearing&15]
	}
}

// sift collects the jumps that have one of the bearings and improve on a known cost. Which those are
// is unpredictable, so it does not branch on it.
func (s *Search) sift(jumps []kernel.Jump, bearings uint16, cost int64) (n int) {
	if size := len(jumps) + kernel.Pad; len(s.better) < size {
		s.better, s.ends, s.estimate = make([]kernel.Jump, 2*size), make([]int32, 2*size), make([]int32, 2*size)
	}
	visits, better := s.visits, s.better
	ends := s.ends[:len(better)]
	for _, j := range jumps {
		better[n], ends[n] = j, j.To
		improves := uint64(cost+int64(j.Length())-visits[j.To].cost) >> 63
		n += int(improves & uint64(bearings>>j.Bearing()))
	}
	return n
}
