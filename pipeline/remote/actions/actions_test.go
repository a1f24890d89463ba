package actions_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/actions"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage/entity"
)

type process struct {
	*pipeline.Pipeline
	world     *entity.World
	requests  *pipeline.Inbox[entity.Request]
	answers   *pipeline.Inbox[actions.Answer] // for responses made by hand
	responses *rig.Seen[entity.Response]
}

type game struct {
	t         *testing.T
	processes map[string]*process
	pipelines []*pipeline.Pipeline
	ran       []string
	tag       uint64
}

func (g *game) add(name string) *process {
	p := &process{Pipeline: rig.Pipeline(g.t, pipeline.Config{}), world: entity.NewWorld()}
	door, err := p.world.SpawnNamed("door")
	if err == nil {
		_, err = p.world.Connect(door, entity.Handler{Action: "Open(speed)", Func: func(c *entity.Call) error {
			g.ran = append(g.ran, name+"<"+string(c.From))
			c.Return(name)
			return nil
		}})
	}
	if err = errors.Join(err, p.world.Grant(door, entity.Anyone)); err != nil {
		g.t.Fatal(err)
	}
	p.Add("entities", entity.NewStage(p.world))
	p.requests, p.responses = pipeline.NewInbox[entity.Request](p.Pipeline, "requests"), rig.Watch[entity.Response](p.Pipeline, "responses")
	p.answers = pipeline.NewInbox[actions.Answer](p.Pipeline, "answers")
	g.processes[name], g.pipelines = p, append(g.pipelines, p.Pipeline)
	return p
}

func newGame(t *testing.T, mayRelay func(entity.Remote) error) *game {
	g, role := &game{t: t, processes: map[string]*process{}}, actions.Allow(remote.Role{Name: "players"})
	host := g.add("server")
	server := rig.Server(host.Pipeline, remote.Config{})
	server.Admit(role)
	actions.Serve(host.Pipeline, host.world, mayRelay)
	rig.Start(t, host.Pipeline)
	for _, name := range []string{"a", "b", "c"} {
		p, at := g.add(name), rig.At(server.URL(), "game.players."+name)
		remote.Join(p.Pipeline, at, role)
		actions.Join(p.Pipeline, p.world, at)
		rig.Start(t, p.Pipeline)
	}
	return g
}

// ask sends a request, and returns its responses once there are n.
func (g *game) ask(from string, r entity.Request, n int) (responses []entity.Response) {
	p := g.processes[from]
	g.tag++
	r.Name, r.Tag = "door", g.tag
	if err := p.requests.Post(r); err != nil {
		g.t.Fatal(err)
	}
	rig.Until(g.t, fmt.Sprint(n, " responses"), func() bool {
		responses = slices.DeleteFunc(p.responses.All(), func(a entity.Response) bool { return a.Tag != r.Tag || !a.To.IsLocal() })
		return len(responses) >= n
	}, g.pipelines...)
	return responses
}

func relayAll(entity.Remote) error { return nil }

func TestAllSevenCombinationsFromAClientAndFromTheServer(t *testing.T) {
	g := newGame(t, relayAll)
	var all []string
	for _, from := range []string{"a", "server"} {
		for where := entity.Local; where <= entity.Local|entity.Server|entity.Peers; where++ {
			var want []string
			for name := range g.processes {
				origin, by := "players."+from, "players."+name
				if from == "server" {
					origin = from
				}
				switch name {
				case from:
					origin, by = "", ""
				case "server":
					by = name
				}
				if name == from && where&entity.Local != 0 || name == "server" && where&entity.Server != 0 ||
					name != from && name != "server" && where&entity.Peers != 0 {
					want, all = append(want, by+"="+name), append(all, name+"<"+origin)
				}
			}
			var got []string
			for _, r := range g.ask(from, entity.Request{Action: entity.Do("open"), Where: where}, len(want)) {
				got = append(got, string(r.By)+"="+r.Replies[0].Value)
			}
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s to %v: got %v, want %v", from, where, got, want)
			}
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(g.ran)), slices.Sorted(slices.Values(all))) {
		t.Errorf("the handlers ran as %v, want %v", g.ran, all)
	}
}

func TestAClientListsTheServersActions(t *testing.T) {
	r := newGame(t, nil).ask("b", entity.Request{Kind: entity.ListActions, Where: entity.Server}, 1)[0]
	if r.By != actions.Server || len(r.Actions) != 1 || r.Actions[0].Name != "Open" {
		t.Errorf("got %+v", r)
	}
}

func TestAClientListsOnlyWhatItHasBeenGiven(t *testing.T) {
	g := newGame(t, nil)
	world := g.processes["server"].world
	door, err := world.Find("door")
	if err != nil || !world.Revoke(door, entity.Anyone) {
		t.Fatal(err)
	}
	for _, kind := range []entity.Kind{entity.ListActions, entity.ListEntities} {
		if r := g.ask("b", entity.Request{Kind: kind, Where: entity.Server}, 1)[0]; len(r.Actions)+len(r.Entities)+r.Matches > 0 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestTheServerMayRefuseToRelay(t *testing.T) {
	g := newGame(t, func(r entity.Remote) error { return errors.New("not from " + string(r.From)) })
	r := g.ask("b", entity.Request{Action: entity.Do("open"), Where: entity.Peers}, 1)[0]
	if !strings.Contains(r.Error, "not from players.b") || len(g.ran) > 0 {
		t.Errorf("got %+v, and %v ran", r, g.ran)
	}
}

func TestByDefaultTheServerRelaysNothing(t *testing.T) {
	g := newGame(t, nil)
	for _, kind := range []entity.Kind{entity.Run, entity.ListActions, entity.ListEntities} {
		r := g.ask("b", entity.Request{Action: entity.Do("open"), Kind: kind, Where: entity.Peers}, 1)[0]
		if !strings.Contains(r.Error, "relays no actions") || len(g.ran) > 0 {
			t.Errorf("got %+v, and %v ran", r, g.ran)
		}
	}
}

func TestOnlyAResponseThatWasAskedForIsPassedOn(t *testing.T) {
	g, open := newGame(t, relayAll), entity.Do("open")
	g.ask("a", entity.Request{Action: open, Where: entity.Peers}, 2)
	for _, unasked := range []actions.Answer{{To: "players.a", Tag: g.tag}, {To: "players.c", Tag: 99}, {To: actions.Server, Tag: 99}, {Tag: 99}} {
		unasked.Error = "made up"
		if err := g.processes["b"].answers.Post(unasked); err != nil {
			t.Fatal(err)
		}
	}
	for _, from := range []string{"b", "a", "c"} { // these responses follow any that were passed on
		g.ask(from, entity.Request{Action: open, Where: entity.Server}, 1)
	}
	for name, p := range g.processes {
		if slices.ContainsFunc(p.responses.All(), func(r entity.Response) bool { return r.Error != "" }) {
			t.Errorf("%s got %+v", name, p.responses.All())
		}
	}
}
