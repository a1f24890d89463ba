package remote

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"unsafe"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// group is the peers that share one stream of ticks: a role's clients, or one unit.
type group struct {
	server        *Server
	role, id      string   // a role's id is "*"
	unit          *standIn // nil for a role
	down, up      ports
	reads, writes []wire.Topic
	tickSubject   string
	limits        Limits
	seats         int
	keep          int // batches, for repairs
	json          bool
	spare         wire.Spare

	mu        sync.Mutex
	sessions  map[string]*session // by name
	departed  map[string]*session // for a time-out longer, so that joining again buys no new allowance
	ticks     history
	resync    bool   // the next tick carries every snapshot
	unsent    uint64 // ticks that came while nobody was there
	closing   bool
	strangers allowance // messages from outside any session
	scratch   []byte
	addressed []*session
	parsed    map[string]*allowance // by name: the bytes of JSON that it has had parsed lately
}

func (g *group) name() string {
	if g.unit != nil {
		return g.role + "." + g.id
	}
	return g.role
}

func (g *group) declareReads(setup *stage.Setup) {
	for _, p := range g.down {
		p.tap = p.server.ReadIn(declaring(setup))
	}
}

// sendTick sends the group this Tick's events, and the snapshots that it lacks.
func (g *group) sendTick(f *stage.Frame) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sendTickLocked(f)
}

func (g *group) sendTickLocked(f *stage.Frame) (err error) {
	if len(g.sessions) == 0 {
		g.unsent++
		return nil
	}
	header := wire.Header{Stream: wire.Ticks, Session: g.server.run, Seq: g.ticks.last + 1, Frame: f.Number, Delta: f.Delta}
	batch := header.Append(g.ticks.blank())
	for i, p := range g.down {
		values := p.tap()
		if p.client.IsSnapshot() {
			if values.Count == 0 || p.sent == values.Frame+1 && !g.resync {
				continue
			}
			p.sent = values.Frame + 1
		}
		if p.envelope == private {
			err = g.address(i, values, header)
		} else {
			batch, err = p.appendSection(batch, i, values, f.Number)
		}
		if err != nil {
			break
		}
	}
	for _, s := range g.addressed {
		if err == nil {
			err = g.send(&s.private, s.subject, s.draft)
		}
		s.draft, s.drafting = nil, nil
	}
	clear(g.addressed)
	g.addressed = g.addressed[:0]
	if err == nil {
		err = g.send(&g.ticks, g.tickSubject, batch)
	}
	g.resync = err != nil
	return err
}

// address adds each of a private topic's events to its client's draft.
func (g *group) address(topic int, values core.Values, header wire.Header) (err error) {
	p := g.down[topic]
	for i := range uintptr(values.Count) {
		value := unsafe.Add(values.First, i*p.stride)
		s := g.sessions[*(*string)(value)]
		if s == nil {
			continue
		}
		if s.draft == nil {
			header.Stream, header.Session, header.Seq = wire.Private, s.id, s.private.last+1
			s.draft, g.addressed = header.Append(s.private.blank()), append(g.addressed, s)
		}
		if s.drafting != p {
			s.draft = wire.OpenSection(s.draft, wire.Section{Topic: topic})
			s.drafting, s.draftFrom = p, len(s.draft)
		}
		if s.draft, err = p.codec.Append(s.draft, unsafe.Add(value, p.offset), 1); err != nil {
			return fmt.Errorf("remote: topic %v: %w", p.client.Key(), err)
		}
		wire.CountOneMore(s.draft, s.draftFrom)
	}
	return nil
}

func (g *group) send(stream *history, subject string, batch []byte) (err error) {
	if g.json {
		if g.scratch, err = wire.AppendJSON(g.scratch[:0], batch, g.reads); err != nil {
			return fmt.Errorf("remote: %w", err)
		}
		batch, g.scratch = g.scratch, batch
	}
	if len(batch) > MaxBatch {
		return fmt.Errorf("remote: a batch for %s takes %d bytes, but its limit is %d; send less in a tick", g.name(), len(batch), MaxBatch)
	}
	g.server.conn.post(subject, batch)
	stream.add(batch, g.keep)
	return nil
}

// sweep drops the silent, forgets the ticks that all the others have, and gives back spare memory.
func (g *group) sweep() {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := g.ticks.last
	for _, s := range g.sessions {
		if s.silence++; s.silence > beatsPerTimeout {
			g.end(s, Lost, fmt.Sprintf("it was silent for %v", g.server.config.Timeout))
		} else {
			taken = min(taken, s.ticksTaken)
			s.private.trim()
		}
	}
	g.ticks.forget(taken)
	g.ticks.trim()
	g.spare.Trim()
	if cap(g.scratch) > pieceSize {
		g.scratch = nil
	}
	now := clock.Now()
	maps.DeleteFunc(g.parsed, func(_ string, a *allowance) bool { return now-a.at > g.server.config.Timeout })
	maps.DeleteFunc(g.departed, func(_ string, s *session) bool { s.silence++; return s.silence > beatsPerTimeout })
}

func (g *group) end(s *session, change Change, detail string) {
	delete(g.sessions, s.name)
	g.departed[s.name], s.silence = s, 0
	s.private, s.pieces = history{}, wire.Assembler{}
	if g.unit != nil {
		if owed := g.unit.left(); owed != "" && !g.closing {
			detail = strings.TrimPrefix(detail+"; "+owed, "; ")
		}
	}
	g.server.report(Status{Peer: s.name, Change: change, Detail: detail})
}

func (g *group) sayGoodbye() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closing = true
	for _, s := range g.sessions {
		s.pong(0)
	}
}
