package netplay_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

// Inputs that are on their way have the frame numbers of before the restore.
func TestPlayersSteerRightAfterARestore(t *testing.T) {
	for seed := range uint64(8) {
		m := newTable(t, seed, pipeline.Config{}, netplay.HostOptions{})
		g := m.join(netplay.DialOptions{Conditions: netplay.Conditions{Lag: 50 * time.Millisecond}})
		m.run(time.Second)
		var c pipeline.Checkpoint
		if err := m.host.p.Save(&c); err != nil {
			t.Fatal(err)
		}
		g.steer = func(f *stage.Frame) { g.session.Set(pad{Fire: f.Number%2 == 0}) }
		m.run(5 * time.Second)
		if err := m.host.p.Restore(&c); err != nil {
			t.Fatal(err)
		}
		g.steer = nil
		g.session.Set(pad{Move: 1})
		m.run(time.Second)
		if m.finish(g); m.host.board.Crafts[1].At < 45 {
			t.Errorf("seed %d: in 60 frames the player took %d steps", seed, m.host.board.Crafts[1].At)
		}
	}
}

// differAt makes a guest differ in one frame, and returns the list of what it then reports.
func (m *table) differAt(frame uint64) (*game, *[]netplay.Desync) {
	found := new([]netplay.Desync)
	g := m.join(netplay.DialOptions{Conditions: rough, OnDesync: func(d netplay.Desync) { *found = append(*found, d) }})
	g.meddle = func(f *stage.Frame, b *board) error {
		if f.Number == frame {
			b.Crafts[5].Score = 9
		}
		return nil
	}
	return g, found
}

func TestADesyncIsNamedInAStateThatHasGrown(t *testing.T) {
	m := newTable(t, 1, pipeline.Config{}, netplay.HostOptions{})
	g, found := m.differAt(200)
	for _, each := range []*game{m.host, g} {
		each.p.Add("level", stage.New(func(s *stage.Setup) stage.Func {
			var tiles []byte
			s.State("tiles", &tiles)
			return func(f *stage.Frame) error {
				if f.Number == 150 {
					tiles = make([]byte, 40_000)
					_, _ = rand.NewChaCha8([32]byte{}).Read(tiles)
				}
				return nil
			}
		}))
	}
	m.run(6 * time.Second)
	if m.finish(g); len(*found) != 1 || (*found)[0].Field != "rules: board.Crafts[5].Score" {
		t.Errorf("found %v", *found)
	}
}

// The host sends a new guest no second state for a second, which is many frames here.
func TestAnEarlyDesyncIsNamedAtAHighRate(t *testing.T) {
	m := newTable(t, 2, pipeline.Config{Rate: 240}, netplay.HostOptions{})
	g, found := m.differAt(60)
	m.run(3 * time.Second)
	if m.finish(g); len(*found) != 1 || (*found)[0].Stage != "rules" {
		t.Errorf("found %v", *found)
	}
}

func TestADesyncInTheLastFramesFailsTheRun(t *testing.T) {
	for _, frames := range []uint64{200, 0} {
		m := newTable(t, 3, pipeline.Config{Frames: frames}, netplay.HostOptions{})
		g, found := m.differAt(198)
		for m.host.session.Status().Confirmed < 200 {
			m.run(time.Millisecond)
		}
		m.host.p.Stop()
		if err := m.Run(time.Second); !strings.Contains(fmt.Sprint(err), "another state than the host's, after a desync in frame 198") {
			t.Errorf("the guest ended with %v", err)
		}
		if len(*found) != 1 || (*found)[0].Frame != 198 || !strings.Contains(g.log.String(), "first differed from the host in frame 198") {
			t.Errorf("found %v, with the log\n%s", *found, g.log.String())
		}
	}
}

func TestAHeldKeyHoldsAtAnyRate(t *testing.T) {
	for _, rate := range []float64{1, 2, 5, 10, 20, 128, 500} {
		m := newTable(t, 4, pipeline.Config{Rate: rate}, netplay.HostOptions{})
		g := m.join(netplay.DialOptions{Conditions: netplay.Conditions{Lag: 150 * time.Millisecond}})
		g.session.Set(pad{Move: 1})
		const frames = 1000
		span := time.Duration(frames / rate * float64(time.Second))
		m.run(span)
		at, before := m.host.board.Crafts[1].At, g.session.Status()
		m.run(span)
		if steps, s := m.host.board.Crafts[1].At-at, g.session.Status(); steps < frames-1 || s.Waits > before.Waits || s.Rollbacks > before.Rollbacks {
			t.Errorf("at %v Hz the player took %d steps in %d frames, with %+v", rate, steps, frames, s)
		}
		m.host.p.Stop()
		m.run(span)
		agree(t, m.host, g)
	}
}
