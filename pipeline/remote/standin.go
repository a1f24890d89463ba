package remote

// Invariants:
//   - The group's lock guards a stand-in's answers and its account of frames.
//   - An answer is for a frame that was sent and is later than the last answered,
//     so none lands twice, and no more wait than ticks were sent.
//   - A frame waits only for a unit that owes nothing older, so one that hangs
//     costs one deadline, not one in every frame.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/stage"
)

// standIn stands for a unit in the server's frames.
type standIn struct {
	Unit
	group     *group
	stage     *core.Stage // the one with the unit's name
	options   core.Options
	ownTimers []core.TopicKey
	digests   *stage.Writer[From[Digest]]
	waiter    *waiter

	// These belong to the frame.
	prompt  bool  // this frame's tick went to a synchronous unit that owed nothing before it
	unsent  error // why it did not go
	late    bool
	outcome outcome
	landing []answer

	sent, answered uint64 // frames, plus one
	awaited        bool   // a frame in progress will take the next answer, so it needs no frame of its own
	answers        []answer
}

type answer struct {
	frame uint64
	message
}

// send sends the tick, unless the unit's stage is disabled.
func (p *standIn) send(f *stage.Frame) error {
	p.prompt = false
	if !p.stage.Enabled() {
		return nil
	}
	g := p.group
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.sendTickLocked(f); err != nil || len(g.sessions) == 0 {
		return err
	}
	p.prompt, p.sent = p.answered == p.sent && !p.options.Async, f.Number+1
	p.awaited = p.prompt
	p.waiter.expect()
	return nil
}

// ask is the first half of a synchronous unit's Tick. It leaves a failure to
// the second, so that the unit's name and policy apply.
func (p *standIn) ask(f *stage.Frame) error {
	p.unsent = p.send(f)
	return nil
}

// collect is the second half.
func (p *standIn) collect(f *stage.Frame) error {
	if p.unsent != nil {
		return p.unsent
	}
	if p.prompt {
		p.await(f)
	}
	return p.land(f)
}

// call is the Tick of a fully synchronous unit.
func (p *standIn) call(f *stage.Frame) error {
	p.unsent = p.send(f)
	return p.collect(f)
}

func (p *standIn) await(f *stage.Frame) {
	server := p.group.server
	switch prompt := p.waiter.wait(server.frameStart + p.Deadline); {
	case !prompt:
		p.late = true
		server.report(Status{Peer: p.group.name(), Change: Late, Detail: fmt.Sprintf("frame %d went on without it after %v", f.Number, p.Deadline)})
	case p.late:
		p.late = false
		server.report(Status{Peer: p.group.name(), Change: CaughtUp})
	}
}

// answer takes the unit's reply to a frame. One that vetting refused still settles the frame, with nothing.
func (p *standIn) answer(s *session, frame uint64, m message, refusal error) error {
	if frame < p.answered || frame >= p.sent {
		return fmt.Errorf("it answered frame %d, for which no answer was owed", frame)
	}
	for section := range m.body.Sections {
		if section.Topic == len(p.group.up)-1 && section.Count != 1 {
			refusal = errors.New("its Tick has more outcomes than one")
		}
	}
	if refusal == nil && len(m.body) > 0 {
		p.answers = append(p.answers, answer{frame, m})
		if !p.awaited {
			p.group.server.wantFrame()
		}
	}
	if p.answered = frame + 1; p.answered == p.sent {
		s.ticksTaken = p.group.ticks.last
		p.group.ticks.forget(s.ticksTaken)
		p.settle()
	}
	return refusal
}

func (p *standIn) settle() {
	p.answered = p.sent
	p.waiter.release()
}

// left writes off what the unit owed, and describes that.
func (p *standIn) left() (detail string) {
	if p.answered != p.sent {
		detail = fmt.Sprintf("it had yet to answer the ticks up to frame %d", p.sent-1)
	}
	p.settle()
	return detail
}

// land emits the answers that have come. A failure discards a Tick's output, so one lands alone.
func (p *standIn) land(f *stage.Frame) error {
	g := p.group
	g.mu.Lock()
	p.landing = append(p.landing, p.answers...)
	clear(p.answers)
	p.answers, p.awaited = p.answers[:0], false
	g.mu.Unlock()
	landed := 0
	defer func() {
		for _, a := range p.landing[:landed] {
			g.spare.Put(a.joined)
		}
		if p.landing = slices.Delete(p.landing, 0, landed); len(p.landing) > 0 {
			g.server.wantFrame()
		}
	}()
	for _, a := range p.landing {
		p.outcome = outcome{}
		err := p.deliver(a, true)
		if err == nil && p.outcome.Failed {
			err = fmt.Errorf("in its own process: %s", abridge(p.outcome.Message))
		}
		if err != nil && landed > 0 {
			return nil
		}
		if landed++; err == nil {
			err = p.deliver(a, false)
		}
		if err != nil {
			return err
		}
		p.conclude(f, a.frame)
	}
	return nil
}

// deliver delivers an answer's outcome, or else all the rest of it.
func (p *standIn) deliver(a answer, outcome bool) error {
	up := p.group.up
	for section := range a.body.Sections {
		if (section.Topic == len(up)-1) != outcome {
			continue
		}
		if err := up[section.Topic].deliver(section, a.frame, ""); err != nil {
			return fmt.Errorf("remote: in its reply to frame %d, %w", a.frame, err)
		}
	}
	return nil
}

func (p *standIn) conclude(f *stage.Frame, answered uint64) {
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
