package geom_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/stage/geom"
)

var samples = flag.Int("samples", 300, "arguments to try for each function")

// function is one of the package's, with its twin in math and its documented
// error. Those of one argument ignore y.
type function struct {
	name      string
	ours, std func(x, y float64) float64
	want      func(x, y exact) exact
	bound     float64
	from, to  float64 // the usual arguments
}

func unary(name string, ours, std func(float64) float64, want func(exact) exact, bound, from, to float64) function {
	return function{
		name, func(x, _ float64) float64 { return ours(x) }, func(x, _ float64) float64 { return std(x) },
		func(x, _ exact) exact { return want(x) }, bound, from, to,
	}
}

func asin(x exact) exact { return x.div(one.add(one.sub(x.square()).sqrt())).atan().shift(1) }
func sinh(x exact) exact { return x.expm1().sub(num(0).sub(x).expm1()).shift(-1) }
func cosh(x exact) exact { return x.exp().add(one.div(x.exp())).shift(-1) }

// odd extends f from the positive numbers.
func odd(f func(exact) exact) func(exact) exact {
	return func(x exact) exact {
		sign := num(float64(x.Sign()))
		return f(x.mul(sign)).mul(sign)
	}
}

var functions = []function{
	unary("Sin", geom.Sin, math.Sin, exact.sin, 1, -7, 7),
	unary("Cos", geom.Cos, math.Cos, exact.cos, 1, -7, 7),
	unary("Tan", geom.Tan, math.Tan, func(x exact) exact { return x.sin().div(x.cos()) }, 3, -7, 7),
	unary("Asin", geom.Asin, math.Asin, asin, 4, -1, 1),
	unary("Acos", geom.Acos, math.Acos, func(x exact) exact { return asin(one.sub(x).shift(-1).sqrt()).shift(1) }, 4, -1, 1),
	unary("Atan", geom.Atan, math.Atan, exact.atan, 3, -4, 4),
	unary("Exp", geom.Exp, math.Exp, exact.exp, 1, -20, 20),
	unary("Exp2", geom.Exp2, math.Exp2, func(x exact) exact { return x.mul(ln2).exp() }, 1, -20, 20),
	unary("Expm1", geom.Expm1, math.Expm1, exact.expm1, 3, -2, 2),
	unary("Log", geom.Log, math.Log, exact.log, 1, 0, 100),
	unary("Log2", geom.Log2, math.Log2, func(x exact) exact { return x.log().div(ln2) }, 1, 0, 100),
	unary("Log10", geom.Log10, math.Log10, func(x exact) exact { return x.log().div(num(10).log()) }, 1, 0, 100),
	unary("Log1p", geom.Log1p, math.Log1p, exact.log1p, 1, -1, 2),
	unary("Sinh", geom.Sinh, math.Sinh, sinh, 4, -4, 4),
	unary("Cosh", geom.Cosh, math.Cosh, cosh, 2, -4, 4),
	unary("Tanh", geom.Tanh, math.Tanh, func(x exact) exact { return sinh(x).div(cosh(x)) }, 4, -4, 4),
	unary("Asinh", geom.Asinh, math.Asinh, odd(func(x exact) exact { return x.add(x.square().div(one.add(one.add(x.square()).sqrt()))).log1p() }), 3, -4, 4),
	unary("Acosh", geom.Acosh, math.Acosh, func(x exact) exact { return x.add(x.square().sub(one).sqrt()).log() }, 3, 1, 5),
	unary("Atanh", geom.Atanh, math.Atanh, func(x exact) exact { return x.shift(1).div(one.sub(x)).log1p().shift(-1) }, 3, -1, 1),
	unary("Cbrt", geom.Cbrt, math.Cbrt, odd(func(x exact) exact { return x.log().div(num(3)).exp() }), 1, -100, 100),
	unary("Gamma", geom.Gamma, math.Gamma, exact.gamma, 32, -10, 20),
	{"Hypot", geom.Hypot, math.Hypot, func(x, y exact) exact { return x.square().add(y.square()).sqrt() }, 2, -100, 100},
	{"Atan2", geom.Atan2, math.Atan2, func(y, x exact) exact {
		if x.Sign() < 0 {
			return y.div(x).atan().add(longPi().mul(num(float64(y.Sign()))))
		}
		return y.div(x).atan()
	}, 3, -100, 100},
	{"Pow", geom.Pow, math.Pow, func(x, y exact) exact {
		if x.Sign() < 0 {
			return num(0).sub(x).log().mul(y).exp().mul(num(1 - 2*float64(y.whole().Bit(0))))
		}
		return x.log().mul(y).exp()
	}, 1, 0, 10},
}

// argument returns a usual argument, any float at all, or one of the kinds that are hard.
func (f function) argument(r *rand.Rand) float64 {
	signed := func(exponent int) float64 { return math.Ldexp(r.Float64()-0.5, exponent) }
	switch r.IntN(10) {
	case 0:
		return math.Float64frombits(r.Uint64())
	case 1:
		return signed(r.IntN(90) - 60)
	case 2:
		return 1 + signed(-r.IntN(50))
	case 3:
		return float64(r.IntN(1<<r.IntN(24))+1)*(math.Pi/2) + signed(-r.IntN(60))
	case 4:
		return signed(9 + r.IntN(4))
	case 5:
		return signed(-r.IntN(8))
	}
	return f.from + (f.to-f.from)*r.Float64()
}

func TestErrorIsWithinTheDocumentedBound(t *testing.T) {
	for _, f := range functions {
		r, worst := rand.New(rand.NewPCG(1, 2)), 0.0
		for i := range *samples {
			x, y := f.argument(r), f.argument(r)
			if f.name == "Pow" && i%2 == 0 { // results of every size
				y = (r.Float64() - 0.5) * 1490 / math.Log(math.Abs(x))
			}
			if std := f.std(x, y); math.IsNaN(std+x+y) || math.IsInf(y, 0) || x == 0 || x*x == 1 || f.name == "Gamma" && (math.Abs(x) > 200 || i%4 != 0) {
				continue
			}
			got := f.ours(x, y)
			off := f.want(num(x), num(y)).ulps(got)
			if worst = max(worst, off); off >= f.bound {
				t.Errorf("%s(%v, %v) = %v is off by %.2f units in the last place", f.name, x, y, got, off)
				break
			}
		}
		t.Logf("%s: %.3f", f.name, worst)
	}
}

func same(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func TestSpecialCasesAreThoseOfMath(t *testing.T) {
	special := []float64{math.NaN()}
	for _, x := range []float64{0, 1e-300, 0.5, 1, 2, 3, 200.5, 201.5, 2000, 1 << 53, 1e300, math.Inf(1)} {
		special = append(special, x, -x)
	}
	for _, f := range functions {
		for _, x := range special {
			for _, y := range special {
				got, want := f.ours(x, y), f.std(x, y)
				if f.name == "Atan2" && y < 0 && x/y == 0 {
					want = math.Copysign(want, x) // math loses the sign when the quotient underflows
				}
				if ordinary := want != 0 && math.Abs(got-want) < 1e-9*math.Abs(want); !ordinary && !same(got, want) {
					t.Errorf("%s(%v, %v) = %v, want %v", f.name, x, y, got, want)
					break
				}
			}
		}
	}
}

func TestExactResultsAreExact(t *testing.T) {
	check := func(name string, n, got, want float64) {
		if got != want {
			t.Errorf("%s of %v gave %v, want %v", name, n, got, want)
		}
	}
	for n := -1074.0; n < 1024; n++ {
		check("Exp2", n, geom.Exp2(n), math.Ldexp(1, int(n)))
		check("Pow of 2", n, geom.Pow(2, n), math.Ldexp(1, int(n)))
		check("Log2", n, geom.Log2(math.Ldexp(1, int(n))), n)
		check("Cbrt", n, geom.Cbrt(n*n*n), n)
		check("Pow", n, geom.Pow(n, 5), n*n*n*n*n)
		check("Hypot", n, geom.Hypot(3*n, 4*n), math.Abs(5*n))
	}
	for n, factorial := 1.0, 1.0; n <= 22; n++ {
		factorial *= n
		check("Gamma", n, geom.Gamma(n+1), factorial)
		check("Log10", n, geom.Log10(math.Pow10(int(n))), n)
		check("Pow of 10", n, geom.Pow(10, n), math.Pow10(int(n)))
	}
	check("Sin", math.Pi/2, geom.Sin(math.Pi/2), 1)
	check("Atan", 1, geom.Atan(1), math.Pi/4)
	check("Acos", -1, geom.Acos(-1), math.Pi)
	check("Log", math.E, geom.Log(math.E), 1)
}

func TestSincosIsSinAndCos(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 10000 {
		x := functions[0].argument(r)
		if sin, cos := geom.Sincos(x); !same(sin, geom.Sin(x)) || !same(cos, geom.Cos(x)) {
			t.Fatalf("Sincos(%v) = %v, %v", x, sin, cos)
		}
	}
}

func BenchmarkMath(b *testing.B) {
	sum := func(sincos func(float64) (float64, float64)) func(x, _ float64) float64 {
		return func(x, _ float64) float64 {
			sin, cos := sincos(x)
			return sin + cos
		}
	}
	for _, f := range append(functions, function{name: "Sincos", ours: sum(geom.Sincos), std: sum(math.Sincos), from: -7, to: 7}) {
		r := rand.New(rand.NewPCG(1, 2))
		args := new([1 << 16]float64) // more than a branch predictor learns
		for i := range args {
			args[i] = f.from + (f.to-f.from)*r.Float64()
		}
		for i, call := range []func(x, y float64) float64{f.ours, f.std} {
			b.Run(f.name+[]string{"/geom", "/math"}[i], func(b *testing.B) {
				for i := uint16(0); b.Loop(); i++ {
					call(args[i], args[i+1])
				}
			})
		}
	}
}
