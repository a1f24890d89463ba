// Package weighted finds cheapest paths on a weighted grid, by A* from cell to cell under landmarks.
// Costs are doubled, as in Map.StepCost.
package weighted

import (
	"image"
	"math"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/ai/internal/flood"
	"github.com/framerail/framerail/ai/internal/frontier"
	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/landmark"
	"github.com/framerail/framerail/ai/internal/region"
	"github.com/framerail/framerail/ai/internal/terrain"
)

// Graph is a map whose every cell is a node. Searches only read it.
type Graph struct {
	Landmarks *landmark.Table // nil on a map too large for them

	m       *terrain.Map
	regions *region.Labels
	links   [8]kernel.Jump `framerail:"-"`
}

// New returns the graph of m. Its landmarks are placed as they settle, unless it has more than most cells.
func New(m *terrain.Map, regions *region.Labels, most int) *Graph {
	g := &Graph{m: m, regions: regions}
	if m.Size.X*m.Size.Y > most {
		return g
	}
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

// Measurer implements landmark.Graph.
func (g *Graph) Measurer() func(sources, distances []int32) {
	var field flood.Field
	return func(sources, distances []int32) {
		field.Fill(g.m, sources, false)
		for cell, cost := range field.Cost {
			distances[cell] = int32(min(cost, int64(distances[cell])))
		}
	}
}

// Changed follows a change that the map has made to a cell.
func (g *Graph) Changed(cell int32) {
	if g.Landmarks == nil {
		return
	}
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
	cost   int64  // from the start; -1 once closed
	search uint32 // the other fields hold only if this is the current search
	back   uint8  // the direction to the cell before
}

// Route appends the ends and turns of a cheapest path between two connected points, goal first, and returns
// how many cells it expanded.
func (s *Search) Route(g *Graph, route []image.Point, from, to image.Point) (_ []image.Point, work int) {
	m := g.m
	var marks []kernel.Marks
	longestRun := int64(32 * terrain.Straight) // on a map that large, most of a long run is wasted
	if g.Landmarks != nil {
		marks, longestRun = g.Landmarks.Marks, math.MaxInt64
	}
	if s.number++; s.number == 0 || len(s.visits) != len(m.Cost) {
		*s = Search{visits: make([]visit, len(m.Cost)), number: 1}
	}
	start, goal := m.Cell(from), m.Cell(to)
	backward := marks != nil && leadsAway(&marks[start], &marks[goal])
	if backward {
		start, goal, to = goal, start, from
	}
	if marks != nil {
		g.Landmarks.Aim(&s.target, to, []kernel.Jump{kernel.NewJump(goal, 0, 0, 0)})
	}
	s.visits[start] = visit{search: s.number, back: terrain.Start}
	s.open.Reset()
	for cell := start; cell != goal; cell = s.open.Pop() {
		if s.visits[cell].cost < 0 {
			continue
		}
		work++
		n := s.expand(m, cell, goal, longestRun)
		if n == 0 || marks == nil {
			for _, next := range s.ends[:n] {
				way := m.Point(next).Sub(to)
				s.open.Push(next, s.visits[next].cost+2*int64(terrain.Octile(way.X, way.Y)))
			}
			continue
		}
		kernel.Estimate(s.estimate[:], s.ends[:], n, marks, &s.target)
		for i, next := range s.ends[:n] {
			// The kernel's own octile bound is not doubled.
			octile := 2 * terrain.Octile(int(marks[next].X)-to.X, int(marks[next].Y)-to.Y)
			s.open.Push(next, s.visits[next].cost+max(int64(s.estimate[i]), int64(octile)))
		}
	}
	first := len(route)
	route = append(route, to)
	for cell := goal; cell != start; {
		back := s.visits[cell].back
		cell, to = cell+m.Offset[back], to.Add(terrain.Steps[back])
		if s.visits[cell].back != back {
			route = append(route, to)
		}
	}
	if backward {
		slices.Reverse(route[first:])
	}
	return route, work
}

// leadsAway reports whether the landmark that best bounds a path lies behind its start. One beyond
// the goal keeps a search much narrower, so the path is then better sought from its other end.
func leadsAway(start, goal *kernel.Marks) bool {
	var toward, away int32
	for lane, distance := range start.Distance {
		toward, away = max(toward, distance-goal.Distance[lane]), max(away, goal.Distance[lane]-distance)
	}
	return away > toward
}

// expand closes a cell, and lists in s.ends the cells to which it is the best way so far.
func (s *Search) expand(m *terrain.Map, cell, goal int32, longestRun int64) (n int) {
	visits, number := s.visits, s.number
	cost, moves := visits[cell].cost, m.MovesAfter(cell, visits[cell].back)
	visits[cell].cost = -1
	for ; moves != 0; moves &= moves - 1 {
		d := bits.TrailingZeros8(moves) & 7
		next, back := cell+m.Offset[d], uint8(d^4)
		step := m.StepCost(cell, next, d)
		// A run over even ground offers no choice, so follow it without the queue.
		for through := cost + step; visits[next].search != number || through < visits[next].cost; through += step {
			visits[next] = visit{through, number, back}
			onward := m.MovesAfter(next, back)
			if next == goal || onward&^(1<<d) != 0 || through-cost > longestRun {
				s.ends[n] = next
				n++
				break
			}
			if onward == 0 {
				break
			}
			next += m.Offset[d]
		}
	}
	return n
}
