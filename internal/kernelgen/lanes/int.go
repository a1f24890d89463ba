package lanes

var (
	intAdd    = commutative("{a} + {b}", "VPADDD", "add.4s")
	intSub    = ordered("{a} - {b}", "VPSUBD", "sub.4s")
	intMul    = commutative("{a} * {b}", "VPMULLD", "mul.4s")
	intMin    = commutative("min({a}, {b})", "VPMINSD", "smin.4s")
	intMax    = commutative("max({a}, {b})", "VPMAXSD", "smax.4s")
	intAbs    = unary("max({a}, -{a})", "VPABSD", "abs.4s")
	intAnd    = bitwise("{a} & {b}", "VPAND", "and")
	intOr     = bitwise("{a} | {b}", "VPOR", "orr")
	intXor    = bitwise("{a} ^ {b}", "VPXOR", "eor")
	intAndNot = andNot("{a} &^ {b}")

	intShl = shift("{a} << {n}", "VPSLLD", "shl.4s")
	intShr = shift("int32(uint32({a}) >> {n})", "VPSRLD", "ushr.4s")
	intSar = shift("{a} >> {n}", "VPSRAD", "sshr.4s")
	// NEON reads only the low byte of a count, as a signed number.
	intShlBy = ordered("{a} << uint32({b})", "VPSLLVD", "umin.4s #32, {b}, {t}; ushl.4s {t}, {a}, {r}")
	intShrBy = ordered("int32(uint32({a}) >> uint32({b}))", "VPSRLVD", "umin.4s #32, {b}, {t}; neg.4s {t}, {u}; ushl.4s {u}, {a}, {r}")

	intEqual   = comparison("{a} == {b}", "VPCMPEQD", "cmeq.4s")
	intGreater = comparison("{a} > {b}", "VPCMPGTD", "cmgt.4s")
	intFloat   = unary("float32({a})", "VCVTDQ2PS", "scvtf.4s")
	intAsFloat = &Op{Go: "math.Float32frombits(uint32({a}))"}
)

func andNot(expr string) *Op {
	return &Op{Go: expr, AVX2: "VPANDN [a], {b}, {r}", AVX512: "VPANDND [a], {b}, {r}", NEON: "bic {b}, {a}, {r}"}
}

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
