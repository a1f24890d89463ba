package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/input"
)

var (
	soak       = flag.Duration("soak", 0, "play this much simulated time of the default arena in TestGuestsAgreeThroughJoinsAndOutages")
	soakSeed   = flag.Uint64("seed", 1, "of the first match of that")
	soakCrates = flag.Int("soak-crates", 600, "in those matches")
	badLink    = netplay.Conditions{Lag: 150 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.05}
)

type session = netplay.Session[Controls]

// A peer is the whole program in this process, unpainted, with a player who presses keys at random.
type peer struct {
	*session
	p    *pipeline.Pipeline
	link *netplay.Connection // nil for the host
}

// newPeer makes a host if it is given a listener, and else a guest.
func newPeer(t testing.TB, bots, crates int, seed uint64, listener *netplay.Listener, link *netplay.Connection) *peer {
	g := &peer{link: link, p: pipeline.New(pipeline.Config{Seed: seed, Threads: 1, Logger: slog.New(slog.DiscardHandler)})}
	a := &arena{bots: bots, crates: crates, headless: true}
	a.network.open = func(p *pipeline.Pipeline) (*session, error) {
		if listener != nil {
			g.session = netplay.Host[Controls](p, listener, netplay.HostOptions{Grace: 10 * time.Second, Players: maxPlayers, Settings: a.settings()})
		} else {
			g.session = netplay.Join[Controls](p, link)
		}
		return g.session, nil
	}
	if err := a.build(g.p); err != nil {
		t.Fatal(err)
	}
	keys, random := pipeline.NewInbox[input.Event](g.p, "fingers"), rand.New(rand.NewPCG(1, seed))
	g.p.Add("fingers", stage.Func(func(*stage.Frame) error {
		if random.IntN(10) > 0 {
			return nil
		}
		e := input.Event{Kind: input.Press, Key: bindings[random.IntN(len(bindings))].keys[0]}
		if random.IntN(2) == 0 {
			e.Kind = input.Release
		}
		return keys.Post(e)
	}), stage.Presentation())
	return g
}

func (g *peer) stopPainting(t testing.TB) {
	if _, err := g.p.Plan(); errors.Join(err, g.p.Disable("view"), g.p.Disable("minimap")) != nil {
		t.Fatal(err)
	}
}

// party is a host and its guests on a harness.
type party struct {
	testing.TB
	*netplay.Harness
	bots, crates int
	random       *rand.Rand
	host         *peer
	guests       []*peer
}

func newParty(t testing.TB, bots, crates int, seed uint64) *party {
	m := &party{TB: t, Harness: netplay.NewHarness(seed), bots: bots, crates: crates, random: rand.New(rand.NewPCG(seed, 0))}
	m.host = newPeer(t, bots, crates, seed, m.Listener(), nil)
	m.host.stopPainting(t)
	return m
}

func (m *party) join(before func(*peer)) {
	link, err := m.Dial(m.host.Invite(), netplay.DialOptions{Conditions: badLink, OnDesync: func(d netplay.Desync) { m.Error(d, d.Evidence) }})
	if err != nil {
		m.Fatal(err)
	}
	g := newPeer(m, m.bots, m.crates, m.random.Uint64(), nil, link)
	if before != nil {
		before(g)
	}
	g.stopPainting(m)
	m.guests = append(m.guests, g)
}

func (m *party) run(d time.Duration) {
	m.Helper()
	if err := m.Run(d); err != nil {
		m.Fatal(withStack(err))
	}
}

func withStack(err error) string {
	if failure, ok := errors.AsType[*pipeline.StageError](err); ok {
		return fmt.Sprintf("%v\n%s", err, failure.Stack)
	}
	return err.Error()
}

// play has guests come, go and lose their links, and then checks that all end as the host does.
func (m *party) play(d time.Duration, guests int) (story string) {
	defer m.Close()
	var joins, outages int
	for ; d > 0; d -= 4 * time.Second {
		switch i := m.random.IntN(guests); {
		case len(m.guests) < guests && m.host.Status().Players < maxPlayers:
			m.join(nil)
			joins++
		case i >= len(m.guests):
		case outages > 0 && m.random.IntN(4) == 0:
			m.guests[i].p.Stop()
			m.guests = slices.Delete(m.guests, i, i+1)
		default: // some outlast the host's patience, and none its Grace
			m.Cut(m.guests[i].link, time.Duration(m.random.Int64N(int64(7*time.Second))))
			outages++
			if m.random.IntN(2) == 0 {
				d -= 4 * time.Second
				m.run(4 * time.Second)
			}
		}
		m.run(4 * time.Second)
	}
	m.run(6 * time.Second)
	m.host.p.Stop()
	m.run(time.Second)
	for i, g := range m.guests {
		if s := g.Status(); g.p.RunHash() != m.host.p.RunHash() || s.Rollbacks == 0 {
			m.Errorf("guest %d ended with %+v", i, s)
		}
	}
	s := m.host.Status()
	if s.Desyncs > 0 {
		m.Errorf("the host counted %d desyncs", s.Desyncs)
	}
	return fmt.Sprintf("%d frames, %d joins, %d outages, %d desyncs", s.Confirmed, joins, outages, s.Desyncs)
}

func TestGuestsAgreeThroughJoinsAndOutages(t *testing.T) {
	if *soak == 0 {
		t.Log(newParty(t, 6, 30, 1).play(16*time.Second, 2))
	}
	const match = 2 * time.Minute
	for i := range uint64(*soak / match) {
		t.Logf("seed %d: %s", *soakSeed+i, newParty(t, 150, *soakCrates, *soakSeed+i).play(match, maxPlayers-1))
	}
}

// BenchmarkNetplay is the default arena with 8 players on a harness. An operation is a simulated second.
func BenchmarkNetplay(b *testing.B) {
	m := newParty(b, 150, 600, 1)
	defer m.Close()
	var costs []time.Duration
	m.join(func(g *peer) {
		g.p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { costs = append(costs, r.RollbackCost) })
	})
	for range maxPlayers - 2 {
		m.join(nil)
	}
	m.run(4 * time.Second)
	costs = nil
	for b.Loop() {
		m.run(time.Second)
	}
	slices.Sort(costs)
	b.ReportMetric(float64(costs[len(costs)*99/100].Microseconds()), "rollback-p99-µs")
	b.ReportMetric(float64(m.guests[0].Status().Ahead), "frames-ahead")
}
