// Parallel spreads one stage's loop over every thread. Its output is the same on any number.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Landed is a particle that has reached the ground.
type Landed struct{ Particle int }

func fall(s *stage.Setup) stage.Func {
	heights := make([]int, 100_000)
	s.State("heights", &heights)
	for i := range heights {
		heights[i] = 1 + i%25_000
	}
	landed := stage.Write[Landed](s)
	body := func(c stage.Chunk) {
		out := landed.In(c)
		for i := c.Lo; i < c.Hi; i++ {
			if heights[i]--; heights[i] == 0 {
				out.Emit(Landed{i})
			}
		}
	}
	return func(f *stage.Frame) error {
		f.For(len(heights), 4096, body)
		return nil
	}
}

func report(s *stage.Setup) stage.Func {
	landed := stage.Read[Landed](s)
	return func(f *stage.Frame) error {
		fmt.Println("frame", f.Number, landed.Events())
		return nil
	}
}

func main() {
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 2})
	p.Add("fall", stage.New(fall))
	p.Add("report", stage.New(report), stage.After("fall"))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
