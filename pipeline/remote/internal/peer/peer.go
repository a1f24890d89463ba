// Package peer is the joining side of the protocol, for a unit or a client. It deals
// in bytes, and knows nothing of pipelines.
package peer

// Invariants:
//   - Messages are taken in the order of the connection. The lock guards all that
//     they share with the beat, and with the goroutine that runs frames.
//   - A batch is queued only if it is the next of its stream, so the queue has no
//     repeat, and no hole without a Gap or a Joined in its place.
//   - A batch that was sent is kept until the server has dealt with it, and is
//     never sent in a later session, where it could count twice.
//   - Each way, one repair at most is on the link. A pong that bears its stamp comes
//     after all of it, and only then can a second be needed.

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

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// ErrGoodbye is why no more will come after the server has closed.
var ErrGoodbye = errors.New("remote: the server has closed")

// link is what a peer needs of a connection.
type link interface {
	transport.Poster
	Received() int64
	Redial()
	Close()
}

// Peer is one unit or client.
type Peer struct {
	Server, Role, ID string
	Log              *slog.Logger

	config   transport.Config
	born     time.Duration
	subject  string
	conn     link
	messages chan *nats.Msg
	wake     func() // there is something to take
	changed  chan struct{}
	task     errgroup.Group
	stop     context.CancelFunc
	spare    wire.Spare

	mu       sync.Mutex
	greeting wire.Message  // the probe or the hello, with the session's number
	welcome  *wire.Message // nil between sessions
	run      uint64        // a unit's server's, from the probe: it serves no other
	inbound  []int         // by the server's index of a topic, ours or -1
	outbound []int         // the server's index of each that we write

	streams    [2]inStream    // Ticks and Private
	pieces     wire.Assembler // of any message but a stream's next
	queue      []Delivery
	queueBytes int
	ended      error // once set, nothing more is queued

	sent      transport.History
	unasked   int    // bytes sent since the last ping
	unsent    uint64 // batches that no session could take
	scratch   []byte
	confirmed [2]uint64 // by the last pong: batches, and bytes of the next

	stamp, ponged        uint64 // of the last ping, and of the last that was answered
	repairing, resending turn
	silence              time.Duration
	received             int64 // bytes, when that was last a sign of life
	greetings            int   // beats since the session began, until its welcome
	lost                 bool
	lag                  lag
}

// Delivery is a batch, or else a status.
type Delivery struct {
	wire.Header
	Body   wire.Body
	Topics []int // by a section's Topic, its index in the hello's reads, or -1
	Status wire.Status

	message []byte // all of it, to be used again
	arrived time.Duration
}

// IsTick reports whether it is one of the server's ticks.
func (d *Delivery) IsTick() bool { return d.Status.Change == "" && d.Stream == wire.Ticks }

const (
	helloInterval   = 100 * time.Millisecond
	longestBeat     = 250 * time.Millisecond
	beatsPerTimeout = 20
)

// New checks the name. wake is called whenever there is something to take.
func New(config transport.Config, wake func()) (*Peer, error) {
	parts, err := wire.SplitName(config.Name)
	if err != nil {
		return nil, err
	}
	if len(parts) != 3 {
		return nil, fmt.Errorf(`remote: the name %q must be a server, a role and an id, such as "game.players.alice" or "game.units.physics"`, config.Name)
	}
	config.Log, config.Eager = config.Log.With("as", config.Name), parts[1] == wire.Units
	return &Peer{
		Server: parts[0], Role: parts[1], ID: parts[2], Log: config.Log, config: config, subject: wire.UpSubject(parts[0], parts[1], parts[2]),
		born: clock.Now(), wake: wake, messages: make(chan *nats.Msg, 4096), changed: make(chan struct{}, 1),
	}, nil
}

// Connect starts listening. The peer says nothing until Greet.
func (p *Peer) Connect(ctx context.Context) error {
	reconnected, failed := make(chan struct{}, 1), make(chan error, 1)
	p.config.Reconnected = func() { transport.Signal(reconnected) }
	p.config.Failed = func(err error) {
		select {
		case failed <- err:
		default:
		}
	}
	conn, err := transport.Dial(ctx, p.config)
	if err != nil {
		return err
	}
	subjects := []string{wire.ToSubject(p.Server, p.Role, p.ID), wire.TickSubject(p.Server, p.Role)}
	for _, subject := range subjects {
		conn.Tap(subject, func(message []byte, lent bool) { p.react(func() { p.receive(message, lent) }) })
	}
	if err := conn.Forward(p.messages, subjects...); err != nil {
		conn.Close()
		return err
	}
	ctx, p.stop = context.WithCancel(context.Background())
	p.conn = conn
	p.task.Go(func() error { return p.listen(ctx, reconnected, failed) })
	return nil
}

// Greet sends a probe or a hello until it is answered, and returns the welcome.
func (p *Peer) Greet(ctx context.Context, kind wire.Kind, reads, writes []wire.Topic) (*wire.Message, error) {
	p.mu.Lock()
	p.greeting = wire.Message{Kind: kind, Version: wire.Version, Reads: reads, Writes: writes}
	p.beginSession()
	p.mu.Unlock()
	var welcome *wire.Message
	err := p.until(ctx, func() bool { welcome = p.welcome; return welcome != nil })
	return welcome, err
}

// until waits for a condition, which it asks under the lock, or for the end.
func (p *Peer) until(ctx context.Context, condition func() bool) error {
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

func (p *Peer) beginSession() {
	p.greeting.Session, p.welcome, p.greetings = wire.NewID(), nil, 0
	p.sent = transport.History{Stream: wire.Up, Session: p.greeting.Session}
	p.tell(p.greeting)
}

func (p *Peer) tell(m wire.Message) {
	m.Session = p.greeting.Session
	transport.Tell(p.conn, p.subject, m)
}

func (p *Peer) listen(ctx context.Context, reconnected <-chan struct{}, failed <-chan error) error {
	interval := time.Millisecond
	beat := time.NewTicker(interval)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case msg := <-p.messages:
			p.react(func() { p.receiveAll(msg) })
		case err := <-failed:
			p.mu.Lock()
			p.end(cmp.Or(p.ended, err))
			p.mu.Unlock()
			p.wake()
		case <-reconnected:
			p.react(func() { p.beat(0) })
		case <-beat.C:
			p.react(func() {
				p.beat(interval)
				if next := p.beatInterval(); next != interval {
					interval = next
					beat.Reset(interval)
				}
			})
		}
	}
}

// react does something under the lock, between the greeting and the end, and wakes the reader if that made news.
func (p *Peer) react(do func()) {
	p.mu.Lock()
	news := false
	if before := len(p.queue); p.ended == nil && p.greeting.Kind != "" {
		do()
		news = len(p.queue) > before || p.ended != nil
	}
	p.mu.Unlock()
	if news {
		p.wake()
	}
}

// beatInterval is short enough for the server's time-out and for this side's, and for prompt repairs.
func (p *Peer) beatInterval() time.Duration {
	if p.welcome == nil {
		return min(helloInterval, time.Millisecond<<min(2*p.greetings, 10)) // the server's time-out may be short
	}
	return max(min(p.timeout()/beatsPerTimeout, p.config.Patience/beatsPerTimeout, longestBeat), time.Millisecond)
}

func (p *Peer) now() time.Duration { return clock.Now() - p.born }

func (p *Peer) timeout() time.Duration { return time.Duration(p.welcome.Timeout) * time.Millisecond }

// beat counts beats, not time, so that a process that was paused does not blame the server.
func (p *Peer) beat(elapsed time.Duration) {
	const signOfLife = 4096 // bytes: more than the broker says of its own accord
	if p.silence += elapsed; p.conn.Received()-p.received >= signOfLife {
		p.silence, p.received = 0, p.conn.Received() // a large message is on its way
	}
	p.sent.Trim()
	p.spare.Trim()
	switch at := &p.config; {
	case p.silence > at.Patience && p.inbound == nil:
		p.end(fmt.Errorf("remote: %w: %q had no answer at %s for %v; framerail find lists the servers there, with their roles and units", transport.ErrNoServer, at.Name, at.URL, at.Patience))
	case p.silence > at.Patience:
		p.end(fmt.Errorf("remote: %w: %q at %s has been silent for %v", transport.ErrNoServer, p.Server, at.URL, at.Patience))
	case p.welcome == nil:
		// Each hello brings a welcome, and those must not fill a slow link.
		if p.greetings++; p.greetings%5 == 0 || elapsed == 0 {
			p.tell(p.greeting)
		}
	case p.greeting.Kind == wire.Probe:
		p.silence = 0 // the stage's Init is running
	default:
		if p.silence > p.timeout() && !p.lost {
			p.lost = true
			p.report(wire.Lost, 0, fmt.Sprintf("it has been silent for %v", p.timeout()))
		}
		if p.Role != wire.Units && p.lag.hopeless(elapsed, p.timeout(), p.welcome.Rate) {
			p.conn.Redial()
		}
		p.ping(false)
	}
}

// ping returns its stamp: the time in microseconds, but higher than the last.
func (p *Peer) ping(repair bool) uint64 {
	p.unasked, p.stamp = 0, max(p.stamp+1, uint64(p.now().Microseconds()))
	ticks, private := &p.streams[wire.Ticks], &p.streams[wire.Private]
	p.tell(wire.Message{
		Kind: wire.Ping, Stamp: p.stamp, Repair: repair, Late: p.lag.told > 0,
		Ticks: ticks.taken, TicksBytes: ticks.partial(), Private: private.taken, PrivateBytes: private.partial(), Up: p.sent.Last,
	})
	return p.stamp
}

func (p *Peer) end(err error) {
	p.ended = err
	transport.Signal(p.changed)
}

func (p *Peer) report(change string, count uint64, detail string) {
	p.queue = append(p.queue, Delivery{Status: wire.Status{Peer: p.Server, Change: change, Count: count, Detail: detail}})
}

// Waiting reports whether Take has anything to return.
func (p *Peer) Waiting() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.queue) > 0 || p.ended != nil
}

// Take moves the queue to dst, or with one set only as far as the first tick. If
// that empties it, Take also returns why no more will come, if none will.
func (p *Peer) Take(dst []Delivery, one bool) (_ []Delivery, ended error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var newest *Delivery
	n := 0
	for n < len(p.queue) && (newest == nil || !one) {
		d := &p.queue[n]
		n, p.queueBytes = n+1, p.queueBytes-len(d.Body)
		if d.IsTick() {
			newest = d
		}
	}
	dst = append(dst, p.queue[:n]...)
	if newest != nil && p.Role != wire.Units && p.joined() && p.ended == nil {
		if status, news := p.lag.judge(p.now()-newest.arrived, p.timeout()); news {
			status.Peer = p.Server
			dst = append(dst, Delivery{Status: status})
		}
	}
	if p.queue = slices.Delete(p.queue, 0, n); len(p.queue) == 0 {
		ended = p.ended
	}
	return dst, ended
}

// Recycle lets go of deliveries that have been read.
func (p *Peer) Recycle(taken []Delivery) {
	for i := range taken {
		p.spare.Put(taken[i].message)
	}
	clear(taken)
}
