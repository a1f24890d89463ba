package selftest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/framerail/framerail/internal/simd/simdtest"
)

const column = 64

var awkward = []float32{
	0, float32(math.Copysign(0, -1)), 0.5, -0.5, 1.5, 2.5, -1, 1 << 31, -(1 << 31), 1<<31 - 128, 1e-40, 3e38,
	float32(math.Inf(1)), float32(math.Inf(-1)), float32(math.NaN()),
}

func input(seed uint64) []uint32 {
	random := rand.New(rand.NewPCG(seed, 1))
	in := make([]uint32, 8*column)
	for i := range in {
		in[i] = [...]uint32{
			random.Uint32(),
			math.Float32bits(float32(random.NormFloat64() * 100)),
			math.Float32bits(awkward[random.IntN(len(awkward))]),
		}[random.IntN(3)]
	}
	return in
}

func TestFormsAgree(t *testing.T) {
	rounds := 4
	if testing.Short() {
		rounds = 1
	}
	for name, kernel := range map[string]func(out, in []uint32, n int){
		"floats": floats, "ints": ints, "narrows": narrows, "records": records, "control": control, "spills": spills,
	} {
		t.Run(name, func(t *testing.T) {
			want := map[int][]uint32{}
			simdtest.Each(t, func(t *testing.T) {
				for seed := range rounds * (column + 2) {
					n := seed%(column+2) - 1
					got := slices.Repeat([]uint32{0xdeadbeef}, 48*column)
					kernel(got, input(uint64(seed)), n)
					if want[seed] == nil {
						want[seed] = got
					}
					for i, x := range got {
						if x != want[seed][i] {
							t.Fatalf("n = %d: column %d, element %d is %#x; the portable form gave %#x", n, i/column, i%column, x, want[seed][i])
						}
					}
				}
			})
		})
	}
}

func TestFormsMeanWhatWasDescribed(t *testing.T) {
	simdtest.Each(t, func(t *testing.T) {
		in, out := input(0), make([]uint32, 48*column)
		ints(out, in, 21)
		var sum uint32
		for i := range 21 {
			sum += in[i]
			if out[i] != sum || out[2*column+i] != in[i]-in[column+i] {
				t.Errorf("element %d: wrong running sum or difference", i)
			}
		}
		if out[21] != 0 {
			t.Error("wrote past the last element")
		}
	})
}
