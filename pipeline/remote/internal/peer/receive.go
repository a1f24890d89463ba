package peer

// This file is what a peer does with each message. All of it runs under the peer's lock.

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// inStream is one of the server's streams.
type inStream struct {
	stream  wire.Stream
	session uint64
	taken   uint64
	pieces  wire.Assembler // of the next batch

	early      map[uint64]Delivery // what came after a hole, so that a repair need not outrun the stream
	earlyBytes int
}

func (s *inStream) nextID() uint64 { return wire.BatchID(s.stream, s.session, s.taken+1) }
func (s *inStream) partial() int   { return s.pieces.Has(s.nextID()) }

// turn spaces the repairs of one direction.
type turn struct {
	stamp uint64
	at    time.Duration
}

// take reports whether the last repair is over. ponged is 0 if the server returns no stamps.
func (t *turn) take(ponged uint64, now time.Duration) bool {
	const pause = 20 * time.Millisecond
	if now-t.at < pause || ponged != 0 && ponged < t.stamp {
		return false
	}
	t.at = now
	return true
}

// receiveAll takes a message and those that wait behind it, for one wake-up of the reader.
func (p *Peer) receiveAll(first *nats.Msg) {
	p.receive(first.Data, false)
	for waiting := len(p.messages); waiting > 0 && p.ended == nil; waiting-- {
		p.receive((<-p.messages).Data, false)
	}
}

func (p *Peer) receive(data []byte, lent bool) {
	if piece, ok := wire.ParsePiece(data); ok {
		if data, lent = p.assemble(piece), false; data == nil {
			return
		}
	}
	if wire.IsBinary(data) {
		if header, _, err := wire.Parse(data); err == nil && p.expects(header) {
			if lent {
				data = p.spare.Copy(data)
			}
			p.receiveBatch(Delivery{Header: header, Body: data[wire.HeaderSize:], message: data})
		}
		return
	}
	switch m, err := wire.Decode(data); {
	case err != nil:
		p.Log.Warn("a message from the server was ignored", "error", err)
	case m.Kind == wire.Batch:
		p.receiveJSON(m)
	case m.Session == p.greeting.Session, m.Kind == wire.Denial && m.Session == 0 && p.welcome == nil: // it could not read the hello
		p.silence = 0
		p.receiveControl(m)
		transport.Signal(p.changed)
	}
}

func (p *Peer) assemble(piece wire.Piece) []byte {
	p.silence = 0
	into := &p.pieces
	for i := range p.streams {
		if s := &p.streams[i]; piece.ID == s.nextID() {
			if into = &s.pieces; piece.From > int64(s.partial()) {
				p.askForRepair()
			}
		}
	}
	joined, _ := into.Add(piece, wire.MaxBatch, &p.spare) // no server sends more
	return joined
}

func (p *Peer) receiveJSON(m *wire.Message) {
	header := wire.Header{Stream: m.Stream, Session: m.Session, Seq: m.Seq, Frame: m.Frame}
	if !p.expects(header) {
		return
	}
	body, err := wire.FromJSON(m, p.welcome.Reads, wire.MaxBatch)
	if err != nil {
		p.end(fmt.Errorf("remote: batch %d from server %q is damaged: %w", m.Seq, p.Server, err))
		return
	}
	p.receiveBatch(Delivery{Header: header, Body: body})
}

func (p *Peer) receiveControl(m *wire.Message) {
	switch {
	case p.run != 0 && m.Run != 0 && m.Run != p.run:
		p.end(fmt.Errorf("remote: %w: %q was started again, and this unit's state belongs to its last run; start the unit again too", transport.ErrNoServer, p.Server))
	case m.Kind == wire.Denial:
		p.refused(m.Reason)
	case m.Kind == wire.Welcome && p.welcome == nil:
		p.join(m)
	case !p.joined():
	case m.Kind == wire.Pong || m.Kind == wire.Bye:
		p.reconcile(m)
	case m.Kind == wire.Refusal && !p.full():
		p.report(wire.Refused, 0, wire.Abridge(m.Reason))
	case p.Role == wire.Units && (m.Kind == wire.Unknown || m.Kind == wire.Skip):
		p.refused("it was away for so long that ticks or results are lost; start the unit again")
	case m.Kind == wire.Skip && m.Stream <= wire.Private && m.Seq > p.streams[m.Stream].taken:
		s := &p.streams[m.Stream]
		p.report(wire.Gap, m.Seq-s.taken, "this process fell further behind than the server keeps batches")
		*s = inStream{stream: s.stream, session: s.session, taken: m.Seq}
	case m.Kind == wire.Unknown:
		detail, unconfirmed := "it has ended the session", uint64(p.sent.Len())
		if unconfirmed > 0 {
			detail += "; the count is of batches that it may not have had"
		}
		p.report(wire.Lost, unconfirmed, detail)
		p.beginSession()
	}
}

// refused ends the peer. A unit runs none of its queue, since the results would go nowhere.
func (p *Peer) refused(reason string) {
	if p.Role == wire.Units {
		p.queue, p.queueBytes = nil, 0
	}
	p.end(fmt.Errorf("remote: server %q %w %q: %s", p.Server, transport.ErrRefused, p.config.Name, wire.Abridge(reason)))
}

func (p *Peer) joined() bool { return p.welcome != nil && p.greeting.Kind == wire.Hello }

// full reports whether frames have fallen so far behind that batches must wait at the server.
func (p *Peer) full() bool {
	return len(p.queue) >= transport.DefaultHistory || p.queueBytes >= transport.MaxHistoryBytes
}

func (p *Peer) join(welcome *wire.Message) {
	if p.greeting.Kind == wire.Probe {
		p.welcome, p.run = welcome, welcome.Run
		return
	}
	// The server has compared the layouts, so names are enough. Only our own are trusted for JSON.
	p.inbound, p.outbound = make([]int, len(welcome.Reads)), nil
	for i := range welcome.Reads {
		t := &welcome.Reads[i]
		if t.Layout, p.inbound[i] = nil, wire.Index(p.greeting.Reads, t.Name, t.Snapshot); p.inbound[i] >= 0 {
			t.Layout = p.greeting.Reads[p.inbound[i]].Layout
		}
	}
	for _, t := range p.greeting.Writes {
		p.outbound = append(p.outbound, wire.Index(welcome.Writes, t.Name, t.Snapshot))
	}
	if slices.Contains(p.outbound, -1) {
		p.end(errors.New("remote: the server's welcome lacks a topic that it accepted"))
		return
	}
	for ours, theirs := range p.outbound {
		welcome.Writes[theirs] = p.greeting.Writes[ours]
	}
	p.streams = [2]inStream{{stream: wire.Ticks, session: welcome.Run, taken: welcome.Ticks}, {stream: wire.Private, session: p.greeting.Session}}
	p.welcome, p.lost, p.lag = welcome, false, lag{}
	p.report(wire.Joined, 0, "")
	p.reportUnsent()
	p.ping(false) // from its pong on, repairs go by stamps
}

func (p *Peer) reportUnsent() {
	if p.unsent > 0 {
		p.report(wire.Gap, p.unsent, "batches from this process were discarded while the server could not take them")
		p.unsent = 0
	}
}

// expects reports whether a batch is of this session, and new.
func (p *Peer) expects(h wire.Header) bool {
	return p.joined() && h.Stream <= wire.Private && h.Session == p.streams[h.Stream].session && h.Seq > p.streams[h.Stream].taken
}

func (p *Peer) receiveBatch(d Delivery) {
	s := &p.streams[d.Stream]
	p.silence, d.Topics, d.arrived = 0, p.inbound, p.now()
	switch _, held := s.early[d.Seq]; {
	case p.full():
	case d.Seq == s.taken+1 && !held:
		p.enqueue(s, d)
		p.catchUp(s)
	default:
		if !held && len(s.early) < transport.DefaultHistory && s.earlyBytes < wire.MaxBatch {
			if s.early == nil {
				s.early = map[uint64]Delivery{}
			}
			s.early[d.Seq], s.earlyBytes = d, s.earlyBytes+len(d.Body)
		}
		if p.catchUp(s); d.Seq > s.taken {
			p.askForRepair()
		}
	}
}

func (p *Peer) enqueue(s *inStream, d Delivery) {
	s.taken++
	p.queue, p.queueBytes = append(p.queue, d), p.queueBytes+len(d.Body)
}

// catchUp queues the batches that came early, as far as the next hole.
func (p *Peer) catchUp(s *inStream) {
	for len(s.early) > 0 && !p.full() {
		d, ok := s.early[s.taken+1]
		if !ok {
			return
		}
		delete(s.early, d.Seq)
		s.earlyBytes -= len(d.Body)
		p.enqueue(s, d)
	}
}

func (p *Peer) askForRepair() {
	if !p.full() && p.repairing.take(p.ponged, p.now()) {
		p.repairing.stamp = p.ping(true)
	}
}

// reconcile compares a pong with what has arrived. Messages from one sender keep
// their order, so whatever was sent before it and is not here has been lost.
func (p *Peer) reconcile(pong *wire.Message) {
	if p.lost {
		p.lost = false
		p.report(wire.Joined, 0, "it answers again")
	}
	if pong.Stamp > p.ponged && pong.Stamp <= p.stamp {
		p.ponged, p.lag.link = pong.Stamp, p.now()-time.Duration(pong.Stamp)*time.Microsecond
	}
	p.confirm(pong)
	ticks, private := &p.streams[wire.Ticks], &p.streams[wire.Private]
	p.catchUp(ticks)
	p.catchUp(private)
	if pong.Ticks > ticks.taken || pong.Private > private.taken {
		p.askForRepair()
	} else if pong.Kind == wire.Bye {
		p.report(wire.Left, 0, "")
		p.tell(wire.Message{Kind: wire.Bye})
		p.end(ErrGoodbye)
	}
}
