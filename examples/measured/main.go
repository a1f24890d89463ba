// Measured gets the flags for measuring, recording and replaying from one call.
//
//	go run ./examples/measured --frames 600 --bench
package main

import (
	"time"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Gust pushes every leaf.
type Gust struct{ Strength float32 }

// weather posts gusts by the wall clock, for as long as the pipeline runs.
func weather(gusts *pipeline.Inbox[Gust]) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		clock := timer.NewScheduler()
		timer.PostEvery(clock, 7*time.Millisecond, gusts, Gust{Strength: 0.5})
		s.Cleanup(clock.Close)
		return nil
	})
}

func leaves(s *stage.Setup) stage.Func {
	positions := make([]float32, 100_000)
	s.State("positions", &positions)
	gusts := stage.Read[Gust](s)
	blow := func(c stage.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			positions[i] = float32(positions[i] * 0.99)
			for _, gust := range gusts.Events() {
				positions[i] += gust.Strength
			}
		}
	}
	return func(f *stage.Frame) error {
		f.For(len(positions), 4096, blow)
		return nil
	}
}

func main() {
	bench.Main(pipeline.Config{Rate: 120}, func(p *pipeline.Pipeline) error {
		gusts := pipeline.NewInbox[Gust](p, "gusts")
		p.Add("weather", weather(gusts), stage.Stateless())
		p.Add("leaves", stage.New(leaves))
		return nil
	})
}
