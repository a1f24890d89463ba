package remote_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

var players = remote.Role{
	Name: "players",
	Down: []remote.Topic{remote.Events[Number](), remote.Snapshots[Total](), remote.Events[remote.From[Note]](), remote.Private[Alarm]()},
	Up:   []remote.Topic{remote.Signed[Note]()},
}

type client struct {
	*pipeline.Pipeline
	notes    *pipeline.Inbox[Note]
	numbers  *rig.Seen[Number]
	chat     *rig.Seen[remote.From[Note]]
	alarms   *rig.Seen[Alarm]
	statuses *rig.Seen[remote.LinkStatus]
	totals   rig.Seen[Total]
}

func buildClient(t *testing.T, config pipeline.Config, at remote.Endpoint, role remote.Role) *client {
	p := rig.Pipeline(t, config)
	remote.Join(p, at, role)
	c := &client{
		Pipeline: p, notes: pipeline.NewInbox[Note](p, "notes"),
		numbers: rig.Watch[Number](p, "numbers"), chat: rig.Watch[remote.From[Note]](p, "chat"),
		alarms: rig.Watch[Alarm](p, "alarms"), statuses: rig.Watch[remote.LinkStatus](p, "statuses"),
	}
	p.Add("totals", stage.New(func(s *stage.Setup) stage.Func {
		view := stage.Latest[Total](s)
		return func(f *stage.Frame) error {
			if total := view.Get(); total != nil {
				c.totals.Add(f.Number, *total)
			}
			return nil
		}
	}))
	return c
}

func newClient(t *testing.T, url, id string, role remote.Role) *client {
	t.Helper()
	c := buildClient(t, pipeline.Config{}, rig.At(url, "game."+role.Name+"."+id), role)
	rig.Start(t, c.Pipeline)
	return c
}

func (c *client) say(text string) {
	if err := c.notes.Post(Note{text}); err != nil {
		panic(err)
	}
}

type host struct {
	*pipeline.Pipeline
	server   *remote.Server
	chat     *rig.Seen[remote.From[Note]]
	statuses *rig.Seen[remote.Status]
	alarms   *pipeline.Inbox[remote.To[Alarm]]
}

func newHost(t *testing.T, config remote.Config, roles ...remote.Role) *host {
	t.Helper()
	p := rig.Pipeline(t, pipeline.Config{})
	h := &host{
		Pipeline: p, server: rig.Server(p, config), alarms: pipeline.NewInbox[remote.To[Alarm]](p, "alarms"),
		chat: rig.Watch[remote.From[Note]](p, "chat"), statuses: rig.Watch[remote.Status](p, "statuses"),
	}
	p.Add("counter", counter())
	for _, role := range roles {
		h.server.Admit(role)
	}
	rig.Start(t, p)
	return h
}

func TestEveryClientSeesTheOneOrder(t *testing.T) {
	h := newHost(t, remote.Config{}, players)
	alice, bob := newClient(t, h.server.URL(), "alice", players), newClient(t, h.server.URL(), "bob", players)
	for i := range 50 {
		for _, c := range []*client{alice, bob} {
			c.say(fmt.Sprint(i))
			rig.Steps(t, c.Pipeline, 1)
		}
		rig.Steps(t, h.Pipeline, 1)
	}
	for _, c := range []*client{alice, bob} {
		rig.Until(t, "all the notes", c.chat.AtLeast(100), h.Pipeline, c.Pipeline)
		if !slices.Equal(c.chat.All(), h.chat.All()) {
			t.Fatalf("a client saw %v, and the server %v", c.chat.All(), h.chat.All())
		}
	}
	next := map[string]int{}
	for _, note := range h.chat.All() {
		if note.Event.Text != fmt.Sprint(next[note.Client]) {
			t.Fatalf("got %v, want note %d", note, next[note.Client])
		}
		next[note.Client]++
	}
	if next["players.alice"] != 50 || next["players.bob"] != 50 {
		t.Errorf("got %v", next)
	}
}

func TestAPrivateEventReachesOneClient(t *testing.T) {
	h := newHost(t, remote.Config{}, players)
	alice, bob := newClient(t, h.server.URL(), "alice", players), newClient(t, h.server.URL(), "bob", players)
	if _, err := h.alarms.PostAll([]remote.To[Alarm]{{"players.bob", Alarm{"1"}}, {"players.nobody", Alarm{"2"}}, {"players.bob", Alarm{"3"}}}); err != nil {
		t.Fatal(err)
	}
	rig.Until(t, "the alarms", func() bool { return bob.alarms.AtLeast(2)() && alice.numbers.AtLeast(2)() }, h.Pipeline, alice.Pipeline, bob.Pipeline)
	if !slices.Equal(bob.alarms.All(), []Alarm{{"1"}, {"3"}}) || len(alice.alarms.All()) > 0 {
		t.Errorf("bob got %v, and alice %v", bob.alarms.All(), alice.alarms.All())
	}
}

func TestALateSpectatorStartsFromTheSnapshotAndCannotWrite(t *testing.T) {
	spectators := remote.Role{Name: "spectators", Down: players.Down[:2]}
	h := newHost(t, remote.Config{}, spectators)
	newClient(t, h.server.URL(), "early", spectators)
	rig.Steps(t, h.Pipeline, 4)
	late := newClient(t, h.server.URL(), "late", remote.Role{Name: "spectators", Down: []remote.Topic{remote.Snapshots[Total]()}})
	rig.Steps(t, h.Pipeline, 1) // publishes nothing new
	rig.Until(t, "the snapshot", late.totals.AtLeast(1), late.Pipeline)
	if late.totals.All()[0].Sum != 6 || len(late.numbers.All()) > 0 {
		t.Errorf("got %v and %v", late.totals.All(), late.numbers.All())
	}

	spectators.Up = players.Up
	loud := buildClient(t, pipeline.Config{}, rig.At(h.server.URL(), "game.spectators.loud"), spectators)
	rig.Contains(t, loud.Step(), `refused "game.spectators.loud"`, `may not write the topic "remote_test.Note"`)
}

func TestAClientRunsInStepUntilTheServerEndsAndReplays(t *testing.T) {
	h := newHost(t, remote.Config{}, players)
	at, path := rig.At(h.server.URL(), "game.players.recorder"), filepath.Join(t.TempDir(), "client.journal")
	c := buildClient(t, pipeline.Config{Pace: pipeline.OnEvent}, at, players)
	c.Record(path, pipeline.RecordOptions{})
	rig.Start(t, c.Pipeline)
	rig.Steps(t, h.Pipeline, 100)
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
	if err := c.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if frames := c.numbers.Frames(); len(frames) != 100 || len(slices.Compact(frames)) != 100 {
		t.Errorf("the ticks came in frames %v", frames)
	}
	rig.Await(t, c.statuses, "game", remote.Left)

	again := buildClient(t, pipeline.Config{}, at, players)
	again.Replay(path, pipeline.ReplayOptions{})
	if err := again.Run(t.Context()); err != nil || !slices.Equal(again.numbers.All(), c.numbers.All()) || !slices.Equal(again.totals.All(), c.totals.All()) {
		t.Errorf("the replay gave %v, %v and %v", err, again.numbers.All(), again.totals.All())
	}
}

func TestAClientsLastWordsComeBeforeItsGoodbye(t *testing.T) {
	h := newHost(t, remote.Config{}, players)
	alice := newClient(t, h.server.URL(), "alice", players)
	alice.say("bye")
	rig.Steps(t, alice.Pipeline, 1)
	alice.Close()
	rig.Await(t, h.statuses, "players.alice", remote.Left, h.Pipeline)
	if len(h.chat.All()) != 1 {
		t.Errorf("got %v", h.chat.All())
	}
}

func TestSeatsAndNames(t *testing.T) {
	t.Parallel()
	role := players
	role.Seats = 1
	h := newHost(t, remote.Config{Timeout: 2 * time.Second}, role)
	first := newClient(t, h.server.URL(), "alice", role)
	rig.Contains(t, buildClient(t, pipeline.Config{}, rig.At(h.server.URL(), "game.players.bob"), role).Step(), "all 1 seats")

	newClient(t, h.server.URL(), "alice", role)
	rig.Await(t, h.statuses, "players.alice", remote.Lost, h.Pipeline)
	var err error
	rig.Until(t, "the first to be told", func() bool { err = first.Step(); return err != nil })
	rig.Contains(t, err, "another process has joined under its name")

	absent := rig.At(h.server.URL(), "chess.players.alice")
	absent.Patience = 50 * time.Millisecond
	if err := buildClient(t, pipeline.Config{}, absent, role).Step(); !errors.Is(err, remote.ErrNoServer) {
		t.Errorf("got %v", err)
	}
}

func TestLimitsRefuseWholeBatchesAndTellBothSides(t *testing.T) {
	role := players
	role.Limits = remote.Limits{EventsPerSecond: 20, BatchBytes: 1000}
	h := newHost(t, remote.Config{}, role)
	alice := newClient(t, h.server.URL(), "alice", role)
	for range 21 {
		alice.say("flood")
	}
	there := rig.Await(t, alice.statuses, "game", remote.Refused, alice.Pipeline)
	here := rig.Await(t, h.statuses, "players.alice", remote.Refused, h.Pipeline)
	if there.Detail != here.Detail || !strings.Contains(here.Detail, "20 events a second") {
		t.Errorf("got %v and %v", here, there)
	}
	alice.say("calm")
	rig.Until(t, "the next note", h.chat.AtLeast(1), alice.Pipeline, h.Pipeline)
	if got := h.chat.All(); len(got) != 1 || got[0].Event.Text != "calm" {
		t.Errorf("got %v", got)
	}
	alice.say(strings.Repeat("x", 1000))
	rig.Contains(t, alice.Step(), "its limit is 1000")
}

func TestFindListsServers(t *testing.T) {
	h := newHost(t, remote.Config{}, players)
	other := newBench(t, remote.Config{Endpoint: rig.At(h.server.URL(), "chess")}, patient)
	rig.Steps(t, other.Pipeline, 3)
	newClient(t, h.server.URL(), "alice", players)
	var found []remote.About
	rig.Until(t, "both servers", func() bool {
		found, _ = remote.Find(context.Background(), rig.At(h.server.URL(), ""), 30*time.Millisecond)
		return len(found) == 2
	})
	if got, want := fmt.Sprint(found), "[{chess 1 60 3 [] [{echo 0 1}]} {game 1 60 0 [{players 1 1024}] []}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMistakesAreNamedBeforeAnythingListens(t *testing.T) {
	admit := func(role remote.Role) func(*pipeline.Pipeline, *remote.Server) {
		return func(_ *pipeline.Pipeline, s *remote.Server) { s.Admit(role) }
	}
	both := []remote.Topic{remote.Events[Note]()}
	for want, build := range map[string]func(*pipeline.Pipeline, *remote.Server){
		`role "a.b": the name`:               admit(remote.Role{Name: "a.b"}),
		"kept for units":                     admit(remote.Role{Name: "units"}),
		"both Up and Down":                   admit(remote.Role{Name: "r", Up: both, Down: both}),
		"only clients sign":                  admit(remote.Role{Name: "r", Down: players.Up}),
		"only Events and Signed":             admit(remote.Role{Name: "r", Up: players.Down}),
		"cannot cross the network":           admit(remote.Role{Name: "r", Down: []remote.Topic{remote.Events[func()]()}}),
		"zero Topic":                         admit(remote.Role{Name: "r", Down: make([]remote.Topic, 1)}),
		"negative limit":                     admit(remote.Role{Name: "r", Limits: remote.Limits{BatchBytes: -1}}),
		"but the limit is 33554432":          admit(remote.Role{Name: "r", Limits: remote.Limits{BatchBytes: remote.MaxBatch + 1}}),
		"1025 topics, but the limit is 1024": admit(remote.Role{Name: "r", Down: make([]remote.Topic, 1025)}),
		"must be 1 to 64 ASCII":              admit(remote.Role{Name: strings.Repeat("r", 65)}),
		`the name "*"`:                       admit(remote.Role{Name: "*"}),
		`the name ">"`:                       func(_ *pipeline.Pipeline, s *remote.Server) { s.Add(">", echo(nil), patient) },
		"its stage is nil":                   func(_ *pipeline.Pipeline, s *remote.Server) { s.Add("u", nil, patient) },
		`unit "u" shares a *[2]int with stage "local"`: func(p *pipeline.Pipeline, s *remote.Server) {
			world := new([2]int)
			s.Add("u", echo(nil), patient, stage.Mutates(world))
			p.Add("local", stage.Func(nil), stage.Uses(&world[1]))
		},
		`stage "alarms" would never get them`: func(p *pipeline.Pipeline, s *remote.Server) {
			s.Add("u", versatile(), patient)
			rig.Watch[Alarm](p, "alarms")
		},
	} {
		p := rig.Pipeline(t, pipeline.Config{})
		server := rig.Server(p, remote.Config{})
		build(p, server)
		if rig.Contains(t, p.Step(), want); server.URL() != "" {
			t.Errorf("%s: it listens", want)
		}
	}
	twoBrokers := remote.Config{Endpoint: remote.Endpoint{URL: ":1"}, Broker: remote.BrokerConfig{WebSocket: ":0"}}
	rig.Contains(t, newBench(t, twoBrokers, patient).Step(), "it has a URL, so it starts no broker")
	rig.Contains(t, newBench(t, remote.Config{AwaitUnits: time.Millisecond}, patient).Step(), "units.echo had not joined")
}
