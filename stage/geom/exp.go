package geom

import "math"

// The exponentials follow Tang: x = k·ln2/128 + r, so that e^x is a power of
// two, times an entry of expTable, times a short Taylor series in r.

const (
	ln2Hi = 0x2c5c85fdfp-34 // 34 bits, so that its product with any k is exact
	ln2Lo = math.Ln2 - ln2Hi
)

// Exp returns e^x.
func Exp(x float64) float64 {
	if !(math.Abs(x) < 700) {
		return expWide(x, 0)
	}
	k, r := expSteps(x)
	s := math.Float64frombits(expBits(k))
	return mad(s, expSeries(r)+expTable[k&127].tail, s)
}

// Exp2 returns 2^x.
func Exp2(x float64) float64 {
	if !(math.Abs(x) < 1100) {
		return expWide(x, 0)
	}
	const grid = rounder / 128
	t := float64(x) + grid
	k := int32(math.Float64bits(t))
	return expScale(k, expSeries(float64((float64(x)-(t-grid))*math.Ln2))+expTable[k&127].tail)
}

// Expm1 returns e^x - 1, accurately also when x is near zero.
func Expm1(x float64) float64 {
	if !(math.Abs(x) < 700) {
		return Exp(x) - 1
	}
	if math.Abs(x) < 0x1p-54 {
		return x
	}
	k, r := expSteps(x)
	s, z := math.Float64frombits(expBits(k)), r*r
	return mad(s, expSeries(r)+mad(z*z*z, 1.0/720, expTable[k&127].tail), s-1)
}

// expWide returns e^(x+lo) for any x, and a lo that is small beside it.
func expWide(x, lo float64) float64 {
	switch {
	case math.Abs(x) < 750:
		k, r := expSteps(x)
		return expScale(k, expSeries(r+lo)+expTable[k&127].tail)
	case x < 0:
		return 0
	}
	return x + math.Inf(1)
}

func expSteps(x float64) (k int32, r float64) {
	t := float64(x*(128/math.Ln2)) + rounder
	n := t - rounder
	return int32(math.Float64bits(t)), float64(x) - float64(n*(ln2Hi/128)) - float64(n*(ln2Lo/128))
}

// expSeries returns e^r - 1 for |r| up to ln2/256.
func expSeries(r float64) float64 {
	z := r * r
	return r + float64(z*(float64(r*(1.0/6))+0.5+float64(z*(float64(r*(1.0/120))+1.0/24))))
}

// expBits returns the bits of 2^(k/128), if that is a normal number.
func expBits(k int32) uint64 { return expTable[k&127].bits + uint64(k>>7)<<fractionBits }

// expScale returns 2^(k/128)·(1+p), which may overflow or underflow.
func expScale(k int32, p float64) float64 {
	half := k >> 8
	s := math.Float64frombits(expBits(k - half<<7))
	return float64(mad(s, p, s) * twoTo(int(half)))
}

// Pow returns x^y.
func Pow(x, y float64) float64 {
	a := math.Abs(x)
	switch {
	case y == 2:
		return float64(x * x)
	case y == 0 || x == 1:
		return 1
	case y == 1:
		return x
	case !(a > 0 && a <= math.MaxFloat64 && math.Abs(y) <= math.MaxFloat64):
		return math.Pow(x, y) // zero, one, infinite or NaN: no arithmetic is involved
	case y == 0.5:
		return math.Sqrt(x)
	}
	var sign uint64
	if x < 0 {
		if y != math.Trunc(y) {
			return math.NaN()
		}
		if math.Abs(y) < 1<<53 {
			sign = uint64(int64(y)) << 63
		}
	}

	// The logarithm's error is multiplied by up to 745, so r²/2 is kept exact.
	hi, lo, r := logTerms(a)
	rTop := top(r)
	hi, err := exactSum(hi, float64(-0.5*rTop*rTop))
	hi, lo = exactSum(hi, mad(-0.5*(r-rTop), r+rTop, lo+err))

	yTop, hiTop := top(y), top(hi)
	return flip(expWide(float64(yTop*hiTop), mad(y, hi-hiTop+lo, float64((float64(y)-yTop)*hiTop))), sign)
}

// Sinh returns the hyperbolic sine of x.
func Sinh(x float64) float64 {
	a := math.Abs(x)
	if !(a < 1) {
		up, down := halfExps(a)
		return flip(up-down, math.Float64bits(x))
	}
	// Taylor's series, in two halves that are computed side by side.
	z := x * x
	w := z * z
	odd := mad(w, mad(w, mad(w, 1.0/1307674368000, 1.0/39916800), 1.0/5040), 1.0/6)
	even := mad(w, mad(w, mad(w, 1.0/355687428096000, 1.0/6227020800), 1.0/362880), 1.0/120)
	return mad(x*z, mad(z, even, odd), float64(x))
}

// Cosh returns the hyperbolic cosine of x.
func Cosh(x float64) float64 {
	up, down := halfExps(math.Abs(x))
	return up + down
}

// halfExps returns e^a/2 and e^-a/2. The first is finite even if e^a just overflows.
func halfExps(a float64) (up, down float64) {
	if !(a < 750) {
		return a + math.Inf(1), 0
	}
	k, r := expSteps(a)
	p := expSeries(r) + expTable[k&127].tail
	if a > 700 {
		return expScale(k-128, p), 0
	}
	s := math.Float64frombits(expBits(k - 128))
	up = mad(s, p, s)
	return up, 0.25 / up
}

// Tanh returns the hyperbolic tangent of x.
func Tanh(x float64) float64 {
	a := math.Abs(x)
	if a > 20 {
		return math.Copysign(1, x)
	}
	t := Expm1(a + a)
	return flip(t/(t+2), math.Float64bits(x))
}
