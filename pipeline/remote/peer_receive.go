package remote

// This file is what a peer does with each message. All of it runs under the peer's lock.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// receiveAll takes a message and those that wait behind it, for one wake-up of the reader.
func (p *peer) receiveAll(first *nats.Msg) {
	p.receive(first.Data)
	for waiting := len(p.messages); waiting > 0 && p.ended == nil; waiting-- {
		p.receive((<-p.messages).Data)
	}
}

func (p *peer) receive(data []byte) {
	var joined []byte
	if wire.IsPiece(data) {
		p.silence = 0                                                          // on a slow link, the pongs wait behind the pieces
		if joined, _ = p.pieces.Add(data, MaxBatch, &p.spare); joined == nil { // no server sends more
			return
		}
		data = joined
	}
	if wire.IsBinary(data) {
		if header, body, err := wire.Parse(data); err == nil && p.joined() {
			p.receiveBatch(header, message{body, joined})
		}
		return
	}
	m, err := wire.Decode(data)
	if err != nil {
		p.log.Warn("a message from the server was ignored", "error", err)
		return
	}
	if m.Kind == wire.Batch && p.joined() {
		p.end(fmt.Errorf("remote: the role %q speaks JSON, which is for other languages; join a role without it", p.role))
	}
	if m.Session != p.greeting.Session {
		return
	}
	defer signal(p.changed)
	p.silence = 0
	switch {
	case p.run != 0 && m.Run != 0 && m.Run != p.run:
		p.end(fmt.Errorf("remote: %w: %q was started again, and this unit's state belongs to its last run; start the unit again too", ErrNoServer, p.server))
	case m.Kind == wire.Denial:
		p.end(fmt.Errorf("remote: server %q %w %q: %s", p.server, ErrRefused, p.at.Name, abridge(m.Reason)))
	case m.Kind == wire.Welcome && p.welcome == nil:
		p.join(m)
	case !p.joined():
	case m.Kind == wire.Pong || m.Kind == wire.Bye:
		p.reconcile(m)
	case m.Kind == wire.Refusal && !p.full():
		p.report(Refused, 0, abridge(m.Reason))
	case m.Kind == wire.Skip && m.Stream <= wire.Private && m.Seq > p.taken[m.Stream]:
		p.report(Gap, m.Seq-p.taken[m.Stream], "this process fell further behind than the server keeps batches")
		p.taken[m.Stream] = m.Seq
	case m.Kind == wire.Unknown:
		detail, unconfirmed := "it has ended the session", p.sent.last-p.sent.forgotten()
		if unconfirmed > 0 {
			detail += "; the count is of batches that it may not have had"
		}
		p.report(Lost, unconfirmed, detail)
		p.beginSession()
	}
}

func (p *peer) joined() bool { return p.welcome != nil && p.greeting.Kind == wire.Hello }

// full reports whether frames have fallen so far behind that batches must wait at the server.
func (p *peer) full() bool { return len(p.queue) >= defaultHistory || p.queueBytes >= maxHistoryBytes }

func (p *peer) join(welcome *wire.Message) {
	if p.greeting.Kind == wire.Probe {
		p.welcome, p.run = welcome, welcome.Run
		return
	}
	// The server has compared the layouts, so names are enough here.
	p.inbound, p.outbound = make(ports, len(welcome.Reads)), nil
	for i, t := range welcome.Reads {
		if ours := wire.Index(p.greeting.Reads, t.Name, t.Snapshot); ours >= 0 {
			p.inbound[i] = p.down[ours]
		}
	}
	for _, t := range p.greeting.Writes {
		p.outbound = append(p.outbound, wire.Index(welcome.Writes, t.Name, t.Snapshot))
	}
	if slices.Contains(p.outbound, -1) {
		p.end(errors.New("remote: the server's welcome lacks a topic that it accepted"))
		return
	}
	p.welcome, p.taken, p.lost = welcome, [2]uint64{welcome.Ticks, 0}, false
	p.report(Joined, 0, "")
	p.reportUnsent()
}

func (p *peer) reportUnsent() {
	if p.unsent > 0 {
		p.report(Gap, p.unsent, "batches from this process were discarded while the server could not take them")
		p.unsent = 0
	}
}

func (p *peer) receiveBatch(h wire.Header, m message) {
	if h.Stream == wire.Up || h.Session != [...]uint64{p.welcome.Run, p.greeting.Session}[h.Stream] || p.full() {
		return
	}
	if next := p.taken[h.Stream] + 1; h.Seq != next {
		if h.Seq > next {
			p.askForRepair()
		}
		return
	}
	if _, err := p.inbound.count(m.body); err != nil {
		p.end(fmt.Errorf("remote: batch %d from server %q is damaged: %w", h.Seq, p.server, err))
		return
	}
	p.taken[h.Stream]++
	p.silence = 0
	p.queue, p.queueBytes = append(p.queue, delivery{Header: h, message: m, topics: p.inbound}), p.queueBytes+len(m.body)
}

func (p *peer) askForRepair() {
	if now := clock.Now(); now-p.lastRepair >= repairPause && !p.full() {
		p.lastRepair = now
		p.ping(true)
	}
}

// reconcile compares a pong with what has arrived. Messages from one sender keep
// their order, so whatever was sent before it and is not here has been lost.
func (p *peer) reconcile(pong *wire.Message) {
	if p.lost {
		p.lost = false
		p.report(Joined, 0, "it answers again")
	}
	p.sent.forget(pong.Up)
	p.reportUnsent()
	if now := clock.Now(); pong.Up < pong.Expected && now-p.lastResend >= repairPause {
		p.lastResend = now
		p.sent.resend(p.conn, p.subject, pong.Up)
	}
	if pong.Ticks > p.taken[wire.Ticks] || pong.Private > p.taken[wire.Private] {
		p.askForRepair()
	} else if pong.Kind == wire.Bye {
		p.report(Left, 0, "")
		p.conn.tell(p.subject, wire.Message{Kind: wire.Bye, Session: p.greeting.Session})
		p.end(errGoodbye)
	}
}

var errGoodbye = errors.New("remote: the server has closed")
