package js

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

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

// installParseInt rounds a large result once. The engine rounds at each digit, in a way that depends on the CPU.
func (e *engine) installParseInt() error {
	own := e.vm.Get("parseInt").Export().(native)
	parse := e.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		text, radix := call.Argument(0).ToString(), call.Argument(1).ToNumber()
		rough := own(goja.FunctionCall{Arguments: []goja.Value{text, radix}})
		if size := math.Abs(rough.ToFloat()); !(size >= 1<<62) || math.IsInf(size, 0) {
			return rough
		}
		digits := strings.TrimLeftFunc(strings.ToLower(text.String()), func(c rune) bool { return c < '0' || c > 'z' })
		base := int(int32(radix.ToInteger()))
		if rest, isHex := strings.CutPrefix(digits, "0x"); isHex && (base == 0 || base == 16) {
			digits, base = rest, 16
		}
		base = cmp.Or(base, 10)
		end := strings.IndexFunc(digits+".", func(c rune) bool { _, err := strconv.ParseUint(string(c), base, 8); return err != nil })
		exact, ok := new(big.Int).SetString(digits[:end], base)
		if !ok {
			return rough
		}
		size, _ := exact.Float64()
		return e.vm.ToValue(math.Copysign(size, rough.ToFloat()))
	})
	return errors.Join(e.vm.Get("Number").(*goja.Object).Set("parseInt", parse), e.vm.Set("parseInt", parse))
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
