package ai

import (
	"image"
	"math/bits"

	"github.com/framerail/framerail/ai/internal/frontier"
	"github.com/framerail/framerail/ai/internal/terrain"
)

// cellSearch is A* from cell to cell, for weighted grids. Costs are doubled, as in Map.StepCost.
type cellSearch struct {
	visits []cellVisit // made on first use
	number uint32
	open   frontier.Queue
}

type cellVisit struct {
	cost    int64  // from the start; -1 once closed
	search  uint32 // the other fields hold only if this is the current search
	arrival uint8  // direction
}

// route appends the cells of a cheapest path between two connected points, goal first, and returns
// how many cells it expanded.
func (s *cellSearch) route(m *terrain.Map, route []image.Point, from, to image.Point) (_ []image.Point, work int) {
	if s.number++; s.number == 0 || s.visits == nil {
		s.visits, s.number = make([]cellVisit, len(m.Cost)), 1
	}
	start, goal := m.Cell(from), m.Cell(to)
	s.visits[start] = cellVisit{search: s.number}
	s.open.Reset()
	for cell := start; cell != goal; cell = s.open.Pop() {
		cost := s.visits[cell].cost
		if cost < 0 {
			continue
		}
		s.visits[cell].cost = -1
		work++
		offset := m.Point(cell).Sub(to)
		for moves := m.Moves[cell]; moves != 0; moves &= moves - 1 {
			d := bits.TrailingZeros8(moves) & 7
			next := cell + m.Offset[d]
			through := cost + m.StepCost(cell, next, d)
			if v := &s.visits[next]; v.search != s.number || through < v.cost {
				*v = cellVisit{through, s.number, uint8(d)}
				left := offset.Add(terrain.Steps[d])
				s.open.Push(next, through+2*int64(terrain.Octile(left.X, left.Y)))
			}
		}
	}
	for cell := goal; cell != start; cell -= m.Offset[s.visits[cell].arrival] {
		route = append(route, m.Point(cell))
	}
	return append(route, from), work
}
