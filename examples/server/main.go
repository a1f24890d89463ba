// Server is an authoritative game server at 128 Hz. Its own bots steer their ships
// over UDP on loopback, and chase a prize that a slow planner keeps moving away.
//
//	go run ./examples/server --frames 600 --record run.journal
//	go run ./examples/server --replay run.journal --threads 8
//	go run ./examples/server --frames 600 --bench
package main

import (
	"flag"
	"math"
	"math/rand/v2"
	"time"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

const ships, fieldSize = 2048, 100

type (
	// Steer comes from a client.
	Steer struct {
		Ship    uint32
		Heading geom.Vec
	}
	// Ship is part of the World.
	Ship struct {
		At, Heading geom.Vec
		Score       int32
	}
	// World is the state of the game, and the snapshot that clients get.
	World struct {
		Prize geom.Vec
		Ships [ships]Ship
	}
	// Prize is where the planner wants the prize.
	Prize geom.Vec
	// Payday comes from a timer.
	Payday struct{}
)

var bots = flag.Int("bots", 16, "start `N` bots")

func main() { bench.Main(pipeline.Config{Rate: 128}, build) }

func build(p *pipeline.Pipeline) error {
	p.Add("step", stage.New(step))
	p.Add("planner", stage.New(plan), stage.Async(stage.Drop))
	inbox := pipeline.NewInbox[Steer](p, "clients", pipeline.Network())
	// A replay does not run an External stage, so it sends nothing.
	p.Add("send", &network{inbox: inbox, bots: *bots}, stage.After("step"), stage.Every(4), stage.External())
	return nil
}

func step(s *stage.Setup) stage.Func {
	world, snapshots := new(World), stage.Publish[World](s)
	for i := range world.Ships {
		world.Ships[i].At = somewhere(s.Rand())
	}
	s.Hash("world", world)
	stage.Timers[Payday](s).Every(250*time.Millisecond, Payday{})
	steers, prizes, paydays := stage.Read[Steer](s), stage.Read[Prize](s), stage.Read[Payday](s)

	move := func(c stage.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			ship := &world.Ships[i]
			ship.At = ship.At.Add(ship.Heading.Scale(0.25))
			if ship.At.Sub(world.Prize).Len() < 10 {
				ship.Score += int32(len(paydays.Events()))
			}
		}
	}
	return func(f *stage.Frame) error {
		for _, steer := range steers.Events() {
			if steer.Ship < ships && steer.Heading.Len() <= 1.001 { // the server trusts no client
				world.Ships[steer.Ship].Heading = steer.Heading
			}
		}
		for _, prize := range prizes.Events() {
			world.Prize = geom.Vec(prize)
		}
		f.For(ships, 256, move)
		*snapshots.Next() = *world
		return nil
	}
}

// plan looks for the spot furthest from every ship, which takes several frames.
func plan(s *stage.Setup) stage.Func {
	worlds, prizes := stage.Latest[World](s), stage.Write[Prize](s)
	random := s.Rand()
	return func(*stage.Frame) error {
		best, bestRoom, world := geom.Vec{}, float32(0), worlds.Get()
		for range 5000 {
			spot, room := somewhere(random), float32(math.MaxFloat32)
			for i := range world.Ships {
				room = min(room, world.Ships[i].At.Sub(spot).Len())
			}
			if room > bestRoom {
				best, bestRoom = spot, room
			}
		}
		prizes.Emit(Prize(best))
		return nil
	}
}

func somewhere(random *rand.Rand) geom.Vec {
	return geom.Vec{X: random.Float32(), Y: random.Float32()}.Scale(fieldSize)
}
