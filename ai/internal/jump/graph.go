// Package jump finds shortest paths on a uniform grid by jump-point search with stored jumps.
//
// The jump points are the cells at obstacles' tips, and the jumps between them form the subgoal
// graph of Uras, Koenig and Hernández (2013). A search links its ends to that graph, prunes jumps by
// the bearing of arrival, and is steered by distances from landmarks (Goldberg and Harrelson, 2005).
// A changed cell redoes only the jumps that cross it.
//
// Searches only read a Graph. Change and Settle need it to themselves.
package jump

import (
	"image"
	"slices"

	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/region"
	"github.com/framerail/framerail/ai/internal/terrain"
)

type node struct {
	jumps   []kernel.Jump
	corners uint8 // bit i: an obstacle's tip lies in direction 2i+1; 0 marks a free slot
}

// Graph is the index of a map.
type Graph struct {
	m       *terrain.Map
	regions *region.Labels
	boards  [4]board
	corners []uint8 // by cell, as in node
	nodeAt  []int32 // by cell; valid where corners is not 0
	nodes   []node
	free    []int32
	marks   landmarks

	scanned []kernel.Jump // scratch of Change
	touched []int32       // likewise
}

// New indexes m.
func New(m *terrain.Map) *Graph {
	g := &Graph{
		m: m, regions: region.New(m), boards: newBoards(m),
		corners: make([]uint8, len(m.Cost)), nodeAt: make([]int32, len(m.Cost)),
	}
	count := 0
	for cell := range m.Cost {
		if m.Corners(int32(cell)) != 0 {
			count++
		}
	}
	g.nodes = make([]node, 0, count+count/16)
	g.marks.reserve(cap(g.nodes))
	for y := -1; y <= m.Size.Y; y++ {
		for x := -1; x <= m.Size.X; x++ {
			p := image.Pt(x, y)
			if cell := m.Cell(p); m.Cost[cell] == 0 || m.Corners(cell) != 0 {
				g.classify(p)
			}
		}
	}
	// One block holds all the jumps, so that neighbours share cache lines.
	var all []kernel.Jump
	ends := make([]int, len(g.nodes))
	for id := range g.nodes {
		all = g.scan(all, g.point(int32(id)))
		ends[id] = len(all)
	}
	all = slices.Clone(all)
	start := 0
	for id, end := range ends {
		g.nodes[id].jumps, start = all[start:end:end], end
	}
	g.placeLandmarks()
	return g
}

func (g *Graph) point(id int32) image.Point {
	return image.Pt(int(g.marks.of[id].X), int(g.marks.of[id].Y))
}

// Connected reports whether a path joins two open cells.
func (g *Graph) Connected(a, b int32) bool { return g.regions.Of[a] == g.regions.Of[b] }

// Change blocks the open cell p, or opens the blocked one, in both the map and its index.
func (g *Graph) Change(p image.Point, cost uint8) {
	cell := g.m.Cell(p)
	g.touched = g.touched[:0]
	g.touchAround(p)
	g.m.Set(cell, cost)
	if cost == 0 {
		g.regions.Closed(cell)
	} else {
		g.regions.Opened(cell)
	}
	for _, step := range block {
		g.classify(p.Add(step))
	}
	g.touchAround(p)
	slices.Sort(g.touched)
	g.touched = slices.Compact(g.touched)
	for _, id := range g.touched {
		if n := &g.nodes[id]; n.corners != 0 {
			n.jumps = g.scan(n.jumps[:0], g.point(id))
		}
	}
	g.mendLandmarks(g.touched)
}

// block is a cell and its neighbours: all whose moves or corners depend on that cell.
var block = append([]image.Point{{}}, terrain.Steps[:]...)

// touchAround notes the ends of every jump that crosses the block round p. A cell that a jump
// crosses has a jump of its own to either end.
func (g *Graph) touchAround(p image.Point) {
	for _, step := range block {
		q := p.Add(step)
		cell := g.m.Cell(q)
		if g.m.Cost[cell] == 0 {
			continue
		}
		if g.corners[cell] != 0 {
			g.touched = append(g.touched, g.nodeAt[cell])
		}
		g.scanned = g.scan(g.scanned[:0], q)
		for _, e := range g.scanned {
			g.touched = append(g.touched, e.To)
		}
	}
}

// classify brings p's node and its bits on the boards into line with the map.
func (g *Graph) classify(p image.Point) {
	cell := g.m.Cell(p)
	tips := g.m.Corners(cell)
	corners := tips>>1&1 | tips>>2&2 | tips>>3&4 | tips>>4&8
	switch was := g.corners[cell]; {
	case was == 0 && corners != 0:
		g.nodeAt[cell] = g.newNode(p)
		g.nodes[g.nodeAt[cell]].corners = corners
	case was != 0:
		n := &g.nodes[g.nodeAt[cell]]
		if n.corners = corners; corners == 0 {
			n.jumps = n.jumps[:0]
			g.free = append(g.free, g.nodeAt[cell])
		}
	}
	g.corners[cell] = corners
	for i := range g.boards {
		g.boards[i].set(p, corners != 0 || g.m.Cost[cell] == 0)
	}
}

func (g *Graph) newNode(p image.Point) int32 {
	id := int32(len(g.nodes))
	if n := len(g.free) - 1; n >= 0 {
		id, g.free = g.free[n], g.free[:n]
	} else {
		g.nodes = append(g.nodes, node{})
	}
	g.marks.add(id, p)
	return id
}
