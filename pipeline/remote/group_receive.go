package remote

// This file finds the session that a message belongs to, or begins one. All of it
// runs on the group's goroutine, and trusts nothing but the subject.

import (
	"cmp"
	"errors"
	"fmt"
	"math"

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
	name, data := msg.Subject[len("framerail.")+len(g.server.config.Name)+len(".up."):], msg.Data
	var joined []byte
	if wire.IsPiece(data) {
		if joined = g.assemble(name, data); joined == nil {
			return
		}
		data = joined
	}
	if !wire.IsBinary(data) {
		g.receiveJSON(name, data)
		return
	}
	header, body, err := wire.Parse(data)
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.session(name, header.Session); s != nil && s.due(header.Seq) {
		s.take(header.Frame, message{body, joined}, len(data), err)
	}
}

// assemble returns the message that a piece ends, or nil.
func (g *group) assemble(name string, piece []byte) []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.sessions[name]
	if s == nil {
		return nil
	}
	s.silence = 0 // on a slow link, its pings wait behind the pieces
	joined, err := s.pieces.Add(piece, g.limits.BatchBytes, &g.spare)
	if err != nil {
		s.refuse(0, err)
	}
	return joined
}

func (g *group) receiveJSON(name string, data []byte) {
	if !g.mayParse(name, len(data)) {
		return
	}
	var m *wire.Message
	var err error
	if limit := max(maxControl, g.limits.BatchBytes); len(data) > limit {
		err = fmt.Errorf("its message of %d bytes is over the limit of %d", len(data), limit)
	} else {
		m, err = wire.Decode(data) // without the lock, which frames need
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
			s.handle(m, len(data))
		}
	}
}

// mayParse keeps one client's JSON, which is slow to parse, from starving the
// rest of its role. What it turns down is as good as lost, and is repaired.
func (g *group) mayParse(name string, size int) bool {
	if g.unit != nil {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.parsed[name] == nil {
		g.parsed[name] = new(allowance)
	}
	rate := maxControl + min(g.limits.BytesPerSecond, math.MaxInt-maxControl)
	return g.parsed[name].spend(size, rate, clock.Now())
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
		answer := wire.Message{Kind: wire.Unknown, Session: id, Run: g.server.run}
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
		reason := abridge(why.Error())
		g.server.conn.tell(g.subjectOf(name), wire.Message{Kind: wire.Denial, Session: id, Reason: reason})
		g.server.report(Status{Peer: name, Change: Refused, Detail: reason})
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
	s.events = allowance{at: clock.Now(), saves: server.config.Timeout}
	s.bytes, s.fund = s.events, repairFund{streamed: g.ticks.total, at: s.events.at}
	if earlier != nil {
		s.events, s.bytes, s.chatter = earlier.events, earlier.bytes, earlier.chatter
		s.fund.bytes = min(earlier.fund.bytes, 0)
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
	if err := wire.Match(g.reads, hello.Reads, "read", g.json); err != nil {
		return err
	}
	if err := wire.Match(g.writes, hello.Writes, "write", g.json); err != nil {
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
