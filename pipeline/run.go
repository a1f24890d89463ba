package pipeline

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

// Run runs frames until a stop, a cancel, a failure or Config.Frames, and then
// closes the pipeline. It returns nil after a stop or a cancel.
//
// After a cancel it waits no longer than Config.Watchdog for a stage that hangs,
// and its error names that stage. The exception is a hang on the calling
// goroutine itself, which is thread 0 if the plan has a handler or an Inline or
// Main stage. Close, from another goroutine, returns even then.
func (p *Pipeline) Run(ctx context.Context) (err error) {
	if !p.claim.CompareAndSwap(unclaimed, claimed) {
		return p.refusal()
	}
	// A Main stage needs one OS thread from its Init to its Close.
	runtime.LockOSThread()
	unlock := sync.OnceFunc(runtime.UnlockOSThread)
	defer unlock()
	defer func() { err = join(err, p.shutDown()) }()
	defer context.AfterFunc(ctx, p.cancel)()
	if ctx.Err() != nil {
		p.cancel() // or timing would decide how many Inits are called
	}
	if err := p.start(); err != nil {
		return unlessStopped(err)
	}
	if !p.plan.hasMain {
		unlock()
	}
	result := make(chan error, 1)
	if p.plan.usesThread0 {
		p.lead(ctx, result)
		return <-result
	}
	// Nothing needs this goroutine, so it stands aside, free to return from a hang.
	go p.lead(ctx, result)
	select {
	case err := <-result:
		return err
	case <-p.monitor.gaveUp:
		return p.monitor.hang
	}
}

// lead is thread 0's loop. It sends one result, even if a stage ends the goroutine.
func (p *Pipeline) lead(ctx context.Context, result chan<- error) {
	var err error
	returned := false
	defer func() {
		if !returned {
			err = join(p.world.Interrupted()...)
		}
		result <- err
	}()
	// A post or a unit's reply wakes a goroutine sooner than it wakes a locked thread.
	woken := p.config.Pace == OnEvent || p.config.Pace == Free && len(p.plan.waiters) > 0
	if !woken || p.config.Pin == PinAlways {
		defer p.pool.Seat()()
	}
	pace := newPacing(p)
	for err == nil && !p.world.Stopping.Load() && ctx.Err() == nil {
		if pace.free && !p.controls.changed.Load() {
			err = p.frame(slot{})
		} else if at, due := pace.await(); due {
			err = p.frame(at)
		}
	}
	err, returned = unlessStopped(err), true
}

// unlessStopped returns nil for the pipeline's own ErrStopped, but not for a stage's.
func unlessStopped(err error) error {
	if errors.Is(err, ErrStopped) && !errors.As(err, new(*StageError)) {
		return nil
	}
	return err
}

// pacing makes thread 0 wait for each frame.
type pacing struct {
	p           *Pipeline
	schedule    schedule
	state       controlState
	free        bool // the next frame is due at once, until the controls change
	ticking     bool // the schedule is running
	interrupted func() bool
	wanted      func() bool
}

func newPacing(p *Pipeline) *pacing {
	c := &pacing{p: p}
	c.interrupted = func() bool { return p.world.Stopping.Load() || p.controls.changed.Load() }
	c.wanted = func() bool { return c.interrupted() || p.world.Pending(p.number) }
	p.controls.changed.Store(true)
	return c
}

// await returns when a frame is due, or early and false when something has changed.
func (c *pacing) await() (at slot, due bool) {
	p := c.p
	if p.controls.changed.Load() {
		c.state, c.free = p.controls.read(), false
		c.schedule.setRate(p.config.Rate*c.state.scale, p.config.CatchUp)
	}
	switch pace := p.config.Pace; {
	case c.state.paused:
		c.ticking = false
		if p.controls.takeStep() {
			return slot{}, true
		}
		p.world.Idle.ParkGoroutine(clock.Never, c.interrupted)
		return slot{}, false
	case pace == Free && p.Replaying() && p.journal.replayer.Paced:
		return c.awaitRecorded()
	case pace == Free:
		c.free = true
		return slot{}, true
	case pace == OnEvent && !p.world.TimerPending():
		c.ticking = false
		if p.world.Pending(p.number) {
			return slot{}, true
		}
		p.world.Idle.ParkGoroutine(clock.Never, c.wanted)
		return slot{}, false
	}
	return c.awaitClock()
}

func (c *pacing) awaitClock() (at slot, due bool) {
	p := c.p
	if !c.ticking {
		c.ticking = true
		var wait time.Duration
		if p.config.Pace == OnEvent && p.number > 0 {
			wait = c.schedule.period() // the frame that set the timer has only just run
		}
		c.schedule.restart(clock.Now() + wait)
	}
	if !c.sleepUntil(c.schedule.next()) {
		return slot{}, false
	}
	now := clock.Now()
	if p.config.Pace == Spaced {
		c.schedule.restart(now)
	}
	return c.schedule.take(now), true
}

// sleepUntil reports false if something changed before the deadline came.
func (c *pacing) sleepUntil(deadline time.Duration) bool {
	if clock.Now() >= deadline {
		return true
	}
	c.p.pool.Rest(deadline)
	return c.p.pool.Leader().Sleeper.Until(deadline, c.interrupted)
}
