package pool

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

const (
	queueDepth = 64

	// Idle turns between looks at other lanes, and between looks at the clock.
	stealEvery = 16
	clockEvery = 32
)

// Thread is thread 0 or a worker.
type Thread struct {
	ID      int
	Sleeper *park.Sleeper
	pool    *Pool
	queue   *eventbus.SPSC[posting]
	wanted  func() bool // hasWork, bound once so that parking allocates nothing

	_        park.Pad
	progress atomic.Uint64 // the epoch, and how far t has claimed its own lane
	_        park.Pad
	loop     loop
	_        park.Pad

	// The rest is the thread's own.
	frame      posting
	views      []laneView
	unbroken   int32  // t has itself run its lane up to here
	ahead      []step // the rest of the lane, while t runs straight along it; otherwise nil
	holding    int32  // the claimed ticket
	unreported uint64
	helping    *Thread // the owner of the loop whose chunks t has claimed
	helped     uint64
	loopsSeen  []loopHeader
	turns      int
	idleSince  time.Duration
	restedFor  time.Duration
	_          park.Pad
}

func newThread(p *Pool, id, threads int) *Thread {
	// The spare capacity keeps one thread's slices off the next one's cache lines.
	const spare = 16
	t := &Thread{
		ID:        id,
		Sleeper:   park.NewSleeper(),
		pool:      p,
		queue:     eventbus.NewSPSC[posting](queueDepth),
		views:     make([]laneView, threads, threads+spare),
		loopsSeen: make([]loopHeader, threads, threads+spare),
		holding:   noTicket,
	}
	t.Sleeper.Warm = id > 0 // workers wait for a deadline only if frames need them
	t.loop.shares = make([]share, min(threads, maxShares))
	t.wanted, t.loop.over = t.hasWork, t.loop.allHelped
	return t
}

// start runs the worker on a new goroutine, and signals placed, if not nil,
// once that is on its CPU.
func (t *Thread) start(placed chan<- struct{}) {
	t.pool.workers.Go(func() error {
		leave, returned := t.pool.place.seat(t.ID), false
		defer func() {
			leave()
			if !returned { // a task called runtime.Goexit
				t.dropWork()
				t.start(nil)
			}
		}()
		if placed != nil {
			placed <- struct{}{}
		}
		t.serve()
		returned = true
		return nil
	})
}

func (t *Thread) serve() {
	p := t.pool
	for !p.closed.Load() {
		for frame, ok := t.queue.Pop(); ok; frame, ok = t.queue.Pop() {
			t.open(frame)
			t.turns = 0
		}
		if t.work() {
			t.turns = 0
			continue
		}
		if until := p.restUntil.Load(); until != t.restedFor {
			t.restedFor = until
			t.Sleeper.Approach(until, t.wanted)
			t.turns = 0
		} else if !t.spin() {
			t.park()
		}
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
		for t.steal() {
			t.runLane()
			worked = true
		}
		t.report()
	}
	return worked
}

func (t *Thread) park() {
	if t.frame.lanes > 0 {
		t.pool.waiting.Inc()
		defer t.pool.waiting.Dec()
	}
	t.Sleeper.Park(clock.Never, t.wanted)
}

// hasWork is the check between announcing a sleep and sleeping.
func (t *Thread) hasWork() bool {
	p := t.pool
	if t.ID == 0 {
		return p.barrierOpen() || t.ticketReady() || t.loopOpen()
	}
	return t.queue.Len() > 0 || t.ticketReady() || t.loopOpen() || p.closed.Load() || p.restUntil.Load() != t.restedFor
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
	if now-t.idleSince < t.pool.patience.Load() && !t.Sleeper.Fake {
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
