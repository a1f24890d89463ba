// Custom writes a stage as a type, with a handler, shared memory and a Close method.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Join arrives from the network.
type Join struct{ Name string }

// World is shared by the stages that name it in Uses or Mutates.
type World struct{ Health []float64 }

// Lobby admits players in a handler, and heals them in its Tick.
type Lobby struct{ world *World }

// Init declares what the stage touches.
func (l *Lobby) Init(s *stage.Setup) error {
	s.Apply(stage.Mutates(l.world))
	stage.On(s, func(_ *stage.Frame, join Join) error {
		fmt.Println(join.Name, "joined")
		l.world.Health = append(l.world.Health, 50)
		return nil
	})
	return nil
}

// Tick heals everyone by 100 a second.
func (l *Lobby) Tick(f *stage.Frame) error {
	for i := range l.world.Health {
		l.world.Health[i] += float64(100 * f.Delta.Seconds())
	}
	return nil
}

// Close runs when the pipeline ends.
func (l *Lobby) Close() error {
	fmt.Println("lobby closed")
	return nil
}

func main() {
	var world World
	p := pipeline.New(pipeline.Config{Rate: 100, Frames: 5})
	joins := pipeline.NewInbox[Join](p, "joins", pipeline.Network())
	p.Add("lobby", &Lobby{&world})
	p.Add("status", stage.Func(func(f *stage.Frame) error {
		fmt.Println("frame", f.Number, "health", world.Health)
		return nil
	}), stage.Uses(&world), stage.Every(2))

	if err := joins.Post(Join{Name: "red"}); err != nil {
		log.Fatal(err)
	}
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
