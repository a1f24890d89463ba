package lanes

import (
	"fmt"
	"strings"
)

// A Cursor is an address that moves by Step bytes on each pass of a Walk.
type Cursor struct {
	At   Mem
	Step U
}

// Walk is Loop with addresses that move, which costs an addition each where working them out from j would cost several steps.
func (k *Kernel) Walk(n U, cursors []Cursor, body func(j U, at []Mem)) {
	at, moving := make([]Mem, len(cursors)), make([]*value, len(cursors))
	for i, c := range cursors {
		moving[i] = snapshot(c.At.base)
	}
	k.Loop(n, func(j U) {
		for i, c := range cursors {
			// Go may not hold a pointer past the end of its object, so there the first one stays as it is.
			at[i] = c.At
			at[i].base = k.compute(pointerKind, []*value{moving[i], j.v, c.Step.v}, text("unsafe.Add(%v, %v*%v)", moving[i], j.v, c.Step.v),
				func(l *lowering) *register { return l.regs[moving[i]] })
		}
		body(j, at)
		for i, c := range cursors {
			k.add(&node{
				ins: []*value{moving[i], c.Step.v}, keep: true,
				golang: func(g *goWriter) { g.line("_, _ = %v, %v", moving[i], c.Step.v) },
				lower:  func(l *lowering) { l.isa.modify(sharedAdd, l.regs[moving[i]], read(l.regs[c.Step.v])) },
			})
		}
	})
}

// CopyBlock copies [Block] elements of 32 bits to m, in as many vectors as that takes and with no loop.
func (m Mem) CopyBlock(from Mem) {
	block := fmt.Sprintf("[%d]int32", Block)
	m.base.k.add(&node{
		ins: []*value{m.base, from.base}, keep: true,
		golang: func(g *goWriter) { g.line("%s = %s", m.at(block, "0"), from.at(block, "0")) },
		lower: func(l *lowering) {
			for at := 0; at < 4*Block; at += 4 * l.width {
				l.isa.store(l.isa.load(address(l.regs[from.base], nil, 0, from.offset+at), 4), address(l.regs[m.base], nil, 0, m.offset+at), 4)
			}
		},
	})
}

// FillBlock writes x, which must be the same in every lane, to [Block] elements at m.
func (m Mem) FillBlock(x I) {
	m.assign(x.v, fmt.Sprintf("%s = [...]int32{%s}", m.at(fmt.Sprintf("[%d]int32", Block), "0"), strings.Repeat(x.v.String()+", ", Block)), func(l *lowering) {
		for at := 0; at < 4*Block; at += 4 * l.width {
			l.isa.store(l.regs[x.v], address(l.regs[m.base], nil, 0, m.offset+at), 4)
		}
	})
}
