package main

import (
	"math"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A player's body is tagged with their seat plus one, since the tag 0 means none.
const seats, coinTag, winningScore = 8, 100, 5

func body(seat int) physics.Body { return physics.Tagged(uint64(seat) + 1) }

// Pad is what a player holds.
type Pad struct {
	X, Y  int8
	Ready bool
}

// Board is all that a player sees.
type Board struct {
	Coin    geom.Vec
	Players [seats]geom.Vec
	Scores  [seats]int
}

// Won is the event for the end of the game.
type Won struct{ Seat int }

// addGame adds the simulation, which is the same on every machine.
func addGame(p *pipeline.Pipeline, players int) error {
	world, err := physics.NewWorld(physics.Config{})
	if err != nil {
		return err
	}
	coin := physics.BodyDef{Kind: physics.Static, Tag: coinTag, Shapes: []physics.Shape{physics.Circle(0.3).AsSensor()}}
	if _, err := world.Add(coin); err != nil {
		return err
	}

	game := p.Phases("game")
	game.Group("menu").Add("lobby", lobby(players), stage.Stateless())
	play := game.Group("play")
	play.Add("steer", stage.New(steer))
	play.Add("physics", physics.NewStage(world), stage.After("steer"))
	play.Add("score", stage.New(score), stage.After("physics"))
	pipeline.ShareTopic[Board](play)
	pipeline.ShareTopic[Won](play)
	return nil
}

// lobby starts the game once enough players are ready.
func lobby(players int) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		inputs, changes := stage.Read[netplay.Input[Pad]](s), stage.Write[pipeline.Change](s)
		return func(*stage.Frame) error {
			ready := 0
			for _, in := range inputs.Events() {
				if in.Value.Ready {
					ready++
				}
			}
			if ready >= players {
				changes.Emit(pipeline.Enable("play"))
			}
			return nil
		}
	})
}

// steer gives each player a body, and pushes it.
func steer(s *stage.Setup) stage.Func {
	inputs, commands := stage.Read[netplay.Input[Pad]](s), stage.Write[physics.Command](s)
	var spawned [seats]bool
	s.State("spawned", &spawned)
	return func(*stage.Frame) error {
		for _, in := range inputs.Events() {
			seat := int(in.Player)
			if !spawned[seat] {
				spawned[seat] = true
				commands.Emit(physics.Spawn(ball(seat)))
			}
			commands.Emit(physics.Force(body(seat), geom.V(float32(in.Value.X), float32(in.Value.Y)).Unit().Scale(20)))
		}
		return nil
	}
}

func ball(seat int) physics.BodyDef {
	return physics.BodyDef{Tag: body(seat).Tag, Position: geom.V(float32(2*seat), 5), Damping: 3, Shapes: []physics.Shape{physics.Circle(0.5)}}
}

// score gives a point to whoever touches the coin, and moves the coin.
func score(s *stage.Setup) stage.Func {
	touches, bodies := stage.Read[physics.SensorEnter](s), stage.Latest[physics.Snapshot](s)
	commands, won, boards := stage.Write[physics.Command](s), stage.Write[Won](s), stage.Publish[Board](s)
	var board Board
	s.State("board", &board)
	random := s.Rand()
	return func(f *stage.Frame) error {
		for _, touch := range touches.Events() {
			seat := int(touch.Visitor.Body.Tag) - 1
			if board.Scores[seat]++; board.Scores[seat] == winningScore {
				won.Emit(Won{seat})
				f.Stop()
				return nil
			}
			sin, cos := geom.Sincos(2 * math.Pi * random.Float64())
			board.Coin = geom.V(float32(cos), float32(sin)).Scale(4)
			commands.Emit(physics.Teleport(physics.Tagged(coinTag), board.Coin, 0))
		}
		for seat := range seats {
			state, _ := bodies.Get().Find(body(seat))
			board.Players[seat] = state.Transform.Pos
		}
		*boards.Next() = board // a whole copy, since a Board has no slices or maps
		return nil
	}
}
