package core

// An async stage that is saved copies its state after each Tick, on its own goroutine.
// A checkpoint takes the copy of the last Tick that landed, and the inputs of the later
// ones, so saving never waits for the stage.

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/state"
)

// asyncImage does not change while it has references.
type asyncImage struct {
	state.Image
	objection error
	refs      atomic.Int32
	home      *sync.Pool
}

func (m *asyncImage) release() {
	if m != nil && m.refs.Dec() == 0 {
		m.home.Put(m)
	}
}

// saveState runs on whichever goroutine has the stage.
func (a *async) saveState() *asyncImage {
	if a.images == nil {
		return nil
	}
	m, _ := a.images.Get().(*asyncImage)
	if m == nil {
		m = &asyncImage{home: a.images}
	}
	m.refs.Store(1)
	m.Save(a.stage.roots)
	m.objection = a.stage.askState()
	return m
}

type tickPhase uint8

const (
	handedOver tickPhase = iota
	heldBack             // as deferred or recorded
	notYetDue
)

type waitingTick struct {
	Ticket ticket
	Phase  tickPhase
}

func (c *savedStage) job(i int) *job {
	for len(c.jobs) <= i {
		c.jobs = append(c.jobs, newJob(c.stage))
	}
	return c.jobs[i]
}

func (a *async) save(c *savedStage) {
	if c.image = a.image; c.image != nil {
		c.image.refs.Inc()
	}
	add := func(phase tickPhase, jobs ...*job) {
		for _, j := range jobs {
			if j != nil && j.Ticks > 0 {
				c.job(len(c.record.Ticks)).copyInputs(j)
				c.record.Ticks = append(c.record.Ticks, waitingTick{j.ticket, phase})
			}
		}
	}
	add(handedOver, a.unlanded...)
	add(heldBack, a.recorded...)
	add(heldBack, a.deferred)
	add(notYetDue, a.filling)
}

// HoldAsync keeps the async stages that are saved from starting a Tick, and waits for
// those in progress. It gives up on one that takes longer than patience.
func (w *World) HoldAsync(patience time.Duration) error {
	for _, a := range w.asyncs {
		if !a.stage.Saved() {
			continue
		}
		select {
		case a.worker.working <- struct{}{}:
		default:
			select {
			case a.worker.working <- struct{}{}:
			case <-time.After(patience):
				w.ReleaseAsync()
				return fmt.Errorf("stage %q has been in one Tick for %v", a.stage.Name, patience)
			}
		}
		w.held = append(w.held, a)
	}
	return nil
}

// ReleaseAsync undoes HoldAsync.
func (w *World) ReleaseAsync() {
	for _, a := range w.held {
		<-a.worker.working
	}
	w.held = slices.Delete(w.held, 0, len(w.held))
}

// abandon follows a jump in time. A stage that is not saved still runs the ticks that it has, once.
func (a *async) abandon(from, to uint64) {
	if n := a.stage.world.net; n != nil && n.rewinding && !a.stage.Saved() {
		return // it had no part in the frames that are taken back
	}
	for _, j := range a.unlanded {
		j.void, j.LandAt = !a.stage.Presentation, 0
	}
	if a.landings != nil {
		a.landings.buffer.Renumber(from-1, to-1)
	}
}

// restore may use the worker's end of the queue, since that is held, or has never had a job.
func (a *async) restore(c *savedStage, frame uint64) {
	s := a.stage
	for a.queue.Len() > 0 {
		a.queue.Pop()
	}
	a.mailbox.Store(nil)
	a.backlog.Store(0)
	for _, j := range a.unlanded[:a.ready()] {
		j.failure = nil
	}
	a.landFirst(a.ready(), frame)
	for _, jobs := range [][]*job{a.unlanded, a.recorded, {a.deferred, a.filling}} {
		for _, j := range jobs {
			if j != nil {
				a.recycle(j)
			}
		}
	}
	a.unlanded, a.recorded, a.deferred, a.filling = a.unlanded[:0], a.recorded[:0], nil, nil
	a.worker.failures = s.Counts.Failures.Load()

	if a.image.release(); c.image != nil {
		c.image.Restore()
		c.image.refs.Inc()
		a.image = c.image
	} else { // it has been loaded with the rest
		a.image = a.saveState()
	}
	for i, tick := range c.record.Ticks {
		j := a.takeJob()
		j.copyInputs(c.jobs[i])
		j.failures = a.worker.failures
		switch {
		case tick.Phase == notYetDue:
			a.filling = j
		case a.trails():
			a.recorded = append(a.recorded, j)
		case tick.Phase == handedOver:
			a.enqueue(j, j.Number)
		default:
			a.offerLate(j)
		}
	}
}

// offerLate hands over a tick that fell due in an earlier frame.
func (a *async) offerLate(j *job) {
	a.offer(j, j.Number)
	a.releaseDeferred(j.Number)
}

// catchUp is for a replay. It runs the ticks whose recorded results have just been
// fed, only for what they do to the stage's state.
func (a *async) catchUp(frame uint64) {
	for _, number := range EventsIn[uint64](a.landings, frame) {
		n := 0
		for n < len(a.recorded) && a.recorded[n].Number <= number {
			n++
		}
		a.runRecorded(n)
	}
	if most := a.queue.Cap(); len(a.recorded) > most { // the journal does not say what landed, or the stage was stuck
		a.runRecorded(len(a.recorded) - most/2)
	}
}

func (a *async) runRecorded(n int) {
	var j *job
	for i, next := range a.recorded[:n] {
		if j = a.merge(j, next); a.stage.Backlog != Conserve && i < n-1 {
			continue
		}
		if j.void, j.LandAt = true, 0; a.images != nil {
			a.enqueue(j, 0)
		} else {
			a.recycle(j)
		}
		j = nil
	}
	a.recorded = slices.Delete(a.recorded, 0, n)
}

func (a *async) awaitCatchUp() {
	for done := func() bool { return a.ready() == len(a.unlanded) }; !done(); {
		a.stage.world.Blocked.Wait(done)
	}
	a.landFirst(len(a.unlanded), 0)
}

func (a *async) goLive() {
	for _, j := range a.recorded {
		a.offerLate(j)
	}
	a.recorded = nil
}
