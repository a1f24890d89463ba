package host

import (
	"reflect"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// bench is a server that the test hands messages, and whose own it keeps.
type bench struct {
	*Server
	posted   []wire.Piece
	statuses []wire.Status
}

func (b *bench) Post(_ string, p wire.Piece) { b.posted = append(b.posted, p) }

func newBench() *bench {
	b := new(bench)
	b.Server = NewServer(Config{Name: "game", Timeout: time.Second, Log: func(wire.Status) {}, Wake: func() {}})
	b.conn = b
	return b
}

func (b *bench) say(g *Group, id string, data []byte) {
	g.receive(&nats.Msg{Subject: wire.UpSubject("game", g.Role, id), Data: data})
	b.Gather(func(s wire.Status) { b.statuses = append(b.statuses, s) })
}

func (b *bench) role() *Group {
	type event struct {
		Name  string
		Marks map[string][]float32
	}
	c, _ := codec.For(reflect.TypeFor[event]())
	topics := []wire.Topic{{Name: "event", Layout: c.Layout()}}
	return b.AddRole(GroupConfig{
		Role: "r", Writes: topics, Seats: 9, Limits: Limits{BatchBytes: 1 << 16, BytesPerSecond: 1 << 20},
		Count: func(wire.Body) (int, error) { return 1, nil }, Deliver: func(string, wire.Body) {},
	})
}

var hello = []byte(`{"kind":"hello","version":1,"session":1}`)

func sized(n int) func(*Draft) error {
	return func(d *Draft) error { d.Batch = append(d.Batch, make([]byte, n)...); return nil }
}

// FuzzServer requires that whatever a client sends, no batch counts twice.
func FuzzServer(f *testing.F) {
	batch := wire.OpenSection(wire.Header{Stream: wire.Up, Session: 1, Seq: 1}.Append(nil), wire.Section{Count: 1})
	f.Add(batch)
	f.Add(wire.Piece{ID: wire.BatchID(wire.Up, 1, 1), Size: int64(len(batch)), Data: batch}.Append(nil))
	for _, kind := range []wire.Kind{wire.Hello, wire.Probe, wire.Ping, wire.Bye, wire.Logout} {
		f.Add((&wire.Message{Kind: kind, Version: 1, Session: 1, Repair: true, TicksBytes: 40, Late: true}).Encode())
	}
	f.Add([]byte(`{"kind":"batch","session":1,"seq":1,"events":{"event":[{"Name":"a","Marks":{"b":[1]}}]}}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		b, delivered := newBench(), 0
		g := b.role()
		g.Deliver = func(string, wire.Body) { delivered++ }
		for _, data := range [][]byte{hello, message, message} {
			b.say(g, "a", data)
			if err := g.Tick(0, 0, sized(100)); err != nil || delivered > 1 {
				t.Fatalf("got %v, and %d batches", err, delivered)
			}
			g.sweep()
		}
	})
}

func TestOneClientsJSONLeavesTimeForTheOthers(t *testing.T) {
	g, parsed := newBench().role(), 0
	for range 100 {
		if g.mayParse("r.loud", wire.MaxControl) {
			parsed++
		}
	}
	if parsed < 2 || parsed > 50 || !g.mayParse("r.quiet", wire.MaxControl) {
		t.Errorf("%d of 100 large messages were parsed", parsed)
	}
}

func TestAClientThatOnlyAsksForRepairsGetsAFewTimesWhatWasSent(t *testing.T) {
	b := newBench()
	g := b.role()
	b.say(g, "a", hello)
	_ = g.Tick(0, 0, sized(1<<20))
	b.posted = nil
	for range 1000 {
		g.sessions["r.a"].repair(&g.ticks, 0, 0)
	}
	if resent := len(b.posted); resent < 8 || resent > 24 { // time earns a little too
		t.Errorf("it was sent again %d times", resent)
	}
}

func TestALargeTickIsKeptWhileItsPiecesArriveAndIsFinishedNotRestarted(t *testing.T) {
	b := newBench()
	g := b.role()
	b.say(g, "a", hello)
	_ = g.Tick(0, 0, sized(1<<20))
	b.say(g, "a", (&wire.Message{Kind: wire.Ping, Session: 1, TicksBytes: 1000}).Encode())
	for range 3000 {
		_ = g.Tick(0, 0, sized(0))
	}
	b.posted = nil
	b.say(g, "a", (&wire.Message{Kind: wire.Ping, Session: 1, TicksBytes: 5000, Repair: true}).Encode())
	if first := b.posted[0]; first.ID != wire.BatchID(wire.Ticks, b.run, 1) || first.From != 5000 {
		t.Errorf("the repair starts with %.80q, from %d", first.Data, first.From)
	}
}

func TestASilentUnitKeepsItsTicksForAWhileAndThenHasThemCounted(t *testing.T) {
	b := newBench()
	u := b.AddUnit(GroupConfig{ID: "u", Limits: Limits{BatchBytes: 99}, Count: func(wire.Body) (int, error) { return 0, nil }})
	u.Changed = func(bool) {}
	silence := func(timeouts int) {
		for range timeouts*BeatsPerTimeout + 1 {
			_, _ = u.Tick(Anyone, 0, 0, sized(0))
			u.sweep()
		}
	}
	b.say(u.Group, "u", hello)
	if silence(2); u.Present() || u.Owed() != 41 {
		t.Fatalf("after a silence it is present: %v, and owes %d", u.Present(), u.Owed())
	}
	if b.say(u.Group, "u", wire.Header{Stream: wire.Up, Session: 1, Seq: 1}.Append(nil)); !u.Present() || u.Owed() != 40 {
		t.Fatalf("after an answer it is present: %v, and owes %d", u.Present(), u.Owed())
	}
	silence(patientTimeouts)
	b.say(u.Group, "u", []byte(`{"kind":"ping","session":1}`))
	var changes []string
	for _, s := range b.statuses {
		changes = append(changes, s.Change)
	}
	last, _ := wire.Decode(b.posted[len(b.posted)-1].Data)
	if want := []string{wire.Joined, wire.Lost, wire.Joined, wire.Lost, wire.Gap}; !reflect.DeepEqual(changes, want) ||
		b.statuses[4].Count != 281 || u.TakeLost() != 281 || last.Kind != wire.Unknown {
		t.Errorf("got %v, and it was told %q", b.statuses, last.Kind)
	}
}
