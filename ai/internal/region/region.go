// Package region labels the connected parts of a map, and keeps the labels right as cells change.
// Since no path cuts a corner, straight steps alone decide what is connected.
package region

import (
	"math/bits"

	"github.com/framerail/framerail/ai/internal/terrain"
)

// Labels gives two open cells the same label exactly when a path joins them.
type Labels struct {
	Of []int32 // by cell; 0 when blocked

	m      *terrain.Map
	size   []int32 // by label
	unused []int32
	floods [2][]int32 `framerail:"-"`
}

// Fill labels m afresh.
func (l *Labels) Fill(m *terrain.Map) {
	*l = Labels{Of: make([]int32, len(m.Cost)), m: m, size: []int32{0}}
	for cell, cost := range m.Cost {
		if cost != 0 && l.Of[cell] == 0 {
			l.relabel(int32(cell), l.newLabel())
		}
	}
	l.floods[0] = nil
}

// Connected reports whether a path joins two open cells.
func (l *Labels) Connected(a, b int32) bool { return l.Of[a] == l.Of[b] }

// Changed updates the labels after the map has opened or blocked a cell.
func (l *Labels) Changed(cell int32) {
	if l.m.Cost[cell] == 0 {
		l.closed(cell)
	} else {
		l.opened(cell)
	}
}

// opened joins smaller regions to the largest.
func (l *Labels) opened(cell int32) {
	var largest int32
	for d := 0; d < 8; d += 2 {
		if label := l.Of[cell+l.m.Offset[d]]; label != 0 && (largest == 0 || l.size[label] > l.size[largest]) {
			largest = label
		}
	}
	if largest == 0 {
		largest = l.newLabel()
	}
	l.relabel(cell, largest)
}

func (l *Labels) closed(cell int32) {
	l.move(cell, 0)
	// Neighbours joined round the cell need no search: keep one from each arc.
	open := l.m.Around(cell)
	arcs := open & 0b01010101 &^ (bits.RotateLeft8(open, 1) & bits.RotateLeft8(open, 2))
	for ; arcs != 0; arcs &= arcs - 1 {
		a := cell + l.m.Offset[bits.TrailingZeros8(arcs)]
		for rest := arcs & (arcs - 1); rest != 0; rest &= rest - 1 {
			if b := cell + l.m.Offset[bits.TrailingZeros8(rest)]; l.Of[a] == l.Of[b] {
				l.separate(a, b)
			}
		}
	}
}

// separate floods from a and b in turn until they meet, or one runs dry and gets a label of its own.
// So it costs about twice the smaller side, or the way round the obstacle.
func (l *Labels) separate(a, b int32) {
	label := l.Of[a]
	marks := [2]int32{-1, -2}
	for side, cell := range [2]int32{a, b} {
		l.floods[side] = append(l.floods[side][:0], cell)
		l.Of[cell] = marks[side]
	}
	dry := l.race(label, marks)
	for _, flood := range l.floods {
		for _, cell := range flood {
			l.Of[cell] = label
		}
	}
	if dry >= 0 {
		fresh := l.newLabel()
		for _, cell := range l.floods[dry] {
			l.move(cell, fresh)
		}
	}
}

// race returns the side whose flood ran dry, or -1 if the floods met.
func (l *Labels) race(label int32, marks [2]int32) int {
	for i := 0; ; i++ {
		for side := range l.floods {
			if i == len(l.floods[side]) {
				return side
			}
			for d := 0; d < 8; d += 2 {
				switch next := l.floods[side][i] + l.m.Offset[d]; l.Of[next] {
				case label:
					l.Of[next] = marks[side]
					l.floods[side] = append(l.floods[side], next)
				case marks[1-side]:
					return -1
				}
			}
		}
	}
}

// relabel spreads a label from cell over all connected cells that lack it.
func (l *Labels) relabel(cell, label int32) {
	l.move(cell, label)
	stack := l.floods[0][:0]
	stack = append(stack, cell)
	for len(stack) > 0 {
		cell, stack = stack[len(stack)-1], stack[:len(stack)-1]
		for d := 6; d >= 0; d -= 2 {
			if next := cell + l.m.Offset[d]; l.Of[next] != label && l.m.Cost[next] != 0 {
				l.move(next, label)
				stack = append(stack, next)
			}
		}
	}
	l.floods[0] = stack
}

func (l *Labels) move(cell, label int32) {
	if old := l.Of[cell]; old != 0 {
		if l.size[old]--; l.size[old] == 0 {
			l.unused = append(l.unused, old)
		}
	}
	l.Of[cell] = label
	l.size[label]++
}

func (l *Labels) newLabel() int32 {
	if n := len(l.unused) - 1; n >= 0 {
		label := l.unused[n]
		l.unused = l.unused[:n]
		return label
	}
	l.size = append(l.size, 0)
	return int32(len(l.size) - 1)
}
