package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/core"
)

// ErrHung is the cause in the [StageError] of a stage that did not return in time, and was abandoned.
var ErrHung = errors.New("it hung")

// After a cancel, a frame gets this long to end before the stages' context is cancelled.
const cancelGrace = time.Second

// monitor is the watchdog. It is a timer and not a goroutine, so that thousands cost little.
// It counts its intervals and does not read the clock, so a suspended process is not taken for a hang.
type monitor struct {
	dozing atomic.Bool                // nothing was running at the last look, and the timer is off
	inside atomic.Pointer[core.Stage] // whose Init or Close is running

	mu       sync.Mutex
	timer    *time.Timer
	interval time.Duration
	seen     progress
	stuck    time.Duration // since the progress changed
	hurried  time.Duration // since a cancel, while stuck
	hurrying bool
	closing  bool
	stopped  bool

	abandoning atomic.Bool
	gaveUp     chan struct{} // closed once hung and hang are set
	hung       []*core.Stage
	inInit     *core.Stage // the one of those that is still in its Init
	hang       error
}

type progress struct {
	begun  uint64
	inside *core.Stage
}

func (m *monitor) init() {
	m.gaveUp = make(chan struct{})
	m.dozing.Store(true)
}

// stir comes before a frame, an Init or a Close.
func (m *monitor) stir(p *Pipeline) {
	if m.dozing.Load() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.arm(p)
	}
}

func (m *monitor) arm(p *Pipeline) {
	if m.dozing.Store(false); m.stopped {
		return
	}
	if m.interval = max(p.config.Watchdog/4, time.Millisecond); m.hurrying && !m.closing {
		m.interval = min(m.interval, cancelGrace/16)
	}
	if m.timer == nil {
		m.timer = time.AfterFunc(m.interval, func() { m.look(p) })
	} else {
		m.timer.Reset(m.interval)
	}
}

// hurry puts a limit on how long the frame or the Init in progress may take.
func (m *monitor) hurry(p *Pipeline) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.hurrying {
		m.hurrying, m.seen = true, m.progress(p)
		m.arm(p)
	}
}

// beginClosing ends that limit. A Close is never given up on: it may hold what must not be lost.
func (m *monitor) beginClosing() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closing = true
}

func (m *monitor) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped = true; m.timer != nil {
		m.timer.Stop()
	}
}

// watchOver marks the stage's Init or Close as running.
func (p *Pipeline) watchOver(s *core.Stage) {
	p.monitor.inside.Store(s)
	p.monitor.stir(p)
}

func (m *monitor) progress(p *Pipeline) progress { return progress{p.begun.Load(), m.inside.Load()} }

// running returns the stages that the pipeline is waiting for.
func (m *monitor) running(p *Pipeline) []*core.Stage {
	if s := m.inside.Load(); s != nil {
		return []*core.Stage{s}
	}
	if m.closing || !p.started.Load() || !p.world.AnyBusy() {
		return nil
	}
	return p.world.Busy()
}

func (m *monitor) look(p *Pipeline) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped {
		return
	}
	if p.started.Load() {
		p.pool.Resample() // for frames that have slowed so much that the next sample is far off
	}
	m.dozing.Store(true) // before the look, so that what starts after it stirs the monitor
	if now := m.progress(p); now != m.seen {
		m.seen, m.stuck = now, 0
		m.arm(p)
		return
	}
	m.stuck += m.interval
	running, limit := m.running(p), p.config.Watchdog
	switch {
	case len(running) == 0:
		if m.stuck >= limit && !m.hurrying {
			return
		}
	case m.hurrying && !m.closing:
		if m.hurried += m.interval; m.hurried >= limit {
			m.giveUp(p)
			return
		} else if m.hurried >= min(cancelGrace, limit/2) {
			p.cancelContext()
		}
	case m.stuck >= limit && m.stuck-m.interval < limit:
		m.logHang(p, running)
	}
	m.arm(p)
}

func (m *monitor) logHang(p *Pipeline, running []*core.Stage) {
	for _, s := range running {
		stack := string(p.stackOf(s))
		switch {
		case s != m.seen.inside:
			s.Logger().Error("stage hangs", "frame", m.seen.begun-1, "for", m.stuck, "stack", stack)
		case m.closing:
			s.Logger().Warn("stage is still in its Close", "for", m.stuck, "stack", stack)
		default:
			s.Logger().Warn("stage is still in its Init", "for", m.stuck, "stack", stack)
		}
	}
}

// giveUp leaves the running stages to themselves, and lets Run and Close return.
func (m *monitor) giveUp(p *Pipeline) {
	m.abandoning.Store(true)
	culprits, started := m.running(p), p.started.Load()
	if started {
		p.world.DisableAll() // if they ever return, the stages after them will have been closed
	}
	m.hang = p.hangError(culprits)
	m.hung = slices.Concat(culprits, m.running(p))
	if started {
		p.pool.Abandon()
	} else {
		m.inInit = m.inside.Swap(nil)
	}
	close(m.gaveUp)
}

func (p *Pipeline) hangError(stages []*core.Stage) error {
	var errs []error
	for _, s := range stages {
		errs = append(errs, &StageError{
			Stage: s.Name,
			Frame: max(p.begun.Load(), 1) - 1,
			Err:   fmt.Errorf("%w: it had not returned %v after the pipeline was told to end, and was left running", ErrHung, p.config.Watchdog),
			Stack: p.stackOf(s),
		})
	}
	return join(errs...)
}
