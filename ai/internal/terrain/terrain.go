// Package terrain holds a grid's cells and the rules for moving between them.
package terrain

import (
	"image"
	"slices"
)

// Searches count in integers, so that equal routes tie exactly and every machine picks the same one.
// Diagonal/Straight is a convergent of √2: it orders two lengths correctly unless their counts of
// diagonal steps differ by 5,741 or more, and even then errs by about one part in 10⁸.
const (
	Straight = 5741
	Diagonal = 8119
)

// Steps lists the directions in turning order from +X toward +Y. The odd ones are diagonal.
var Steps = [8]image.Point{{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}}

// StepLength is indexed by the lowest bit of a direction.
var StepLength = [2]int64{Straight, Diagonal}

// Map is a grid inside a border of blocked cells, which spares every search a bounds test.
type Map struct {
	Size   image.Point
	Stride int
	Cost   []uint8  // 0 is blocked
	Moves  []uint8  // bit d: a step in direction d is legal; 0 on a blocked cell
	uneven []uint8  // all ones if an open neighbour has another cost, or else 0
	Offset [8]int32 // from a cell to its neighbour in each direction
}

// New returns a map with the given costs, which run row by row.
func New(size image.Point, costs []uint8) *Map {
	m := &Map{Size: size, Stride: size.X + 2}
	m.Cost = make([]uint8, m.Stride*(size.Y+2))
	m.Moves, m.uneven = make([]uint8, len(m.Cost)), make([]uint8, len(m.Cost))
	for d, step := range Steps {
		m.Offset[d] = int32(step.Y*m.Stride + step.X)
	}
	for y := range size.Y {
		copy(m.Row(y), costs[y*size.X:])
	}
	for cell := range m.Cost {
		m.updateMoves(int32(cell))
	}
	return m
}

// Clone returns a map with the same cells, which changes independently.
func (m *Map) Clone() *Map {
	c := *m
	c.Cost, c.Moves, c.uneven = slices.Clone(m.Cost), slices.Clone(m.Moves), slices.Clone(m.uneven)
	return &c
}

// Row returns the costs of row y, without the border.
func (m *Map) Row(y int) []uint8 { return m.Cost[m.Cell(image.Pt(0, y)):][:m.Size.X] }

// Contains reports whether p is on the map.
func (m *Map) Contains(p image.Point) bool {
	return uint(p.X) < uint(m.Size.X) && uint(p.Y) < uint(m.Size.Y)
}

// Cell returns the index of p, which must be on the map or its border.
func (m *Map) Cell(p image.Point) int32 { return int32((p.Y+1)*m.Stride + p.X + 1) }

// Point is the inverse of Cell.
func (m *Map) Point(cell int32) image.Point {
	stride := int32(m.Stride)
	return image.Pt(int(cell%stride)-1, int(cell/stride)-1)
}

// Set changes the cost of a cell, and the moves that depend on it.
func (m *Map) Set(cell int32, cost uint8) {
	m.Cost[cell] = cost
	m.updateMoves(cell)
	for _, offset := range m.Offset {
		m.updateMoves(cell + offset)
	}
}

// Around returns a mask of the directions in which a cell's neighbour is open.
func (m *Map) Around(cell int32) (open uint8) {
	for d, offset := range m.Offset {
		open |= uint8((uint(m.Cost[cell+offset])+255)>>8) << d
	}
	return open
}

func (m *Map) updateMoves(cell int32) {
	if m.Cost[cell] == 0 {
		m.Moves[cell] = 0
		return
	}
	var open, uneven uint8
	for d, offset := range m.Offset {
		cost := m.Cost[cell+offset]
		isOpen := uint8((uint(cost) + 255) >> 8)
		open, uneven = open|isOpen<<d, uneven|(cost^m.Cost[cell])&-isOpen
	}
	m.uneven[cell] = -min(uneven, 1)
	m.Moves[cell] = open & (straights | flanked(open))
}

const straights = 0b01010101

// flanked returns the diagonals whose two neighbouring straight directions are both in mask.
func flanked(mask uint8) uint8 { return mask << 1 & (mask>>1 | mask<<7) &^ straights }

// Corners returns the diagonals in which a cell touches the tip of an obstacle. Shortest paths need
// to turn only at such cells.
func (m *Map) Corners(cell int32) uint8 { return flanked(m.Moves[cell]) &^ m.Moves[cell] }

// StepCost returns twice the cost of a step: its length times the sum of both cells' costs.
func (m *Map) StepCost(from, to int32, direction int) int64 {
	return StepLength[direction&1] * (int64(m.Cost[from]) + int64(m.Cost[to]))
}

// Octile returns the length of the shortest way across open ground to a point dx, dy away.
func Octile(dx, dy int) int {
	dx, dy = max(dx, -dx), max(dy, -dy)
	return max(dx, dy)*Straight + min(dx, dy)*(Diagonal-Straight)
}

// Heading returns the step that leads from a toward b.
func Heading(a, b image.Point) image.Point { return image.Pt(sign(b.X-a.X), sign(b.Y-a.Y)) }

// sign does not branch, because the turns of a path are unpredictable.
func sign(x int) int { return x>>31 - (-x)>>31 }

// Direction returns the index in Steps of a step.
func Direction(step image.Point) int {
	return int([9]uint8{5, 6, 7, 4, 0, 0, 3, 2, 1}[step.Y*3+step.X+4])
}
