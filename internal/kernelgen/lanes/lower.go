package lanes

import (
	"cmp"
	"fmt"
	"maps"
)

type class uint8

const (
	vector class = iota
	general
)

// A register is virtual, and there are as many as a kernel asks for, until the allocator puts real ones in their place.
type register struct {
	class  class
	home   argument // where it lives when no real register holds it; zero until it needs a home
	number int      // of a real register
}

// An argument is an operand of an instruction: a register, an address made of registers, or something fixed.
type argument struct {
	reg           *register
	reads, writes bool
	folds         bool // the register's home may stand in for it
	quad          bool // only the low 128 bits

	base, index   *register
	scale, offset int

	fixed any
}

// These are what an argument may fix.
type (
	immediate int
	label     string
	keyword   string // is written as it stands
	paramName string
	frameSlot int // bytes into the aligned stack frame
	poolSlot  int // bytes into the constantPool
)

func read(r *register) argument       { return argument{reg: r, reads: true} }
func readOrFold(r *register) argument { return argument{reg: r, reads: true, folds: true} }
func write(r *register) argument      { return argument{reg: r, writes: true} }
func update(r *register) argument     { return argument{reg: r, reads: true, writes: true} }
func fixed(what any) argument         { return argument{fixed: what} }
func imm(n int) argument              { return fixed(immediate(n)) }
func frame(offset int) argument       { return fixed(frameSlot(offset)) }

func address(base, index *register, scale, offset int) argument {
	return argument{base: base, index: index, scale: scale, offset: offset}
}

// These opcodes are no processor's.
const (
	labelOpcode   = "label"
	moveOpcode    = "move"    // a whole register, to or from another or a home
	declareOpcode = "declare" // the register's value is already in its home
)

const cacheLine = 64

type instruction struct {
	opcode string
	args   []argument
	jumps  bool
	depth  int // how many loops surround it
}

// A span is a range of instructions, both ends included.
type span struct{ first, last int }

// A lowering turns a kernel into one form's instructions, on virtual registers.
type lowering struct {
	form
	isa  instructionSet
	pool *constantPool

	entry, code []instruction
	loops       []span // in code, inner before outer
	frameSize   int

	regs      map[*value]*register
	constants map[[Block]uint32]*register
	places    map[place]*register // addresses already computed for this element
	element   *register           // the first lane's element number
	partial   bool                // this pass is over the elements after the last whole vector
	depth     int
	labels    int
	sinkSlot  int
}

func lower(nodes []*node, f form, pool *constantPool) *lowering {
	l := &lowering{form: f, pool: pool, sinkSlot: -1, regs: map[*value]*register{}, constants: map[[Block]uint32]*register{}}
	l.isa = f.newISA(l)
	l.nodes(nodes)
	return l
}

func (l *lowering) nodes(nodes []*node) {
	// What a block computes is not known after it, since it may not have run.
	outer := l.places
	l.places = map[place]*register{}
	maps.Copy(l.places, outer)
	for _, n := range nodes {
		n.lower(l)
	}
	l.places = outer
}

// A place is this element of an array, whose elements are either size bytes apart or in blocks.
type place struct {
	base        *register
	size, block int
}

// remember emits locate unless it has surely run for this element.
func (l *lowering) remember(p place, locate func() *register) *register {
	if l.places[p] == nil {
		l.places[p] = locate()
	}
	return l.places[p]
}

func (l *lowering) emit(opcode string, args ...argument) {
	l.code = append(l.code, instruction{opcode: opcode, args: args, depth: l.depth})
}

func (l *lowering) newRegister(c class) *register { return &register{class: c} }

func (l *lowering) result(c class, opcode string, args []argument) *register {
	out := l.newRegister(c)
	l.emit(opcode, append(args, write(out))...)
	return out
}

// vector and general emit an instruction whose last operand is a new register, and return that.
func (l *lowering) vector(opcode string, args ...argument) *register {
	return l.result(vector, opcode, args)
}

func (l *lowering) general(opcode string, args ...argument) *register {
	return l.result(general, opcode, args)
}

func (l *lowering) move(from, to *register) { l.emit(moveOpcode, readOrFold(from), write(to)) }

func (l *lowering) copy(from *register) *register {
	to := l.newRegister(from.class)
	l.move(from, to)
	return to
}

func (l *lowering) newLabel() label {
	l.labels++
	return label(fmt.Sprint("l", l.labels))
}

func (l *lowering) label(name label) { l.emit(labelOpcode, fixed(name)) }

func (l *lowering) jump(opcode string, to label, args ...argument) {
	l.emit(opcode, append(args, fixed(to))...)
	l.code[len(l.code)-1].jumps = true
}

// resident is a read-only register whose value is at home from the start.
func (l *lowering) resident(c class, home argument) *register {
	r := &register{class: c, home: home}
	l.entry = append(l.entry, instruction{opcode: declareOpcode, args: []argument{write(r)}})
	return r
}

// table is a constant vector.
func (l *lowering) table(word func(lane int) uint32) *register {
	var words [Block]uint32
	for lane := range l.pool.width {
		words[lane] = word(lane)
	}
	if l.constants[words] == nil {
		l.constants[words] = l.resident(vector, l.pool.address(words))
	}
	return l.constants[words]
}

func (l *lowering) splat(bits uint32) *register { return l.table(func(int) uint32 { return bits }) }
func (l *lowering) iota() *register             { return l.table(func(lane int) uint32 { return uint32(lane) }) }

// reserve returns the offset of a new, aligned part of the frame.
func (l *lowering) reserve(size int) int {
	offset := (l.frameSize + size - 1) / size * size
	l.frameSize = offset + size
	return offset
}

const sinkSize = 128

// sink is a part of the frame that takes unwanted stores.
func (l *lowering) sink() int {
	if l.sinkSlot < 0 {
		l.sinkSlot = l.reserve(sinkSize)
	}
	return l.sinkSlot
}

// movedClass is the class of the register in a move's arguments.
func movedClass(args []argument) class { return cmp.Or(args[0].reg, args[1].reg).class }
