package jump

import (
	"image"
	"math"

	"github.com/framerail/framerail/ai/internal/frontier"
	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/terrain"
)

const (
	none   = -1
	closed = -1 // as a cost: below any that could replace it
)

type visit struct {
	cost     int64 // from the start
	estimate int32 // to the goal
	toGoal   int32 // the length of a jump to the goal, or 0
	parent   int32
	search   uint32 // the other fields hold only if this is the current search
	bearing  uint8  // of arrival
}

// Search is the working memory of one search at a time. The zero value is ready.
type Search struct {
	visits []visit
	number uint32
	open   frontier.Queue
	links  []edge
	target kernel.Target
	goal   image.Point
}

// Route appends the points of a shortest path between two connected cells, from the goal back to
// the start. Between two of them, the steps may be taken diagonals first, going forward. It also
// returns the work done, in nodes.
func (s *Search) Route(g *Graph, route []image.Point, from, to image.Point) (_ []image.Point, work int) {
	route = append(route, to)
	if elbow := terrain.Elbow(from, to); !g.m.Walkable(from, elbow) || !g.m.Walkable(elbow, to) {
		s.begin(g, to)
		s.links = g.scan(s.links[:0], from)
		var id int32
		for id, work = s.run(g); id != none; id = s.visits[id].parent {
			route = append(route, g.nodes[id].point())
		}
	}
	return append(route, from), work
}

func (s *Search) begin(g *Graph, goal image.Point) {
	if s.number++; s.number == 0 || len(s.visits) < len(g.nodes) {
		s.visits, s.number = make([]visit, cap(g.nodes)), 1
	}
	s.open.Reset()
	s.goal = goal
	s.links = g.scan(s.links[:0], goal)
	g.marks.aim(&s.target, s.links)
	for _, e := range s.links {
		// The jump crosses open ground, so its length is the exact distance.
		length := int32(e.length())
		s.visits[e.to] = visit{cost: math.MaxInt64, estimate: length, toGoal: length, search: s.number}
	}
}

// run is A* from the jumps in s.links. It returns the last node before the goal.
func (s *Search) run(g *Graph) (last int32, work int) {
	visits, nodes, distance := s.visits, g.nodes, g.marks.distance
	id, cost, edges, bearings := int32(none), int64(0), s.links, uint16(math.MaxUint16)
	for {
		work++
		for _, e := range edges {
			if bearings>>e.bearing()&1 == 0 {
				continue
			}
			v, through := &visits[e.to], cost+e.length()
			if v.search != s.number {
				n := &nodes[e.to]
				octile := terrain.Octile(int(n.x)-s.goal.X, int(n.y)-s.goal.Y)
				v.estimate = max(int32(octile), kernel.Estimate(&s.target, &distance[e.to]))
				v.search, v.toGoal = s.number, 0
			} else if through >= v.cost {
				continue
			}
			v.cost, v.parent, v.bearing = through, id, e.bearing()
			s.open.Push(e.to, through+int64(v.estimate))
		}
		for id = s.open.Pop(); visits[id].cost == closed; {
			id = s.open.Pop()
		}
		v, n := &visits[id], &nodes[id]
		if v.toGoal != 0 {
			return id, work
		}
		cost, edges, bearings = v.cost, n.edges, onward[n.corners&15][v.bearing&15]
		v.cost = closed
	}
}
