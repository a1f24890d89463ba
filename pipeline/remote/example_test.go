package remote_test

import (
	"context"
	"errors"
	"log"
	"net/http"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/actions"
	"github.com/framerail/framerail/pipeline/remote/js"
	"github.com/framerail/framerail/pipeline/remote/proxy"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

type (
	World   struct{ Players [][2]float32 }
	Hit     struct{ Target int }
	Input   struct{ X, Y float32 }
	Weather struct{ Wind float32 }
)

var physics, planner stage.Stage

func ExampleServer_Add() {
	p := pipeline.New(pipeline.Config{Rate: 60})
	server := remote.NewServer(p, remote.Config{Broker: remote.BrokerConfig{Listen: ":4222"}})
	server.Add("physics", physics, remote.Unit{})
	server.Add("planner", planner, remote.Unit{}, stage.Async(stage.Combine))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExampleServe() {
	at := remote.Endpoint{URL: "nats://127.0.0.1:4222"}
	at.Name = "game.units.physics"
	if err := remote.Serve(context.Background(), at, physics, remote.ServeOptions{}); err != nil {
		log.Fatal(err)
	}
}

func ExampleJoin() {
	p, world := pipeline.New(pipeline.Config{}), entity.NewWorld()
	p.Add("entities", entity.NewStage(world))

	players := remote.Role{
		Name: "players",
		Down: []remote.Topic{remote.Snapshots[World](), remote.Events[Hit]()},
		Up:   []remote.Topic{remote.Signed[Input]()},
	}
	at := remote.Endpoint{URL: "nats://127.0.0.1:4222"}
	at.Name = "game.players.alice"
	remote.Join(p, at, actions.Allow(players))
	actions.Join(p, world, at)
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func Example_gatherer() {
	p, at := pipeline.New(pipeline.Config{Rate: 1}), remote.Endpoint{URL: "nats://127.0.0.1:4222"}
	at.Name = "game.gatherers.weather"
	remote.Join(p, at, remote.Role{Name: "gatherers", Up: []remote.Topic{remote.Events[Weather]()}})
	p.Add("weather", proxy.Poll[Weather]("http://127.0.0.1:8080/weather", time.Minute))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

type playerSession struct {
	Player  string
	Expires time.Time
}

// These stand for the operator's own accounts and topics.
var (
	sessions interface {
		Lookup(token string) (playerSession, bool)
	}
	checkToken func(name, token string) (time.Time, error)
	down, up   []remote.Topic
)

func Example_browsers() {
	p := pipeline.New(pipeline.Config{})
	server := remote.NewServer(p, remote.Config{Broker: remote.BrokerConfig{WebSocket: ":8443", Login: checkToken}})
	server.Admit(remote.Role{Name: "players", JSON: true, Down: down, Up: up})
	http.Handle("/framerail.js", js.Handler())
	go func() { log.Fatal(http.ListenAndServe("127.0.0.1:8080", nil)) }()
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExampleBroker_Withdraw() {
	config := remote.BrokerConfig{Login: func(name, token string) (expires time.Time, err error) {
		session, ok := sessions.Lookup(token)
		if !ok || name != "game.players."+session.Player {
			return time.Time{}, errors.New("the token is not this player's")
		}
		return session.Expires, nil
	}}
	p := pipeline.New(pipeline.Config{})
	server := remote.NewServer(p, remote.Config{Broker: config})
	if err := p.Step(); err != nil {
		log.Fatal(err)
	}
	server.Broker().Withdraw("game.players.eve")
}

func ExampleStartHub() {
	ctx, p := context.Background(), pipeline.New(pipeline.Config{})
	hub, err := remote.StartHub(ctx, remote.Endpoint{}, remote.BrokerConfig{Listen: ":4222"})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()

	config := remote.Config{Hub: hub}
	config.Name = "room-17"
	remote.NewServer(p, config).Admit(players)
	if err := p.Run(ctx); err != nil {
		log.Print(err)
	}
}

func ExampleJoin_recipe() {
	p := pipeline.New(pipeline.Config{})
	players := remote.Role{Name: "players", Down: []remote.Topic{remote.Events[Hit]()}}
	pipeline.Define(p, "session", func(g *pipeline.Group, url string) error {
		g.ShareAllTopics()
		at := remote.Endpoint{URL: url}
		at.Name = "game.players.alice"
		remote.Join(g, at, players)
		return nil
	})
}
