package geom

import "math"

// Hypot returns Sqrt(x*x + y*y), without needless overflow or underflow.
func Hypot(x, y float64) float64 {
	if s := float64(x*x) + float64(y*y); s > 0x1p-900 && s <= math.MaxFloat64 {
		return math.Sqrt(s)
	}
	return hypotScaled(x, y)
}

func hypotScaled(x, y float64) float64 {
	if math.IsInf(x, 0) || math.IsInf(y, 0) {
		return math.Inf(1)
	}
	scale := 0x1p600
	if math.Abs(x) > 1 || math.Abs(y) > 1 {
		scale = 0x1p-600
	}
	x, y = x*scale, y*scale
	return math.Sqrt(float64(x*x)+float64(y*y)) / scale
}

// Cbrt returns the cube root of x. It is exact for a cube.
func Cbrt(x float64) float64 {
	a, scale := math.Abs(x), flip(1, math.Float64bits(x))
	switch {
	case !hasLog(a):
		return x
	case a < 0x1p-900:
		a, scale = a*0x1p300, scale*0x1p-100
	case a > 0x1p900:
		a, scale = a*0x1p-300, scale*0x1p100
	}
	// A third of the bits is a third of the logarithm, within 6%. Then the
	// binomial series of (1+d)^(1/3) corrects the guess twice.
	t := math.Float64frombits(math.Float64bits(a)/3 + (exponentBias*2/3)<<fractionBits - 1<<47)
	d := a/(t*t*t) - 1
	t = top(mad(t*d, mad(d, mad(d, mad(d, mad(d, 22.0/729, -10.0/243), 5.0/81), -1.0/9), 1.0/3), t))
	square := t * t // exact
	d = (a/square - t) / t
	return float64(mad(t*d, mad(d, mad(d, 5.0/81, -1.0/9), 1.0/3), t) * scale)
}
