package lanes

// x86 is the instructionSet of AVX2 and AVX-512. It runs the last elements of an Each in one pass, under a mask.
type x86 struct {
	*lowering
	tail *register // the active lanes, or nil if all are
}

func newX86(l *lowering) instructionSet { return &x86{lowering: l} }

var k1 = fixed(keyword("K1"))

func quadOf(r *register) argument { return argument{reg: r, reads: true, quad: true} }

// quad is vector for an instruction that writes 128 bits.
func (x *x86) quad(opcode string, args ...argument) *register {
	out := x.newRegister(vector)
	x.emit(opcode, append(args, argument{reg: out, writes: true, quad: true})...)
	return out
}

// opmask puts a mask in K1.
func (x *x86) opmask(mask *register) argument {
	x.emit("VPTESTMD", read(mask), read(mask), k1)
	return k1
}

// toScratch stores a vector in the frame, so that its lanes can be read singly.
func (x *x86) toScratch(r *register) int {
	slot := x.reserve(4 * x.width)
	x.emit("VMOVUPS", read(r), frame(slot))
	return slot
}

func (x *x86) integer(n int) *register { return x.general("MOVQ", imm(n)) }

func (x *x86) combine(op sharedOp, a *register, b argument) *register {
	if op == sharedMul && b.reg == nil {
		return x.general("IMUL3Q", b, read(a))
	}
	out := x.copy(a)
	x.modify(op, out, b)
	return out
}

func (x *x86) modify(op sharedOp, a *register, b argument) { x.emit(op.x86, b, update(a)) }

func (x *x86) loadInt32(at argument) *register   { return x.general("MOVLQSX", at) }
func (x *x86) loadPointer(at argument) *register { return x.general("MOVQ", at) }

func (x *x86) prefetch(at argument, bytes int) {
	for end := at.offset + bytes; at.offset < end; at.offset += cacheLine {
		x.emit("PREFETCHT0", at)
	}
}

func (x *x86) blockAddress(base *register, size int) *register {
	start, within := x.copy(x.element), x.copy(x.element)
	x.modify(sharedShr, start, imm(4))
	x.modify(sharedAnd, within, imm(Block-1))
	start = x.combine(sharedMul, start, imm(size))
	x.modify(sharedAdd, start, read(base))
	return x.general("LEAQ", address(start, within, 4, 0))
}

func (x *x86) jumpIf(a *register, is relation, b *register, to label) {
	x.emit("CMPQ", read(a), read(b))
	x.jump("J"+string(is), to)
}

func (x *x86) jumpIfZero(a *register, to label) {
	x.emit("TESTQ", read(a), read(a))
	x.jump("JEQ", to)
}

func (x *x86) jumpIfNone(mask *register, to label) {
	if x.width == 8 {
		x.emit("VPTEST", read(mask), read(mask))
	} else {
		x.emit("KORTESTW", x.opmask(mask), k1)
	}
	x.jump("JEQ", to)
}

func (x *x86) lastElements(count *register, body func()) {
	done := x.newLabel()
	x.jumpIf(x.element, notLess, count, done)
	x.tail = x.apply(intGreater, 0, x.broadcast(x.combine(sharedSub, count, read(x.element))), x.iota())
	body()
	x.tail = nil
	x.label(done)
}

func (x *x86) elements() *register { return x.apply(intAdd, 0, x.broadcast(x.element), x.iota()) }

func (x *x86) broadcast(from *register) *register {
	return x.vector("VPBROADCASTD", quadOf(x.quad("VMOVQ", read(from))))
}

func (x *x86) broadcastFrom(at argument) *register { return x.vector("VBROADCASTSS", at) }

func (x *x86) prefixSums(sum *register) *register {
	for _, bytes := range []int{4, 8} { // within each group of four lanes
		sum = x.apply(intAdd, 0, sum, x.vector("VPSLLDQ", imm(bytes), read(sum)))
	}
	for group := 4; group < x.width; group *= 2 { // then from each even group into the odd one after it
		last := x.table(func(lane int) uint32 { return uint32(lane&^(2*group-1) + group - 1) })
		odd := x.table(func(lane int) uint32 { return -uint32(lane / group & 1) })
		sum = x.apply(intAdd, 0, sum, x.apply(intAnd, 0, x.vector("VPERMD", read(sum), read(last)), odd))
	}
	return sum
}

func (x *x86) lastLane(r *register) *register {
	return x.vector("VPERMD", read(r), read(x.splat(uint32(x.width-1))))
}

// x86Moves has the instructions that move elements of each size in bytes.
var x86Moves = map[int]struct{ loadVector, loadOne, store512, storeOne string }{
	1: {"VPMOVZXBD", "MOVBLZX", "VPMOVDB", "MOVB"},
	2: {"VPMOVZXWD", "MOVWLZX", "VPMOVDW", "MOVW"},
	4: {loadVector: "VMOVUPS", store512: "VMOVUPS"},
}

func (x *x86) load(at argument, size int) *register {
	moves := x86Moves[size]
	switch {
	case x.tail == nil:
		return x.vector(moves.loadVector, at)
	case x.width == 16:
		return x.vector(moves.loadVector+".Z", at, x.opmask(x.tail))
	case size == 4:
		return x.vector("VMASKMOVPS", at, read(x.tail))
	}
	// AVX2 masks nothing smaller than 32 bits, so go lane by lane. Idle lanes read the first element again.
	first := x.general("LEAQ", at)
	slot := x.toScratch(x.apply(intAnd, 0, x.iota(), x.tail))
	for lane := range x.width {
		index := x.loadInt32(frame(slot + 4*lane))
		x.emit("MOVL", read(x.general(moves.loadOne, address(first, index, size, 0))), frame(slot+4*lane))
	}
	return x.vector("VMOVUPS", frame(slot))
}

func (x *x86) store(from *register, at argument, size int) {
	moves := x86Moves[size]
	switch {
	case x.tail == nil && (x.width == 16 || size == 4):
		x.emit(moves.store512, read(from), at)
	case x.width == 16:
		x.emit(moves.store512, read(from), x.opmask(x.tail), at)
	case size == 4:
		x.emit("VMASKMOVPS", read(from), read(x.tail), at)
	case x.tail == nil:
		low := x.apply(intAnd, 0, from, x.splat(1<<(8*size)-1))
		packed := x.quad("VPACKUSDW", quadOf(x.extract(low, 1)), quadOf(low))
		if size == 2 {
			x.emit("VMOVUPS", quadOf(packed), at)
			return
		}
		x.emit("VMOVQ", quadOf(x.quad("VPACKUSWB", quadOf(packed), quadOf(packed))), at)
	default:
		target, slot := x.scatterTargets(x.general("LEAQ", at), 0, x.iota(), size), x.toScratch(from)
		for lane := range x.width {
			to := target(lane)
			x.emit(moves.storeOne, read(x.general("MOVL", frame(slot+4*lane))), address(to, nil, 0, 0))
		}
	}
}

func (x *x86) storeBits(mask *register, at argument) {
	if x.width == 16 {
		x.emit("KMOVW", x.opmask(mask), at)
		return
	}
	x.emit("MOVB", read(x.general("VMOVMSKPS", read(mask))), at)
}
