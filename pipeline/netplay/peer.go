package netplay

import (
	"bytes"
	"slices"
	"time"

	"github.com/framerail/framerail/internal/rollback"
)

const (
	letGoAfter    = time.Second     // of silence, a player's controls are let go
	dropAfter     = 5 * time.Second // and the link is given up
	startWithin   = time.Minute     // a guest may take this long to build its pipeline
	stateInterval = time.Second     // a guest gets the state no more often
	maxUnreceived = 64              // frames
	maxEarly      = 2 * rollback.MaxWindow
	maxPerTick    = 16 // messages that are read; a guest sends one a tick at most
)

// A peer is a guest, as its host knows it.
type peer struct {
	*link
	hello
	player Player
	gone   bool
	heard  time.Duration

	epoch     uint64 // 0 until it has been sent the state
	early     *earlyState
	asked     bool
	asks      int // each makes it wait longer for the next state
	healing   bool
	results   []byte // of the frame in which it differed
	nextState time.Duration
	sentTo    uint64 // the frame after the last that was sent
	received  uint64 // it has the frames before this, or will get them reliably

	held     []byte
	inputs   []timedInput // changes that are not yet due
	inputsTo uint64       // the frame after the last that it has sent an input for

	stamp       stamp // its newest
	stamped     bool
	stampAt     time.Duration
	stampBefore uint64 // the first frame that could have had the inputs that came with it
}

type timedInput struct {
	frame uint64
	input []byte
}

// listen reads what a guest has sent. The work is bounded, whatever that is.
func (h *host) listen(g *peer, now time.Duration) {
	var refused uint64
	h.inbox, refused = g.receive(h.inbox[:0], now)
	h.status.Refused += refused
	for i, m := range h.inbox {
		h.status.Received += uint64(len(m.data))
		c := cursor{rest: m.data[1:]}
		switch kind := m.data[0]; {
		case g.gone:
		case kind == kindInput && i < len(h.inbox)-maxPerTick: // the later ones repeat it
			h.status.Refused++
		case kind == kindInput:
			h.readInput(g, &c, m.at)
		case kind == kindAsk:
			h.readAsk(g, &c)
		case kind == kindLeave:
			if g.player != Nobody {
				h.vacate(g.player)
			}
			g.player = Nobody
			h.dismiss(g, now, "")
		default:
			c.bad = true
		}
		if g.heard = now; c.bad {
			h.status.Refused++
			h.logger.Warn("a guest sent a malformed message, and was dismissed", "name", g.Name, "player", g.player)
			h.dismiss(g, now, "the host could not read a message from this guest")
		}
	}
	clear(h.inbox)
	patience := dropAfter
	if g.epoch == 0 {
		patience = startWithin
	}
	if g.dead || now-g.heard > patience {
		h.drop(g, now)
	}
}

func (h *host) readAsk(g *peer, c *cursor) {
	why, frame := c.number(), c.number()
	if why == askWithNoBase && h.base != nil && !c.bad { // other guests run the same program
		h.base, g.nextState = nil, 0
	}
	if g.asked || c.bad {
		return
	}
	if g.epoch > 0 {
		g.asks++
	}
	if g.asked, g.healing, g.results = true, why == askToHeal && g.epoch > 0, nil; g.healing {
		if frame < h.number && h.number-frame <= keptResults {
			g.results = bytes.Clone(h.results[frame%keptResults])
		}
		h.status.Desyncs++
		h.logger.Warn("a guest's simulation differs from the host's, and will be sent the state", "name", g.Name, "player", g.player, "frame", frame)
	}
}

func (h *host) readInput(g *peer, c *cursor, at time.Duration) {
	epoch, received, sent, frame := c.number(), c.number(), c.stamp(), c.number()
	if !g.stamped || int32(sent-g.stamp) > 0 {
		g.stamp, g.stamped, g.stampAt, g.stampBefore = sent, true, at, h.number
	}
	if epoch != g.epoch || epoch == 0 {
		return
	}
	g.received = max(g.received, min(received, h.number))
	for stale := h.number - min(h.number, uint64(h.frames(letGoAfter))); len(c.rest) > 0; {
		count, input := c.number(), c.bytes()
		first := max(frame, g.inputsTo) // what it has said of a frame stands
		frame += count
		switch c.bad = c.bad || count == 0 || g.player == Nobody; {
		case c.bad:
			return
		case frame <= g.inputsTo:
			continue
		case frame > h.number+maxEarly:
			h.status.Refused++
			return
		case frame <= stale:
			h.status.Refused++
		case !h.valid(input):
			h.status.Refused++
			g.expect(first, h.zero)
		case g.expect(first, input) && first < h.number:
			h.status.Late++
		}
		g.inputsTo = frame
	}
}

// expect reports whether the input is a change.
func (g *peer) expect(frame uint64, input []byte) bool {
	last := g.held
	if n := len(g.inputs); n > 0 {
		last = g.inputs[n-1].input
	}
	if bytes.Equal(input, last) {
		return false
	}
	g.inputs = append(g.inputs, timedInput{frame, bytes.Clone(input)})
	return last != nil
}

// inputFor returns what the player holds in a frame. An input that comes late holds from when it comes.
func (g *peer) inputFor(frame uint64, now time.Duration, zero []byte) []byte {
	n := 0
	for ; n < len(g.inputs) && g.inputs[n].frame <= frame; n++ {
		g.held = g.inputs[n].input
	}
	if g.inputs = slices.Delete(g.inputs, 0, n); g.held == nil || now-g.heard > letGoAfter {
		return zero
	}
	return g.held
}

// sendFrames sends those that the guest may lack.
func (h *host) sendFrames(g *peer, now time.Duration, reliably bool) {
	if g.gone || g.epoch == 0 {
		return
	}
	count, held := h.number-g.received, uint64(0)
	if g.stamped && !reliably {
		held = uint64((now-g.stampAt)/time.Microsecond) + 1
	}
	m := g.stamp.append(appendNumbers(append(h.scratch[:0], kindFrames), g.epoch, h.number))
	m = appendNumbers(m, held, h.number-min(g.stampBefore, h.number), count)
	for frame := g.received; frame < h.number; frame++ {
		m = append(m, h.records[frame%maxUnreceived]...)
	}
	if reliably = reliably || len(m) > maxDatagram || count == maxUnreceived; reliably {
		g.received = h.number
	}
	h.scratch, h.status.Sent, g.sentTo = m, h.status.Sent+uint64(len(m)), h.number
	g.send(outgoing{data: bytes.Clone(m), reliable: reliably}, now)
}

// dismiss ends a guest's run. With a reason, that fails.
func (h *host) dismiss(g *peer, now time.Duration, reason string) {
	if !g.gone {
		g.send(outgoing{data: append([]byte{kindEnd}, reason...), reliable: true}, now)
		h.drop(g, now)
	}
}

// drop gives up a link, and keeps its seat for a while.
func (h *host) drop(g *peer, now time.Duration) {
	if g.gone {
		return
	}
	g.gone = true
	if g.hangUp(); g.player != Nobody {
		h.places[g.player].peer, h.places[g.player].until = nil, now+h.Grace
		h.note(g.player, Dropped)
	}
}
