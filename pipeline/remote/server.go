package remote

// Invariants:
//   - Each group (a role, or one unit) has a lock of its own, and a goroutine on
//     which its messages arrive in order. A group's lock is taken before the server's.
//   - Clients' batches and all statuses join one queue, and a gather takes all of
//     it. That is the one order of events.
//   - Nothing that a frame does here waits for the network.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// Config holds a server's settings.
type Config struct {
	// Endpoint has the server's name, "game" by default. With a URL, the server
	// uses that NATS system. Without one, it starts Broker.
	Endpoint
	Broker BrokerConfig

	// Timeout is how long a unit or a client may be silent before it is Lost. 0 is 5 s.
	Timeout time.Duration
	// AwaitUnits is how long the start waits for every unit to join, after which
	// the run fails. With 0 it does not wait, and units join late.
	AwaitUnits time.Duration
	// Listening, if set, is called once peers can join.
	Listening func(url string)
}

// Server makes a pipeline an event server, which other processes join as units
// and clients. It listens from the pipeline's start to its close, but never in a
// replay. Mistakes are returned by the first Run or Step.
type Server struct {
	pipeline *pipeline.Pipeline
	config   Config
	log      *slog.Logger
	run      uint64 // tells this run from the server's others
	groups   []*group
	mistakes []error

	world      *core.World
	statuses   core.Sink
	frameStart time.Duration // set in the gather
	taken      []arrival

	broker  *Broker
	conn    *connection
	tasks   errgroup.Group
	stop    context.CancelFunc
	changed chan struct{} // a peer has come or gone

	mu       sync.Mutex
	arrivals []arrival
	wanted   bool // a unit's results wait for a frame
	logged   allowance
}

// arrival is a client's batch, or else a status.
type arrival struct {
	from   *session
	body   wire.Body
	status Status
}

const (
	beatsPerTimeout = 20
	farewell        = 2 * time.Second // how long a closing process waits for its last batches to arrive
)

// NewServer makes p a server. Call it, and the server's Add and Admit, before the first frame.
func NewServer(p *pipeline.Pipeline, config Config) *Server {
	s := prepareServer(p, config)
	p.ObserveRun(s.start, s.close)
	return s
}

// prepareServer is all of NewServer that needs no network.
func prepareServer(p *pipeline.Pipeline, config Config) *Server {
	config.Name, config.Timeout = cmp.Or(config.Name, "game"), cmp.Or(config.Timeout, 5*time.Second)
	s := &Server{pipeline: p, config: config, run: newID(), changed: make(chan struct{}, 1)}
	s.log = orDefault(p.Config().Logger).With("server", config.Name)
	s.refuse("the server", wire.CheckName("name", config.Name))
	if config.Timeout < beatsPerTimeout*time.Millisecond {
		s.refuse("the server", fmt.Errorf("its Timeout is %v, but must be at least %d ms", config.Timeout, beatsPerTimeout))
	}
	p.Add("(server "+config.Name+")", stage.New(s.init))
	return s
}

func newID() uint64 { return rand.Uint64N(wire.MaxSession) + 1 }

func (s *Server) refuse(what string, err error) {
	if err != nil {
		s.mistakes = append(s.mistakes, fmt.Errorf("remote: %s: %w", what, err))
	}
}

func declaring(setup *stage.Setup) *core.Stage { return core.Declaring((*core.Setup)(setup)) }

func (s *Server) init(setup *stage.Setup) stage.Func {
	setup.Fail(errors.Join(s.mistakes...))
	s.world = declaring(setup).World()
	s.statuses = core.EventsOf[Status]("").Gate(s.world, s.config.Name)
	s.world.OnGather(s.gather, s.waiting)
	return nil
}

// Admit lets clients of a role join. After each frame's other stages, the role
// gets one tick, in one message however many clients there are. What they send
// enters the next frame through network inboxes.
func (s *Server) Admit(role Role) {
	g := &group{server: s, role: role.Name, id: "*", seats: cmp.Or(role.Seats, 1024), json: role.JSON, keep: defaultHistory}
	var portsErr, limitsErr error
	g.down, g.up, portsErr = role.ports()
	g.limits, limitsErr = role.Limits.or(Limits{BatchBytes: 64 << 10, EventsPerSecond: 10_000, BytesPerSecond: 1 << 20})
	if err := cmp.Or(portsErr, limitsErr); err != nil {
		s.refuse(fmt.Sprintf("role %q", role.Name), err)
		return
	}
	if role.Seats < 0 {
		s.refuse(fmt.Sprintf("role %q", role.Name), errors.New("its Seats are negative; leave them 0 for the default"))
	}
	s.addGroup(g, wire.TickSubject(s.config.Name, role.Name))
	name := s.config.Name + "." + role.Name
	s.pipeline.Add("(to "+name+")", stage.New(func(setup *stage.Setup) stage.Func {
		g.declareReads(setup)
		for _, p := range g.up {
			p.sink = p.server.Gate(s.world, name)
		}
		return g.sendTick
	}), last, stage.External(), stage.Every(cmp.Or(role.Every, 1)))
}

// last runs a stage after all the others, so that it sends this frame's events.
func last(o *core.Options) { o.Last = true }

func (s *Server) addGroup(g *group, tickSubject string) {
	g.tickSubject, g.sessions, g.departed = tickSubject, map[string]*session{}, map[string]*session{}
	g.reads, g.writes = g.down.describe(), g.up.describe()
	s.groups = append(s.groups, g)
}

// URL returns where peers join. It is "" before the pipeline's start, and in a replay.
func (s *Server) URL() string { return s.config.URL }

// Broker returns the broker that the server started, or nil.
func (s *Server) Broker() *Broker { return s.broker }

func (s *Server) start(pipeline.Plan) error {
	if err := s.checkTimers(); err != nil {
		return err
	}
	if s.world.Replaying {
		s.config.URL = ""
		return nil
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	err := s.listen()
	if err == nil {
		s.tasks.Go(func() error { return s.sweep(ctx) })
		if s.config.Listening != nil {
			s.config.Listening(s.URL())
		}
		err = s.awaitUnits()
	}
	if err != nil {
		s.close()
	}
	return err
}

func (s *Server) listen() (err error) {
	at := s.config.Endpoint
	if at.URL == "" {
		config := s.config.Broker
		config.Logger = cmp.Or(config.Logger, s.log)
		if config.Key.Password.Reveal() == "" && at.Password.Reveal() != "" {
			config.Key = at.Credentials
		}
		if s.broker, err = StartBroker(config); err != nil {
			return err
		}
		s.config.URL = s.broker.URL()
		// The connection stays inside the process, so it needs no address and no TLS.
		at = Endpoint{URL: "nats://127.0.0.1", NATS: []nats.Option{nats.InProcessServer(s.broker.nats)}}
		if at.Credentials, err = s.broker.key.Issue(s.config.Name); err != nil {
			return err
		}
	}
	if s.conn, err = dial(at, s.log, nil); err != nil {
		return err
	}
	for _, g := range s.groups {
		g.limits.BatchBytes = min(g.limits.BatchBytes, s.conn.maxPayload)
		if _, err := s.conn.Subscribe(wire.UpSubject(s.config.Name, g.role, g.id), g.receive); err != nil {
			return fmt.Errorf("remote: subscribing: %w", err)
		}
	}
	if err := errors.Join(s.answerFinders(), s.conn.Flush(), s.conn.LastError()); err != nil {
		return fmt.Errorf("remote: subscribing as %q (see Permissions): %w", s.config.Name, err)
	}
	return nil
}

func (s *Server) awaitUnits() error {
	if s.config.AwaitUnits <= 0 {
		return nil
	}
	missing := s.await(s.config.AwaitUnits, func(g *group) bool { return g.unit != nil && len(g.sessions) == 0 && !s.world.Stopping.Load() })
	if missing != nil {
		return fmt.Errorf("remote: after %v, %s had not joined at %s", s.config.AwaitUnits, strings.Join(missing, " and "), s.URL())
	}
	return nil
}

// await waits until no group is pending, and returns those that still are at the limit.
func (s *Server) await(limit time.Duration, pending func(*group) bool) (names []string) {
	for deadline := time.After(limit); ; names = nil {
		for _, g := range s.groups {
			g.mu.Lock()
			if pending(g) {
				names = append(names, g.name())
			}
			g.mu.Unlock()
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
	beat := time.NewTicker(s.config.Timeout / beatsPerTimeout)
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
		signal(s.changed)
	}
}

// close lets every peer take its last ticks, and then stops listening.
func (s *Server) close() {
	if s.stop == nil {
		return
	}
	if s.conn != nil {
		for _, g := range s.groups {
			g.sayGoodbye()
		}
		if slow := s.await(farewell, func(g *group) bool { return len(g.sessions) > 0 }); slow != nil {
			s.log.Warn("closing before all have confirmed their last tick", "peers", slow)
		}
	}
	s.stop()
	_ = s.tasks.Wait() // it returns no error
	if s.conn != nil {
		s.conn.close()
	}
	if s.broker != nil {
		s.broker.Close()
	}
}

// arrive queues something for the next gather. Any goroutine may call it.
func (s *Server) arrive(a arrival) {
	s.mu.Lock()
	s.arrivals = append(s.arrivals, a)
	s.mu.Unlock()
	s.world.Idle.Unpark()
}

// report queues a status, and logs it unless the log is being flooded.
func (s *Server) report(status Status) {
	const linesPerSecond = 20
	s.arrive(arrival{status: status})
	signal(s.changed)
	s.mu.Lock()
	worthLogging := s.logged.spend(1, linesPerSecond, clock.Now())
	s.mu.Unlock()
	if worthLogging {
		status.log(s.log)
	}
}

// wantFrame starts a frame under pipeline.OnEvent.
func (s *Server) wantFrame() {
	s.mu.Lock()
	s.wanted = true
	s.mu.Unlock()
	s.world.Idle.Unpark()
}

func (s *Server) waiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wanted || len(s.arrivals) > 0
}

func (s *Server) gather() {
	s.frameStart = clock.Now()
	s.mu.Lock()
	s.taken, s.arrivals, s.wanted = s.arrivals, s.taken[:0], false
	s.mu.Unlock()
	for _, a := range s.taken {
		if a.from == nil {
			*(*Status)(s.statuses(1, 0)) = a.status
			continue
		}
		a.from.queued.Sub(int64(len(a.body)))
		for section := range a.body.Sections {
			_ = a.from.group.up[section.Topic].deliver(section, 0, a.from.name) // it has been rehearsed
		}
	}
	clear(s.taken)
}
