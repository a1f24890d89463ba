package kernel

import (
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/ai/internal/terrain"
	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/stage/geom"
)

func TestEveryFormEstimates(t *testing.T) {
	rng, marks := rand.New(rand.NewPCG(1, 1)), make([]Marks, 37)
	ids, out := make([]int32, len(marks)+Pad), make([]int32, len(marks)+Pad)
	for i := range marks {
		ids[i], marks[i].X, marks[i].Y = rng.Int32N(37), int16(rng.IntN(1<<14)), int16(rng.IntN(1<<14))
		for lane := range Landmarks {
			marks[i].Distance[lane] = rng.Int32N(1 << 27)
		}
	}
	links := []Jump{NewJump(3, 50_000, 7, 3), NewJump(20, 900_000, 0, 0)}
	simdtest.Each(t, func(t *testing.T) {
		target := Target{X: 9000, Y: 77}
		Aim(&target, links, marks)
		Estimate(out, ids, len(marks), marks, &target)
		for i, id := range ids[:len(marks)] {
			want := int32(terrain.Octile(int(marks[id].X)-9000, int(marks[id].Y)-77))
			for lane, d := range marks[id].Distance {
				a, b := marks[3].Distance[lane]-d, marks[20].Distance[lane]-d
				want = max(want, min(50_000+a, 900_000+b), min(50_000-a, 900_000-b))
			}
			if out[i] != want {
				t.Fatalf("node %d: got %d, want %d", id, out[i], want)
			}
		}
	})
}

func TestEveryFormSurveysAlike(t *testing.T) {
	rng, bodies := rand.New(rand.NewPCG(1, 1)), make([]Body, 75)
	var start, want Block
	for i := range bodies {
		bodies[i] = Body{geom.V(4*rng.Float32(), 4*rng.Float32()), geom.V(rng.Float32(), -rng.Float32())}
		start.X[i%BlockSize], start.Y[i%BlockSize] = bodies[i].Pos.X, bodies[i].Pos.Y
	}
	simdtest.Each(t, func(t *testing.T) {
		got := start
		Survey(&got, bodies, 1, 2, 1)
		Survey(&got, bodies, 4, 2, 1)
		if want == (Block{}) {
			want = got
		}
		if got != want || got.Count[0] == 0 {
			t.Errorf("got %v, but the portable form gave %v", got, want)
		}
	})
}
