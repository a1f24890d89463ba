package lanes

import (
	"fmt"
	"math/bits"
)

// Records move through ordinary loads and stores and a transposition, four fields at a time. That beats the
// hardware's gather on many processors, and it is the same on all.

// Gather reads consecutive float32 fields of the record at m + index×stride. That offset must fit in an int32.
// Groups of four fields are cheapest; [F.Bits] recovers an integer field.
func (m Mem) Gather(index I, stride, fields int) []F {
	return m.gather(index, stride, fields, func(l *lowering) sources {
		return l.gatherSources(l.regs[m.base], l.regs[index.v], stride)
	})
}

// GatherEvenly is Gather for element i's index (start + i×step) >> shift, where the sum fits in an int32 and the
// stride is 1, 2, 4 or 8. Its addresses do not wait for the vector unit.
func (m Mem) GatherEvenly(start, step U, shift, stride, fields int) []F {
	k := m.base.k
	if stride > 8 || bits.OnesCount(uint(stride)) != 1 {
		k.fail("GatherEvenly cannot take a stride of %d", stride)
	}
	// The vector of indices is made only for the last, partial pass.
	index := k.compute(intKind, []*value{start.v, step.v}, text("(%v + elem*%v) >> %d", start.v, step.v, shift),
		func(l *lowering) *register {
			if l.tail == nil {
				return nil
			}
			steps := l.apply(intMul, 0, l.apply(intAdd, 0, l.broadcast(l.element), l.iota()), l.broadcast(l.regs[step.v]))
			return l.apply(intSar, shift, l.apply(intAdd, 0, steps, l.broadcast(l.regs[start.v])))
		})
	return m.gather(I{index}, stride, fields, func(l *lowering) sources {
		if l.tail != nil {
			return l.gatherSources(l.regs[m.base], l.regs[index], stride)
		}
		first := l.copy(l.element)
		l.emit("IMULQ", read(l.regs[step.v]), update(first))
		l.emit("ADDQ", read(l.regs[start.v]), update(first))
		return func(lane, offset int) argument {
			at := l.general("IMUL3Q", imm(lane), read(l.regs[step.v]))
			l.emit("ADDQ", read(first), update(at))
			l.emit("SARQ", imm(shift), update(at))
			return address(l.regs[m.base], at, stride, offset)
		}
	})
}

// sources emits the address of a lane's record, plus an offset.
type sources func(lane, offset int) argument

func (m Mem) gather(index I, stride, fields int, locate func(*lowering) sources) []F {
	k := m.base.k
	k.needEach("Gather")
	n := &node{ins: []*value{m.base, index.v}}
	outs := make([]F, fields)
	for i := range outs {
		outs[i].v = k.newValue(floatKind)
		n.outs = append(n.outs, outs[i].v)
	}
	n.golang = func(g *goWriter) {
		for i, out := range n.outs {
			g.line("%v := %s\n_ = %[1]v", out, m.field(index, stride, i))
		}
	}
	n.lower = func(l *lowering) {
		source := locate(l)
		for done := 0; done < fields; {
			from := func(lane int) argument { return source(lane, m.offset+4*done) }
			for _, column := range l.gatherGroup(from, fields-done) {
				l.regs[n.outs[done]] = column
				done++
			}
		}
	}
	k.add(n)
	return outs
}

// GatherInt reads the 32-bit integer or pixel at m + index×stride.
func (m Mem) GatherInt(index I, stride int) I { return m.Gather(index, stride, 1)[0].Bits() }

// Scatter writes consecutive fields of the record at m + index×stride, unless index is negative. That offset must
// fit in an int32. If elements share a record, the last one wins.
func (m Mem) Scatter(index I, stride int, fields ...F) {
	m.base.k.needEach("Scatter")
	n := &node{ins: []*value{m.base, index.v}, keep: true}
	for _, field := range fields {
		n.ins = append(n.ins, field.v)
	}
	n.golang = func(g *goWriter) {
		g.line("if %v >= 0 {", index.v)
		for i, field := range fields {
			g.line("%s = %v", m.field(index, stride, i), field.v)
		}
		g.line("}")
	}
	n.lower = func(l *lowering) {
		target := l.scatterTargets(l.regs[m.base], m.offset, l.regs[index.v], stride)
		for done := 0; done < len(fields); {
			columns := make([]*register, groupSize(len(fields)-done))
			for i := range columns {
				columns[i] = l.regs[fields[done+i].v]
			}
			l.scatterGroup(columns, func(lane int) argument { return address(target(lane), nil, 0, 4*done) })
			done += len(columns)
		}
	}
	if 4*len(fields) > sinkSize {
		m.base.k.fail("Scatter writes at most %d fields; use two", sinkSize/4)
	}
	m.base.k.add(n)
}

func (m Mem) field(index I, stride, number int) string {
	return m.Offset(4*number).at("float32", fmt.Sprintf("int(%v)*%d", index.v, stride))
}

// groupSize is how many of the remaining fields move together: 4, 2 or 1.
func groupSize(remaining int) int { return min(4, 1<<(bits.Len(uint(remaining))-1)) }

// scaleIndex applies as much of stride to index as an address cannot, and returns the scale that is left.
func (l *lowering) scaleIndex(index *register, stride int) (*register, int) {
	switch {
	case bits.OnesCount(uint(stride)) != 1:
		return l.apply(intMul, 0, index, l.splat(uint32(stride))), 1
	case stride > 8:
		return l.apply(intShl, bits.TrailingZeros(uint(stride)), index), 1
	}
	return index, stride
}

// gatherSources locates records by a vector of indices. Idle lanes repeat the first lane.
func (l *lowering) gatherSources(base, index *register, stride int) sources {
	if l.tail != nil {
		index = l.apply(maskSelect, 0, l.tail, index, l.vector("VPBROADCASTD", quadOf(index)))
	}
	index, scale := l.scaleIndex(index, stride)
	slot := l.toScratch(index)
	return func(lane, offset int) argument {
		return address(base, l.general("MOVLQSX", frame(slot+4*lane)), scale, offset)
	}
}

// scatterTargets returns a function that emits the address of a lane's record. Idle lanes, and those with a
// negative index, get a sink on the stack, which spares a branch.
func (l *lowering) scatterTargets(base *register, offset int, index *register, stride int) func(lane int) *register {
	index, scale := l.scaleIndex(l.apply(intMax, 0, index, l.splat(1<<32-1)), stride)
	if l.tail != nil {
		index = l.apply(maskSelect, 0, l.tail, index, l.splat(1<<32-1))
	}
	slot, sink := l.toScratch(index), l.general("LEAQ", frame(l.sink()))
	return func(lane int) *register {
		at := l.general("MOVLQSX", frame(slot+4*lane))
		l.emit("TESTQ", read(at), read(at))
		to := l.general("LEAQ", address(base, at, scale, offset))
		l.emit("CMOVQLT", read(sink), update(to))
		return to
	}
}

// gatherGroup loads the next group of fields, one vector for each.
func (l *lowering) gatherGroup(from func(lane int) argument, remaining int) []*register {
	switch groupSize(remaining) {
	case 4:
		rows := make([]*register, 4)
		for row := range rows {
			rows[row] = l.quad("VMOVUPS", from(row))
			for q := 1; q < l.width/4; q++ {
				rows[row] = l.insert(rows[row], q, from(4*q+row))
			}
		}
		return l.transpose(rows)
	case 2:
		pairs := func(first int) *register {
			return l.join(func(lane int) *register {
				low := l.quad("VMOVQ", from(lane+first))
				return l.quad("VMOVHPS", from(lane+first+1), quadOf(low))
			})
		}
		a, b := pairs(0), pairs(2)
		return []*register{l.shuffle(0x88, a, b), l.shuffle(0xdd, a, b)}
	}
	return []*register{l.join(func(lane int) *register {
		quad := l.quad("VMOVD", from(lane))
		for i := 1; i < 4; i++ {
			quad = l.quad("VPINSRD", imm(i), from(lane+i), quadOf(quad))
		}
		return quad
	})}
}

// scatterGroup stores 4, 2 or 1 fields of every lane, in lane order.
func (l *lowering) scatterGroup(columns []*register, to func(lane int) argument) {
	rows := columns
	switch len(columns) {
	case 4:
		rows = l.transpose(columns)
	case 2:
		a, b := read(columns[0]), read(columns[1])
		rows = []*register{l.vector("VUNPCKLPS", b, a), l.vector("VUNPCKHPS", b, a)}
	}
	for q := range l.width / 4 {
		for r, row := range rows {
			lane := 4*q + r*4/len(rows)
			switch {
			case len(rows) == 4 && q > 0:
				l.emit(l.quadOpcode("VEXTRACT"), imm(q), read(row), to(lane))
			case len(rows) == 4:
				l.emit("VMOVUPS", quadOf(row), to(lane))
			case len(rows) == 2:
				quad := quadOf(l.extract(row, q))
				l.emit("VMOVQ", quad, to(lane))
				l.emit("VMOVHPS", quad, to(lane+1))
			default:
				quad := quadOf(l.extract(row, q))
				for i := range 4 {
					l.emit("VPEXTRD", imm(i), quad, to(lane+i))
				}
			}
		}
	}
}

// transpose turns each 4×4 square of four vectors about its diagonal.
func (l *lowering) transpose(r []*register) []*register {
	low01, high01 := l.vector("VUNPCKLPS", read(r[1]), read(r[0])), l.vector("VUNPCKHPS", read(r[1]), read(r[0]))
	low23, high23 := l.vector("VUNPCKLPS", read(r[3]), read(r[2])), l.vector("VUNPCKHPS", read(r[3]), read(r[2]))
	return []*register{
		l.shuffle(0x44, low01, low23), l.shuffle(0xee, low01, low23),
		l.shuffle(0x44, high01, high23), l.shuffle(0xee, high01, high23),
	}
}

func (l *lowering) shuffle(control int, a, b *register) *register {
	return l.vector("VSHUFPS", imm(control), read(b), read(a))
}

// join builds a vector from groups of four lanes. quad is given the first lane of each.
func (l *lowering) join(quad func(lane int) *register) *register {
	whole := quad(0)
	for q := 1; q < l.width/4; q++ {
		whole = l.insert(whole, q, quadOf(quad(4*q)))
	}
	return whole
}

func (l *lowering) insert(into *register, q int, quad argument) *register {
	return l.vector(l.quadOpcode("VINSERT"), imm(q), quad, read(into))
}

func (l *lowering) extract(from *register, q int) *register {
	if q == 0 {
		return from
	}
	return l.quad(l.quadOpcode("VEXTRACT"), imm(q), read(from))
}

func (l *lowering) quadOpcode(stem string) string {
	if l.width == 8 {
		return stem + "F128"
	}
	return stem + "F32X4"
}
