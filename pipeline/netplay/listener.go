package netplay

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"
)

// ListenOptions are the options of [Listen].
type ListenOptions struct {
	// Public is the host, or host:port, that invites name, if guests do not reach the listener
	// at its own address: as behind a router, or under the name in a certificate.
	Public string
	// Certificate and Key are the operator's own, as PEM files, which are read again when they change.
	// With neither, the listener makes a key, and invites carry its public half. With Key alone it
	// keeps that key in the file, so that an invite with a fixed Secret outlasts the process.
	Certificate, Key string
	Conditions       Conditions // of every guest's link
}

// A Listener takes the guests of any number of matches, on one port. Any goroutine may use it.
type Listener struct {
	machine *machine
	address string
	key     *hostKey
	began   time.Duration
	close   func() error

	mu      sync.Mutex
	matches map[[sha256.Size]byte]*host // by a hash, so that the time of a search tells nothing of a secret
	ended   Status                      // the counts of those that are over
}

func newListener(on *machine, address string, key *hostKey) *Listener {
	return &Listener{machine: on, address: address, key: key, began: on.now(), matches: map[[sha256.Size]byte]*host{}, close: func() error { return nil }}
}

// Status adds up the matches and players that it has, and the counts of all that it has had.
func (l *Listener) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	sum := l.ended
	sum.Player, sum.Matches = Nobody, len(l.matches)
	for _, h := range l.matches {
		s := h.lastStatus()
		sum.Players += s.Players
		sum.addCounts(s)
	}
	return sum
}

func (s *Status) addCounts(of Status) {
	s.Desyncs, s.Refused, s.Late = s.Desyncs+of.Desyncs, s.Refused+of.Refused, s.Late+of.Late
	s.Sent, s.Received = s.Sent+of.Sent, s.Received+of.Received
}

// Close stops listening, and cuts the links that are left. Close the matches' pipelines first, so that their guests end well.
func (l *Listener) Close() error { return l.close() }

// open lets guests into a match, and returns its invite.
func (l *Listener) open(h *host) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := sha256.Sum256([]byte(h.Secret))
	if l.matches[key] != nil {
		panic("netplay: two matches on one listener have the same Secret")
	}
	l.matches[key] = h
	return invitation{l.address, h.Secret, l.key}.String()
}

func (l *Listener) shut(h *host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.matches, sha256.Sum256([]byte(h.Secret)))
	l.ended.addCounts(h.status)
}

var errName = fmt.Errorf("a name may have %d bytes at most, and no control characters", MaxNameSize)

func isName(name string) bool { return len(name) <= MaxNameSize && printable(name) == name }

// openingTime is how long a restarted server may take to host its matches again.
const openingTime = time.Minute

// greet answers the first message of a link, and reports whether that is let in.
func (l *Listener) greet(message []byte, to *link) bool {
	var hi hello
	err := parseJSON(message, kindHello, &hi)
	l.mu.Lock()
	h := l.matches[sha256.Sum256([]byte(hi.Secret))]
	l.mu.Unlock()
	var w welcome
	switch {
	case err != nil:
		w.Refusal = "that is no hello"
	case hi.Protocol != protocol:
		w.Refusal = fmt.Sprintf("it speaks version %d of the protocol, and the guest %d; both need the same release", protocol, hi.Protocol)
	case h == nil:
		w.Refusal = "it has no match with that invite; the match may be over"
		w.Opening = l.machine.now()-l.began < openingTime
	case !isName(hi.Name):
		w.Refusal = errName.Error()
	default:
		w = h.admit(hi, to)
	}
	if w.Refusal != "" {
		to.send(outgoing{data: jsonMessage(kindWelcome, w), reliable: true}, l.machine.now())
		to.hangUp()
	}
	return w.Refusal == ""
}
