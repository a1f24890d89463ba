package pool

import (
	"time"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

const (
	queueDepth = 16

	// Idle turns between looks at other lanes, and between looks at the clock.
	stealEvery = 16
	clockEvery = 32

	// An idle thread looks for work at its next few neighbours, so that the looks of all grow no
	// faster than the threads. After some turns it also tries the others, one every few turns.
	neighbours = 3
	farAfter   = 16 * stealEvery
	farEvery   = 4 * stealEvery
)

// Thread is a role in a pool's frames: thread 0 or a helper. One goroutine has it at a time.
type Thread struct {
	ID      int
	Sleeper *park.Sleeper // where it waits for other threads
	pool    *Pool
	queue   *eventbus.SPSC[posting]
	wanted  func() bool // bound once, so that parking and calling allocate nothing
	visit   func()

	_        park.Pad
	progress word // the epoch, and how far t has claimed its own lane
	_        park.Pad
	loop     *loop
	_        park.Pad

	// The rest belongs to whoever has the role.
	worker     *worker // nil for thread 0, and for a plain goroutine
	callsUpTo  int     // on arrival it calls the threads after itself, up to this one
	frame      posting
	views      []laneView
	unbroken   int32  // t has itself run its lane up to here
	ahead      []step // the rest of the lane, while t runs straight along it; otherwise nil
	holding    int32  // the claimed ticket
	unreported uint64
	victim     int   // the last lane in which t knows that work waited
	taken      claim // chunks that t has not reported
	loopsSeen  []loopHeader
	turns      int
	idleSince  time.Duration
	_          park.Pad
}

func newThread(p *Pool, id int) *Thread {
	return &Thread{ID: id, Sleeper: park.NewSleeper(), pool: p, holding: noTicket}
}

// equip adds what a thread needs to work with others.
func (t *Thread) equip() {
	// The spare capacity keeps one thread's slices off the next one's cache lines.
	const spare = 16
	threads := t.pool.size
	t.views, t.loopsSeen = make([]laneView, threads, threads+spare), make([]loopHeader, threads, threads+spare)
	t.loop = newLoop(t)
	if t.ID == 0 {
		t.wanted = t.leaderWanted
	} else {
		t.queue, t.visit = eventbus.NewSPSC[posting](queueDepth), func() { t.assist(nil) }
	}
}

// work does whatever t can do now, and reports whether there was any.
func (t *Thread) work() bool {
	worked := t.runLane()
	t.report()
	if t.helpLoops() {
		return true
	}
	if t.turns%stealEvery == stealEvery-1 {
		for !t.recalled() && t.steal() {
			t.runLane()
			worked = true
		}
		t.report()
	}
	return worked
}

// far returns the distant thread, counted from t, at which it looks in this turn, or 0.
func (t *Thread) far() int {
	if t.turns < farAfter {
		return 0
	}
	return neighbours + 1 + (t.turns-farAfter)/farEvery
}

// spin is one idle turn. It returns false, and starts afresh, when it is time to sleep.
func (t *Thread) spin() bool {
	park.Relax()
	t.turns++
	if t.turns%clockEvery != 0 {
		return true
	}
	now := clock.Now()
	if t.turns == clockEvery {
		t.idleSince = now
	}
	if now-t.idleSince < t.pool.patience.Load() && t.Sleeper.MaySpin() {
		return true
	}
	t.turns = 0
	return false
}

// dropWork counts as done whatever t was running when its goroutine was ended.
func (t *Thread) dropWork() {
	t.reportChunks()
	t.ahead = nil
	if t.holding != noTicket {
		t.finishTicket()
	}
	t.report()
}
