package timer

// Invariants:
//   - mu guards the wheel, and is not held during a callback. To the wheel, what
//     other goroutines do meanwhile looks like the work of that callback.
//   - While the scheduler sleeps, wakeAt is no later than any due time. Whoever
//     arms an earlier timer lowers it, sets replan, and then unparks.

import (
	"sync"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/park"
)

const (
	// With a shorter period, the calls would fall ever further behind, and keep other timers waiting.
	shortestSchedulerPeriod = time.Microsecond

	// A finer tick would wake the scheduler for cascades, and a coarser one lengthen the list that each wake scans.
	schedulerTick = 64 * time.Microsecond
)

// Scheduler fires timers by the wall clock. Callbacks run one at a time on its
// goroutine, in the order of a [Wheel], so a slow one delays the others; a panic
// in one ends the program, as with [time.AfterFunc]. Any goroutine may use a
// Scheduler and its timers, and so may the callbacks.
type Scheduler struct {
	origin  time.Duration
	sleeper *park.Sleeper
	replan  atomic.Bool
	group   errgroup.Group

	mu      sync.Mutex
	wheel   *Wheel[func(Timer)]
	wakeAt  time.Duration // 0 while awake
	calling ID            // the timer whose callback began last
	stopped bool
}

// NewScheduler starts a scheduler, which holds one OS thread until it is stopped
// or closed. It uses no CPU while nothing is due.
func NewScheduler() *Scheduler {
	s := &Scheduler{origin: clock.Now(), sleeper: park.NewSleeper(), wheel: NewWheel[func(Timer)](schedulerTick)}
	s.wheel.table.scheduler, s.wheel.table.shortestPeriod = s, shortestSchedulerPeriod
	s.group.Go(s.run)
	return s
}

// Now returns the time since the scheduler started. [Timer.LastFired] counts from
// the same moment.
func (s *Scheduler) Now() time.Duration { return clock.Now() - s.origin }

// After calls callback once, d from now, with its own timer. A stopped scheduler
// returns the zero Timer.
func (s *Scheduler) After(d time.Duration, callback func(Timer)) Timer {
	return s.start(d, 0, callback)
}

// Every calls callback once for each period that elapses from now. Due times are
// exact multiples of the period, so lateness does not add up, and calls that
// were delayed follow back to back. It panics below 1 µs.
func (s *Scheduler) Every(period time.Duration, callback func(Timer)) Timer {
	s.wheel.table.checkPeriod(period)
	return s.start(period, period, callback)
}

// Len returns the number of running timers.
func (s *Scheduler) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wheel.Len()
}

// Stop ends every timer and the scheduler, without waiting for a callback that
// is under way.
func (s *Scheduler) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	for _, pending := range s.wheel.Pending() {
		s.wheel.table.stop(pending.ID)
	}
	s.wheel.table.stop(s.calling)
	s.wakeBy(0)
}

// Close stops the scheduler and waits until its goroutine has ended. A callback
// would wait for itself, and must use Stop. The error is always nil.
func (s *Scheduler) Close() error {
	s.Stop()
	return s.group.Wait()
}

func (s *Scheduler) run() error {
	defer cpu.Claim().Release()
	defer s.Stop() // a callback may end this goroutine with runtime.Goexit
	replan := s.replan.Load
	for {
		wakeAt, stopped := s.fireDue()
		switch {
		case stopped:
			return nil
		case wakeAt == never:
			s.sleeper.Park(clock.Never, replan)
		default:
			s.sleeper.Until(s.origin+min(wakeAt, never-max(s.origin, 0)), replan) // on a fake clock, origin is negative
		}
	}
}

func (s *Scheduler) fireDue() (wakeAt time.Duration, stopped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wakeAt = 0
	s.replan.Store(false)
	s.wheel.advance(s.Now(), s.call)
	s.wakeAt = s.wheel.table.nextDue()
	return s.wakeAt, s.stopped
}

func (s *Scheduler) call(e entry) {
	s.calling = ID{e.serial, e.index}
	callback, self := s.wheel.values[e.index], s.wheel.Timer(s.calling)
	s.mu.Unlock()
	defer s.mu.Lock()
	callback(self)
}

// wakeBy needs the mutex.
func (s *Scheduler) wakeBy(due time.Duration) {
	if due < s.wakeAt {
		s.wakeAt = due
		s.replan.Store(true)
		s.sleeper.Unpark()
	}
}

func (s *Scheduler) start(d, period time.Duration, callback func(Timer)) Timer {
	if callback == nil {
		panic("timer: a scheduler's callback is nil; pass a function")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return Timer{}
	}
	due := later(s.Now(), d) // read under the mutex, so never before the wheel's time
	timer := s.wheel.start(due, period, callback)
	s.wakeBy(min(due, s.wheel.table.nextTrim()))
	return timer
}

func (s *Scheduler) reset(id ID, d time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.Now()
	if !s.wheel.table.reset(id, now, d) {
		return false
	}
	s.wakeBy(later(now, d))
	return true
}
