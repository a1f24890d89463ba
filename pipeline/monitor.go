package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/park"
)

// ErrHung is the cause in the StageError of a stage that was given up on.
var ErrHung = errors.New("it hung")

const (
	firstReview = 5 * time.Millisecond
	reviewEvery = 50 * time.Millisecond

	// With no frame for this long, the monitor sleeps until the next.
	dozeAfter = 250 * time.Millisecond

	// After a cancel, a frame gets this long to end before the stages' context is cancelled.
	cancelGrace = time.Second

	maxStackDump = 16 << 20
)

// monitor is the goroutine that watches the threads from outside: it has the
// pool review the machine, and it is the watchdog.
type monitor struct {
	parker  *park.Parker
	group   errgroup.Group
	hurried atomic.Bool
	stopped atomic.Bool
	quit    chan struct{}

	abandoning atomic.Bool
	gaveUp     chan struct{} // closed once hung and hang are set
	hung       []*core.Stage
	hang       error
}

func (m *monitor) init() {
	m.parker, m.quit, m.gaveUp = park.NewParker(), make(chan struct{}), make(chan struct{})
}

func (m *monitor) start(p *Pipeline) {
	m.group.Go(func() error {
		m.watch(p)
		return nil
	})
}

func (m *monitor) hurry() {
	m.hurried.Store(true)
	m.parker.Unpark()
}

func (m *monitor) stop() {
	m.stopped.Store(true)
	close(m.quit)
	m.parker.Unpark()
	_ = m.group.Wait() // watch returns no error
}

func (m *monitor) watch(p *Pipeline) {
	var seen uint64
	woken := func() bool { return m.stopped.Load() || m.hurried.Load() || p.begun.Load() != seen }
	// Time is counted in intervals, not read, so that a suspended process is not taken for a hang.
	var stuck, hurried time.Duration
	interval, limit := firstReview, p.config.Watchdog
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-m.quit:
			return
		}
		p.pool.Review()
		stuck += interval
		if begun := p.begun.Load(); begun != seen {
			seen, stuck = begun, 0
		}
		switch busy := stuck > 0 && p.world.AnyBusy(); {
		case busy && m.hurried.Load():
			if hurried += interval; hurried >= limit {
				m.giveUp(p)
				return
			} else if hurried >= min(cancelGrace, limit/2) {
				p.cancelContext()
			}
		case busy && stuck >= limit && stuck-interval < limit:
			for _, s := range p.world.Busy() {
				s.Logger().Error("stage hangs", "frame", seen-1, "for", stuck, "stack", string(stackOf(s)))
			}
		case !busy && stuck >= dozeAfter:
			m.parker.ParkGoroutine(clock.Never, woken)
			stuck = 0
		}
		interval = min(2*interval, reviewEvery, max(limit/4, time.Millisecond))
		timer.Reset(interval)
	}
}

// giveUp leaves the running stages to themselves, and lets Run and Close return.
func (m *monitor) giveUp(p *Pipeline) {
	m.abandoning.Store(true)
	culprits := p.world.Busy()
	p.world.DisableAll() // if they ever return, the stages after them will have been closed
	m.hang = p.hangError(culprits)
	m.hung = slices.Concat(culprits, p.world.Busy())
	close(m.gaveUp)
	p.pool.Abandon()
}

// logHang names the stage, unless the timer is stopped within the watchdog's limit.
// Init and Close are never given up on: they may hold what must not be lost.
func (p *Pipeline) logHang(s *core.Stage, during string) *time.Timer {
	return time.AfterFunc(p.config.Watchdog, func() {
		s.Logger().Warn("stage is still in its "+during, "for", p.config.Watchdog, "stack", string(stacksWith("core.(*Stage).guard(")))
	})
}

func (p *Pipeline) hangError(stages []*core.Stage) error {
	var errs []error
	for _, s := range stages {
		errs = append(errs, &StageError{
			Stage: s.Name,
			Frame: max(p.begun.Load(), 1) - 1,
			Err:   fmt.Errorf("%w: it had not returned %v after the pipeline was told to end, and was left running", ErrHung, p.config.Watchdog),
			Stack: stackOf(s),
		})
	}
	return join(errs...)
}

// stackOf returns the stacks of the goroutines that are in s's code. The runtime
// offers only a dump of all of them, in which an async Tick shows by its receiver's
// address. Synchronous stages that hang at the same time share their stacks.
func stackOf(s *core.Stage) []byte {
	if s.Async {
		return stacksWith(fmt.Sprintf("core.(*Stage).tickAsync(%p", s))
	}
	return stacksWith("core.(*turn).tick(", "core.(*loop).run(", ").handleFrom(", "core.(*trigger).look(")
}

// stacksWith returns the stacks that hold any of the marks.
func stacksWith(marks ...string) []byte {
	dump := make([]byte, maxStackDump)
	dump = dump[:runtime.Stack(dump, true)]
	var stacks []byte
	for stack := range bytes.SplitAfterSeq(dump, []byte("\n\n")) {
		if slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(stack, []byte(mark)) }) {
			stacks = append(stacks, stack...)
		}
	}
	return stacks
}
