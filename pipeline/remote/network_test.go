package remote_test

// These tests are of slow and broken links, and of brokers with limits.

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

func noise(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return string(data)
}

var talkers = remote.Role{Name: "players", Down: players.Down, Up: players.Up, Limits: remote.Limits{BatchBytes: 8 << 20, BytesPerSecond: 64 << 20}}

// converse has a client say something, and waits until it has come back.
func converse(t *testing.T, h *host, c *client, text string) {
	t.Helper()
	before := len(c.chat.All())
	c.say(text)
	rig.Until(t, "the note", c.chat.AtLeast(before+1), c.Pipeline, h.Pipeline)
	if got := c.chat.All()[before].Event.Text; got != text {
		t.Fatalf("got %d bytes, want %d", len(got), len(text))
	}
}

func changes[S remote.Status | remote.LinkStatus](seen *rig.Seen[S], of ...remote.Change) (found []remote.Status) {
	for _, s := range seen.All() {
		if slices.Contains(of, remote.Status(s).Change) {
			found = append(found, remote.Status(s))
		}
	}
	return found
}

// Each way the note takes longer than the time-out and the client's patience, and the link's own pings wait behind it.
func TestALargeBatchCrossesASlowLinkOnceAndNobodyIsLost(t *testing.T) {
	t.Parallel()
	const size = 1_500_000
	h := newHost(t, remote.Config{Timeout: 2 * time.Second}, talkers)
	link := rig.NewLink(t, h.server.URL())
	at := rig.At(link.URL(), "game.players.alice")
	at.Patience, at.NATS = 2*time.Second, []nats.Option{nats.PingInterval(100 * time.Millisecond)}
	alice := buildClient(t, pipeline.Config{}, at, talkers)
	rig.Start(t, alice.Pipeline)
	link.Rate.Store(size / 3)
	converse(t, h, alice, noise(size))
	if lost := append(changes(h.statuses, remote.Lost, remote.Gap), changes(alice.statuses, remote.Lost, remote.Gap)...); lost != nil || link.Down.Load() > size*3/2 || link.Accepted.Load() > 1 {
		t.Errorf("got %v, and %d bytes on %d connections", lost, link.Down.Load(), link.Accepted.Load())
	}
}

func TestALargeBatchCrossesALinkThatNeverLastsForAllOfIt(t *testing.T) {
	t.Parallel()
	h := newHost(t, remote.Config{}, talkers)
	link := rig.NewLink(t, h.server.URL())
	link.CutEvery.Store(300_000)
	converse(t, h, newClient(t, link.URL(), "alice", talkers), noise(800_000))
}

func TestAClientThatFallsBehindIsToldAndSoIsTheServer(t *testing.T) {
	t.Parallel()
	h := newHost(t, remote.Config{Timeout: 2 * time.Second}, players)
	link := rig.NewLink(t, h.server.URL())
	alice := newClient(t, link.URL(), "alice", players)
	link.Rate.Store(20_000) // a fraction of the ticks
	rig.Await(t, alice.statuses, "game", remote.Late, h.Pipeline, alice.Pipeline)
	rig.Await(t, h.statuses, "players.alice", remote.Late, h.Pipeline, alice.Pipeline)
	link.Rate.Store(0)
	rig.Await(t, alice.statuses, "game", remote.CaughtUp, h.Pipeline, alice.Pipeline)
	rig.Await(t, h.statuses, "players.alice", remote.CaughtUp, h.Pipeline, alice.Pipeline)
}

func TestTheLastTickCrossesASlowLinkBeforeTheServerCloses(t *testing.T) {
	t.Parallel()
	h := newHost(t, remote.Config{}, players)
	link := rig.NewLink(t, h.server.URL())
	alice := newClient(t, link.URL(), "alice", players)
	link.Rate.Store(500_000)
	must(t, h.alarms.Post(remote.To[Alarm]{Client: "players.alice", Event: Alarm{noise(1_600_000)}}))
	rig.Steps(t, h.Pipeline, 1)
	must(t, errors.Join(h.Close(), alice.Run(t.Context())))
	if len(alice.alarms.All()) != 1 {
		t.Errorf("got %v", alice.statuses.All())
	}
}

func TestAllWaitForAForwarderThatIsUpBeforeTheBroker(t *testing.T) {
	t.Parallel()
	broker, _ := startBroker(t, remote.BrokerConfig{Key: rig.Key})
	for _, start := range []func(url string){
		func(url string) { newHost(t, remote.Config{Endpoint: rig.At(url, "game")}, players) },
		func(url string) { newClient(t, url, "alice", players) },
	} {
		link := rig.NewLink(t, "")
		go func() {
			for link.Accepted.Load() < 2 && t.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
			link.PointAt(broker.URL())
		}()
		start(link.URL())
	}
}

// configuredBroker is a NATS server with a file of settings, which reload replaces.
func configuredBroker(t *testing.T, settings string) (url string, reload func(string)) {
	path := filepath.Join(t.TempDir(), "nats.conf")
	write := func(settings string) {
		must(t, os.WriteFile(path, []byte("listen: \"127.0.0.1:-1\"\n"+settings), 0o600))
	}
	write(settings)
	options, err := server.ProcessConfigFile(path)
	must(t, err)
	broker := plainBroker(t, options)
	return broker.ClientURL(), func(settings string) { write(settings); must(t, broker.Reload()) }
}

func account(limits string, names ...string) string {
	var users []string
	for _, name := range names {
		users = append(users, fmt.Sprintf("{user: %q, password: %q}", name, rig.At("", name).Password.Reveal()))
	}
	return fmt.Sprintf("accounts { GAME { users: [%s], limits {%s} } }\n", strings.Join(users, ","), limits)
}

// The hello, the welcome and the answer to Find are each larger than the limit.
func TestAnAccountsMaxPayloadHoldsForEveryMessage(t *testing.T) {
	t.Parallel()
	url, _ := configuredBroker(t, account("max_payload: 64", "game", "game.players.alice"))
	h := newHost(t, remote.Config{Endpoint: rig.At(url, "game")}, players)
	link := rig.NewLink(t, url)
	alice := newClient(t, link.URL(), "alice", players)
	converse(t, h, alice, noise(2000))
	link.Cut()
	converse(t, h, alice, noise(2000))
	rig.Until(t, "the server to be found", func() bool {
		found, err := remote.Find(t.Context(), rig.At(url, "game.players.alice"), 50*time.Millisecond)
		must(t, err)
		return len(found) == 1
	})
}

func TestMaxPayloadMayBeLoweredWithoutAWord(t *testing.T) {
	t.Parallel()
	url, reload := configuredBroker(t, "max_payload: 100000")
	h := newHost(t, remote.Config{Endpoint: rig.At(url, "game")}, players)
	alice := newClient(t, url, "alice", players)
	reload("max_payload: 1000")
	converse(t, h, alice, noise(5000))
}

func TestLimitsThatLeaveNoRoomAreErrors(t *testing.T) {
	url, _ := configuredBroker(t, account("max_subscriptions: 1", "game", "game.players.alice"))
	rig.Contains(t, buildClient(t, pipeline.Config{}, rig.At(url, "game.players.alice"), players).Step(), "max_subscriptions")
	rig.Contains(t, failure(t, newHost(t, remote.Config{Endpoint: rig.At(url, "game")}, players).Pipeline), "max_subscriptions")
	url, _ = configuredBroker(t, "max_payload: 10")
	rig.Contains(t, buildClient(t, pipeline.Config{}, rig.At(url, "game.players.alice"), players).Step(), "max_payload")
}

func TestAServerThatMayNotPublishFails(t *testing.T) {
	at := rig.At("", "game")
	at.URL = plainBroker(t, &server.Options{Users: []*server.User{{
		Username: at.Name, Password: at.Password.Reveal(),
		Permissions: &server.Permissions{Publish: &server.SubjectPermission{Allow: []string{"other"}}},
	}}}).ClientURL()
	rig.Contains(t, failure(t, newHost(t, remote.Config{Endpoint: at}, players).Pipeline), "remote.Permissions")
}

func TestANATSServerThatTakesAnonymousUsersWorks(t *testing.T) {
	for _, folder := range []string{t.TempDir(), ""} { // with a local key, and with nowhere to keep one
		for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
			t.Setenv(variable, folder)
		}
		url, _ := configuredBroker(t, "accounts { GAME { users: [{user: guest, password: unused}] } }\nno_auth_user: guest")
		h := newHost(t, remote.Config{Endpoint: remote.Endpoint{URL: url}}, players)
		converse(t, h, buildClient(t, pipeline.Config{}, remote.Endpoint{URL: url, Credentials: remote.Credentials{Name: "game.players.alice"}}, players), "hello")
	}
}

func TestARefusedUpstreamIsAnErrorAndAnAbsentOneIsAwaited(t *testing.T) {
	t.Parallel()
	top, _ := startBroker(t, remote.BrokerConfig{Key: rig.Key, Leaves: ":0"})
	foreign, err := remote.NewKey().Issue("game.players")
	must(t, err)
	_, err = remote.StartBroker(remote.BrokerConfig{Upstream: top.LeafURL(), Key: foreign, Logger: rig.Quiet})
	rig.Contains(t, err, `refused the credentials of "game.players"`)
	_, err = remote.StartBroker(remote.BrokerConfig{Upstream: top.URL(), Key: foreign, Logger: rig.Quiet})
	rig.Contains(t, err, "the Leaves address")

	link := rig.NewLink(t, "")
	early, _ := startBroker(t, remote.BrokerConfig{Upstream: link.URL(), Key: foreign})
	link.PointAt(top.LeafURL())
	<-early.Done()
	rig.Contains(t, early.Err(), "refused the credentials")
}

func TestAMultiplexerHoldsFiveThousandClients(t *testing.T) {
	t.Parallel()
	clients := 5000
	if testing.Short() {
		clients = 1100
	}
	role := players
	role.Seats = clients
	h := newHost(t, remote.Config{Broker: remote.BrokerConfig{Leaves: ":0"}, Timeout: rig.Patience}, role)
	login := rig.At("", "game.players").Credentials
	mux, _ := startBroker(t, remote.BrokerConfig{Upstream: h.server.Broker().LeafURL(), Key: login})
	// One connection stands for all, since it is their subscriptions that cross to the upstream.
	conn, err := nats.Connect(mux.URL(), nats.UserInfo(login.Name, login.Password.Reveal()), nats.Timeout(rig.Patience))
	must(t, err)
	defer conn.Close()
	send := func(i int, text string) {
		must(t, conn.Publish(fmt.Sprint("framerail.game.up.players.", i), []byte(text)))
	}
	welcomes := make(chan *nats.Msg, 4*clients)
	for i := range clients {
		_, err := conn.ChanSubscribe(fmt.Sprint("framerail.game.to.players.", i), welcomes)
		must(t, err)
		send(i, `{"kind":"hello","version":1,"session":1}`)
	}
	rig.Until(t, "every welcome", func() bool { return len(welcomes) == clients }, h.Pipeline)
	for i := range clients {
		send(i, `{"kind":"bye","session":1}`)
	}
	rig.Until(t, "every goodbye", func() bool { return h.server.About().Roles[0].Joined == 0 })
}

func TestAGoClientJoinsAJSONRoleAndSpeaksJSON(t *testing.T) {
	web := talkers
	web.JSON = true
	broker := plainBroker(t, &server.Options{MaxPayload: 4096})
	spy, err := nats.Connect(broker.ClientURL())
	must(t, err)
	defer spy.Close()
	sent, err := spy.SubscribeSync("framerail.game.up.>")
	must(t, errors.Join(err, spy.Flush()))
	h := newHost(t, remote.Config{Endpoint: rig.At(broker.ClientURL(), "game")}, web)
	alice, deaf := newClient(t, broker.ClientURL(), "alice", web), newClient(t, broker.ClientURL(), "deaf", remote.Role{Name: "players", Down: web.Down[:1]})
	must(t, h.alarms.Post(remote.To[Alarm]{Client: "players.alice", Event: Alarm{"psst"}}))
	converse(t, h, alice, `<é "quoted">`)
	converse(t, h, alice, strings.Repeat("long ", 3000))
	if rig.Until(t, "ticks", deaf.numbers.AtLeast(2), deaf.Pipeline); len(alice.totals.All()) == 0 || !slices.Equal(alice.alarms.All(), []Alarm{{"psst"}}) || len(deaf.chat.All()) > 0 {
		t.Errorf("got %v, %v and %v", alice.totals.All(), alice.alarms.All(), deaf.chat.All())
	}
	for {
		msg, err := sent.NextMsg(rig.Patience)
		if must(t, err); strings.HasPrefix(string(msg.Data), `{"kind":"batch"`) {
			break
		}
	}
}

// The stall is longer than the time-out, and the frames run far past the limit meanwhile.
func TestAConserveUnitGetsEveryTickThroughAStallAndAtTheClose(t *testing.T) {
	t.Parallel()
	b := newBench(t, remote.Config{Timeout: time.Second}, remote.Unit{}, stage.Async(stage.Conserve), stage.Limit(8))
	rig.Start(t, b.Pipeline)
	link := rig.NewLink(t, b.server.URL())
	var ticks rig.Seen[Echo]
	rig.Unit(t, rig.At(link.URL(), "game.units.echo"), echo(func(f *stage.Frame) error { ticks.Add(0, Echo{f.Number}); return nil }))
	rig.Steps(t, b.Pipeline, 10)
	link.Frozen.Store(true)
	rig.Steps(t, b.Pipeline, 3000)
	rig.Await(t, b.statuses, "units.echo", remote.Lost, b.Pipeline)
	link.Cut()
	link.Frozen.Store(false)
	rig.Until(t, "the backlog", b.echoes.AtLeast(3010), b.Pipeline)
	rig.Steps(t, b.Pipeline, 500)
	frames := b.Stats().Frames
	must(t, b.Close())
	requireCounting(t, b.echoes.All())
	if requireCounting(t, ticks.All()); uint64(len(ticks.All())) != frames {
		t.Errorf("the unit ran %d ticks of %d", len(ticks.All()), frames)
	}
}

func TestTicksThatAConserveUnitNeverRanAreTheRunsError(t *testing.T) {
	t.Parallel()
	p := rig.Pipeline(t, pipeline.Config{Watchdog: 500 * time.Millisecond})
	s := rig.Server(p, remote.Config{Timeout: time.Second})
	s.Add("echo", echo(nil), remote.Unit{}, stage.Async(stage.Conserve))
	rig.Start(t, p)
	link := rig.NewLink(t, s.URL())
	rig.Unit(t, rig.At(link.URL(), "game.units.echo"), echo(nil))
	link.Frozen.Store(true)
	defer link.Close()
	rig.Steps(t, p, 7)
	rig.Until(t, "the silence", func() bool { return s.About().Units[0].Joined == 0 })
	rig.Contains(t, p.Close(), `"echo"`, "its last 7 ticks")
}

func TestASlowUnitHoldsTheFramesAtItsLimit(t *testing.T) {
	for _, mode := range []stage.Option{stage.Async(stage.Conserve), stage.Async(stage.Combine), stage.Every(1)} {
		b := newBench(t, remote.Config{}, remote.Unit{Deadline: time.Microsecond}, mode, stage.Limit(4))
		var furthest rig.Seen[uint64]
		b.join(t, echo(func(f *stage.Frame) error {
			time.Sleep(time.Millisecond)
			furthest.Add(0, b.Stats().Frames-f.Number)
			return nil
		}))
		rig.Steps(t, b.Pipeline, 60)
		rig.Until(t, "all the echoes", b.echoes.AtLeast(60), b.Pipeline)
		if requireCounting(t, b.echoes.All()); slices.Max(furthest.All()) > 12 {
			t.Errorf("the frames ran %d ahead", slices.Max(furthest.All()))
		}
	}
}

func TestARefusedReplyIsAFailedTick(t *testing.T) {
	b := newBench(t, remote.Config{}, remote.Unit{Deadline: rig.Patience, Limits: remote.Limits{EventsPerSecond: 5}})
	b.join(t, echo(nil))
	rig.Contains(t, failure(t, b.Pipeline), `stage "echo" failed`, "was refused", "5 events a second")
}

func TestAUnitRunsNoTickAfterAFailureThatEndsTheRun(t *testing.T) {
	b := newBench(t, remote.Config{}, remote.Unit{}, stage.Async(stage.Conserve))
	hold, held, release := holdAt(0)
	var ticks rig.Seen[uint64]
	b.join(t, echo(func(f *stage.Frame) error {
		ticks.Add(0, f.Number)
		return errors.Join(hold(f), errors.New("the disk is full"))
	}))
	rig.Steps(t, b.Pipeline, 20)
	<-held
	time.AfterFunc(20*time.Millisecond, release)
	if rig.Contains(t, b.Close(), "the disk is full"); len(ticks.All()) != 1 {
		t.Errorf("it ran %v", ticks.All())
	}
}
