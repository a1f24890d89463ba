package physics_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

func ExampleMover() {
	w, err := physics.NewWorld(physics.Config{Gravity: geom.V(0, -10)})
	if err != nil {
		log.Fatal(err)
	}
	floor, step := physics.Box(40, 1).At(geom.V(0, -0.5), 0), physics.Box(10, 0.5).At(geom.V(8, 0), 0)
	_, badGround := w.Add(physics.BodyDef{Kind: physics.Static, Shapes: []physics.Shape{floor, step}})
	body, badBody := w.Add(physics.BodyDef{Position: geom.V(0, 0.8), Shapes: []physics.Shape{physics.Box(0.6, 1.6)}})
	if err := errors.Join(badGround, badBody); err != nil {
		log.Fatal(err)
	}

	hero := physics.Mover{Walk: 4, JumpSpeed: 6}
	for range 120 {
		if err := errors.Join(w.Move(body, &hero, 1.0/60), w.Step(nil, 1.0/60)); err != nil {
			log.Fatal(err)
		}
	}
	at, _ := w.Transform(body)
	fmt.Printf("%.1f %.1f %v\n", at.Pos.X, at.Pos.Y, hero.OnGround())
	// Output: 8.0 1.1 true
}
