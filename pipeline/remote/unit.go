package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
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
	// Compare, if set, has the unit hash its state after each Tick, as a
	// [Digest] with this name. [Coherence] compares them.
	Compare string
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
	p.waiter = newWaiter(p.answered)
	if err := p.survey(name, st, opts); err != nil {
		s.refuse(fmt.Sprintf("unit %q", name), err)
		s.scope.Add(name, stage.Func(nil)) // so that stages after it have no mistake of their own
		return
	}
	s.units = append(s.units, p)
	o, tick := p.options, p.relay
	if o.Main, o.Uses, o.Mutates, o.Limit = false, nil, nil, p.limit; !o.Async {
		o.External, o.Limit, tick = true, 0, p.collect
		// Every unit whose input is ready gets its tick before any is waited for, so they overlap on one thread.
		// If the unit's state is kept, this stage runs in a replay too, to note the ticks.
		asking := core.Options{Inline: o.Inline, Every: o.Every, Presentation: o.Presentation, External: p.memory == nil, Stateless: p.memory != nil}
		s.scope.Add("(to "+name+")", stage.New(func(setup *stage.Setup) stage.Func {
			p.asker = declaring(setup)
			p.down.read(p.asker)
			return p.ask
		}), func(to *core.Options) { *to = asking })
	}
	s.scope.Add(name, stage.New(func(setup *stage.Setup) stage.Func {
		p.declare(setup)
		return tick
	}), func(to *core.Options) { *to = o })
}

// survey learns what the stage declares, checks the options, and makes the unit a seat.
func (p *standIn) survey(name string, st stage.Stage, opts []stage.Option) error {
	if err := wire.CheckName("name", name); err != nil {
		return err
	}
	own := p.server.pipeline.Config()
	config := pipeline.Config{Rate: own.Rate, Seed: own.Seed, Threads: 1, Logger: slog.New(slog.DiscardHandler)}
	given := p.server.inherited
	given.Uses, given.Mutates = slices.Clone(given.Uses), slices.Clone(given.Mutates)
	core.Apply(&given, opts)
	copied, err := newRunner(context.Background(), config, name, st, given, wire.Terms{})
	if err = errors.Join(err, copied.Close()); err != nil {
		return err
	}
	o := &p.options
	*o, p.hashes = copied.applied, copied.Hashes
	terms := wire.Terms{
		Hash: p.Compare != "", Halt: o.OnFailure == core.StopPipeline, Drops: o.Async && o.Backlog == core.Drop,
		Saves: (copied.Declared || o.Stateless) && !o.Presentation,
	}
	if p.topics, err = newUnitTopics(copied.Isolated, true, terms.Saves); err != nil {
		return err
	}
	if p.Deadline < 0 {
		return errors.New("its Deadline is negative; leave it 0 for the default")
	}
	p.Deadline = cmp.Or(p.Deadline, copied.world.TimeOf(1)*3/4)
	p.limit = cmp.Or(o.Limit, max(defaultLimit, o.LandAfter))
	limits, err := p.Limits.or(Limits{BatchBytes: MaxBatch})
	if err != nil {
		return err
	}
	// It has no Check: damaged values fail its stage, as it could anyway.
	p.seat = p.server.host.AddUnit(host.GroupConfig{ID: name, Reads: p.allDown.describe(), Writes: p.up.describe(), Limits: host.Limits(limits), Count: p.up.count})
	p.seat.Terms, p.seat.Optional, p.seat.Changed, p.fill = terms, 1, p.changed, p.down.fill
	if terms.Saves {
		p.memory = newMemory(p)
	}
	return nil
}

func (p *standIn) declare(setup *stage.Setup) {
	p.stage = declaring(setup)
	p.seat.Terms.Stage = p.stage.Name
	setup.Cleanup(p.waiter.endWith(setup.Context()))
	setup.Cleanup(p.drain)
	if p.stage.Proxy, p.stage.CheckBeside = new(core.Proxy), p.checkPlan; p.options.Async {
		p.down.read(p.stage)
	} else if p.asker.AskFor(p.stage); !p.options.External && !p.options.Presentation {
		p.stage.StandIn(p.hashes)
		p.words.to = p.stage.Proxy
	}
	for _, out := range p.outlets {
		out.to = out.server.WriteIn(p.stage)
	}
	p.outcomes.to = into[outcome]{&p.outcome}
	if p.Compare != "" {
		p.digests = stage.Write[From[Digest]](setup)
	}
	if p.memory != nil {
		setup.State("unit", &p.memory.tickLog)
	}
}

// checkPlan refuses a plan in which a stage expects what stays in the unit's process: its timed events, or its memory.
func (p *standIn) checkPlan(other *core.Stage) error {
	if other == p.stage || other == p.asker {
		return nil
	}
	for _, key := range p.hashes.Timers {
		if slices.Contains(other.Reads, p.stage.Resolve(key)) {
			return fmt.Errorf("remote: unit %q reads its own timers of %v, so they stay in its process, and stage %q would never get them; have the unit emit an event on another topic", p.seat.ID, key, other.Name)
		}
	}
	uses, mutates := other.Uses, other.Mutates
	if i := slices.IndexFunc(p.server.units, func(unit *standIn) bool { return unit.stage == other }); i >= 0 {
		uses, mutates = p.server.units[i].options.Uses, p.server.units[i].options.Mutates
	}
	if pointer := cmp.Or(shared(p.options.Mutates, uses), shared(p.options.Mutates, mutates), shared(p.options.Uses, mutates)); pointer != nil {
		return fmt.Errorf("remote: unit %q shares a %T with stage %q, but Uses and Mutates reach no other process; share it by events or a snapshot", p.seat.ID, pointer, other.Name)
	}
	return nil
}

// shared returns one of ours that points to memory that one of theirs does too, or nil.
func shared(ours, theirs []any) any {
	for _, a := range ours {
		for _, b := range theirs {
			x, y := reflect.ValueOf(a), reflect.ValueOf(b)
			if a == b || x.Pointer() < y.Pointer()+y.Type().Elem().Size() && y.Pointer() < x.Pointer()+x.Type().Elem().Size() {
				return a
			}
		}
	}
	return nil
}
