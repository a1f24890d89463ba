package geom

import "math"

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if !hasLog(x) {
		return math.Log(x)
	}
	hi, lo, r := logTerms(x)
	return hi + mad(-0.5*r, r, lo)
}

// Log2 returns the binary logarithm of x. It is exact for a power of two.
func Log2(x float64) float64 {
	const hi = 0x2e2a8ecp-25
	return logTimes(x, hi, math.Log2E-hi)
}

// Log10 returns the decimal logarithm of x. It is exact for a power of ten.
func Log10(x float64) float64 {
	const hi = 0x3796f62p-27
	return logTimes(x, hi, math.Log10E-hi)
}

// logTimes returns Log(x)·(byHi+byLo), where byHi has 26 bits.
func logTimes(x, byHi, byLo float64) float64 {
	if !hasLog(x) {
		return math.Log(x)
	}
	hi, lo, r := logTerms(x)
	hiTop := top(hi)
	return mad(hiTop, byHi, mad(hi-hiTop+mad(-0.5*r, r, lo), byHi+byLo, float64(hiTop*byLo)))
}

// Log1p returns Log(1+x), accurately also when x is near zero.
func Log1p(x float64) float64 {
	x = float64(x)
	u := 1 + x
	if math.Abs(x) < 0x1p-27 {
		return mad(-0.5*x, x, x)
	} else if !hasLog(u) {
		return math.Log(u)
	}
	hi, lo, r := logTerms(u)
	return hi + mad(-0.5*r, r, lo+(x-(u-1))/u) // the last term makes up for the rounding of u
}

// hasLog reports whether the logarithm of x is finite. If not, it is the same everywhere.
func hasLog(x float64) bool { return math.Float64bits(x)-1 < math.Float64bits(math.MaxFloat64) }

// logTerms returns the logarithm of x as hi + lo - r²/2, to about 68 bits.
//
// With x = 2^e·m, logTable gives an integer n near 256/m. Then r = m·n/256 - 1
// is below 2^-7 and exact, and log x = e·log 2 + log(256/n) + log(1+r). The
// first two terms cancel exactly for an x near 1, on either side.
func logTerms(x float64) (hi, lo, r float64) {
	b, bias := math.Float64bits(x), int64(exponentBias)
	if b <= fractionMask {
		b, bias = math.Float64bits(x*0x1p52), bias+52
	}
	entry := &logTable[b>>(fractionBits-7)&127]
	e := float64(int64(b>>fractionBits) - bias)
	r = float64(float64(int64(b&fractionMask|1<<fractionBits)*entry.n-1<<60) * 0x1p-60)
	hi, err := exactSum(mad(e, ln2Hi, entry.hi), r)
	z := r * r
	series := mad(z, mad(z, mad(z, 1.0/9, mad(r, -1.0/8, 1.0/7)), mad(r, -1.0/6, 1.0/5)), mad(r, -1.0/4, 1.0/3))
	return hi, mad(z*r, series, mad(e, ln2Lo, entry.lo)+err), r
}

// Asinh returns the inverse hyperbolic sine of x.
func Asinh(x float64) float64 {
	a := math.Abs(x)
	switch z := float64(a * a); {
	case a < 2:
		a = Log1p(a + z/(1+math.Sqrt(1+z)))
	case a < 1<<28:
		a = Log(a + math.Sqrt(1+z))
	default:
		a = Log(a) + math.Ln2
	}
	return flip(a, math.Float64bits(x))
}

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh(x float64) float64 {
	switch t := float64(x) - 1; {
	case t < 0:
		return math.NaN()
	case x < 2:
		return Log1p(t + math.Sqrt(mad(t, t, t+t)))
	case x < 1<<28:
		return Log(x + math.Sqrt(mad(x, x, -1)))
	}
	return Log(x) + math.Ln2
}

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh(x float64) float64 {
	a := math.Abs(x)
	if a > 1 {
		return math.NaN()
	}
	return flip(0.5*Log1p((a+a)/(1-a)), math.Float64bits(x))
}
