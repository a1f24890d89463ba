package lanes

// shared adds a two-operand instruction on general registers.
func shared(kind kind, format, opcode string, a, b *value) *value {
	return a.k.compute(kind, []*value{a, b}, text(format, a, b), func(l *lowering) *register {
		out := l.copy(l.regs[a])
		l.emit(opcode, read(l.regs[b]), update(out))
		return out
	})
}

// Add is a + b.
func (a U) Add(b U) U { return U{shared(uniformKind, "%v + %v", "ADDQ", a.v, b.v)} }

// Sub is a - b.
func (a U) Sub(b U) U { return U{shared(uniformKind, "%v - %v", "SUBQ", a.v, b.v)} }

// Mul is a × b.
func (a U) Mul(b U) U { return U{shared(uniformKind, "%v * %v", "IMULQ", a.v, b.v)} }

// And is a & b.
func (a U) And(b U) U { return U{shared(uniformKind, "%v & %v", "ANDQ", a.v, b.v)} }

// Times is a × n.
func (a U) Times(n int) U {
	return U{a.v.k.compute(uniformKind, []*value{a.v}, text("%v * %d", a.v, n), func(l *lowering) *register {
		return l.general("IMUL3Q", imm(n), read(l.regs[a.v]))
	})}
}

// Sar shifts right, keeping the sign.
func (a U) Sar(n int) U {
	return U{a.v.k.compute(uniformKind, []*value{a.v}, text("%v >> %d", a.v, n), func(l *lowering) *register {
		out := l.copy(l.regs[a.v])
		l.emit("SARQ", imm(n), update(out))
		return out
	})}
}

// Lanes gives the low 32 bits of a to every lane.
func (a U) Lanes() I {
	return I{a.v.k.compute(intKind, []*value{a.v}, text("int32(%v)", a.v), func(l *lowering) *register {
		return l.broadcast(l.regs[a.v])
	})}
}
