package core

// Invariants:
//   - Jobs go to the stage's goroutine through queue, or, where a later tick may
//     replace or join one that has not started, through mailbox. Whoever swaps a
//     job out of the mailbox owns it.
//   - They finish in the order of unlanded, so the count of finished jobs is all that comes back.
//   - No frame shares a lock with that goroutine, which runs at a low priority.
//   - Thread 0 waits once the backlog reaches the limit, so the queue never fills.

import (
	"cmp"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/untyped"
)

// DefaultLimit is the backlog, in ticks, at which a frame waits.
const DefaultLimit = 256

// async is thread 0's side of an async stage.
type async struct {
	stage  *Stage
	worker asyncWorker

	queue        *eventbus.SPSC[*job]
	mailbox      atomic.Pointer[job]
	backlog      atomic.Int64 // the weight of the jobs that have been handed over and not started
	finished     atomic.Uint64
	lastFruitful atomic.Uint64 // what finished read after the last Tick that put anything out
	parker       *park.Parker

	filling  *job   // gathers frames until the tick is due
	deferred *job   // due, but under LandAfter an earlier tick has yet to land
	unlanded []*job // handed over, oldest first
	landed   uint64
	free     []*job
	unneeded int // the first of them, which nothing has taken since the last trim
	handled  []*Writer
	clear    func() bool

	// Only for a stage that is saved.
	images   *sync.Pool  // nil if it keeps nothing
	image    *asyncImage // its state as of the last tick that landed
	landings *Stream     // the Number of each tick that lands, so that a replay can catch it up
	recorded []*job      // in a replay: ticks that have not landed in the journal
}

func (s *Stage) limit() int { return cmp.Or(s.Limit, max(DefaultLimit, s.LandAfter)) }

// queueSize leaves room for the finished ticks that a restore hands over again.
func (s *Stage) queueSize() int { return 2*(s.limit()+s.LandAfter) + 4 }

func (a *async) link() {
	s := a.stage
	if a.queue != nil {
		return
	}
	s.Limit, a.queue = s.limit(), eventbus.NewSPSC[*job](s.queueSize())
	a.clear = func() bool { return !a.holdsUp(s.world.awaiting) || s.world.Stopping.Load() }
	if s.Saved() {
		a.landings = newStream(untyped.ElemOf[uint64](), LandedTopic, Control, s.Name)
	}
	if len(s.Roots()) > 0 && s.CheckTypes() == nil {
		a.images = new(sync.Pool)
		a.image = a.saveState()
	}
	close(a.worker.linked)
}

// dispatch adds the frame to the stage's next tick, and hands that over if it is due.
func (a *async) dispatch(frame uint64) {
	s := a.stage
	if s.Fed && !s.Saved() || s.absent() {
		return
	}
	if a.filling == nil {
		a.filling = a.takeJob()
	}
	j := a.filling
	j.add(s)
	switch {
	case s.off.Load():
		s.discard(j.events(), "it is disabled", true)
		j.empty()
	case s.Every > 1 && frame%uint64(s.Every) != 0:
	case a.trails():
		a.filling, a.recorded = nil, append(a.recorded, j)
	default:
		a.filling = nil
		a.offer(j, frame)
	}
	a.releaseDeferred(frame)
}

// trails reports whether a replay runs the stage's ticks only once the journal says that they have
// landed. With LandAfter that is known beforehand, so they run as usual, and only their results are fed.
// A proxy's cannot, since a replay has no other process.
func (a *async) trails() bool { return a.stage.Fed && (a.stage.LandAfter == 0 || a.stage.Proxy != nil) }

// offer hands over a tick that is due, as the backlog policy says.
func (a *async) offer(j *job, frame uint64) {
	switch s := a.stage; {
	case s.Backlog == Conserve:
		a.enqueue(j, frame)
	case s.LandAfter > 0:
		a.deferred = a.merge(a.deferred, j)
	default:
		weight := 0
		if older := a.mailbox.Swap(nil); older != nil {
			a.unlanded, weight = a.unlanded[:len(a.unlanded)-1], older.Weight
			j = a.merge(older, j)
		}
		a.unlanded = append(a.unlanded, j)
		a.backlog.Add(int64(j.Weight - weight))
		a.mailbox.Store(j)
		a.parker.Unpark()
	}
}

// releaseDeferred hands over the deferred tick once the stage is free. Which ticks are dropped or
// combined must not depend on timing, so under LandAfter it counts as busy until its result lands.
func (a *async) releaseDeferred(frame uint64) {
	if a.deferred != nil && !slices.ContainsFunc(a.unlanded, func(j *job) bool { return j.LandAt > 0 }) {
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
		older.void = false
		a.recycle(newer)
		return older
	}
	older.passOn(newer)
	s.Counts.DroppedTicks.Inc()
	s.discard(older.events(), "it was busy, and has Drop", true)
	a.recycle(older)
	return newer
}

func (a *async) enqueue(j *job, frame uint64) {
	if after := uint64(a.stage.LandAfter); after > 0 && j.LandAt == 0 && !j.void {
		j.LandAt = frame + after
	}
	a.unlanded = append(a.unlanded, j)
	for !a.queue.Push(j) { // only while it catches up with a replay
		a.stage.world.Blocked.Wait(func() bool { return a.queue.Len() < a.queue.Cap() })
	}
	a.backlog.Add(int64(j.Weight)) // also the fence between the push and the wake-up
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

// ready returns how many of the unlanded jobs have finished.
func (a *async) ready() int { return int(a.finished.Load() - a.landed) }

// holdsUp reports whether the given frame cannot start yet.
func (a *async) holdsUp(frame uint64) bool {
	s := a.stage
	if s.LandAfter > 0 && slices.ContainsFunc(a.unlanded[a.ready():], func(j *job) bool { return j.LandAt > 0 && j.LandAt <= frame }) {
		return true
	}
	if s.Backlog == Drop { // one waiting tick is no backlog
		return a.backlog.Load() > int64(s.Limit)
	}
	return a.backlog.Load() >= int64(s.Limit)
}

// AwaitAsync waits until no async stage holds up the given frame, which is the
// next, or until a stop. It returns the last stage that it waited for, or nil.
func (w *World) AwaitAsync(frame uint64) (cause *Stage) {
	for _, a := range w.asyncs {
		if a.stage.absent() || !a.holdsUp(frame) {
			continue
		}
		cause, w.awaiting = a.stage, frame
		w.awaited.Store(cause)
		for !a.clear() {
			w.Blocked.Wait(a.clear)
		}
		w.awaited.Store(nil)
	}
	return cause
}

// land publishes the results that belong to this frame.
func (a *async) land(frame uint64) {
	s, n := a.stage, 0
	if s.absent() {
		return
	}
	for ready := a.ready(); n < ready && a.unlanded[n].LandAt <= frame; {
		n++
	}
	if n == 0 && !s.Fed {
		return
	}
	a.landFirst(n, frame)
	for _, out := range s.outputs {
		out.arrive(frame)
	}
	s.applyOutcomes(frame)
	if a.trails() && s.Saved() {
		a.catchUp(frame)
	}
}

func (a *async) landFirst(n int, frame uint64) {
	s := a.stage
	for _, j := range a.unlanded[:n] {
		for i, out := range j.out {
			// A failure is real even in a future that has been abandoned.
			out.land(frame, !s.Fed && (!j.void || s.outputs[i] == s.outcomes && j.failure != nil))
		}
		if j.after != nil {
			a.image.release()
			a.image, j.after = j.after, nil
		}
		if a.landings != nil && !j.void && !s.Fed {
			*(*uint64)(a.landings.Feed(frame, 1)) = j.Number
		}
		s.Timing = Timing{Frame: frame, Number: j.Number, Ran: true, Thread: -1, Start: j.start, End: j.end}
		a.recycle(j)
	}
	a.unlanded, a.landed = slices.Delete(a.unlanded, 0, n), a.landed+uint64(n)
}

// landAll follows Drain. It keeps the failures that never landed.
func (a *async) landAll(frame uint64) {
	s, n := a.stage, a.ready()
	for _, j := range a.unlanded[:n] {
		if j.failure == nil || a.gaveWay(j) {
			continue
		}
		s.Counts.Failures.Inc()
		s.Logger().Error("stage failed as it closed", "frame", j.failure.Frame, "error", j.failure.Err)
		if s.OnFailure == StopPipeline {
			s.closeErrs = append(s.closeErrs, s.world.Report(j.failure))
		}
	}
	a.landFirst(n, frame)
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
