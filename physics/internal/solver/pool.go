package solver

import (
	"math/bits"
	"slices"
)

const (
	// A constraint that finds no free colour shares a block with any others that have neither of its bodies.
	overflow = 32
	// Only so many of those blocks are searched, the latest first.
	openBlocks = 32
	// Up to three strips constrain a body: its own, the one before, and the
	// spanning one. Each colours it separately, so none waits for another.
	roles = 3
)

// A Slot is the place of a constraint. The zero Slot is no place.
type Slot struct {
	index         int32
	strip, colour uint8
	used, bouncy  bool
}

// Used reports whether the slot holds a constraint.
func (s Slot) Used() bool { return s.used }

// A pool holds one strip's constraints of one kind. They never move: a removed
// one leaves a hole for the next of its colour.
type pool[T any] struct {
	blocks []block[T]
	lanePlan
}

// A lanePlan knows which lanes of a pool are in use. Those of the overflow are listed by whole, empty blocks.
type lanePlan struct {
	next  []int32             // for each unused lane, the next of its colour
	free  [overflow + 1]int32 // the first unused lane of each colour
	taken []uint16            // a bit for each lane of an overflow block
	open  []int32             // some overflow blocks that are neither empty nor full
	count int
}

func (p *pool[T]) reset() {
	p.blocks, p.next, p.taken, p.open, p.count = p.blocks[:0], p.next[:0], p.taken[:0], p.open[:0], 0
	for colour := range p.free {
		p.free[colour] = None
	}
}

func (p *pool[T]) lanes() int { return len(p.blocks) * width }

func (p *pool[T]) at(slot Slot) (*T, int) {
	return &p.blocks[uint32(slot.index)/width].data, int(uint32(slot.index) % width)
}

// add links a lane of the strip to rows a and b.
func (p *pool[T]) add(s *Solver, strip int, a, b int32) Slot {
	coloursA, coloursB := s.coloursOf(a, strip), s.coloursOf(b, strip)
	colour := bits.TrailingZeros32(^(*coloursA | *coloursB))
	*coloursA |= 1 << colour
	*coloursB |= 1 << colour
	index := int32(None)
	if colour == overflow {
		index = p.share(a, b)
	}
	if index == None {
		if p.free[colour] == None {
			p.grow(colour, s.strips[strip].first)
		}
		index = p.takeFree(colour)
	}
	p.count++
	ends, lane := &p.blocks[index/width].ends, index%width
	for side, row := range [2]int32{a, b} {
		ends.rows[side][lane] = row * rowBytes
		ends.invMass[side][lane], ends.invInertia[side][lane] = s.Inverse[row].Mass, s.Inverse[row].Inertia
	}
	return Slot{index: index, strip: uint8(strip), colour: uint8(colour), used: true}
}

func (p *lanePlan) takeFree(colour int) int32 {
	index := p.free[colour]
	p.free[colour] = p.next[index]
	if colour == overflow {
		p.taken[index/width] = 1
		if p.open = append(p.open, index/width); len(p.open) > openBlocks {
			p.open = slices.Delete(p.open, 0, 1)
		}
	}
	return index
}

func (p *lanePlan) release(index int32, colour uint8) {
	if block := index / width; colour == overflow {
		if p.taken[block] &^= 1 << (index % width); p.taken[block] != 0 {
			return
		}
		index, p.open = block*width, slices.DeleteFunc(p.open, func(open int32) bool { return open == block })
	}
	p.next[index], p.free[colour] = p.free[colour], index
}

// share takes a lane of an open block that has neither row, or returns None.
func (p *pool[T]) share(a, b int32) int32 {
	for i, block := range slices.Backward(p.open) {
		if p.blocks[block].has(a, b) {
			continue
		}
		lane := bits.TrailingZeros16(^p.taken[block])
		if p.taken[block] |= 1 << lane; p.taken[block] == 1<<width-1 {
			p.open = slices.Delete(p.open, i, i+1)
		}
		return block*width + int32(lane)
	}
	return None
}

// has reports whether any lane uses either row.
func (e *ends) has(a, b int32) bool {
	a, b = a*rowBytes, b*rowBytes
	for lane := range width {
		if x, y := e.rows[0][lane], e.rows[1][lane]; x == a || x == b || y == a || y == b {
			return true
		}
	}
	return false
}

func (p *pool[T]) grow(colour int, firstRow int32) {
	first := int32(p.lanes())
	p.blocks = append(slices.Grow(p.blocks, 2), block[T]{}) // kernels look one block ahead
	p.taken = append(p.taken, 0)
	for index := first; index < first+width; index++ {
		p.idle(index, firstRow)
		p.next = append(p.next, index+1)
	}
	p.free[colour], p.next[first+width-1] = first, None
	if colour == overflow {
		p.next[first] = None
	}
}

// idle makes a lane harmless, whatever its other fields hold.
func (p *pool[T]) idle(index, firstRow int32) {
	ends, lane := &p.blocks[index/width].ends, index%width
	for side := range 2 {
		ends.rows[side][lane] = (firstRow + index/(width/2)%idleRows) * rowBytes
		ends.invMass[side][lane], ends.invInertia[side][lane] = 0, 0
	}
}

// remove frees the slot's lane, and any ghost with it.
func (p *pool[T]) remove(s *Solver, slot *Slot) {
	for side := range 2 {
		row := p.blocks[slot.index/width].rows[side][slot.index%width] / rowBytes
		*s.coloursOf(row, int(slot.strip)) &^= 1 << slot.colour
		if s.Owner[row] < None {
			s.RemoveRow(row)
		}
	}
	p.idle(slot.index, s.strips[slot.strip].first)
	p.release(slot.index, slot.colour)
	p.count--
	*slot = Slot{}
}

func (s *Solver) coloursOf(row int32, strip int) *uint32 {
	if strip == s.Strips() {
		return &s.colours[row][roles-1]
	}
	return &s.colours[row][int(s.stripOf[row])-strip]
}
