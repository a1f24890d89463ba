package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/pool"
)

// ErrStopped is what Step and Run return once the last frame has run.
var ErrStopped = errors.New("pipeline: stopped")

var errInUse = errors.New("pipeline: Run or Step is already in progress; only one goroutine at a time can be thread 0")

// StageError is a stage's error, panic or hang.
type StageError struct {
	Stage string
	Frame uint64
	Err   error
	Stack []byte // set after a panic, a runtime.Goexit or a hang

	during string // "Init" or "Close"; empty in a frame
}

func (e *StageError) Error() string {
	if e.during != "" {
		return fmt.Sprintf("pipeline: stage %q failed in %s: %v", e.Stage, e.during, e.Err)
	}
	return fmt.Sprintf("pipeline: stage %q failed in frame %d: %v", e.Stage, e.Frame, e.Err)
}

// Unwrap returns Err.
func (e *StageError) Unwrap() error { return e.Err }

func stageError(f *core.Fault) error { return &StageError{f.Stage, f.Frame, f.Err, f.Stack, f.During} }

// Who has thread 0.
const (
	unclaimed uint32 = iota
	claimed
	closed
)

// Pipeline is a set of stages and the schedule on which they run. Build it on one goroutine.
// Methods that are safe for concurrent use say "Any goroutine may call it".
type Pipeline struct {
	config            Config
	world             *core.World
	top               Group
	added             []*core.Stage // in the order added, which is the order of Init
	journal           *journaling   // nil unless the run is hashed
	inspector         *inspection   // the journal's, for other goroutines
	match             *match        // nil without netplay
	replays, recovers bool
	shuffle           uint64 // if not 0, seeds a random schedule

	claim   atomic.Uint32
	started atomic.Bool // the fields below are set, and the threads are running
	begun   atomic.Uint64
	halted  atomic.Bool // it was stopped from outside, so that no restore can carry on
	ending  ending

	startErr error
	plan     *plan
	planMu   sync.RWMutex // held to change the plan, and for other goroutines to read it
	pool     *pool.Pool
	threads  int
	monitor  monitor

	// Thread 0's own.
	number   uint64
	changes  changes
	files    files
	copier   copier
	watch    observation
	host     host
	osThread osThread

	retiring      retiring
	controls      controls
	tally         tally
	cancelContext context.CancelFunc
	closeOnce     sync.Once
	done          chan struct{} // closed when the pipeline is
}

// New returns a pipeline with no stages. The first Run or Step returns all configuration errors
// together: those in config, and those of later calls such as Add.
func New(config Config) *Pipeline {
	p := &Pipeline{config: config, done: make(chan struct{})}
	p.top = Group{p: p, part: &part{mistakes: p.config.settle()}}
	p.world = core.NewWorld(p.config.Rate)
	p.world.Logger, p.world.Report = p.config.Logger, stageError
	p.changes.init(p.world)
	p.files.init(p.world)
	p.world.Context, p.cancelContext = context.WithCancel(context.Background())
	p.controls.scale = 1
	p.monitor.init()
	return p
}

// Config returns the settings, with defaults filled in, except for Threads and CatchUp.
func (p *Pipeline) Config() Config { return p.config }

func (p *Pipeline) mustBeBuilding(call string) { p.top.mustBeBuilding(call) }

// refuse records a mistake for the first Run or Step to return.
func (p *Pipeline) refuse(mistake string) {
	p.top.part.mistakes = append(p.top.part.mistakes, errors.New("pipeline: "+mistake))
}

// start initialises the stages, compiles the plan and starts the threads, once.
func (p *Pipeline) start() error {
	if own := p.top.part; !own.sealed {
		p.startErr = errors.New("pipeline: a stage's Init did not return")
		defer func() { own.sealed = true }()
		p.startErr = p.compile(own)
	}
	return p.startErr
}

func (p *Pipeline) compile(own *part) error {
	if clock.Fake() && !p.world.Idle.Fake {
		return errors.New("pipeline: it was made outside this testing/synctest bubble, whose clock its threads would stop; call New inside the bubble")
	}
	if err := join(p.journal.prepare(), p.match.prepare()); err != nil {
		return err
	}
	w := p.world
	w.SetRate(p.config.Rate)
	w.Seed, w.Demote = p.config.Seed, p.config.Pace != Free
	failures := own.initStages(p.initStage, func() bool { return w.Context.Err() != nil })
	if w.Context.Err() != nil {
		return cmp.Or(join(append(own.mistakes, slices.DeleteFunc(failures, gaveWay)...)...), ErrStopped)
	}
	own.checkTypes()
	w.HasRecipes = len(own.recipes) > 0
	plan, mistakes := newPlan([]*part{own})
	if err := join(slices.Concat(failures, own.check(), mistakes)...); err != nil {
		return err
	}
	if p.threads = p.config.Threads; p.threads == 0 {
		p.threads = min(cpu.Survey().Usable, MaxThreads)
	}
	own.anchor(nil)
	p.watch.prepare(p)
	p.link(plan, 0)
	p.warnOfLooseEnds(plan, own)
	p.changes.attention.Store(slices.ContainsFunc(own.groups, func(g *Group) bool { return g.phases })) // to tell of the first phases
	if p.recovers && plan.unsaveable != nil {
		return plan.unsaveable
	}
	if err := p.watch.start(p); err != nil {
		return err
	}
	p.startThreads()
	if err := p.journal.start(); err != nil {
		return err
	}
	p.started.Store(true)
	if err := p.journal.catchUp(); err != nil {
		return err
	}
	return p.match.start()
}

func (p *Pipeline) initStage(s *core.Stage) error {
	p.watchOver(s)
	defer func() {
		if !p.monitor.inside.CompareAndSwap(s, nil) { // it was given up on, and the others have been closed
			_ = s.Close() // there is no one to return it to
		}
	}()
	return p.osThread.around(s, func() error { return s.Init(p.world.Context, p.world.Seed) })
}

func (p *Pipeline) startThreads() {
	p.pool = pool.New(pool.Config{
		Tasks:          p.plan.tasks,
		Runner:         p.plan.pooled,
		Threads:        p.threads,
		Pin:            pool.Pin(p.config.Pin),
		Shuffle:        p.shuffle,
		Eager:          p.config.Threads > 1,
		Background:     p.plan.asyncs,
		KeepGOMAXPROCS: p.config.KeepGOMAXPROCS,
	})
}

// refusal says why thread 0 could not be claimed.
func (p *Pipeline) refusal() error {
	if p.claim.Load() == closed {
		return ErrStopped
	}
	return errInUse
}

func join(errs ...error) error { return core.Join(errs...) }
