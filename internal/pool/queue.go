package pool

// Invariants, modelled in testdata/lead.pml:
//   - A job is with its own goroutine, in the queue, or with one worker. It moves only under
//     the lock, so frames of one pool never overlap, and each sees all that the last one did.
//   - Frames that can be on time run by earliest deadline, and before all others. The others
//     run in turn, and are not starved for good.
//   - Whoever queues something publishes it, and then looks for an idle worker. A worker
//     says that it is idle, and then looks at what is published.

import (
	"math"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

// A frame that has been behind for starveAfter goes first, but only one in each
// starvedGap, or a backlog would make all the others late too.
const starveAfter, starvedGap = 250 * time.Millisecond, 20 * time.Millisecond

// Turn is a frame's place on the clock. It should start at Due, and end within Period of
// that. With no Period it has no deadline, and runs when a worker has nothing better to do.
type Turn struct{ Due, Period time.Duration }

// Frames runs a frame as thread 0, and returns the next one's turn, or false to end the Lead.
type Frames func(now time.Duration) (next Turn, more bool)

// job is a pool's place in the queue.
type job struct {
	pool   *Pool
	frames Frames
	back   chan bool // to the pool's own goroutine: whether frames returned
	led    bool      // it is in a Lead

	// Under the queue's lock.
	turn        Turn
	punctual    bool
	interrupted bool
	queued      bool    // it may be in a heap
	leader      *worker // of the last frame
}

// queue is the work that waits for a worker. It is told the time, so tests can make it up.
type queue struct {
	mu      sync.Mutex
	waiting jobHeap      // by when they are due
	ready   jobHeap      // by deadline
	behind  jobHeap      // late, or with no deadline: by when they came
	calls   [2][]*Thread // for help with frames that are on time, and with others

	starvedAt time.Duration

	// What workers read without the lock.
	_        park.Pad
	next     atomic.Duration // when the first of waiting and ready is due
	expected atomic.Duration // when a punctual job that is now running will be due again
	urgent   atomic.Bool     // calls[0] is not empty
	backlog  atomic.Int32    // the length of behind
	calling  atomic.Bool     // either list of calls is not empty
	_        park.Pad
	watchers [2]atomic.Pointer[worker] // the idle workers that wake for next
	_        park.Pad
}

func (q *queue) init() { q.next.Store(clock.Never) }

// lock spins first. The lock is held for well under a microsecond, and a worker that
// sleeps on it takes tens to wake.
func (q *queue) lock() {
	for range 1000 {
		if q.mu.TryLock() {
			return
		}
		park.Relax()
	}
	q.mu.Lock()
}

// unlock publishes the queue's state. Idle workers poll it, so only changes are written.
func (q *queue) unlock() {
	next := q.waiting.first()
	if len(q.ready) > 0 {
		next = min(next, q.ready[0].job.turn.Due)
	}
	update(&q.next, next)
	update(&q.backlog, int32(len(q.behind)))
	update(&q.urgent, len(q.calls[0]) > 0)
	update(&q.calling, len(q.calls[0])+len(q.calls[1]) > 0)
	q.mu.Unlock()
}

func update[T comparable](cell interface {
	Load() T
	Store(T)
}, value T,
) {
	if cell.Load() != value {
		cell.Store(value)
	}
}

// add queues a job, with the lock held.
func (q *queue) add(j *job, turn Turn, now time.Duration) {
	if j.turn, j.queued = turn, true; turn.Period == 0 || now >= turn.Due+turn.Period {
		q.behind.add(j, now)
	} else {
		q.waiting.add(j, turn.Due)
	}
}

// take returns the best thing for w to do now, if there is one, with the lock held: a frame
// and whether it can be on time, or a helper's role.
func (q *queue) take(w *worker, now time.Duration) (j *job, onTime bool, t *Thread) {
	for q.waiting.first() <= now {
		due := q.waiting.take()
		q.ready.add(due, due.turn.Due+due.turn.Period)
	}
	for q.ready.first() <= now {
		q.behind.add(q.ready.take(), now)
	}
	switch {
	case q.behind.first() <= now-starveAfter && now-q.starvedAt >= starvedGap:
		j = q.behind.take()
		q.starvedAt = now
		return j, false, nil
	case len(q.ready) > 0:
		return q.ready.take(), true, nil
	case q.waiting.first() <= now+claimAhead && q.waiting[0].job.leader == w:
		return q.waiting.take(), true, nil
	case len(q.calls[0]) > 0:
		return nil, false, shift(&q.calls[0])
	case len(q.behind) > 0:
		return q.behind.take(), false, nil
	case len(q.calls[1]) > 0:
		return nil, false, shift(&q.calls[1])
	}
	return nil, false, nil
}

func shift(calls *[]*Thread) *Thread {
	t, last := (*calls)[0], len(*calls)-1
	copy(*calls, (*calls)[1:])
	(*calls)[last], *calls = nil, (*calls)[:last]
	return t
}

// offers reports whether take might return something.
func (q *queue) offers(now time.Duration) bool {
	return q.next.Load() <= now+claimAhead || q.backlog.Load() > 0 || q.calling.Load()
}

// HasWorkers reports whether Lead may be called. There are none on a fake clock or in
// WebAssembly, and none for a pool that has blocked them while others waited.
func (p *Pool) HasWorkers() bool { return p.sched != nil && !p.blocks.Load() }

// FirstTurn returns when to start frames that have the given period. That is now for a pool
// that is alone. Others are spread evenly over a period, so that their frames do not collide.
func (p *Pool) FirstTurn(period time.Duration) time.Duration {
	const goldenRatio, longestWait = 0.6180339887498949, 50 * time.Millisecond
	now := clock.Now()
	if p.sched == nil || !p.sched.contested.Load() {
		return now
	}
	cycle := min(period, longestWait)
	_, phase := math.Modf(float64(p.sched.begun.Inc()) * goldenRatio)
	place := time.Duration(phase * float64(cycle))
	return now + (place-now%cycle+cycle)%cycle
}

// Lead has workers be thread 0, from the given turn on. It returns between two frames, when
// frames says so, after Interrupt, or when HasWorkers no longer holds. It reports false
// if a frame called runtime.Goexit. The caller does nothing meanwhile, and is thread 0 afterwards.
func (p *Pool) Lead(first Turn, frames Frames) (returned bool) {
	j := &p.job
	if j.frames = frames; j.back == nil {
		j.back = make(chan bool, 1)
	}
	p.sched.start()
	p.tuner.young, j.led = false, true
	p.sched.leads.Inc()
	defer p.sched.leads.Dec()
	p.sched.submit(j, first, nil)
	returned = <-j.back
	j.led = false
	p.Rest(clock.Never)
	p.urgent.Store(false)
	p.usage.note(0, nil)
	return returned
}

// Interrupt ends the present or the next Lead, and any sleep of thread 0. Any goroutine may call it.
func (p *Pool) Interrupt() {
	p.leader.Sleeper.Unpark()
	s, j := p.sched, &p.job
	if s == nil {
		return
	}
	s.lock()
	queued := j.queued && (s.waiting.remove(j) || s.ready.remove(j) || s.behind.remove(j))
	j.queued, j.interrupted = false, !queued
	s.unlock()
	if queued {
		j.back <- true
	}
}

// submit queues a job for its next turn. leader is the worker that ran the last, if one did.
func (s *scheduler) submit(j *job, turn Turn, leader *worker) {
	now, punctual := clock.Now(), j.pool.punctual()
	s.lock()
	if j.interrupted || j.pool.blocks.Load() {
		j.interrupted = false
		s.unlock()
		j.back <- true
		return
	}
	j.leader, j.punctual = leader, punctual
	s.add(j, turn, now)
	s.unlock()
	if s.contested.Load() {
		s.monitor.expect(turn.Period)
	}
	if leader == nil || turn.Period != 0 {
		s.alert(max(turn.Due, now), leader == nil)
	}
}

// dispatch hands a helper's role to an idle worker, or leaves it for the next that is free.
// The same worker gets the same role from frame to frame, and finds its data in its cache.
func (s *scheduler) dispatch(t *Thread) {
	p, size := t.pool, int(s.size.Load())
	first := t.ID
	if cpus := min(size, int(s.place.most.Load())); first < cpus {
		first = (first + int(p.home.Load())) % cpus
	}
	for i := range size {
		if s.seats[(first+i)%size].Load().hand(t) {
			return
		}
	}
	class := 1
	if p.urgent.Load() {
		class = 0
	}
	s.lock()
	s.calls[class] = append(s.calls[class], t)
	s.unlock()
	s.rouse()
}
