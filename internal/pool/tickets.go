package pool

// Invariants, modelled in testdata/pool.pml:
//   - In epoch e a ticket goes from doneIn(e-1) to claimedIn(e) to doneIn(e).
//     Every ticket is done before the next epoch opens, so a thread that still
//     holds an old posting can claim nothing, whatever it reads in the lanes.
//   - A ticket is claimed only once its dependencies are done, so a claim never waits.
//   - All lanes follow one order that satisfies the dependencies. So when nothing
//     runs, the first unclaimed ticket of some lane is ready.
//   - Thread 0 may claim any ticket, and a helper wakes it whenever it reports
//     finished tickets. So the frame ends even if no helper ever comes.

import (
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

const (
	noTicket = -1

	// lookahead bounds the search past a lane's first ticket that is not ready.
	lookahead = 32
)

// ticket is a task's state in the current frame, alone on its cache line.
type ticket struct {
	state word
	took  time.Duration // in a sampled frame; negative if the task did no work
	_     [48]byte
}

func claimedIn(epoch uint64) uint64 { return 2 * epoch }
func doneIn(epoch uint64) uint64    { return 2*epoch + 1 }

// posting hands a helper the tickets of its lane, by reference.
type posting struct {
	*graph
	epoch uint64
	lanes int
}

// laneView is what one thread knows of a lane.
type laneView struct {
	epoch     uint64
	next, end int32  // every ticket before next is claimed
	progress  uint64 // the owner's, at the last look
	robbed    bool
}

func (v *laneView) left() bool { return v.next < v.end }

func (t *Thread) open(frame posting) {
	t.frame = frame
	t.unbroken = t.view(t.ID).next
}

// view returns what t knows of a lane in the current frame.
func (t *Thread) view(lane int) *laneView {
	view := &t.views[lane]
	if view.epoch != t.frame.epoch {
		starts := t.frame.schedule.starts
		*view = laneView{epoch: t.frame.epoch, next: starts[lane].Load(), end: starts[lane+1].Load()}
	}
	return view
}

func (t *Thread) publishProgress(at int32) { publish(&t.progress, t.frame.epoch<<32|uint64(at)) }

// find returns the position of a ticket in the lane that the given thread could claim now.
func (f *posting) find(view *laneView, thread int) int32 {
next:
	for at := view.next; at < min(view.end, view.next+lookahead); at++ {
		task := f.schedule.order[at].Load()
		if f.tickets[task].state.Load() >= claimedIn(f.epoch) {
			if at == view.next {
				view.next++
			}
			continue
		}
		node := &f.tasks[task]
		if node.Main && thread != 0 {
			continue
		}
		for _, before := range node.After {
			if f.tickets[before].state.Load() < doneIn(f.epoch) {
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
	for at := t.frame.find(view, t.ID); at != noTicket && !t.recalled(); at = t.frame.find(view, t.ID) {
		if !t.claim(t.frame.schedule.order[at].Load()) {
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
	t.ahead = t.frame.schedule.steps[t.unbroken:end]
	t.pass()
	t.frame.runner.Run(int(t.holding), 0, t)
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
	next, tickets := &t.ahead[0], t.frame.tickets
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
	if len(t.ahead) > 0 && t.ready(&t.ahead[0]) && !t.recalled() && t.claim(t.ahead[0].task) {
		t.pass()
	} else {
		t.ahead = nil
	}
	return int(t.holding)
}

func (t *Thread) ready(next *step) bool {
	for _, before := range next.remote {
		if t.frame.tickets[before].state.Load() != doneIn(t.frame.epoch) {
			return false
		}
	}
	return true
}

// steal runs a ticket from another lane. It goes on round the lanes past those that
// it has stolen from, whose owners may well be missing.
func (t *Thread) steal() (ran bool) {
	lanes := t.frame.lanes
	if lanes == 0 {
		return false
	}
	i, left := 1, t.view(t.ID).left()
	for budget := neighbours; i < lanes && budget > 0; i++ {
		lane := (t.ID + i) % lanes
		if t.stealFrom(lane) {
			return true
		}
		view := t.view(lane)
		if left = left || view.left(); !view.robbed {
			budget--
		}
	}
	if i < lanes {
		return t.stealFrom(t.victim%lanes) || t.stealFrom((t.ID+t.far())%lanes)
	}
	if !left {
		t.frame.lanes = 0
	}
	return false
}

// stealFrom runs a ticket of a lane whose owner has not moved since t last looked.
// Taking from an owner that is moving costs both more than it saves.
func (t *Thread) stealFrom(lane int) (ran bool) {
	view := t.view(lane)
	if lane == t.ID || !view.left() {
		return false
	}
	progress := t.pool.threads[lane].progress.Load()
	if uint32(progress>>32) == uint32(t.frame.epoch) {
		view.next = max(view.next, int32(progress))
	}
	stalled := progress+1 == view.progress
	view.progress = progress + 1 // never 0, which means not seen
	if !stalled {
		return false
	}
	at := t.frame.find(view, t.ID)
	if at == noTicket || !t.claim(t.frame.schedule.order[at].Load()) {
		return false
	}
	view.robbed, t.victim = true, lane
	t.runClaimed()
	return true
}

// leaderWanted is thread 0's check between announcing a sleep and sleeping.
func (t *Thread) leaderWanted() bool {
	p := t.pool
	for lane := range t.frame.lanes {
		if t.frame.find(t.view(lane), 0) != noTicket {
			t.victim = lane
			return true
		}
	}
	for id := range p.looping.all() {
		if id != 0 && loopHeader(p.threads[id].loop.header.Load()) != t.loopsSeen[id] {
			return true
		}
	}
	return p.barrierOpen()
}

func (t *Thread) claim(task int32) bool {
	claimed := claimedIn(t.frame.epoch)
	if !t.frame.tickets[task].state.CompareAndSwap(claimed-1, claimed) {
		return false
	}
	t.holding = task
	return true
}

func (t *Thread) runClaimed() {
	if t.pool.sampling {
		t.runTimed(t.frame.graph, int(t.holding))
	} else {
		t.frame.runner.Run(int(t.holding), 0, t)
	}
	t.finishTicket()
}

func (t *Thread) runTimed(g *graph, task int) time.Duration {
	start := clock.Now()
	g.runner.Run(task, 0, t)
	took := clock.Now() - start
	if !g.runner.Worked(task) {
		took = -1
	}
	g.tickets[task].took = took
	return took
}

func (t *Thread) finishTicket() {
	p, task := t.pool, t.holding
	t.holding = noTicket
	t.unreported++
	publish(&t.frame.tickets[task].state, doneIn(t.frame.epoch))
	if p.vacant.anyBelow(t.frame.lanes) || p.leader.Sleeper.Asleep() {
		t.callFor(task)
	}
}

// callFor calls the threads that a finished task may have given work. With no fence
// after the ticket's store it can miss one, which costs time but never the frame.
func (t *Thread) callFor(task int32) {
	lanes, own := &t.frame.schedule, 0
	for _, next := range t.frame.successors(task) {
		home := int(lanes.home[next])
		if home == t.ID {
			// t runs one of them. The others may as well go to whoever is away.
			home = (t.ID + own) % lanes.used
			own++
		}
		t.pool.call(home)
	}
}

// report adds t's finished tickets to the barrier, once for each burst of work.
func (t *Thread) report() {
	switch p := t.pool; {
	case t.unreported == 0:
		return
	case t.ID == 0:
		p.owed -= t.unreported
	default:
		p.finished[t.ID/groupSize].Add(t.unreported)
		p.leader.Sleeper.Unpark()
	}
	t.unreported = 0
}

// barrierOpen adds up counters that only grow, and can never pass what is owed.
func (p *Pool) barrierOpen() bool {
	var finished uint64
	for i := range p.finished {
		finished += p.finished[i].Load()
	}
	return finished == p.owed || p.abandoned.Load()
}

// lead works on the posted frame as thread 0, until the barrier opens.
func (t *Thread) lead() {
	p, returned := t.pool, false
	defer func() {
		if !returned { // a task called runtime.Goexit, and the helpers still need the frame finished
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
			t.Sleeper.Park(clock.Never, t.wanted)
		}
	}
	returned = true
}
