package geom_test

import (
	"fmt"

	"github.com/framerail/framerail/stage/geom"
)

// A ball thrown up through the air reaches the same height on every machine, to the last bit.
func Example_sameBits() {
	height, speed, drag, dt := 0.0, 10.0, 0.5, 1.0/60
	for speed > 0 {
		height += float64(speed * dt)
		speed = float64(speed*geom.Exp(-drag*dt)) - float64(9.8*dt)
	}
	fmt.Println(height)
	// Output: 3.911609216983836
}
