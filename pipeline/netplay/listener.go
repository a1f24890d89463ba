package netplay

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"sync"
)

// ListenOptions are the options of [Listen].
type ListenOptions struct {
	// Public is the host, or host:port, that invites name, if guests do not reach the listener
	// at its own address: as behind a router, or under the name in a certificate.
	Public string
	// Certificate is the operator's own. With nil one is made, and invites carry its fingerprint.
	Certificate *tls.Certificate
	Conditions  Conditions // of every guest's link
}

// A Listener takes the guests of any number of matches, on one port. Any goroutine may use it.
type Listener struct {
	machine     *machine
	address     string
	fingerprint []byte
	close       func() error

	mu      sync.Mutex
	matches map[[sha256.Size]byte]*host // by a hash, so that the time of a search tells nothing of a secret
}

func newListener(on *machine, address string, fingerprint []byte) *Listener {
	return &Listener{machine: on, address: address, fingerprint: fingerprint, matches: map[[sha256.Size]byte]*host{}, close: func() error { return nil }}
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
	return invitation{l.address, h.Secret, l.fingerprint}.String()
}

func (l *Listener) shut(h *host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.matches, sha256.Sum256([]byte(h.Secret)))
}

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
	case len(hi.Name) > MaxNameSize || printable(hi.Name) != hi.Name:
		w.Refusal = fmt.Sprintf("a name may have %d bytes at most, and no control characters", MaxNameSize)
	default:
		w = h.admit(hi, to)
	}
	if w.Refusal != "" {
		to.send(outgoing{data: jsonMessage(kindWelcome, w), reliable: true}, l.machine.now())
		to.hangUp()
	}
	return w.Refusal == ""
}
