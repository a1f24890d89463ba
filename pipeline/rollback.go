package pipeline

// A guest keeps one checkpoint: that of its last confirmed frame. Each frame runs once on the
// host's inputs, from confirmed state, and only that run is hashed and recorded, or can stop the
// pipeline, fail, load or unload. All other runs are guesses, which Rewind takes back.

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/internal/untyped"
)

func init() {
	rollback.Attach = func(pipeline any, role rollback.Role, seed uint64, session rollback.Session) rollback.Engine {
		p := pipeline.(*Pipeline)
		p.mustBeBuilding("netplay")
		if p.match != nil {
			p.refuse("it has two netplay sessions; a pipeline takes part in one match")
		}
		p.match = &match{p: p, role: role, seed: seed, session: session}
		return p.match
	}
}

// match runs a pipeline's frames as a netplay session asks. It is a rollback.Engine, and
// belongs to thread 0. A nil one does nothing.
type match struct {
	p       *Pipeline
	role    rollback.Role
	seed    uint64
	session rollback.Session
	net     *core.Net // nil when playing alone, and in a replay
	outside outside

	ticking   bool
	slot      slot
	hiddenAt  time.Duration // when this tick's hidden frames began, or 0
	hidden    int
	nudge     float64
	shown     uint64
	jumped    bool
	guessed   bool // the state is, and confirmed holds the last that was not
	confirmed Checkpoint
	failure   error
}

// prepare comes before any Init, and after the journal's.
func (m *match) prepare() error {
	if m == nil || m.role == rollback.Solo || m.p.replays {
		return nil
	}
	p := m.p
	if p.config.Pace == OnEvent {
		return errors.New("pipeline: a match follows the clock, so its Pace cannot be OnEvent")
	}
	if m.role == rollback.Guest && p.recovers {
		return errors.New("pipeline: a guest cannot Recover, since it gets its state from the host; use Record")
	} else if m.role == rollback.Guest {
		p.config.Seed, p.config.Pace = m.seed, Timed
	}
	p.journaled()
	return nil
}

// start comes once the pipeline is live.
func (m *match) start() error {
	if m == nil || m.role == rollback.Solo || m.p.replays {
		return nil
	}
	m.net, m.shown = m.p.world.StartNet(m.role == rollback.Guest), m.p.number
	return m.follow()
}

// leads reports whether the session, and not the caller, says which frames to run now.
func (m *match) leads() bool { return m != nil && !m.ticking && !m.p.world.Replaying }

func (m *match) guest() bool { return m != nil && m.net != nil && m.role == rollback.Guest }

func (m *match) tick(at slot) error {
	if m.Stopping() {
		return ErrStopped
	}
	m.ticking, m.slot = true, at
	defer func() { m.ticking = false }()
	err := m.session.Tick()
	if m.guest() && m.p.ending.draining.Load() {
		m.p.world.Stop() // the session's inboxes are closed
	}
	if m.hiddenAt, m.hidden = 0, 0; unlessStopped(err) != nil {
		m.failure = err
		m.p.world.Stop()
	}
	return err
}

// TakeNudge returns the part of a period by which the next frame should come sooner.
func (m *match) TakeNudge() (nudge float64) {
	if m != nil {
		nudge, m.nudge = m.nudge, 0
	}
	return nudge
}

// close leaves the stages with confirmed state.
func (m *match) close() {
	if m == nil {
		return
	}
	if !m.p.monitor.abandoning.Load() {
		_ = m.Rewind(false) // it fails only if a stage hangs, which Close reports
	}
	m.session.Close(errors.Join(m.p.startErr, m.failure))
}

func (m *match) Number() uint64 { return m.p.number }
func (m *match) Shown() uint64  { return m.shown }
func (m *match) Stopping() bool { return m.p.world.Stopping.Load() }
func (m *match) Hash() uint64   { return m.p.RunHash() }

func (m *match) Jumped() (jumped bool) {
	jumped, m.jumped = m.jumped, false
	return jumped
}

func (m *match) Report(r rollback.Report) { m.nudge, m.p.watch.record.RoundTrip = r.Nudge, r.RoundTrip }

func (m *match) Preview(event reflect.Type, to untyped.Slice) untyped.Slice {
	return m.p.world.Preview(core.TopicKey{Type: event}, to)
}

func (m *match) Run(f rollback.Frame) error {
	p, n := m.p, m.net
	if n == nil {
		return p.frame(m.slot)
	}
	if m.ticking && f.Hidden {
		m.beginHidden()
	}
	if f.Guessed && !m.guessed {
		if err := p.save(&m.confirmed); err != nil {
			return err
		}
		m.guessed = true
	}
	number := p.number
	n.Guessed, n.Hidden, n.Again, m.outside.fed = f.Guessed, f.Hidden, m.guest() && number < m.shown, f.Outside
	defer func() { n.Guessed, n.Hidden = false, false }()
	if f.Hidden {
		watching := p.watch.on
		defer func() { p.watch.on = watching }()
		p.watch.on = false
		m.hidden++
		return p.frame(slot{})
	}
	record := &p.watch.record
	if record.Rollback, record.RollbackCost = m.hidden, 0; m.hidden > 0 {
		record.RollbackCost = clock.Now() - m.hiddenAt
		p.watch.forget(p)
	}
	m.shown = max(m.shown, number+1)
	return p.frame(m.slot)
}

func (m *match) beginHidden() {
	if m.hiddenAt == 0 {
		m.hiddenAt = clock.Now()
	}
}

// Rewind is restore for the one case in which the plan is known to be the same, and loads go on.
func (m *match) Rewind(wrong bool) error {
	if m == nil || !m.guessed {
		return nil
	}
	p, c := m.p, &m.confirmed
	if m.ticking {
		m.beginHidden()
	}
	if err := p.world.HoldAsync(p.config.Watchdog); err != nil {
		return fmt.Errorf("pipeline: frames cannot be taken back: %w", err)
	}
	defer p.world.ReleaseAsync()
	for _, s := range c.head.Enabled {
		p.plan.groups[s.Group].core.Disabled = !s.On
	}
	p.changes.rewind(p, &c.head)
	return m.net.Quietly(wrong, func() error {
		p.world.Restore(&c.saved, p.number)
		p.number, m.guessed = c.head.Frame, false
		return nil
	})
}

func (m *match) Save() (func() ([]byte, error), error) {
	c := new(Checkpoint)
	return c.MarshalBinary, m.p.save(c)
}

func (m *match) Load(checkpoint []byte, jump bool) error {
	var c Checkpoint
	if err := c.parse(checkpoint); err != nil {
		return fmt.Errorf("pipeline: the host's state: %w", err)
	}
	restore := func() error { return m.p.restore(&c) }
	err := m.Rewind(false)
	if err != nil {
		return err
	}
	if jump {
		err, m.shown = restore(), c.Frame()
		m.net.Forget()
	} else {
		err = m.net.Quietly(true, restore)
	}
	if err != nil {
		return err
	}
	if last := m.p.config.Frames; last > 0 && m.p.number >= last {
		return fmt.Errorf("pipeline: the match is at frame %d, but Config.Frames ends this run at %d", m.p.number, last)
	}
	return m.follow()
}

func (m *match) Simulation() (names []string) {
	for _, s := range m.p.top.part.stages {
		if !s.Presentation && !s.Outside() && s.Name != rollback.SeatsStage {
			names = append(names, s.Name)
		}
	}
	return names
}

// takeSwitches keeps Enable and Disable of Presentation stages to this process.
func (m *match) takeSwitches() {
	m.p.changes.switches.Divert(func(s core.Switch) bool {
		n := m.p.plan.named[s.Stage]
		if n != nil && n.Presentation {
			n.SetEnabled(s.On)
		} else if m.guest() {
			m.p.config.Logger.Warn("only the host can switch a part of the simulation", "name", s.Stage)
		}
		return n != nil && n.Presentation || m.guest()
	})
}
