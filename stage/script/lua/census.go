package lua

import "unsafe"

const (
	pointerSize  = 8
	cellSize     = 24
	functionSize = 96

	shortText = 64 // bytes; a shorter string is counted wherever it is used
)

// census returns about how many bytes the script can reach, from its own variables and from some callbacks.
func (m *machine) census(callbacks []value) (bytes int) {
	m.censuses++
	pending, texts := callbacks, map[unsafe.Pointer]bool{}
	first := func(seen *uint32) bool {
		was := *seen
		*seen = m.censuses
		return was != m.censuses
	}
	visit := func(values ...value) {
		for _, v := range values {
			switch k := v.kind(); {
			case k > stringKind:
				pending = append(pending, v)
			case k < stringKind:
			case len(v.text()) < shortText:
				bytes += len(v.text())
			case !texts[v.ptr]:
				texts[v.ptr] = true
				bytes += len(v.text())
			}
		}
	}
	visitCells := func(cells []*cell) {
		for _, c := range cells {
			visit(c.boxed())
		}
	}
	visit(m.globals.value(), m.stringMeta.value())
	visit(m.stack...)
	for _, f := range m.frames[:m.depth] {
		visit(f.registers...)
		visit(f.varargs...)
		visitCells(f.upvalues)
		bytes += len(f.varargs) * valueSize
	}
	for len(pending) > 0 {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		switch {
		case v.is(cellKind) && first(&v.cell().seen):
			bytes += cellSize
			visit(v.cell().value)
		case v.is(functionKind) && (v.function().builtin == nil || v.function().state != nil) && first(&v.function().seen):
			bytes += functionSize + len(v.function().upvalues)*pointerSize
			visit(v.function().state...)
			visitCells(v.function().upvalues)
		case v.is(tableKind) && v.table() != sharedStringMeta() && first(&v.table().seen):
			t := v.table()
			bytes += tableSize + len(t.array)*valueSize + cap(t.entries)*entrySize
			visit(t.array...)
			for _, e := range t.entries {
				visit(e.key, e.value)
			}
			if t.meta != nil {
				visit(t.meta.value())
			}
		}
	}
	return bytes + len(m.stack)*valueSize
}
