package pipeline

// Thread 0 is a role. The pipeline's own goroutine has it while the pipeline is paused or
// waits for an event, and lends it to the workers for as long as frames follow the clock or
// run back to back. It keeps the role for a Main stage or a synchronous unit, and where there are no workers.

import (
	"context"
	"runtime"
	"time"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/pool"
)

// In WebAssembly, frames leave the browser this long without its thread at most.
const browserTurn = 4 * time.Millisecond

// pacing decides when each frame of a Run starts. It belongs to thread 0.
type pacing struct {
	p        *Pipeline
	canceled func() error
	err      error // of the last frame
	tied     bool  // the role stays with the pipeline's own goroutine

	schedule schedule
	state    controlState
	ticking  bool // the schedule is running
	first    bool // but has had no frame yet
	recalled bool // the workers gave the role back before they had run a frame
	yielded  time.Duration

	// Bound once, so that a wait allocates nothing.
	interrupted, wanted func() bool
	clocked, free       pool.Frames
}

func newPacing(ctx context.Context, p *Pipeline) *pacing {
	c := &pacing{p: p, canceled: ctx.Err}
	c.interrupted = p.interrupted
	c.wanted = func() bool { return c.interrupted() || p.pending() }
	c.clocked, c.free = c.clockedFrames, c.freeFrames
	p.controls.changed.Store(true)
	return c
}

func (c *pacing) run() error {
	p := c.p
	// A post or a unit's reply wakes a goroutine sooner than it wakes a worker's locked thread.
	woken := p.config.Pace == OnEvent || p.config.Pace == Free && len(p.plan.waiters) > 0
	c.tied = p.plan.hasMain || len(p.plan.waiters) > 0 && (woken || p.config.Pin != PinAlways)
	if p.plan.hasMain && !woken || p.config.Pin == PinAlways && woken {
		c.tied = true
		defer p.pool.Seat()()
	}
	for c.err == nil && !p.world.Stopping.Load() && c.canceled() == nil {
		c.await()
		c.yield()
	}
	return c.err
}

// steady reports whether nothing has happened that the pipeline's own goroutine must see to.
func (c *pacing) steady() bool { return c.err == nil && !c.p.interrupted() && c.canceled() == nil }

func (p *Pipeline) interrupted() bool { return p.world.Stopping.Load() || p.controls.changed.Load() }

// await runs what frames are due, or waits until one is or something has changed.
func (c *pacing) await() {
	p := c.p
	if p.controls.changed.Load() {
		c.state = p.controls.read()
		p.serve()
		c.schedule.setRate(p.config.Rate*c.state.scale, p.config.CatchUp)
	}
	switch pace := p.config.Pace; {
	case c.state.paused:
		c.runIf(p.controls.takeStep(), c.interrupted)
	case pace == Free && p.Replaying() && p.journal.replayer.Paced:
		if at, due := c.awaitRecorded(); due {
			c.err = p.frame(at)
		}
	case pace == Free:
		c.runFree()
	case !c.followsClock():
		c.runIf(p.pending() || p.ending.draining.Load(), c.wanted)
	default:
		c.runClocked()
	}
}

func (c *pacing) followsClock() bool { return c.p.config.Pace != OnEvent || c.p.world.TimerPending() }

// runIf runs a frame that has no deadline, or else sleeps until woken reports true.
func (c *pacing) runIf(due bool, woken func() bool) {
	if c.ticking = false; due {
		c.err = c.p.unpacedFrame()
	} else {
		c.p.world.Idle.ParkGoroutine(clock.Never, woken)
	}
}

func (c *pacing) lend(first pool.Turn, frames pool.Frames) {
	c.recalled = true
	if !c.p.pool.Lead(first, frames) {
		c.err = c.p.interruption()
		c.p.world.Stop()
	}
}

// lendable reports whether the workers should have the next frame. If they had to give it
// back unrun it stays here, or a stream of calls such as Save could hold it off for ever.
func (c *pacing) lendable() bool { return !c.tied && !c.recalled && c.p.pool.HasWorkers() }

// runFree starts on the pipeline's own goroutine, so that a short run needs no workers.
func (c *pacing) runFree() {
	p := c.p
	for !c.lendable() || p.pool.Young() && p.config.Pin != PinAlways {
		c.err, c.recalled = p.frame(slot{}), false
		if c.yield(); !c.steady() {
			return
		}
	}
	c.lend(pool.Turn{}, c.free)
}

func (c *pacing) freeFrames(time.Duration) (pool.Turn, bool) {
	for c.steady() {
		if c.err, c.recalled = c.p.frame(slot{}), false; c.p.pool.Wanted() {
			break
		}
	}
	return pool.Turn{}, c.steady()
}

func (c *pacing) runClocked() {
	p := c.p
	if !c.ticking {
		first := p.pool.FirstTurn(c.schedule.period())
		if c.ticking, c.first = true, true; p.config.Pace == OnEvent && p.number > 0 {
			first, c.first = clock.Now()+c.schedule.period(), false // the frame that set the timer has only just run
		}
		c.schedule.restart(first)
	}
	turn := c.turn()
	if c.recalled = c.recalled && clock.Now() >= turn.Due; c.lendable() {
		c.lend(turn, c.clocked)
	} else if c.sleepUntil(turn.Due) {
		c.clockedFrame(clock.Now())
	}
}

func (c *pacing) turn() pool.Turn {
	return pool.Turn{Due: c.schedule.next(), Period: c.schedule.period()}
}

func (c *pacing) clockedFrames(now time.Duration) (next pool.Turn, more bool) {
	if c.steady() {
		c.clockedFrame(now)
	}
	return c.turn(), c.steady() && c.followsClock()
}

func (c *pacing) clockedFrame(now time.Duration) {
	// The schedule starts with the first frame. So pipelines that had to queue for
	// theirs keep clear of each other from then on.
	if c.first || c.p.config.Pace == Spaced {
		c.schedule.restart(now)
	}
	c.first, c.recalled = false, false
	c.err = c.p.frame(c.schedule.take(now))
	c.schedule.base -= time.Duration(c.p.match.TakeNudge() * c.schedule.each)
}

// sleepUntil reports false if something changed before the deadline came.
func (c *pacing) sleepUntil(deadline time.Duration) bool {
	return clock.Now() >= deadline || c.p.pool.SleepUntil(deadline, c.p.plan.hasMain, c.interrupted)
}

// yield lets a browser handle its events, which it can only while every goroutine is blocked.
func (c *pacing) yield() {
	if runtime.GOARCH == "wasm" && !c.p.world.Idle.Fake && clock.Now()-c.yielded > browserTurn {
		time.Sleep(time.Millisecond)
		c.yielded = clock.Now()
	}
}
