package lanes

var (
	floatAdd   = commutative("float32({a} + {b})", "VADDPS")
	floatSub   = ordered("float32({a} - {b})", "VSUBPS")
	floatMul   = commutative("float32({a} * {b})", "VMULPS")
	floatDiv   = ordered("float32({a} / {b})", "VDIVPS")
	floatMin   = ordered("lanesSelect({a} < {b}, {a}, {b})", "VMINPS").with(selectHelper)
	floatMax   = ordered("lanesSelect({a} > {b}, {a}, {b})", "VMAXPS").with(selectHelper)
	floatSqrt  = &Op{Go: "float32(math.Sqrt(float64({a})))", AVX2: "VSQRTPS [a], {r}"}
	floatFloor = &Op{Go: "float32(math.Floor(float64({a})))", AVX2: "VROUNDPS $9, [a], {r}", AVX512: "VRNDSCALEPS $9, [a], {r}"}
	floatBits  = &Op{Go: "int32(math.Float32bits({a}))"}
	floatTrunc = &Op{Go: "lanesTrunc({a})", AVX2: "VCVTTPS2DQ [a], {r}", Helper: truncHelper}
	floatRound = &Op{Go: "lanesTrunc(float32(math.RoundToEven(float64({a}))))", AVX2: "VCVTPS2DQ [a], {r}", Helper: truncHelper}

	floatEqual     = comparison("{a} == {b}", "VCMPPS $0,")
	floatLess      = comparison("{a} < {b}", "VCMPPS $1,")
	floatLessEqual = comparison("{a} <= {b}", "VCMPPS $2,")
)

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
func (a F) Neg() F { return a.Bits().Xor(a.v.k.I(1 << 31)).AsFloat() }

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
