package main

import (
	"bytes"
	"errors"
	"image"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/internal/xvfb"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/input"
)

// serve starts a host with no bots in the way, and returns it with its invite.
func serve(t *testing.T, args ...string) (*process, string) {
	t.Helper()
	host := start(t, append(strings.Fields("--headless --serve :0 --bots 0 --crates 7 --threads 1 --console"), args...)...)
	return host, host.await(0, `invite (\S+)\n`)
}

func (p *process) awaitPlayer(name string) {
	p.t.Helper()
	until(p.t, name+" to join", func() bool { return strings.Contains(p.ask("Entities", `(?s)sky.*\n`), name) })
}

func TestEveryProcessEndsInTheHostsState(t *testing.T) {
	playsInRealTime(t)
	folder := t.TempDir()
	journals, picture := []string{filepath.Join(folder, "host"), filepath.Join(folder, "ada")}, filepath.Join(folder, "spectator.png")
	host, invite := serve(t, "--record", journals[0])
	spectator := start(t, "--headless", "--threads", "1", "--spectate", invite, "--png", picture, "--record", filepath.Join(folder, "spectator"))
	ada := start(t, "--headless", "--threads", "1", "--join", invite, "--name", "ada", "--net", "lag=100ms,jitter=20ms,loss=5%", "--record", journals[1])
	host.awaitPlayer("player2")
	for _, name := range []string{"ada", "spectator"} {
		until(t, name+" to have the state", func() bool {
			info, err := os.Stat(filepath.Join(folder, name))
			return err == nil && info.Size() > 0
		})
	}
	host.ask("Exec(referee, SetState, Racing)", `.+\n`)
	grid := host.x("player2")
	until(t, "the autopilot to drive", func() bool { return host.x("player2") > grid+5 })
	host.ask("Quit", "state")
	played := host.state()
	states := []string{ada.state(), spectator.state()}
	for _, journal := range journals {
		states = append(states, start(t, "--headless", "--replay", journal).state())
	}
	if !slices.Equal(states, slices.Repeat([]string{played}, 4)) || strings.Contains(host.printed(), "differs") {
		t.Errorf("the host gave %q, and the guests and the replays %q", played, states)
	}
	seen, _, err := image.Decode(bytes.NewReader(read(t, picture)))
	if err != nil || !shows(seen, slate) || !shows(seen, gold) {
		t.Errorf("the spectator saw no walls or no standings (error: %v)", err)
	}
}

func TestAGuestPlaysInAWindow(t *testing.T) {
	playsInRealTime(t)
	display := xvfb.Start(t, 1280, 720)
	host, invite := serve(t)
	guest := startCommand(t, withoutSound(t, display.Command(os.Args[0], "--join", invite, "--name", "bo")))
	display.Window("Framerail Arena")
	host.awaitPlayer("player2")
	display.Do("keydown", "Right")
	host.awaitCrossing("player2")
	display.Do("keyup", "Right", "key", "Escape")
	guest.state()
	until(t, "the guest's racer to go", func() bool { return strings.Contains(host.ask("Exec(player2, GetPosition)", `.+\n`), "no such entity") })
}

// party is a host and its guests on a harness, all of them pressing keys at random.
type party struct {
	*netplay.Harness
	pipelines []*pipeline.Pipeline
	sessions  []*netplay.Session[Controls]
	links     []*netplay.Connection
	records   []pipeline.Record // the first guest's
}

var badLink = netplay.Conditions{Lag: 150 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.05}

func (m *party) add(t testing.TB, bots, crates int) {
	n, p := len(m.sessions), pipeline.New(pipeline.Config{Threads: 1, Logger: slog.New(slog.DiscardHandler)})
	a := &arena{bots: bots, crates: crates, headless: true}
	a.network.open = func(p *pipeline.Pipeline) (*netplay.Session[Controls], error) {
		if n == 0 {
			m.sessions = append(m.sessions, netplay.Host[Controls](p, m.Listener(), netplay.HostOptions{}))
			return m.sessions[0], nil
		}
		link, err := m.Dial(m.sessions[0].Invite(), netplay.DialOptions{Conditions: badLink, Evidence: t.TempDir(), OnDesync: func(d netplay.Desync) { t.Error(d) }})
		if err != nil {
			return nil, err
		}
		m.sessions, m.links = append(m.sessions, netplay.Join[Controls](p, link)), append(m.links, link)
		return m.sessions[n], nil
	}
	if err := a.build(p); err != nil {
		t.Fatal(err)
	}
	keys, random := pipeline.NewInbox[input.Event](p, "fingers"), rand.New(rand.NewPCG(1, uint64(n)))
	p.Add("fingers", stage.Func(func(*stage.Frame) error {
		if random.IntN(10) > 0 {
			return nil
		}
		e := input.Event{Kind: input.Press, Key: bindings[random.IntN(len(bindings))].keys[0]}
		if random.IntN(2) == 0 {
			e.Kind = input.Release
		}
		return keys.Post(e)
	}), stage.Presentation())
	if n == 1 {
		p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { m.records = append(m.records, *r) })
	}
	if _, err := p.Plan(); errors.Join(err, p.Disable("view"), p.Disable("minimap")) != nil {
		t.Fatal(err)
	}
	m.pipelines = append(m.pipelines, p)
}

func (m *party) run(t testing.TB, d time.Duration) {
	t.Helper()
	if err := m.Run(d); err != nil {
		t.Fatal(err)
	}
}

func TestGuestsAgreeThroughJoinsAndOutages(t *testing.T) {
	m := &party{Harness: netplay.NewHarness(1)}
	defer m.Close()
	m.add(t, 6, 30)
	for range 2 {
		m.run(t, 3*time.Second)
		m.add(t, 6, 30)
	}
	m.run(t, 2*time.Second)
	m.Cut(m.links[1], 6*time.Second)
	m.run(t, 10*time.Second)
	m.pipelines[0].Stop()
	m.run(t, time.Second)
	for i, p := range m.pipelines[1:] {
		if s := m.sessions[i+1].Status(); p.RunHash() != m.pipelines[0].RunHash() || s.Desyncs > 0 || s.Rollbacks == 0 {
			t.Errorf("guest %d ended with %+v", i, s)
		}
	}
}

// BenchmarkNetplay is the default arena with 8 players on a bad link. An operation is a simulated second.
func BenchmarkNetplay(b *testing.B) {
	m := &party{Harness: netplay.NewHarness(1)}
	defer m.Close()
	for range maxPlayers {
		m.add(b, 150, 600)
	}
	m.run(b, 4*time.Second)
	before := m.sessions[1].Status()
	m.records = nil
	for b.Loop() {
		m.run(b, time.Second)
	}
	after := m.sessions[1].Status()
	slices.SortFunc(m.records, func(x, y pipeline.Record) int { return int(x.RollbackCost - y.RollbackCost) })
	b.ReportMetric(float64(after.Sent-before.Sent)/float64(b.N), "up-B/s")
	b.ReportMetric(float64(after.Received-before.Received)/float64(b.N), "down-B/s")
	b.ReportMetric(float64(m.records[len(m.records)/2].RollbackCost.Microseconds()), "rollback-p50-µs")
	b.ReportMetric(float64(m.records[len(m.records)*99/100].RollbackCost.Microseconds()), "rollback-p99-µs")
	b.ReportMetric(float64(after.Ahead), "frames-ahead")
}
