package lanes

import "fmt"

// These operations trade the generality of Gather and Scatter for speed: the records are four floats, their byte
// offsets come straight from memory, and no lane is idle. They work only inside EachPadded.

// GatherVia reads the first fields, at most four, of the four floats at m plus this element of offsets, an array of
// int32 byte offsets.
func (m Mem) GatherVia(offsets Mem, fields int) []F {
	k := m.base.k
	k.needEach("GatherVia")
	n := &node{ins: []*value{m.base, offsets.base}}
	outs := make([]F, fields)
	for i := range outs {
		outs[i].v = k.newValue(floatKind)
		n.outs = append(n.outs, outs[i].v)
	}
	record := m.linked(offsets)
	n.golang = func(g *goWriter) {
		g.line("%vRecord := &%s", n.outs[0], record)
		for i, out := range n.outs {
			g.line("%v := %vRecord[%d]\n_ = %[1]v", out, n.outs[0], i)
		}
	}
	n.lower = func(l *lowering) {
		for i, column := range l.isa.gatherGroup(l.linkedRecords(m, offsets), 4)[:fields] {
			l.regs[n.outs[i]] = column
		}
	}
	k.add(n)
	return outs
}

// ScatterVia writes the four floats that GatherVia reads. If elements share a record, the last one wins.
func (m Mem) ScatterVia(offsets Mem, x, y, z, w F) {
	m.base.k.needEach("ScatterVia")
	record := m.linked(offsets)
	m.base.k.add(&node{
		ins: []*value{m.base, offsets.base, x.v, y.v, z.v, w.v}, keep: true,
		golang: func(g *goWriter) {
			g.line("{\nrecord := &%s", record)
			g.line("record[0], record[1], record[2], record[3] = %v, %v, %v, %v\n}", x.v, y.v, z.v, w.v)
		},
		lower: func(l *lowering) {
			l.isa.scatterGroup([]*register{l.regs[x.v], l.regs[y.v], l.regs[z.v], l.regs[w.v]}, l.linkedRecords(m, offsets))
		},
	})
}

func (m Mem) linked(offsets Mem) string {
	return m.at("[4]float32", fmt.Sprintf("int(%s)", offsets.element("int32", 4)))
}

func (l *lowering) linkedRecords(m, offsets Mem) func(lane int) argument {
	l.needPadding(m)
	return func(lane int) argument {
		return address(l.regs[m.base], l.isa.loadInt32(l.elementAddress(offsets.Offset(4*lane), 4)), 1, m.offset)
	}
}

func (l *lowering) needPadding(m Mem) {
	if l.partial {
		m.base.k.fail("GatherVia, ScatterVia and StoreBit work only inside EachPadded")
	}
}

// StoreBit writes this element of an array of bits, least significant first. The count of the EachPadded must be
// a multiple of [Block], and the array must start as zero.
func (m Mem) StoreBit(x M) {
	m.base.k.needEach("StoreBit")
	m.assign(x.v, fmt.Sprintf("if %v {\n%s |= 1 << (elem & 7)\n}", x.v, m.at("uint8", "elem>>3")), func(l *lowering) {
		l.needPadding(m)
		l.isa.storeBits(l.regs[x.v], address(l.regs[m.base], l.isa.combine(sharedShr, l.element, imm(3)), 1, m.offset))
	})
}

// Prefetch asks for this element's share of the block that lies some blocks ahead in a view made by [Mem.Blocks].
// It helps where fields are read out of order, which hides the stream from the processor. It cannot fault.
func (m Mem) Prefetch(ahead int) {
	m.base.k.needEach("Prefetch")
	m.base.k.add(&node{
		ins: []*value{m.base}, keep: true, golang: func(*goWriter) {},
		lower: func(l *lowering) {
			share := m.block / Block
			offset := l.isa.combine(sharedMul, l.element, imm(share))
			l.isa.prefetch(address(l.regs[m.base], offset, 1, ahead*m.block), l.width*share)
		},
	})
}

// PrefetchVia asks for the record that GatherVia will read for this element of the next block. The caller must
// have room for one more block after its last, whatever that holds.
func (m Mem) PrefetchVia(offsets Mem) {
	m.base.k.needEach("PrefetchVia")
	m.base.k.add(&node{
		ins: []*value{m.base, offsets.base}, keep: true, golang: func(*goWriter) {},
		lower: func(l *lowering) {
			record := l.linkedRecords(m, offsets.Offset(offsets.block))
			for lane := range l.width {
				l.isa.prefetch(record(lane), 1)
			}
		},
	})
}
