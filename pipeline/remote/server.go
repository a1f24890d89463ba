package remote

// Invariants:
//   - Each group (a role, or one unit) has a lock of its own, and a goroutine on
//     which its messages arrive in order. A group's lock is taken before the server's.
//   - Clients' batches and all statuses join one queue, and a gather takes all of
//     it. That is the one order of events.
//   - A frame never waits to send. It waits only for a synchronous unit, up to its deadline.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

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
	taken      arrivals

	broker  *Broker
	conn    *connection
	tasks   errgroup.Group
	stop    context.CancelFunc
	changed chan struct{} // a peer has come or gone
	failure atomic.Error  // why no peer can reach it any more

	mu       sync.Mutex
	arrivals arrivals
	wanted   bool // a unit's results wait for a frame
	logged   allowance
}

const (
	defaultTimeout  = 5 * time.Second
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
	config.Name, config.Timeout = cmp.Or(config.Name, "game"), cmp.Or(config.Timeout, defaultTimeout)
	s := &Server{pipeline: p, config: config, run: newID(), changed: make(chan struct{}, 1)}
	s.log = orDefault(p.Config().Logger).With("server", config.Name)
	s.refuse("the server", wire.CheckName("name", config.Name))
	if b := config.Broker; config.URL != "" && b.Listen+b.WebSocket+b.Leaves+b.Upstream != "" {
		s.refuse("the server", errors.New("it has a URL, so it starts no broker, but Broker has an address; leave out one of them"))
	}
	if config.Timeout < beatsPerTimeout*time.Millisecond {
		s.refuse("the server", fmt.Errorf("its Timeout is %v, but must be at least %d ms", config.Timeout, beatsPerTimeout))
	}
	p.Add("(server "+config.Name+")", stage.New(s.init), stage.External())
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
	return func(*stage.Frame) error { return s.failure.Load() }
}

// Admit lets clients of a role join. After each frame's other stages, the role
// gets one tick, sent once however many clients there are. What they send enters
// the next frame through network inboxes.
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
	g.tickSubject, g.parsed = tickSubject, map[string]*allowance{}
	g.sessions, g.departed = map[string]*session{}, map[string]*session{}
	g.reads, g.writes = g.down.describe(), g.up.describe()
	s.groups = append(s.groups, g)
}

// URL returns where peers join. It is "" before the pipeline's start, and in a replay.
func (s *Server) URL() string { return s.config.URL }

// Broker returns the broker that the server started, or nil.
func (s *Server) Broker() *Broker { return s.broker }
