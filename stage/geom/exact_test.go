package geom_test

import (
	"math"
	"math/big"
	"sync"
)

// exact is a number with enough bits to serve as the truth. Its functions are
// textbook series that share nothing with the package.
type exact struct{ *big.Float }

const precision = 200

func num(x float64) exact { return exact{big.NewFloat(x).SetPrec(precision)} }

func (a exact) add(b exact) exact  { return exact{new(big.Float).Add(a.Float, b.Float)} }
func (a exact) sub(b exact) exact  { return exact{new(big.Float).Sub(a.Float, b.Float)} }
func (a exact) mul(b exact) exact  { return exact{new(big.Float).Mul(a.Float, b.Float)} }
func (a exact) div(b exact) exact  { return exact{new(big.Float).Quo(a.Float, b.Float)} }
func (a exact) sqrt() exact        { return exact{new(big.Float).Sqrt(a.Float)} }
func (a exact) shift(by int) exact { return exact{new(big.Float).SetMantExp(a.Float, by)} }

func (a exact) float() float64 {
	f, _ := a.Float64()
	return f
}

func (a exact) whole() *big.Int {
	i, _ := a.Int(nil)
	return i
}

// series sums first, and each term that next makes of the one before.
func series(first exact, next func(term exact, i float64) exact) exact {
	sum := first
	for term, i := first, 1.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(sum.Prec()); i++ {
		term = next(term, i)
		sum = sum.add(term)
	}
	return sum
}

// oddSeries returns atanh a, or atan a if sign is -1, for a small a.
func (a exact) oddSeries(sign float64) exact {
	z := a.mul(a).mul(num(sign))
	return series(a, func(term exact, i float64) exact { return term.mul(z).mul(num(2*i - 1)).div(num(2*i + 1)) })
}

var (
	one = num(1)
	ln2 = one.div(num(3)).oddSeries(1).shift(1)
	// longPi has enough bits to reduce the largest float64. This is Machin's formula.
	longPi = sync.OnceValue(func() exact {
		long := exact{big.NewFloat(1).SetPrec(1400)}
		return long.div(num(5)).oddSeries(-1).shift(4).sub(long.div(num(239)).oddSeries(-1).shift(2))
	})
)

func (a exact) short() exact { return exact{new(big.Float).SetPrec(precision).Set(a.Float)} }

func (a exact) expm1() exact {
	if math.Abs(a.float()) > 1 {
		return a.exp().sub(one)
	}
	return series(a, func(term exact, i float64) exact { return term.mul(a).div(num(i + 1)) })
}

func (a exact) exp() exact {
	n := math.Round(max(-2000, min(a.float(), 2000)) / math.Ln2)
	if math.Abs(n) > 2500 {
		return one.shift(int(n))
	}
	return a.sub(ln2.mul(num(n))).expm1().add(one).shift(int(n))
}

func (a exact) log1p() exact {
	if math.Abs(a.float()) > 0.5 {
		return a.add(one).log()
	}
	return a.div(a.add(num(2))).oddSeries(1).shift(1)
}

func (a exact) log() exact {
	e := a.mul(num(0.7)).MantExp(nil)
	m := a.shift(-e)
	return m.sub(one).div(m.add(one)).oddSeries(1).shift(1).add(ln2.mul(num(float64(e))))
}

func (a exact) sin() exact {
	turns := a.div(longPi()).whole()
	r := a.sub(longPi().mul(exact{new(big.Float).SetInt(turns)})).short()
	z := r.mul(r)
	r = r.mul(num(1 - 2*float64(turns.Bit(0))))
	return series(r, func(term exact, i float64) exact { return term.mul(z).div(num(-2 * i * (2*i + 1))) })
}

func (a exact) cos() exact { return a.add(longPi().shift(-1)).sin() }

func (a exact) atan() exact {
	for range 4 { // each halves the angle
		a = a.div(one.add(one.add(a.mul(a)).sqrt()))
	}
	return a.oddSeries(-1).shift(4)
}

// gamma is Stirling's series, far enough out that four terms give 80 bits.
func (a exact) gamma() exact {
	product := one
	for ; a.float() < 400; a = a.add(one) {
		product = product.mul(a)
	}
	log, power := a.sub(num(0.5)).mul(a.log()).sub(a), a
	for _, d := range []float64{12, -360, 1260, -1680} {
		log, power = log.add(one.div(power.mul(num(d)))), power.mul(a).mul(a)
	}
	return log.shift(-2).exp().square().square().mul(longPi().short().shift(1).sqrt()).div(product)
}

func (a exact) square() exact { return a.mul(a) }

// ulps returns how far got is from a, in units in the last place.
func (a exact) ulps(got float64) float64 {
	switch want := a.float(); {
	case math.IsInf(want, 0) && got == want:
		return 0
	case math.IsNaN(got) || math.IsInf(got, 0):
		return math.Inf(1)
	}
	return math.Abs(num(got).sub(a).shift(-max(a.MantExp(nil)-53, -1074)).float())
}
