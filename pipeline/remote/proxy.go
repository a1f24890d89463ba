package remote

// Invariants:
//   - The group's lock guards a proxy's answers and its account of frames.
//   - An answer is for a frame that was sent and is later than the last answered,
//     so none lands twice, and no more wait than ticks were sent.
//   - A frame waits only for a unit that owes nothing older, so one that hangs
//     costs one deadline, not one in every frame.

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/adapt"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// Unit holds the server's settings for one remote stage.
type Unit struct {
	// Deadline is how long after its start a frame stops waiting for a synchronous
	// unit. 0 is three quarters of a frame.
	Deadline time.Duration
	// Limits are by default the broker's largest message, at any rate.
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

// proxy stands for a unit in the server's plan.
type proxy struct {
	Unit
	group     *group
	options   core.Options
	ownTimers []core.TopicKey
	digests   *stage.Writer[From[Digest]]
	outcome   outcome
	parker    *park.Parker
	settled   func() bool
	late      bool
	landing   []answer

	sent, answered uint64 // frames, plus one
	answers        []answer
}

type answer struct {
	frame uint64
	body  wire.Body
}

// Add is Pipeline.Add for a stage that another process runs, with [Serve]. The
// options choose how the frame treats it:
//
//   - stage.Inline: fully synchronous. Thread 0 has the reply before any other kind of stage runs.
//   - none: tick-synchronous. Other stages run meanwhile, and the barrier waits.
//   - stage.Async: the frame never waits, and the unit applies the backlog policy.
//
// To learn its topics, Add initialises s and closes it again. It never ticks here.
func (s *Server) Add(name string, st stage.Stage, unit Unit, opts ...stage.Option) {
	p := &proxy{Unit: unit, parker: park.NewParker()}
	p.group = &group{server: s, role: wire.Units, id: name, unit: p, seats: 1}
	if err := p.survey(st, opts); err != nil {
		s.refuse(fmt.Sprintf("unit %q", name), err)
		s.pipeline.Add(name, stage.Func(nil)) // so that stages after it have no mistake of their own
		return
	}
	s.addGroup(p.group, wire.ToSubject(s.config.Name, wire.Units, name))
	o := p.options
	if !o.Async {
		s.pipeline.Add(name, stage.New(func(setup *stage.Setup) stage.Func {
			p.group.declareReads(setup)
			p.declareWrites(setup)
			return p.call
		}), func(to *core.Options) {
			*to = o
			to.External, to.Main, to.Limit, to.Uses, to.Mutates = true, false, 0, nil, nil
		})
		return
	}
	// Results land before any other stage runs, and ticks leave after them all, as with a local async stage.
	s.pipeline.Add(name, stage.New(func(setup *stage.Setup) stage.Func {
		p.declareWrites(setup)
		return p.land
	}), func(to *core.Options) {
		*to = core.Options{Inline: true, External: true, OnFailure: o.OnFailure, Disabled: o.Disabled, Mistakes: o.Mistakes}
	})
	s.pipeline.Add("(to "+name+")", stage.New(func(setup *stage.Setup) stage.Func {
		p.group.declareReads(setup)
		return p.dispatch
	}), last, stage.External(), stage.Every(max(o.Every, 1)))
}

// survey learns what the stage declares, and checks the options.
func (p *proxy) survey(st stage.Stage, opts []stage.Option) error {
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
	g.limits, err = p.Limits.or(Limits{BatchBytes: math.MaxInt})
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
				if other.Name != g.id && slices.Contains(other.Reads, key) {
					return fmt.Errorf("remote: unit %q reads its own timers of %v, so they stay in its process, and stage %q would never get them; have the unit emit an event on another topic", g.id, key, other.Name)
				}
			}
		}
	}
	return nil
}

func (p *proxy) declareWrites(setup *stage.Setup) {
	up := p.group.up
	for _, out := range up[:len(up)-1] {
		out.sink = out.server.WriteIn(declaring(setup))
	}
	up[len(up)-1].sink = func(int, uint64) unsafe.Pointer { return unsafe.Pointer(&p.outcome) }
	if p.Compare != "" {
		p.digests = stage.Write[From[Digest]](setup)
	}
	p.settled = func() bool {
		p.group.mu.Lock()
		defer p.group.mu.Unlock()
		return p.answered == p.sent
	}
}

// brief adds to a welcome what only a unit may know.
func (p *proxy) brief(welcome *wire.Message) {
	welcome.Seed, welcome.Hash = p.group.server.world.Seed, p.Compare != ""
	if p.options.Async {
		welcome.Backlog = backlogNames[p.options.Backlog]
	}
}

// send sends the tick, and reports whether the unit is there and owed nothing before it.
func (p *proxy) send(f *stage.Frame) (prompt bool, err error) {
	g := p.group
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.sendTickLocked(f); err != nil || len(g.sessions) == 0 {
		return false, err
	}
	prompt, p.sent = p.answered == p.sent, f.Number+1
	return prompt, nil
}

func (p *proxy) dispatch(f *stage.Frame) error {
	_, err := p.send(f)
	return err
}

// call is the Tick of a synchronous unit.
func (p *proxy) call(f *stage.Frame) error {
	prompt, err := p.send(f)
	if err != nil {
		return err
	}
	if prompt {
		p.await(f)
	}
	return p.land(f)
}

func (p *proxy) await(f *stage.Frame) {
	const glance = 50 * time.Millisecond // between looks at the context
	server := p.group.server
	for deadline := server.frameStart + p.Deadline; !p.settled(); {
		now := clock.Now()
		if f.Context().Err() != nil {
			return
		}
		if now >= deadline {
			p.late = true
			server.report(Status{Peer: p.group.name(), Change: Late, Detail: fmt.Sprintf("frame %d went on without it after %v", f.Number, p.Deadline)})
			return
		}
		p.parker.ParkGoroutine(min(deadline, now+glance), p.settled)
	}
	if p.late {
		p.late = false
		server.report(Status{Peer: p.group.name(), Change: CaughtUp})
	}
}

// answer takes the unit's reply to a frame. One that vetting refused still settles the frame, with nothing.
func (p *proxy) answer(s *session, frame uint64, body wire.Body, refusal error) error {
	if frame < p.answered || frame >= p.sent {
		return fmt.Errorf("it answered frame %d, for which no answer was owed", frame)
	}
	for section := range body.Sections {
		if section.Topic == len(p.group.up)-1 && section.Count != 1 {
			refusal = errors.New("its Tick has more outcomes than one")
		}
	}
	if p.answered = frame + 1; p.answered == p.sent {
		s.ticksTaken = p.group.ticks.last
		p.group.ticks.forget(s.ticksTaken)
	}
	if refusal == nil && len(body) > 0 {
		p.answers = append(p.answers, answer{frame, body})
		if p.options.Async {
			p.group.server.wantFrame()
		}
	}
	p.parker.Unpark()
	return refusal
}

// left writes off what the unit owed, and describes that.
func (p *proxy) left() (detail string) {
	if p.answered != p.sent {
		detail = fmt.Sprintf("it had yet to answer the ticks up to frame %d", p.sent-1)
	}
	p.answered = p.sent
	p.parker.Unpark()
	return detail
}

// land emits the answers that have come. A failure discards a Tick's output, so one lands alone.
func (p *proxy) land(f *stage.Frame) error {
	g := p.group
	g.mu.Lock()
	p.landing = append(p.landing, p.answers...)
	clear(p.answers)
	p.answers = p.answers[:0]
	g.mu.Unlock()
	landed := 0
	defer func() { p.landing = slices.Delete(p.landing, 0, landed) }()
	outcomes := len(g.up) - 1
	for _, a := range p.landing {
		p.outcome = outcome{}
		for section := range a.body.Sections {
			if section.Topic == outcomes {
				_ = g.up[outcomes].deliver(section, a.frame, "") // it has been rehearsed
			}
		}
		if p.outcome.Failed && landed > 0 {
			g.server.wantFrame()
			return nil
		}
		landed++
		if p.outcome.Failed {
			return fmt.Errorf("in its own process: %s", p.outcome.Message)
		}
		for section := range a.body.Sections {
			if section.Topic != outcomes {
				_ = g.up[section.Topic].deliver(section, a.frame, "") // it has been rehearsed
			}
		}
		p.conclude(f, a.frame)
	}
	return nil
}

func (p *proxy) conclude(f *stage.Frame, answered uint64) {
	if p.outcome.Stop {
		f.Stop()
	}
	if p.outcome.Dropped > 0 {
		p.group.server.report(Status{Peer: p.group.name(), Change: Dropped, Count: p.outcome.Dropped})
	}
	if p.digests != nil {
		p.digests.Emit(From[Digest]{p.group.name(), Digest{Name: p.Compare, Frame: answered, Hash: p.outcome.Hash}})
	}
}
