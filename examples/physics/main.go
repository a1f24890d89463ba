// Physics fires a ball at a tower of boxes, and reports what it hits and what
// is left standing. One stage gives the orders, one simulates, one watches.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

const ball = 1 // a tag

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	world, err := physics.NewWorld(physics.Config{Gravity: geom.V(0, -10)})
	if err != nil {
		return err
	}
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 300})
	p.Add("orders", stage.New(orders))
	p.Add("physics", physics.NewStage(world), stage.After("orders"))
	p.Add("watch", stage.New(watch), stage.After("physics"))
	if err := p.Run(context.Background()); err != nil {
		return err
	}

	top, err := world.CastRay(geom.V(10, 20), geom.V(10, -1), physics.Query{})
	if err != nil {
		return err
	}
	fmt.Printf("the tower is now %.1f m tall\n", top.Point.Y)
	return nil
}

func orders(s *stage.Setup) stage.Func {
	out := stage.Write[physics.Command](s)
	ground := []physics.Shape{physics.Chain(geom.V(-100, 0), geom.V(100, 0))}
	box, round := []physics.Shape{physics.Box(1, 1)}, []physics.Shape{physics.Circle(0.5).WithDensity(5)}
	return func(f *stage.Frame) error {
		switch f.Number {
		case 0:
			out.Emit(physics.Spawn(physics.BodyDef{Kind: physics.Static, Shapes: ground}))
			for i := range 8 {
				out.Emit(physics.Spawn(physics.BodyDef{Position: geom.V(10, float32(i)+0.5), Shapes: box}))
			}
		case 60:
			out.Emit(physics.Spawn(physics.BodyDef{Tag: ball, Position: geom.V(0, 3), Bullet: true, Shapes: round}))
			out.Emit(physics.Impulse(physics.Tagged(ball), geom.V(80, 10)))
		}
		return nil
	}
}

func watch(s *stage.Setup) stage.Func {
	hits := stage.Read[physics.Hit](s)
	return func(f *stage.Frame) error {
		for _, hit := range hits.Events() {
			if c, ok := hit.Involving(ball); ok {
				fmt.Printf("frame %d: the ball hit body %d at %.1f m/s\n", f.Number, c.B.Body.Index, c.Speed)
			}
		}
		return nil
	}
}
