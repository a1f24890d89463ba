package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote/internal/host"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// NoWait is the Config.AwaitUnits that starts the frames at once. Units then join late.
const NoWait time.Duration = -1

// Config holds a server's settings.
type Config struct {
	// Endpoint has the server's name, "game" by default. With a URL, the server
	// uses that NATS system. Without one, it starts Broker.
	Endpoint
	Broker BrokerConfig
	// Hub, if set, takes the place of both. Only the name is needed then.
	Hub *Hub

	// Timeout is how long a unit or a client may be silent before it is Lost. 0 is 5 s.
	Timeout time.Duration
	// With AwaitUnits 0, the first frame waits until every unit has joined, and the log
	// says for whom. Otherwise the start waits that long, and then the run fails. See [NoWait].
	AwaitUnits time.Duration
	// Listening, if set, is called once peers can join.
	Listening func(url string)
}

// Server makes a pipeline an event server, which other processes join as units
// and clients. It listens from the pipeline's start to its close, but never in a
// replay. Mistakes are returned by the first Run or Step.
type Server struct {
	place
	config   Config
	log      *slog.Logger
	host     *host.Server
	hub      *Hub // nil until it listens
	units    []*standIn
	mistakes []error

	world      *core.World
	statuses   core.Feeder
	begun      atomic.Bool   // the wait for units is over
	frameStart time.Duration // set in the gather
}

// NewServer makes a pipeline a server, or a group of one. Call it, and the server's Add and
// Admit, before the first frame or in a recipe. A group that is loaded listens, and waits for its
// units, in the background. The load lands after that, and unloading closes the server.
func NewServer(in pipeline.Scope, config Config) *Server {
	config.Name, config.Timeout = cmp.Or(config.Name, "game"), cmp.Or(config.Timeout, 5*time.Second)
	s := &Server{place: placeOf(in), config: config}
	s.log = orDefault(s.pipeline.Config().Logger).With("server", config.Name)
	s.host = host.NewServer(host.Config{
		Name: config.Name, Timeout: config.Timeout, About: s.aboutJSON,
		Log:  func(status wire.Status) { statusOf(status).log(s.log) },
		Wake: func() { s.world.Idle.Unpark() },
	})
	s.refuse("the server", wire.CheckName("name", config.Name))
	switch {
	case config.Hub != nil && (config.URL != "" || config.Broker.isSet()):
		s.refuse("the server", errors.New("it has a Hub, and also a URL or a Broker; give those to StartHub"))
	case config.URL != "" && config.Broker.isSet():
		s.refuse("the server", errTwoBrokers)
	}
	if config.Timeout < host.BeatsPerTimeout*time.Millisecond {
		s.refuse("the server", fmt.Errorf("its Timeout is %v, but must be at least %d ms", config.Timeout, host.BeatsPerTimeout))
	}
	s.addOwn("(server "+config.Name+")", s.init)
	if !s.loaded {
		s.pipeline.ObserveRun(func(pipeline.Plan) error { return s.start(s.world.Context) }, func() {})
	}
	return s
}

func (s *Server) refuse(what string, err error) {
	if err != nil {
		s.mistakes = append(s.mistakes, fmt.Errorf("remote: %s: %w", what, err))
	}
}

func (s *Server) init(setup *stage.Setup) stage.Func {
	setup.Fail(errors.Join(s.mistakes...))
	setup.Cleanup(s.close) // after the units' stages, which were added later
	s.world = declaring(setup).World()
	s.statuses = core.EventsOf[Status]("").Gate(declaring(setup), s.config.Name, true)
	report := func(status wire.Status) { *(*Status)(s.statuses.Feed(0, 1)) = statusOf(status) }
	declaring(setup).OnGather(func() {
		s.frameStart = clock.Now()
		s.host.Gather(report)
	}, s.host.Waiting)
	if s.loaded { // this stage's Init comes after those of the units and roles
		s.addOwn("(open "+s.config.Name+")", func(setup *stage.Setup) stage.Func {
			if len(s.mistakes) == 0 {
				setup.Fail(s.start(setup.Context()))
			}
			return nil
		})
	}
	return func(*stage.Frame) error { return s.host.Err() }
}

// Admit lets clients of a role join. After each frame's other stages, the role
// gets one tick, sent once however many clients there are. What they send enters
// the next frame through network inboxes.
func (s *Server) Admit(role Role) {
	down, up, portsErr := role.ports()
	limits, limitsErr := role.Limits.or(Limits{BatchBytes: 64 << 10, EventsPerSecond: 10_000, BytesPerSecond: 1 << 20})
	if err := cmp.Or(portsErr, limitsErr); err != nil {
		s.refuse(fmt.Sprintf("role %q", role.Name), err)
		return
	}
	if role.Seats < 0 {
		s.refuse(fmt.Sprintf("role %q", role.Name), errors.New("its Seats are negative; leave them 0 for the default"))
	}
	group := s.host.AddRole(host.GroupConfig{
		Role: role.Name, Reads: down.describe(), Writes: up.describe(),
		Limits: host.Limits(limits), Seats: cmp.Or(role.Seats, 1024), JSON: role.JSON,
		Count: up.count, Check: up.rehearse,
		Deliver: func(sender string, body wire.Body) {
			for section := range body.Sections {
				_ = up[section.Topic].deliver(section, 0, sender) // it has been rehearsed
			}
		},
	})
	name, fill := s.config.Name+"."+role.Name, down.fill
	s.addOwn("(to "+name+")", func(setup *stage.Setup) stage.Func {
		declaring(setup).Sends = true
		down.read(declaring(setup))
		for _, p := range up {
			p.to = p.server.Gate(declaring(setup), name, false)
		}
		return func(f *stage.Frame) error {
			if f.Jumped() {
				down.forget()
			}
			return group.Tick(f.Number, f.Delta, fill)
		}
	}, stage.Every(cmp.Or(role.Every, 1)))
}

func (s *Server) start(ctx context.Context) (err error) {
	if s.pipeline.Replaying() {
		s.config.URL = ""
		return nil
	}
	if s.hub = s.config.Hub; s.hub == nil {
		dialing, cancel := untilStopped(ctx, s.world)
		defer cancel()
		if s.hub, err = startHub(dialing, s.config.Endpoint, s.config.Broker, s.config.Name, s.log); err != nil {
			return unlessCancelled(err)
		}
	}
	s.config.URL, s.host.Rate, s.host.Seed = s.hub.URL(), s.world.Rate, s.world.Seed
	for _, unit := range s.units {
		unit.seat.Terms.HashRun = unit.stage.StandsIn() && s.world.Hashing.Load()
	}
	if err = s.listen(ctx); err == nil && s.config.Listening != nil {
		s.config.Listening(s.URL())
	}
	if err == nil && s.config.AwaitUnits > 0 {
		if missing := s.awaitUnits(ctx, s.config.AwaitUnits); missing != "" {
			err = fmt.Errorf("remote: after %v, %s had not joined at %s", s.config.AwaitUnits, missing, s.URL())
		}
	}
	if err != nil {
		_ = s.close() // it returns no error
		return err
	}
	begin := func() {
		if s.config.AwaitUnits == 0 {
			s.awaitUnits(ctx, clock.Never)
		}
		s.begun.Store(true)
	}
	if s.loaded {
		begin()
	} else {
		s.world.Awaited = append(s.world.Awaited, begin)
	}
	return nil
}

// listen waits a while for the name if the group is loaded, since one that was just unloaded closes in the background.
func (s *Server) listen(ctx context.Context) error {
	for start := clock.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := s.host.Listen(s.hub.host)
		if !s.loaded || !errors.Is(err, host.ErrNameTaken) || ctx.Err() != nil || clock.Now()-start > s.config.Timeout {
			return err
		}
	}
}

// awaitUnits returns those that have not joined within the limit. It logs whom it waits for.
func (s *Server) awaitUnits(ctx context.Context, limit time.Duration) (missing string) {
	absent := func(g *host.Group) bool {
		return g.Role == wire.Units && g.Joined() == 0 && !s.world.Stopping.Load() && ctx.Err() == nil
	}
	const step, stepsToALine = 100 * time.Millisecond, 50
	for start, steps := clock.Now(), 0; ; steps++ {
		missing = strings.Join(s.host.Await(min(step, limit-(clock.Now()-start)), absent), " and ")
		if missing == "" || clock.Now()-start >= limit {
			return missing
		}
		if steps%stepsToALine == 0 {
			s.log.Info("waiting for "+missing+" to join", "url", s.URL())
		}
	}
}

func (s *Server) close() error {
	if slow := s.host.Close(); slow != nil {
		s.log.Warn("closing before all have confirmed their last tick", "peers", slow)
	}
	if s.hub != nil && s.config.Hub == nil {
		s.hub.Close()
	}
	return nil
}

// URL returns where peers join. It is "" before the pipeline's start, and in a replay.
func (s *Server) URL() string { return s.config.URL }

// Broker returns the broker that the server or its hub started, or nil.
func (s *Server) Broker() *Broker {
	if s.hub == nil {
		return nil
	}
	return s.hub.broker
}
