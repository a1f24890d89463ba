package puck_test

import (
	"errors"
	"testing"
	"time"

	"github.com/framerail/framerail/examples/netplay/puck"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
)

func newGame() (*pipeline.Pipeline, *puck.Game) {
	p, game := pipeline.New(pipeline.Config{}), new(puck.Game)
	p.Add("game", game)
	return p, game
}

func TestAGuestScoresOnABadLink(t *testing.T) {
	h := netplay.NewHarness(1)
	defer h.Close()
	host, there := newGame()
	invite := netplay.Host[puck.Stick](host, h.Listener(), netplay.HostOptions{Dedicated: true}).Invite()
	link, err := h.Dial(invite, netplay.DialOptions{Conditions: netplay.Conditions{Lag: 150 * time.Millisecond, Loss: 0.05}})
	if err != nil {
		t.Fatal(err)
	}
	guest, here := newGame()
	netplay.Join[puck.Stick](guest, link).Set(puck.Stick{X: 1})
	err = h.Run(5 * time.Second) // of simulated time
	host.Stop()
	if err = errors.Join(err, h.Run(time.Second)); err != nil || here.Rink != there.Rink || here.Score[0] == 0 {
		t.Errorf("the guest has %v, and the host %v: %v", here.Score, there.Score, err)
	}
}
