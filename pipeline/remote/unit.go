package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/adapt"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline/remote/internal/host"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// Unit holds the server's settings for one remote stage.
type Unit struct {
	// Deadline is how long after its start a frame stops waiting for a synchronous
	// unit. 0 is three quarters of a frame.
	Deadline time.Duration
	// Limits are by default MaxBatch, at any rate.
	Limits Limits
	// Compare, if set, has the unit hash the state that it offers to Setup.Hash
	// after each Tick, as a [Digest] with this name. [Coherence] compares them.
	Compare string
}

// outcome is the last topic of every unit: how its Tick ended, if not quietly.
type outcome struct {
	Stop    bool
	Failed  bool
	Message string
	Dropped uint64 // always 0, since the server drops the ticks; it is in version 1's layout
	Hash    uint64
}

// Add is Pipeline.Add for a stage that another process runs, with [Serve]. The
// options choose how the frame treats it:
//
//   - stage.Inline: fully synchronous. Thread 0 has the reply before any other kind of stage runs.
//   - none: tick-synchronous. Other stages run meanwhile, and the barrier waits.
//   - stage.Async: as for a local stage, with its backlog policy, Limit and LandAfter.
//
// To learn its topics, Add initialises s and closes it again. It never ticks here.
func (s *Server) Add(name string, st stage.Stage, unit Unit, opts ...stage.Option) {
	p := &standIn{Unit: unit, server: s}
	p.waiter = newWaiter(p.settled)
	if err := p.survey(name, st, opts); err != nil {
		s.refuse(fmt.Sprintf("unit %q", name), err)
		s.pipeline.Add(name, stage.Func(nil)) // so that stages after it have no mistake of their own
		return
	}
	s.units = append(s.units, p)
	o, tick := p.options, p.collect
	o.Main, o.Uses, o.Mutates = false, nil, nil
	switch {
	case o.Async:
		o.Limit, tick = p.limit, p.relay
	case o.Inline:
		o.External, o.Waits, o.Limit, tick = true, true, 0, p.call
	default:
		o.External, o.Waits, o.Limit = true, true, 0
		// Every unit whose input is ready gets its tick before any is waited for, so they overlap on one thread.
		s.pipeline.Add("(to "+name+")", stage.New(func(setup *stage.Setup) stage.Func {
			p.down.read(declaring(setup))
			return p.ask
		}), func(to *core.Options) { *to = core.Options{FirstHalfOf: name, Every: o.Every, External: true} })
	}
	s.pipeline.Add(name, stage.New(func(setup *stage.Setup) stage.Func {
		if o.Async || o.Inline {
			p.down.read(declaring(setup))
		}
		p.declareWrites(setup)
		return tick
	}), func(to *core.Options) { *to = o })
}

// survey learns what the stage declares, checks the options, and makes the unit a seat.
func (p *standIn) survey(name string, st stage.Stage, opts []stage.Option) error {
	config := p.server.pipeline.Config()
	if err := wire.CheckName("name", name); err != nil {
		return err
	}
	world := core.NewWorld(config.Rate)
	world.Seed, world.Logger, world.Context = config.Seed, slog.New(slog.DiscardHandler), context.Background()
	lone, applied, err := isolate(world, name, st)
	if err != nil {
		return err
	}
	if err := lone.Close(); err != nil {
		return err
	}
	if p.down, p.up, err = unitPorts(lone); err != nil {
		return err
	}
	p.options, p.ownTimers = applied, lone.OwnTimers
	core.Apply(&p.options, opts)
	if p.Deadline < 0 {
		return errors.New("its Deadline is negative; leave it 0 for the default")
	}
	p.Deadline = cmp.Or(p.Deadline, world.TimeOf(1)*3/4)
	p.limit = cmp.Or(p.options.Limit, max(defaultLimit, p.options.LandAfter))
	limits, err := p.Limits.or(Limits{BatchBytes: MaxBatch})
	if err != nil {
		return err
	}
	// It has no Check: damaged values fail its stage, as it could anyway.
	p.seat = p.server.host.AddUnit(host.GroupConfig{ID: name, Reads: p.down.describe(), Writes: p.up.describe(), Limits: host.Limits(limits), Count: p.up.count})
	p.seat.Hash, p.seat.Halt, p.seat.Changed, p.fill = p.Compare != "", p.options.OnFailure == core.StopPipeline, p.changed, p.down.fill
	return nil
}

// isolate initialises a stage in a world of its own.
func isolate(world *core.World, name string, st stage.Stage) (*core.Lone, core.Options, error) {
	if st == nil {
		return nil, core.Options{}, errors.New("its stage is nil")
	}
	lone, applied, err := core.NewLone(world, name, adapt.Code(st))
	if err != nil {
		return nil, applied, errors.Join(fmt.Errorf("its Init failed: %w", err), lone.Close())
	}
	return lone, applied, nil
}

func unitPorts(lone *core.Lone) (down, up ports, err error) {
	var reads, writes []Topic
	for _, in := range lone.Inlets {
		reads = append(reads, plainTopic(in.Channel))
	}
	for _, out := range lone.Outlets {
		writes = append(writes, plainTopic(out.Channel))
	}
	if down, err = newPorts(reads); err == nil {
		for i, in := range lone.Inlets {
			down[i].kept = in.Kept && !in.IsSnapshot()
		}
		up, err = newPorts(append(writes, Events[outcome]()))
	}
	return down, up, err
}

// checkTimers refuses a plan in which a stage expects timed events that stay inside a unit.
func (s *Server) checkTimers() error {
	for _, unit := range s.units {
		name := unit.seat.ID
		for _, key := range unit.ownTimers {
			for _, other := range s.world.Stages {
				if other.Name != name && other.Name != "(to "+name+")" && slices.Contains(other.Reads, key) {
					return fmt.Errorf("remote: unit %q reads its own timers of %v, so they stay in its process, and stage %q would never get them; have the unit emit an event on another topic", name, key, other.Name)
				}
			}
		}
	}
	return nil
}

func (p *standIn) declareWrites(setup *stage.Setup) {
	p.stage = declaring(setup)
	setup.Cleanup(p.waiter.endWith(setup.Context()))
	setup.Cleanup(p.drain)
	for _, out := range p.up[:len(p.up)-1] {
		out.sink = out.server.WriteIn(p.stage)
	}
	p.up[len(p.up)-1].sink = func(int, uint64) unsafe.Pointer { return unsafe.Pointer(&p.outcome) }
	if p.Compare != "" {
		p.digests = stage.Write[From[Digest]](setup)
	}
}
