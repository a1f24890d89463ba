package stage_test

import (
	"fmt"

	"github.com/framerail/framerail/stage"
)

func ExampleChain() {
	heat, next := make([]int, 1000), make([]int, 1000)
	heat[500] = 900
	blur := func(from, to []int) func(stage.Chunk) {
		return func(c stage.Chunk) {
			for i := max(c.Lo, 1); i < min(c.Hi, len(from)-1); i++ {
				to[i] = (from[i-1] + from[i] + from[i+1]) / 3
			}
		}
	}
	var f stage.Frame // a Tick would use its own

	passes := []stage.Loop{
		{N: len(heat), Grain: 256, Body: blur(heat, next)},
		{N: len(heat), Grain: 256, Body: blur(next, heat)},
	}
	f.Chain(passes)

	fmt.Println(heat[498:503])
	// Output: [100 200 300 200 100]
}
