package remote_test

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

// These tests are of brokers that are absent, are replaced or are set up wrongly.

var stress = flag.Bool("stress", false, "run the stress tests at full size")

func startBroker(t *testing.T, config remote.BrokerConfig) (b *remote.Broker, address string) {
	config.Logger = rig.Quiet
	b, err := remote.StartBroker(config)
	must(t, err)
	t.Cleanup(b.Close)
	return b, strings.TrimPrefix(b.URL(), "nats://")
}

// logLines is a log that a test can wait on.
type logLines struct{ rig.Seen[string] }

func (l *logLines) Write(line []byte) (int, error) {
	l.Add(0, string(line))
	return len(line), nil
}

// failure steps a pipeline until a frame fails.
func failure(t *testing.T, p *pipeline.Pipeline) (err error) {
	t.Helper()
	rig.Until(t, "a failure", func() bool { err = p.Step(); return err != nil })
	return err
}

func TestAUnitMayStartBeforeTheBroker(t *testing.T) {
	gone, address := startBroker(t, remote.BrokerConfig{Key: rig.Key})
	gone.Close()
	at := rig.At(address, "game.units.echo")
	var log logLines
	served := make(chan error, 1)
	go func() {
		served <- remote.Serve(t.Context(), at, echo(nil), remote.ServeOptions{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	}()
	rig.Until(t, "the unit to wait", func() bool { return log.AtLeast(1)() || len(served) > 0 })

	impatient := rig.At(address, "game.players.alice")
	impatient.Patience = time.Millisecond
	if err := buildClient(t, pipeline.Config{}, impatient, players).Step(); !errors.Is(err, remote.ErrNoServer) {
		t.Fatalf("got %v", err)
	}
	stopped := buildClient(t, pipeline.Config{}, rig.At(address, "game.players.bob"), players)
	time.AfterFunc(time.Millisecond, stopped.Stop)
	must(t, stopped.Run(t.Context()))

	b := newBench(t, remote.Config{Broker: remote.BrokerConfig{Listen: address}, AwaitUnits: rig.Patience}, patient)
	rig.Steps(t, b.Pipeline, 1)
	must(t, errors.Join(b.Close(), <-served))
}

func TestAllAreToldWhenTheBrokerComesBackWithAnotherKey(t *testing.T) {
	t.Parallel()
	first, address := startBroker(t, remote.BrokerConfig{Key: rig.Key})
	h := newHost(t, remote.Config{Endpoint: rig.At(address, "game")}, players)
	alice := newClient(t, address, "alice", players)
	first.Close()
	startBroker(t, remote.BrokerConfig{Listen: address, Key: remote.NewKey()})
	rig.Contains(t, failure(t, h.Pipeline), `refused the credentials of "game"`)
	rig.Contains(t, failure(t, alice.Pipeline), `refused the credentials of "game.players.alice"`)
}

func TestTicksStillCrossWhenTheBrokerComesBackWithSmallerMessages(t *testing.T) {
	first := plainBroker(t, &server.Options{})
	address := first.ClientURL()
	h := newHost(t, remote.Config{Endpoint: rig.At(address, "game")}, players)
	alice := newClient(t, address, "alice", players)
	port := first.Addr().(*net.TCPAddr).Port
	first.Shutdown()
	first.WaitForShutdown()
	plainBroker(t, &server.Options{Port: port, MaxPayload: 4096})
	alice.say(strings.Repeat("x", 10_000))
	rig.Until(t, "the note", alice.chat.AtLeast(1), alice.Pipeline, h.Pipeline)
	must(t, errors.Join(alice.Close(), h.Close())) // before the broker
}

func TestAPeerThatMayNotPublishIsToldAtOnce(t *testing.T) {
	at := rig.At("", "game.players.alice")
	at.URL = plainBroker(t, &server.Options{Users: []*server.User{{
		Username: at.Name, Password: at.Password.Reveal(),
		Permissions: &server.Permissions{Publish: &server.SubjectPermission{Allow: []string{"other"}}},
	}}}).ClientURL()
	rig.Contains(t, buildClient(t, pipeline.Config{}, at, players).Step(), "framerail.game.up.players.alice", "remote.Permissions")
}

func TestASecondServerOfOneNameGivesWay(t *testing.T) {
	first := newHost(t, remote.Config{}, players)
	second := newHost(t, remote.Config{Endpoint: rig.At(first.server.URL(), "game")}, players)
	rig.Contains(t, failure(t, second.Pipeline), `another server is named "game"`)
	second.Close()
	alice := newClient(t, first.server.URL(), "alice", players)
	rig.Until(t, "a tick", alice.numbers.AtLeast(1), first.Pipeline, alice.Pipeline)
}

func TestAfterTheServerCrashesClientsJoinTheNextAndUnitsDoNot(t *testing.T) {
	t.Parallel()
	_, address := startBroker(t, remote.BrokerConfig{Key: rig.Key})
	config, connected := remote.Config{Endpoint: rig.At(address, "game"), Timeout: 2 * time.Second}, make(chan *nats.Conn, 2)
	config.NATS = []nats.Option{nats.ConnectHandler(func(c *nats.Conn) { connected <- c })}
	start := func() *bench {
		b := newBench(t, config, patient)
		b.server.Admit(players)
		rig.Start(t, b.Pipeline)
		return b
	}
	first, served := start(), make(chan error, 1)
	go func() {
		served <- remote.Serve(t.Context(), rig.At(address, "game.units.echo"), echo(nil), remote.ServeOptions{Logger: rig.Quiet})
	}()
	alice := newClient(t, address, "alice", players)
	rig.Until(t, "an echo", first.echoes.AtLeast(1), first.Pipeline)
	(<-connected).Close() // with no goodbye
	second := start()
	if err := <-served; !errors.Is(err, remote.ErrNoServer) || !strings.Contains(err.Error(), "was started again") {
		t.Errorf("got %v", err)
	}
	rig.Await(t, second.statuses, "players.alice", remote.Joined, second.Pipeline, alice.Pipeline)
	if all := fmt.Sprint(second.statuses.All()); strings.Contains(all, "units.echo") {
		t.Errorf("got %s", all)
	}
}

func TestStartsAndStopsLeaveNothingBehind(t *testing.T) {
	rounds := 5
	if *stress {
		rounds = 2000
	}
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd") // none where there is no /proc
		return len(open)
	}
	round := func(i int) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			b := newBench(t, remote.Config{}, patient)
			b.server.Admit(players)
			stopUnit := b.join(t, echo(nil))
			alice := newClient(t, b.server.URL(), "alice", players)
			rig.Steps(t, b.Pipeline, 2)
			ends := []func() error{b.Close, stopUnit, alice.Close}
			for j := range ends {
				must(t, ends[(i+j)%len(ends)]())
			}
		})
	}
	round(0) // the runtime opens its poller once
	running, open, heap := goleak.IgnoreCurrent(), descriptors(), liveHeap()
	for i := range rounds {
		round(i + 1)
	}
	rig.Until(t, "the goroutines to end", func() bool { return goleak.Find(running) == nil })
	if descriptors() > open {
		t.Errorf("%d descriptors are open, and %d were before", descriptors(), open)
	}
	t.Logf("after %d rounds: %d goroutines, %d descriptors, and %d KiB more heap", rounds, runtime.NumGoroutine(), descriptors(), (liveHeap()-heap)>>10)
}

// The broker drops messages of every kind here, pieces of large batches among them.
func TestLostMessagesAreRepaired(t *testing.T) {
	t.Parallel()
	const notes = 40
	broker := plainBroker(t, &server.Options{MaxPayload: 2048})
	lossy := []string{"up.units.echo", "to.units.echo", "up.players.alice", "to.players.alice", "tick.players"}
	for _, subject := range lossy {
		subject = "framerail.game." + subject
		must(t, broker.GlobalAccount().AddWeightedMappings(subject, server.NewMapDest(subject, 90)))
	}
	b := newBench(t, remote.Config{Endpoint: rig.At(broker.ClientURL(), "game"), Timeout: 3 * time.Second}, remote.Unit{}, stage.Async(stage.Conserve), stage.Limit(1<<20))
	b.server.Admit(players)
	b.join(t, echo(nil))
	alice := newClient(t, broker.ClientURL(), "alice", players)
	text := func(i int) string { return strings.Repeat("x", 3000*(i%10/9)) + fmt.Sprint(i) }
	for i := range notes {
		alice.say(text(i))
		rig.Steps(t, alice.Pipeline, 1)
		rig.Steps(t, b.Pipeline, 1)
	}
	rig.Until(t, "all the events", func() bool {
		// Each tick is in before the next is sent, or the losses would outrun the repairs.
		rig.Until(t, "the ticks", alice.numbers.AtLeast(int(b.Stats().Frames)), alice.Pipeline)
		return alice.chat.AtLeast(notes)() && b.echoes.AtLeast(notes)()
	}, b.Pipeline)
	requireCounting(t, b.echoes.All())
	for i, note := range alice.chat.All() {
		if note.Event.Text != text(i) {
			t.Fatalf("note %d is %.20q", i, note.Event.Text)
		}
	}
	for _, subject := range lossy { // a lost goodbye would only slow the test
		broker.GlobalAccount().RemoveMapping("framerail.game." + subject)
	}
	must(t, errors.Join(alice.Close(), b.Close()))
}
