package peer

import (
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// wiretap keeps what a peer sends.
type wiretap struct {
	sent    []*wire.Message
	redials int
}

func (w *wiretap) Post(_ string, p wire.Piece) {
	if m, err := wire.Decode(p.Data); err == nil {
		w.sent = append(w.sent, m)
	}
}
func (w *wiretap) Received() int64 { return 0 }
func (w *wiretap) Redial()         { w.redials++ }
func (w *wiretap) Close()          {}

// joinedAs returns a peer in session 1 of run 1.
func joinedAs(role string, timeout time.Duration) (*Peer, *wiretap) {
	p, _ := New(transport.Config{Name: "game." + role + ".a", Patience: 15 * time.Second, Log: slog.New(slog.DiscardHandler)}, nil)
	tap := new(wiretap)
	p.conn, p.greeting = tap, wire.Message{Kind: wire.Hello, Session: 1}
	p.join(&wire.Message{Run: 1, Rate: 60, Timeout: timeout.Milliseconds(), MaxBytes: 1000})
	p.queue = nil
	return p, tap
}

func tick(seq uint64) []byte { return wire.Header{Session: 1, Seq: seq}.Append(nil) }

func control(m wire.Message) []byte { m.Session = 1; return m.Encode() }

// FuzzPeer requires that whatever a server sends, only ticks in sequence are queued.
func FuzzPeer(f *testing.F) {
	f.Add(tick(1))
	f.Add(tick(2))
	f.Add(wire.Piece{ID: 5, Size: wire.HeaderSize, Data: tick(1)}.Append(nil))
	f.Add([]byte(`{"kind":"batch","session":1,"seq":1,"events":{}}`))
	for _, kind := range []wire.Kind{wire.Welcome, wire.Pong, wire.Skip, wire.Bye, wire.Unknown, wire.Denial} {
		f.Add(control(wire.Message{Kind: kind, Seq: 4, Expected: 2, UpBytes: 3, Stamp: 1}))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, welcomed := range []bool{false, true} {
			p, _ := joinedAs("r", time.Second)
			_ = p.Send(0, func(batch []byte, _ []int) ([]byte, error) { return batch, nil })
			if !welcomed {
				p.welcome = nil
			}
			p.hear(message)
			p.hear(message)
			if ticks := slices.DeleteFunc(p.queue, func(d Delivery) bool { return !d.IsTick() }); len(ticks) > 1 || len(ticks) == 1 && ticks[0].Seq != 1 {
				t.Fatalf("queued %+v", ticks)
			}
		}
	})
}

func TestALongTimeoutDoesNotExhaustAPeersPatience(t *testing.T) {
	p, _ := joinedAs("r", time.Hour)
	if p.beat(p.beatInterval()); p.ended != nil {
		t.Error(p.ended)
	}
}

func TestOneRepairIsAskedForAtATimeAndEarlyTicksAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, tap := joinedAs("r", 5*time.Second)
		p.hear(control(wire.Message{Kind: wire.Pong, Stamp: p.stamp}))
		repairs := func() int {
			return len(slices.DeleteFunc(slices.Clone(tap.sent), func(m *wire.Message) bool { return !m.Repair }))
		}
		for seq := range uint64(50) {
			time.Sleep(100 * time.Millisecond)
			p.hear(tick(seq + 2))
		}
		if repairs() != 1 {
			t.Fatalf("it asked %d times before the first was answered", repairs())
		}
		if p.hear(control(wire.Message{Kind: wire.Pong, Stamp: p.stamp, Ticks: 51})); repairs() != 2 {
			t.Fatal("it did not ask again when the repair was lost")
		}
		if p.hear(tick(1)); len(p.queue) != 51 {
			t.Errorf("%d ticks are queued", len(p.queue))
		}
	})
}

func TestAUnitNeverCarriesOnAfterALoss(t *testing.T) {
	for _, kind := range []wire.Kind{wire.Unknown, wire.Skip} {
		p, _ := joinedAs(wire.Units, time.Second)
		p.hear(tick(1))
		p.hear(control(wire.Message{Kind: kind, Seq: 9}))
		if taken, ended := p.Take(nil, false); len(taken) > 0 || !errors.Is(ended, transport.ErrRefused) {
			t.Errorf("after %s, got %v and %v", kind, taken, ended)
		}
	}
}

// The link carries a pong and a tick in each beat, but takes half a beat longer each time.
func TestAClientThatFallsEverFurtherBehindIsToldAndThenStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, tap := joinedAs("r", 5*time.Second)
		var told []wire.Status
		for i := 0; tap.redials == 0 && i < 1000; i++ {
			time.Sleep(longestBeat)
			p.beat(longestBeat)
			p.hear(control(wire.Message{Kind: wire.Pong, Stamp: tap.sent[i/2].Stamp}))
			p.hear(tick(uint64(i + 1)))
			if taken, _ := p.Take(nil, false); len(taken) > 1 {
				told = append(told, taken[1].Status)
			}
		}
		if behind := p.lag.link; len(told) < 4 || len(told) > 5 || told[0].Change != wire.Late || !tap.sent[len(tap.sent)-1].Late || behind < 17*time.Second || behind > 23*time.Second {
			t.Errorf("it was told %v, and dialled again when %v behind", told, behind)
		}
	})
}

func (p *Peer) hear(message []byte) { p.receive(message, true) }
