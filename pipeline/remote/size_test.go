package remote_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

// plainBroker is a NATS server as a user's own might be. Without users it takes any login.
func plainBroker(t *testing.T, options *server.Options) *server.Server {
	options.Host, options.NoSigs, options.NoLog = "127.0.0.1", true, true
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	broker, err := server.NewServer(options)
	must(t, err)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	rig.Until(t, "the broker", func() bool { return broker.ReadyForConnections(time.Millisecond) })
	return broker
}

type Order struct{ Bytes int }

// mill answers each Order with a Note of that size, and each Alarm with an Echo of its size.
func mill() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		orders, alarms, notes, echoes := stage.Read[Order](s), stage.Read[Alarm](s), stage.Write[Note](s), stage.Write[Echo](s)
		return func(*stage.Frame) error {
			for _, order := range orders.Events() {
				notes.Emit(Note{strings.Repeat("n", order.Bytes)})
			}
			for _, alarm := range alarms.Events() {
				echoes.Emit(Echo{uint64(len(alarm.Name))})
			}
			return nil
		}
	})
}

type millServer struct {
	*pipeline.Pipeline
	t      *testing.T
	orders *pipeline.Inbox[Order]
	alarms *pipeline.Inbox[Alarm]
	bytes  int // that have come back, or been counted by the unit
}

func newMillServer(t *testing.T, config remote.Config) *millServer {
	p := rig.Pipeline(t, pipeline.Config{})
	m := &millServer{Pipeline: p, t: t, orders: pipeline.NewInbox[Order](p, "orders"), alarms: pipeline.NewInbox[Alarm](p, "alarms")}
	s := rig.Server(p, config)
	s.Add("mill", mill(), remote.Unit{Deadline: 10 * time.Second})
	p.Add("count", stage.New(func(s *stage.Setup) stage.Func {
		notes, echoes := stage.Read[Note](s), stage.Read[Echo](s)
		return func(*stage.Frame) error {
			for _, note := range notes.Events() {
				m.bytes += len(note.Text)
			}
			for _, echo := range echoes.Events() {
				m.bytes += int(echo.N)
			}
			return nil
		}
	}), stage.After("mill"))
	rig.Start(t, p)
	rig.Unit(t, rig.At(s.URL(), "game.units.mill"), mill())
	return m
}

// trade sends the unit so many bytes in one frame, and has it send so many back.
func (m *millServer) trade(down, up int) error {
	m.t.Helper()
	must(m.t, m.alarms.Post(Alarm{strings.Repeat("a", down)}))
	must(m.t, m.orders.Post(Order{up}))
	m.bytes = 0
	err := m.Step()
	if err == nil && m.bytes != down+up {
		m.t.Fatalf("%d bytes crossed, want %d and %d", m.bytes, down, up)
	}
	return err
}

func TestABatchMayBeLargerThanTheBrokersMessages(t *testing.T) {
	const maxPayload = 2048
	broker := plainBroker(t, &server.Options{MaxPayload: maxPayload})
	m := newMillServer(t, remote.Config{Endpoint: rig.At(broker.ClientURL(), "game")})
	for size := maxPayload - 100; size < maxPayload+10; size++ {
		must(t, m.trade(size, size))
	}
	must(t, m.trade(300_000, 300_000))
}

func TestAClientCannotMakeATickTooLargeForTheBroker(t *testing.T) {
	broker := plainBroker(t, &server.Options{MaxPayload: 100_000})
	h := newHost(t, remote.Config{Endpoint: rig.At(broker.ClientURL(), "game")}, players)
	alice := newClient(t, broker.ClientURL(), "alice", players)
	for range 3 {
		alice.say(strings.Repeat("x", 60_000))
		rig.Steps(t, alice.Pipeline, 1)
	}
	alice.Close() // it returns once the server has them all, so they enter one frame
	bob := newClient(t, broker.ClientURL(), "bob", players)
	rig.Until(t, "the notes", bob.chat.AtLeast(3), h.Pipeline, bob.Pipeline)
}

func TestABatchOverTheLimitFailsTheFrame(t *testing.T) {
	t.Parallel()
	rig.Contains(t, newMillServer(t, remote.Config{}).trade(32<<20, 0), "a batch for units.mill", "its limit is 33554432")
	rig.Contains(t, newMillServer(t, remote.Config{}).trade(0, 32<<20), "its limit is 33554432")
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The burst is more than a unit keeps unconfirmed, and is over before its next ping is due.
func TestABurstOfLargeRepliesLosesNothingAndItsMemoryIsGivenBack(t *testing.T) {
	m := newMillServer(t, remote.Config{})
	must(t, m.trade(1, 1))
	before := liveHeap()
	must(t, m.trade(6<<20, 0))
	for range 7 {
		must(t, m.trade(0, 6<<20))
	}
	rig.Until(t, fmt.Sprint("the heap to fall to ", before), func() bool {
		for range 250 {
			must(t, m.trade(1, 1))
		}
		return liveHeap() < before+2<<20
	})
}
