package lanes

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// Registers are allocated in two tiers. A register that is live across a label or a jump is either pinned, which
// gives it one real register for its whole life, or is written through to its home, so that no block needs to know
// what another left behind. The real registers that remain are shared out within each block (see allocate.go).

// operandRoom is the most real registers of one class that a single instruction can need.
const operandRoom = 4

// A lifetime is what the allocator knows of a virtual register.
type lifetime struct {
	span
	uses   []int // the instructions that read it, in order
	weight int   // of its mentions, by loop depth
	global bool  // live in more than one block
	pinned bool
	real   int // -1 when it is only at home
	saved  bool
}

// A block is a run of instructions with no label or jump inside.
type block struct {
	span
	need   [2]int    // real registers of each class to leave unpinned
	pinned [2]uint32 // a bit for each real register that is taken
}

// mentions yields each register of an instruction, and whether it is read.
func (in instruction) mentions() iter.Seq2[*register, bool] {
	return func(yield func(*register, bool) bool) {
		for _, a := range in.args {
			for _, r := range []*register{a.reg, a.base, a.index} {
				if r != nil && !yield(r, a.reads || r != a.reg) {
					return
				}
			}
		}
	}
}

// analyse finds the blocks and lifetimes, and returns the registers in order of first mention.
func (a *allocator) analyse(loops []span) []*register {
	var order []*register
	for i, in := range a.code {
		if i == 0 || in.opcode == labelOpcode || a.code[i-1].jumps {
			a.blocks = append(a.blocks, &block{span: span{first: i}})
		}
		current := a.blocks[len(a.blocks)-1]
		current.last = i
		for r, reads := range in.mentions() {
			life := a.lives[r]
			if life == nil {
				life = &lifetime{span: span{first: i}, real: -1}
				a.lives[r] = life
				order = append(order, r)
			}
			life.last = i
			life.global = life.global || life.first < current.first
			if in.depth > 0 {
				life.weight += 1 << (3 * in.depth)
			}
			if reads {
				life.uses = append(life.uses, i)
			}
		}
	}
	for _, loop := range loops {
		for _, life := range a.lives {
			if life.first < loop.first && life.last >= loop.first {
				life.last = max(life.last, loop.last)
			}
		}
	}
	return order
}

// measurePressure sets how many real registers each block keeps for itself: in a loop, enough not to spill.
func (a *allocator) measurePressure() {
	change := make([][2]int, len(a.code))
	for r, life := range a.lives {
		if !life.global {
			change[life.first][r.class]++
			change[life.last][r.class]--
		}
	}
	var live [2]int
	for _, b := range a.blocks {
		b.need = [2]int{operandRoom, operandRoom}
		for i := b.first; i <= b.last; i++ {
			for c := range live {
				live[c] += change[i][c]
				if a.code[i].depth > 0 {
					b.need[c] = max(b.need[c], live[c]+1)
				}
			}
		}
	}
}

// pin gives real registers to the globals that loops use most, while there is room.
func (a *allocator) pin(order []*register) {
	slices.SortStableFunc(order, func(x, y *register) int { return cmp.Compare(a.lives[y].weight, a.lives[x].weight) })
	for _, r := range order {
		life := a.lives[r]
		if !life.global || life.weight == 0 {
			continue
		}
		var crossed []*block
		var taken uint32
		room := true
		for _, b := range a.blocks {
			if b.first <= life.last && life.first <= b.last {
				crossed = append(crossed, b)
				taken |= b.pinned[r.class]
				room = room && bits.OnesCount32(b.pinned[r.class])+b.need[r.class] < a.registers[r.class]
			}
		}
		for number := a.registers[r.class] - 1; room && number >= 0 && !life.pinned; number-- {
			if taken>>number&1 == 0 {
				life.pinned, life.real = true, number
				for _, b := range crossed {
					b.pinned[r.class] |= 1 << number
				}
			}
		}
	}
}
