package host

// This file is what the server does with the messages of a peer that has joined.
// All of it runs under the group's lock.

import (
	"fmt"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// session is one peer, from its hello until it leaves or is lost.
type session struct {
	group   *Group
	id      uint64
	name    string // such as "players.alice"
	subject string
	welcome wire.Piece

	silence int    // beats
	busy    bool   // batches or pieces have come since the last pong, and on a slow link its pings wait behind them
	stamp   uint64 // of its last ping
	late    bool

	ticksTaken uint64
	partial    int // bytes that it has of its next batches
	private    transport.History
	draft      []byte // the private batch of the frame in progress
	draftTopic int    // of the draft's last section
	draftFrom  int    // where that section's data starts

	accepted uint64         // the last sequence number of its own stream that was dealt with
	pieces   wire.Assembler // of the next
	queued   atomic.Int64   // bytes that wait for a frame

	events, bytes, chatter, repairs, reminders, complaints transport.Allowance
	fund                                                   repairFund
}

// newSession carries over the allowances of an earlier one, which may be nil.
func (g *Group) newSession(name string, welcome *wire.Message, earlier *session) *session {
	s := &session{
		group: g, id: welcome.Session, name: name, subject: g.subjectOf(name), welcome: transport.Whole(welcome.Encode()),
		ticksTaken: welcome.Ticks, private: transport.History{Stream: wire.Private, Session: welcome.Session},
	}
	s.events = transport.Allowance{At: clock.Now(), Saves: g.server.Timeout}
	s.bytes, s.fund = s.events, repairFund{streamed: g.ticks.Total, at: s.events.At}
	if earlier != nil {
		s.events, s.bytes, s.chatter = earlier.events, earlier.bytes, earlier.chatter
		s.fund.bytes = min(earlier.fund.bytes, 0)
	}
	return s
}

func (s *session) nextID() uint64 { return wire.BatchID(wire.Up, s.id, s.accepted+1) }

func (s *session) heard() {
	if s.silence = 0; s.group.unit != nil {
		s.group.unit.heard()
	}
}

func (s *session) handle(m *wire.Message, size int) {
	g := s.group
	switch {
	case m.Kind == wire.Batch:
		if s.due(m.Seq) {
			body, err := wire.FromJSON(m, g.Writes, g.Limits.BatchBytes)
			s.take(m.Frame, Batch{Body: body}, size, err)
		}
	case m.Kind == wire.Bye:
		g.end(s, wire.Left, "")
	case !s.chatter.Spend(1, chatterPerSecond, clock.Now()):
	case m.Kind == wire.Ping:
		s.pinged(m)
	default:
		s.refuse(0, fmt.Errorf("%.40q is not a kind of message that a server takes", m.Kind))
	}
}

func (s *session) pinged(m *wire.Message) {
	g, taken, partial := s.group, min(m.Ticks, s.group.ticks.Last), m.TicksBytes+m.PrivateBytes
	if partial > s.partial {
		// A large batch on a slow link outlasts the usual history, and would otherwise start over for ever.
		g.lingering = BeatsPerTimeout
	}
	if partial > s.partial || taken > s.ticksTaken {
		g.server.progress.Inc()
	}
	s.ticksTaken, s.partial, s.stamp = taken, partial, m.Stamp
	s.private.Forget(m.Private)
	if m.Repair && s.repairs.Spend(1, repairsPerSecond, clock.Now()) {
		s.repair(&g.ticks, m.Ticks, m.TicksBytes)
		s.repair(&s.private, m.Private, m.PrivateBytes)
	}
	if m.Late != s.late && s.complaints.Spend(1, refusalsPerSecond, clock.Now()) {
		status := wire.Status{Peer: s.name, Change: wire.CaughtUp}
		if s.late = m.Late; s.late {
			status.Change, status.Detail = wire.Late, "its link or its frames are slower than the ticks"
		}
		g.server.Report(status)
	}
	s.pong(m.Up)
}

// pong says how far each stream has got. Once the server is closing, it is a goodbye.
func (s *session) pong(expected uint64) {
	g := s.group
	m := wire.Message{
		Kind: wire.Pong, Session: s.id, Stamp: s.stamp, Ticks: g.ticks.Last, Private: s.private.Last,
		Up: s.accepted, UpBytes: s.pieces.Has(s.nextID()), Expected: expected,
	}
	if s.busy = false; g.closing {
		m.Kind = wire.Bye
	}
	transport.Tell(g.server.conn, s.subject, m)
}

// repair sends again what follows taken, or reports that it is gone.
func (s *session) repair(h *transport.History, taken uint64, has int) {
	g := s.group
	if taken >= h.Forgotten() {
		if g.unit != nil || s.fund.open(g.ticks.Total+s.private.Total, clock.Now()) {
			s.fund.bytes -= float64(h.Resend(g.server.conn, s.subject, taken, has))
		}
		return
	}
	if g.unit != nil {
		return // it has answered them since
	}
	g.resync = true
	transport.Tell(g.server.conn, s.subject, wire.Message{Kind: wire.Skip, Session: s.id, Stream: h.Stream, Seq: h.Last})
	if s.complaints.Spend(1, refusalsPerSecond, clock.Now()) {
		g.server.Report(wire.Status{Peer: s.name, Change: wire.Gap, Count: h.Last - taken, Detail: "it fell further behind than the server keeps batches"})
	}
}

// due reports whether a batch is the next of the peer's stream, and has room. One
// that is not is ignored: a repeat has been dealt with, and the rest will come again.
func (s *session) due(seq uint64) bool {
	if s.busy = true; seq > s.accepted+1 {
		s.askAgain(seq)
	}
	return seq == s.accepted+1 && s.queued.Load() < maxWaiting
}

// askAgain tells the peer at once that something before the end of a batch is missing.
func (s *session) askAgain(seq uint64) {
	const often = 20 // a second; the allowance for its own repairs is apart
	if s.reminders.Spend(1, often, clock.Now()) {
		s.pong(seq)
	}
}

// take accepts or refuses the next batch. Either way it is never taken again.
func (s *session) take(frame uint64, b Batch, size int, err error) {
	g := s.group
	s.accepted++
	if err == nil {
		err = s.vet(b.Body, size)
	}
	if g.unit != nil {
		err = g.unit.answer(Answer{Batch: b, Frame: frame, Refusal: err})
	} else if err == nil && len(b.Body) > 0 {
		s.queued.Add(int64(len(b.Body)))
		g.server.arrive(arrival{from: s, body: b.Body})
	}
	if err != nil {
		s.refuse(s.accepted, err)
	}
}

func (s *session) vet(body wire.Body, size int) error {
	g, now := s.group, clock.Now()
	if size > g.Limits.BatchBytes {
		return fmt.Errorf("its batch of %d bytes is over the limit of %d", size, g.Limits.BatchBytes)
	}
	if !s.bytes.Spend(size, g.Limits.BytesPerSecond, now) {
		return fmt.Errorf("it sends more than the limit of %d bytes a second", g.Limits.BytesPerSecond)
	}
	events, err := g.Count(body)
	if err != nil {
		return err
	}
	if rate := g.Limits.EventsPerSecond; rate > 0 && events > rate || !s.events.Spend(max(events, 1), rate, now) {
		return fmt.Errorf("it sends more than the limit of %d events a second", rate)
	}
	if g.Check == nil {
		return nil
	}
	return g.Check(body)
}

// refuse tells the peer of each refused batch, and the server's stages of the first few a second.
func (s *session) refuse(seq uint64, why error) {
	server, reason := s.group.server, wire.Abridge(why.Error())
	reported := s.complaints.Spend(1, refusalsPerSecond, clock.Now())
	if reported || seq > 0 {
		transport.Tell(server.conn, s.subject, wire.Message{Kind: wire.Refusal, Session: s.id, Seq: seq, Reason: reason})
	}
	if reported {
		server.Report(wire.Status{Peer: s.name, Change: wire.Refused, Detail: reason})
	}
}

// repairFund bounds what is sent again to one client, by what was sent in the first
// place. Otherwise one that only asks for repairs could crowd out the others' ticks.
type repairFund struct {
	bytes    float64 // it may go into debt by one repair
	streamed int64
	at       time.Duration
}

// open brings the fund up to date with the bytes ever sent to the client's streams, and reports whether it has any left.
func (f *repairFund) open(streamed int64, now time.Duration) bool {
	const perByte, perSecond = 8, 256 << 10
	earned := perByte*float64(streamed-f.streamed) + perSecond*(now-f.at).Seconds()
	f.bytes, f.streamed, f.at = min(f.bytes+earned, 2*transport.MaxHistoryBytes), streamed, now
	return f.bytes >= 0
}
