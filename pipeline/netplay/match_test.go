package netplay_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

var soak = flag.Duration("soak", 0, "simulated time of random play, in place of a few minutes")

func TestGuestsSeeWhatTheHostSaw(t *testing.T) {
	m := newTable(t, 1, pipeline.Config{Seed: 7}, netplay.HostOptions{})
	m.host.playAtRandom(0, 120, 1100)
	guests := []*game{m.join(netplay.DialOptions{Conditions: rough}), m.join(netplay.DialOptions{}), m.join(netplay.DialOptions{Conditions: rough, Spectate: true})}
	for i, g := range guests {
		g.playAtRandom(uint64(i+1), 120, 1100)
	}
	m.run(8 * time.Second)
	m.Cut(guests[0].link, 2*time.Second)
	m.Cut(guests[2].link, time.Second)
	m.run(12 * time.Second)
	m.finish(guests...)
	if len(m.host.read) < 30 || m.host.withdrawn+m.host.corrections > 0 {
		t.Fatalf("the host saw %d shots, %d withdrawn and %d corrections", len(m.host.read), m.host.withdrawn, m.host.corrections)
	}
	for i, g := range guests {
		if !maps.Equal(g.read, m.host.read) || !maps.Equal(g.late, m.host.read) || !maps.Equal(g.handled, m.host.handled) {
			t.Errorf("guest %d was left with %d, %d and %d events, and the host with %d", i, len(g.read), len(g.late), len(g.handled), len(m.host.read))
		}
		if !slices.Equal(g.confirmed, m.host.confirmed) {
			t.Errorf("guest %d had %d confirmed shots, and the host %d", i, len(g.confirmed), len(m.host.confirmed))
		}
		if g.jumps != 1 || g.noted != g.notes-1 || g.session.Status().Desyncs > 0 {
			t.Errorf("guest %d: %d jumps, %d of its own %d events, %+v", i, g.jumps, g.noted, g.notes, g.session.Status())
		}
	}
	if g := guests[0]; g.withdrawn == 0 || g.corrections == 0 || !strings.Contains(g.log.String(), "waiting for the host") {
		t.Errorf("on a rough link, %d events were withdrawn in %d corrections, with the log\n%s", g.withdrawn, g.corrections, g.log.String())
	}
}

func TestOwnInputIsPromptAndCheap(t *testing.T) {
	m := newTable(t, 2, pipeline.Config{}, netplay.HostOptions{Dedicated: true})
	m.run(time.Second)
	var guests []*game
	for i := range 8 {
		guests = append(guests, m.join(netplay.DialOptions{Conditions: rough}))
		guests[i].playAtRandom(uint64(i), 0, math.MaxUint64)
	}
	m.run(700 * time.Millisecond)
	for i, g := range guests {
		if s := g.session.Status(); s.Waiting || s.Player == netplay.Nobody {
			t.Errorf("guest %d is not yet playing: %+v", i, s)
		}
	}
	m.run(2 * time.Second)

	g, presses, wrong := guests[0], 0, 0
	me, before, ticks := g.session.Player(), g.session.Status(), g.ticks
	var pressed []uint64
	g.steer = func(f *stage.Frame) {
		if g.session.Set(pad{Fire: f.Number%20 == 0}); f.Number%20 == 0 {
			pressed = append(pressed, f.Number)
		} else if f.Number%20 == 1 && len(pressed) > 0 && !g.board.Crafts[me].Firing {
			t.Errorf("the key of frame %d had done nothing a frame later", f.Number-1)
		}
	}
	m.run(60 * time.Second)
	for _, frame := range pressed[:len(pressed)-2] {
		if presses++; !slices.ContainsFunc(m.host.confirmed, func(s shot) bool { return s.Player == me && s.Frame == frame+1 }) {
			wrong++
		}
	}
	s := g.session.Status()
	up, down := (s.Sent-before.Sent)/60, (s.Received-before.Received)/60
	t.Logf("%d of %d presses came late; %d B/s up, %d down; %+v", wrong, presses, up, down, s)
	if wrong > presses/50 || up > 2500 || down > 6000 || s.Waits > before.Waits || g.ticks-ticks < 3595 || s.RoundTrip < 135*time.Millisecond || s.RoundTrip > 165*time.Millisecond {
		t.Errorf("that is worse than a link of %v should be, with %d ticks", rough, g.ticks-ticks)
	}
	m.finish(guests...)
}

func TestRandomPlayJoinsAndOutages(t *testing.T) {
	for seed := range uint64(max(*soak/time.Minute/2, 2)) {
		random := rand.New(rand.NewPCG(seed, 2))
		m := newTable(t, seed, pipeline.Config{Seed: seed}, netplay.HostOptions{Dedicated: seed%2 == 0, Grace: 3 * time.Second})
		m.host.playAtRandom(seed, 0, math.MaxUint64)
		var guests []*game
		var desyncs uint64
		for range 60 {
			switch i := random.IntN(7); {
			case i >= len(guests):
				g := m.join(netplay.DialOptions{Spectate: random.IntN(5) == 0, Conditions: netplay.Conditions{
					Lag: time.Duration(random.IntN(400)) * time.Millisecond, Jitter: time.Duration(random.IntN(60)) * time.Millisecond, Loss: random.Float64() / 5,
				}})
				g.playAtRandom(random.Uint64(), 0, math.MaxUint64)
				guests = append(guests, g)
			case random.IntN(3) == 0:
				guests[i].p.Stop()
				desyncs += guests[i].session.Status().Desyncs
				guests = slices.Delete(guests, i, i+1)
			default:
				m.Cut(guests[i].link, time.Duration(random.ExpFloat64()*float64(2500*time.Millisecond)))
			}
			if err := m.host.gifts.Post(gift{random.IntN(9)}); err != nil {
				t.Fatal(err)
			}
			if err := m.Run(2 * time.Second); err != nil && !strings.Contains(err.Error(), "is full") {
				t.Fatalf("seed %d: %v", seed, err)
			} else if err != nil {
				guests = slices.DeleteFunc(guests, func(g *game) bool { return errors.Is(g.p.Step(), pipeline.ErrStopped) })
			}
		}
		m.run(40 * time.Second)
		m.finish(guests...)
		if desyncs += m.host.session.Status().Desyncs; desyncs > 0 || t.Failed() {
			t.Fatalf("seed %d had %d desyncs", seed, desyncs)
		}
	}
}

func TestComingAndGoing(t *testing.T) {
	m := newTable(t, 3, pipeline.Config{}, netplay.HostOptions{Name: "h", Players: 3, Grace: 20 * time.Second, Spectators: -1})
	ann := m.join(netplay.DialOptions{Name: "ann", Key: "ann's"})
	m.run(time.Second)
	bob := m.join(netplay.DialOptions{Name: "bob", Patience: 30 * time.Second})
	m.run(time.Second)
	for want, options := range map[string]netplay.DialOptions{"all its 3 seats": {}, "no room for another spectator": {Spectate: true}} {
		if m.join(options); !strings.Contains(fmt.Sprint(m.Run(time.Second)), want) {
			t.Errorf("one guest too many was not told %q", want)
		}
	}
	ann.session.Set(pad{Move: 1})
	m.run(time.Second)
	m.Cut(ann.link, 8*time.Second)
	m.run(2 * time.Second)
	at := m.host.board.Crafts[1].At
	if m.run(4 * time.Second); m.host.board.Crafts[1].At != at || at == 0 || !ann.session.Status().Waiting {
		t.Errorf("a silent player went from %d to %d", at, m.host.board.Crafts[1].At)
	}
	m.run(4 * time.Second)
	m.Cut(bob.link, time.Hour)
	if err := m.Run(time.Minute); !strings.Contains(fmt.Sprint(err), "out of reach for 30s") {
		t.Errorf("a guest that never got back ended with %v", err)
	}
	again := m.join(netplay.DialOptions{Name: "ann", Key: "ann's"})
	if err := m.Run(time.Second); !strings.Contains(fmt.Sprint(err), "come back on another link") {
		t.Errorf("a player's first process ended with %v", err)
	}
	m.run(time.Second)
	again.p.Stop()
	m.run(time.Second)
	const want = "0 h joined; 1 ann joined; 2 bob joined; 1 ann dropped; 1 ann returned; 2 bob dropped; 2 bob left; 1 ann left; "
	if got := m.host.changes(); got != want || again.session.Player() != 1 {
		t.Errorf("the game was told\n%s\nand not\n%s", got, want)
	}
}

func TestADesyncIsNamedAndHealed(t *testing.T) {
	m := newTable(t, 4, pipeline.Config{}, netplay.HostOptions{})
	var found []netplay.Desync
	g := m.join(netplay.DialOptions{Conditions: rough, OnDesync: func(d netplay.Desync) { found = append(found, d) }})
	g.meddle = func(f *stage.Frame, b *board) error {
		if f.Number == 100 {
			b.Crafts[5].Score = 9
		}
		return nil
	}
	g.playAtRandom(1, 0, 250)
	m.run(5 * time.Second)
	m.finish(g)
	if len(found) != 1 || m.host.session.Status().Desyncs != 1 || g.jumps != 1 {
		t.Fatalf("found %v, with %d jumps", found, g.jumps)
	}
	d := found[0]
	if d.Frame != 100 || d.Stage != "rules" || d.What != "board" || d.Field != "rules: board.Crafts[5].Score" || d.Guest != "9" || d.Host != "0" {
		t.Errorf("found %+v", d)
	}
	for _, name := range []string{"guest.save", "host.save"} {
		var c pipeline.Checkpoint
		if err := c.ReadFile(filepath.Join(d.Evidence, name)); err != nil || c.Frame() != d.Later {
			t.Errorf("%s is of frame %d: %v", name, c.Frame(), err)
		}
	}
}

func TestAGuestThatAlwaysDiffersGivesUp(t *testing.T) {
	m := newTable(t, 4, pipeline.Config{}, netplay.HostOptions{})
	m.join(netplay.DialOptions{}).meddle = func(_ *stage.Frame, b *board) error { b.Echoes++; return nil }
	if err := m.Run(time.Minute); !strings.Contains(fmt.Sprint(err), "after 5 repairs") {
		t.Errorf("it ended with %v", err)
	}
}

func TestEachJournalReplaysOffline(t *testing.T) {
	m := newTable(t, 5, pipeline.Config{Seed: 3}, netplay.HostOptions{})
	dir := t.TempDir()
	m.host.p.Record(filepath.Join(dir, "host"), pipeline.RecordOptions{})
	m.host.playAtRandom(1, 0, 1000)
	m.run(time.Second)
	g := m.join(netplay.DialOptions{Conditions: rough})
	g.p.Record(filepath.Join(dir, "guest"), pipeline.RecordOptions{})
	g.playAtRandom(2, 0, 1000)
	m.run(2 * time.Second)
	_ = m.host.gifts.Post(gift{100})
	m.Cut(g.link, 7*time.Second)
	m.run(12 * time.Second)
	m.finish(g)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		replay := newGame(pipeline.Config{})
		replay.p.Replay(filepath.Join(dir, file.Name()), pipeline.ReplayOptions{})
		replay.session = netplay.Solo[pad](replay.p)
		if err := replay.p.Run(t.Context()); err != nil {
			t.Fatal(file.Name(), err)
		}
		agree(t, m.host, replay)
	}
	if len(files) != 2 {
		t.Errorf("there are %d journals", len(files))
	}
}

// The host fires for one frame only, but a guest guesses that it goes on.
func TestOnlyConfirmedFramesStopOrFail(t *testing.T) {
	for name, end := range map[string]func(*stage.Frame) error{
		"stop":  func(f *stage.Frame) error { f.Stop(); return nil },
		"fail":  func(*stage.Frame) error { return errors.New("too long") },
		"panic": func(*stage.Frame) error { panic("too long") },
	} {
		m := newTable(t, 6, pipeline.Config{}, netplay.HostOptions{})
		g, guessed := m.join(netplay.DialOptions{Conditions: netplay.Conditions{Lag: 200 * time.Millisecond}}), 0
		for _, each := range []*game{m.host, g} {
			each.meddle = func(f *stage.Frame, b *board) error {
				if b.Crafts[0].At < 5 {
					return nil
				}
				guessed++
				return end(f)
			}
		}
		m.host.steer = func(f *stage.Frame) {
			if m.host.session.Set(pad{}); f.Number == 100 || f.Number > 200 {
				m.host.session.Set(pad{Move: 1})
			}
		}
		if m.run(3 * time.Second); guessed == 0 || strings.Contains(g.log.String(), "failed") {
			t.Fatalf("%s: %d guesses, and the log\n%s", name, guessed, g.log.String())
		}
		for range 2 {
			err := m.Run(2 * time.Second)
			if failed, _ := errors.AsType[*pipeline.StageError](err); (name == "stop") != (err == nil) || err != nil && (failed == nil || failed.Frame != 205) {
				t.Errorf("%s: a run ended with %v", name, err)
			}
		}
		agree(t, m.host, g)
	}
}

func TestAHostKeepsItsErrorsTextFromItsGuests(t *testing.T) {
	const secret = "postgres://scores:password@db"
	m := newTable(t, 6, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{})
	m.run(time.Second)
	m.host.steer = func(*stage.Frame) { panic(secret) }
	if err := m.Run(time.Second); err == nil || !strings.Contains(err.Error(), secret) {
		t.Fatalf("the host ended with %v", err)
	}
	if err := m.Run(time.Second); err == nil || !strings.Contains(err.Error(), "the host has failed") || strings.Contains(err.Error()+g.log.String(), secret) {
		t.Errorf("the guest ended with %v", err)
	}
}

func TestEveryoneEndsAtTheHostsLastFrame(t *testing.T) {
	m := newTable(t, 7, pipeline.Config{Frames: 200}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{Conditions: rough})
	g.playAtRandom(1, 0, 1000)
	counting := newGame(pipeline.Config{Frames: 200})
	link, err := m.Dial(m.host.session.Invite(), netplay.DialOptions{Conditions: rough})
	if err != nil {
		t.Fatal(err)
	}
	counting.session = netplay.Join[pad](counting.p, link)
	counting.playAtRandom(2, 0, 1000)
	m.run(5 * time.Second)
	if agree(t, m.host, g, counting); !errors.Is(g.p.Step(), pipeline.ErrStopped) {
		t.Error("the guest runs on")
	}
}

func TestGuestsFollowARestoreOfTheHost(t *testing.T) {
	m := newTable(t, 8, pipeline.Config{}, netplay.HostOptions{})
	m.run(time.Second)
	var c pipeline.Checkpoint
	if err := m.host.p.Save(&c); err != nil {
		t.Fatal(err)
	}
	g := m.join(netplay.DialOptions{Conditions: rough})
	g.playAtRandom(1, 0, 1000)
	m.run(5 * time.Second)
	if err := g.p.Restore(&c); err == nil {
		t.Error("a guest was restored")
	}
	if err := errors.Join(g.p.Save(new(pipeline.Checkpoint)), m.host.p.Restore(&c)); err != nil {
		t.Fatal(err)
	}
	m.run(3 * time.Second)
	if m.finish(g); g.jumps != 2 || g.session.Status().Desyncs > 0 || m.host.board.Crafts[1].Score == 0 {
		t.Errorf("%d jumps, %+v, %+v", g.jumps, g.session.Status(), m.host.board)
	}
}

func TestALongLinkDelaysTheInput(t *testing.T) {
	m := newTable(t, 9, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{Conditions: netplay.Conditions{Lag: 400 * time.Millisecond}})
	g.playAtRandom(1, 0, 1000)
	m.run(10 * time.Second)
	if s := g.session.Status(); s.Delay < 2 || s.Delay > 6 || s.Ahead > 27 {
		t.Errorf("%+v", s)
	}
	m.finish(g)
}

func TestInputThatIsNotValidIsLetGo(t *testing.T) {
	m := newTable(t, 10, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{})
	g.session.Set(pad{Move: 100})
	m.host.session.Set(pad{Move: 1, Force: float32(math.NaN())})
	m.run(time.Second)
	if m.finish(g); m.host.board.Crafts[0].At+m.host.board.Crafts[1].At != 0 {
		t.Errorf("%+v", m.host.board)
	}
}

func TestARestoreTellsTheSimulationWhoIsThere(t *testing.T) {
	m := newTable(t, 9, pipeline.Config{}, netplay.HostOptions{Name: "host"})
	ada, bo := m.join(netplay.DialOptions{Name: "ada"}), m.join(netplay.DialOptions{Name: "bo"})
	m.run(time.Second)
	var c pipeline.Checkpoint
	if err := m.host.p.Save(&c); err != nil {
		t.Fatal(err)
	}
	saved := m.host.changes()
	first, second := min(ada.session.Player(), bo.session.Player()), max(ada.session.Player(), bo.session.Player())
	left := m.host.board.Log[2].Name
	ada.p.Stop()
	bo.p.Stop()
	m.run(time.Second)
	cy := m.join(netplay.DialOptions{Name: "cy"})
	m.run(time.Second)
	if err := m.host.p.Restore(&c); err != nil {
		t.Fatal(err)
	}
	m.run(time.Second)
	m.finish(cy)
	if got, want := m.host.changes(), saved+fmt.Sprintf("%d %s left; %d cy returned; ", second, left, first); got != want {
		t.Errorf("the simulation was told %q, and not %q", got, want)
	}

	if got := fmt.Sprint(cy.session.Seated()); got != "[{0 joined host} {1 returned cy}]" {
		t.Errorf("the seats are %s", got)
	}

	alone := newGame(pipeline.Config{})
	defer alone.p.Close()
	netplay.Solo[pad](alone.p)
	data, err := c.MarshalBinary()
	var written pipeline.Checkpoint
	if err := errors.Join(err, written.UnmarshalBinary(data), alone.p.Restore(&written), alone.p.Step()); err != nil {
		t.Fatal(err)
	}
	if crafts := alone.board.Crafts; !crafts[0].Here || crafts[1].Here || crafts[2].Here {
		t.Errorf("a saved match, played alone, was told %q", alone.changes())
	}
}

// A sampled key is in the input of the frame that it enters, wherever that is run.
func TestASampledKeyActsInItsOwnFrame(t *testing.T) {
	m := newTable(t, 10, pipeline.Config{}, netplay.HostOptions{})
	guest, alone := m.join(netplay.DialOptions{Conditions: rough}), newGame(pipeline.Config{})
	defer alone.p.Close()
	alone.session = netplay.Solo[pad](alone.p)
	var seen [3]int
	for i, g := range []*game{m.host, guest, alone} {
		keys, down := pipeline.NewInbox[bool](g.p, "keys"), false
		netplay.Sample(g.session, func(events []bool) pad {
			if len(events) > 0 {
				down = events[len(events)-1]
			}
			return pad{Fire: down}
		})
		g.p.Add("fingers", stage.New(func(s *stage.Setup) stage.Func {
			events := stage.Read[bool](s)
			return func(f *stage.Frame) error {
				for _, down := range events.Events() {
					if seen[i]++; g.board.Crafts[g.session.Player()].Firing != down {
						t.Errorf("game %d: the key of frame %d has done nothing", i, f.Number)
					}
				}
				if f.Number < 120 || f.Number%10 > 0 {
					return nil
				}
				return keys.Post(f.Number%20 == 0)
			}
		}), stage.Presentation(), stage.After("rules"))
	}
	m.run(5 * time.Second)
	for range 300 {
		if err := alone.p.Step(); err != nil {
			t.Fatal(err)
		}
	}
	if m.finish(guest); slices.Min(seen[:]) < 17 {
		t.Errorf("stages saw %v keys", seen)
	}
}

// A level is large, does not compress, and never changes.
func addLevel(g *game, seed uint64) {
	level := make([]byte, 40_000)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(level)
	g.p.Add("level", stage.New(func(s *stage.Setup) stage.Func {
		s.State("tiles", &level)
		return nil
	}))
}

func TestOnlyWhatHasChangedIsSentToALateGuest(t *testing.T) {
	m := newTable(t, 11, pipeline.Config{}, netplay.HostOptions{})
	addLevel(m.host, 1)
	m.host.playAtRandom(1, 0, math.MaxUint64)
	m.run(3 * time.Second)
	var guests []*game
	for _, c := range []struct {
		level    uint64
		building time.Duration
		whole    bool
	}{{1, 0, false}, {1, 500 * time.Millisecond, false}, {1, 3 * time.Second, false}, {2, 0, true}} {
		link, err := m.Dial(m.host.session.Invite(), netplay.DialOptions{Conditions: rough, Evidence: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		m.run(c.building)
		g := newGame(pipeline.Config{})
		if c.whole { // a session may be opened before or after the stages are added
			addLevel(g, c.level)
		}
		if g.session, guests = netplay.Join[pad](g.p, link), append(guests, g); !c.whole {
			addLevel(g, c.level)
		}
		m.run(time.Second)
		if s := g.session.Status(); s.Waiting || s.Desyncs > 0 || s.Ahead < 8 || (s.Received > 40_000) != c.whole {
			t.Errorf("%+v gave %+v:\n%s", c, s, g.log.String())
		}
	}
	m.finish(guests...)
}
