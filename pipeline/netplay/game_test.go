package netplay_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

type pad struct {
	Move  int8
	Fire  bool
	Force float32
}

func (p pad) Valid() bool { return p.Move >= -1 && p.Move <= 1 }

// A shot is fired when Fire goes down. It hits a frame later, and echoes after a timer.
type (
	shot struct {
		Frame  uint64
		Player netplay.Player
		At     int
	}
	echo struct{ Of shot }
	gift struct{ Points int }
)

type craft struct {
	Here, Firing bool
	At, Score    int
}

type board struct {
	Crafts [8]craft
	Echoes int
	Log    []netplay.Presence
	Luck   uint64
}

// game is one process of a small match, with all that its Presentation stages were given.
type game struct {
	p       *pipeline.Pipeline
	session *netplay.Session[pad]
	link    *netplay.Connection
	log     lockedBuffer
	gifts   *pipeline.Inbox[gift]

	board  board
	meddle func(f *stage.Frame, b *board) error // runs in the simulation
	steer  func(f *stage.Frame)                 // runs in Presentation

	ticks            int
	read, late       map[shot]int // less those withdrawn
	handled          map[echo]int
	confirmed        []shot
	withdrawn, jumps int
	corrections      int
	notes, noted     int
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

func newGame(config pipeline.Config) *game {
	g := &game{read: map[shot]int{}, late: map[shot]int{}, handled: map[echo]int{}}
	config.Threads, config.Logger = 1, slog.New(slog.NewTextHandler(&g.log, nil))
	g.p = pipeline.New(config)
	g.gifts = pipeline.NewInbox[gift](g.p, "gifts")
	g.p.Add("early", stage.New(func(s *stage.Setup) stage.Func { // it has the shots a frame late
		notes := stage.Read[string](s)
		return g.tally(s, g.late, func() { g.noted += len(notes.Events()) })
	}), stage.Presentation())
	g.p.Add("rules", stage.New(g.rules), stage.After("early"))
	g.p.Add("show", stage.New(g.show), stage.Presentation(), stage.After("rules"))
	return g
}

func (g *game) tally(s *stage.Setup, into map[shot]int, also func()) stage.Func {
	shots, withdrawn := stage.Read[shot](s), stage.ReadWithdrawn[shot](s)
	return func(*stage.Frame) error {
		for _, e := range shots.Events() {
			into[e]++
		}
		for _, e := range withdrawn.Events() {
			if g.withdrawn++; into[e] == 1 {
				delete(into, e)
			} else {
				into[e]--
			}
		}
		also()
		return nil
	}
}

func (g *game) rules(s *stage.Setup) stage.Func {
	b := &g.board
	s.State("board", b)
	inputs, presence, gifts := stage.Read[netplay.Input[pad]](s), stage.Read[netplay.Presence](s), stage.Read[gift](s)
	shots, hits, echoes, timers, random := stage.Write[shot](s), stage.Read[shot](s), stage.Read[echo](s), stage.Timers[echo](s), s.Rand()
	return func(f *stage.Frame) error {
		for _, e := range presence.Events() {
			b.Crafts[e.Player].Here, b.Log = e.Change != netplay.Left, append(b.Log[max(len(b.Log)-40, 0):], e)
		}
		for _, in := range inputs.Events() {
			c := &b.Crafts[in.Player]
			if !c.Here {
				return errors.New("an input came for an empty seat")
			}
			if c.At += int(in.Value.Move); in.Value.Fire && !c.Firing {
				shots.Emit(shot{f.Number, in.Player, b.Crafts[0].At / 8})
			}
			c.Firing = in.Value.Fire
		}
		for _, hit := range hits.Events() {
			b.Crafts[hit.Player].Score++
			b.Luck ^= random.Uint64()
			timers.After(100*time.Millisecond, echo{hit})
		}
		for _, e := range gifts.Events() {
			b.Crafts[0].Score += e.Points
		}
		if b.Echoes += len(echoes.Events()); g.meddle != nil {
			return g.meddle(f, b)
		}
		return nil
	}
}

func (g *game) show(s *stage.Setup) stage.Func {
	confirmed, silenced, notes := stage.ReadConfirmed[shot](s), stage.ReadWithdrawn[echo](s), stage.Write[string](s)
	stage.On(s, func(_ *stage.Frame, e echo) error {
		g.handled[e]++
		return nil
	})
	tally := g.tally(s, g.read, func() {})
	return func(f *stage.Frame) error {
		g.ticks, g.notes, g.confirmed = g.ticks+1, g.notes+1, append(g.confirmed, confirmed.Events()...)
		notes.Emit("note")
		for _, e := range silenced.Events() {
			if g.handled[e]--; g.handled[e] == 0 {
				delete(g.handled, e)
			}
		}
		if f.Jumped() {
			g.jumps++
		}
		if f.Corrected() {
			g.corrections++
		}
		if g.steer != nil {
			g.steer(f)
		}
		return tally(f)
	}
}

// playAtRandom changes the controls about five times a second, until a frame.
func (g *game) playAtRandom(seed uint64, from, until uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	g.steer = func(f *stage.Frame) {
		if f.Number >= until || f.Number < from {
			g.session.Set(pad{})
		} else if random.IntN(12) == 0 {
			g.session.Set(pad{Move: int8(random.IntN(3) - 1), Fire: random.IntN(2) == 0})
		}
	}
}

var rough = netplay.Conditions{Lag: 150 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.05}

// table is a match on a harness.
type table struct {
	testing.TB
	*netplay.Harness
	host *game
}

func newTable(t testing.TB, seed uint64, config pipeline.Config, options netplay.HostOptions) *table {
	m := &table{TB: t, Harness: netplay.NewHarness(seed), host: newGame(config)}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	m.host.session = netplay.Host[pad](m.host.p, m.Listener(), options)
	return m
}

func (m *table) join(options netplay.DialOptions) *game {
	m.Helper()
	g := newGame(pipeline.Config{Rate: m.host.p.Config().Rate})
	var err error
	if options.Evidence == "" {
		options.Evidence = m.TempDir()
	}
	if g.link, err = m.Dial(m.host.session.Invite(), options); err != nil {
		m.Fatal(err)
	}
	g.session = netplay.Join[pad](g.p, g.link)
	return g
}

func (m *table) run(d time.Duration) {
	m.Helper()
	if err := m.Run(d); err != nil {
		m.Fatal(err)
	}
}

// finish ends the match, and checks that each guest ends as the host does.
func (m *table) finish(guests ...*game) {
	m.Helper()
	m.host.p.Stop()
	m.run(2 * time.Second)
	agree(m, m.host, guests...)
}

func agree(t testing.TB, host *game, guests ...*game) {
	t.Helper()
	for i, g := range guests {
		if got, want := fmt.Sprint(g.p.RunHash(), g.board), fmt.Sprint(host.p.RunHash(), host.board); got != want {
			t.Errorf("guest %d ended with\n%s\nand the host with\n%s\n%s", i, got, want, g.log.String())
		}
	}
}

func (g *game) changes() (text string) {
	for _, e := range g.board.Log {
		text += fmt.Sprintf("%d %s %v; ", e.Player, e.Name, e.Change)
	}
	return text
}
