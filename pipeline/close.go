package pipeline

import (
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
)

// Stop makes the current frame the last, or ends the wait for the next. It does
// not wait. Any goroutine may call it.
func (p *Pipeline) Stop() {
	p.halted.Store(true)
	p.world.Stop()
	p.wake()
}

// ending is how the run is being brought to its end.
type ending struct {
	draining  atomic.Bool
	cancelled atomic.Bool
	giveUpAt  time.Duration // of a drain; thread 0's own, like frames
	frames    int
}

// maxDrainFrames ends a drain that stages keep going by themselves.
const maxDrainFrames = 4096

// Drain is a graceful Stop. It closes the inboxes, and the run ends once every event has
// been delivered, async results included. Timers do not count. If the stages keep
// making more events, it ends after Config.Watchdog. It does not wait. Any goroutine may call it.
func (p *Pipeline) Drain() {
	p.request(func() {
		for _, in := range p.plan.inboxes {
			in.Close()
		}
		if !p.ending.draining.Swap(true) {
			p.ending.giveUpAt = clock.Now() + p.config.Watchdog
		}
	})
	p.planMu.RLock()
	if p.plan != nil { // so that no post after this call is accepted
		for _, in := range p.plan.inboxes {
			in.Close()
		}
	}
	p.planMu.RUnlock()
	p.Resume()
}

func (p *Pipeline) drained() bool {
	working := p.world.Working() || len(p.changes.queue) > 0
	if !working {
		p.ending.frames++
	}
	return !working && !p.pending() || p.ending.frames > maxDrainFrames || clock.Now() > p.ending.giveUpAt
}

// wake interrupts thread 0's wait for a frame.
func (p *Pipeline) wake() {
	p.world.Idle.Unpark()
	if p.started.Load() {
		p.pool.Interrupt()
	}
}

// cancel is Stop, with a limit on how long the last frame may take.
func (p *Pipeline) cancel() {
	p.Stop()
	p.monitor.hurry(p)
	if !p.started.Load() {
		p.cancelContext() // an Init may be waiting
	}
}

// interrupt is the cancel of Run's context.
func (p *Pipeline) interrupt() {
	p.ending.cancelled.Store(true)
	p.cancel()
}

// Close stops the pipeline, lets async stages
// finish the ticks that they were given, and closes the stages in the reverse of
// the order added. Run does this itself, and then Close returns nil.
//
// Any goroutine but a stage's may call it. It waits for a frame in progress, but
// no longer than Config.Watchdog: then its error names the stage that hangs.
func (p *Pipeline) Close() error {
	p.cancel()
	for !p.claim.CompareAndSwap(unclaimed, closed) {
		select {
		case <-p.done:
			return nil
		case <-p.monitor.gaveUp:
			return join(p.monitor.hang, p.shutDown())
		case <-time.After(time.Millisecond): // a Step has no one to signal to
		}
	}
	return p.shutDown()
}

// shutDown closes the pipeline. Only the first call returns the errors.
func (p *Pipeline) shutDown() (err error) {
	p.closeOnce.Do(func() {
		defer close(p.done)
		defer p.monitor.stop()
		p.monitor.beginClosing()
		p.claim.Store(closed)
		p.world.Stop()
		p.match.close()
		p.watch.close()
		defer p.cancelContext()
		if p.pool != nil {
			defer p.pool.Close()
		}
		err = p.closeStages()
	})
	return err
}

// drainStages lets async stages finish, and returns those that hang.
func (p *Pipeline) drainStages(stages []*core.Stage) (hung []*core.Stage) {
	grace := p.config.Watchdog
	if p.ending.cancelled.Load() {
		grace = min(cancelGrace, grace/2)
		defer time.AfterFunc(p.config.Watchdog, p.cancelContext).Stop()
	}
	for _, s := range stages {
		s.BeginDrain()
	}
	for _, s := range stages {
		if !s.Drain(grace, p.config.Watchdog) {
			hung = append(hung, s)
		}
	}
	return hung
}

func (p *Pipeline) closeStages() (err error) {
	var errs []error
	defer func() { err = join(errs...) }()
	parts := []*part{p.top.part}
	if p.plan != nil {
		parts = p.plan.parts
	}
	for _, part := range parts {
		for _, in := range part.inboxes {
			in.Close()
		}
	}
	for _, l := range p.changes.loadings {
		p.abandon(l)
	}
	stages := slices.DeleteFunc(slices.Clone(p.added), func(s *core.Stage) bool { return s == p.monitor.inInit })
	hung := p.drainStages(stages)
	errs, hung = append(errs, p.hangError(hung)), append(hung, p.monitor.hung...)
	if p.started.Load() && !p.monitor.abandoning.Load() && !p.world.Replaying {
		p.world.DiscardPending(p.number)
	}
	p.cancelContext()
	errs = append(errs, p.journal.close(), p.files.close(), p.awaitRetiring())
	// Deferred calls come last first, and all run even if one calls runtime.Goexit.
	for _, s := range stages {
		if slices.Contains(hung, s) {
			defer s.Abandon()
		} else {
			defer func() {
				p.watchOver(s)
				errs = append(errs, s.Close())
			}()
		}
	}
	return nil
}
