package pool

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

const (
	firstReview = 5 * time.Millisecond
	reviewEvery = 50 * time.Millisecond
	surveyEvery = time.Second

	// With nothing to do for this long, the monitor sleeps until there is.
	dozeAfter = 250 * time.Millisecond

	// A frame may wait for a held worker for an eighth of the shortest period, within these bounds.
	minHold, maxHold = 500 * time.Microsecond, 4 * time.Millisecond

	// A worker that is using its CPU is replaced only while there are few such strays, since more
	// threads do not cure an overload. After this long it is replaced anyway: its task may never end.
	endlessAfter = 250 * time.Millisecond

	// With this many more strays than workers, frames go for a while to their pools' own goroutines,
	// which need no thread while they block. So no outage can run the process out of threads.
	maxStrays = 12
	spillFor  = 250 * time.Millisecond
)

// exile times a pool's absence from the workers. Only a try shows whether it still blocks
// them, so it comes back after a while, and stays away longer each time that it soon does.
type exile struct {
	away          bool
	until, length time.Duration
}

func (e *exile) review(p *Pool, now time.Duration) {
	const shortest, longest = time.Second, time.Minute
	switch {
	case !e.away && p.blocks.Load():
		if e.length = min(4*e.length, longest); e.length == 0 || now-e.until > e.length {
			e.length = shortest
		}
		e.away, e.until = true, now+e.length
	case e.away && now >= e.until:
		e.away = false
		p.blocks.Store(false)
	}
}

// stray says how a worker was held when it was replaced.
type stray uint8

const (
	notStray stray = iota
	blockedStray
	busyStray
)

// monitor is the goroutine that watches the workers from outside, since one that is
// held or starved cannot act for itself.
type monitor struct {
	parker   atomic.Pointer[park.Parker]
	ended    chan struct{}
	stopped  atomic.Bool
	woken    atomic.Bool
	hold     atomic.Duration // see minHold; it is reset with each survey
	spillEnd atomic.Duration // see maxStrays
}

func (m *monitor) start(s *scheduler) {
	m.ended = make(chan struct{})
	m.hold.Store(maxHold)
	m.parker.Store(park.NewParker())
	go m.watch(s)
}

func (m *monitor) wake() {
	if parker := m.parker.Load(); parker != nil {
		m.woken.Store(true)
		parker.Unpark()
	}
}

func (m *monitor) stop() {
	if m.parker.Load() != nil {
		m.stopped.Store(true)
		m.wake()
		<-m.ended
	}
}

// expect notes the period of a frame that has been queued beside others.
func (m *monitor) expect(period time.Duration) {
	if hold := max(period/8, minHold); period != 0 && hold < m.hold.Load() {
		m.hold.Store(hold)
	}
}

func (m *monitor) watch(s *scheduler) {
	defer close(m.ended)
	parker, woken := m.parker.Load(), m.woken.Load
	now := clock.Now()
	reviewAt, reviewGap, surveyAt, activeAt, alarmedAt := now+firstReview, firstReview, now+surveyEvery, now, -clock.Never/2
	hold := maxHold
	for ; !m.stopped.Load(); now = clock.Now() {
		if now >= surveyAt {
			surveyAt, hold = now+surveyEvery, m.hold.Swap(maxHold)
			s.survey()
		}
		if now >= reviewAt {
			reviewGap = min(2*reviewGap, reviewEvery)
			reviewAt = now + reviewGap
			s.place.review(now)
		}
		wake := reviewAt
		if s.active(now) {
			activeAt = now
		}
		if s.contested.Load() {
			hold = min(hold, m.hold.Load())
			limit := hold
			if now-alarmedAt < dozeAfter {
				limit = minHold // what has held a worker once is likely to again
			}
			if s.relieve(now, limit) {
				alarmedAt, limit = now, minHold
			}
			wake = min(wake, now+limit)
		}
		if now-activeAt > dozeAfter {
			wake = now + dozeAfter
		}
		parker.ParkGoroutine(wake, woken)
		m.woken.Store(false)
	}
}

// active reports whether any worker has had a role lately, or is about to.
func (s *scheduler) active(now time.Duration) bool {
	for i := range s.size.Load() {
		if w := s.seats[i].Load(); w.role.Load() != nil || now-w.since.Load() < dozeAfter {
			return true
		}
	}
	return s.next.Load() < now+dozeAfter
}

// survey follows changes of the CPU limit.
func (s *scheduler) survey() {
	machine := s.place.load.Survey()
	s.staff.Lock()
	defer s.staff.Unlock()
	if s.machine = machine; s.members > 0 {
		s.adjust()
	}
}

// relieve replaces the workers that have been held for longer than limit while
// something waited, and reports whether there were any.
func (s *scheduler) relieve(now, limit time.Duration) (replaced bool) {
	overdue := s.next.Load() < now-limit
	if !overdue && s.backlog.Load() == 0 && !s.calling.Load() || s.watched() {
		return false
	}
	s.staff.Lock()
	defer s.staff.Unlock()
	size := int(s.size.Load())
	for i := range size {
		w := s.seats[i].Load()
		t, held := w.role.Load(), now-w.since.Load()
		if t == nil || held < limit {
			continue
		}
		waits := t.Sleeper.Asleep() // for another thread of its pool, which is no fault of the pool's
		switch {
		case !waits && s.place.blocked(w) && w.role.Load() == t:
			t.pool.blocks.Store(true)
			s.replace(w, blockedStray)
			replaced = true
		case overdue && s.busyStrays < size || held >= endlessAfter && (overdue || s.backlog.Load() > 0):
			s.replace(w, busyStray)
			replaced = true
		}
	}
	return replaced
}

// replace unpins a worker, which goes on with its role, and gives its seat to a new one.
func (s *scheduler) replace(w *worker, how stray) {
	w.stray = how
	s.countStray(how, 1)
	s.dismiss(w)
	s.hire(w.seat, func() {})
	if how == busyStray {
		s.adjust()
	}
}

func (s *scheduler) countStray(how stray, sign int) {
	if s.strays += sign; how == busyStray {
		s.busyStrays += sign
	}
	if sign > 0 && s.strays >= int(s.size.Load())+maxStrays {
		s.monitor.spillEnd.Store(clock.Now() + spillFor)
	}
}

func (s *scheduler) replaceAllIn(p *Pool) {
	s.staff.Lock()
	defer s.staff.Unlock()
	for i := range s.size.Load() {
		w := s.seats[i].Load()
		if t := w.role.Load(); t != nil && t.pool == p {
			s.replace(w, blockedStray)
		}
	}
}

// retire follows the end of a worker's goroutine.
func (s *scheduler) retire(w *worker) {
	s.staff.Lock()
	defer s.staff.Unlock()
	switch {
	case w.stray != notStray:
		s.countStray(w.stray, -1)
	case !w.dismissed.Swap(true): // a task called runtime.Goexit
		s.hire(w.seat, func() {})
	}
	s.rouse() // it may have queued a frame, and would have watched for it
}
