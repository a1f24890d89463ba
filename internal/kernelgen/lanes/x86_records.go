package lanes

// In gatherSources, idle lanes repeat the first lane.
func (x *x86) gatherSources(base, index *register, stride int) sources {
	if x.tail != nil {
		index = x.apply(maskSelect, 0, x.tail, index, x.vector("VPBROADCASTD", quadOf(index)))
	}
	index, scale := x.scaleIndex(index, stride)
	slot := x.toScratch(index)
	return func(lane, offset int) argument {
		return address(base, x.general("MOVLQSX", frame(slot+4*lane)), scale, offset)
	}
}

// In scatterTargets, idle lanes get the sink too.
func (x *x86) scatterTargets(base *register, offset int, index *register, stride int) func(lane int) *register {
	index, scale := x.scaleIndex(x.apply(intMax, 0, index, x.splat(1<<32-1)), stride)
	if x.tail != nil {
		index = x.apply(maskSelect, 0, x.tail, index, x.splat(1<<32-1))
	}
	slot, sink := x.toScratch(index), x.general("LEAQ", frame(x.sink()))
	return func(lane int) *register {
		at := x.general("MOVLQSX", frame(slot+4*lane))
		x.emit("TESTQ", read(at), read(at))
		to := x.general("LEAQ", address(base, at, scale, offset))
		x.emit("CMOVQLT", read(sink), update(to))
		return to
	}
}

func (x *x86) gatherGroup(from func(lane int) argument, fields int) []*register {
	switch fields {
	case 4:
		rows := make([]*register, 4)
		for row := range rows {
			rows[row] = x.quad("VMOVUPS", from(row))
			for q := 1; q < x.width/4; q++ {
				rows[row] = x.insert(rows[row], q, from(4*q+row))
			}
		}
		return x.transpose(rows)
	case 2:
		pairs := func(first int) *register {
			return x.join(func(lane int) *register {
				low := x.quad("VMOVQ", from(lane+first))
				return x.quad("VMOVHPS", from(lane+first+1), quadOf(low))
			})
		}
		a, b := pairs(0), pairs(2)
		return []*register{x.shuffle(0x88, a, b), x.shuffle(0xdd, a, b)}
	}
	return []*register{x.join(func(lane int) *register {
		quad := x.quad("VMOVD", from(lane))
		for i := 1; i < 4; i++ {
			quad = x.quad("VPINSRD", imm(i), from(lane+i), quadOf(quad))
		}
		return quad
	})}
}

func (x *x86) scatterGroup(columns []*register, to func(lane int) argument) {
	rows := columns
	switch len(columns) {
	case 4:
		rows = x.transpose(columns)
	case 2:
		a, b := read(columns[0]), read(columns[1])
		rows = []*register{x.vector("VUNPCKLPS", b, a), x.vector("VUNPCKHPS", b, a)}
	}
	for q := range x.width / 4 {
		for r, row := range rows {
			lane := 4*q + r*4/len(rows)
			switch {
			case len(rows) == 4 && q > 0:
				x.emit(x.quadOpcode("VEXTRACT"), imm(q), read(row), to(lane))
			case len(rows) == 4:
				x.emit("VMOVUPS", quadOf(row), to(lane))
			case len(rows) == 2:
				quad := quadOf(x.extract(row, q))
				x.emit("VMOVQ", quad, to(lane))
				x.emit("VMOVHPS", quad, to(lane+1))
			default:
				quad := quadOf(x.extract(row, q))
				for i := range 4 {
					x.emit("VPEXTRD", imm(i), quad, to(lane+i))
				}
			}
		}
	}
}

// transpose turns each 4×4 square of four vectors about its diagonal.
func (x *x86) transpose(r []*register) []*register {
	low01, high01 := x.vector("VUNPCKLPS", read(r[1]), read(r[0])), x.vector("VUNPCKHPS", read(r[1]), read(r[0]))
	low23, high23 := x.vector("VUNPCKLPS", read(r[3]), read(r[2])), x.vector("VUNPCKHPS", read(r[3]), read(r[2]))
	return []*register{
		x.shuffle(0x44, low01, low23), x.shuffle(0xee, low01, low23),
		x.shuffle(0x44, high01, high23), x.shuffle(0xee, high01, high23),
	}
}

func (x *x86) shuffle(control int, a, b *register) *register {
	return x.vector("VSHUFPS", imm(control), read(b), read(a))
}

// join builds a vector from groups of four lanes. quad is given the first lane of each.
func (x *x86) join(quad func(lane int) *register) *register {
	whole := quad(0)
	for q := 1; q < x.width/4; q++ {
		whole = x.insert(whole, q, quadOf(quad(4*q)))
	}
	return whole
}

func (x *x86) insert(into *register, q int, quad argument) *register {
	return x.vector(x.quadOpcode("VINSERT"), imm(q), quad, read(into))
}

func (x *x86) extract(from *register, q int) *register {
	if q == 0 {
		return from
	}
	return x.quad(x.quadOpcode("VEXTRACT"), imm(q), read(from))
}

func (x *x86) quadOpcode(stem string) string {
	if x.width == 8 {
		return stem + "F128"
	}
	return stem + "F32X4"
}
