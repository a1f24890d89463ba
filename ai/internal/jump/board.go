package jump

import (
	"encoding/binary"
	"image"
	"math/bits"

	"github.com/framerail/framerail/ai/internal/terrain"
)

// A board has a bit for each cell at which a scan in one direction stops. It is laid out so that a
// step in that direction is the next bit.
type board struct {
	bits           []byte
	origin, dx, dy int
}

func newBoard(m *terrain.Map, direction int) board {
	size, step := m.Size.Add(image.Pt(2, 2)), terrain.Steps[direction]
	var b board
	switch short := min(size.X, size.Y); {
	case step.Y == 0:
		b.dx, b.dy = step.X, size.X
	case step.X == 0:
		b.dx, b.dy = size.Y, step.Y
	default: // no diagonal is longer than the short side
		b.dx, b.dy = step.X*(short+1), -step.Y*short
	}
	spanX, spanY := b.dx*(size.X-1), b.dy*(size.Y-1)
	b.origin = b.dx + b.dy - min(spanX, 0) - min(spanY, 0)
	b.bits = make([]byte, (max(spanX, -spanX)+max(spanY, -spanY))/8+16)
	return b
}

func (b *board) index(p image.Point) int { return b.origin + p.X*b.dx + p.Y*b.dy }

// stride returns how far a step in another direction moves on the board.
func (b *board) stride(direction int) int { return b.index(terrain.Steps[direction]) - b.origin }

func (b *board) set(p image.Point, stop bool) {
	i := b.index(p)
	b.bits[i>>3] &^= 1 << (i & 7)
	if stop {
		b.bits[i>>3] |= 1 << (i & 7)
	}
}

// run counts the clear bits from bit i on.
func (b *board) run(i int) int {
	for at := uint(i); ; at += 64 - at&7 {
		if word := binary.LittleEndian.Uint64(b.bits[at>>3:]) >> (at & 7); word != 0 {
			return int(at) - i + bits.TrailingZeros64(word)
		}
	}
}
