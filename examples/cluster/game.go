package main

import (
	"image"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

var cave = aitest.Cave(32, 1)

// Arrival is a bot reaching its goal.
type Arrival struct{ Bot int }

type bot struct {
	position geom.Vec
	route    []image.Point
	asked    bool
	trips    int
}

// errands is what the game remembers.
type errands struct {
	bots            []bot
	path            ai.Path // a long one arrives in parts
	paths, arrivals int
}

// game sends bots on errands. It knows nothing of other processes: physics and the planner declare
// their state, so one that is started again continues where the last one ended.
type game struct {
	errands
	places []image.Point

	results  *stage.Reader[ai.PathResult]
	bodies   *stage.View[physics.Snapshot]
	requests *stage.Writer[ai.PathRequest]
	commands *stage.Writer[physics.Command]
	arrived  *stage.Writer[Arrival]
}

func newGame(bots int) *game {
	g := &game{places: aitest.OpenCells(cave, bots, 1)}
	for _, cell := range g.places {
		g.bots = append(g.bots, bot{position: ai.Center(cell)})
	}
	return g
}

func (g *game) Init(s *stage.Setup) error {
	s.State("errands", &g.errands)
	g.results, g.bodies = stage.Read[ai.PathResult](s), stage.Latest[physics.Snapshot](s)
	g.requests, g.commands, g.arrived = stage.Write[ai.PathRequest](s), stage.Write[physics.Command](s), stage.Write[Arrival](s)
	for i, b := range g.bots {
		g.commands.Emit(physics.Spawn(physics.BodyDef{Tag: uint64(i + 1), Position: b.position, Shapes: []physics.Shape{physics.Circle(0.2)}}))
	}
	return nil
}

func (g *game) Tick(*stage.Frame) error {
	if snapshot := g.bodies.Get(); snapshot != nil {
		for _, body := range snapshot.Bodies {
			if tag := body.Body.Tag; tag > 0 {
				g.bots[tag-1].position = body.Transform.Pos
			}
		}
	}
	for _, result := range g.results.Events() {
		if b := &g.bots[result.ID]; result.Into(&g.path) {
			b.route, b.asked = append(b.route[:0], g.path.Points...), false
			g.paths++
		}
	}
	for i := range g.bots {
		g.steer(i)
	}
	return nil
}

func (g *game) steer(i int) {
	const speed, nearEnough = 8, 0.5
	b, velocity := &g.bots[i], geom.Vec{}
	if len(b.route) > 0 {
		ahead := ai.Center(b.route[0]).Sub(b.position)
		if distance := ahead.Len(); distance > nearEnough {
			velocity = ahead.Scale(speed / distance)
		} else if b.route = b.route[1:]; len(b.route) == 0 {
			g.arrived.Emit(Arrival{i})
			g.arrivals++
		}
	} else if !b.asked {
		b.asked, b.trips = true, b.trips+1
		g.requests.Emit(ai.PathRequest{ID: i, From: ai.CellAt(b.position), To: g.places[(i+b.trips)%len(g.places)], Smooth: true})
	}
	g.commands.Emit(physics.SetVelocity(physics.Tagged(uint64(i+1)), velocity))
}
