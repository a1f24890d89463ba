package lanes

// Operations that look across the lanes of a vector, for use inside EachPadded.

var leastBytes = commutative("", "VPMINUB", "umin.16b")

// LeastBytes gives each byte of a its least value over the elements that run side by side. It so differs from
// form to form: a kernel may use it to skip work, but its results must be the same for any lesser bytes.
func (a I) LeastBytes() I { return a.across(leastBytes) }

func (a I) across(op *Op) I {
	a.v.k.needEach("a step across lanes")
	return I{a.v.k.compute(intKind, []*value{a.v}, text("%v", a.v), func(l *lowering) *register { return l.isa.across(op, l.regs[a.v]) })}
}

// Shared is the value of a, which must be the same for all elements that run side by side.
func (a I) Shared() U {
	return U{a.v.k.compute(uniformKind, []*value{a.v}, text("int(%v)", a.v), func(l *lowering) *register { return l.isa.firstLane(l.regs[a.v]) })}
}

// Min is the lesser of a and b, whose difference must fit in an int32.
func (a U) Min(b U) U {
	difference := a.Sub(b)
	return b.Add(difference.And(difference.Sar(31)))
}

// Max is the counterpart of Min.
func (a U) Max(b U) U {
	difference := a.Sub(b)
	return a.Sub(difference.And(difference.Sar(31)))
}

// WindowReach is how many elements past any index a [Window] may read.
const WindowReach = 2 * Block

// A Window is indexes into an array of 32-bit integers or pixels that differ by at most 2 from one element
// to the next. So they lie in two vectors, and reading them is much quicker than a Gather.
type Window struct {
	start  U // in bytes
	within I
}

// Window prepares indexes, once for any number of loads.
func (a I) Window() Window {
	least := a.across(intMin)
	return Window{least.Shared().Times(4), a.Sub(least)}
}

// LoadWindow reads the element of the array at m that each of w's indexes names.
func (m Mem) LoadWindow(w Window) I {
	m = m.Add(w.start)
	return I{m.base.k.compute(intKind, []*value{m.base, w.within.v}, text("%s", m.at("int32", "4*"+w.within.v.String())), func(l *lowering) *register {
		return l.isa.pick(l.regs[m.base], m.offset, l.regs[w.within.v])
	})}
}

func (x *x86) across(op *Op, r *register) *register {
	for distance := x.width / 2; distance >= 4; distance /= 2 {
		r = x.apply(op, 0, r, x.vector("VPERMD", read(r), read(x.table(func(lane int) uint32 { return uint32(lane ^ distance) }))))
	}
	for _, order := range []int{0x4e, 0xb1} {
		r = x.apply(op, 0, r, x.vector("VPSHUFD", imm(order), read(r)))
	}
	return r
}

func (x *x86) firstLane(r *register) *register {
	return x.general("MOVLQSX", read(x.general("VMOVD", quadOf(r))))
}

func (x *x86) pick(base *register, offset int, index *register) *register {
	low, high := address(base, nil, 0, offset), address(base, nil, 0, offset+4*x.width)
	if x.width == 16 {
		picked := x.vector("VMOVUPS", low)
		x.emit("VPERMT2D", high, read(index), update(picked))
		return picked
	}
	first, second := x.vector("VPERMD", low, read(index)), x.vector("VPERMD", high, read(index))
	return x.apply(maskSelect, 0, x.apply(intShl, 28, index), second, first)
}

func (n neon) across(op *Op, r *register) *register {
	for _, bytes := range []int{8, 4} {
		r = n.apply(op, 0, r, n.vector("ext", imm(bytes), read(r), read(r)))
	}
	return r
}

func (n neon) firstLane(r *register) *register { return n.general("smov.s", imm(0), read(r)) }

func (n neon) pick(base *register, offset int, index *register) *register {
	// A table lookup takes bytes, and gives zero for those past its end.
	bytes := n.apply(intAdd, 0, n.apply(intMul, 0, index, n.splat(0x04040404)), n.splat(0x03020100))
	low := n.apply(pickBytes, 0, n.loadLow(address(base, nil, 0, offset), 16), bytes)
	high := n.apply(pickBytes, 0, n.loadLow(address(base, nil, 0, offset+16), 16), n.apply(intXor, 0, bytes, n.splat(0x10101010)))
	return n.apply(intOr, 0, low, high)
}

// GatherListed is Gather for indexes that are in memory, so that they need not pass through a vector.
// The stride is 1, 2, 4 or 8.
func (m Mem) GatherListed(indexes Mem, stride, fields int) []F {
	index := m.base.k.compute(intKind, []*value{indexes.base}, text("%s", indexes.element("int32", 4)), func(*lowering) *register { return nil })
	return m.gather(I{index}, stride, fields, func(l *lowering) sources {
		first := l.elementAddress(indexes, 4)
		return func(lane, offset int) argument {
			at := first
			at.offset += 4 * lane
			return address(l.regs[m.base], l.isa.loadInt32(at), stride, offset)
		}
	})
}
