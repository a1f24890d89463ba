package host

// This file finds the session that a message belongs to, or begins one. All of it
// runs on the group's goroutine, or for a unit on the connection's, and trusts nothing but the subject.

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

const (
	chatterPerSecond   = 2000 // control messages from one peer
	repairsPerSecond   = 50
	refusalsPerSecond  = 10 // that are reported, for one peer
	strangersPerSecond = 2000
	maxWaiting         = 1 << 20 // bytes of one client's that wait for a frame
)

// caller is what the server keeps for a name, whether or not it has joined.
type caller struct {
	parsed transport.Allowance // bytes of JSON
	pieces wire.Assembler      // of any message but its next batch, such as a large hello
}

// Batch is a batch that has arrived.
type Batch struct {
	Body    wire.Body
	message []byte // all of it, to be used again
}

func (g *Group) receive(msg *nats.Msg) {
	g.receiveFrom(msg.Subject[len("framerail.")+len(g.server.Name)+len(".up."):], msg.Data, false)
}

func (g *Group) receiveFrom(name string, data []byte, lent bool) {
	if piece, ok := wire.ParsePiece(data); ok {
		if data, lent = g.assemble(name, piece), false; data == nil {
			return
		}
	}
	if !wire.IsBinary(data) {
		g.receiveJSON(name, data)
		return
	}
	if lent {
		data = g.spare.Copy(data)
	}
	header, body, err := wire.Parse(data)
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.session(name, header.Session); s != nil && s.due(header.Seq) {
		s.take(header.Frame, Batch{body, data}, len(data), err)
	}
}

func (g *Group) caller(name string) *caller {
	if g.callers[name] == nil {
		g.callers[name] = new(caller)
	}
	return g.callers[name]
}

// assemble returns the message that a piece ends, or nil.
func (g *Group) assemble(name string, piece wire.Piece) []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	s, limit := g.sessions[name], wire.MaxControl
	if s != nil {
		s.busy, limit = true, max(limit, g.Limits.BatchBytes)
		if piece.ID == s.nextID() {
			if s.heard(); piece.From > int64(s.pieces.Has(piece.ID)) {
				s.askAgain(s.accepted + 1)
			}
			joined, err := s.pieces.Add(piece, limit, &g.spare)
			if err != nil {
				s.take(0, Batch{}, 0, err)
			}
			return joined
		}
		s.silence = 0
	} else if piece.From == 0 && !g.strangers.Spend(1+int(min(piece.Size, wire.MaxControl)>>15), strangersPerSecond, clock.Now()) {
		return nil // which bounds the memory that strangers can claim
	}
	c := g.caller(name)
	c.parsed.Spend(0, g.parseRate(), clock.Now()) // it is still calling
	joined, err := c.pieces.Add(piece, limit, &g.spare)
	if err != nil {
		g.reject(name, err)
	}
	return joined
}

// reject answers a message that cannot be read.
func (g *Group) reject(name string, why error) {
	if s := g.sessions[name]; s != nil {
		s.refuse(0, why)
	} else {
		g.deny(name, 0, why)
	}
}

func (g *Group) receiveJSON(name string, data []byte) {
	if !g.mayParse(name, len(data)) {
		return
	}
	var m *wire.Message
	var err error
	if limit := max(wire.MaxControl, g.Limits.BatchBytes); len(data) > limit {
		err = fmt.Errorf("its message of %d bytes is over the limit of %d", len(data), limit)
	} else {
		m, err = wire.Decode(data) // without the lock, which frames need
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err != nil:
		g.reject(name, err)
	case m.Kind == wire.Hello || m.Kind == wire.Probe:
		g.greet(name, m)
	case m.Kind == wire.Logout:
		if s := g.sessions[name]; s != nil {
			g.end(s, wire.Lost, wire.Abridge(m.Reason))
		}
	default:
		if s := g.session(name, m.Session); s != nil {
			s.handle(m, len(data))
		}
	}
}

// mayParse keeps one client's JSON, which is slow to parse, from starving the
// rest of its role. What it turns down is as good as lost, and is repaired.
func (g *Group) mayParse(name string, size int) bool {
	if g.unit != nil {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.caller(name).parsed.Spend(size, g.parseRate(), clock.Now())
}

func (g *Group) parseRate() int {
	return wire.MaxControl + min(g.Limits.BytesPerSecond, math.MaxInt-wire.MaxControl)
}

func (g *Group) subjectOf(name string) string {
	return wire.ToSubject(g.server.Name, g.Role, name[len(g.Role)+1:])
}

// session returns the live session with that name and number, or tells the peer that there is none.
func (g *Group) session(name string, id uint64) *session {
	s := g.sessions[name]
	if s != nil && s.id == id {
		s.heard()
		return s
	}
	if g.strangers.Spend(1, strangersPerSecond, clock.Now()) {
		answer := wire.Message{Kind: wire.Unknown, Session: id, Run: g.server.run}
		if s != nil {
			answer.Kind, answer.Reason = wire.Denial, "another process has joined under its name"
		}
		transport.Tell(g.server.conn, g.subjectOf(name), answer)
	}
	return nil
}

func (g *Group) deny(name string, id uint64, why error) {
	const weight = strangersPerSecond / 100 // each is an event too
	if g.strangers.Spend(weight, strangersPerSecond, clock.Now()) {
		reason := wire.Abridge(why.Error())
		transport.Tell(g.server.conn, g.subjectOf(name), wire.Message{Kind: wire.Denial, Session: id, Reason: reason})
		g.server.Report(wire.Status{Peer: name, Change: wire.Refused, Detail: reason})
	}
}

func (g *Group) greet(name string, hello *wire.Message) {
	server, old := g.server, g.sessions[name]
	earlier := cmp.Or(old, g.departed[name])
	if g.closing || earlier != nil && !earlier.chatter.Spend(chatterPerSecond/20, chatterPerSecond, clock.Now()) {
		return
	}
	if old != nil && old.id == hello.Session {
		old.heard()
		server.conn.Post(old.subject, old.welcome) // the first was lost, or is slow
		return
	}
	if err := g.checkHello(name, hello); err != nil {
		g.deny(name, hello.Session, err)
		return
	}
	welcome := wire.Message{
		Kind: wire.Welcome, Version: wire.Version, Session: hello.Session, Run: server.run, Rate: server.Rate,
		Timeout: server.Timeout.Milliseconds(), MaxBytes: g.Limits.BatchBytes, JSON: g.JSON,
	}
	if g.unit != nil {
		welcome.Seed, welcome.Terms = server.Seed, g.unit.Terms
	}
	if hello.Kind == wire.Probe {
		transport.Tell(server.conn, g.subjectOf(name), welcome)
		return
	}
	if old != nil {
		g.end(old, wire.Lost, "a new process joined under its name")
	}
	welcome.Ticks, welcome.Reads, welcome.Writes = g.ticks.Last, g.Reads, g.Writes
	s := g.newSession(name, &welcome, earlier)
	g.sessions[name], g.resync = s, true
	joined := wire.Status{Peer: name, Change: wire.Joined}
	if g.unit != nil {
		joined.Count = g.unit.joined()
	}
	server.Report(joined)
	server.conn.Post(s.subject, s.welcome) // last, so that frames know of a peer once it knows that it has joined
}

func (g *Group) checkHello(name string, hello *wire.Message) error {
	switch err := wire.CheckName("id", name[len(g.Role)+1:]); {
	case hello.Version != wire.Version:
		return fmt.Errorf("it speaks version %d of the protocol, and the server version %d; build both with one release of Framerail", hello.Version, wire.Version)
	case err != nil:
		return err
	case hello.Session == 0 || hello.Session > wire.MaxSession:
		return errors.New("its session must be a random number from 1 to 2^53-1")
	case hello.Kind == wire.Probe:
		return nil
	case g.sessions[name] == nil && len(g.sessions) >= g.Seats:
		return fmt.Errorf("all %d seats of the role %q are taken", g.Seats, g.Role)
	}
	if err := wire.Match(g.Reads, hello.Reads, "read", g.JSON); err != nil {
		return err
	}
	if err := wire.Match(g.Writes, hello.Writes, "write", g.JSON); err != nil {
		return err
	}
	if g.unit == nil {
		return nil
	}
	return errors.Join(lacking(g.Reads, hello.Reads, "read"), lacking(g.Writes[g.unit.Optional:], hello.Writes, "write"))
}

func lacking(ours, theirs []wire.Topic, verb string) error {
	for _, t := range ours {
		if wire.Index(theirs, t.Name, t.Snapshot) < 0 {
			return fmt.Errorf("it does not %s the topic %s, as the server's copy of the stage does; build both from one source", verb, t.Name)
		}
	}
	return nil
}
