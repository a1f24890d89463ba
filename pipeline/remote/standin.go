package remote

// Invariants:
//   - A stand-in is a stage of the server's like any other. The pipeline applies the
//     backlog and failure policies to it, and the unit gets each Tick that it gets.
//   - A frame waits for the reply only of a unit that owes nothing older, so one that
//     is slow costs one deadline, not one in every frame. It waits for room at the limit.
//   - Nothing waits for a unit that is silent or gone, except one deadline for a
//     new process that can continue from its state.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline/remote/internal/host"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

const (
	defaultLimit = 1024 // ticks; at 60 Hz a unit that has died is Lost before the frames wait for it
	maxInFlight  = 256  // ticks that a Conserve unit is sent ahead of its answers
)

// standIn stands for a unit in the server's frames. Its fields belong to its Tick.
type standIn struct {
	Unit
	topics
	server  *Server
	seat    *host.Unit
	fill    func(*host.Draft) error
	options core.Options
	limit   int
	hashes  core.Hashes
	memory  *memory // nil unless the stage declares State or Stateless

	stage   *core.Stage // the one with the unit's name
	asker   *core.Stage // the one that sends a synchronous unit's ticks
	digests *stage.Writer[From[Digest]]
	waiter  *waiter
	awaited atomic.Bool // a Tick in progress will take the next answer, so it needs no frame of its own

	prompt     bool  // this frame's tick went to a synchronous unit that owed nothing before it
	rebuilding bool  // it follows a restore, so the unit has more to do than its deadline allows for
	unsent     error // why it did not go
	late       bool
	counted    uint64 // the stage's dropped ticks that have had a status
	outcome    outcome
	landing    []host.Answer
}

func (p *standIn) changed(news bool) {
	p.waiter.parker.Unpark()
	if news && !p.awaited.Load() {
		p.server.host.WantFrame()
	}
}

func (p *standIn) settled() bool { return p.seat.Owed() == 0 || !p.seat.Present() }

// answered reports whether a synchronous unit's frame has nothing more to wait for.
func (p *standIn) answered() bool {
	if p.memory == nil {
		return p.settled()
	}
	return p.seat.Owed() == 0 && p.seat.Present() || p.memory.replaced() || p.server.host.Err() != nil
}

func (p *standIn) report(change Change, count uint64, detail string) {
	p.server.host.Report(wire.Status{Peer: p.seat.Name(), Change: string(change), Count: count, Detail: detail})
}

// await waits until the unit has settled or enough reports true, which it asks once in each quarter of a frame.
func (p *standIn) await(enough func() bool) {
	pause := min(max(p.server.world.TimeOf(1)/4, time.Millisecond), 50*time.Millisecond)
	for !p.settled() && !enough() {
		p.waiter.parker.ParkGoroutine(clock.Now()+pause, p.settled)
	}
}

func (p *standIn) send(f *stage.Frame, replaying bool) error {
	if p.memory != nil {
		return p.memory.tick(f, replaying)
	}
	if f.Jumped() {
		p.down.forget()
	}
	_, err := p.seat.Tick(host.Anyone, f.Number, f.Delta, p.fill)
	p.countLost()
	return err
}

// countLost counts the ticks that no process ran. The server has given each a status.
func (p *standIn) countLost() {
	if lost := p.seat.TakeLost(); lost > 0 {
		p.stage.Counts.DroppedTicks.Add(lost)
		p.counted += lost
	}
}

// ask is the first half of a synchronous unit's Tick. It leaves a failure to
// the second, so that the unit's name and policy apply.
func (p *standIn) ask(f *stage.Frame) error {
	p.prompt = p.seat.Present() && p.seat.Owed() == 0
	if m := p.memory; m != nil {
		p.rebuilding = m.restored() || m.sent != m.Serial
		p.prompt = p.prompt || p.rebuilding || m.allLanded() && p.seat.Joins() > 0
	}
	if !p.prompt {
		p.await(func() bool { return p.seat.Owed() < p.limit && !p.seat.Crowded() || p.server.world.Stopping.Load() })
	}
	p.awaited.Store(p.prompt)
	p.unsent = p.send(f, p.stage.Fed)
	return nil
}

// collect is the second half.
func (p *standIn) collect(f *stage.Frame) error {
	if p.unsent != nil {
		p.awaited.Store(false)
		return p.unsent
	}
	if p.rebuilding {
		p.await(func() bool { return false })
	}
	inTime := !p.prompt || p.seat.Joins() == 0 || p.waiter.wait(p.server.frameStart+p.Deadline)
	for p.prompt && inTime && p.memory != nil && p.memory.replaced() {
		if err := p.memory.catchUp(); err != nil {
			p.awaited.Store(false)
			return err
		}
		inTime = p.waiter.wait(p.server.frameStart + p.Deadline)
	}
	switch {
	case !p.prompt:
	case !inTime:
		p.late = true
		p.report(Late, 0, fmt.Sprintf("frame %d went on without it after %v", f.Number, p.Deadline))
	case p.late && p.seat.Present():
		p.late = false
		p.report(CaughtUp, 0, "")
	}
	return p.land(f)
}

// relay is the Tick of an async unit. It waits for the answer, so that the pipeline
// drops or combines the ticks that come meanwhile. Under Conserve nothing is gained
// by that, and it goes on to the next tick, whose Tick then takes this one's answer.
func (p *standIn) relay(f *stage.Frame) error {
	if dropped := p.stage.Counts.DroppedTicks.Load(); dropped > p.counted && p.options.Backlog == core.Drop {
		p.report(Dropped, dropped-p.counted, "")
		p.counted = dropped
	}
	// A restore hands over ticks before the first frame, which waits for the unit.
	for s := p.server; !p.stage.CatchingUp && s.hub != nil && !s.begun.Load() && !p.seat.Present() && !s.world.Stopping.Load(); {
		p.waiter.parker.ParkGoroutine(clock.Now()+10*time.Millisecond, p.seat.Present)
	}
	p.awaited.Store(true)
	if err := p.send(f, p.stage.CatchingUp); err != nil {
		p.awaited.Store(false)
		return err
	}
	// After a silence more are owed than usual. Then one goes out for each that is answered.
	room, overlaps := max(min(p.limit, maxInFlight), p.seat.Owed()), p.conserves() && p.options.LandAfter == 0
	p.await(func() bool {
		return p.seat.Owed() < room && !p.seat.Crowded() && (overlaps && p.stage.Waiting() > 0 || p.server.world.Stopping.Load())
	})
	return p.land(f)
}

func (p *standIn) conserves() bool { return p.options.Async && p.options.Backlog == core.Conserve }

// takeAnswers adds those that have come to landing, and returns the last, which may be empty.
func (p *standIn) takeAnswers() (last host.Answer) {
	p.landing, last = p.seat.Answers(p.landing)
	if m := p.memory; m != nil {
		p.landing = slices.DeleteFunc(p.landing, func(a host.Answer) bool { return a.Seq < m.rewound })
	}
	return last
}

// land emits the answers that have come. A failure discards a Tick's output, so one lands alone.
func (p *standIn) land(f *stage.Frame) error {
	p.awaited.Store(false)
	last, taken, emitted := p.takeAnswers(), 0, false
	defer func() {
		for _, a := range p.landing[:taken] {
			p.seat.Recycle(a)
		}
		if taken < len(p.landing) {
			last = host.Answer{}
			p.server.host.WantFrame()
		}
		if p.landing = slices.Delete(p.landing, 0, taken); p.memory != nil {
			p.memory.landedUpTo(last)
		}
	}()
	for _, a := range p.landing {
		err := p.judge(a)
		if err != nil && emitted {
			return nil
		}
		if taken++; p.memory != nil {
			if p.memory.landedUpTo(a); a.Note {
				p.memory.takeNote(a)
				continue
			}
		}
		if p.words.to != nil && a.Refusal == nil {
			err = cmp.Or(p.deliver(a, p.words), err)
		}
		if emitted = true; err == nil {
			err = p.deliver(a, p.outlets...)
		}
		if err != nil {
			return err
		}
		if p.outcome.Stop {
			f.Stop()
		}
		if p.digests != nil {
			p.digests.Emit(From[Digest]{p.seat.Name(), Digest{Name: p.Compare, Frame: a.Frame, Hash: p.outcome.Hash}})
		}
	}
	return nil
}

// judge reads an answer's outcome, and returns the failure of its Tick. One whose results are lost has failed.
func (p *standIn) judge(a host.Answer) error {
	if p.outcome = (outcome{}); a.Note {
		return nil
	} else if a.Refusal != nil {
		return fmt.Errorf("remote: its reply to frame %d was refused: %w", a.Frame, a.Refusal)
	}
	err := p.deliver(a, p.outcomes)
	if err == nil && p.outcome.Failed {
		err = fmt.Errorf("in its own process: %s", wire.Abridge(p.outcome.Message))
	}
	return err
}

// deliver delivers an answer's sections of some topics, which are neighbours in up.
func (p *standIn) deliver(a host.Answer, wanted ...*port) error {
	if len(wanted) == 0 {
		return nil
	}
	first := slices.Index(p.up, wanted[0])
	for section := range a.Body.Sections {
		if section.Topic < first || section.Topic >= first+len(wanted) {
			continue
		}
		if err := p.up[section.Topic].deliver(section, a.Frame, ""); err != nil {
			return fmt.Errorf("remote: in its reply to frame %d, %w", a.Frame, err)
		}
	}
	return nil
}

// drain lets the unit finish the ticks that it was sent, as the pipeline lets an async
// stage: for as long as each takes no more than the watchdog allows.
func (p *standIn) drain() (err error) {
	if p.server.hub == nil {
		return nil // it never listened
	}
	if p.memory != nil && p.memory.replaced() && !p.memory.allLanded() {
		err = p.memory.catchUp()
	}
	patience := p.server.pipeline.Config().Watchdog
	for owed, since := p.seat.Owed(), clock.Now(); owed > 0 && (p.seat.Present() || p.conserves() && p.server.host.Err() == nil); {
		if clock.Now()-since > patience {
			break
		}
		p.waiter.parker.ParkGoroutine(since+patience, func() bool { return p.seat.Owed() != owed })
		if now := p.seat.Owed(); now != owed {
			owed, since = now, clock.Now()
		}
	}
	last, lost := p.takeAnswers(), p.seat.TakeLost()+uint64(p.seat.Owed())
	if m := p.memory; m != nil && m.HoleUntil == 0 {
		m.landedUpTo(last)
		lost = uint64(len(m.since(m.Landed)))
	}
	if p.stage.Counts.DroppedTicks.Add(lost); lost > 0 && p.conserves() {
		err = errors.Join(err, fmt.Errorf("remote: the unit did not finish its last %d ticks", lost))
	} else if lost > 0 {
		p.stage.Logger().Warn("the unit did not finish its last ticks", "ticks", lost)
	}
	for _, a := range p.landing {
		if failure := p.judge(a); failure != nil {
			p.stage.Counts.Failures.Inc()
			p.stage.Logger().Error("stage failed as the pipeline closed", "frame", a.Frame, "error", failure)
			if p.options.OnFailure == core.StopPipeline {
				return errors.Join(err, failure)
			}
		}
	}
	return err
}
