package core

// Invariants:
//   - Jobs go to the stage's goroutine through queue, or, where a later tick may
//     replace or join one that has not started, through mailbox. Whoever swaps a
//     job out of the mailbox owns it. They come back through results.
//   - No lock is shared with that goroutine, which runs at a low priority.
//   - Thread 0 waits once the backlog reaches the limit, so neither queue fills.

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

// DefaultLimit is the backlog, in ticks, at which a frame waits.
const DefaultLimit = 256

// async is thread 0's side of an async stage.
type async struct {
	stage  *Stage
	worker asyncWorker

	queue, results *eventbus.SPSC[*job]
	mailbox        atomic.Pointer[job]
	backlog        atomic.Int64 // ticks that have been handed over and not started
	finished       atomic.Uint64
	lastFruitful   atomic.Uint64 // what finished read after the last Tick that put anything out
	parker         *park.Parker

	filling  *job // gathers frames until the tick is due
	deferred *job // due, but under LandAfter an earlier tick has yet to land
	free     []*job
	unneeded int                    // the first of them, which nothing has taken since the last tidy
	landings *eventbus.SPSC[uint64] // under LandAfter: the frames in which results are owed
	nextLand uint64                 // the first of them, or 0
	landed   uint64
	clear    func() bool
}

func (a *async) link() {
	s := a.stage
	if s.Limit == 0 {
		s.Limit = max(DefaultLimit, s.LandAfter)
	}
	size := s.Limit + s.LandAfter + 2
	a.queue, a.results, a.landings = eventbus.NewSPSC[*job](size), eventbus.NewSPSC[*job](size), eventbus.NewSPSC[uint64](size)
	a.clear = func() bool { return !a.holdsUp(s.world.awaiting) || s.world.Stopping.Load() }
	close(a.worker.linked)
}

// dispatch adds the frame to the stage's next tick, and hands that over if it is due.
func (a *async) dispatch(frame uint64) {
	s := a.stage
	if a.filling == nil {
		a.filling = a.takeJob()
	}
	j := a.filling
	j.add(s)
	switch {
	case s.off.Load():
		s.Counts.DroppedEvents.Add(uint64(j.events()))
		j.empty()
	case s.Every > 1 && frame%uint64(s.Every) != 0:
	case s.Backlog == Conserve:
		a.filling = nil
		a.enqueue(j, frame)
	case s.LandAfter > 0:
		a.filling, a.deferred = nil, a.merge(a.deferred, j)
	default:
		a.filling = nil
		a.backlog.Inc()
		a.mailbox.Store(a.merge(a.mailbox.Swap(nil), j))
		a.parker.Unpark()
	}
	// Which ticks are dropped or combined must not depend on timing, so under
	// LandAfter the stage counts as busy until its result lands.
	if a.deferred != nil && a.nextLand == 0 {
		a.enqueue(a.deferred, frame)
		a.deferred = nil
	}
}

// merge returns the one tick that stands for an unstarted one, or nil, and a newer.
func (a *async) merge(older, newer *job) *job {
	s := a.stage
	switch {
	case older == nil:
		return newer
	case s.Backlog == Combine:
		older.absorb(newer)
		a.recycle(newer)
		return older
	}
	if s.LandAfter == 0 {
		a.backlog.Dec()
	}
	older.bequeath(newer)
	s.Counts.DroppedTicks.Inc()
	s.Counts.DroppedEvents.Add(uint64(older.events()))
	a.recycle(older)
	return newer
}

func (a *async) enqueue(j *job, frame uint64) {
	if after := uint64(a.stage.LandAfter); after > 0 && a.nextLand == 0 {
		a.nextLand = frame + after
	} else if after > 0 {
		a.landings.Push(frame + after)
	}
	ticks := int64(j.ticks)
	a.queue.Push(j)
	a.backlog.Add(ticks) // also the fence between the push and the wake-up
	a.parker.Unpark()
}

func (a *async) takeJob() *job {
	if last := len(a.free) - 1; last >= 0 {
		j := a.free[last]
		a.free, a.unneeded = a.free[:last], min(a.unneeded, last)
		return j
	}
	return newJob(a.stage)
}

func (a *async) recycle(j *job) {
	j.empty()
	a.free = append(a.free, j)
}

// holdsUp reports whether the given frame cannot start yet.
func (a *async) holdsUp(frame uint64) bool {
	s := a.stage
	if a.nextLand != 0 && a.nextLand == frame && a.finished.Load() == a.landed {
		return true
	}
	return s.Backlog != Drop && a.backlog.Load() >= int64(s.Limit)
}

// AwaitAsync waits until no async stage holds up the given frame, which is the
// next, or until a stop. It returns the last stage that it waited for, or nil.
func (w *World) AwaitAsync(frame uint64) (cause *Stage) {
	for _, a := range w.asyncs {
		if !a.holdsUp(frame) {
			continue
		}
		cause, w.awaiting = a.stage, frame
		w.awaited.Store(cause)
		for !a.clear() {
			w.Blocked.Park(clock.Never, a.clear)
		}
		w.awaited.Store(nil)
	}
	return cause
}

// land publishes the results that belong to this frame.
func (a *async) land(frame uint64) {
	s := a.stage
	ready := a.finished.Load() - a.landed
	if s.LandAfter > 0 {
		ready = 0
		if a.nextLand != 0 && a.nextLand == frame {
			ready = 1
			a.nextLand, _ = a.landings.Pop()
		}
	}
	if ready == 0 && !s.world.Replaying {
		return
	}
	for range ready {
		j, _ := a.results.Pop()
		for _, out := range j.out {
			out.land(frame)
		}
		s.Timing = Timing{Frame: frame, Number: j.number, Ran: true, Thread: -1, Start: j.start, End: j.end}
		a.recycle(j)
	}
	a.landed += ready
	for _, out := range s.outputs {
		out.arrive(frame)
	}
	s.applyOutcomes(frame)
}

// pending reports whether a result or an event waits for more frames. An empty
// result does not, or the frame that it caused would cause the next.
func (a *async) pending() bool {
	return a.lastFruitful.Load() > a.landed || a.deferred.events()+a.filling.events() > 0
}

// Waiting returns how many ticks an async stage has yet to start. Any goroutine may call it.
func (s *Stage) Waiting() int {
	if s.async == nil {
		return 0
	}
	return int(max(s.async.backlog.Load(), 0))
}

// Drain lets an async stage finish the ticks that it was given. It gives up, and
// returns false, when one of them takes longer than patience.
func (s *Stage) Drain(patience time.Duration) bool {
	a := s.async
	if a == nil || a.queue == nil {
		return true
	}
	if a.deferred != nil {
		a.enqueue(a.deferred, s.world.Number)
		a.deferred = nil
	}
	a.worker.closing.Store(true)
	a.parker.Unpark()
	for {
		before := a.finished.Load()
		select {
		case <-a.worker.drained:
			return true
		case <-time.After(patience):
			if a.finished.Load() == before {
				return false
			}
		}
	}
}
