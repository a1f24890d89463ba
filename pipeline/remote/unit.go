package remote

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/adapt"
	"github.com/framerail/framerail/internal/core"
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
	Dropped uint64 // ticks
	Hash    uint64
}

var backlogNames = map[core.Backlog]string{core.Conserve: "conserve", core.Drop: "drop", core.Combine: "combine"}

// Add is Pipeline.Add for a stage that another process runs, with [Serve]. The
// options choose how the frame treats it:
//
//   - stage.Inline: fully synchronous. Thread 0 has the reply before any other kind of stage runs.
//   - none: tick-synchronous. Other stages run meanwhile, and the barrier waits.
//   - stage.Async: the frame never waits, and the unit applies the backlog policy.
//
// To learn its topics, Add initialises s and closes it again. It never ticks here.
func (s *Server) Add(name string, st stage.Stage, unit Unit, opts ...stage.Option) {
	p := &standIn{Unit: unit, waiter: newWaiter()}
	p.group = &group{server: s, role: wire.Units, id: name, unit: p, seats: 1}
	if err := p.survey(st, opts); err != nil {
		s.refuse(fmt.Sprintf("unit %q", name), err)
		s.pipeline.Add(name, stage.Func(nil)) // so that stages after it have no mistake of their own
		return
	}
	s.addGroup(p.group, wire.ToSubject(s.config.Name, wire.Units, name))
	switch o := p.options; {
	case o.Async:
		// Results land before any other stage runs, and ticks leave after them all, as with a local async stage.
		p.addLanding(name, p.land, core.Options{Inline: true, OnFailure: o.OnFailure, Disabled: o.Disabled, Mistakes: o.Mistakes})
		p.addSending(name, p.send, core.Options{Last: true, Every: o.Every})
	case o.Inline:
		p.addLanding(name, p.call, o)
	default:
		// Every unit whose input is ready gets its tick before any is waited for, so they overlap on one thread.
		p.addSending(name, p.ask, core.Options{FirstHalfOf: name, Every: o.Every})
		p.addLanding(name, p.collect, o)
	}
}

// addLanding adds the stage that bears the unit's name, and emits its results.
func (p *standIn) addLanding(name string, tick stage.Func, o core.Options) {
	o.External, o.Waits, o.Main, o.Limit, o.Uses, o.Mutates = true, !p.options.Async, false, 0, nil, nil
	p.group.server.pipeline.Add(name, stage.New(func(setup *stage.Setup) stage.Func {
		if p.options.Inline {
			p.group.declareReads(setup)
		}
		p.declareWrites(setup)
		return tick
	}), func(to *core.Options) { *to = o })
}

// addSending adds the stage that reads the unit's topics, and sends its ticks.
func (p *standIn) addSending(name string, tick stage.Func, o core.Options) {
	o.External = true
	p.group.server.pipeline.Add("(to "+name+")", stage.New(func(setup *stage.Setup) stage.Func {
		p.group.declareReads(setup)
		return tick
	}), func(to *core.Options) { *to = o })
}

// survey learns what the stage declares, and checks the options.
func (p *standIn) survey(st stage.Stage, opts []stage.Option) error {
	g, config := p.group, p.group.server.pipeline.Config()
	if err := wire.CheckName("name", g.id); err != nil {
		return err
	}
	world := core.NewWorld(config.Rate)
	world.Seed, world.Logger = config.Seed, slog.New(slog.DiscardHandler)
	lone, applied, err := isolate(world, g.id, st)
	if err != nil {
		return err
	}
	if err := lone.Close(); err != nil {
		return err
	}
	if g.down, g.up, err = unitPorts(lone); err != nil {
		return err
	}
	p.options, p.ownTimers = applied, lone.OwnTimers
	core.Apply(&p.options, opts)
	switch o := p.options; {
	case o.LandAfter > 0:
		return errors.New("it has LandAfter, which would stall the frame on another process; leave it out, and the journal records when results land")
	case o.Async && (o.Inline || len(o.After)+len(o.Before) > 0):
		return errors.New("it is Async, so it cannot be Inline or have After or Before")
	case p.Deadline < 0:
		return errors.New("its Deadline is negative; leave it 0 for the default")
	}
	p.Deadline = cmp.Or(p.Deadline, world.TimeOf(1)*3/4)
	g.keep = cmp.Or(p.options.Limit, defaultHistory)
	g.limits, err = p.Limits.or(Limits{BatchBytes: MaxBatch})
	return err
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
		up, err = newPorts(append(writes, Events[outcome]()))
	}
	return down, up, err
}

// checkTimers refuses a plan in which a stage expects timed events that stay inside a unit.
func (s *Server) checkTimers() error {
	for _, g := range s.groups {
		if g.unit == nil {
			continue
		}
		for _, key := range g.unit.ownTimers {
			for _, other := range s.world.Stages {
				if other.Name != g.id && other.Name != "(to "+g.id+")" && slices.Contains(other.Reads, key) {
					return fmt.Errorf("remote: unit %q reads its own timers of %v, so they stay in its process, and stage %q would never get them; have the unit emit an event on another topic", g.id, key, other.Name)
				}
			}
		}
	}
	return nil
}

func (p *standIn) declareWrites(setup *stage.Setup) {
	up := p.group.up
	p.stage = declaring(setup)
	setup.Cleanup(p.waiter.endWith(setup.Context()))
	for _, out := range up[:len(up)-1] {
		out.sink = out.server.WriteIn(declaring(setup))
	}
	up[len(up)-1].sink = func(int, uint64) unsafe.Pointer { return unsafe.Pointer(&p.outcome) }
	if p.Compare != "" {
		p.digests = stage.Write[From[Digest]](setup)
	}
}

// brief adds to a welcome what only a unit may know.
func (p *standIn) brief(welcome *wire.Message) {
	welcome.Seed, welcome.Hash = p.group.server.world.Seed, p.Compare != ""
	if p.options.Async {
		welcome.Backlog = backlogNames[p.options.Backlog]
	}
}
