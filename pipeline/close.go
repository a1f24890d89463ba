package pipeline

import (
	"slices"
	"time"

	"github.com/framerail/framerail/internal/core"
)

// Stop makes the current frame the last, or ends the wait for the next. It does
// not wait. Any goroutine may call it.
func (p *Pipeline) Stop() {
	p.world.Stop()
	p.wake()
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

// Close stops the pipeline, cancels the stages' context, lets async stages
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
		p.watch.close()
		p.world.CloseInboxes()
		p.cancelContext()
		if p.started.Load() {
			defer p.pool.Close()
		}
		err = p.closeStages()
	})
	return err
}

func (p *Pipeline) closeStages() (err error) {
	var errs []error
	defer func() { err = join(errs...) }()
	hung := p.monitor.hung
	stages := slices.DeleteFunc(slices.Clone(p.added), func(s *core.Stage) bool { return s == p.monitor.inInit })
	for _, s := range stages {
		if !s.Drain(p.config.Watchdog) {
			hung = append(hung, s)
			errs = append(errs, p.hangError([]*core.Stage{s}))
		}
	}
	for _, t := range p.taps {
		errs = append(errs, t.close())
	}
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
