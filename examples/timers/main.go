// Timers drives a round with frame timers and a counter, in a pipeline that runs
// frames only while something is pending.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type (
	spawn     struct{}
	roundOver struct{}
)

func round(s *stage.Setup) stage.Func {
	spawning := stage.Timers[spawn](s).Every(25*time.Millisecond, spawn{})
	spawned := stage.Count(s, 3, roundOver{})
	stage.On(s, func(f *stage.Frame, _ spawn) error {
		fmt.Println("spawn at", f.Time)
		spawned.Add(1)
		return nil
	})
	stage.On(s, func(f *stage.Frame, _ roundOver) error {
		fmt.Println("round over at", f.Time)
		spawning.Stop()
		f.Stop()
		return nil
	})
	return nil
}

func main() {
	p := pipeline.New(pipeline.Config{Rate: 100, Pace: pipeline.OnEvent})
	p.Add("round", stage.New(round))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
