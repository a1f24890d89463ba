package terrain

import "math/bits"

// Start stands for the direction back from a cell where a path starts.
const Start = 8

var onward = func() (table [16][256]uint8) {
	for moves := range 256 {
		table[Start][moves] = uint8(moves)
		for back := range 8 {
			seen, ways := bits.RotateLeft8(uint8(moves), -back), uint8(0b00111000) // bit 0 leads back, bit 4 straight on
			if back&1 == 0 {
				ways = 0b00010000 | (^seen>>1&1)*0b00001100 | (^seen>>7)*0b01100000
			}
			table[back][moves] = uint8(moves) & bits.RotateLeft8(ways, back)
		}
	}
	return table
}()

// Onward returns those of a cell's moves that are worth trying on even ground, given the direction
// back to the cell before. A shortest path turns by more than 45° only round an obstacle's tip. A
// straight run need not turn even by 45°, since the same steps with the diagonal first cost the same.
func Onward(back, moves uint8) uint8 { return onward[back&15][moves] }

// MovesAfter is Onward for any ground.
func (m *Map) MovesAfter(cell int32, back uint8) uint8 {
	moves := m.Moves[cell]
	return Onward(back, moves) | moves&m.uneven[cell]
}
