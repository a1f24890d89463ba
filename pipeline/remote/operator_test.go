package remote_test

// These tests are of what people who run servers need: logins, and many servers in one process.

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
)

func withToken(url, name, token string) remote.Endpoint {
	return remote.Endpoint{URL: url, Credentials: remote.Credentials{Name: name, Password: remote.NewSecret(token)}, Patience: rig.Patience}
}

// readToken takes "NAME for DURATION", and what follows.
func readToken(name, token string) (time.Time, error) {
	rest, ok := strings.CutPrefix(token, name+" for ")
	life, err := time.ParseDuration(strings.Split(rest, " ")[0])
	if !ok || err != nil {
		return time.Time{}, fmt.Errorf("%s is not its token", token)
	}
	return time.Now().Add(life), nil
}

func TestTheLoginHookAdmitsClientsOnly(t *testing.T) {
	var log logLines
	h := newHost(t, remote.Config{Broker: remote.BrokerConfig{Login: readToken, Logger: slog.New(slog.NewTextHandler(&log, nil))}}, players)
	const alice = "game.players.alice"
	converse(t, h, buildClient(t, pipeline.Config{}, withToken(h.server.URL(), alice, alice+" for 1h "+strings.Repeat("x", 8000)), players), "with a token")
	converse(t, h, newClient(t, h.server.URL(), "bob", players), "with a password")
	for name, token := range map[string]string{
		"game.players.eve": alice + " for 1h", "game.players.old": "game.players.old for -1s",
		"game.units.echo": "game.units.echo for 1h", "game.players": "game.players for 1h", "game": "game for 1h", "*": "* for 1h",
	} {
		if _, err := remote.Find(t.Context(), withToken(h.server.URL(), name, token), time.Millisecond); !errors.Is(err, remote.ErrRefused) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if all := fmt.Sprint(log.All()); strings.Contains(all, "for 1h") || !strings.Contains(all, "is not its token") {
		t.Errorf("the log has %s", all)
	}
}

func TestALoginThatExpiresOrIsWithdrawnEndsItsSessionAndNoOther(t *testing.T) {
	t.Parallel()
	h := newHost(t, remote.Config{Broker: remote.BrokerConfig{Leaves: ":0"}, Timeout: time.Hour}, players)
	deadline := time.Now().Add(time.Hour)
	var expiry rig.Seen[time.Time]
	mux, _ := startBroker(t, remote.BrokerConfig{
		Upstream: h.server.Broker().LeafURL(), Key: rig.At("", "game.players").Credentials,
		Login: func(_, token string) (time.Time, error) {
			if token != "brief" {
				return deadline, nil
			}
			expiry.Add(0, time.Now().Add(2*time.Second))
			return expiry.All()[0], nil
		},
	})
	join := func(id, token string) *client {
		c := buildClient(t, pipeline.Config{}, withToken(mux.URL(), "game.players."+id, token), players)
		rig.Start(t, c.Pipeline)
		return c
	}
	gone := map[string]*client{"brief": join("brief", "brief"), "token": join("token", "first"), "issued": newClient(t, mux.URL(), "issued", players)}
	bystander := join("bystander", "first")
	mux.Withdraw("game.players.token")
	mux.Withdraw("game.players.issued")
	for id, why := range map[string]string{"brief": "has expired", "token": "was withdrawn", "issued": "was withdrawn"} {
		if got := rig.Await(t, h.statuses, "players."+id, remote.Lost, h.Pipeline); got.Detail != "its login "+why {
			t.Errorf("got %v", got)
		}
		if err := failure(t, gone[id].Pipeline); !errors.Is(err, remote.ErrRefused) {
			t.Errorf("%s: got %v", id, err)
		}
	}
	converse(t, h, bystander, "still here")
	converse(t, h, join("token", "second"), "back again")
}

func TestAPlayerFindsOnlyItsOwnServer(t *testing.T) {
	h := newHost(t, remote.Config{}, players)
	newHost(t, remote.Config{Endpoint: rig.At(h.server.URL(), "secret")}, players)
	var found []remote.About
	rig.Until(t, "an answer", func() bool {
		found, _ = remote.Find(t.Context(), rig.At(h.server.URL(), "game.players.bob"), 50*time.Millisecond)
		return len(found) > 0
	})
	if len(found) != 1 || found[0].Name != "game" {
		t.Errorf("got %v", found)
	}
	bob := newBare(t, h.server.URL(), "game.players.bob")
	for _, subject := range []string{"framerail.*.about", "framerail.secret.about", "framerail.find"} {
		_, err := bob.SubscribeSync(subject)
		must(t, err)
	}
	rig.Until(t, "the refusals", bob.errors.AtLeast(3))
}

func TestHundredsOfServersShareOneConnection(t *testing.T) {
	t.Parallel()
	const rooms = 300
	broker := plainBroker(t, new(server.Options))
	hub, err := remote.StartHub(t.Context(), rig.At(broker.ClientURL(), ""), remote.BrokerConfig{Logger: rig.Quiet})
	must(t, err)
	t.Cleanup(hub.Close)
	room := func(i int) *host {
		config := remote.Config{Hub: hub}
		config.Name = fmt.Sprint("room", i)
		return newHost(t, config, players)
	}
	var hosts []*host
	for i := range rooms {
		hosts = append(hosts, room(i))
	}
	if n := broker.NumClients(); n != 1 {
		t.Errorf("there are %d connections", n)
	}
	rig.Until(t, "all the rooms", func() bool {
		found, _ := remote.Find(t.Context(), rig.At(hub.URL(), ""), 200*time.Millisecond)
		return len(found) == rooms
	})
	must(t, hosts[7].Close())
	hosts[7] = room(7)
	for _, i := range []int{0, 7, rooms - 1} {
		converse(t, hosts[i], buildClient(t, pipeline.Config{}, rig.At(hub.URL(), fmt.Sprint("room", i, ".players.alice")), players), fmt.Sprint(i))
	}
	if rig.Steps(t, hosts[1].Pipeline, 1); len(hosts[1].chat.All()) > 0 {
		t.Errorf("another room got %v", hosts[1].chat.All())
	}
}

func TestAHubWithItsOwnBrokerKeepsItsServersApart(t *testing.T) {
	hub, err := remote.StartHub(t.Context(), remote.Endpoint{}, remote.BrokerConfig{Key: rig.Key, Logger: rig.Quiet})
	must(t, err)
	t.Cleanup(hub.Close)
	game := newHost(t, remote.Config{Hub: hub}, players)
	twin := newBench(t, remote.Config{Hub: hub}, patient)
	rig.Contains(t, twin.Step(), `another server is named "game" on this hub`)
	twin.Close()
	alice := newClient(t, hub.URL(), "alice", players)
	converse(t, game, alice, "hello")
	if _, err := nats.Connect(hub.URL(), nats.UserInfo("*", rig.At("", "game").Password.Reveal())); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("one server's password as the hub's: got %v", err)
	}
	alice.Close()
	hub.Close()
	rig.Contains(t, failure(t, game.Pipeline), "the hub was closed")
}
