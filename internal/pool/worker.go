package pool

// An idle worker sleeps until the first of three things:
//   - It is handed a helper's role, or is told to look at the queue.
//   - An appointment: the next frame of a punctual pool that it has just worked for. It wakes
//     early and spins, so the frame starts on time with its helpers there.
//   - If it is one of the two watchers, the next frame of any pool. The second wakes a little
//     after the first, so a frame starts even when another program has one worker's CPU.

import (
	"cmp"
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/park"
)

const (
	// The worker that led a pool's last frame may take the next this early, and call the helpers
	// while it waits. So the role moves only when that worker is not there.
	claimAhead = 4 * time.Microsecond

	// A frame that is due this soon after the last is not worth queueing, if nothing else waits.
	shortRest = 20 * time.Microsecond

	// The second watcher wakes this long after a frame is due. In a dense scheduler it would
	// mostly find the first at work, so there it leaves longer.
	standBy      = 10 * time.Microsecond
	denseStandBy = 400 * time.Microsecond

	// A dense scheduler's worker sleeps at least this long, so that one wake-up serves several frames.
	denseNap = 120 * time.Microsecond

	maxAppointments = 16

	// Frames with no deadline take turns this long.
	slice = time.Millisecond
)

// available is what an idle worker's mailbox holds.
var available = new(Thread)

// worker is a goroutine on a thread of its own.
type worker struct {
	sched   *scheduler
	seat    int
	sleeper *park.Sleeper
	roused  func() bool
	ended   chan struct{}
	thread  *cpu.Thread // under the placement's lock; nil until it runs, and after it ends
	stray   stray       // under the scheduler's staff lock

	_ park.Pad
	// mailbox is available while the worker is idle. Whoever changes that wakes it: to a role
	// for it to take, or to nil for it to look at the queue.
	mailbox   atomic.Pointer[Thread]
	alarm     atomic.Duration // when it wakes, as a watcher
	dismissed atomic.Bool

	_     park.Pad
	role  atomic.Pointer[Thread] // for the monitor
	since atomic.Duration        // when it took the role

	appointments []appointment // the earliest first
	_            park.Pad
}

// appointment is the next frame of a pool that a worker has just worked for.
type appointment struct {
	at          time.Duration
	leads, warm bool
}

// hire starts a worker for a seat, which calls placed once it is on its CPU.
func (s *scheduler) hire(seat int, placed func()) {
	w := &worker{sched: s, seat: seat, sleeper: park.NewSleeper(), ended: make(chan struct{})}
	w.appointments = make([]appointment, 0, maxAppointments+1)
	w.roused = func() bool { return w.mailbox.Load() != available }
	s.seats[seat].Store(w)
	go func() {
		defer close(w.ended)
		defer s.retire(w) // also when a task calls runtime.Goexit
		defer s.place.seat(w)()
		placed()
		w.serve()
	}()
}

// dismiss has a worker end as soon as it has no role.
func (s *scheduler) dismiss(w *worker) {
	w.dismissed.Store(true)
	s.place.unseat(w)
	w.hand(nil)
}

func (w *worker) serve() {
	s := w.sched
	for !w.dismissed.Load() {
		var j *job
		var t *Thread
		now, onTime := clock.Now(), false
		if s.offers(now) {
			s.lock()
			if j, onTime, t = s.take(w, now); j != nil && j.punctual {
				s.expected.Store(j.turn.Due + j.turn.Period)
			}
			s.unlock()
		}
		if j == nil && t == nil {
			t = w.idle(now)
		}
		if j != nil {
			s.cover(now)
			w.lead(j, onTime, now)
		} else if t != nil {
			w.assist(t)
		}
	}
}

func (w *worker) begin(t *Thread, now time.Duration) {
	w.since.Store(now)
	w.role.Store(t)
}

func (w *worker) assist(t *Thread) {
	now := clock.Now()
	w.sched.cover(now)
	w.begin(t, now)
	until := t.assist(w)
	w.role.Store(nil)
	if until != 0 && until != clock.Never {
		w.appoint(appointment{at: until, warm: true})
	}
}

// lead is thread 0 for a job's frame, and for those that follow at once.
func (w *worker) lead(j *job, onTime bool, now time.Duration) {
	s, p, turn := w.sched, j.pool, j.turn
	if now < s.monitor.spillEnd.Load() {
		p.blocks.Store(true)
		j.back <- true
		return
	}
	more, returned := true, false
	defer func() {
		if w.role.Store(nil); !returned || !more {
			j.back <- returned
			return
		}
		if turn.Period == 0 {
			p.Rest(clock.Never)
		} else if p.Rest(turn.Due); p.punctual() && !w.surplus() {
			w.appoint(appointment{turn.Due, true, p.leader.Sleeper.Warm})
		}
		s.submit(j, turn, w)
	}()
	w.begin(p.leader, now)
	update(&p.home, int32(w.seat))
	update(&p.urgent, onTime)
	p.usage.note(0, w)
	p.ready()
	for {
		for ; now < turn.Due; now = clock.Now() {
			park.Relax()
		}
		if turn, more = j.frames(now); !more {
			break
		}
		if now = clock.Now(); turn.Due > now+shortRest || turn.Period == 0 || s.offers(now) || w.dismissed.Load() {
			break
		}
		w.since.Store(now)
	}
	returned = true
}

// Wanted reports whether the worker that is thread 0 should leave frames that have no
// deadline for something else.
func (p *Pool) Wanted() bool {
	return p.sched.contested.Load() && p.sched.seats[p.home.Load()].Load().leaderWanted(p)
}

func (w *worker) leaderWanted(p *Pool) bool {
	s := w.sched
	if w.dismissed.Load() || w.role.Load() != p.leader {
		return true // the seat has another worker by now
	}
	if s.watched() {
		return false
	}
	now := clock.Now()
	return s.next.Load() <= now || s.urgent.Load() || s.backlog.Load() > 0 && now-w.since.Load() >= slice
}

// wantedElsewhere reports whether a helper should leave its pool: frames come before help
// with frames that are no more urgent.
func (w *worker) wantedElsewhere(urgent bool) bool {
	s := w.sched
	if w.dismissed.Load() {
		return true
	}
	if s.watched() {
		return false
	}
	next := s.next.Load()
	return !urgent && (s.urgent.Load() || s.backlog.Load() > 0) || next != clock.Never && next <= clock.Now()
}

// appoint adds an appointment, and drops those that have been kept.
func (w *worker) appoint(next appointment) {
	w.dropAppointments(clock.Now() + claimAhead)
	i, found := slices.BinarySearchFunc(w.appointments, next, func(a, b appointment) int { return cmp.Compare(a.at, b.at) })
	if !found {
		w.appointments = slices.Insert(w.appointments, i, next)
		w.appointments = w.appointments[:min(len(w.appointments), maxAppointments)]
	} else if next.leads {
		w.appointments[i] = next
	}
}

func (w *worker) dropAppointments(until time.Duration) {
	w.appointments = slices.DeleteFunc(w.appointments, func(a appointment) bool { return a.at <= until })
}

// surplus reports whether w is one of more workers than there are CPUs. It only helps, since
// by waking for frames it would take the CPU of a worker that is running them.
func (w *worker) surplus() bool { return w.seat >= int(w.sched.place.most.Load()) }

// hand gives an idle worker a role, or with nil has it look at the queue. It reports
// false if the worker was not idle.
func (w *worker) hand(t *Thread) bool {
	if w.mailbox.Load() != available || !w.mailbox.CompareAndSwap(available, t) {
		return false
	}
	w.sleeper.Unpark()
	return true
}

// idle waits until there may be something to do, and returns the role that w was handed, if any.
func (w *worker) idle(now time.Duration) *Thread {
	s := w.sched
	w.alarm.Store(clock.Never)
	w.mailbox.Store(available)
	post := s.takePost(w)
	alarm := clock.Never
	if post >= 0 {
		alarm = s.alarm(post, now)
		w.alarm.Store(alarm)
	}
	w.dropAppointments(now - roomyPatience)
	switch {
	case w.dismissed.Load() || s.backlog.Load() > 0 || s.calling.Load() || post >= 0 && s.next.Load() <= now:
	case len(w.appointments) > 0 && w.appointments[0].at-park.MaxMargin <= alarm:
		w.keep(&w.appointments[0], post >= 0)
	default:
		w.sleeper.Doze(alarm, w.roused)
	}
	t := w.mailbox.Swap(nil)
	if post >= 0 {
		s.watchers[post].Store(nil)
	}
	if t == available {
		return nil
	}
	return t
}

// keep returns when w has been handed a role, or should take a frame, or has waited in vain.
func (w *worker) keep(a *appointment, watching bool) {
	w.sleeper.Warm = a.warm
	w.sleeper.Approach(a.at, w.roused)
	for ; !w.roused(); park.Relax() {
		now := clock.Now()
		if a.leads && now >= a.at-claimAhead {
			a.leads = false
			return
		}
		if watching && w.sched.next.Load() <= now || now > a.at+roomyPatience {
			return
		}
	}
}

// takePost makes w a watcher, and returns which, or -1 if it is not needed.
func (s *scheduler) takePost(w *worker) int {
	for post := range s.watchers {
		if s.watchers[post].Load() == nil && !w.surplus() && s.watchers[post].CompareAndSwap(nil, w) {
			return post
		}
	}
	return -1
}

func (s *scheduler) watched() bool { return s.watchers[0].Load() != nil || s.watchers[1].Load() != nil }

// alarm returns when a watcher wakes.
func (s *scheduler) alarm(post int, now time.Duration) time.Duration {
	next := s.next.Load()
	if expected := s.expected.Load(); expected > now {
		next = min(next, expected) // which saves waking it to say so
	}
	if next == clock.Never {
		return next
	}
	if s.dense() {
		next = max(next, now+denseNap)
	}
	return next + time.Duration(post)*s.standBy()
}

func (s *scheduler) standBy() time.Duration {
	if s.dense() {
		return denseStandBy
	}
	return standBy
}

// alert tells the watchers of a frame, if they would sleep past it. With alone, the
// caller is not a worker that is about to become one.
func (s *scheduler) alert(due time.Duration, alone bool) {
	watched := false
	for post := range s.watchers {
		if w := s.watchers[post].Load(); w != nil {
			watched = true
			if w.alarm.Load() > due+denseNap+time.Duration(post)*s.standBy() {
				w.hand(nil)
			}
		}
	}
	if !watched && alone {
		s.rouse()
	}
}

// cover is for a worker that is about to be busy. It wakes another if frames
// would be left with nobody to watch for them, or are piling up.
func (s *scheduler) cover(now time.Duration) {
	next := s.next.Load()
	if next != clock.Never && !s.watched() || next < now-denseStandBy || s.backlog.Load() > 0 || s.calling.Load() {
		s.rouse()
	}
}

// rouse has one idle worker look at the queue.
func (s *scheduler) rouse() {
	for i := range s.size.Load() {
		if s.seats[i].Load().hand(nil) {
			return
		}
	}
}
