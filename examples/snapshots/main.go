// Snapshots shows the two ways to draw: after the simulation, for the least lag,
// and in parallel with it from the last frame's snapshot, for the highest frame rate.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Scene is what a view needs of the simulation.
type Scene struct{ Positions []int }

func simulate(s *stage.Setup) stage.Func {
	positions := []int{0, 100}
	s.State("positions", &positions)
	scenes := stage.Publish[Scene](s)
	return func(*stage.Frame) error {
		positions[0]++
		next := scenes.Next()
		next.Positions = append(next.Positions[:0], positions...)
		return nil
	}
}

func draw(s *stage.Setup) stage.Func {
	scenes := stage.Latest[Scene](s)
	return func(f *stage.Frame) error {
		if scene := scenes.Get(); scene != nil {
			fmt.Println("  frame", f.Number, "draws", scene.Positions)
		}
		return nil
	}
}

func run(title string, drawing ...stage.Option) {
	fmt.Println(title)
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 2})
	p.Add("simulate", stage.New(simulate))
	p.Add("draw", stage.New(draw), drawing...)
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func main() {
	run("after the simulation", stage.After("simulate"))
	run("beside the simulation")
}
