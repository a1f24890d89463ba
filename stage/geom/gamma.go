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
	t, c := x-n, &reciprocalGamma
	t2 := t * t
	t4 := t2 * t2
	quarter := func(i int) float64 { return mad(mad(c[i], t, c[i+1]), t2, mad(c[i+2], t, c[i+3])) } // they run side by side
	p := mad(mad(mad(quarter(0), t4, quarter(4)), t4*t4, mad(quarter(8), t4, quarter(12))), t, 1)
	// Γ(x+1) = xΓ(x) leads from 1+t to x, by factors that are all exact.
	if n >= 1 {
		return rising(1, t, int(n)-1) / p
	}
	scale := 1.0
	if n < -100 {
		scale = 0x1p-200
	}
	return flip(scale/(rising(scale*t, -t, int(-n))*p), uint64(-n)<<63)
}

// firstFactors give a*t + b for the first three factors of rising. Those that it does not need are 1, which spares it a branch.
var firstFactors = [4][3]struct{ a, b float64 }{
	{{0, 1}, {0, 1}, {0, 1}}, {{1, 1}, {0, 1}, {0, 1}}, {{1, 1}, {1, 2}, {0, 1}}, {{1, 1}, {1, 2}, {1, 3}},
}

// rising returns product * (t+1) * (t+2) * … * (t+n).
func rising(product, t float64, n int) float64 {
	f := &firstFactors[n&3]
	product = (product * mad(f[0].a, t, f[0].b)) * (mad(f[1].a, t, f[1].b) * mad(f[2].a, t, f[2].b))
	for k, fours := t+float64(n&3), n>>2; fours > 0; k, fours = k+4, fours-1 {
		product *= ((k + 1) * (k + 2)) * ((k + 3) * (k + 4))
	}
	return product
}
