package netplay

// The messages. Each begins with its kind; numbers are uvarints unless a width is given,
// and bytes follow their length. Those marked * may be lost, doubled or out of order.
//
//	to the host   hello   JSON; the first message
//	              ask     reason, frame: for the host's state
//	              input*  epoch, frames received, uint32 stamp, first frame, then runs of (frames, bytes)
//	              leave
//	to a guest    welcome JSON; the first message
//	              state   bytes of JSON, then a packed checkpoint (transfer.go), or nothing for the early one
//	              early   a packed checkpoint
//	              frames* epoch, the frame after the last record, uint32 stamp, microseconds for which
//	                      that was held + 1 (or 0), frames since it was read, count, records
//	              end     the reason; empty if all went well
//	a record      uint16 of the run's hash, changes<<2 | outside<<1 | last, changes, [bytes from outside]
//	a change      uint8 player, uint8 Change or 0, bytes of the name or the input
//
// Each datagram has all that the other side may lack, so a lost one needs no resend. One goes at
// once when there is news, and otherwise only now and then, since packets are most of a host's work.
// The epoch rises with each state and each restore of the host, so that frames are never taken for those of another.

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/framerail/framerail/pipeline"
)

const (
	protocol    = 1
	maxDatagram = 1000 // fits any path that QUIC runs on, inside WebTransport too
	maxToHost   = 8 << 10
	maxToGuest  = pipeline.MaxCheckpointSize / 4
	maxChanges  = 8 * MaxPlayers // in one frame

	quietFor = 50 * time.Millisecond // between a host's datagrams that have no news
)

const (
	kindHello byte = iota + 1
	kindAsk
	kindInput
	kindLeave
	kindWelcome
	kindState
	kindFrames
	kindEnd
	kindEarlyState
)

// Why a guest asks for the state.
const (
	askToStart uint64 = iota
	askToHeal
	askWithNoBase
)

var errMalformed = errors.New("netplay: a message is malformed")

type hello struct {
	Protocol                 int
	Secret, Token, Name, Key string
	Spectate                 bool
}

type welcome struct {
	Refusal  string
	Opening  bool // the listener is new, so the match may yet come
	Seed     uint64
	Rate     float64
	Settings map[string]string
}

type stateHead struct {
	Epoch      uint64
	Player     Player
	Seats      roster
	Healing    bool
	Results    []byte // of the frame that the guest asked about
	Simulation []string
	Input      uint64 // a hash of the type's layout
}

func jsonMessage(kind byte, value any) []byte {
	text, _ := json.Marshal(value) // The types here always marshal.
	return append([]byte{kind}, text...)
}

func parseJSON(message []byte, kind byte, into any) error {
	if len(message) == 0 || message[0] != kind || json.Unmarshal(message[1:], into) != nil {
		return errMalformed
	}
	return nil
}

func appendNumbers(to []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		to = binary.AppendUvarint(to, n)
	}
	return to
}

func appendBytes[T string | []byte](to []byte, data T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(data))), data...)
}

// A cursor reads a message. Once it is bad, it returns zeros.
type cursor struct {
	rest []byte
	bad  bool
}

// maxNumber keeps sums of numbers from overflowing.
const maxNumber = 1 << 52

func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(c.rest)
	if size <= 0 || n > maxNumber {
		c.rest, c.bad = nil, true
		return 0
	}
	c.rest = c.rest[size:]
	return n
}

func (c *cursor) take(n uint64) (data []byte) {
	if n > uint64(len(c.rest)) {
		c.rest, c.bad = nil, true
		return make([]byte, 4)
	}
	data, c.rest = c.rest[:n:n], c.rest[n:]
	return data
}

func (c *cursor) bytes() []byte { return c.take(c.number()) }

// A stamp is a guest's time in microseconds. It wraps round.
type stamp uint32

func stampOf(t time.Duration) stamp { return stamp(t / time.Microsecond) }

// before returns the last time that had the stamp.
func (s stamp) before(now time.Duration) time.Duration {
	return now - time.Duration(stampOf(now)-s)*time.Microsecond
}

func (s stamp) append(to []byte) []byte { return binary.LittleEndian.AppendUint32(to, uint32(s)) }
func (c *cursor) stamp() stamp          { return stamp(binary.LittleEndian.Uint32(c.take(4))) }

// A roster is each seat's input, or nil for an empty one. The inputs' bytes never change.
type roster [][]byte

// A record is all that the host has fixed about a frame.
type record struct {
	hash    uint16
	last    bool
	changes []change
	outside []byte
}

type change struct {
	player Player
	kind   Change // or 0 for an input
	data   []byte
}

func (r *record) append(to []byte) []byte {
	flags := uint64(len(r.changes))<<2 | uint64(min(len(r.outside), 1))<<1
	if r.last {
		flags |= 1
	}
	to = binary.AppendUvarint(binary.LittleEndian.AppendUint16(to, r.hash), flags)
	for _, c := range r.changes {
		to = appendBytes(append(to, byte(c.player), byte(c.kind)), c.data)
	}
	if len(r.outside) > 0 {
		to = appendBytes(to, r.outside)
	}
	return to
}

// record reads one, which refers to the message. Unless keep is set, it only skips the changes.
func (c *cursor) record(keep bool) (r record) {
	r.hash = binary.LittleEndian.Uint16(c.take(2))
	flags := c.number()
	c.bad = c.bad || flags>>2 > maxChanges
	for n := flags >> 2; n > 0 && !c.bad; n-- {
		head := c.take(2)
		next := change{Player(head[0]), Change(head[1]), c.bytes()}
		if c.bad = c.bad || next.player >= MaxPlayers || next.kind > Left; keep {
			r.changes = append(r.changes, next)
		}
	}
	if r.last = flags&1 != 0; flags&2 != 0 {
		r.outside = c.bytes()
	}
	return r
}

// apply makes the changes, and appends the events that they are.
func (seats *roster) apply(changes []change, zero []byte, events []Presence) []Presence {
	for _, c := range changes {
		if missing := int(c.player) + 1 - len(*seats); missing > 0 {
			*seats = slices.Grow(*seats, missing)[:c.player+1]
			clear((*seats)[len(*seats)-missing:])
		}
		switch seat := &(*seats)[c.player]; c.kind {
		case 0:
			*seat = c.data
			continue
		case Left:
			*seat = nil
		default:
			*seat = zero
		}
		events = append(events, Presence{c.player, c.kind, string(c.data)})
	}
	return events
}

// of returns a player's input, or nil.
func (seats roster) of(player Player) []byte {
	if player < 0 || int(player) >= len(seats) {
		return nil
	}
	return seats[player]
}
