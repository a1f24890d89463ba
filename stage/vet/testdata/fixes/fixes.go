package main

import (
	"math"
	"math/rand/v2"

	"game/vectors"

	"github.com/framerail/framerail/stage"
)

type metres float32

type body struct{ at, speed metres }

func (b *body) slow(by, floor metres) {
	b.speed *= by + floor // want `b.speed \*= by \+ floor may fuse`
}

func square[T ~float32 | ~float64](x T) T { return x * x } // want `x \* x may fuse`

func plus(a, b float64) float64 { return a + b }

func move(s *stage.Setup) stage.Func {
	out := stage.Write[float64](s)
	return func(f *stage.Frame) error {
		dt := f.Delta.Seconds()
		out.Emit(1 + dt*dt)      // want `dt \* dt may fuse with a sum, on some machines only; round it with float64`
		out.Emit(-(dt * 3) - dt) // want `dt \* 3 may fuse`
		step := 9.8 * dt         // want `9.8 \* dt may fuse`
		out.Emit(step + square(dt))
		out.Emit(plus(dt*5, 1))           // want `dt \* 5 may fuse`
		out.Emit(vectors.Offset(dt*7, 1)) // want `dt \* 7 may fuse`
		var b body
		b.slow(0.9, 0)
		b.at += b.speed

		out.Emit(math.Sin(dt))   // want `use geom.Sin`
		out.Emit(rand.Float64()) // want `take a source from Setup.Rand`
		scores := map[string]float64{}
		for _, score := range scores { // want `range scores visits a map`
			out.Emit(score)
		}
		return nil
	}
}

func main() {}
