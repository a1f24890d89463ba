package lanes

import (
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// generals leaves out SP, BP, the frame base, and R15, which dynamic linking overwrites.
var generals = []reg.Register{
	reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13,
}

// An allocator gives out real registers and hands the finished instructions to avo, whose own allocator cannot
// spill. When a block runs out, it evicts the value whose next use is furthest away.
type allocator struct {
	*lowering
	out    *build.Context
	count  [2]int // real registers of each class
	lives  map[*register]*lifetime
	blocks []*block

	block  *block
	now    int
	holder [2][32]*register // of each real register that is not pinned
}

func allocate(l *lowering, out *build.Context) {
	for i := range l.loops {
		l.loops[i].first += len(l.entry)
		l.loops[i].last += len(l.entry)
	}
	l.code = slices.Concat(l.entry, l.code)
	a := &allocator{lowering: l, out: out, count: [2]int{2 * l.width, len(generals)}, lives: map[*register]*lifetime{}}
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
	switch in.opcode {
	case labelOpcode:
		a.out.Label(in.args[0].fixed.Asm())
		return
	case declareOpcode:
		r := in.args[0].reg
		if a.lives[r].saved = true; a.lives[r].pinned {
			put(a.out, moveOpcode[r.class], r.home, a.real(r, false))
		}
		return
	}
	args := a.fold(slices.Clone(in.args))
	for r, reads := range (instruction{args: args}).mentions() {
		if reads && a.lives[r].real < 0 {
			a.take(r)
			put(a.out, moveOpcode[r.class], r.home, a.real(r, false))
		}
	}
	operands := make([]operand.Op, len(args))
	for i, arg := range args {
		if !arg.writes || arg.reads {
			operands[i] = a.operand(arg)
		}
	}
	last := args[len(args)-1]
	if last.writes && !last.reads {
		a.releaseDead(a.now) // the result may take the place of an operand
		if a.lives[last.reg].real < 0 {
			a.take(last.reg)
		}
		operands[len(args)-1] = a.operand(last)
	}
	if !last.writes || in.opcode != moveOpcode[last.reg.class] || operands[0] != operands[len(args)-1] {
		put(a.out, in.opcode, operands...)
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
		args[i] = fixed(r.home)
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

// take finds a real register for r. The present instruction's operands are needed soonest, so they are safe.
func (a *allocator) take(r *register) {
	best, furthest := -1, -1
	for number, holder := range a.holder[r.class][:a.count[r.class]] {
		if a.block.pinned[r.class]>>number&1 != 0 {
			continue
		}
		if holder == nil {
			best = number
			break
		}
		if next := a.nextUse(holder, a.now); next > furthest {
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
	if r.home == nil {
		r.home = frame(a.reserve([...]int{vector: 4 * a.width, general: 8}[r.class])).fixed
	}
	put(a.out, moveOpcode[r.class], a.real(r, false), r.home)
	a.lives[r].saved = true
}

func (a *allocator) real(r *register, quad bool) reg.Register {
	number := a.lives[r].real
	size := reg.S512
	switch {
	case r.class == general:
		return generals[number]
	case quad:
		size = reg.S128
	case a.width == 8:
		size = reg.S256
	}
	return reg.Vector.Lookup(reg.Index(number), size)
}

func (a *allocator) operand(arg argument) operand.Op {
	switch {
	case arg.reg != nil:
		return a.real(arg.reg, arg.quad)
	case arg.base == nil:
		return arg.fixed
	}
	mem := operand.Mem{Base: a.real(arg.base, false), Disp: arg.offset}
	if arg.index != nil {
		mem = mem.Idx(a.real(arg.index, false), uint8(arg.scale))
	}
	return mem
}

func put(out *build.Context, opcode string, operands ...operand.Op) {
	parts := strings.Split(opcode, ".")
	out.Instruction(&ir.Instruction{Opcode: parts[0], Suffixes: parts[1:], Operands: operands})
}
