// Command netplay is a game of pushing a puck into the other side's goal, alone or online:
//
//	go run ./examples/netplay --serve :4000
//	go run ./examples/netplay --join URL --net lag=150ms,jitter=30ms,loss=5%
//
// All that it has for the network is in this file. Package puck is the game.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/framerail/framerail/examples/netplay/puck"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/render/window"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/input"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var net netplay.Flags
	net.Register(flag.CommandLine)
	flag.Parse()
	p := pipeline.New(pipeline.Config{})
	session, err := netplay.Open[puck.Stick](ctx, p, &net)
	if err != nil {
		return err
	}
	var keys input.State
	netplay.Sample(session, func(events []input.Event) puck.Stick {
		keys.Update(events)
		return stick(&keys)
	})
	game := new(puck.Game)
	p.Add("game", game)
	p.Add("draw", draw(game), stage.Presentation(), stage.Uses(game))
	view := render.ViewConfig{Lists: []string{"rink"}, Width: 960, Height: 540, Background: render.Hex(0x0d1320)}
	return window.New(p, window.Config{Title: "Puck", View: view}, stage.After("draw")).Run(ctx)
}

// stick is what the arrows hold.
func stick(keys *input.State) puck.Stick {
	held := func(key input.Key) int8 {
		if keys.Held(key) {
			return 1
		}
		return 0
	}
	return puck.Stick{X: held(input.KeyRight) - held(input.KeyLeft), Y: held(input.KeyDown) - held(input.KeyUp)}
}

func draw(game *puck.Game) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		drawing, goals := render.Record(s, "rink"), stage.ReadConfirmed[puck.Goal](s)
		return func(*stage.Frame) error {
			for _, goal := range goals.Events() { // never a goal that was only guessed
				fmt.Println("side", goal.Side+1, "scores")
			}
			game.Draw(drawing.Begin())
			return nil
		}
	})
}
