package park

import (
	"sync"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
)

// Two goroutines pass a turn back and forth, and sleep without a deadline in
// between. A lost wake-up hangs the test.
func TestNoWakeUpIsLost(t *testing.T) {
	const turns = 2000
	for _, sleep := range []func(*Parker, time.Duration, func() bool){(*Parker).Park, (*Parker).ParkGoroutine} {
		var turn atomic.Int64
		parkers := [2]*Parker{NewParker(), NewParker()}
		var players sync.WaitGroup
		for me := range 2 {
			players.Go(func() {
				mine := func() bool { return turn.Load()%2 == int64(me) }
				for range turns {
					for !mine() {
						sleep(parkers[me], clock.Never, mine)
					}
					turn.Inc()
					parkers[1-me].Unpark()
				}
			})
		}
		players.Wait()
		if got := turn.Load(); got != 2*turns {
			t.Errorf("%d turns were taken", got)
		}
	}
}

func TestSleeperIsNeverEarlyAndCanBeInterrupted(t *testing.T) {
	s := NewSleeper()
	var interrupted atomic.Bool
	for _, wait := range []time.Duration{-time.Second, 0, 5 * time.Microsecond, 300 * time.Microsecond, 6 * time.Millisecond} {
		if deadline := clock.Now() + wait; !s.Until(deadline, interrupted.Load) || clock.Now() < deadline {
			t.Errorf("a wait of %v ended early", wait)
		}
	}
	time.AfterFunc(time.Millisecond, func() {
		interrupted.Store(true)
		s.Unpark()
	})
	if s.Until(clock.Now()+time.Hour, interrupted.Load) {
		t.Error("an interrupted sleep claimed to reach its deadline")
	}
}
