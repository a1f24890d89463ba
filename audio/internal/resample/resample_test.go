package resample

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/framerail/framerail/internal/simd/simdtest"
)

// Each window is exactly as long as was asked, so that the race detector's pointer checks see a read past its end.
func TestFormsAgree(t *testing.T) {
	Prepare()
	var want []float32
	simdtest.Each(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		var got []float32
		for _, speed := range []float64{0.01, 0.91875, 1, 1.3, 1.9, 5, 32} {
			for variant := range 8 {
				for _, n := range []int{1, 16, 17 + random.IntN(60)} {
					channels, gains := 1+variant&1, Gains{From: [2]float32{0.3, 0.7}, Elapsed: 9}
					if variant&2 != 0 {
						gains.Slope = [2]float32{0.001, -0.002}
					}
					c := Cursor{Position: random.Int64N(One), Step: int32(speed * One), Sinc: variant&4 != 0}
					n, _, count := c.Window(n)
					window, bus := make([]float32, count*channels), slices.Repeat([]float32{0.25}, 2*(n+16))
					for i := range window {
						window[i] = random.Float32() - 0.5
					}
					c.Add(bus[:n], bus[n+16:], window, channels, gains, new(Scratch))
					if bus[n-1] == 0.25 || bus[n] != 0.25 {
						t.Fatalf("%+v did not add exactly %d frames", c, n)
					}
					got = append(got, bus...)
				}
			}
		}
		if want == nil {
			want = got
		}
		if !slices.Equal(got, want) {
			t.Error("the samples differ from the portable form's")
		}
	})
}
