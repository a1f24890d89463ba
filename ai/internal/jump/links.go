package jump

import (
	"image"
	"slices"

	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/terrain"
)

// scanLinks appends a link from the open cell p to each node that it reaches by its straight and
// diagonal steps in any order, with no wall or other node on the way.
//
// Links make the subgoal graph of Uras, Koenig and Hernández (2013). Unlike jumps they are symmetric
// and give the true distance between any two nodes, which is what landmarks need.
func (g *Graph) scanLinks(links []kernel.Jump, p image.Point) []kernel.Jump {
	m, from := g.m, g.m.Cell(p)
	var reach [8]int // cells that are neither wall nor node, in each direction
	for d := range reach {
		if b := &g.straightNodes[d/2]; d&1 == 0 {
			reach[d] = b.run(b.index(p) + 1)
		} else {
			b = &g.diagonalNodes[d/2]
			reach[d] = min(b.run(b.index(p)+1), g.diagonalReach(p, d))
		}
		if last := from + int32(reach[d])*m.Offset[d]; m.Moves[last]>>d&1 != 0 {
			links = append(links, kernel.NewJump(g.nodeAt[last+m.Offset[d]], (reach[d]+1)*int(terrain.StepLength[d&1]), 0, 0))
		}
	}
	for octant := range reach {
		straight, diagonal := (octant+1)&6, octant|1
		b, limit, last, n := &g.straightNodes[straight/2], reach[straight], reach[diagonal], len(links)
		links = slices.Grow(links, last)[:n+last]
		bit, bitStep := b.index(p)+1, b.stride(diagonal)
		cellStep, runStep := int(m.Offset[diagonal]), int(m.Offset[straight])
		for i := 1; i <= last && limit > 0; i++ {
			// A node counts only if it is nearer than whatever ended the runs before.
			run := b.run(bit + i*bitStep)
			to := g.nodeAt[int(from)+i*cellStep+(run+1)*runStep]
			links[n] = kernel.NewJump(to, i*terrain.Diagonal+(run+1)*terrain.Straight, 0, 0)
			n += int(uint32(^to&int32(run-limit)) >> 31)
			limit = min(limit, run)
		}
		links = links[:n]
	}
	return links
}

// linkedOverBlock appends both ends of every link that crosses the block round p. A cell that a link
// crosses has a link of its own to each.
func (g *Graph) linkedOverBlock(ids []int32, p image.Point) []int32 {
	for _, step := range block {
		cell := g.m.Cell(p.Add(step))
		if g.m.Cost[cell] == 0 {
			continue
		}
		if id := g.nodeAt[cell]; id != none {
			ids = append(ids, id)
		}
		g.scanned = g.scanLinks(g.scanned[:0], p.Add(step))
		for _, link := range g.scanned {
			ids = append(ids, link.To)
		}
	}
	return ids
}
