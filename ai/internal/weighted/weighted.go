// Package weighted finds cheapest paths on a weighted grid, by A* from cell to cell under landmarks.
// Costs are doubled, as in Map.StepCost.
package weighted

import (
	"image"
	"math/bits"

	"github.com/framerail/framerail/ai/internal/frontier"
	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/landmark"
	"github.com/framerail/framerail/ai/internal/region"
	"github.com/framerail/framerail/ai/internal/terrain"
)

// Graph is a map whose every cell is a node. Searches only read it.
type Graph struct {
	Landmarks *landmark.Table

	m       *terrain.Map
	regions *region.Labels
	links   [8]kernel.Jump
}

// New returns the graph of m. Its landmarks are placed as they settle.
func New(m *terrain.Map, regions *region.Labels) *Graph {
	g := &Graph{m: m, regions: regions}
	g.Landmarks = landmark.New(g, len(m.Cost))
	for cell := range int32(len(m.Cost)) {
		g.Landmarks.Add(cell, m.Point(cell))
	}
	return g
}

// Region implements landmark.Graph.
func (g *Graph) Region(cell int32) int32 { return g.regions.Of[cell] }

// Links implements landmark.Graph.
func (g *Graph) Links(cell int32) []kernel.Jump {
	n := 0
	for moves := g.m.Moves[cell]; moves != 0; moves &= moves - 1 {
		d := bits.TrailingZeros8(moves) & 7
		next := cell + g.m.Offset[d]
		g.links[n&7] = kernel.NewJump(next, int(g.m.StepCost(cell, next, d)), 0, 0)
		n++
	}
	return g.links[:n]
}

// Changed follows a change that the map has made to a cell.
func (g *Graph) Changed(cell int32) {
	block := [9]int32{8: cell}
	for d, offset := range g.m.Offset {
		block[d] = cell + offset
	}
	g.Landmarks.Mend(block[:])
}

// Search is the working memory of one search at a time. The zero value is ready.
type Search struct {
	visits []visit
	number uint32
	open   frontier.Queue
	target kernel.Target

	ends, estimate [8 + kernel.Pad]int32 // the neighbours that one cell improves
}

type visit struct {
	cost    int64  // from the start; -1 once closed
	search  uint32 // the other fields hold only if this is the current search
	arrival uint8  // direction
}

// Route appends the cells of a cheapest path between two connected points, goal first, and returns
// how many cells it expanded.
func (s *Search) Route(g *Graph, route []image.Point, from, to image.Point) (_ []image.Point, work int) {
	m, marks := g.m, g.Landmarks.Marks
	if s.number++; s.number == 0 || s.visits == nil {
		s.visits, s.number = make([]visit, len(m.Cost)), 1
	}
	start, goal := m.Cell(from), m.Cell(to)
	g.Landmarks.Aim(&s.target, to, []kernel.Jump{kernel.NewJump(goal, 0, 0, 0)})
	s.visits[start] = visit{search: s.number}
	s.open.Reset()
	for cell := start; cell != goal; cell = s.open.Pop() {
		if s.visits[cell].cost < 0 {
			continue
		}
		work++
		n := s.expand(m, cell)
		kernel.Estimate(s.estimate[:], s.ends[:], n, marks, &s.target)
		for i, next := range s.ends[:n] {
			// The kernel's own octile bound is not doubled.
			octile := 2 * terrain.Octile(int(marks[next].X)-to.X, int(marks[next].Y)-to.Y)
			s.open.Push(next, s.visits[next].cost+max(int64(s.estimate[i]), int64(octile)))
		}
	}
	for cell := goal; cell != start; cell -= m.Offset[s.visits[cell].arrival] {
		route = append(route, image.Pt(int(marks[cell].X), int(marks[cell].Y)))
	}
	return append(route, from), work
}

// expand closes a cell, and lists in s.ends the neighbours to which it is the best way so far.
func (s *Search) expand(m *terrain.Map, cell int32) (n int) {
	cost := s.visits[cell].cost
	s.visits[cell].cost = -1
	for moves := m.Moves[cell]; moves != 0; moves &= moves - 1 {
		d := bits.TrailingZeros8(moves) & 7
		next := cell + m.Offset[d]
		through := cost + m.StepCost(cell, next, d)
		if v := &s.visits[next]; v.search != s.number || through < v.cost {
			*v, s.ends[n] = visit{through, s.number, uint8(d)}, next
			n++
		}
	}
	return n
}
