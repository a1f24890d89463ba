package physics_test

import (
	"fmt"
	"log"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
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

// dropped returns a world with a ball 5 m above the ground.
func dropped() (world *physics.World, ground, ball physics.Body) {
	world, err := physics.NewWorld(physics.Config{Gravity: geom.V(0, -10)})
	check(err)
	ground, err = world.Add(physics.BodyDef{Kind: physics.Static, Shapes: []physics.Shape{physics.Box(20, 1)}})
	check(err)
	ball, err = world.Add(physics.BodyDef{Position: geom.V(0, 6), Shapes: []physics.Shape{physics.Circle(0.5)}})
	check(err)
	return world, ground, ball
}

func printHeight(world *physics.World, body physics.Body, steps int) {
	for range steps {
		check(world.Step(nil, 1.0/60))
	}
	at, _ := world.Transform(body)
	fmt.Printf("y = %.1f\n", at.Pos.Y)
}

func ExampleWorld_CopyFrom() {
	world, _, ball := dropped()

	var saved physics.World
	saved.CopyFrom(world)
	check(world.Step(nil, 1.0/60))
	world.CopyFrom(&saved) // as it was, and the handles still work

	printHeight(world, ball, 0)
	// Output: y = 6.0
}

func ExampleWorld_MarshalBinary() {
	world, _, ball := dropped()

	data, err := world.MarshalBinary()
	check(err)
	var loaded physics.World
	check(loaded.UnmarshalBinary(data))

	printHeight(&loaded, ball, 120)
	// Output: y = 1.0
}

func ExampleWorld_Configure() {
	world, _, ball := dropped()

	settings, err := world.Settings(ball)
	check(err)
	settings.Kind = physics.Static
	check(world.Configure(ball, settings))

	printHeight(world, ball, 120)
	// Output: y = 6.0
}

func ExampleDrag() {
	world, ground, ball := dropped()

	mouse, err := world.AddJoint(physics.Drag(ground, ball, geom.V(0, 6), 500))
	check(err)
	check(world.SetTarget(mouse, geom.V(3, 8))) // whenever the pointer moves

	printHeight(world, ball, 120)
	// Output: y = 8.0
}

func ExampleWorld_SetContactRule() {
	const ghost = 7
	world, _, _ := dropped()

	gate := physics.Box(20, 0.2)
	gate.Decide = true
	world.SetContactRule(func(c physics.Contact, m physics.Material) (physics.Material, bool) {
		_, isGhost := c.Involving(ghost)
		return m, !isGhost
	})

	_, err := world.Add(physics.BodyDef{Kind: physics.Static, Position: geom.V(0, 3), Shapes: []physics.Shape{gate}})
	check(err)
	spirit, err := world.Add(physics.BodyDef{Tag: ghost, Position: geom.V(4, 6), Shapes: []physics.Shape{physics.Circle(0.5)}})
	check(err)
	printHeight(world, spirit, 120)
	// Output: y = 1.0
}

func ExampleSnapshot() {
	const ball = 1
	camera := stage.New(func(s *stage.Setup) stage.Func {
		bodies := stage.Latest[physics.Snapshot](s)
		return func(*stage.Frame) error {
			if state, found := bodies.Get().Find(physics.Tagged(ball)); found {
				fmt.Printf("the ball is at %v\n", state.Transform.Pos)
			}
			return nil
		}
	})

	world, err := physics.NewWorld(physics.Config{})
	check(err)
	_, err = world.Add(physics.BodyDef{Tag: ball, Position: geom.V(2, 3)})
	check(err)
	p := pipeline.New(pipeline.Config{})
	p.Add("physics", physics.NewStage(world))
	p.Add("camera", camera, stage.After("physics"))
	check(p.Step())
	check(p.Close())
	// Output: the ball is at {2 3}
}
