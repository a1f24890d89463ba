package jump

import (
	"image"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/terrain"
)

// Of the shortest paths between two cells, jump-point search keeps those that take diagonal steps as
// early as they can. Such a path leaves a straight run only just past an obstacle's tip, and only
// round that tip. A jump is the stretch between two such places: diagonal steps, then straight ones.

const everyWay = 0xff

// onward gives the directions in which a path can leave a node, from the node's corners and a mask
// of the straight directions (bit d/2) in which paths arrive. It is 0 where none can turn.
var onward = func() (table [16][16]uint8) {
	for corners := range table {
		for arrivals := range 16 {
			for way := range 4 {
				if arrivals>>way&1 == 0 {
					continue
				}
				if corners>>((way+1)&3)&1 != 0 {
					table[corners][arrivals] |= bits.RotateLeft8(0b111, 2*way)
				}
				if corners>>((way+2)&3)&1 != 0 {
					table[corners][arrivals] |= bits.RotateLeft8(0b111, 2*way-2)
				}
			}
		}
	}
	return table
}()

// scanJumps appends the jumps that leave the open cell p in the given directions.
func (g *Graph) scanJumps(jumps []kernel.Jump, p image.Point, directions uint8) []kernel.Jump {
	from := g.m.Cell(p)
	for directions &= g.m.Moves[from]; directions != 0; directions &= directions - 1 {
		if d := bits.TrailingZeros8(directions); d&1 == 0 {
			jumps = g.sweep(jumps, p, d, d, 0, 0)
		} else {
			steps := g.diagonalReach(p, d)
			jumps = g.sweep(g.sweep(jumps, p, d, d-1, 1, steps), p, d, (d+1)&7, 1, steps)
		}
	}
	return jumps
}

// sweep appends the jumps that take first to last steps in one direction, then run in a straight one.
func (g *Graph) sweep(jumps []kernel.Jump, p image.Point, leave, straight, first, last int) []kernel.Jump {
	b, m, n := &g.turns[straight/2], g.m, len(jumps)
	jumps = slices.Grow(jumps, last+1)[:n+last+1]
	bit, bitStep := b.index(p)+1, b.stride(leave)
	cell, cellStep, runStep := int(m.Cell(p)), int(m.Offset[leave]), int(m.Offset[straight])
	for i := first; i <= last; i++ {
		run := b.run(bit+i*bitStep) + 1
		// A run ends at a node or a wall, unpredictably; a wall's entry is overwritten.
		to := g.nodeAt[cell+i*cellStep+run*runStep]
		jumps[n] = kernel.NewJump(to, i*terrain.Diagonal+run*terrain.Straight, leave, straight/2)
		n += int(uint32(^to) >> 31)
	}
	return jumps[:n]
}

// diagonalReach counts the legal steps from p in a diagonal direction.
func (g *Graph) diagonalReach(p image.Point, d int) int {
	b := &g.diagonalWalls[d/2]
	return b.run(b.index(p))
}

// straightReach counts the legal steps from p in a straight direction.
func (g *Graph) straightReach(p image.Point, d int) (steps int) {
	b, cell := &g.turns[d/2], g.m.Cell(p)
	for bit := b.index(p) + 1; ; steps++ {
		if steps += b.run(bit + steps); g.m.Moves[cell+int32(steps)*g.m.Offset[d]]>>d&1 == 0 {
			return steps
		}
	}
}

// jumpersOverBlock appends every node with a scan that reaches the block round p. From each side it
// follows three rows backward: through the block, then as far as a straight run could have come.
func (g *Graph) jumpersOverBlock(ids []int32, p image.Point) []int32 {
	for d := 0; d < 8; d += 2 {
		back := d ^ 4
		for side := -1; side <= 1; side++ {
			q := p.Add(terrain.Steps[(d+side)&7])
			for inBlock := 3; ; inBlock-- {
				cell := g.m.Cell(q)
				ids = g.jumpersAlong(g.jumpersAlong(ids, q, back+1), q, (back-1)&7)
				corners := g.corners[cell]
				if corners != 0 {
					ids = append(ids, g.nodeAt[cell])
				}
				if inBlock <= 1 && g.m.Moves[cell]>>back&1 == 0 || inBlock < 1 && onward[corners][1<<(d/2)] != 0 {
					break
				}
				q = q.Add(terrain.Steps[back])
			}
		}
	}
	return ids
}

// jumpersAlong appends the nodes on the diagonal from p whose scans come back along it.
func (g *Graph) jumpersAlong(ids []int32, p image.Point, d int) []int32 {
	b, from, reach := &g.diagonalNodes[d/2], g.m.Cell(p), g.diagonalReach(p, d)
	for steps, bit := 0, b.index(p)+1; steps < reach; {
		if steps += b.run(bit+steps) + 1; steps <= reach {
			if cell := from + int32(steps)*g.m.Offset[d]; onward[g.corners[cell]][15]>>(d^4)&1 != 0 {
				ids = append(ids, g.nodeAt[cell])
			}
		}
	}
	return ids
}
