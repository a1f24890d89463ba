package lanes

import "math/bits"

// neon is the instructionSet of arm64. Opcodes in capitals are Go's, and the others are in neonEncodings.
//
// NEON has no masked loads or stores. So it runs the last elements of an Each one at a time, with the same element
// in every lane: any address that a lane computes is then a good one.
type neon struct{ *lowering }

func newNEON(l *lowering) instructionSet { return neon{l} }

// neonMoves has Go's instruction for moving so many bytes of a vector register.
var neonMoves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

// near turns an address into a register and an offset, since no instruction takes both an index and an offset.
func (n neon) near(at argument) argument {
	if at.index == nil {
		return at
	}
	sum := func() *register {
		index := read(at.index)
		index.scale = at.scale
		return n.combine(sharedAdd, at.base, index)
	}
	if at.index == n.element {
		return address(n.remember(place{base: at.base, size: at.scale}, sum), nil, 0, at.offset)
	}
	return address(sum(), nil, 0, at.offset)
}

// reach is near for a load or store of size bytes, which may keep an index if it has no offset.
func (n neon) reach(at argument, size int) argument {
	if at.offset == 0 && at.index != n.element && (at.scale == 1 || at.scale == size && size < 16) {
		return at
	}
	return n.near(at)
}

// loadLow and storeLow move the low 4, 8 or 16 bytes of a vector register. Go's FMOVQ takes no index.
func (n neon) loadLow(at argument, size int) *register {
	if at = n.reach(at, size); size == 16 && at.index != nil {
		return n.vector("ldr.q", read(at.index), read(at.base))
	}
	return n.vector(neonMoves[size], at)
}

func (n neon) storeLow(x *register, at argument, size int) {
	if at = n.reach(at, size); size == 16 && at.index != nil {
		n.emit("str.q", read(at.index), read(at.base), read(x))
		return
	}
	n.emit(neonMoves[size], read(x), at)
}

// locate puts an address in a register.
func (n neon) locate(at argument) *register {
	if at = n.near(at); at.base != nil && at.offset == 0 {
		return at.base
	}
	return n.general(addressOpcode, at)
}

func (n neon) integer(x int) *register { return n.general("MOVD", imm(x)) }

func (n neon) combine(op sharedOp, a *register, b argument) *register {
	if factor, constant := b.fixed.(immediate); constant && op == sharedMul {
		if bits.OnesCount(uint(factor)) == 1 {
			return n.general("LSL", imm(bits.TrailingZeros(uint(factor))), read(a))
		}
		b = read(n.integer(int(factor)))
	}
	return n.general(op.arm64, b, read(a))
}

func (n neon) modify(op sharedOp, a *register, b argument) { n.emit(op.arm64, b, update(a)) }

func (n neon) loadInt32(at argument) *register   { return n.general("MOVW", n.reach(at, 4)) }
func (n neon) loadPointer(at argument) *register { return n.general("MOVD", n.reach(at, 8)) }

func (n neon) prefetch(at argument, bytes int) {
	if at = n.near(at); at.offset < 0 || at.offset%8 != 0 || at.offset+bytes > 8<<12 {
		at = address(n.locate(at), nil, 0, 0) // Go's assembler does this only for loads and stores
	}
	for end := at.offset + bytes; at.offset < end; at.offset += cacheLine {
		n.emit("PRFM", at, fixed(keyword("PLDL1KEEP")))
	}
}

func (n neon) blockAddress(base *register, size int) *register {
	start := n.combine(sharedMul, n.combine(sharedShr, n.element, imm(4)), imm(size))
	n.modify(sharedAdd, start, read(base))
	return n.locate(address(start, n.combine(sharedAnd, n.element, imm(Block-1)), 4, 0))
}

func (n neon) jumpIf(a *register, is relation, b *register, to label) {
	n.emit("CMP", read(b), read(a))
	n.jump("B"+string(is), to)
}

func (n neon) jumpIfZero(a *register, to label) { n.jump("CBZ", to, read(a)) }

func (n neon) jumpIfNone(mask *register, to label) {
	n.jumpIfZero(n.general("umov.d", imm(0), read(n.vector("xtn.4s", read(mask)))), to)
}

func (n neon) lastElements(count *register, body func()) { n.countTo(n.element, count, 1, body) }

func (n neon) elements() *register {
	if n.partial {
		return n.broadcast(n.element)
	}
	return n.apply(intAdd, 0, n.broadcast(n.element), n.iota())
}

func (n neon) broadcast(from *register) *register { return n.vector("dup.w", read(from)) }

func (n neon) broadcastFrom(at argument) *register {
	if at.base == nil { // a parameter
		return n.vector("dup.s", imm(0), read(n.vector("FMOVS", at)))
	}
	return n.vector("ld1r.4s", read(n.locate(at)))
}

func (n neon) prefixSums(sum *register) *register {
	if n.partial {
		return sum
	}
	for _, bytes := range []int{4, 8} {
		sum = n.apply(intAdd, 0, sum, n.vector("ext", imm(16-bytes), read(sum), read(n.splat(0))))
	}
	return sum
}

func (n neon) lastLane(x *register) *register { return n.vector("dup.s", imm(3), read(x)) }

func (n neon) load(at argument, size int) *register {
	switch {
	case n.partial && size == 4:
		return n.broadcastFrom(at)
	case n.partial:
		return n.broadcast(n.general([...]string{1: "MOVBU", 2: "MOVHU"}[size], n.near(at)))
	}
	x := n.loadLow(at, 4*size)
	if size == 1 {
		x = n.vector("uxtl.8b", read(x))
	}
	if size <= 2 {
		x = n.vector("uxtl.4h", read(x))
	}
	return x
}

func (n neon) store(x *register, at argument, size int) {
	switch {
	case n.partial && size == 4:
		n.storeLow(x, at, 4)
		return
	case n.partial:
		n.emit([...]string{1: "MOVB", 2: "MOVH"}[size], read(n.lane(x, 0)), n.near(at))
		return
	}
	if size <= 2 {
		x = n.vector("xtn.4s", read(x))
	}
	if size == 1 {
		x = n.vector("xtn.8h", read(x))
	}
	n.storeLow(x, at, 4*size)
}

// lane puts one lane in a general register, with its sign.
func (n neon) lane(x *register, lane int) *register { return n.general("smov.s", imm(lane), read(x)) }

// In storeBits the four lanes are half of a byte, whose other half stays.
func (n neon) storeBits(mask *register, at argument) {
	weighed := n.apply(intAnd, 0, mask, n.table(func(lane int) uint32 { return 1 << lane }))
	half := n.general("LSL", read(n.combine(sharedAnd, n.element, imm(4))), read(n.lane(n.vector("addv.4s", read(weighed)), 0)))
	at = n.reach(at, 1)
	n.emit("MOVB", read(n.general("ORR", read(n.general("MOVBU", at)), read(half))), at)
}

func (n neon) gatherSources(base, index *register, stride int) sources {
	index, scale := n.scaleIndex(index, stride)
	var records [4]*register
	for lane := range records {
		records[lane] = n.locate(address(base, n.lane(index, lane), scale, 0))
	}
	return func(lane, offset int) argument { return address(records[lane], nil, 0, offset) }
}

func (n neon) scatterTargets(base *register, offset int, index *register, stride int) func(lane int) *register {
	scaled, scale := n.scaleIndex(index, stride)
	sink := n.locate(frame(n.sink()))
	return func(lane int) *register {
		to := n.locate(address(base, n.lane(scaled, lane), scale, offset))
		n.emit("CMP", imm(0), read(n.lane(index, lane)))
		return n.general("CSEL", fixed(keyword(less)), read(sink), read(to))
	}
}

func (n neon) gatherGroup(from func(lane int) argument, fields int) []*register {
	rows := make([]*register, 4)
	for lane := range rows {
		rows[lane] = n.loadLow(from(lane), 4*fields)
	}
	return n.transpose(rows, fields)
}

func (n neon) scatterGroup(columns []*register, to func(lane int) argument) {
	fields := len(columns)
	rows := n.transpose([]*register{columns[0], columns[1%fields], columns[2%fields], columns[3%fields]}, 4)
	for lane, row := range rows {
		n.storeLow(row, to(lane), 4*fields)
	}
}

// transpose returns the first columns of a square of four rows.
func (n neon) transpose(rows []*register, columns int) []*register {
	out := make([]*register, columns)
	var upper, lower *register
	for i := range out {
		if i%2 == 0 {
			zip := [...]string{"zip1.4s", "zip2.4s"}[i/2]
			upper, lower = n.vector(zip, read(rows[1]), read(rows[0])), n.vector(zip, read(rows[3]), read(rows[2]))
		}
		out[i] = n.vector([...]string{"zip1.2d", "zip2.2d"}[i%2], read(lower), read(upper))
	}
	return out
}
