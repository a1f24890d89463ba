package jump

import (
	"encoding/binary"
	"image"
	"math/bits"

	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/terrain"
)

// A board has a bit for each cell that ends a jump: a wall or a jump point. There is one for each
// straight direction, laid out so that a step that way is the next bit.
type board struct {
	bits           []byte
	origin, dx, dy int
}

func newBoards(m *terrain.Map) [4]board {
	w, h := m.Size.X+2, m.Size.Y+2
	boards := [4]board{
		{origin: w + 1, dx: 1, dy: w},
		{origin: h + 1, dx: h, dy: 1},
		{origin: 2*w - 2, dx: -1, dy: w},
		{origin: 2*h - 2, dx: h, dy: -1},
	}
	for i := range boards {
		boards[i].bits = make([]byte, w*h/8+16)
	}
	return boards
}

func (b *board) index(p image.Point) int { return b.origin + p.X*b.dx + p.Y*b.dy }

func (b *board) set(p image.Point, stop bool) {
	i := b.index(p)
	b.bits[i>>3] &^= 1 << (i & 7)
	if stop {
		b.bits[i>>3] |= 1 << (i & 7)
	}
}

// clearance counts the plain cells after bit i. It may stop counting once it reaches limit.
func (b *board) clearance(i, limit int) int {
	const window = 56 // bits that one unaligned load always yields
	i++
	for n := 0; ; n += window {
		at := uint(i + n)
		run := bits.TrailingZeros64(binary.LittleEndian.Uint64(b.bits[at>>3:])>>(at&7) | 1<<window)
		if run < window || n+run >= limit {
			return n + run
		}
	}
}

// scan appends the jumps from the open cell p, by bearing: one to each jump point that p reaches by
// its straight and diagonal steps in any order, with no wall or other jump point on the way. That
// relation is symmetric, so the same scan links a goal.
func (g *Graph) scan(jumps []kernel.Jump, p image.Point) []kernel.Jump {
	m, from := g.m, g.m.Cell(p)
	var reach [8]int // plain cells in each direction
	for d := 0; d < 8; d += 2 {
		b := &g.boards[d/2]
		reach[d] = b.clearance(b.index(p), len(m.Cost))
	}
	for d := 1; d < 8; d += 2 {
		n, offset, bit := 0, m.Offset[d], uint8(1)<<d
		for cell := from; m.Moves[cell]&bit != 0 && g.corners[cell+offset] == 0; cell += offset {
			n++
		}
		reach[d] = n
	}
	for d, n := range reach {
		if last := from + int32(n)*m.Offset[d]; m.Moves[last]>>d&1 != 0 {
			jumps = append(jumps, kernel.NewJump(g.nodeAt[last+m.Offset[d]], (n+1)*int(terrain.StepLength[d&1]), 2*d))
		}
		straight, diagonal := (d+1)&6, d|1
		b, limit := &g.boards[straight/2], reach[straight]
		bit, cell := b.index(p), from
		bitStep := b.index(terrain.Steps[diagonal]) - b.origin
		for i := 1; i <= reach[diagonal] && limit > 0; i++ {
			bit, cell = bit+bitStep, cell+m.Offset[diagonal]
			if run := b.clearance(bit, limit); run < limit {
				limit = run
				if hit := cell + int32(run+1)*m.Offset[straight]; g.corners[hit] != 0 {
					jumps = append(jumps, kernel.NewJump(g.nodeAt[hit], i*terrain.Diagonal+(run+1)*terrain.Straight, 2*d+1))
				}
			}
		}
	}
	return jumps
}

// onward gives, for a jump point's corners and the bearing of arrival, the bearings by which a
// shortest path can leave. Any other turn could be cut short, so ties between parents lose nothing.
var onward = func() (table [16][16]uint16) {
	for corners := range table {
		for in := range 16 {
			for out := range 16 {
				if tight(corners, in/2, out/2) && tight(corners, in/2, (out+1)/2) &&
					tight(corners, (in+1)/2, out/2) && tight(corners, (in+1)/2, (out+1)/2) {
					table[corners][in] |= 1 << out
				}
			}
		}
	}
	return table
}()

// tight reports whether a step in one direction and then one in another can be a shortest path.
func tight(corners, in, out int) bool {
	switch (out - in) & 7 {
	case 0, 1, 7:
		return true
	case 2:
		return in&1 == 0 && corners>>((in+3)&7/2)&1 != 0
	case 6:
		return in&1 == 0 && corners>>((in+5)&7/2)&1 != 0
	}
	return false
}
