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
		return l.isa.gatherSources(l.regs[m.base], l.regs[index.v], stride)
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
			if !l.partial {
				return nil
			}
			steps := l.apply(intMul, 0, l.isa.elements(), l.isa.broadcast(l.regs[step.v]))
			return l.apply(intSar, shift, l.apply(intAdd, 0, steps, l.isa.broadcast(l.regs[start.v])))
		})
	return m.gather(I{index}, stride, fields, func(l *lowering) sources {
		if l.partial {
			return l.isa.gatherSources(l.regs[m.base], l.regs[index], stride)
		}
		first := l.isa.combine(sharedMul, l.element, read(l.regs[step.v]))
		l.isa.modify(sharedAdd, first, read(l.regs[start.v]))
		return func(lane, offset int) argument {
			at := l.isa.combine(sharedMul, l.regs[step.v], imm(lane))
			l.isa.modify(sharedAdd, at, read(first))
			l.isa.modify(sharedSar, at, imm(shift))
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
			for _, column := range l.isa.gatherGroup(from, groupSize(fields-done)) {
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
		target := l.isa.scatterTargets(l.regs[m.base], m.offset, l.regs[index.v], stride)
		for done := 0; done < len(fields); {
			columns := make([]*register, groupSize(len(fields)-done))
			for i := range columns {
				columns[i] = l.regs[fields[done+i].v]
			}
			l.isa.scatterGroup(columns, func(lane int) argument { return address(target(lane), nil, 0, 4*done) })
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
