package script_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/stage/geom"
)

func TestMathsIsPortable(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 20 {
			x, y := random.Float64(), random.Float64()*9
			want := map[string]float64{
				"M.sin(y)": geom.Sin(y), "M.cos(y)": geom.Cos(y), "M.tan(y)": geom.Tan(y), "M.asin(x)": geom.Asin(x), "M.acos(x)": geom.Acos(x),
				"M.atan(y)": geom.Atan(y), "M.atan2(x, y)": geom.Atan2(x, y), "M.exp(y)": geom.Exp(y), "M.log(y)": geom.Log(y), "M.sinh(y)": geom.Sinh(y),
				"M.cosh(y)": geom.Cosh(y), "M.tanh(x)": geom.Tanh(x), "M.pow(x, y)": geom.Pow(x, y), "⟨x ** y | x ^ y | M.pow(x, y)⟩": geom.Pow(x, y),
			}
			lines := []string{`⟨const M = Math | M = math | M = math⟩`, fmt.Sprint("⟨let x | x | x⟩ = ", x), fmt.Sprint("⟨let y | y | y⟩ = ", y)}
			for expression := range want {
				lines = append(lines, fmt.Sprintf("put(%q, %s)", translate(r.extension, expression), expression))
			}
			e := r.start(fmt.Sprint("a", i), lines...)
			for expression, z := range want {
				if got := r.host.Get(e, translate(r.extension, expression)).Float; got != z {
					t.Errorf("%s of %v and %v is %v, not %v", expression, x, y, got, z)
				}
			}
		}
	})
}

func TestOddNumbersAreTheSameOnEveryCPU(t *testing.T) {
	wantOutputs(t, ".js", map[string]string{
		`log(parseInt(" -zzzzzzzzzzzzzzzzq!", 36) === -Number(36n ** 17n - 10n), Number.parseInt("0xffffffffffffffffff") === 2 ** 72, parseInt("12px"))`: "true true 12",
	})
	wantOutputs(t, ".star", map[string]string{`log(math.copysign(1, float("inf") - float("inf")), math.copysign(1, -0.0))`: "1 -1"})
	wantOutputs(t, ".lua", map[string]string{`log(tostring(0 / 0), tostring(-(0 / 0)), ("%f %d"):format(0 / 0, 0 / 0))`: "nan nan nan -9223372036854775808"})
}
