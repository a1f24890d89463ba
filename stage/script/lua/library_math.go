package lua

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

func mathLibrary() library {
	const radiansPerDegree = math.Pi / 180
	l := library{
		"frexp": func(m *machine, a arguments) {
			fraction, exponent := math.Frexp(a.number(1))
			m.stack = append(m.stack, number(fraction), integer(exponent))
		},
		"ldexp": func(m *machine, a arguments) { m.push(number(math.Ldexp(a.number(1), a.integer(2)))) },
		"max":   extreme(func(x, best float64) bool { return x > best }),
		"min":   extreme(func(x, best float64) bool { return x < best }),
		"modf": func(m *machine, a arguments) {
			whole, fraction := math.Modf(a.number(1))
			if math.IsInf(whole, 0) {
				fraction = math.Copysign(0, whole)
			}
			m.stack = append(m.stack, number(whole), number(fraction))
		},
		"random": mathRandom,
		"randomseed": func(m *machine, _ arguments) {
			m.fail("math.random has the simulation's seed (remove the call of math.randomseed)")
		},
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt,
		"acos": geom.Acos, "asin": geom.Asin, "atan": geom.Atan, "cos": geom.Cos, "sin": geom.Sin, "tan": geom.Tan,
		"cosh": geom.Cosh, "sinh": geom.Sinh, "tanh": geom.Tanh, "exp": geom.Exp, "log": geom.Log, "log10": geom.Log10,
		"deg": func(x float64) float64 { return x / radiansPerDegree },
		"rad": func(x float64) float64 { return x * radiansPerDegree },
	} {
		l[name] = func(m *machine, a arguments) { m.push(number(f(a.number(1)))) }
	}
	for name, f := range map[string]func(x, y float64) float64{"atan2": geom.Atan2, "fmod": math.Mod, "mod": math.Mod, "pow": geom.Pow} {
		l[name] = func(m *machine, a arguments) { m.push(number(f(a.number(1), a.number(2)))) }
	}
	return l
}

func extreme(beats func(x, best float64) bool) func(*machine, arguments) {
	return func(m *machine, a arguments) {
		best := a.number(1)
		for i := 2; i <= len(a.values); i++ {
			if x := a.number(i); beats(x, best) {
				best = x
			}
		}
		m.push(number(best))
	}
}

func mathRandom(m *machine, a arguments) {
	n := len(a.values)
	if n == 0 {
		m.push(number(m.env.Random()))
		return
	}
	if n > 2 {
		m.fail("wrong number of arguments")
	}
	low, high := 1.0, math.Trunc(a.number(1))
	if n == 2 {
		low, high = high, math.Trunc(a.number(2))
	}
	if !(low <= high) {
		a.wrong(n, "interval is empty")
	}
	m.push(number(math.Floor(m.env.Random()*(high-low+1)) + low))
}
