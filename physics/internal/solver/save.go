package solver

import (
	"math/bits"

	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/stage/geom"
)

// Saved says which rows and blocks a solver has. What they hold comes from the bodies and constraints.
type Saved struct{ Strips []savedStrip }

type savedStrip struct {
	Bodies []int32 // of each row that could be given out, or None
	Used   int32   // of those
	Spare  []int32
	Blocks [Angle][]savedBlock // of each pool
}

type savedBlock struct {
	Colour uint8
	Ghosts [width]int32 // the row, in each lane that has one
}

// Lane returns the slot's place in its pool.
func (s Slot) Lane() int32 { return s.index }

// Save returns the solver's arrangement.
func (s *Solver) Save() Saved {
	saved := make([]savedStrip, len(s.strips))
	for i := range s.strips {
		st, to := &s.strips[i], &saved[i]
		to.Used, to.Spare = st.used-st.first-idleRows, append(to.Spare, st.spare...)
		for _, owner := range s.Owner[st.first+idleRows : st.end] {
			to.Bodies = append(to.Bodies, max(owner, None))
		}
		for kind := Contact; kind <= Angle; kind++ {
			to.Blocks[kind-1] = s.saveBlocks(st.pool(kind))
		}
	}
	return Saved{saved}
}

func (s *Solver) saveBlocks(p anyPool) []savedBlock {
	fills := p.plan().fills
	for len(fills) > 0 && fills[len(fills)-1].taken == 0 {
		fills = fills[:len(fills)-1]
	}
	blocks := make([]savedBlock, len(fills))
	for i, fill := range fills {
		blocks[i].Colour = fill.colour
		for taken := fill.taken; taken != 0; taken &= taken - 1 {
			lane := bits.TrailingZeros16(taken)
			for _, rows := range &p.endsOf(int32(i)).rows {
				if row := rows[lane] / rowBytes; s.Owner[row] < None {
					blocks[i].Ghosts[lane] = row
				}
			}
		}
	}
	return blocks
}

// mostRows keeps byte offsets within 32 bits.
const mostRows = 1 << 26

// Load makes the saved strips, with their bodies' rows and no constraints, and reports whether it could.
func (s *Solver) Load(saved *Saved) bool {
	var capacities []int
	var rows int
	for i := range saved.Strips {
		capacities, rows = append(capacities, len(saved.Strips[i].Bodies)), rows+len(saved.Strips[i].Bodies)
	}
	last := len(capacities) - 1
	if last < 1 || rows > mostRows || saved.Strips[last].Used != 0 {
		return false
	}
	s.Reset(capacities[:last])
	for i := range last {
		st, from := &s.strips[i], &saved.Strips[i]
		if from.Used < 0 || int(from.Used) > len(from.Bodies) {
			return false
		}
		for _, body := range from.Bodies[:from.Used] {
			s.blank(st.used)
			s.Owner[st.used] = max(body, None)
			st.used++
		}
	}
	return true
}

// unowned reports whether a row is one that the strip has given out and nothing has.
func (s *Solver) unowned(strip int, row int32) bool {
	lo, hi := s.Rows(strip)
	return row >= lo && row < hi && s.Owner[row] == None
}

// LoadLane is like adding a constraint to its home strip, but in the given lane. It replaces a row of None by that body's
// ghost. It returns no slot if the lane is taken, or if a body would be in one block twice.
func (s *Solver) LoadLane(saved *Saved, kind Kind, strip int, lane int32, rows *[2]int32, bodies [2]int32) Slot {
	st, blocks := &s.strips[strip], saved.Strips[strip].Blocks[min(kind, Angle)-1]
	if lane < 0 || int(lane/width) >= len(blocks) {
		return Slot{}
	}
	slot, p, block := Slot{index: lane, strip: uint8(strip), kind: kind}, st.pool(kind), &blocks[lane/width]
	for p.plan().lanes() <= int(lane) {
		p.grow(st.first)
	}
	for side, row := range rows {
		if row == None {
			if rows[side] = block.Ghosts[lane%width]; !s.unowned(strip, rows[side]) {
				return Slot{}
			}
			s.Owner[rows[side]] = Ghost(bodies[side])
		}
	}
	a, b := rows[0], rows[1]
	if block.Colour > overflow || p.plan().fills[lane/width].taken>>(lane%width)&1 != 0 || p.endsOf(lane/width).has(a, b) ||
		(*s.coloursOf(a, slot)|*s.coloursOf(b, slot))>>block.Colour&1 != 0 {
		return Slot{}
	}
	s.occupy(p, slot, block.Colour, a, b)
	return slot
}

// LoadSpares ends a load, and reports whether the spare rows are indeed spare.
func (s *Solver) LoadSpares(saved *Saved) bool {
	var seen ids.Set
	for i := range s.strips {
		for _, row := range saved.Strips[i].Spare {
			if !s.unowned(i, row) || seen.Has(row) {
				return false
			}
			seen.Add(row)
		}
		s.strips[i].spare = saved.Strips[i].Spare
	}
	return true
}

// A Watch is what one of [Watches] remembers.
type Watch struct {
	Owner  int32
	Seen   geom.Transform
	Budget float32
}

// Save returns the watches in order.
func (w *Watches) Save() []Watch {
	saved := make([]Watch, len(w.Owners))
	for at := range saved {
		saved[at] = w.Memory(at)
	}
	return saved
}

// Memory returns one watch.
func (w *Watches) Memory(at int) Watch {
	return Watch{w.Owners[at], w.Seen(at), w.blocks[at/width].budget[at%width]}
}

// Resume gives a new watch the memory of a saved one.
func (w *Watches) Resume(at int32, saved *Watch) {
	b, lane := &w.blocks[at/width], int(at%width)
	setVec(&b.place, lane, saved.Seen.Pos)
	setVec(&b.turn, lane, geom.V(saved.Seen.Rot.Cos, saved.Seen.Rot.Sin))
	b.budget[lane] = saved.Budget
}
