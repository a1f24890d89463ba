// Async runs a job that takes several frames, without delaying any.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Sighting is something for the planner to think about.
type Sighting struct{ Frame uint64 }

// Plan is its answer.
type Plan struct{ Sightings int }

func planner(s *stage.Setup) stage.Func {
	sightings, plans := stage.Read[Sighting](s), stage.Write[Plan](s)
	return func(*stage.Frame) error {
		time.Sleep(25 * time.Millisecond) // two and a half frames of thought
		plans.Emit(Plan{Sightings: len(sightings.Events())})
		return nil
	}
}

func scout(s *stage.Setup) stage.Func {
	sightings, plans := stage.Write[Sighting](s), stage.Read[Plan](s)
	return func(f *stage.Frame) error {
		sightings.Emit(Sighting{f.Number})
		for _, plan := range plans.Events() {
			fmt.Println("frame", f.Number, "got a plan from", plan.Sightings, "sightings")
		}
		return nil
	}
}

func main() {
	p := pipeline.New(pipeline.Config{Rate: 100, Frames: 13})
	p.Add("scout", stage.New(scout))
	p.Add("planner", stage.New(planner), stage.Async(stage.Combine), stage.LandAfter(4))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
