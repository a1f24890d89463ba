package lanes

import (
	"math"
	"slices"
)

// An allocator gives out real registers and hands the finished instructions to an assembler. When a block runs
// out, it evicts the value whose next use is furthest away.
type allocator struct {
	*lowering
	out    assembler
	lives  map[*register]*lifetime
	blocks []*block

	block  *block
	now    int
	holder [2][32]*register // of each real register that is not pinned
}

func allocate(l *lowering, out assembler) {
	for i := range l.loops {
		l.loops[i].first += len(l.entry)
		l.loops[i].last += len(l.entry)
	}
	l.code = slices.Concat(l.entry, l.code)
	a := &allocator{lowering: l, out: out, lives: map[*register]*lifetime{}}
	order := a.analyse(l.loops)
	a.measurePressure()
	a.pin(order)
	for _, a.block = range a.blocks {
		for a.now = a.block.first; a.now <= a.block.last; a.now++ {
			a.instruction(a.code[a.now])
		}
		a.releaseDead(math.MaxInt)
	}
}

func (a *allocator) instruction(in instruction) {
	if in.opcode == declareOpcode {
		r := in.args[0].reg
		if a.lives[r].saved = true; a.lives[r].pinned {
			a.restore(r)
		}
		return
	}
	args := a.fold(slices.Clone(in.args))
	for r, reads := range (instruction{args: args}).mentions() {
		if reads && a.lives[r].real < 0 {
			a.take(r, nil)
			a.restore(r)
		}
	}
	last := args[len(args)-1]
	for i, arg := range args {
		args[i].reg, args[i].base, args[i].index = a.real(arg.reg), a.real(arg.base), a.real(arg.index)
	}
	var source *register // of a move between registers
	if in.opcode == moveOpcode {
		source = args[0].reg
	}
	if last.writes && !last.reads {
		a.releaseDead(a.now) // the result may take the place of an operand
		if a.lives[last.reg].real < 0 {
			a.take(last.reg, source)
		}
		args[len(args)-1].reg = a.real(last.reg)
	}
	if source == nil || source.number != a.lives[last.reg].real {
		a.out.put(in.opcode, args...)
	}
	if life := a.lives[last.reg]; last.writes && !life.pinned {
		if life.saved = false; life.global {
			a.save(last.reg)
		}
	}
	a.releaseDead(a.now)
}

// fold lets an instruction read one operand from its home, instead of loading it first.
func (a *allocator) fold(args []argument) []argument {
	i := slices.IndexFunc(args, func(arg argument) bool { return arg.folds })
	if i < 0 {
		return args
	}
	if args[i+1].folds && a.lives[args[i].reg].real >= 0 && a.lives[args[i+1].reg].real < 0 {
		args[i], args[i+1] = args[i+1], args[i]
	}
	if r := args[i].reg; a.lives[r].real < 0 {
		args[i] = r.home
	}
	return args
}

// nextUse is the first instruction of this block, from the given one on, that reads r; math.MaxInt if none does.
func (a *allocator) nextUse(r *register, from int) int {
	uses := a.lives[r].uses
	if i, _ := slices.BinarySearch(uses, from); i < len(uses) && uses[i] <= a.block.last {
		return uses[i]
	}
	return math.MaxInt
}

// releaseDead frees the real registers whose values this block does not read after the given instruction.
func (a *allocator) releaseDead(after int) {
	for c := range a.holder {
		for number, r := range a.holder[c] {
			if r != nil && (after == math.MaxInt || a.nextUse(r, after+1) == math.MaxInt) {
				a.holder[c][number], a.lives[r].real = nil, -1
			}
		}
	}
}

// take finds a real register for r. The present instruction's operands are needed soonest, so they are safe. A
// value that moves out of the real register source stays there, if it can and the form asks for that.
func (a *allocator) take(r, source *register) {
	best, furthest := -1, -1
	for number, holder := range a.holder[r.class][:a.registers[r.class]] {
		if a.block.pinned[r.class]>>number&1 != 0 {
			continue
		}
		next := math.MaxInt
		if holder != nil {
			next = min(a.nextUse(holder, a.now), math.MaxInt-1)
		}
		stays := a.movesInPlace && holder == nil && source != nil && source.number == number
		if next > furthest || stays {
			best, furthest = number, next
		}
	}
	if evicted := a.holder[r.class][best]; evicted != nil {
		a.save(evicted)
		a.lives[evicted].real = -1
	}
	a.holder[r.class][best], a.lives[r].real = r, best
}

// save brings r's home up to date. Like a load, it leaves the flags alone, so it may come anywhere.
func (a *allocator) save(r *register) {
	if a.lives[r].saved {
		return
	}
	if r.home.fixed == nil {
		r.home = frame(a.reserve([...]int{vector: 4 * a.width, general: 8}[r.class]))
	}
	a.out.put(moveOpcode, read(a.real(r)), r.home)
	a.lives[r].saved = true
}

func (a *allocator) restore(r *register) { a.out.put(moveOpcode, r.home, write(a.real(r))) }

// real is the register that holds r now, or nil for nil.
func (a *allocator) real(r *register) *register {
	if r == nil {
		return nil
	}
	return &register{class: r.class, number: a.lives[r].real}
}
