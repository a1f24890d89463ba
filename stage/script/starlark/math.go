package starlark

import (
	"errors"
	"fmt"
	"maps"
	"math"

	starlarkmath "go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/framerail/framerail/stage/geom"
)

// copySign takes any NaN as positive, since its sign depends on the CPU.
func copySign(x, sign float64) float64 {
	if math.IsNaN(sign) {
		sign = 1
	}
	return math.Copysign(x, sign)
}

// portableMath is the engine's module, less the functions whose results depend on the CPU.
func portableMath() *starlarkstruct.Module {
	members := maps.Clone(starlarkmath.Module.Members)
	define := func(name string, least, most int, f func(x [2]float64, given int) (float64, error)) {
		members[name] = starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			var (
				values [2]starlark.Value
				x      [2]float64
			)
			if err := starlark.UnpackPositionalArgs(name, args, named, least, []any{&values[0], &values[1]}[:most]...); err != nil {
				return nil, err
			}
			for i, arg := range args {
				var ok bool
				if x[i], ok = starlark.AsFloat(arg); !ok {
					return nil, fmt.Errorf("%s: for parameter %d: got %s, want float or int", name, i+1, arg.Type())
				}
			}
			y, err := f(x, len(args))
			return starlark.Float(y), err
		})
	}
	for name, f := range map[string]func(float64) float64{
		"acos": geom.Acos, "asin": geom.Asin, "atan": geom.Atan, "cos": geom.Cos, "sin": geom.Sin, "tan": geom.Tan, "exp": geom.Exp,
		"acosh": geom.Acosh, "asinh": geom.Asinh, "atanh": geom.Atanh, "cosh": geom.Cosh, "sinh": geom.Sinh, "tanh": geom.Tanh, "gamma": geom.Gamma,
	} {
		define(name, 1, 1, func(x [2]float64, _ int) (float64, error) { return f(x[0]), nil })
	}
	for name, f := range map[string]func(x, y float64) float64{"atan2": geom.Atan2, "hypot": geom.Hypot, "pow": geom.Pow, "copysign": copySign} {
		define(name, 2, 2, func(x [2]float64, _ int) (float64, error) { return f(x[0], x[1]), nil })
	}
	define("log", 1, 2, func(x [2]float64, given int) (float64, error) {
		switch {
		case given == 1:
			return geom.Log(x[0]), nil
		case x[1] == 1:
			return 0, errors.New("division by zero")
		}
		return geom.Log(x[0]) / geom.Log(x[1]), nil
	})
	return &starlarkstruct.Module{Name: "math", Members: members}
}
