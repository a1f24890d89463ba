// Command ai sends a crowd of bots on errands through a cave. They get their paths from a planner
// stage, decide with a behaviour tree, and keep out of each other's way.
package main

import (
	"context"
	"fmt"
	"image"
	"log"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/ai/behave"
	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type bot struct {
	memory   behave.Memory
	route    steer.Route
	answered bool
	trips    int // asked for
	arrivals int
}

type crowd struct {
	grid   *ai.Grid
	places []image.Point
	bots   []bot
	bodies []steer.Agent // by bot
	index  *steer.Index
	runner *behave.Runner[bot]
	path   ai.Path

	requests *stage.Writer[ai.PathRequest]
	results  *stage.Reader[ai.PathResult]
}

func (c *crowd) Init(s *stage.Setup) error {
	s.State("bots", &c.bots)
	s.State("bodies", &c.bodies)
	c.requests, c.results = stage.Write[ai.PathRequest](s), stage.Read[ai.PathResult](s)
	c.runner = behave.NewRunner(behave.NewTree(func(b *bot) *behave.Memory { return &b.memory },
		behave.Sequence(
			behave.Do(c.ask),
			behave.Retry(-1, behave.Condition(func(b *bot) bool { return b.answered })),
			behave.Timeout(30*time.Second, behave.Action(c.walk)),
			behave.Wait[bot](time.Second),
		)))
	return nil
}

func (c *crowd) Tick(f *stage.Frame) error {
	for _, result := range c.results.Events() {
		if b := &c.bots[result.ID]; result.Into(&c.path) {
			b.route.SetCells(c.path.Points, 1)
			b.answered = true
		}
	}
	c.index.Update(f, c.bodies)
	c.runner.Run(f, c.bots, f.Delta)
	return nil
}

func (c *crowd) ask(b *bot, t behave.Tick) {
	b.answered, b.trips = false, b.trips+1
	from, to := ai.CellAt(c.bodies[t.Index].Pos), c.places[(t.Index+b.trips)%len(c.places)]
	c.requests.In(t.Chunk).Emit(ai.PathRequest{ID: t.Index, From: from, To: to, Smooth: true})
}

func (c *crowd) walk(b *bot, t behave.Tick) behave.Status {
	if len(b.route.Points) == 0 {
		return behave.Failure
	}
	body := &c.bodies[t.Index]
	before := body.Pos
	body.Move(body.Follow(&b.route, 0.4).Add(body.Separate(c.index.Neighbors(t.Index)).Scale(0.5)), t.Delta)
	body.Pos = c.grid.Slide(before, body.Pos)
	if !b.route.Done() {
		return behave.Running
	}
	b.arrivals++
	return behave.Success
}

func main() {
	grid := aitest.Cave(96, 1)
	c := &crowd{grid: grid, places: aitest.OpenCells(grid, 500, 1), index: steer.NewIndex(1, 0.5)}
	for _, cell := range c.places {
		c.bots = append(c.bots, bot{})
		c.bodies = append(c.bodies, steer.Agent{Pos: ai.Center(cell), MaxSpeed: 6, MaxAccel: 60})
	}

	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 3600})
	p.Add("crowd", c)
	p.Add("planner", ai.NewPlanner(grid, ai.PlannerConfig{}))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}

	arrivals := 0
	for _, b := range c.bots {
		arrivals += b.arrivals
	}
	fmt.Printf("%d bots ran %d errands in a simulated minute\n", len(c.bots), arrivals)
}
