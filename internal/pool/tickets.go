package pool

// Invariants, modelled in testdata/pool.pml:
//   - In epoch e a ticket goes from doneIn(e-1) to claimedIn(e) to doneIn(e).
//     Every ticket is done before the next epoch opens, so a thread that still
//     holds an old posting can claim nothing, whatever it reads in the lanes.
//   - A ticket is claimed only once its dependencies are done, so a claim never waits.
//   - All lanes follow one order that satisfies the dependencies. So when nothing
//     runs, the first unclaimed ticket of some lane is ready.
//   - Thread 0 may claim any ticket, and a worker wakes it whenever it reports
//     finished tickets. So the frame ends even if no worker is ever woken.

import (
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/release"
)

const (
	noTicket = -1

	// lookahead bounds the search past a lane's first ticket that is not ready.
	lookahead = 32
)

// ticket is a task's state in the current frame, alone on its cache line.
type ticket struct {
	state atomic.Uint64
	took  time.Duration // in a sampled frame; negative if the task did no work
	_     [48]byte
}

func claimedIn(epoch uint64) uint64 { return 2 * epoch }
func doneIn(epoch uint64) uint64    { return 2*epoch + 1 }

// posting hands a worker the tickets of its lane, by reference.
type posting struct {
	epoch uint64
	lanes int
}

// laneView is what one thread knows of a lane.
type laneView struct {
	next, end int32  // every ticket before next is claimed
	progress  uint64 // the owner's, at the last look
}

func (t *Thread) open(frame posting) {
	t.frame = frame
	for lane := range frame.lanes {
		t.views[lane] = laneView{next: t.pool.lanes.starts[lane].Load(), end: t.pool.lanes.starts[lane+1].Load()}
	}
	t.unbroken = t.views[t.ID].next
}

func (t *Thread) publishProgress(at int32) { release.Store(&t.progress, t.frame.epoch<<32|uint64(at)) }

// find returns the position of a ticket in the lane that t could claim now.
func (t *Thread) find(view *laneView) int32 {
	p, epoch := t.pool, t.frame.epoch
next:
	for at := view.next; at < min(view.end, view.next+lookahead); at++ {
		task := p.lanes.order[at].Load()
		if p.tickets[task].state.Load() >= claimedIn(epoch) {
			if at == view.next {
				view.next++
			}
			continue
		}
		node := &p.graph.tasks[task]
		if node.Main && t.ID != 0 {
			continue
		}
		for _, before := range node.After {
			if p.tickets[before].state.Load() < doneIn(epoch) {
				continue next
			}
		}
		return at
	}
	return noTicket
}

// runLane runs the tickets of t's own lane for as long as one is ready.
func (t *Thread) runLane() (ran bool) {
	if t.frame.lanes == 0 {
		return false
	}
	view := &t.views[t.ID]
	for at := t.find(view); at != noTicket; at = t.find(view) {
		if !t.claim(t.pool.lanes.order[at].Load()) {
			continue
		}
		ran = true
		if at == t.unbroken && !t.pool.sampling {
			t.runStraight(view.end)
			view.next = t.unbroken
		} else {
			t.publishProgress(view.next)
			t.runClaimed()
		}
	}
	return ran
}

// runStraight runs the claimed ticket and those that follow it, up to one that is
// not ready or not free. t has itself run all of the lane before, so only
// dependencies in other lanes need a look. Its unreported tickets keep the frame
// open, which makes the steps safe to read.
//
// The Runner pulls the tasks with Next, so that one call and one defer serve them all.
func (t *Thread) runStraight(end int32) {
	t.ahead = t.pool.lanes.steps[t.unbroken:end]
	t.pass()
	t.pool.runner.Run(int(t.holding), 0, t)
}

// pass moves beyond the ticket just claimed. The next claim's cache misses are
// hidden behind that ticket's task.
func (t *Thread) pass() {
	t.unbroken++
	t.publishProgress(t.unbroken)
	if len(t.ahead) == 1 {
		t.ahead = t.ahead[:0]
		return
	}
	t.ahead = t.ahead[1:]
	next, tickets := &t.ahead[0], t.pool.tickets
	if next.watched {
		park.PrefetchForWrite(unsafe.Pointer(&tickets[next.task]))
	}
	for _, before := range next.remote {
		park.Prefetch(unsafe.Pointer(&tickets[before]))
	}
}

// Next returns the task that a Runner is to run after the given one, or a negative
// number if there is none. Tasks follow in order up to last.
func (t *Thread) Next(task, last int) int {
	if task < last {
		return task + 1
	}
	return t.advance()
}

func (t *Thread) advance() int {
	if t.ahead == nil {
		return noTicket
	}
	t.finishTicket()
	if len(t.ahead) > 0 && t.ready(&t.ahead[0]) && t.claim(t.ahead[0].task) {
		t.pass()
	} else {
		t.ahead = nil
	}
	return int(t.holding)
}

func (t *Thread) ready(next *step) bool {
	for _, before := range next.remote {
		if t.pool.tickets[before].state.Load() != doneIn(t.frame.epoch) {
			return false
		}
	}
	return true
}

// steal runs tickets from a lane whose owner has not moved since t last looked.
// Taking from an owner that is moving costs both more than it saves.
func (t *Thread) steal() (ran bool) {
	left := false
	for i := range t.frame.lanes {
		lane := (t.ID + i) % t.frame.lanes
		view := &t.views[lane]
		if lane != t.ID && view.next < view.end {
			progress := t.pool.threads[lane].progress.Load()
			if uint32(progress>>32) == uint32(t.frame.epoch) {
				view.next = max(view.next, int32(progress))
			}
			stalled := progress+1 == view.progress
			view.progress = progress + 1 // never 0, which means not seen
			if stalled {
				if at := t.find(view); at != noTicket && t.claim(t.pool.lanes.order[at].Load()) {
					t.runClaimed()
					return true
				}
			}
		}
		left = left || view.next < view.end
	}
	if !left {
		t.frame.lanes = 0
	}
	return false
}

// ticketReady reports whether any lane holds a ticket that t could claim.
func (t *Thread) ticketReady() bool {
	for lane := range t.frame.lanes {
		if t.find(&t.views[lane]) != noTicket {
			return true
		}
	}
	return false
}

func (t *Thread) claim(task int32) bool {
	claimed := claimedIn(t.frame.epoch)
	if !t.pool.tickets[task].state.CompareAndSwap(claimed-1, claimed) {
		return false
	}
	t.holding = task
	return true
}

func (t *Thread) runClaimed() {
	if t.pool.sampling {
		t.runTimed(int(t.holding))
	} else {
		t.pool.runner.Run(int(t.holding), 0, t)
	}
	t.finishTicket()
}

func (t *Thread) runTimed(task int) {
	start := clock.Now()
	t.pool.runner.Run(task, 0, t)
	took := clock.Now() - start
	if !t.pool.runner.Worked(task) {
		took = -1
	}
	t.pool.tickets[task].took = took
}

func (t *Thread) finishTicket() {
	p, task := t.pool, t.holding
	t.holding = noTicket
	t.unreported++
	release.Store(&p.tickets[task].state, doneIn(t.frame.epoch))
	if p.waiting.Load() > 0 {
		t.wakeFor(task)
	}
}

// wakeFor wakes the threads that a finished task may have given work. With no
// fence after the ticket's store it can miss one, which costs time but never the frame.
func (t *Thread) wakeFor(task int32) {
	p, own := t.pool, 0
	for _, next := range p.graph.successors[task] {
		home := int(p.lanes.home[next])
		if home == t.ID {
			// t runs one of them. The others may as well go to whoever is asleep.
			home = (t.ID + own) % p.lanes.used
			own++
		}
		p.threads[home].Sleeper.Unpark()
	}
}

// report adds t's finished tickets to the barrier, once for each burst of work.
func (t *Thread) report() {
	switch {
	case t.unreported == 0:
		return
	case t.ID == 0:
		t.pool.owed -= t.unreported
	default:
		t.pool.finished.Add(t.unreported)
		t.pool.threads[0].Sleeper.Unpark()
	}
	t.unreported = 0
}

func (p *Pool) barrierOpen() bool { return p.finished.Load() == p.owed || p.abandoned.Load() }

// lead works on the posted frame as thread 0, until the barrier opens.
func (t *Thread) lead() {
	p, returned := t.pool, false
	defer func() {
		if !returned { // a task called runtime.Goexit, and the workers still need the frame finished
			t.dropWork()
			t.lead()
		}
	}()
	for t.turns = 0; ; {
		if t.work() {
			t.turns = 0
		}
		if p.barrierOpen() {
			break
		}
		if !t.spin() {
			t.park()
		}
	}
	returned = true
}
