package lanes

var (
	// In WebAssembly, Go reaches a float's bits only through memory, so this form leaves its mask unused.
	floatNeg = bitwise("-{a}; _ = {b}", "VPXOR", "eor")

	floatAdd = commutative("float32({a} + {b})", "VADDPS", "fadd.4s")
	floatSub = ordered("float32({a} - {b})", "VSUBPS", "fsub.4s")
	floatMul = commutative("float32({a} * {b})", "VMULPS", "fmul.4s")
	floatDiv = ordered("float32({a} / {b})", "VDIVPS", "fdiv.4s")
	// NEON's own minimum and maximum have other rules for NaN and for zeros of unlike sign.
	floatMin   = ordered("lanesSelect({a} < {b}, {a}, {b})", "VMINPS", "fcmgt.4s {a}, {b}, {r}; bsl {b}, {a}, <r>").with(selectHelper)
	floatMax   = ordered("lanesSelect({a} > {b}, {a}, {b})", "VMAXPS", "fcmgt.4s {b}, {a}, {r}; bsl {b}, {a}, <r>").with(selectHelper)
	floatSqrt  = unary("float32(math.Sqrt(float64({a})))", "VSQRTPS", "fsqrt.4s")
	floatFloor = &Op{
		Go:   "float32(math.Floor(float64({a})))",
		AVX2: "VROUNDPS $9, [a], {r}", AVX512: "VRNDSCALEPS $9, [a], {r}", NEON: "frintm.4s {a}, {r}",
	}
	floatBits  = &Op{Go: "int32(math.Float32bits({a}))"}
	floatTrunc = conversion("lanesTrunc({a})", "VCVTTPS2DQ", "fcvtzs.4s")
	floatRound = conversion("lanesTrunc(float32(math.RoundToEven(float64({a}))))", "VCVTPS2DQ", "fcvtns.4s")

	floatEqual     = comparison("{a} == {b}", "VCMPPS $0,", "fcmeq.4s")
	floatLess      = comparison("{a} < {b}", "VCMPPS $1,", "fcmgt.4s {a}, {b}, {r}")
	floatLessEqual = comparison("{a} <= {b}", "VCMPPS $2,", "fcmge.4s {a}, {b}, {r}")
)

// conversion makes an int32 of a float. NEON saturates, so whatever is not below 2^31 is replaced.
func conversion(expr, x86, neon string) *Op {
	op := unary(expr, x86, neon).with(truncHelper)
	op.NEON = neon + " {a}, {t}; fcmgt.4s {a}, #0x4f000000, {r}; bsl #0x80000000, {t}, <r>"
	return op
}

// Add is a + b.
func (a F) Add(b F) F { return Apply[F](floatAdd, 0, a, b) }

// Sub is a - b.
func (a F) Sub(b F) F { return Apply[F](floatSub, 0, a, b) }

// Mul is a × b.
func (a F) Mul(b F) F { return Apply[F](floatMul, 0, a, b) }

// Div is a / b.
func (a F) Div(b F) F { return Apply[F](floatDiv, 0, a, b) }

// Min is a if a < b, and otherwise b: b if either is NaN.
func (a F) Min(b F) F { return Apply[F](floatMin, 0, a, b) }

// Max is a if a > b, and otherwise b: b if either is NaN.
func (a F) Max(b F) F { return Apply[F](floatMax, 0, a, b) }

// Sqrt is the correctly rounded square root.
func (a F) Sqrt() F { return Apply[F](floatSqrt, 0, a) }

// Floor rounds down.
func (a F) Floor() F { return Apply[F](floatFloor, 0, a) }

// Bits is a's bit pattern.
func (a F) Bits() I { return Apply[I](floatBits, 0, a) }

// Trunc rounds toward zero. NaN and values out of range give math.MinInt32.
func (a F) Trunc() I { return Apply[I](floatTrunc, 0, a) }

// Round rounds to nearest, ties to even. NaN and values out of range give math.MinInt32.
func (a F) Round() I { return Apply[I](floatRound, 0, a) }

// Eq is a == b.
func (a F) Eq(b F) M { return Apply[M](floatEqual, 0, a, b) }

// Lt is a < b.
func (a F) Lt(b F) M { return Apply[M](floatLess, 0, a, b) }

// Le is a <= b.
func (a F) Le(b F) M { return Apply[M](floatLessEqual, 0, a, b) }

// Gt is a > b.
func (a F) Gt(b F) M { return b.Lt(a) }

// Ge is a >= b.
func (a F) Ge(b F) M { return b.Le(a) }

// Neg flips the sign.
func (a F) Neg() F { return Apply[F](floatNeg, 0, a, a.v.k.I(1<<31)) }

// Abs clears the sign.
func (a F) Abs() F { return a.Bits().And(a.v.k.I(1<<31 - 1)).AsFloat() }

// Clamp limits a to [lo, hi]. NaN gives lo.
func (a F) Clamp(lo, hi F) F { return a.Max(lo).Min(hi) }

const truncHelper = `func lanesTrunc(x float32) int32 {
	if x >= -(1<<31) && x < 1<<31 {
		return int32(x)
	}
	return math.MinInt32
}`
