package pipeline

import (
	"math"
	"slices"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

// host is what the pipeline has learned of a loop that calls it.
type host struct {
	owed  accumulator
	costs [32]time.Duration // of the last late starts

	lastEnd time.Duration
	gaps    [4]time.Duration // between the last Steps that used the workers
	steps   int

	clock clock.Fast // times frames that have no deadline
}

// Step runs one frame now, whatever the Pace, with the caller as thread 0. After
// the last frame it returns ErrStopped. Call Close when done.
func (p *Pipeline) Step() error { return p.step(slot{}) }

func (p *Pipeline) step(at slot) error {
	return p.asThread0(func() error {
		if !p.started.Load() {
			if err := p.start(); err != nil {
				return err
			}
		}
		p.world.AwaitPeers()
		p.serve()
		return p.hostedFrame(at)
	})
}

func (p *Pipeline) asThread0(work func() error) error {
	if !p.claim.CompareAndSwap(unclaimed, claimed) {
		return p.refusal()
	}
	returned := false
	defer func() {
		if !returned { // a stage has ended this goroutine
			p.world.Interrupted()
			_ = p.shutDown() // there is no one to return it to
		}
		p.claim.CompareAndSwap(claimed, unclaimed)
	}()
	err := work()
	returned = true
	return err
}

// hostedFrame runs a frame, and if the host calls at steady intervals has the
// workers wake themselves for the next.
func (p *Pipeline) hostedFrame(at slot) error {
	frame := func() error {
		if at.period == 0 {
			return p.unpacedFrame()
		}
		return p.frame(at)
	}
	if !p.pool.Engaged() || p.pool.BackToBack() {
		return frame()
	}
	const steady = 150 * time.Microsecond // within what a woken worker spins for
	h := &p.host
	h.gaps[h.steps%len(h.gaps)] = clock.Now() - h.lastEnd
	h.steps++
	err := frame()
	h.lastEnd = clock.Now()
	gaps := h.gaps
	if slices.Sort(gaps[:]); gaps[2]-gaps[0] < steady {
		p.pool.Rest(h.lastEnd + gaps[0])
	}
	return err
}

// unpacedFrame runs a frame that an event or a host's loop has started. It has no
// deadline, but unless the Pace is Free it too is missed if it outlasts 1/Rate.
func (p *Pipeline) unpacedFrame() error {
	if p.config.Pace == Free {
		return p.frame(slot{})
	}
	begun, start := p.begun.Load(), p.host.clock.Refresh()
	err := p.frame(slot{})
	took := p.host.clock.Now() - start
	if p.begun.Load() == begun || p.monitor.abandoning.Load() {
		return err
	}
	if p.watch.on {
		took = p.watch.record.End - p.watch.record.Start // so that the count is the observers'
	}
	if float64(took)*p.config.Rate > float64(time.Second) {
		p.tally.missed.Inc()
	}
	p.pool.Took(took)
	return err
}

// Advance runs as many frames as fit in the elapsed time, carries the remainder over, and returns
// how many ran. It is for a program that times its own loop, such as a window's. While that loop's
// rate matches the pipeline's, jitter does not change the number of frames in a call. Advance obeys
// Pause and the time scale, and catches up by Config.CatchUp at most.
func (p *Pipeline) Advance(elapsed time.Duration) (frames int, err error) {
	if p.world.Stopping.Load() {
		return 0, ErrStopped
	}
	state, due := p.controls.read(), 0
	if !state.paused {
		rate := p.config.Rate * state.scale
		limit := max(catchUpLimit(rate, p.config.CatchUp).Seconds()*rate, 1)
		var dropped float64
		due, dropped = p.host.owed.add(max(elapsed, 0).Seconds()*rate+p.match.TakeNudge(), limit)
		p.tally.slip.Add(time.Duration(dropped / rate * float64(time.Second)))
	} else if p.controls.takeStep() {
		due = 1
	}
	for ; frames < due && !p.world.Stopping.Load(); frames++ {
		if err := p.Step(); err != nil {
			return frames, err
		}
	}
	return frames, nil
}

// Remainder returns how far, in frames, the time given to Advance is past the
// last frame that ran: the fraction by which to interpolate. It is from 0 to 1.
func (p *Pipeline) Remainder() float64 { return min(max(p.host.owed.frames, 0), 1) }

// accumulator turns a host's elapsed times into whole frames.
type accumulator struct {
	frames float64 // owed; below 0 when a frame was run slightly early
	mean   float64 // frames a call, lately
	calls  float64
}

func (a *accumulator) add(frames, limit float64) (due int, dropped float64) {
	const window, slack = 32, 0.9
	sample := frames
	if a.calls > 0 {
		sample = min(max(frames, a.mean-1), a.mean+1) // one stall does not change the rate
	}
	a.calls = min(a.calls+1, window)
	a.mean += (sample - a.mean) / a.calls
	a.frames += frames

	usual := math.Round(a.mean)
	matched := usual >= 1 && math.Abs(a.mean-usual) < min(slack/2, slack/min(a.calls, window/2))
	whole := math.Floor(a.frames + 1e-6) // a time.Duration of 1/Rate is rounded down
	switch {
	case matched && math.Abs(a.frames-usual) < slack:
		whole = usual
	case matched:
		whole = math.Round(a.frames)
	}
	whole = max(whole, 0)
	a.frames -= whole
	dropped = max(whole-1-math.Round(limit), 0)
	return int(whole - dropped), dropped
}

// StepBefore waits, and then runs one frame so that it ends just before the given time, judging by
// how long recent frames took. Input that arrives during the wait is included in the frame, which
// shortens input lag.
func (p *Pipeline) StepBefore(present time.Time) error {
	const safety = 200 * time.Microsecond
	h := &p.host
	deadline, start := clock.Of(present), clock.Now()
	if worst := slices.Max(h.costs[:]); worst > 0 {
		start = max(start, deadline-worst-worst/8-safety)
		p.pool.SleepUntil(start, true, p.world.Stopping.Load)
	} else if _, err := p.Plan(); err != nil {
		return err
	} else {
		start = clock.Now() // compiling the plan is no part of a frame's cost
	}
	number := p.number
	err := p.step(slot{due: start, start: start, period: max(deadline-start, 1)})
	h.costs[number%uint64(len(h.costs))] = max(clock.Now()-start, 1)
	return err
}
