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
	if p.match.leads() {
		return p.match.tick(at)
	}
	if p.world.Follow != nil {
		p.number = p.world.Follow(p.number)
	}
	w, watch, number := p.world, &p.watch, p.number
	if watch.on {
		watch.begin(number, at)
	}
	if p.plan.asyncs > 0 {
		if cause := w.AwaitAsync(number); cause != nil && watch.on {
			watch.waitedFor(cause)
		}
	}
	if w.Stopping.Load() || p.ending.draining.Load() && p.drained() {
		w.Stop()
		return ErrStopped
	}
	if p.journal != nil || p.changes.pending() || p.files.results.Waiting() {
		if err := p.takeControls(); err != nil {
			w.Stop()
			return err
		}
		number, watch.record.Number = p.number, p.number // a replay may have jumped
	}
	release.Store(&p.begun, number+1)
	p.monitor.stir(p)
	p.pool.BeginFrame()

	w.Gather(number)
	p.match.afterGather(number)
	p.journal.afterGather(number)
	watch.stamp(&watch.record.Gathered)

	leader := p.pool.Leader()
	w.RunHandlers(leader)
	p.plan.inline.RunAll(leader)
	watch.stamp(&watch.record.Posted)

	if p.pool.Serial() || p.journal.inOrder() {
		p.plan.pooled.RunAll(leader)
	} else {
		p.pool.RunFrame()
	}
	if p.monitor.abandoning.Load() {
		<-p.monitor.gaveUp
		return p.monitor.hang
	}
	watch.stamp(&watch.record.Barrier)

	failures := w.Settle()
	p.match.afterFrame(number)
	p.number++
	if len(p.changes.sources) > 0 {
		p.collectChanges(number)
	}
	filing, firstJob := len(p.files.saves)+len(p.files.loads) > 0 && !p.match.guest(), 0
	if filing {
		firstJob = p.files.collect(number)
	}
	if p.journal != nil && !w.Guessing() {
		failures = p.journal.afterFrame(number, at, failures)
	}
	if filing {
		p.startFileJobs(firstJob)
	}
	var err error
	if p.number == p.config.Frames || failures != nil {
		err = p.endRun(failures)
	}
	if at.period != 0 || watch.on {
		p.measure(at)
	}
	p.pool.EndFrame()
	return err
}

// takeControls brings in what changes the frame before it starts: the journal's inputs, and changes to the plan.
func (p *Pipeline) takeControls() error {
	if err := join(p.journal.feedControls(), p.match.feedControls()); err != nil {
		return err
	}
	if err := p.applyChanges(p.number); err != nil {
		return err
	}
	p.files.deliver(p.number, p.world.Following())
	return join(p.journal.feedInputs(), p.match.feedInputs())
}

// pending reports whether the next frame has anything to do, timers apart.
func (p *Pipeline) pending() bool {
	return p.changes.pending() || p.files.results.Waiting() || p.world.Pending(p.number)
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
