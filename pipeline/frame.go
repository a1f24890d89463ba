package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/framerail/framerail/internal/release"
)

// slot is a frame's place on the clock. The zero slot is for a frame that nothing paces.
type slot struct {
	due, start time.Duration
	period     time.Duration // the frame has missed its deadline if it ends later than due+period
	slip       time.Duration
}

// frame runs one frame. It returns ErrStopped if there was none to run.
func (p *Pipeline) frame(at slot) error {
	w, watch := p.world, &p.watch
	if watch.on {
		watch.begin(p.number, at)
	}
	if p.plan.asyncs > 0 {
		if cause := w.AwaitAsync(p.number); cause != nil && watch.on {
			watch.waitedFor(cause)
		}
	}
	if w.Stopping.Load() {
		return ErrStopped
	}
	for _, t := range p.taps {
		if err := t.beforeFrame(p.number); err != nil {
			w.Stop()
			return err
		}
	}
	release.Store(&p.begun, p.number+1)
	p.monitor.stir(p)
	p.pool.BeginFrame()

	w.Gather(p.number)
	for _, t := range p.taps {
		t.afterGather(p.number)
	}
	watch.stamp(&watch.record.Gathered)

	leader := p.pool.Leader()
	w.RunHandlers(leader)
	p.plan.inline.RunAll(leader)
	watch.stamp(&watch.record.Posted)

	if p.pool.Serial() {
		p.plan.pooled.RunAll(leader)
	} else {
		watch.interrupt()
		p.pool.RunFrame()
	}
	if p.monitor.abandoning.Load() {
		<-p.monitor.gaveUp
		return p.monitor.hang
	}
	watch.stamp(&watch.record.Barrier)

	var failures []error
	if !w.Settled() {
		watch.interrupt()
		failures = w.Settle()
	}
	for _, t := range p.taps {
		watch.interrupt()
		if err := t.afterFrame(p.number, failures); err != nil {
			failures = append(failures, err)
		}
	}
	if at.period != 0 || watch.on {
		p.measure(at)
	}
	p.pool.EndFrame()
	if p.number++; p.number == p.config.Frames || failures != nil {
		return p.endRun(failures)
	}
	return nil
}

func (p *Pipeline) measure(at slot) {
	end := p.watch.endTime(at)
	missed := at.period != 0 && end > at.due+at.period
	if missed {
		p.tally.missed.Inc()
	}
	if at.slip > 0 {
		p.tally.slip.Add(at.slip)
	}
	if at.period != 0 {
		p.pool.Took(end - at.start)
	}
	if p.watch.on {
		p.watch.end(p, end, missed)
	}
}

func (p *Pipeline) endRun(failures []error) error {
	p.world.Stop()
	if p.world.Context.Err() != nil {
		failures = slices.DeleteFunc(failures, gaveWay)
	}
	return join(failures...)
}

// gaveWay reports whether a stage only passed a cancel on, which is no failure.
func gaveWay(err error) bool { return errors.Is(err, context.Canceled) }
