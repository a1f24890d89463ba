package host

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// Limits is remote.Limits.
type Limits struct{ BatchBytes, EventsPerSecond, BytesPerSecond int }

// GroupConfig describes a role, or one unit.
type GroupConfig struct {
	Role, ID      string // a role's ID is "*"
	Reads, Writes []wire.Topic
	Limits        Limits
	Seats         int
	JSON          bool

	// Count returns how many events a batch has. Check, which may be nil, then makes
	// sure that Deliver will succeed. Both run on the group's goroutine.
	Count   func(wire.Body) (int, error)
	Check   func(wire.Body) error
	Deliver func(sender string, body wire.Body) // for a role, in a gather
}

// Group is the peers that share one stream of ticks: a role's clients, or one unit.
type Group struct {
	GroupConfig
	server      *Server
	unit        *Unit // nil for a role
	tickSubject string
	spare       wire.Spare

	mu        sync.Mutex
	sessions  map[string]*session // by name
	departed  map[string]*session // for a time-out longer, so that joining again buys no new allowance
	callers   map[string]*caller  // by name: those that have sent JSON or pieces lately
	ticks     transport.History
	draft     Draft
	resync    bool // the next tick carries every snapshot
	lingering int  // beats for which ticks are kept beyond the usual number
	closing   bool
	strangers transport.Allowance // messages from outside any session
	scratch   []byte
}

// AddRole adds a group of clients.
func (s *Server) AddRole(config GroupConfig) *Group {
	config.ID = "*"
	return s.add(config, wire.TickSubject(s.Name, config.Role))
}

func (s *Server) add(config GroupConfig, tickSubject string) *Group {
	g := &Group{
		GroupConfig: config, server: s, tickSubject: tickSubject, ticks: transport.History{Stream: wire.Ticks, Session: s.run},
		sessions: map[string]*session{}, departed: map[string]*session{}, callers: map[string]*caller{},
	}
	g.draft.group = g
	s.groups = append(s.groups, g)
	return g
}

// Name is the role's, or such as "units.physics".
func (g *Group) Name() string {
	if g.unit != nil {
		return g.Role + "." + g.ID
	}
	return g.Role
}

// Joined returns how many peers are there. Any goroutine may call it.
func (g *Group) Joined() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.unit != nil && !g.unit.Present() {
		return 0
	}
	return len(g.sessions)
}

// Draft is a tick that is being written.
type Draft struct {
	wire.Header
	Batch  []byte // append sections to it
	Resync bool   // someone lacks the snapshots, so send even those that have not changed

	group     *Group
	addressed []*session
}

// Address adds one value to a client's private batch, if the client is there.
func (d *Draft) Address(client string, topic int, appendValue func([]byte) ([]byte, error)) (err error) {
	s := d.group.sessions[client]
	if s == nil {
		return nil
	}
	if s.draft == nil {
		s.draft, s.draftTopic, d.addressed = s.private.Open(d.Header), -1, append(d.addressed, s)
	}
	if s.draftTopic != topic {
		s.draft = wire.OpenSection(s.draft, wire.Section{Topic: topic})
		s.draftTopic, s.draftFrom = topic, len(s.draft)
	}
	if s.draft, err = appendValue(s.draft); err == nil {
		wire.CountOneMore(s.draft, s.draftFrom)
	}
	return err
}

// Tick sends the batches that fill writes, unless nobody is there.
func (g *Group) Tick(frame uint64, delta time.Duration, fill func(*Draft) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.sessions) == 0 {
		return nil
	}
	keep := transport.DefaultHistory
	if g.lingering > 0 {
		keep = maxKept
	}
	return g.tick(wire.Header{Frame: frame, Delta: delta}, fill, keep)
}

// maxKept bounds a history whose batches are so small that their size would not.
const maxKept = 1 << 18

func (g *Group) tick(header wire.Header, fill func(*Draft) error, keep int) error {
	d := &g.draft
	d.Batch, d.Resync, d.Header = g.ticks.Open(header), g.resync, header
	err := fill(d)
	for _, s := range d.addressed {
		if err == nil {
			err = g.send(&s.private, s.subject, s.draft, keep)
		}
		s.draft = nil
	}
	if err == nil {
		err = g.send(&g.ticks, g.tickSubject, d.Batch, keep)
	}
	clear(d.addressed)
	d.Batch, d.addressed, g.resync = nil, d.addressed[:0], err != nil
	return err
}

func (g *Group) send(stream *transport.History, subject string, batch []byte, keep int) (err error) {
	if g.JSON {
		if g.scratch, err = wire.AppendJSON(g.scratch[:0], batch, g.Reads); err != nil {
			return fmt.Errorf("remote: %w", err)
		}
		batch, g.scratch = g.scratch, batch
	}
	if len(batch) > wire.MaxBatch {
		return fmt.Errorf("remote: a batch for %s takes %d bytes, but its limit is %d; send less in a tick", g.Name(), len(batch), wire.MaxBatch)
	}
	stream.Send(g.server.conn, subject, batch, keep)
	return nil
}

// sweep drops the silent, forgets the ticks that all the others have, and gives back spare memory.
func (g *Group) sweep() {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := g.ticks.Last
	for _, s := range g.sessions {
		if s.busy {
			s.pong(0)
		}
		s.private.Trim()
		taken = min(taken, s.ticksTaken)
		if s.silence++; s.silence <= BeatsPerTimeout {
			continue
		}
		if detail := fmt.Sprintf("it was silent for %v", g.server.Timeout); g.unit != nil {
			g.unit.fellSilent(s, detail)
		} else {
			g.end(s, wire.Lost, detail)
		}
	}
	if g.unit == nil { // a unit's are kept until it has answered them
		g.ticks.Forget(taken)
	}
	g.ticks.Trim()
	g.spare.Trim()
	g.lingering = max(g.lingering-1, 0)
	if cap(g.scratch) > transport.PieceSize {
		g.scratch = nil
	}
	now := clock.Now()
	maps.DeleteFunc(g.callers, func(_ string, c *caller) bool { return now-c.parsed.At > g.server.Timeout })
	maps.DeleteFunc(g.departed, func(_ string, s *session) bool { s.silence++; return s.silence > BeatsPerTimeout })
}

func (g *Group) end(s *session, change, detail string) {
	delete(g.sessions, s.name)
	g.departed[s.name], s.silence = s, 0
	s.private, s.pieces = transport.History{}, wire.Assembler{}
	status := wire.Status{Peer: s.name, Change: change, Detail: detail}
	if g.unit == nil || g.unit.left(&status) {
		g.server.Report(status)
	}
}

func (g *Group) sayGoodbye() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closing = true
	for _, s := range g.sessions {
		if g.server.Err() == nil {
			s.pong(0)
		}
	}
}

// dismiss ends the sessions that have outlasted the server.
func (g *Group) dismiss() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if clear(g.sessions); g.unit != nil {
		g.unit.left(new(wire.Status))
	}
}
