package lanes

import (
	"fmt"
	"maps"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type class uint8

const (
	vector class = iota
	general
)

// A register is virtual: there are as many as a kernel asks for.
type register struct {
	class class
	home  operand.Op // where it lives when no real register holds it; nil until it needs a home
}

// An argument is an operand of an instruction: a register, an address made of registers, or something fixed.
type argument struct {
	reg           *register
	reads, writes bool
	folds         bool // the register's home may stand in for it
	quad          bool // only the low 128 bits

	base, index   *register
	scale, offset int

	fixed operand.Op
}

func read(r *register) argument       { return argument{reg: r, reads: true} }
func readOrFold(r *register) argument { return argument{reg: r, reads: true, folds: true} }
func quadOf(r *register) argument     { return argument{reg: r, reads: true, quad: true} }
func write(r *register) argument      { return argument{reg: r, writes: true} }
func update(r *register) argument     { return argument{reg: r, reads: true, writes: true} }
func fixed(op operand.Op) argument    { return argument{fixed: op} }
func imm(n int) argument              { return fixed(operand.I32(n)) }
func frame(offset int) argument       { return fixed(operand.Mem{Base: frameBase, Disp: offset}) }

func address(base, index *register, scale, offset int) argument {
	return argument{base: base, index: index, scale: scale, offset: offset}
}

var (
	k1 = fixed(reg.K1)
	// frameBase points at the stack frame, rounded up to a cache line: Go aligns its stacks to 8 bytes only.
	frameBase = reg.R14
)

// Two opcodes are not the processor's.
const (
	labelOpcode   = "label"
	declareOpcode = "declare" // the register's value is already in its home
)

type instruction struct {
	opcode string
	args   []argument
	jumps  bool
	depth  int // how many loops surround it
}

// A span is a range of instructions, both ends included.
type span struct{ first, last int }

// A lowering turns a kernel into instructions on virtual registers, for one vector width.
type lowering struct {
	width        int // lanes
	pool         *constantPool
	paramAddress func(name string) operand.Mem

	entry, code []instruction
	loops       []span // in code, inner before outer
	frameSize   int

	regs      map[*value]*register
	constants map[[Block]uint32]*register
	blocks    map[blockKey]*register // addresses already computed for this element
	element   *register              // the first lane's element number
	tail      *register              // the active lanes, or nil if all are
	depth     int
	labels    int
	sinkSlot  int
}

func (l *lowering) nodes(nodes []*node) {
	// What a block computes is not known after it, since it may not have run.
	outer := l.blocks
	l.blocks = map[blockKey]*register{}
	maps.Copy(l.blocks, outer)
	for _, n := range nodes {
		n.lower(l)
	}
	l.blocks = outer
}

func (l *lowering) emit(opcode string, args ...argument) {
	l.code = append(l.code, instruction{opcode: opcode, args: args, depth: l.depth})
}

func (l *lowering) newRegister(c class) *register { return &register{class: c} }

func (l *lowering) result(c class, quad bool, opcode string, args []argument) *register {
	out := l.newRegister(c)
	l.emit(opcode, append(args, argument{reg: out, writes: true, quad: quad})...)
	return out
}

// vector, quad and general emit an instruction whose last operand is a new register, and return that.
func (l *lowering) vector(opcode string, args ...argument) *register {
	return l.result(vector, false, opcode, args)
}

func (l *lowering) quad(opcode string, args ...argument) *register {
	return l.result(vector, true, opcode, args)
}

func (l *lowering) general(opcode string, args ...argument) *register {
	return l.result(general, false, opcode, args)
}

var moveOpcode = [...]string{vector: "VMOVUPS", general: "MOVQ"}

func (l *lowering) move(from, to *register) {
	l.emit(moveOpcode[from.class], readOrFold(from), write(to))
}

func (l *lowering) copy(from *register) *register {
	to := l.newRegister(from.class)
	l.move(from, to)
	return to
}

func (l *lowering) newLabel() string {
	l.labels++
	return fmt.Sprint("l", l.labels)
}

func (l *lowering) label(name string) { l.emit(labelOpcode, fixed(operand.LabelRef(name))) }

func (l *lowering) jump(opcode, label string) {
	l.emit(opcode, fixed(operand.LabelRef(label)))
	l.code[len(l.code)-1].jumps = true
}

// resident is a read-only register whose value is at home from the start.
func (l *lowering) resident(c class, home operand.Op) *register {
	r := &register{class: c, home: home}
	l.entry = append(l.entry, instruction{opcode: declareOpcode, args: []argument{write(r)}})
	return r
}

// table is a constant vector.
func (l *lowering) table(word func(lane int) uint32) *register {
	var words [Block]uint32
	for lane := range words {
		words[lane] = word(lane)
	}
	if l.constants[words] == nil {
		l.constants[words] = l.resident(vector, l.pool.address(words))
	}
	return l.constants[words]
}

func (l *lowering) splat(bits uint32) *register { return l.table(func(int) uint32 { return bits }) }
func (l *lowering) iota() *register             { return l.table(func(lane int) uint32 { return uint32(lane) }) }

// broadcast gives the low half of a general register to every lane.
func (l *lowering) broadcast(from *register) *register {
	return l.vector("VPBROADCASTD", quadOf(l.quad("VMOVQ", read(from))))
}

// opmask puts a mask in K1.
func (l *lowering) opmask(mask *register) argument {
	l.emit("VPTESTMD", read(mask), read(mask), k1)
	return k1
}

// reserve returns the offset of a new, aligned part of the frame.
func (l *lowering) reserve(size int) int {
	offset := (l.frameSize + size - 1) / size * size
	l.frameSize = offset + size
	return offset
}

// toScratch stores a vector in the frame, so that its lanes can be read singly.
func (l *lowering) toScratch(r *register) int {
	slot := l.reserve(4 * l.width)
	l.emit("VMOVUPS", read(r), frame(slot))
	return slot
}

const sinkSize = 128

// sink is a part of the frame that takes unwanted stores.
func (l *lowering) sink() int {
	if l.sinkSlot < 0 {
		l.sinkSlot = l.reserve(sinkSize)
	}
	return l.sinkSlot
}
