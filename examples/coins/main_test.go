package main

import (
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

func TestThreePlayersOnABadLinkAgreeOnTheWinner(t *testing.T) {
	const players = 3
	h := netplay.NewHarness(1)
	defer h.Close()
	var (
		invite  string
		winners [players][]Won
		peers   [players]*pipeline.Pipeline
	)
	for i := range peers {
		p := pipeline.New(pipeline.Config{})
		var session *netplay.Session[Pad]
		if i == 0 {
			session = netplay.Host[Pad](p, h.Listener(), netplay.HostOptions{})
			invite = session.Invite()
		} else {
			link, err := h.Dial(invite, netplay.DialOptions{Conditions: netplay.Conditions{Lag: 150 * time.Millisecond, Loss: 0.05}})
			if err != nil {
				t.Fatal(err)
			}
			session = netplay.Join[Pad](p, link)
		}
		p.Add("bot", bot(session), stage.Presentation())
		p.Add("witness", stage.New(func(s *stage.Setup) stage.Func {
			won := stage.ReadConfirmed[Won](s)
			return func(*stage.Frame) error {
				winners[i] = append(winners[i], won.Events()...)
				return nil
			}
		}), stage.Presentation(), stage.After("game"))
		if err := addGame(p, players); err != nil {
			t.Fatal(err)
		}
		peers[i] = p
	}
	if err := h.Run(time.Minute); err != nil {
		t.Fatal(err)
	}
	for i, p := range peers {
		if len(winners[i]) != 1 || winners[i][0] != winners[0][0] || p.RunHash() != peers[0].RunHash() {
			t.Fatalf("peer %d: winners %v, hash %x; the host's is %x", i, winners, p.RunHash(), peers[0].RunHash())
		}
	}
}
