package remote_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

func TestAUnitInAGroupDoesWhatItsStageDoesThere(t *testing.T) {
	run := func(away bool) uint64 {
		p := rig.Pipeline(t, pipeline.Config{})
		p.HashRun()
		g := p.Group("match", stage.Inline())
		g.Add("counter", counter())
		p.Group("later", stage.After("match")).Add("idle", stage.Func(nil))
		if away {
			server := remote.NewServer(g, remote.Config{Broker: remote.BrokerConfig{Key: rig.Key}})
			server.Add("ledger", ledger(true), patient)
			server.Admit(players)
			rig.Start(t, p)
			rig.Unit(t, rig.At(server.URL(), "game.units.ledger"), ledger(true))
		} else {
			g.Add("ledger", ledger(true))
		}
		rig.Steps(t, p, 20)
		return p.RunHash()
	}
	if here, away := run(false), run(true); here != away {
		t.Errorf("the RunHash is %x, and in one process %x", away, here)
	}
}

// lobby is a pipeline that loads and unloads a recipe named "session".
type lobby struct {
	*pipeline.Pipeline
	changes *pipeline.Inbox[pipeline.Change]
	changed *rig.Seen[pipeline.Changed]
}

func newLobby(t *testing.T, build func(g *pipeline.Group, id string) error) *lobby {
	p := rig.Pipeline(t, pipeline.Config{})
	pipeline.Define(p, "session", build)
	return &lobby{p, pipeline.NewInbox[pipeline.Change](p, "changes"), rig.Watch[pipeline.Changed](p, "changed")}
}

// change returns why it was refused, or "".
func (l *lobby) change(t *testing.T, c pipeline.Change, others ...*pipeline.Pipeline) string {
	before := len(l.changed.All())
	must(t, l.changes.Post(c))
	rig.Until(t, "the change", l.changed.AtLeast(before+1), append(others, l.Pipeline)...)
	return l.changed.All()[before].Error
}

func TestSessionsOpenAndEndInsideLoadedGroups(t *testing.T) {
	hub, err := remote.StartHub(t.Context(), remote.Endpoint{}, remote.BrokerConfig{Key: rig.Key, Logger: rig.Quiet})
	must(t, err)
	t.Cleanup(hub.Close)
	served := make(chan error, 1)
	hosting := newLobby(t, func(g *pipeline.Group, _ string) error {
		server := remote.NewServer(g, remote.Config{Hub: hub, Listening: func(url string) {
			go func() {
				served <- remote.Serve(t.Context(), rig.At(url, "game.units.echo"), echo(nil), remote.ServeOptions{Logger: rig.Quiet})
			}()
		}})
		g.Add("counter", counter(), stage.Inline())
		server.Add("echo", echo(nil), patient)
		server.Admit(remote.Role{Name: "players", Down: []remote.Topic{remote.Events[Echo]()}})
		return nil
	})
	playing := newLobby(t, func(g *pipeline.Group, id string) error {
		role := remote.Role{Name: "players", Down: []remote.Topic{remote.Events[Echo]()}}
		if id == "greedy" {
			role.Up = players.Up
		}
		remote.Join(g, rig.At(hub.URL(), "game.players."+id), role)
		pipeline.ShareTopic[Echo](g)
		pipeline.ShareTopic[remote.LinkStatus](g)
		return nil
	})
	echoes, statuses := rig.Watch[Echo](playing.Pipeline, "echoes"), rig.Watch[remote.LinkStatus](playing.Pipeline, "statuses")
	for round := range 2 {
		refusals := []string{hosting.change(t, pipeline.Load("session", "")), playing.change(t, pipeline.Load("session", "alice"))}
		rig.Until(t, "echoes", echoes.AtLeast(len(echoes.All())+3), hosting.Pipeline, playing.Pipeline)
		refusals = append(refusals, hosting.change(t, pipeline.Unload("session"), playing.Pipeline))
		rig.Until(t, "the goodbye", func() bool { return len(changes(statuses, remote.Left)) > round }, playing.Pipeline)
		must(t, errors.Join(<-served, playing.Step()))
		if refusals = append(refusals, playing.change(t, pipeline.Unload("session"))); slices.Max(refusals) != "" {
			t.Fatalf("got %q", refusals)
		}
	}
	hosting.change(t, pipeline.Load("session", ""))
	if refusal := playing.change(t, pipeline.Load("session", "greedy")); !strings.Contains(refusal, "may not write") {
		t.Errorf("got %q", refusal)
	}
	must(t, errors.Join(hosting.Close(), <-served))
}

func TestALoadedClientOutlivesASessionThatIsTakenAwayAndJoinsAgain(t *testing.T) {
	hosting, role := rig.Pipeline(t, pipeline.Config{}), remote.Role{Name: "players"}
	server := rig.Server(hosting, remote.Config{})
	server.Admit(role)
	rig.Start(t, hosting)
	join := func(g *pipeline.Group, id string) error {
		g.ShareAllTopics()
		remote.Join(g, rig.At(server.URL(), "game.players."+id), role)
		return nil
	}
	first, second := newLobby(t, join), newLobby(t, join)
	statuses, ticks := rig.Watch[remote.LinkStatus](first.Pipeline, "statuses"), rig.Watch[remote.Tick](first.Pipeline, "ticks")
	refusals := []string{first.change(t, pipeline.Load("session", "alice"), hosting), second.change(t, pipeline.Load("session", "alice"), hosting)}
	rig.Until(t, "the end", func() bool { return len(changes(statuses, remote.Ended)) > 0 }, hosting, first.Pipeline)
	rig.Steps(t, first.Pipeline, 3)
	if all := statuses.All(); len(changes(statuses, remote.Ended)) != 1 || all[len(all)-1].Change != remote.Ended || !strings.Contains(all[len(all)-1].Detail, "refused") {
		t.Errorf("got %v", all)
	}
	refusals = append(refusals, first.change(t, pipeline.Unload("session"), hosting), first.change(t, pipeline.Load("session", "alice"), hosting))
	if rig.Until(t, "a tick", ticks.AtLeast(len(ticks.All())+1), hosting, first.Pipeline); slices.Max(refusals) != "" {
		t.Errorf("got %q", refusals)
	}
}
