package park

import (
	"runtime"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

const (
	// The runtime preempts a goroutine that has not passed through its scheduler
	// for 10 ms, and system calls do not count. Yielding in idle time keeps that
	// out of the work that follows a sleep.
	yieldEvery = 5 * time.Millisecond
	yieldRoom  = 300 * time.Microsecond

	// A long sleep ends this far before the deadline, and a short one follows.
	// The yield goes between them, and short sleeps overshoot less.
	approach = 700 * time.Microsecond

	// A CPU that has idled for milliseconds runs the next work a quarter slower. It
	// keeps its speed through naps as short as the approach, for this long.
	warmUp = 3 * time.Millisecond

	// The runtime takes back the P of a thread that stays this long in the kernel,
	// and then polls for a millisecond after it returns. So the longest sleeps
	// go through its own timers, and allow for those being late.
	longSleep     = 9 * time.Millisecond
	timerApproach = 3 * time.Millisecond

	minMargin = 10 * time.Microsecond

	// MaxMargin is the most that a Sleeper with a futex spins for.
	MaxMargin = 150 * time.Microsecond
)

// Sleeper meets deadlines to within a microsecond: it sleeps until a margin
// before the deadline, and spins through the rest. The margin follows how late
// the OS wakes it. It works best on a thread taken with cpu.Claim.
type Sleeper struct {
	*Parker
	// Warm has the CPU at full speed by the deadline, for a few more wake-ups.
	Warm bool

	margin    time.Duration
	lastYield time.Duration
}

// NewSleeper returns a Sleeper for one goroutine.
func NewSleeper() *Sleeper {
	return &Sleeper{Parker: NewParker(), margin: 60 * time.Microsecond}
}

// Until returns true at the deadline, or false as soon as interrupted reports
// true. Whoever makes it true must then call Unpark.
func (s *Sleeper) Until(deadline time.Duration, interrupted func() bool) bool {
	s.Approach(deadline, interrupted)
	for !interrupted() {
		if clock.Now() >= deadline {
			return true
		}
		Relax()
	}
	return false
}

// Approach is the sleeping part of Until. It returns shortly before the
// deadline, or as soon as interrupted reports true.
func (s *Sleeper) Approach(deadline time.Duration, interrupted func() bool) {
	if !s.MaySpin() {
		s.sleep(s.ParkGoroutine, deadline, interrupted)
		return
	}
	now := clock.Now()
	margin := min(s.margin, maxMargin(deadline-now))
	switch {
	case deadline-now > longSleep:
		now = s.sleep(s.ParkGoroutine, deadline-timerApproach, interrupted)
		s.lastYield = now
	case s.Warm:
		now = s.sleep(s.Park, deadline-warmUp, interrupted)
	case deadline-now > 3*approach+margin:
		now = s.sleep(s.Park, deadline-approach-margin, interrupted)
	}
	for haveFutex && s.Warm && deadline-margin-now > approach+approach/2 && !interrupted() {
		now = s.sleep(s.Park, min(now+approach, deadline-margin-approach), interrupted)
	}
	if deadline-s.lastYield > yieldEvery && deadline-now > yieldRoom && !interrupted() {
		runtime.Gosched()
		now = clock.Now()
		s.lastYield = now
	}
	if wake := deadline - margin; wake-now > minMargin {
		if overshoot := s.sleep(s.Park, wake, interrupted) - wake; overshoot >= 0 {
			s.learn(margin, overshoot)
		}
	}
}

// Doze sleeps until the deadline or a little after, with no spinning and the fewest
// wake-ups. It returns early as soon as interrupted reports true.
func (s *Sleeper) Doze(deadline time.Duration, interrupted func() bool) {
	now := clock.Now()
	switch {
	case deadline == clock.Never:
	case deadline-now > longSleep:
		s.lastYield = s.sleep(s.ParkGoroutine, deadline-timerApproach, interrupted)
	case deadline-s.lastYield > yieldEvery && deadline > now:
		runtime.Gosched()
		s.lastYield = now
	}
	s.sleep(s.Park, deadline, interrupted)
}

// sleep returns the time at which it woke.
func (s *Sleeper) sleep(park func(time.Duration, func() bool), until time.Duration, interrupted func() bool) time.Duration {
	for {
		now := clock.Now()
		if now >= until || interrupted() {
			return now
		}
		park(until, interrupted)
	}
}

// learn moves the margin up fast and down slowly, so that it settles where
// about one wake-up in 500 is late.
func (s *Sleeper) learn(margin, overshoot time.Duration) {
	if overshoot > margin {
		s.margin = max(s.margin, margin+margin/2)
	} else {
		s.margin = max(minMargin, s.margin-s.margin/1024)
	}
}

// maxMargin bounds the share of a wait that is spent spinning.
func maxMargin(wait time.Duration) time.Duration {
	if !haveFutex {
		return min(wait/2, 2*time.Millisecond)
	}
	return min(max(wait/16, 40*time.Microsecond), MaxMargin)
}
