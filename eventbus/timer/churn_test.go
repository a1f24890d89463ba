package timer

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// Unlike the model of wheel_test.go, this one is quick enough for thousands of timers. Their number
// swells and shrinks, and every handle ever made stays in use.
func TestHandlesOfAnyAgeThroughChurn(t *testing.T) {
	for seed := range scaled[uint64](4, 1) {
		random, w, now := rand.New(rand.NewPCG(seed, 4)), NewWheel[int](0), time.Duration(0)
		var handles []Timer
		dues := map[int]time.Duration{} // of the running timers
		act := func(starts bool) {
			d, i := time.Duration(random.Int64N(1<<random.IntN(12)))*100*time.Millisecond, random.IntN(len(handles)+1)
			_, isRunning := dues[i]
			switch {
			case starts || i == len(handles):
				dues[len(handles)], handles = now+d, append(handles, w.After(d, len(handles)))
			case random.IntN(2) == 0:
				if delete(dues, i); handles[i].Stop() != isRunning {
					t.Fatalf("seed %d: Stop of timer %d returned %v", seed, i, !isRunning)
				}
			case handles[i].Reset(d) != isRunning:
				t.Fatalf("seed %d: Reset of timer %d returned %v", seed, i, !isRunning)
			case isRunning:
				dues[i] = now + d
			}
		}
		for range 300 {
			if random.IntN(40) == 0 || len(w.table.kept) == len(w.table.slots) && random.IntN(8) == 0 {
				for range 1 << (6 + random.IntN(8)) {
					act(true)
				}
			}
			for range random.IntN(100) {
				act(random.IntN(8) == 0)
			}
			now += time.Duration(random.Int64N(int64(3 * time.Second)))
			var want []int
			for i, due := range dues {
				if due <= now {
					want = append(want, i)
				}
			}
			slices.SortFunc(want, func(a, b int) int { return cmp.Or(cmp.Compare(dues[a], dues[b]), a-b) })
			w.Advance(now, func(due time.Duration, i int) {
				if len(want) == 0 || i != want[0] || due != dues[i] {
					t.Fatalf("seed %d: timer %d fired out of turn, for %v", seed, i, due)
				}
				want = want[1:]
				if delete(dues, i); random.IntN(4) == 0 {
					act(true)
				}
			})
			if len(want) > 0 || w.Len() != len(dues) {
				t.Fatalf("seed %d: %d have not fired, and %d of %d run", seed, len(want), w.Len(), len(dues))
			}
		}
	}
}
