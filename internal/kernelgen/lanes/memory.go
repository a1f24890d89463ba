package lanes

import "fmt"

// A Mem is an address that all lanes share. Offsets and strides are in bytes. Every Mem that is used must point
// into the object that it came from, as Go's rules for unsafe.Add demand.
type Mem struct {
	base   *value
	offset int
	block  int // bytes from one block of elements to the next; 0 if the elements are contiguous
}

// Offset is m moved by a constant.
func (m Mem) Offset(bytes int) Mem {
	m.offset += bytes
	return m
}

// Add is m moved by a shared amount.
func (m Mem) Add(bytes U) Mem {
	m.base = shared(pointerKind, "unsafe.Add(%v, %v)", "ADDQ", m.base, bytes.v)
	return m
}

// Blocks views m as an array of structs of the given size, whose fields are [Block]float32 or [Block]int32 arrays.
// Element i is then entry i%Block of a field of struct i/Block.
func (m Mem) Blocks(size int) Mem {
	m.block = size
	return m
}

// Field is the field of a block with the given number, from 0.
func (m Mem) Field(number int) Mem { return m.Offset(number * 4 * Block) }

// at is a Go expression for the goType at m plus the given offset.
func (m Mem) at(goType, offset string) string {
	if m.offset != 0 {
		offset += fmt.Sprintf("%+d", m.offset)
	}
	return fmt.Sprintf("*(*%s)(unsafe.Add(%v, %s))", goType, m.base, offset)
}

func (m Mem) loadShared(kind kind, expr string, load func(*lowering, argument) *register) *value {
	return m.base.k.compute(kind, []*value{m.base}, text("%s", expr), func(l *lowering) *register {
		return load(l, address(l.regs[m.base], nil, 0, m.offset))
	})
}

func broadcastFrom(l *lowering, at argument) *register { return l.vector("VBROADCASTSS", at) }

// Float gives the one float32 at m to every lane.
func (m Mem) Float() F { return F{m.loadShared(floatKind, m.at("float32", "0"), broadcastFrom)} }

// Int gives the one int32 at m to every lane.
func (m Mem) Int() I { return I{m.loadShared(intKind, m.at("int32", "0"), broadcastFrom)} }

// Count reads the one int32 at m.
func (m Mem) Count() U {
	return U{m.loadShared(uniformKind, "int("+m.at("int32", "0")+")", func(l *lowering, at argument) *register {
		return l.general("MOVLQSX", at)
	})}
}

// Pointer follows the pointer or slice stored at m.
func (m Mem) Pointer() Mem {
	return Mem{base: m.loadShared(pointerKind, m.at("unsafe.Pointer", "0"), func(l *lowering, at argument) *register {
		return l.general("MOVQ", at)
	})}
}

// element is a Go expression for this element, of the given type and size.
func (m Mem) element(goType string, size int) string {
	m.base.k.needEach("a load or store")
	if m.block != 0 {
		return m.at(goType, fmt.Sprintf("elem>>4*%d+elem&15*%d", m.block, size))
	}
	return m.at(goType, fmt.Sprint("elem*", size))
}

type blockKey struct {
	base  *register
	block int
}

// elementAddress is the address of the first lane's element.
func (l *lowering) elementAddress(m Mem, size int) argument {
	base := l.regs[m.base]
	if m.block == 0 {
		return address(base, l.element, size, m.offset)
	}
	if size != 4 {
		m.base.k.fail("the fields of a block have 4-byte elements")
	}
	key := blockKey{base, m.block}
	if l.blocks[key] == nil {
		start, within := l.copy(l.element), l.copy(l.element)
		l.emit("SHRQ", imm(4), update(start))
		l.emit("ANDQ", imm(Block-1), update(within))
		start = l.general("IMUL3Q", imm(m.block), read(start))
		l.emit("ADDQ", read(base), update(start))
		l.blocks[key] = l.general("LEAQ", address(start, within, 4, 0))
	}
	return address(l.blocks[key], nil, 0, m.offset)
}

// Load reads this element of an array of float32.
func (m Mem) Load() F { return F{m.load(floatKind, "float32")} }

// LoadInt reads this element of an array of 32-bit integers or pixels.
func (m Mem) LoadInt() I { return I{m.load(intKind, "int32")} }

func (m Mem) load(kind kind, goType string) *value {
	return m.base.k.compute(kind, []*value{m.base}, text("%s", m.element(goType, 4)), func(l *lowering) *register {
		at := l.elementAddress(m, 4)
		switch {
		case l.tail == nil:
			return l.vector("VMOVUPS", at)
		case l.width == 8:
			return l.vector("VMASKMOVPS", at, read(l.tail))
		}
		return l.vector("VMOVUPS.Z", at, l.opmask(l.tail))
	})
}

// Store writes this element of an array of float32.
func (m Mem) Store(x F) { m.store(x.v, "float32") }

// StoreInt writes this element of an array of 32-bit integers or pixels.
func (m Mem) StoreInt(x I) { m.store(x.v, "int32") }

func (m Mem) store(x *value, goType string) {
	m.assign(x, fmt.Sprint(m.element(goType, 4), " = ", x), func(l *lowering) {
		at := l.elementAddress(m, 4)
		switch {
		case l.tail == nil:
			l.emit("VMOVUPS", read(l.regs[x]), at)
		case l.width == 8:
			l.emit("VMASKMOVPS", read(l.regs[x]), read(l.tail), at)
		default:
			l.emit("VMOVUPS", read(l.regs[x]), l.opmask(l.tail), at)
		}
	})
}

func (m Mem) assign(x *value, statement string, lower func(*lowering)) {
	m.base.k.add(&node{
		ins: []*value{m.base, x}, keep: true, lower: lower,
		golang: func(g *goWriter) { g.line("%s", statement) },
	})
}

// A narrow is an integer type of less than 32 bits, with the instructions that widen it and narrow to it.
type narrow struct {
	goType                                  string
	size                                    int
	loadVector, loadOne, store512, storeOne string
}

var (
	uint8s  = narrow{"uint8", 1, "VPMOVZXBD", "MOVBLZX", "VPMOVDB", "MOVB"}
	uint16s = narrow{"uint16", 2, "VPMOVZXWD", "MOVWLZX", "VPMOVDW", "MOVW"}
)

// LoadUint8 reads this element of an array of uint8.
func (m Mem) LoadUint8() I { return m.loadNarrow(uint8s) }

// LoadUint16 reads this element of an array of uint16.
func (m Mem) LoadUint16() I { return m.loadNarrow(uint16s) }

// StoreUint8 writes the low 8 bits of x to this element of an array of uint8.
func (m Mem) StoreUint8(x I) { m.storeNarrow(uint8s, x) }

// StoreUint16 writes the low 16 bits of x to this element of an array of uint16.
func (m Mem) StoreUint16(x I) { m.storeNarrow(uint16s, x) }

func (m Mem) loadNarrow(t narrow) I {
	expr := text("int32(%s)", m.element(t.goType, t.size))
	return I{m.base.k.compute(intKind, []*value{m.base}, expr, func(l *lowering) *register {
		at := l.elementAddress(m, t.size)
		switch {
		case l.tail == nil:
			return l.vector(t.loadVector, at)
		case l.width == 16:
			return l.vector(t.loadVector+".Z", at, l.opmask(l.tail))
		}
		// AVX2 masks nothing smaller than 32 bits, so go lane by lane. Idle lanes read the first element again.
		first := l.general("LEAQ", at)
		slot := l.toScratch(l.apply(intAnd, 0, l.iota(), l.tail))
		for lane := range l.width {
			index := l.general("MOVLQSX", frame(slot+4*lane))
			l.emit("MOVL", read(l.general(t.loadOne, address(first, index, t.size, 0))), frame(slot+4*lane))
		}
		return l.vector("VMOVUPS", frame(slot))
	})}
}

func (m Mem) storeNarrow(t narrow, x I) {
	m.assign(x.v, fmt.Sprintf("%s = %s(%v)", m.element(t.goType, t.size), t.goType, x.v), func(l *lowering) {
		at, from := l.elementAddress(m, t.size), l.regs[x.v]
		switch {
		case l.width == 16 && l.tail == nil:
			l.emit(t.store512, read(from), at)
		case l.width == 16:
			l.emit(t.store512, read(from), l.opmask(l.tail), at)
		case l.tail == nil:
			low := l.apply(intAnd, 0, from, l.splat(1<<(8*t.size)-1))
			packed := l.quad("VPACKUSDW", quadOf(l.extract(low, 1)), quadOf(low))
			if t.size == 2 {
				l.emit("VMOVUPS", quadOf(packed), at)
				return
			}
			l.emit("VMOVQ", quadOf(l.quad("VPACKUSWB", quadOf(packed), quadOf(packed))), at)
		default:
			target, slot := l.scatterTargets(l.general("LEAQ", at), 0, l.iota(), t.size), l.toScratch(from)
			for lane := range l.width {
				to := target(lane)
				l.emit(t.storeOne, read(l.general("MOVL", frame(slot+4*lane))), address(to, nil, 0, 0))
			}
		}
	})
}
