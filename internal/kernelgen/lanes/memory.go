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
	m.base = shared(pointerKind, "unsafe.Add(%v, %v)", sharedAdd, m.base, bytes.v)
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

// Float gives the one float32 at m to every lane.
func (m Mem) Float() F { return F{m.loadShared(floatKind, m.at("float32", "0"), broadcastFrom)} }

// Int gives the one int32 at m to every lane.
func (m Mem) Int() I { return I{m.loadShared(intKind, m.at("int32", "0"), broadcastFrom)} }

// Count reads the one int32 at m.
func (m Mem) Count() U {
	return U{m.loadShared(uniformKind, "int("+m.at("int32", "0")+")", func(l *lowering, at argument) *register {
		return l.isa.loadInt32(at)
	})}
}

// Pointer follows the pointer or slice stored at m.
func (m Mem) Pointer() Mem {
	return Mem{base: m.loadShared(pointerKind, m.at("unsafe.Pointer", "0"), func(l *lowering, at argument) *register {
		return l.isa.loadPointer(at)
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

// elementAddress is the address of the first lane's element.
func (l *lowering) elementAddress(m Mem, size int) argument {
	base := l.regs[m.base]
	if m.block == 0 {
		return address(base, l.element, size, m.offset)
	}
	if size != 4 {
		m.base.k.fail("the fields of a block have 4-byte elements")
	}
	first := l.remember(place{base: base, block: m.block}, func() *register { return l.isa.blockAddress(base, m.block) })
	return address(first, nil, 0, m.offset)
}

// Load reads this element of an array of float32.
func (m Mem) Load() F { return F{m.load(floatKind, "%s", "float32", 4)} }

// LoadInt reads this element of an array of 32-bit integers or pixels.
func (m Mem) LoadInt() I { return I{m.load(intKind, "%s", "int32", 4)} }

// LoadUint8 reads this element of an array of uint8.
func (m Mem) LoadUint8() I { return I{m.load(intKind, "int32(%s)", "uint8", 1)} }

// LoadUint16 reads this element of an array of uint16.
func (m Mem) LoadUint16() I { return I{m.load(intKind, "int32(%s)", "uint16", 2)} }

func (m Mem) load(kind kind, format, goType string, size int) *value {
	return m.base.k.compute(kind, []*value{m.base}, text(format, m.element(goType, size)), func(l *lowering) *register {
		return l.isa.load(l.elementAddress(m, size), size)
	})
}

// Store writes this element of an array of float32.
func (m Mem) Store(x F) { m.store(x.v, "%v", "float32", 4) }

// StoreInt writes this element of an array of 32-bit integers or pixels.
func (m Mem) StoreInt(x I) { m.store(x.v, "%v", "int32", 4) }

// StoreUint8 writes the low 8 bits of x to this element of an array of uint8.
func (m Mem) StoreUint8(x I) { m.store(x.v, "uint8(%v)", "uint8", 1) }

// StoreUint16 writes the low 16 bits of x to this element of an array of uint16.
func (m Mem) StoreUint16(x I) { m.store(x.v, "uint16(%v)", "uint16", 2) }

func (m Mem) store(x *value, format, goType string, size int) {
	m.assign(x, m.element(goType, size)+" = "+fmt.Sprintf(format, x), func(l *lowering) {
		l.isa.store(l.regs[x], l.elementAddress(m, size), size)
	})
}

func (m Mem) assign(x *value, statement string, lower func(*lowering)) {
	m.base.k.add(&node{
		ins: []*value{m.base, x}, keep: true, lower: lower,
		golang: func(g *goWriter) { g.line("%s", statement) },
	})
}
