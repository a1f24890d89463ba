// Coins is a race for five coins, with a lobby, physics and rollback netplay. A bot plays each seat,
// so it needs no display. docs/online-game.md goes through it.
//
//	go run ./examples/coins --players 2 --serve :4000
//	go run ./examples/coins --players 2 --join URL --net lag=150ms,loss=5%
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

func main() {
	players := flag.Int("players", 1, "start once `N` players are ready")
	var net netplay.Flags
	net.Register(flag.CommandLine)
	bench.Main(pipeline.Config{}, func(p *pipeline.Pipeline) error {
		session, err := netplay.Open[Pad](context.Background(), p, &net)
		if err != nil {
			return err
		}
		p.Add("bot", bot(session), stage.Presentation())
		p.Add("announcer", stage.New(announcer), stage.Presentation(), stage.After("game"))
		return addGame(p, *players)
	})
}

// bot plays this machine's seat, by heading for the coin.
func bot(session *netplay.Session[Pad]) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		boards := stage.Latest[Board](s)
		return func(*stage.Frame) error {
			pad := Pad{Ready: true}
			if board, seat := boards.Get(), session.Player(); board != nil && seat != netplay.Nobody {
				toward := board.Coin.Sub(board.Players[seat]).Unit().Scale(100)
				pad.X, pad.Y = int8(toward.X), int8(toward.Y)
			}
			session.Set(pad)
			return nil
		}
	})
}

func announcer(s *stage.Setup) stage.Func {
	won := stage.ReadConfirmed[Won](s)
	return func(*stage.Frame) error {
		for _, w := range won.Events() {
			fmt.Println("seat", w.Seat, "wins")
		}
		return nil
	}
}
