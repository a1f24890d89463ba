package remote

// This file is what the server does with the messages of a peer that has joined.
// All of it runs under the group's lock.

import (
	"fmt"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// session is one peer, from its hello until it leaves or is lost. Its group's lock guards it.
type session struct {
	group   *group
	id      uint64
	name    string // such as "players.alice"
	subject string
	welcome []byte
	silence int // beats

	ticksTaken uint64
	private    history
	draft      []byte // the private batch of the frame in progress
	drafting   *port  // the topic of the draft's last section
	draftFrom  int    // where that section's data starts
	pieces     wire.Assembler
	accepted   uint64 // the last sequence number of its own stream that was dealt with
	queued     atomic.Int64

	events, bytes, chatter, repairs, complaints allowance
	fund                                        repairFund
}

func (s *session) handle(m *wire.Message, size int) {
	g := s.group
	switch {
	case m.Kind == wire.Batch:
		if s.due(m.Seq) {
			body, err := wire.FromJSON(m, g.writes, g.limits.BatchBytes)
			s.take(m.Frame, message{body: body}, size, err)
		}
	case m.Kind == wire.Bye:
		g.end(s, Left, "")
	case !s.chatter.spend(1, chatterPerSecond, clock.Now()):
	case m.Kind == wire.Ping:
		s.ticksTaken = min(m.Ticks, g.ticks.last)
		s.private.forget(m.Private)
		if m.Repair && s.repairs.spend(1, repairsPerSecond, clock.Now()) {
			s.repair(wire.Ticks, &g.ticks, m.Ticks)
			s.repair(wire.Private, &s.private, m.Private)
		}
		s.pong(m.Up)
	default:
		s.refuse(0, fmt.Errorf("%.40q is not a kind of message that a server takes", m.Kind))
	}
}

// pong says how far each stream has got. Once the server is closing, it is a goodbye.
func (s *session) pong(expected uint64) {
	g := s.group
	m := wire.Message{Kind: wire.Pong, Session: s.id, Ticks: g.ticks.last, Private: s.private.last, Up: s.accepted, Expected: expected}
	if g.closing {
		m.Kind = wire.Bye
	}
	g.server.conn.tell(s.subject, m)
}

// repair sends again what follows taken, or reports that it is gone.
func (s *session) repair(stream wire.Stream, h *history, taken uint64) {
	g := s.group
	if taken >= h.forgotten() {
		if s.fund.open(g.ticks.total+s.private.total, clock.Now()) {
			s.fund.bytes -= float64(h.resend(g.server.conn, s.subject, taken))
		}
		return
	}
	g.resync = true
	g.server.conn.tell(s.subject, wire.Message{Kind: wire.Skip, Session: s.id, Stream: stream, Seq: h.last})
	if s.complaints.spend(1, refusalsPerSecond, clock.Now()) {
		g.server.report(Status{Peer: s.name, Change: Gap, Count: h.last - taken, Detail: "it fell further behind than the server keeps batches"})
	}
}

// due reports whether a batch is the next of the peer's stream, and has room. One
// that is not is ignored: a repeat has been dealt with, and the rest will come again.
func (s *session) due(seq uint64) bool {
	if seq > s.accepted+1 && s.repairs.spend(1, repairsPerSecond, clock.Now()) {
		s.pong(seq)
	}
	return seq == s.accepted+1 && s.queued.Load() < maxWaiting
}

// take accepts or refuses the next batch. Either way it is never taken again.
func (s *session) take(frame uint64, m message, size int, err error) {
	g := s.group
	s.accepted++
	if err == nil {
		err = s.vet(m.body, size)
	}
	if g.unit != nil {
		err = g.unit.answer(s, frame, m, err)
	} else if err == nil && len(m.body) > 0 {
		s.queued.Add(int64(len(m.body)))
		g.server.arrive(arrival{from: s, body: m.body})
	}
	if err != nil {
		s.refuse(s.accepted, err)
	}
}

func (s *session) vet(body wire.Body, size int) error {
	limits, now := s.group.limits, clock.Now()
	if size > limits.BatchBytes {
		return fmt.Errorf("its batch of %d bytes is over the limit of %d", size, limits.BatchBytes)
	}
	if !s.bytes.spend(size, limits.BytesPerSecond, now) {
		return fmt.Errorf("it sends more than the limit of %d bytes a second", limits.BytesPerSecond)
	}
	events, err := s.group.up.count(body)
	if err != nil {
		return err
	}
	if rate := limits.EventsPerSecond; rate > 0 && events > rate || !s.events.spend(max(events, 1), rate, now) {
		return fmt.Errorf("it sends more than the limit of %d events a second", rate)
	}
	if s.group.unit != nil {
		return nil // damaged values fail its stage, as it could anyway
	}
	return s.group.up.rehearse(body)
}

// refuse tells the peer of each refused batch, and the server's stages of the first few a second.
func (s *session) refuse(seq uint64, why error) {
	server, reason := s.group.server, abridge(why.Error())
	reported := s.complaints.spend(1, refusalsPerSecond, clock.Now())
	if reported || seq > 0 {
		server.conn.tell(s.subject, wire.Message{Kind: wire.Refusal, Session: s.id, Seq: seq, Reason: reason})
	}
	if reported {
		server.report(Status{Peer: s.name, Change: Refused, Detail: reason})
	}
}
