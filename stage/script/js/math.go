package js

import (
	"math"
	"math/big"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/geom"
)

// portable has the functions of Math for which the engine's results depend on the CPU.
var portable = []struct {
	name string
	f    func(float64) float64
}{
	{"acos", geom.Acos}, {"acosh", geom.Acosh}, {"asin", geom.Asin}, {"asinh", geom.Asinh}, {"atan", geom.Atan}, {"atanh", geom.Atanh},
	{"cbrt", geom.Cbrt}, {"cos", geom.Cos}, {"cosh", geom.Cosh}, {"exp", geom.Exp}, {"expm1", geom.Expm1}, {"log", geom.Log},
	{"log10", geom.Log10}, {"log1p", geom.Log1p}, {"log2", geom.Log2}, {"sin", geom.Sin}, {"sinh", geom.Sinh}, {"tan", geom.Tan}, {"tanh", geom.Tanh},
}

func (e *engine) installMath() error {
	object := e.vm.Get("Math").(*goja.Object)
	var err error
	set := func(name string, f func(goja.FunctionCall) float64) {
		if err == nil {
			err = object.Set(name, func(call goja.FunctionCall) goja.Value { return e.vm.ToValue(f(call)) })
		}
	}
	for _, p := range portable {
		set(p.name, func(call goja.FunctionCall) float64 { return p.f(call.Argument(0).ToFloat()) })
	}
	set("atan2", func(call goja.FunctionCall) float64 {
		return geom.Atan2(call.Argument(0).ToFloat(), call.Argument(1).ToFloat())
	})
	set("pow", func(call goja.FunctionCall) float64 {
		return pow(call.Argument(0).ToFloat(), call.Argument(1).ToFloat())
	})
	set("hypot", func(call goja.FunctionCall) (length float64) {
		for _, arg := range call.Arguments {
			length = geom.Hypot(length, arg.ToFloat())
		}
		return length
	})
	return err
}

// pow differs from C's for a base of 1 or -1.
func pow(x, y float64) float64 {
	if math.Abs(x) == 1 && (y != y || math.IsInf(y, 0)) {
		return math.NaN()
	}
	return geom.Pow(x, y)
}

// power is the operator **.
func (e *engine) power(call goja.FunctionCall) goja.Value {
	base, exponent := call.Arguments[0], call.Arguments[1]
	switch {
	case goja.IsBigInt(base) != goja.IsBigInt(exponent):
		e.throw("TypeError", "Cannot mix BigInt and other types, use explicit conversions")
	case !goja.IsBigInt(base):
		return e.vm.ToValue(pow(base.ToFloat(), exponent.ToFloat()))
	}
	x, y := base.Export().(*big.Int), exponent.Export().(*big.Int)
	if y.Sign() < 0 {
		e.throw("RangeError", "exponent must be positive")
	}
	if x.BitLen() > 1 {
		times, _ := y.Float64()
		e.bigInt(int(min(times*float64(x.BitLen()-1), 2*mostBits)))
	}
	return e.made(e.vm.ToValue(new(big.Int).Exp(x, y, nil)))
}
