package remote

import (
	"crypto/tls"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// These two look only at settings. Nothing listens, and nothing is dialled.

func TestAnyAddressButLoopbackNeedsAKeyAndTLS(t *testing.T) {
	for _, address := range []string{"0.0.0.0:1", "[::]:1", "example.invalid:1"} {
		for _, c := range []BrokerConfig{
			{Listen: address}, {WebSocket: address}, {Leaves: address}, {Listen: address, Key: NewKey()}, {Listen: address, TLS: new(tls.Config)},
		} {
			if _, err := c.options(); err == nil || !strings.Contains(err.Error(), "needs both a key and TLS") {
				t.Errorf("%+v: got %v", c, err)
			}
		}
	}
	o, err := (&BrokerConfig{Listen: ":1", WebSocket: ":2", Leaves: ":3"}).options()
	if err != nil || o.Host != "127.0.0.1" || o.Websocket.Host != o.Host || o.LeafNode.Host != o.Host {
		t.Errorf("got %+v, %v", o, err)
	}
}

func TestAPasswordLeavesTheMachineOnlyUnderTLS(t *testing.T) {
	at := Endpoint{URL: "nats://127.0.0.1:1,nats://example.invalid:1"}
	if _, err := at.options(); err == nil || !strings.Contains(err.Error(), "needs credentials") {
		t.Errorf("got %v", err)
	}
	at.Credentials = NewKey()
	options, err := at.options()
	var set nats.Options
	for _, option := range options {
		_ = option(&set)
	}
	if err != nil || !set.Secure {
		t.Errorf("got %v, and Secure is %v", err, set.Secure)
	}
}

type fuzzed struct {
	Name  string
	Marks map[string][]float32
	Next  *fuzzed
}

func fuzzSeeds(f *testing.F) {
	batch := wire.OpenSection(wire.Header{Stream: wire.Up, Session: 1, Seq: 1}.Append(nil), wire.Section{Count: 1})
	batch = append(batch, 1, 'a', 0, 0)
	wire.CloseSection(batch, len(batch)-4)
	f.Add(batch)
	f.Add(slices.Concat(batch[:1], []byte{byte(wire.Ticks)}, batch[2:]))
	f.Add(wire.AppendPiece(nil, 1, batch, 0, len(batch)))
	topics, _ := newPorts([]Topic{Events[fuzzed]()})
	for _, kind := range []wire.Kind{wire.Hello, wire.Welcome, wire.Ping, wire.Pong, wire.Skip, wire.Bye, wire.Unknown} {
		f.Add((&wire.Message{Kind: kind, Version: 1, Session: 1, Seq: 4, Repair: true, Expected: 2, Writes: topics.describe()}).Encode())
	}
	f.Add([]byte(`{"kind":"batch","session":1,"seq":1,"events":{"remote.fuzzed":[{"Name":"a","Marks":{"b":[1]},"Next":{}}]}}`))
	f.Add([]byte(`{"name":"game","roles":[{"name":"players"}]}`))
}

func unplugged() *connection {
	c := &connection{wake: make(chan struct{}, 1)}
	c.maxPayload.Store(brokerPayload)
	return c
}

// FuzzServer requires that whatever a client sends, frames go on.
func FuzzServer(f *testing.F) {
	fuzzSeeds(f)
	f.Fuzz(func(t *testing.T, message []byte) {
		p := pipeline.New(pipeline.Config{Threads: 1, KeepGOMAXPROCS: true, Logger: slog.New(slog.DiscardHandler)})
		defer p.Close()
		s := prepareServer(p, Config{})
		s.conn = unplugged()
		s.Admit(Role{Name: "r", Up: []Topic{Signed[fuzzed]()}, Down: []Topic{Events[From[fuzzed]]()}, JSON: true})
		for _, data := range [][]byte{[]byte(`{"kind":"hello","version":1,"session":1}`), message, message} {
			if err := p.Step(); err != nil {
				t.Fatal(err)
			}
			s.groups[0].receive(&nats.Msg{Subject: wire.UpSubject("game", "r", "a"), Data: data})
		}
	})
}

// FuzzPeer requires that whatever a server sends, only ticks in sequence are queued.
func FuzzPeer(f *testing.F) {
	fuzzSeeds(f)
	f.Fuzz(func(t *testing.T, message []byte) {
		readAbout(wire.AboutSubject("game"), message)
		down, _ := newPorts([]Topic{Events[fuzzed]()})
		for _, welcomed := range []bool{false, true} {
			p := &peer{conn: unplugged(), log: slog.New(slog.DiscardHandler), down: down}
			p.greeting = wire.Message{Kind: wire.Hello, Session: 1, Reads: down.describe()}
			if welcomed {
				p.join(&wire.Message{Run: 1, Reads: down.describe()})
			}
			p.receive(message)
			p.receive(message)
			if ticks := slices.DeleteFunc(p.queue, func(d delivery) bool { return !d.isTick() }); len(ticks) > 1 || len(ticks) == 1 && ticks[0].Seq != 1 {
				t.Fatalf("queued %+v", ticks)
			}
		}
	})
}

// FuzzPieces requires that a message cut anywhere is joined again, and that with
// a piece lost, or any bytes in its place, nothing longer than the limit comes out.
func FuzzPieces(f *testing.F) {
	f.Add([]byte("a message"), uint8(2), uint8(1), wire.AppendPiece(nil, 1, []byte("other"), 0, 5))
	f.Fuzz(func(t *testing.T, message []byte, size, lost uint8, stray []byte) {
		var whole, damaged wire.Assembler
		var joined []byte
		for from, step := 0, int(size)+1; from < len(message); from += step {
			piece := wire.AppendPiece(nil, 1, message, from, min(from+step, len(message)))
			joined, _ = whole.Add(piece, len(message), new(wire.Spare))
			if from/step == int(lost) {
				piece = stray
			}
			if !wire.IsPiece(piece) {
				continue
			}
			got, _ := damaged.Add(piece, len(message), new(wire.Spare))
			if len(got) > len(message) || got != nil && !wire.IsPiece(stray) && from/step >= int(lost) {
				t.Fatalf("got %q with piece %d lost", got, lost)
			}
		}
		if string(joined) != string(message) {
			t.Fatalf("got %q", joined)
		}
	})
}

func TestWhatAnOutageHeldBackIsWithinTheRate(t *testing.T) {
	const rate = 100
	a := allowance{saves: 5 * time.Second}
	passed := func(at time.Duration) (n int) {
		for a.spend(1, rate, at) {
			n++
		}
		return n
	}
	if first, later, long := passed(0), passed(3*time.Second), passed(time.Hour); first != rate || later != 3*rate || long != 6*rate {
		t.Errorf("%d passed at first, %d after 3 s, and %d after an hour", first, later, long)
	}
}

func TestOneClientsJSONLeavesTimeForTheOthers(t *testing.T) {
	g := &group{limits: Limits{BytesPerSecond: 1 << 20}, parsed: map[string]*allowance{}}
	parsed := 0
	for range 100 {
		if g.mayParse("r.loud", maxControl) {
			parsed++
		}
	}
	if parsed < 2 || parsed > 50 || !g.mayParse("r.quiet", maxControl) {
		t.Errorf("%d of 100 large messages were parsed", parsed)
	}
}

func TestAClientThatOnlyAsksForRepairsGetsAFewTimesWhatWasSent(t *testing.T) {
	server := &Server{conn: unplugged()}
	s := &session{group: &group{server: server}, fund: repairFund{at: clock.Now()}}
	const tick = 1 << 20
	s.group.ticks.add(make([]byte, tick), defaultHistory)
	for range 1000 {
		s.repair(wire.Ticks, &s.group.ticks, 0)
	}
	if resent := len(server.conn.queue.letters); resent < 8 || resent > 24 { // time earns a little too
		t.Errorf("it was sent again %d times", resent)
	}
}

func TestALongTimeoutDoesNotExhaustAPeersPatience(t *testing.T) {
	p := &peer{conn: unplugged(), at: Endpoint{Patience: 15 * time.Second}, greeting: wire.Message{Kind: wire.Hello}}
	p.join(&wire.Message{Timeout: time.Hour.Milliseconds()})
	if p.beat(p.beatInterval()); p.ended != nil {
		t.Error(p.ended)
	}
}
