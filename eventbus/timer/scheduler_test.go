package timer

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
	"go.uber.org/goleak"

	"github.com/framerail/framerail/eventbus"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newScheduler(t *testing.T) *Scheduler {
	t.Helper()
	s := NewScheduler()
	t.Cleanup(func() { s.Close() })
	return s
}

func waitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Microsecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func (s *Scheduler) plannedWake() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wakeAt
}

func TestSchedulerSleepsUntilTheFirstTimerAndWakesForAnEarlierOne(t *testing.T) {
	s := newScheduler(t)
	waitUntil(t, "an idle scheduler sleeps for ever", func() bool { return s.plannedWake() == never })
	var calls atomic.Int32
	far := s.After(time.Hour, func(Timer) { calls.Inc() })
	waitUntil(t, "it sleeps until the timer is near", func() bool { return s.plannedWake() >= time.Minute && !s.replan.Load() })
	s.After(time.Millisecond, func(Timer) { calls.Inc() })
	waitUntil(t, "the earlier timer fires", func() bool { return calls.Load() == 1 })
	far.Reset(0)
	waitUntil(t, "the reset timer fires", func() bool { return calls.Load() == 2 })
}

func TestSchedulerNeitherDriftsNorFiresEarly(t *testing.T) {
	const period, count = 300 * time.Microsecond, 40
	s := newScheduler(t)
	var dues []time.Duration
	timer := s.Every(period, func(self Timer) {
		due, _ := self.LastFired()
		if s.Now() < due {
			t.Errorf("fired before %v", due)
		}
		if dues = append(dues, due); len(dues) == 5 {
			time.Sleep(10 * period)
		} else if len(dues) == count {
			self.Stop()
		}
	})
	waitUntil(t, "the timer stops itself", func() bool { return !timer.Running() })
	if len(dues) != count || dues[count-1]-dues[0] != (count-1)*period {
		t.Errorf("due times %v", dues)
	}
}

func TestCallbackMayResetAddAndStop(t *testing.T) {
	s := newScheduler(t)
	calls, done := 0, make(chan struct{})
	s.After(0, func(self Timer) {
		if calls++; self.Running() || calls < 3 && (!self.Reset(0) || !self.Running()) {
			t.Error("a one-shot cannot be reset from its callback")
		}
		if calls == 3 {
			s.After(0, func(Timer) { s.Stop(); close(done) })
		}
	})
	<-done
	if s.After(0, func(Timer) { t.Error("fired after Stop") }) != (Timer{}) {
		t.Error("a stopped scheduler gave out a timer")
	}
}

func TestSchedulerRefusesAPeriodItCannotKeep(t *testing.T) {
	s := newScheduler(t)
	timer := s.Every(time.Hour, func(Timer) {})
	for _, misuse := range []func(){func() { s.Every(999, func(Timer) {}) }, func() { timer.Reset(999) }} {
		if got := panicOf(misuse); !strings.Contains(got, "below 1µs") {
			t.Errorf("the panic is %q", got)
		}
	}
	if !timer.Stop() {
		t.Error("the refusal ended the timer")
	}
}

func TestIdleSchedulerGivesBackABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewScheduler()
		defer s.Close()
		synctest.Wait()
		timers := make([]Timer, 10_000)
		for i := range timers {
			timers[i] = s.After(time.Hour, func(Timer) {})
		}
		for _, timer := range timers {
			timer.Stop()
		}
		time.Sleep(4 * trimWindow)
		s.mu.Lock()
		defer s.mu.Unlock()
		if slots := cap(s.wheel.table.slots); slots != 0 || s.wakeAt != never {
			t.Errorf("it holds %d slots, and wakes at %v", slots, s.wakeAt)
		}
	})
}

func TestCloseWaitsForTheCallbackAndEndsEveryTimer(t *testing.T) {
	s := newScheduler(t)
	far := s.After(time.Hour, func(Timer) {})
	entered, finished := make(chan struct{}), false
	s.Every(shortestSchedulerPeriod, func(Timer) {
		close(entered) // a second call would panic
		for far.Running() {
			runtime.Gosched()
		}
		finished = true
	})
	<-entered
	if err := s.Close(); err != nil || !finished || s.Len() != 0 || far.Reset(0) {
		t.Errorf("error %v, finished %v, %d timers", err, finished, s.Len())
	}
}

func TestGoexitInACallbackStopsTheScheduler(t *testing.T) {
	s := newScheduler(t)
	far := s.After(time.Hour, func(Timer) {})
	s.After(0, func(Timer) { runtime.Goexit() })
	waitUntil(t, "the other timer has ended", func() bool { return !far.Running() })
}

func TestEachTimerFiresOrIsStopped(t *testing.T) {
	const goroutines, each = 4, 2000
	s := newScheduler(t)
	var outcomes [goroutines * each]atomic.Int32
	var group sync.WaitGroup
	for g := range goroutines {
		group.Go(func() {
			var previous Timer
			for i := g * each; i < (g+1)*each; i++ {
				timer := s.After(rand.N(50*time.Microsecond), func(Timer) { outcomes[i].Inc() })
				if i%2 == 0 && previous.Stop() {
					outcomes[i-1].Inc()
				}
				previous = timer
			}
		})
	}
	group.Wait()
	waitUntil(t, "no timer runs", func() bool { return s.Len() == 0 })
	s.Close()
	for i := range outcomes {
		if n := outcomes[i].Load(); n != 1 {
			t.Fatalf("timer %d had %d outcomes", i, n)
		}
	}
}

type postFunc func(string) error

func (f postFunc) Post(event string) error { return f(event) }

func TestPostsOutlastAFullInbox(t *testing.T) {
	const period = 200 * time.Microsecond
	s := newScheduler(t)
	var open atomic.Bool
	var refusals atomic.Int32
	posted := map[string]int{}
	to := postFunc(func(event string) error {
		if !open.Load() {
			refusals.Inc()
			return eventbus.ErrFull
		}
		posted[event]++
		return nil
	})
	PostAfter(s, 0, to, "once")
	firings, ticks := 0, newDelivery(s, to, "tick")
	repeat := s.Every(period, func(self Timer) { firings++; ticks.fire(self) })
	waitUntil(t, "many posts are refused", func() bool { return refusals.Load() > 10 })
	repeat.Stop()
	open.Store(true)
	waitUntil(t, "no retry is pending", func() bool { return s.plannedWake() == never })
	s.Close()
	if posted["once"] != 1 || posted["tick"] != firings {
		t.Errorf("posted %v for %d firings", posted, firings)
	}
}

func TestFailedPostStopsTheTimer(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	s := newScheduler(t)
	for _, err := range []error{eventbus.ErrClosed, errors.New("unplugged")} {
		timer := PostEvery(s, time.Millisecond, postFunc(func(string) error { return err }), "tick")
		waitUntil(t, "the timer stops", func() bool { return !timer.Running() })
	}
	s.Close()
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "unplugged") {
		t.Errorf("logged %q", got)
	}
}
