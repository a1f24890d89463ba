package lanes

// A sharedOp is an operation on general registers.
type sharedOp struct{ x86, arm64 string }

var (
	sharedAdd = sharedOp{"ADDQ", "ADD"}
	sharedSub = sharedOp{"SUBQ", "SUB"}
	sharedMul = sharedOp{"IMULQ", "MUL"}
	sharedAnd = sharedOp{"ANDQ", "AND"}
	sharedShr = sharedOp{"SHRQ", "LSR"}
	sharedSar = sharedOp{"SARQ", "ASR"}
)

func shared(kind kind, format string, op sharedOp, a, b *value) *value {
	return a.k.compute(kind, []*value{a, b}, text(format, a, b), func(l *lowering) *register {
		return l.isa.combine(op, l.regs[a], read(l.regs[b]))
	})
}

func (a U) withConstant(format string, op sharedOp, n int) U {
	return U{a.v.k.compute(uniformKind, []*value{a.v}, text(format, a.v, n), func(l *lowering) *register {
		return l.isa.combine(op, l.regs[a.v], imm(n))
	})}
}

// Add is a + b.
func (a U) Add(b U) U { return U{shared(uniformKind, "%v + %v", sharedAdd, a.v, b.v)} }

// Sub is a - b.
func (a U) Sub(b U) U { return U{shared(uniformKind, "%v - %v", sharedSub, a.v, b.v)} }

// Mul is a × b.
func (a U) Mul(b U) U { return U{shared(uniformKind, "%v * %v", sharedMul, a.v, b.v)} }

// And is a & b.
func (a U) And(b U) U { return U{shared(uniformKind, "%v & %v", sharedAnd, a.v, b.v)} }

// Times is a × n.
func (a U) Times(n int) U { return a.withConstant("%v * %d", sharedMul, n) }

// Sar shifts right, keeping the sign.
func (a U) Sar(n int) U { return a.withConstant("%v >> %d", sharedSar, n) }

// Lanes gives the low 32 bits of a to every lane.
func (a U) Lanes() I {
	return I{a.v.k.compute(intKind, []*value{a.v}, text("int32(%v)", a.v), func(l *lowering) *register {
		return l.isa.broadcast(l.regs[a.v])
	})}
}
