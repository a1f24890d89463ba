package remote

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// runner is the pipeline in which a unit runs its stage. It has one frame for each of the server's ticks.
type runner struct {
	*pipeline.Pipeline
	*core.Isolated
	applied core.Options // with what the stage's Init adds, for the server's plan to obey
	world   *core.World
	stage   *core.Stage
	terms   wire.Terms

	// Of the tick in progress.
	header  wire.Header
	ticking bool
	feed    func()
	outcome core.Outcome
	timers  []hashWord // by Timers
	states  []hashWord
}

// newRunner initialises the stage, whose context ends with ctx. Close the runner even after an error.
func newRunner(ctx context.Context, config pipeline.Config, name string, st stage.Stage, options core.Options, terms wire.Terms) (*runner, error) {
	config.Pace, config.Pin, config.KeepGOMAXPROCS = pipeline.Free, pipeline.PinNever, true
	r := &runner{Pipeline: pipeline.New(config), applied: options, terms: terms}
	if st == nil {
		return r, errors.New("its stage is nil")
	}
	if terms.Hash || terms.HashRun {
		r.HashRun()
	}
	r.Add(name, guest{st, r, ctx})
	r.Add("(from the server)", stage.New(r.isolate), stage.Inline(), stage.Stateless())
	r.Add("(to the server)", stage.New(func(setup *stage.Setup) stage.Func {
		declaring(setup).Sends = true
		return func(*stage.Frame) error {
			r.outcome = r.stage.TakeOutcome()
			return nil
		}
	}), stage.Stateless())
	_, err := r.Plan()
	return r, err
}

// guest is the unit's stage, without the options that place it in the server's plan.
type guest struct {
	stage.Stage
	runner *runner
	ctx    context.Context
}

func (g guest) Init(setup *stage.Setup) error {
	r, s := g.runner, declaring(setup)
	r.stage, r.world, s.Options = s, s.World(), r.applied
	stop := context.AfterFunc(g.ctx, s.Cancel)
	setup.Cleanup(func() error { stop(); return nil })
	defer func() {
		// A failure is the server's to judge.
		r.applied, s.Options = s.Options, core.Options{OnFailure: core.SkipFrame, Stateless: r.terms.Saves, Presentation: s.Presentation}
	}()
	return g.Stage.Init(setup)
}

func (g guest) Close() error {
	if closer, ok := g.Stage.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (r *runner) isolate(setup *stage.Setup) stage.Func {
	feeder := declaring(setup)
	r.Isolated = r.stage.Isolate(feeder)
	r.timers = make([]hashWord, len(r.Timers))
	core.EventsOf[rewind]("").Gate(feeder, feeder.Name, true) // so that there is one, for a stage that reads no events
	feeder.OnGather(func() {
		if r.ticking { // a pipeline also gathers as it closes
			r.feed()
		}
	}, nil)
	r.world.Follow, r.world.Hashed = r.follow, r.hashed
	return nil
}

// follow gives the frame the server's number. Timers run in the frames that its Delta covers. So they
// start when the unit joins and wait while it is disabled, as a local stage's do.
func (r *runner) follow(next uint64) uint64 {
	h, period := r.header, max(r.world.TimeOf(1), time.Nanosecond)
	running := uint64(max((h.Delta+period/2)/period-1, 0))
	if r.terms.Drops && next > 0 {
		running = h.Frame
	}
	r.world.Skip(next, h.Frame, h.Delta, running)
	return h.Frame
}

func (r *runner) hashed(name string, isState bool, count int, hash uint64) {
	if isState {
		r.states = append(r.states, hashWord(hash))
	} else if i := slices.IndexFunc(r.Timers, func(key core.TopicKey) bool { return key.String() == name }); i >= 0 && count > 0 {
		r.timers[i] = hashWord(hash)
	}
}

// run runs the frame of one tick, whose values feed delivers.
func (r *runner) run(tick wire.Header) error {
	clear(r.timers)
	r.header, r.states, r.ticking = tick, r.states[:0], true
	defer func() { r.ticking = false }()
	return r.Step()
}
