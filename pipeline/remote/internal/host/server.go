package host

// Invariants:
//   - Each group has a lock of its own, and a goroutine on which its messages arrive
//     in order. A group's lock is taken before the server's.
//   - Clients' batches and all statuses join one queue, and a gather takes all of
//     it. That is the one order of events.

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

const (
	// BeatsPerTimeout is how often in a time-out a peer pings, and the server looks for silent ones.
	BeatsPerTimeout = 20
	// A silent unit's ticks are kept, and a slow client is waited for at the end, for this many time-outs.
	patientTimeouts = 12
	farewell        = 2 * time.Second // how long a closing server waits for peers that make no progress
)

// Config holds a server's settings. Any goroutine may call its functions.
type Config struct {
	Name    string
	Timeout time.Duration
	About   func() []byte     // the answer to a finder
	Log     func(wire.Status) // gets each status, unless they flood
	Wake    func()            // Waiting may have turned true
}

// Server is one pipeline's groups, and the queue of what they have sent.
type Server struct {
	Config
	// Set before Listen.
	Rate float64
	Seed uint64

	run    uint64 // tells this run from the server's others
	groups []*Group

	hub      *Hub
	conn     transport.Poster
	cancels  []func()
	sweeper  errgroup.Group
	changed  chan struct{} // a peer has come or gone
	progress atomic.Uint64 // rises when a peer confirms more
	failure  atomic.Error
	answers  transport.Allowance // the hub's

	taken arrivals // Gather's own

	mu       sync.Mutex
	arrivals arrivals
	wanted   bool
	logged   transport.Allowance
}

// NewServer returns a server with no groups.
func NewServer(config Config) *Server {
	return &Server{Config: config, run: wire.NewID(), changed: make(chan struct{}, 1)}
}

// Groups returns the roles and the units, in the order added.
func (s *Server) Groups() []*Group { return s.groups }

// Listen lets peers join. Call Close even after an error.
func (s *Server) Listen(h *Hub) error {
	if err := h.add(s); err != nil {
		return err
	}
	s.hub, s.conn = h, h.conn
	for _, g := range s.groups {
		subject, name := wire.UpSubject(s.Name, g.Role, g.ID), g.Name()
		if g.unit != nil { // a role's many clients, whom nobody trusts, must not hold up the connection
			s.cancels = append(s.cancels, h.conn.Tap(subject, func(message []byte, lent bool) { g.receiveFrom(name, message, lent) }))
		}
		if err := s.subscribe(subject, g.receive); err != nil {
			return err
		}
	}
	if err := s.lookForNamesake(); err != nil {
		return err
	}
	h.conn.Flush()
	ctx, stop := context.WithCancel(context.Background())
	s.cancels = append(s.cancels, stop)
	s.sweeper.Go(func() error { return s.sweep(ctx) })
	return nil
}

func (s *Server) subscribe(subject string, handle nats.MsgHandler) error {
	cancel, err := s.hub.conn.Subscribe(subject, handle)
	if err == nil {
		s.cancels = append(s.cancels, cancel)
	}
	return err
}

// lookForNamesake fails a server that has just started if another of its name
// answers, since each would take the other's peers for its own.
func (s *Server) lookForNamesake() error {
	if !s.hub.others {
		return nil
	}
	asked := clock.Now()
	err := s.subscribe(wire.AboutSubject(s.Name), func(*nats.Msg) {
		if clock.Now()-asked < s.Timeout {
			s.fail(fmt.Errorf("remote: another server is named %q on its NATS system; stop it, or give this one another Config.Name", s.Name))
		}
	})
	s.conn.Post(wire.Find, transport.Whole([]byte(s.Name)))
	return err
}

// Err returns why no peer can reach the server any more, or nil. Any goroutine may call it.
func (s *Server) Err() error { return s.failure.Load() }

func (s *Server) fail(err error) {
	s.failure.CompareAndSwap(nil, err)
	transport.Signal(s.changed)
	s.WantFrame()
	for _, g := range s.groups {
		if g.unit != nil {
			g.unit.Changed(false)
		}
	}
}

// Await waits until no group is pending, and returns those that still are at the
// limit. It asks at least once in each beat. One goroutine at a time may call it.
func (s *Server) Await(limit time.Duration, pending func(*Group) bool) (names []string) {
	for deadline := time.After(limit); ; names = nil {
		for _, g := range s.groups {
			if s.Err() == nil && pending(g) {
				names = append(names, g.Name())
			}
		}
		if names == nil {
			return nil
		}
		select {
		case <-s.changed:
		case <-deadline:
			return names
		}
	}
}

// sweep counts beats, not time, so that a server that was itself paused loses nobody.
func (s *Server) sweep(ctx context.Context) error {
	beat := time.NewTicker(s.Timeout / BeatsPerTimeout)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-beat.C:
		}
		for _, g := range s.groups {
			g.sweep()
		}
		transport.Signal(s.changed)
	}
}

// Close lets every peer take its last ticks, for as long as they make progress, and
// then stops listening. It returns the groups that had not confirmed them.
func (s *Server) Close() (slow []string) {
	if s.hub == nil {
		return nil
	}
	for _, g := range s.groups {
		g.sayGoodbye()
	}
	for start := clock.Now(); ; {
		before := s.progress.Load()
		slow = s.Await(farewell, func(g *Group) bool { return g.Joined() > 0 })
		if slow == nil || s.progress.Load() == before || clock.Now()-start > patientTimeouts*s.Timeout {
			break
		}
	}
	for _, cancel := range s.cancels {
		cancel()
	}
	_ = s.sweeper.Wait() // it returns no error
	s.hub.remove(s)
	for _, g := range s.groups {
		g.dismiss()
	}
	s.hub = nil
	return slow
}
