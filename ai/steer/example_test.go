package steer_test

import (
	"fmt"
	"time"

	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/stage/geom"
)

func Example() {
	birds := []steer.Agent{{MaxSpeed: 4, MaxAccel: 20}, {Pos: geom.V(0.2, 0), MaxSpeed: 4, MaxAccel: 20}}
	roost := geom.V(10, 10)
	index := steer.NewIndex(3, 1) // sight, personal space
	for range 600 {
		index.Update(nil, birds) // in a stage, pass the *stage.Frame to use every thread
		for i := range birds {
			bird := &birds[i]
			flock := bird.Flock(index.Neighbors(i), steer.Weights{Separate: 1, Align: 0.5, Cohere: 0.2})
			bird.Move(bird.Arrive(roost, 3).Add(flock), time.Second/60)
		}
	}
	fmt.Println(len(index.Near(nil, roost, 1)), "at the roost")
	// Output: 2 at the roost
}
