package lanes

var (
	maskAnd    = bitwise("{a} && {b}", "VPAND", "and")
	maskOr     = bitwise("{a} || {b}", "VPOR", "orr")
	maskAndNot = andNot("{a} && !{b}")
	maskKeep   = bitwise("lanesSelect({a}, {b}, 0)", "VPAND", "and").with(selectHelper)
	maskSelect = &Op{
		Go: "lanesSelect({a}, {b}, {c})", Helper: selectHelper,
		AVX2:   "VBLENDVPS {a}, [b], {c}, {r}",
		AVX512: "VPTESTMD {a}, {a}, K1; VBLENDMPS [b], {c}, K1, {r}",
		NEON:   "move {a}, {r}; bsl {c}, {b}, <r>",
	}
)

// And is a && b.
func (a M) And(b M) M { return Apply[M](maskAnd, 0, a, b) }

// Or is a || b.
func (a M) Or(b M) M { return Apply[M](maskOr, 0, a, b) }

// AndNot is a && !b.
func (a M) AndNot(b M) M { return Apply[M](maskAndNot, 0, a, b) }

// Not is !a.
func (a M) Not() M {
	zero := a.v.k.I(0)
	return zero.Eq(zero).AndNot(a)
}

// Select is yes where m is true, and no elsewhere.
func Select[T F | I](m M, yes, no T) T {
	return Apply[T](maskSelect, 0, m, any(yes).(Operand), any(no).(Operand))
}

// Keep is x where m is true, and zero elsewhere. It is cheaper than Select.
func Keep[T F | I](m M, x T) T { return Apply[T](maskKeep, 0, m, any(x).(Operand)) }

const selectHelper = `func lanesSelect[T float32 | int32](m bool, yes, no T) T {
	if m {
		return yes
	}
	return no
}`
