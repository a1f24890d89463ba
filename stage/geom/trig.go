package geom

import (
	"math"
	"math/bits"
)

// Sin returns the sine of x radians.
func Sin(x float64) float64 {
	a := math.Abs(x)
	if a <= math.Pi/4 {
		return flip(sinNear(a, 0), math.Float64bits(x))
	}
	n, hi, lo := quarterTurns(a)
	if n&1 != 0 {
		return flip(cosNear(hi, lo), n<<62^math.Float64bits(x))
	}
	return flip(sinNear(hi, lo), n<<62^math.Float64bits(x))
}

// Cos returns the cosine of x radians.
func Cos(x float64) float64 {
	a := math.Abs(x)
	if a <= math.Pi/4 {
		return cosNear(a, 0)
	}
	n, hi, lo := quarterTurns(a)
	if n&1 != 0 {
		return flip(sinNear(hi, lo), (n+1)<<62)
	}
	return flip(cosNear(hi, lo), n<<62)
}

// Sincos returns Sin(x) and Cos(x).
func Sincos(x float64) (sin, cos float64) {
	n, hi, lo := uint64(0), math.Abs(x), 0.0
	if !(hi <= math.Pi/4) {
		n, hi, lo = quarterTurns(hi)
	}
	s, c := math.Float64bits(sinNear(hi, lo)), math.Float64bits(cosNear(hi, lo))
	swap := (s ^ c) & -(n & 1) // a branch here could not be predicted
	return math.Float64frombits(s ^ swap ^ (n<<62^math.Float64bits(x))&signBit),
		math.Float64frombits(c ^ swap ^ (n+1)<<62&signBit)
}

// Tan returns the tangent of x radians.
func Tan(x float64) float64 {
	sin, cos := Sincos(x)
	return sin / cos
}

// sinNear returns the sine of x+lo, for |x| up to π/4. Its polynomial, like
// that of cosNear, is a Chebyshev fit.
func sinNear(x, lo float64) float64 {
	z := x * x
	p := float64(z*(float64(z*(float64(z*(float64(z*(float64(z*
		1.5917771759341917e-10)-2.5051126876085338e-08))+2.755731607868067e-06))-
		1.9841269836712495e-04))+8.333333333330918e-03)) - 1.6666666666666666e-01
	return x + (float64(z*(float64(x*p)-float64(lo*0.5))) + lo)
}

// cosNear returns the cosine of x+lo, for |x| up to π/4.
func cosNear(x, lo float64) float64 {
	z := x * x
	p := float64(z*(float64(z*(float64(z*(float64(z*(float64(z*
		-1.1382408754153254e-11)+2.087614315990944e-09))-2.755731725679604e-07))+
		2.4801587298736863e-05))-1.3888888888887378e-03)) + 4.1666666666666664e-02
	half := float64(z * 0.5)
	w := 1 - half
	return w + (1 - w - half + (float64(z*z*p) - float64(x*lo)))
}

// quarterTurns writes a, which is above π/4, as n·π/2 + hi + lo with |hi| up
// to π/4. Only the last two bits of n count.
func quarterTurns(a float64) (n uint64, hi, lo float64) {
	const (
		halfPiHi = 0x1921fb544p-32 // 33 bits, so that its product with k is exact
		halfPiLo = math.Pi/2 - halfPiHi
	)
	t := mad(a, 2/math.Pi, rounder)
	k := t - rounder
	hi, lo = exactSum(mad(k, -halfPiHi, a), float64(k*-halfPiLo))
	// Close to a multiple of π/2, so much cancels that 86 bits of it are too few.
	if a < 1<<20 && math.Abs(hi) > a*0x1p-26 {
		return math.Float64bits(t), hi, lo
	}
	return quarterTurnsExactly(a)
}

// quarterTurnsExactly is Payne and Hanek's reduction: it multiplies a by those
// 192 bits of 2/π that neither add whole turns nor are too small to matter.
func quarterTurnsExactly(a float64) (n uint64, hi, lo float64) {
	if !(a <= math.MaxFloat64) {
		return 0, math.NaN(), 0
	}
	b := math.Float64bits(a)
	mantissa := b&fractionMask | 1<<fractionBits
	first := b>>fractionBits - (exponentBias + fractionBits) + 62
	words, shift := twoOverPi[first/64:][:4], first%64
	word := func(i int) uint64 { return words[i]<<shift | words[i+1]>>(64-shift) }

	// The product has two bits before the point.
	carry2, w2 := bits.Mul64(mantissa, word(2))
	carry1, w1 := bits.Mul64(mantissa, word(1))
	w1, carry := bits.Add64(w1, carry2, 0)
	w0 := mantissa*word(0) + carry1 + carry
	f0, f1 := w0<<2|w1>>62, w1<<2|w2>>62
	n = w0>>62 + f0>>63
	sign := f0 & signBit
	if sign != 0 {
		f0, f1 = ^f0, ^f1
	}

	const quarterPi = 0xc90fdaa22168c235 // times 2^-64
	zeros := bits.LeadingZeros64(f0)
	r, _ := bits.Mul64(f0<<zeros|f1>>(64-zeros), quarterPi)
	unit := flip(twoTo(-63-zeros), sign)
	return n, float64(float64(int64(r>>11)) * 0x1p11 * unit), float64(float64(int64(r&(1<<11-1))) * unit)
}

// Atan returns the arctangent of x, in [-π/2, π/2].
func Atan(x float64) float64 {
	a := math.Abs(x)
	switch {
	case a <= 1:
		return flip(atanUnit(a), math.Float64bits(x))
	case a > 1:
		return flip(math.Pi/2-atanUnit(1/a), math.Float64bits(x))
	}
	return x
}

// Atan2 returns the angle of the point (x, y), in [-π, π].
func Atan2(y, x float64) float64 {
	xBits, yBits := math.Float64bits(x), math.Float64bits(y)
	ax, ay := xBits&^signBit, yBits&^signBit // these order as the floats do
	t := math.Float64frombits(min(ax, ay)) / math.Float64frombits(max(ax, ay))
	if !(t <= 1) {
		switch {
		case math.IsNaN(x) || math.IsNaN(y):
			return math.NaN()
		case x == 0:
			t = 0
		default: // both are infinite
			t = 1
		}
	}
	steep := (ax - ay) & signBit
	axis := axes[steep>>62|xBits>>63]
	return flip(axis.hi+(flip(atanUnit(t), steep^xBits)+axis.lo), yBits)
}

// axes holds the angle of the axis nearest to a point in the upper half plane:
// right, left, and twice up.
var axes = [4]split{{}, {piHi, math.Pi - piHi}, {piHi / 2, (math.Pi - piHi) / 2}, {piHi / 2, (math.Pi - piHi) / 2}}

const piHi = 0x1.921fb54442d18p1

// atanUnit returns the arctangent of t in [0, 1], from that of a multiple c of
// 1/64: atan t = atan c + atan((t-c)/(1+tc)).
func atanUnit(t float64) float64 {
	const grid = rounder / 64
	c := t - 0x1p-8 + grid // rounding rather down keeps a small result from cancelling
	j := math.Float64bits(c) & 127
	c -= grid
	u := (t - c) / mad(t, c, 1)
	z := u * u
	return atanTable[j] + mad(u*z, mad(z, mad(z, mad(z, 1.0/9, -1.0/7), 1.0/5), -1.0/3), u)
}

// Asin returns the arcsine of x, in [-π/2, π/2].
func Asin(x float64) float64 {
	a := math.Abs(x)
	switch other := math.Sqrt((1 - a) * (1 + a)); {
	case a <= math.Sqrt2/2:
		return flip(atanUnit(a/other), math.Float64bits(x))
	case a <= 1:
		return flip(math.Pi/2-atanUnit(other/a), math.Float64bits(x))
	}
	return math.NaN()
}

// Acos returns the arccosine of x, in [0, π].
func Acos(x float64) float64 { return Atan2(math.Sqrt((1-float64(x))*(1+float64(x))), x) }
