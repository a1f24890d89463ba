package remote_test

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"os/exec"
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

func TestAMasterForwardsChosenTopicsAndHasUnitsOfItsOwn(t *testing.T) {
	masters := remote.Role{
		Name: "masters",
		Down: []remote.Topic{remote.Events[Number](), remote.Snapshots[Total]()},
		Up:   []remote.Topic{remote.Signed[Echo](), remote.Events[remote.From[Note]]()},
	}
	root := rig.Pipeline(t, pipeline.Config{})
	top := rig.Server(root, remote.Config{})
	top.Admit(masters)
	root.Add("counter", counter())
	echoes, notes := rig.Watch[remote.From[Echo]](root, "echoes"), rig.Watch[remote.From[Note]](root, "notes")
	rig.Start(t, root)

	master := rig.Pipeline(t, pipeline.Config{})
	remote.Join(master, rig.At(top.URL(), "game.masters.east"), masters)
	local := rig.Server(master, remote.Config{})
	local.Add("echo", echo(nil), patient)
	local.Admit(players)
	rig.Start(t, master)
	rig.Unit(t, rig.At(local.URL(), "game.units.echo"), echo(nil))
	alice := newClient(t, local.URL(), "alice", players)
	alice.say("up two levels")

	rig.Until(t, "both directions", func() bool { return echoes.AtLeast(10)() && notes.AtLeast(1)() && alice.totals.AtLeast(1)() }, root, master, alice.Pipeline)
	for i, e := range echoes.All() {
		if e != (remote.From[Echo]{Client: "masters.east", Event: Echo{uint64(i)}}) {
			t.Fatalf("echo %d is %v", i, e)
		}
	}
	if got := fmt.Sprint(notes.All()); got != "[{players.alice {up two levels}}]" {
		t.Errorf("got %s", got)
	}
}

func TestOneCopyOfATickCrossesToAMultiplexer(t *testing.T) {
	t.Parallel()
	role := players
	role.Limits.BatchBytes = 1 << 20
	h := newHost(t, remote.Config{Broker: remote.BrokerConfig{Leaves: ":0"}}, role)
	link := rig.NewLink(t, h.server.Broker().LeafURL())
	mux, err := remote.StartBroker(remote.BrokerConfig{Upstream: link.URL(), Key: rig.At("", "game.players").Credentials, Logger: rig.Quiet})
	must(t, err)
	t.Cleanup(mux.Close)
	var clients []*client
	for i := range 6 {
		clients = append(clients, newClient(t, mux.URL(), fmt.Sprint(i), role))
	}
	noise := make([]byte, 500_000) // which the link cannot compress
	rand.Read(noise)
	before := link.Down.Load()
	clients[0].say(string(noise))
	for _, c := range clients {
		rig.Until(t, "the note", c.chat.AtLeast(1), c.Pipeline, h.Pipeline)
		if got := c.chat.All()[0]; got.Client != "players.0" || got.Event.Text != string(noise) {
			t.Fatalf("got %d bytes from %s", len(got.Event.Text), got.Client)
		}
	}
	if crossed := link.Down.Load() - before; crossed < 500_000 || crossed > 900_000 {
		t.Errorf("%d bytes crossed the link", crossed)
	}
	unit := rig.At(mux.URL(), "game.units.echo")
	rig.Contains(t, remote.Serve(t.Context(), unit, echo(nil), remote.ServeOptions{Logger: rig.Quiet}), "refused the credentials")
}

func TestTheJavaScriptClientPlaysThroughAJSONProxy(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("this needs node")
	} else if _, err := os.Stat("testdata/js/node_modules"); err != nil {
		t.Skip("this needs npm ci in testdata/js")
	}
	t.Parallel()
	uplink := remote.Role{Name: "proxies", Down: []remote.Topic{remote.Events[Number](), remote.Snapshots[Total]()}, Up: []remote.Topic{remote.Events[remote.From[Note]]()}}
	h := newHost(t, remote.Config{}, uplink)
	web := players
	web.JSON = true
	p := rig.Pipeline(t, pipeline.Config{})
	remote.Join(p, rig.At(h.server.URL(), "game.proxies.web"), uplink)
	proxy := rig.Server(p, remote.Config{Broker: remote.BrokerConfig{WebSocket: ":0"}})
	proxy.Admit(web)
	p.Add("thank", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[remote.To[Alarm]](s)
		stage.On(s, func(_ *stage.Frame, note remote.From[Note]) error {
			out.Emit(remote.To[Alarm]{Client: note.Client, Event: Alarm{"thanks for " + note.Event.Text}})
			return nil
		})
		return nil
	}))
	statuses := rig.Watch[remote.Status](p, "statuses")
	rig.Start(t, p)

	const text = `<é "quoted">`
	for id, address := range map[string]string{"tcp": proxy.URL(), "socket": proxy.Broker().WebSocketURL()} {
		node := exec.CommandContext(t.Context(), "node", "--experimental-websocket", "--no-warnings", "testdata/js/play.js", address, "game.players."+id, text)
		node.Stdin = strings.NewReader(rig.At("", "game.players."+id).Password.Reveal())
		var output rig.Seen[string]
		go func() {
			out, err := node.CombinedOutput()
			output.Add(0, fmt.Sprint(string(out), err))
		}()
		rig.Until(t, "node", output.AtLeast(1), h.Pipeline, p)
		if got, want := output.All()[0], "30 numbers in order, a snapshot, a refusal, thanks for "+text+"\n<nil>"; got != want {
			t.Fatalf("over %s: got %q, want %q", id, got, want)
		}
		rig.Await(t, statuses, "players."+id, remote.Left, p)
		rig.Until(t, "the note", func() bool {
			return slices.Contains(h.chat.All(), remote.From[Note]{Client: "players." + id, Event: Note{text}})
		}, p, h.Pipeline)
	}
}

func TestALeafNodeIsHeldToItsRole(t *testing.T) {
	t.Parallel()
	admins := remote.Role{Name: "admins", Down: players.Down}
	h := newHost(t, remote.Config{Broker: remote.BrokerConfig{Leaves: ":0"}}, players, admins)
	admin := newClient(t, h.server.URL(), "root", admins)

	// This leaf has the players' credentials, and checks nothing itself.
	upstream, err := url.Parse(h.server.Broker().LeafURL())
	must(t, err)
	upstream.User = url.UserPassword("game.players", rig.At("", "game.players").Password.Reveal())
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true}
	options.LeafNode.Remotes = []*server.RemoteLeafOpts{{URLs: []*url.URL{upstream}}}
	leaf, err := server.NewServer(options)
	must(t, err)
	leaf.Start()
	t.Cleanup(leaf.Shutdown)
	rig.Until(t, "the leaf", func() bool { return leaf.ReadyForConnections(time.Millisecond) })
	conn, err := nats.Connect(leaf.ClientURL(), nats.NoEcho(), nats.Timeout(rig.Patience))
	must(t, err)
	t.Cleanup(conn.Close)
	var heard rig.Seen[string]
	for _, subject := range []string{"framerail.>", "framerail.game.tick.admins", "framerail.game.tick.players"} {
		_, err = conn.Subscribe(subject, func(m *nats.Msg) { heard.Add(0, m.Subject) })
		must(t, err)
	}

	rig.Until(t, "the players' ticks", func() bool {
		if heard.AtLeast(1)() {
			return heard.AtLeast(20)()
		}
		for _, name := range []string{"admins.eve", "players.eve"} {
			must(t, conn.Publish("framerail.game.up."+name, []byte(`{"kind":"hello","version":1,"session":1}`)))
		}
		return false
	}, h.Pipeline, admin.Pipeline)
	must(t, conn.Publish("framerail.game.up.players.eve", []byte(`{"kind":"bye","session":1}`)))
	if all := fmt.Sprint(heard.All(), h.statuses.All()); strings.Contains(all, "admins.eve") || strings.Contains(all, "tick.admins") {
		t.Errorf("got %s", all)
	}
}
