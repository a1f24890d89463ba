package remote

// This file is the server's side of the protocol. All of it runs on the group's
// goroutine, under the group's lock, and trusts nothing but the subject.

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

const (
	maxControl         = 1 << 20 // bytes in a message that may be a hello
	chatterPerSecond   = 2000    // control messages from one peer
	repairsPerSecond   = 20
	refusalsPerSecond  = 10 // that are reported, for one peer
	strangersPerSecond = 2000
	maxWaiting         = 1 << 20 // bytes of one client's that wait for a frame
)

func (g *group) receive(msg *nats.Msg) {
	name := msg.Subject[len("framerail.")+len(g.server.config.Name)+len(".up."):]
	if wire.IsBinary(msg.Data) {
		header, body, err := wire.Parse(msg.Data)
		g.mu.Lock()
		defer g.mu.Unlock()
		if s := g.session(name, header.Session); s != nil && s.due(header.Seq) {
			s.take(header.Frame, body, len(msg.Data), err)
		}
		return
	}
	var m *wire.Message
	err := fmt.Errorf("its message of %d bytes is too large", len(msg.Data))
	if len(msg.Data) <= max(maxControl, g.limits.BatchBytes) {
		m, err = wire.Decode(msg.Data)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err != nil:
		if s := g.sessions[name]; s != nil {
			s.refuse(0, err)
		} else {
			g.deny(name, 0, err)
		}
	case m.Kind == wire.Hello || m.Kind == wire.Probe:
		g.greet(name, m)
	default:
		if s := g.session(name, m.Session); s != nil {
			s.handle(m, len(msg.Data))
		}
	}
}

func (g *group) subjectOf(name string) string {
	return wire.ToSubject(g.server.config.Name, g.role, name[len(g.role)+1:])
}

// session returns the live session with that name and number, or tells the peer that there is none.
func (g *group) session(name string, id uint64) *session {
	s := g.sessions[name]
	if s != nil && s.id == id {
		s.silence = 0
		return s
	}
	if g.strangers.spend(1, strangersPerSecond, clock.Now()) {
		answer := wire.Message{Kind: wire.Unknown, Session: id}
		if s != nil {
			answer.Kind, answer.Reason = wire.Denial, "another process has joined under its name"
		}
		g.server.conn.tell(g.subjectOf(name), answer)
	}
	return nil
}

func (g *group) deny(name string, id uint64, why error) {
	const weight = strangersPerSecond / 100 // each is an event too
	if g.strangers.spend(weight, strangersPerSecond, clock.Now()) {
		g.server.conn.tell(g.subjectOf(name), wire.Message{Kind: wire.Denial, Session: id, Reason: why.Error()})
		g.server.report(Status{Peer: name, Change: Refused, Detail: why.Error()})
	}
}

func (g *group) greet(name string, hello *wire.Message) {
	server, old := g.server, g.sessions[name]
	earlier := cmp.Or(old, g.departed[name])
	if g.closing || earlier != nil && !earlier.chatter.spend(chatterPerSecond/20, chatterPerSecond, clock.Now()) {
		return
	}
	if old != nil && old.id == hello.Session {
		server.conn.post(old.subject, old.welcome) // the first was lost
		return
	}
	if err := g.checkHello(name, hello); err != nil {
		g.deny(name, hello.Session, err)
		return
	}
	welcome := wire.Message{
		Kind: wire.Welcome, Version: wire.Version, Session: hello.Session, Run: server.run, Rate: server.world.Rate,
		Timeout: server.config.Timeout.Milliseconds(), MaxBytes: g.limits.BatchBytes,
	}
	if g.unit != nil {
		g.unit.brief(&welcome)
	}
	if hello.Kind == wire.Probe {
		server.conn.tell(g.subjectOf(name), welcome)
		return
	}
	welcome.Ticks, welcome.Reads, welcome.Writes = g.ticks.last, g.reads, g.writes
	s := &session{group: g, id: hello.Session, name: name, subject: g.subjectOf(name), welcome: welcome.Encode(), ticksTaken: g.ticks.last}
	if earlier != nil {
		s.events, s.bytes, s.chatter = earlier.events, earlier.bytes, earlier.chatter
	}
	if old != nil {
		g.end(old, Lost, "a new process joined under its name")
	}
	g.sessions[name], g.resync = s, true
	server.conn.post(s.subject, s.welcome)
	joined := Status{Peer: name, Change: Joined}
	if g.unit != nil {
		joined.Count, g.unsent = g.unsent, 0
	}
	server.report(joined)
}

func (g *group) checkHello(name string, hello *wire.Message) error {
	switch err := wire.CheckName("id", name[len(g.role)+1:]); {
	case hello.Version != wire.Version:
		return fmt.Errorf("it speaks version %d of the protocol, and the server version %d; build both with one release of Framerail", hello.Version, wire.Version)
	case err != nil:
		return err
	case hello.Session == 0 || hello.Session > wire.MaxSession:
		return errors.New("its session must be a random number from 1 to 2^53-1")
	case hello.Kind == wire.Probe:
		return nil
	case g.sessions[name] == nil && len(g.sessions) >= g.seats:
		return fmt.Errorf("all %d seats of the role %q are taken", g.seats, g.role)
	}
	if _, err := wire.Match(g.reads, hello.Reads, "read", g.json); err != nil {
		return err
	}
	if _, err := wire.Match(g.writes, hello.Writes, "write", g.json); err != nil {
		return err
	}
	if g.unit == nil {
		return nil
	}
	return errors.Join(lacking(g.reads, hello.Reads, "read"), lacking(g.writes, hello.Writes, "write"))
}

func lacking(ours, theirs []wire.Topic, verb string) error {
	for _, t := range ours {
		if wire.Index(theirs, t.Name, t.Snapshot) < 0 {
			return fmt.Errorf("it does not %s the topic %s, as the server's copy of the stage does; build both from one source", verb, t.Name)
		}
	}
	return nil
}

func (s *session) handle(m *wire.Message, size int) {
	g := s.group
	switch {
	case m.Kind == wire.Batch:
		if s.due(m.Seq) {
			body, err := wire.FromJSON(m, g.writes, g.limits.BatchBytes)
			s.take(m.Frame, body, size, err)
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
		h.resend(g.server.conn, s.subject, taken)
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
func (s *session) take(frame uint64, body wire.Body, size int, err error) {
	g := s.group
	s.accepted++
	if err == nil {
		err = s.vet(body, size)
	}
	if g.unit != nil {
		err = g.unit.answer(s, frame, body, err)
	} else if err == nil && len(body) > 0 {
		s.queued.Add(int64(len(body)))
		g.server.arrive(arrival{from: s, body: body})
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
	return s.group.up.rehearse(body)
}

// refuse tells the peer of each refused batch, and the server's stages of the first few a second.
func (s *session) refuse(seq uint64, why error) {
	server := s.group.server
	reported := s.complaints.spend(1, refusalsPerSecond, clock.Now())
	if reported || seq > 0 {
		server.conn.tell(s.subject, wire.Message{Kind: wire.Refusal, Session: s.id, Seq: seq, Reason: why.Error()})
	}
	if reported {
		server.report(Status{Peer: s.name, Change: Refused, Detail: why.Error()})
	}
}
