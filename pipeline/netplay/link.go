package netplay

import (
	"slices"
	"sync"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

// A machine is what a session needs of the process, so that a Harness can stand in for that.
type machine struct {
	now     func() time.Duration
	beside  func(work func()) // runs work without holding up a frame
	harness *Harness
}

var realMachine = &machine{now: clock.Now, beside: func(work func()) { go work() }}

// A carrier takes a link's messages to its other end. No method waits but await.
type carrier interface {
	carry(outgoing)
	// hangUp ends the link once the reliable messages have gone.
	hangUp()
	// await returns once it has ended.
	await()
}

type outgoing struct {
	data     []byte
	make     func() []byte // if not nil, it gives the data, in the background
	reliable bool
	due      time.Duration
}

type incoming struct {
	data []byte // nil for the end of the link
	at   time.Duration
}

// A link is one end of a connection. One goroutine sends and receives, and it never waits.
type link struct {
	carrier
	room int // for messages that wait to be received; more are refused

	mu      sync.Mutex
	in, out conditioner
	inbox   []incoming // by time
	refused uint64
	dead    bool // the receiver's own
}

// What may wait at each end. A guest may have a long frame; a host must not be flooded.
const hostRoom, guestRoom = 64, 4096

func newLink(room int, conditions Conditions, seed uint64) *link {
	return &link{room: room, in: newConditioner(conditions, seed, 0), out: newConditioner(conditions, seed, 1)}
}

// send takes over the message's bytes.
func (l *link) send(m outgoing, now time.Duration) {
	var lost bool
	if m.due, lost = l.out.pass(now, m.reliable); !lost && !l.dead {
		l.carry(m)
	}
}

// arrive takes over a message, or with nil notes the end. Any goroutine may call it. It
// reports false if a reliable message finds no room, after which the link is of no use.
func (l *link) arrive(data []byte, reliable bool, now time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	room := l.room
	if reliable {
		room *= 2
	}
	if data != nil && len(l.inbox) >= room {
		l.refused++
		return !reliable
	}
	if at, lost := l.in.pass(now, reliable); !lost {
		i := len(l.inbox)
		for i > 0 && l.inbox[i-1].at > at {
			i--
		}
		l.inbox = slices.Insert(l.inbox, i, incoming{data, at})
	}
	return true
}

// receive appends the messages that have arrived, and returns how many found no room.
func (l *link) receive(to []incoming, now time.Duration) (_ []incoming, refused uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := 0
	for ; n < len(l.inbox) && l.inbox[n].at <= now && !l.dead; n++ {
		if l.dead = l.inbox[n].data == nil; !l.dead && len(l.inbox[n].data) > 0 {
			to = append(to, l.inbox[n])
		}
	}
	l.inbox, refused, l.refused = slices.Delete(l.inbox, 0, n), l.refused, 0
	return to, refused
}
