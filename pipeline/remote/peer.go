package remote

// Invariants:
//   - One goroutine takes every message, in the order of the connection, and the
//     beat. The lock guards all that it shares with the goroutine that runs frames.
//   - A batch is queued only if it is the next of its stream, so the queue has no
//     repeat, and no hole without a Gap or a Joined in its place.
//   - A batch that was sent is kept until the server has dealt with it, and is
//     never sent in a later session, where it could count twice.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// ErrRefused is wrapped by the error of a unit or a client that the server turns away.
var ErrRefused = errors.New("refused")

// ErrNoServer is wrapped by the error of a unit or a client whose server does not answer, or has gone.
var ErrNoServer = errors.New("no server")

// peer is the joining side of the protocol, for a unit or a client.
type peer struct {
	at               Endpoint
	server, role, id string
	subject          string
	log              *slog.Logger
	conn             *connection
	messages         chan *nats.Msg
	wake             func() // there is something to take
	changed          chan struct{}
	task             errgroup.Group
	stop             context.CancelFunc
	spare            wire.Spare

	mu       sync.Mutex
	greeting wire.Message  // the probe or the hello, with the session's number
	welcome  *wire.Message // nil between sessions
	run      uint64        // a unit's server's, from the probe: it serves no other
	down, up ports
	inbound  ports // down, by the server's index; nil for topics that are not read
	outbound []int // the server's index of each of up

	pieces     wire.Assembler
	taken      [2]uint64 // the last of Ticks and of Private
	sent       history
	unasked    int    // bytes sent since the last ping
	unsent     uint64 // batches that no session could take
	queue      []delivery
	queueBytes int
	ended      error // once set, nothing more is queued; errGoodbye after a clean end

	silence                time.Duration
	lost                   bool
	lastRepair, lastResend time.Duration
}

// delivery is a batch, or else a status.
type delivery struct {
	wire.Header
	message
	topics ports
	status Status
}

const (
	helloInterval = 100 * time.Millisecond
	repairPause   = 50 * time.Millisecond
)

// newPeer checks the name. wake is called whenever there is something to take.
func newPeer(at Endpoint, log *slog.Logger, wake func()) (*peer, error) {
	parts, err := splitName(at.Name)
	if err != nil {
		return nil, err
	}
	if len(parts) != 3 {
		return nil, fmt.Errorf(`remote: the name %q must be a server, a role and an id, such as "game.players.alice" or "game.units.physics"`, at.Name)
	}
	at.Patience = cmp.Or(at.Patience, 15*time.Second)
	return &peer{
		at: at, server: parts[0], role: parts[1], id: parts[2], subject: wire.UpSubject(parts[0], parts[1], parts[2]),
		log: log.With("as", at.Name), wake: wake, messages: make(chan *nats.Msg, 4096), changed: make(chan struct{}, 1),
	}, nil
}

// greet sends a probe or a hello until it is answered, and returns the welcome.
func (p *peer) greet(ctx context.Context, kind wire.Kind, down, up ports) (*wire.Message, error) {
	p.mu.Lock()
	p.down, p.up = down, up
	p.greeting = wire.Message{Kind: kind, Version: wire.Version, Reads: down.describe(), Writes: up.describe()}
	p.beginSession()
	p.mu.Unlock()
	var welcome *wire.Message
	err := p.until(ctx, func() bool { welcome = p.welcome; return welcome != nil })
	return welcome, err
}

// until waits for a condition, which it asks under the lock, or for the end.
func (p *peer) until(ctx context.Context, condition func() bool) error {
	for {
		p.mu.Lock()
		met, ended := condition(), p.ended
		p.mu.Unlock()
		if met {
			return nil
		} else if ended != nil {
			return ended
		}
		select {
		case <-p.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *peer) beginSession() {
	p.greeting.Session, p.welcome, p.sent = newID(), nil, history{}
	p.conn.tell(p.subject, p.greeting)
}

func (p *peer) listen(ctx context.Context, reconnected <-chan struct{}, failed <-chan error) error {
	interval := helloInterval
	beat := time.NewTicker(interval)
	defer beat.Stop()
	for {
		var msg *nats.Msg
		var failure error
		elapsed := time.Duration(0)
		select {
		case <-ctx.Done():
			return nil
		case msg = <-p.messages:
		case failure = <-failed:
		case <-reconnected:
		case <-beat.C:
			elapsed = interval
		}
		p.mu.Lock()
		before := len(p.queue)
		switch {
		case p.ended != nil:
		case failure != nil:
			p.end(failure)
		case p.greeting.Kind == "":
		case msg != nil:
			p.receiveAll(msg)
		default:
			p.beat(elapsed)
		}
		news, next := len(p.queue) > before || p.ended != nil, p.beatInterval()
		p.mu.Unlock()
		if news {
			p.wake()
		}
		if next != interval {
			interval = next
			beat.Reset(interval)
		}
	}
}

// beatInterval is short enough for the server's time-out and for this side's, and for prompt repairs.
func (p *peer) beatInterval() time.Duration {
	if p.welcome == nil {
		return helloInterval
	}
	return max(min(p.timeout(), p.at.Patience, defaultTimeout)/beatsPerTimeout, time.Millisecond)
}

func (p *peer) timeout() time.Duration { return time.Duration(p.welcome.Timeout) * time.Millisecond }

// beat counts beats, not time, so that a process that was paused does not blame the server.
func (p *peer) beat(elapsed time.Duration) {
	p.silence += elapsed
	p.sent.trim()
	p.spare.Trim()
	switch {
	case p.silence > p.at.Patience && p.inbound == nil:
		p.end(fmt.Errorf("remote: %w: %q had no answer at %s for %v; framerail find lists the servers there, with their roles and units", ErrNoServer, p.at.Name, p.at.URL, p.at.Patience))
	case p.silence > p.at.Patience:
		p.end(fmt.Errorf("remote: %w: %q at %s has been silent for %v", ErrNoServer, p.server, p.at.URL, p.at.Patience))
	case p.welcome == nil:
		p.conn.tell(p.subject, p.greeting)
	case p.greeting.Kind == wire.Probe:
		p.silence = 0 // the stage's Init is running
	default:
		if p.silence > p.timeout() && !p.lost {
			p.lost = true
			p.report(Lost, 0, fmt.Sprintf("it has been silent for %v", p.timeout()))
		}
		p.ping(false)
	}
}

func (p *peer) ping(repair bool) {
	p.unasked = 0
	p.conn.tell(p.subject, wire.Message{
		Kind: wire.Ping, Session: p.greeting.Session, Repair: repair,
		Ticks: p.taken[wire.Ticks], Private: p.taken[wire.Private], Up: p.sent.last,
	})
}

func (p *peer) end(err error) {
	p.ended = err
	signal(p.changed)
}

func (p *peer) report(change Change, count uint64, detail string) {
	status := Status{Peer: p.server, Change: change, Count: count, Detail: detail}
	p.queue = append(p.queue, delivery{status: status})
}

// take moves the queue to dst, or with one set only as far as the first tick. If
// that empties it, take also returns why no more will come, if none will.
func (p *peer) take(dst []delivery, one bool) (_ []delivery, ended error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := 0
	for n < len(p.queue) {
		d := &p.queue[n]
		n++
		p.queueBytes -= len(d.body)
		if one && d.isTick() {
			break
		}
	}
	dst = append(dst, p.queue[:n]...)
	if p.queue = slices.Delete(p.queue, 0, n); len(p.queue) == 0 {
		ended = p.ended
	}
	return dst, ended
}

// recycle lets go of deliveries that have been read.
func (p *peer) recycle(taken []delivery) {
	for i := range taken {
		p.spare.Put(taken[i].joined)
	}
	clear(taken)
}

func (d *delivery) isTick() bool { return d.status.Change == "" && d.Stream == wire.Ticks }
