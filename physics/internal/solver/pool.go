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
	// A block with no constraint may take any colour.
	vacant = overflow + 1

	// Up to three strips constrain a body: its own, the one before, and the spanning one. Each colours it separately,
	// so none waits for another. Its joints and its walls have blocks apart from its contacts, so colours apart too.
	spanningRole, wallRole, jointRole = 2, 3, 4
	roles                             = jointRole + 2
)

// A Slot is the place of a constraint. The zero Slot is no place.
type Slot struct {
	index  int32
	strip  uint8
	kind   Kind
	traits traits
}

// Used reports whether the slot holds a constraint.
func (s Slot) Used() bool { return s.kind != 0 }

// A pool holds one strip's constraints of one kind. They never move: a removed
// one leaves a hole for the next of its colour.
type pool[Data, Work any] struct {
	blocks []block[Data, Work]
	lanePlan
}

// A lanePlan knows which lanes of a pool are in use. The lane that it gives next depends on nothing else.
type lanePlan struct {
	fills []fill
	roomy [][vacant + 1]uint64 // for each colour, a bit for each block that is not full
	count int
}

type fill struct {
	taken  uint16 // a bit for each lane
	colour uint8
}

// anyPool is what is the same for every kind of constraint.
type anyPool interface {
	plan() *lanePlan
	endsOf(block int32) *ends
	grow(firstRow int32)
	reset()
}

func (p *lanePlan) plan() *lanePlan { return p }
func (p *lanePlan) lanes() int      { return len(p.fills) * width }

func (p *pool[Data, Work]) endsOf(block int32) *ends { return &p.blocks[block].ends }

func (p *pool[Data, Work]) reset() {
	p.blocks, p.lanePlan = p.blocks[:0], lanePlan{fills: p.fills[:0], roomy: p.roomy[:0]}
}

func (p *pool[Data, Work]) at(slot Slot) (*Data, int) {
	return &p.blocks[uint32(slot.index)/width].data, int(uint32(slot.index) % width)
}

// grow adds a vacant block.
func (p *pool[Data, Work]) grow(firstRow int32) {
	index := int32(len(p.blocks))
	p.blocks = append(slices.Grow(p.blocks, 2), block[Data, Work]{}) // kernels look one block ahead
	if p.fills = append(p.fills, fill{colour: vacant}); index%64 == 0 {
		p.roomy = append(p.roomy, [vacant + 1]uint64{})
	}
	p.setFill(index, fill{})
	for lane := range int32(width) {
		p.blocks[index].idle(index*width+lane, firstRow)
	}
}

func (p *pool[Data, Work]) copyFrom(src *pool[Data, Work]) {
	if len(p.fills)+len(src.fills) == 0 { // not blocks, which ShareContacts takes from strips beyond the end
		return
	}
	p.blocks = slices.Grow(p.blocks[:0], len(src.blocks)+1)[:len(src.blocks)]
	for i := range src.blocks {
		p.blocks[i].ends = src.blocks[i].ends
		p.blocks[i].data = src.blocks[i].data
	}
	p.lanePlan = lanePlan{append(p.fills[:0], src.fills...), append(p.roomy[:0], src.roomy...), src.count}
}

func (p *lanePlan) setFill(block int32, to fill) {
	roomy, bit := &p.roomy[block>>6], uint64(1)<<(block&63)
	if roomy[p.fills[block].colour] &^= bit; to.taken == 0 {
		to.colour = vacant
	}
	if p.fills[block] = to; to.taken != 1<<width-1 {
		roomy[to.colour] |= bit
	}
}

// firstRoomy returns the first block of a colour that is not full, or None.
func (p *lanePlan) firstRoomy(colour int) int32 {
	for i := range p.roomy {
		if blocks := p.roomy[i][colour]; blocks != 0 {
			return int32(i<<6 + bits.TrailingZeros64(blocks))
		}
	}
	return None
}

// share returns an overflow block that has room and neither row, or None.
func share(p anyPool, a, b int32) int32 {
	roomy, tries := p.plan().roomy, 0
	for i := len(roomy) - 1; i >= 0; i-- {
		for blocks := roomy[i][overflow]; blocks != 0 && tries < openBlocks; tries++ {
			last := bits.Len64(blocks) - 1
			if block := int32(i<<6 + last); !p.endsOf(block).has(a, b) {
				return block
			}
			blocks &^= 1 << last
		}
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

// idle makes a lane harmless, whatever its other fields hold.
func (e *ends) idle(index, firstRow int32) {
	for side := range 2 {
		e.rows[side][index%width] = (firstRow + index/(width/2)%idleRows) * rowBytes
		e.invMass[side][index%width], e.invInertia[side][index%width] = 0, 0
	}
}

// add links a lane of the strip to rows a and b.
func (s *Solver) add(kind Kind, strip int, a, b int32) Slot {
	slot, p := Slot{strip: uint8(strip), kind: kind}, s.strips[strip].pool(kind)
	plan, colour := p.plan(), bits.TrailingZeros32(^(*s.coloursOf(a, slot) | *s.coloursOf(b, slot)))
	var block int32
	if colour == overflow {
		block = share(p, a, b)
	} else {
		block = plan.firstRoomy(colour)
	}
	if block == None {
		if block = plan.firstRoomy(vacant); block == None {
			block = int32(len(plan.fills))
			p.grow(s.strips[strip].first)
		}
	}
	slot.index = block*width + int32(bits.TrailingZeros16(^plan.fills[block].taken))
	s.occupy(p, slot, uint8(colour), a, b)
	return slot
}

func (s *Solver) occupy(p anyPool, slot Slot, colour uint8, a, b int32) {
	block, lane := slot.index/width, slot.index%width
	plan, ends := p.plan(), p.endsOf(block)
	plan.setFill(block, fill{plan.fills[block].taken | 1<<lane, colour})
	plan.count++
	for side, row := range [2]int32{a, b} {
		*s.coloursOf(row, slot) |= 1 << colour
		ends.rows[side][lane] = row * rowBytes
		ends.invMass[side][lane], ends.invInertia[side][lane] = s.Inverse[row].Mass, s.Inverse[row].Inertia
	}
}

// remove frees the slot's lane, and any ghost with it.
func (s *Solver) remove(slot *Slot) {
	p, block, lane := s.strips[slot.strip].pool(slot.kind), slot.index/width, slot.index%width
	plan, ends := p.plan(), p.endsOf(block)
	was := plan.fills[block]
	for side := range 2 {
		row := ends.rows[side][lane] / rowBytes
		*s.coloursOf(row, *slot) &^= 1 << was.colour
		if s.Owner[row] < None {
			s.RemoveRow(row)
		}
	}
	ends.idle(slot.index, s.strips[slot.strip].first)
	plan.setFill(block, fill{was.taken &^ (1 << lane), was.colour})
	plan.count--
	*slot = Slot{}
}

func (s *Solver) coloursOf(row int32, slot Slot) *uint32 {
	role := int(s.stripOf[row]) - int(slot.strip)
	switch {
	case int(slot.strip) == s.Strips():
		role = spanningRole
	case slot.kind > Wall:
		role += jointRole
	case slot.kind > Contact:
		role = wallRole
	}
	return &s.colours[row][role]
}
