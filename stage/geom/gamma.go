package geom

import "math"

// reciprocalGamma is a Chebyshev fit of (1/Γ(1+t) - 1)/t for |t| up to 1/2, highest power first.
var reciprocalGamma = [...]float64{
	5.1041498417163275e-09, 4.939580133523849e-09, -2.056750434568255e-07, 1.1335045480626792e-06,
	-1.250484796492716e-06, -2.01349556850396e-05, 0.0001280502813722699, -0.00021524166229467653,
	-0.0011651675917944975, 0.007218943245911072, -0.00962197152787899, -0.04219773455552084,
	0.1665386113822915, -0.042002635034095515, -0.6558780715202539, 0.5772156649015329,
}

// Gamma returns the gamma function of x. It is exact for the factorials that a
// float64 can hold exactly. Its time grows with |x|.
func Gamma(x float64) float64 {
	x = float64(x)
	n := math.RoundToEven(x)
	switch {
	case x == 0:
		return 1 / x
	case x > 172:
		return math.Inf(1)
	case math.IsNaN(x) || x < 0 && x == n:
		return math.NaN()
	case x < -190:
		return flip(0, math.Float64bits(math.Mod(math.Floor(x), 2)+0.5))
	}
	t, odd, even := x-n, 0.0, 0.0
	for i := 0; i < len(reciprocalGamma); i += 2 { // two chains, which run side by side
		odd, even = mad(odd, t*t, reciprocalGamma[i]), mad(even, t*t, reciprocalGamma[i+1])
	}
	p := mad(mad(odd, t, even), t, 1)
	// Γ(x+1) = xΓ(x) leads from 1+t to x, by factors that are all exact.
	product := 1.0
	if n >= 1 {
		for f := x - 1; f > t; f-- {
			product *= f
		}
		return product / p
	}
	scale := 1.0
	if n < -100 {
		scale = 0x1p-200
	}
	product = scale
	for f := x; f <= t; f++ {
		product *= f
	}
	return scale / (product * p)
}
