package lanes

var (
	intAdd    = commutative("{a} + {b}", "VPADDD")
	intSub    = ordered("{a} - {b}", "VPSUBD")
	intMul    = commutative("{a} * {b}", "VPMULLD")
	intMin    = commutative("min({a}, {b})", "VPMINSD")
	intMax    = commutative("max({a}, {b})", "VPMAXSD")
	intAbs    = &Op{Go: "max({a}, -{a})", AVX2: "VPABSD [a], {r}"}
	intAnd    = bitwise("{a} & {b}", "VPAND")
	intOr     = bitwise("{a} | {b}", "VPOR")
	intXor    = bitwise("{a} ^ {b}", "VPXOR")
	intAndNot = &Op{Go: "{a} &^ {b}", AVX2: "VPANDN [a], {b}, {r}", AVX512: "VPANDND [a], {b}, {r}"}

	intShl   = &Op{Go: "{a} << {n}", AVX2: "VPSLLD ${n}, {a}, {r}"}
	intShr   = &Op{Go: "int32(uint32({a}) >> {n})", AVX2: "VPSRLD ${n}, {a}, {r}"}
	intSar   = &Op{Go: "{a} >> {n}", AVX2: "VPSRAD ${n}, {a}, {r}"}
	intShlBy = ordered("{a} << uint32({b})", "VPSLLVD")
	intShrBy = ordered("int32(uint32({a}) >> uint32({b}))", "VPSRLVD")

	intEqual   = comparison("{a} == {b}", "VPCMPEQD")
	intGreater = comparison("{a} > {b}", "VPCMPGTD")
	intFloat   = &Op{Go: "float32({a})", AVX2: "VCVTDQ2PS [a], {r}"}
	intAsFloat = &Op{Go: "math.Float32frombits(uint32({a}))"}
)

// Add is a + b, wrapping.
func (a I) Add(b I) I { return Apply[I](intAdd, 0, a, b) }

// Sub is a - b, wrapping.
func (a I) Sub(b I) I { return Apply[I](intSub, 0, a, b) }

// Mul is a × b, wrapping.
func (a I) Mul(b I) I { return Apply[I](intMul, 0, a, b) }

// Min is the signed minimum.
func (a I) Min(b I) I { return Apply[I](intMin, 0, a, b) }

// Max is the signed maximum.
func (a I) Max(b I) I { return Apply[I](intMax, 0, a, b) }

// Abs is the magnitude; math.MinInt32 stays as it is.
func (a I) Abs() I { return Apply[I](intAbs, 0, a) }

// And is a & b.
func (a I) And(b I) I { return Apply[I](intAnd, 0, a, b) }

// Or is a | b.
func (a I) Or(b I) I { return Apply[I](intOr, 0, a, b) }

// Xor is a ^ b.
func (a I) Xor(b I) I { return Apply[I](intXor, 0, a, b) }

// AndNot is a &^ b.
func (a I) AndNot(b I) I { return Apply[I](intAndNot, 0, a, b) }

// Shl shifts left.
func (a I) Shl(n int) I { return Apply[I](intShl, n, a) }

// Shr shifts right, bringing in zeros.
func (a I) Shr(n int) I { return Apply[I](intShr, n, a) }

// Sar shifts right, keeping the sign.
func (a I) Sar(n int) I { return Apply[I](intSar, n, a) }

// ShlBy shifts each lane left by its own count. A count outside 0 to 31 gives 0.
func (a I) ShlBy(b I) I { return Apply[I](intShlBy, 0, a, b) }

// ShrBy is ShlBy to the right, bringing in zeros.
func (a I) ShrBy(b I) I { return Apply[I](intShrBy, 0, a, b) }

// Eq is a == b.
func (a I) Eq(b I) M { return Apply[M](intEqual, 0, a, b) }

// Gt is a > b, signed.
func (a I) Gt(b I) M { return Apply[M](intGreater, 0, a, b) }

// Float converts to the nearest float32.
func (a I) Float() F { return Apply[F](intFloat, 0, a) }

// AsFloat is the float32 with a's bit pattern.
func (a I) AsFloat() F { return Apply[F](intAsFloat, 0, a) }

// Lt is a < b, signed.
func (a I) Lt(b I) M { return b.Gt(a) }

// Clamp limits a to [lo, hi].
func (a I) Clamp(lo, hi I) I { return a.Max(lo).Min(hi) }
