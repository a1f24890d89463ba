package physics_test

import (
	"fmt"
	"log"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	world, err := physics.NewWorld(physics.Config{Gravity: geom.V(0, -10)})
	check(err)
	_, err = world.Add(physics.BodyDef{Kind: physics.Static, Shapes: []physics.Shape{physics.Box(20, 1)}})
	check(err)
	ball, err := world.Add(physics.BodyDef{Position: geom.V(0, 6), Shapes: []physics.Shape{physics.Circle(0.5)}})
	check(err)
	for range 120 {
		check(world.Step(nil, 1.0/60))
		for _, hit := range world.Events().Hits {
			fmt.Printf("landed at %.0f m/s\n", hit.Speed)
		}
	}
	state, err := world.State(ball)
	check(err)
	fmt.Printf("rests at y = %.2f\n", state.Transform.Pos.Y)
	// Output:
	// landed at 10 m/s
	// rests at y = 1.00
}

func ExampleWorld_AddJoint() {
	world, err := physics.NewWorld(physics.Config{})
	check(err)
	frame, err := world.Add(physics.BodyDef{Kind: physics.Static})
	check(err)
	door, err := world.Add(physics.BodyDef{Position: geom.V(1, 0), Shapes: []physics.Shape{physics.Box(2, 0.1)}})
	check(err)

	def := physics.Revolute(frame, door, geom.V(0, 0))
	def.Limit = physics.Limit{Enabled: true, Lower: 0, Upper: 1.5}
	def.Motor = physics.Motor{Speed: 2, MaxForce: 10}
	hinge, err := world.AddJoint(def)
	check(err)

	for range 120 {
		check(world.Step(nil, 1.0/60))
	}
	state, err := world.JointState(hinge)
	check(err)
	fmt.Printf("open by %.1f radians\n", state.Position)
	// Output: open by 1.5 radians
}
