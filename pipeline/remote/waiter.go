package remote

// Invariants:
//   - One goroutine at a time waits. Any may wake it.
//   - While a wait sleeps in the Go scheduler, the alarm is set for no later than
//     that sleep must end. It may ring sooner, or when nobody waits.

import (
	"context"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

// The runtime's timers can be a millisecond late, so a wait sleeps in the kernel for its last stretch.
const lastStretch = 1500 * time.Microsecond

// waiter is where a frame waits for a unit's reply.
type waiter struct {
	parker *park.Parker
	done   func() bool
	closed atomic.Bool
	// Setting a timer wakes the network poller, which costs a tenth of a round trip.
	// So the alarm is left running after a reply, and serves the frames that follow.
	alarm *time.Timer
	armed atomic.Bool
}

func newWaiter(done func() bool) *waiter { return &waiter{parker: park.NewParker(), done: done} }

// endWith has waits end when ctx does, and returns what frees the waiter.
func (w *waiter) endWith(ctx context.Context) (free func() error) {
	w.alarm = time.AfterFunc(time.Hour, func() {
		w.armed.Store(false)
		w.parker.Unpark()
	})
	stop := context.AfterFunc(ctx, func() {
		w.closed.Store(true)
		w.parker.Unpark()
	})
	return func() error {
		stop()
		w.alarm.Stop()
		return nil
	}
}

func (w *waiter) over() bool       { return w.done() || w.closed.Load() }
func (w *waiter) overOrRung() bool { return w.over() || !w.armed.Load() }

// wait returns false if the deadline came first. No deadline may be earlier than the last.
func (w *waiter) wait(deadline time.Duration) bool {
	for !w.over() {
		switch left := deadline - clock.Now(); {
		case left <= 0:
			return false
		case left <= lastStretch:
			w.parker.Park(deadline, w.over)
		default:
			if !w.armed.Swap(true) {
				w.alarm.Reset(left - lastStretch)
			}
			w.parker.ParkGoroutine(clock.Never, w.overOrRung)
		}
	}
	return true
}
