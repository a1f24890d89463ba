package entity_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

// process is a pipeline with one entity, "door", whose Open returns the originator.
type process struct {
	*pipeline.Pipeline
	world     *entity.World
	door      entity.ID
	stage     *entity.Stage
	requests  *pipeline.Inbox[entity.Request]
	remotes   *pipeline.Inbox[entity.Remote]
	responses []entity.Response
	forwards  []entity.Forward
	log       bytes.Buffer
}

func newProcess(t *testing.T, role entity.Role) *process {
	w, p := entity.NewWorld(), &process{}
	w.SetRole(role)
	w.Spawn()
	door, _ := w.SpawnNamed("door")
	if _, err := w.Connect(door, entity.Handler{Action: "Open", Func: func(c *entity.Call) error { c.Return(c.From.String()); return nil }}); err != nil {
		t.Fatal(err)
	}
	p.Pipeline = pipeline.New(pipeline.Config{Threads: 1, Logger: slog.New(slog.NewTextHandler(&p.log, nil))})
	t.Cleanup(func() { p.Close() })
	p.requests = pipeline.NewInbox[entity.Request](p.Pipeline, "requests")
	p.remotes = pipeline.NewInbox[entity.Remote](p.Pipeline, "remotes", pipeline.Network())
	p.world, p.door, p.stage = w, door, entity.NewStage(w)
	p.Add("entities", p.stage)
	p.Add("watch", stage.New(func(s *stage.Setup) stage.Func {
		responses, forwards := stage.Read[entity.Response](s), stage.Read[entity.Forward](s)
		return func(*stage.Frame) error {
			p.responses = append([]entity.Response(nil), responses.Events()...)
			p.forwards = append([]entity.Forward(nil), forwards.Events()...)
			return nil
		}
	}), stage.After("entities"))
	return p
}

func post[T any](t *testing.T, in *pipeline.Inbox[T], events ...T) {
	t.Helper()
	if _, err := in.PostAll(events); err != nil {
		t.Fatal(err)
	}
}

func (p *process) step(t *testing.T) {
	t.Helper()
	if err := p.Step(); err != nil {
		t.Fatal(err)
	}
}

func TestAClientsRequestsRunOnTheServer(t *testing.T) {
	client, server := newProcess(t, entity.AsClient), newProcess(t, entity.AsServer)
	if err := server.world.Grant(server.door, "ann"); err != nil {
		t.Fatal(err)
	}
	server.stage.Admit = func(r entity.Remote) error {
		if r.Action.Is("Cheat") {
			return errors.New("no cheating")
		}
		return nil
	}
	post(t, client.requests, []entity.Request{
		{Tag: 1, Name: "door", Action: entity.Do("Open"), Where: entity.Local | entity.Server},
		{Tag: 2, Name: "door", Kind: entity.ListActions, Where: entity.Server},
		{Tag: 3, Name: "only on the server", Action: entity.Do("cheat"), Where: entity.Server},
	}...)
	client.step(t)
	if r := client.responses; len(r) != 1 || r[0].Tag != 1 || r[0].Replies[0].Value != "local" {
		t.Errorf("the client answered %+v", r)
	}
	for _, f := range client.forwards {
		post(t, server.remotes, entity.Remote{From: "ann", Request: f.Request})
	}
	server.step(t)
	r := server.responses
	if len(r) != 3 || r[0].To != "ann" || r[0].Replies[0].Value != `peer "ann"` || r[1].Actions[0].Name != "Open" ||
		!strings.Contains(r[2].Error, "no cheating") || len(server.forwards) != 0 {
		t.Errorf("the server answered %+v", r)
	}
}

func TestAPeerDrivesOnlyWhatItHasBeenGiven(t *testing.T) {
	want := func(p *process, opens string) {
		t.Helper()
		for _, from := range []entity.Origin{"ann", "bob", entity.TheServer} {
			post(t, p.remotes, entity.Remote{From: from, Request: entity.Request{Tag: 1, Name: "door", Action: entity.Do("Open")}})
		}
		p.step(t)
		var got []string
		for _, r := range p.responses {
			if r.Handled > 0 {
				got = append(got, string(r.To))
			} else if !strings.Contains(r.Error, "door has not been given to "+r.To.String()) {
				t.Errorf("the answer is %+v", r)
			}
		}
		if strings.Join(got, " ") != opens {
			t.Errorf("it opened for %q; want %q", got, opens)
		}
	}
	p := newProcess(t, entity.AsServer)
	grant := func(to entity.Origin) {
		if err := p.world.Grant(p.door, to); err != nil {
			t.Fatal(err)
		}
	}
	p.stage.Admit = func(entity.Remote) error { return nil } // it gives nothing away
	want(p, "")
	grant("ann")
	grant(entity.Anyone)
	want(p, "ann bob server")
	p.world.Revoke(p.door, entity.Anyone)
	want(p, "ann")
	p.world.SetTrust(func(o entity.Origin) bool { return o == "bob" })
	want(p, "ann bob")
	if p.world.Remove(p.door); p.world.Revoke(p.door, "ann") || !errors.Is(p.world.Grant(p.door, "ann"), entity.ErrNoEntity) {
		t.Error("a grant outlived its entity")
	}
	want(newProcess(t, entity.AsClient), "server")
}

func TestABatchHoldsBackRemovals(t *testing.T) {
	p := newProcess(t, entity.Alone)
	p.world.Batch(func() {
		p.world.Batch(func() { p.world.Remove(p.door) })
		if result, err := p.world.Exec(entity.Local, p.door, entity.Do("Open")); err != nil || result.Handled != 1 || !p.world.Alive(p.door) {
			t.Errorf("got %+v, %v", result, err)
		}
	})
	if p.world.Alive(p.door) {
		t.Error("it was never removed")
	}
}

func TestListingEntities(t *testing.T) {
	p := newProcess(t, entity.Alone)
	for part, want := range map[string]string{"": "[{#2 door} {#1 #1}]", "OO": "[{#2 door}]", "#1": "[{#1 #1}]", "x": "[]"} {
		post(t, p.requests, entity.Request{Tag: 1, Kind: entity.ListEntities, Name: part})
		p.step(t)
		if got := fmt.Sprint(p.responses[0].Entities); got != want {
			t.Errorf("%q lists %s", part, got)
		}
	}
	for range entity.MaxListed {
		p.world.Spawn()
	}
	post(t, p.requests, entity.Request{Tag: 1, Kind: entity.ListEntities})
	if p.step(t); len(p.responses[0].Entities) != entity.MaxListed || p.responses[0].Matches != entity.MaxListed+2 {
		t.Errorf("it lists %d of %d", len(p.responses[0].Entities), p.responses[0].Matches)
	}
}

func TestAPeerLearnsOnlyOfWhatItHasBeenGiven(t *testing.T) {
	p := newProcess(t, entity.AsServer)
	if err := p.world.Grant(1, "ann"); err != nil {
		t.Fatal(err)
	}
	ask := func(kind entity.Kind, name string) entity.Response {
		post(t, p.remotes, entity.Remote{From: "ann", Request: entity.Request{Tag: 1, Kind: kind, Name: name, Action: entity.Do("Open")}})
		p.step(t)
		return p.responses[0]
	}
	for part, want := range map[string]string{"": "[{#1 #1}] 1", "door": "[] 0", "#2": "[] 0"} {
		if r := ask(entity.ListEntities, part); fmt.Sprint(r.Entities, r.Matches) != want {
			t.Errorf("%q lists %v of %d", part, r.Entities, r.Matches)
		}
	}
	for _, kind := range []entity.Kind{entity.Run, entity.ListActions} {
		for _, name := range []string{"door", "dor"} {
			if r := ask(kind, name); r.Entity != 0 || r.Actions != nil || !strings.Contains(r.Error, name+" has not been given") {
				t.Errorf("the answer about %s is %+v", name, r)
			}
		}
	}
}

func TestUnansweredFailuresAreLoggedWithoutAFlood(t *testing.T) {
	p := newProcess(t, entity.Alone)
	post(t, p.remotes, entity.Remote{Request: entity.Request{Tag: 1, Name: "door", Action: entity.Do("Open")}})
	for range 100 {
		post(t, p.requests, entity.Request{Entity: 99, Action: entity.Do("Open")})
	}
	p.step(t)
	if log := p.log.String(); strings.Count(log, "\n") != 9 || !strings.Contains(log, "no From") || !strings.Contains(log, "count=93") || len(p.responses) != 0 {
		t.Error(log)
	}
}

func TestEventsAndStoresCanBeRecorded(t *testing.T) {
	for _, value := range []any{entity.Request{}, entity.Response{}, entity.Forward{}, entity.Remote{}, entity.Store[int]{}} {
		if _, err := codec.For(reflect.TypeOf(value)); err != nil {
			t.Error(err)
		}
	}
}

// BenchmarkRequests is the cost of one action that another stage sends as an event.
func BenchmarkRequests(b *testing.B) {
	const perFrame = 2000
	w, p, jump := entity.NewWorld(), pipeline.New(pipeline.Config{Threads: 1}), entity.Do("Jump")
	defer p.Close()
	for range perFrame {
		if _, err := w.Connect(w.Spawn(), entity.Handler{Action: "Jump", Func: func(*entity.Call) error { return nil }}); err != nil {
			b.Fatal(err)
		}
	}
	p.Add("bots", stage.New(func(s *stage.Setup) stage.Func {
		requests := stage.Write[entity.Request](s)
		return func(*stage.Frame) error {
			for e := range entity.ID(perFrame) {
				requests.Emit(entity.Request{Entity: e + 1, Action: jump})
			}
			return nil
		}
	}))
	p.Add("entities", entity.NewStage(w), stage.After("bots"))
	b.ReportAllocs()
	for b.Loop() {
		if err := p.Step(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*perFrame), "ns/request")
}
