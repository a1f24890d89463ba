package peers

import (
	"container/heap"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus/timer"
)

const (
	timersPending = 1_000_000
	timersStep    = time.Millisecond

	// Simulated timers fall due over this time. Wall-clock ones fall due faster
	// than anyone can fire them, so that none of the time measured is a wait.
	timersSimulatedSpread = 10 * time.Second
	timersWallSpread      = 10 * time.Millisecond
)

// timersContestant has a loop of its own for each step, so that no indirect call is timed.
type timersContestant[Handle any] struct {
	schedule func(delays []time.Duration, handles []Handle)
	cancel   func(handles []Handle)
	fire     func(delays []time.Duration) (fired int, took time.Duration)
}

func (c timersContestant[Handle]) replace(delays []time.Duration, handles []Handle) {
	const atOnce = 16
	for i := 0; i < len(handles); i += atOnce {
		c.cancel(handles[i : i+atOnce])
		c.schedule(delays[i:i+atOnce], handles[i:i+atOnce])
	}
}

func timersDelays(from, spread time.Duration) []time.Duration {
	random := rand.New(rand.NewPCG(1, 2))
	delays := make([]time.Duration, timersPending)
	for i := range delays {
		delays[i] = from + time.Duration(random.Int64N(int64(spread)))
	}
	return delays
}

func timersTime(step func()) time.Duration {
	runtime.GC()
	start := time.Now()
	step()
	return time.Since(start)
}

// timersRun schedules a million timers, replaces each by a new one (which brings out
// any work that cancelling puts off), cancels them, and then fires a million.
// Replacing and cancelling go in random order. The first scheduling, which has to get
// memory, counts apart.
func timersRun[Handle any](b *testing.B, spread time.Duration, c timersContestant[Handle]) {
	far, near, handles := timersDelays(time.Minute, time.Minute), timersDelays(0, spread), make([]Handle, timersPending)
	first := timersTime(func() { c.schedule(far, handles) })
	c.cancel(handles)
	var schedule, replace, cancel, fire time.Duration
	for b.Loop() {
		schedule += timersTime(func() { c.schedule(far, handles) })
		rand.Shuffle(len(handles), func(i, j int) { handles[i], handles[j] = handles[j], handles[i] })
		replace += timersTime(func() { c.replace(far, handles) })
		rand.Shuffle(len(handles), func(i, j int) { handles[i], handles[j] = handles[j], handles[i] })
		cancel += timersTime(func() { c.cancel(handles) })
		fired, took := c.fire(near)
		if fire += took; fired != timersPending {
			b.Fatalf("%d timers fired, want %d", fired, timersPending)
		}
	}
	count := float64(b.N) * timersPending
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(first)/timersPending, "first-schedule-ns")
	b.ReportMetric(float64(schedule)/count, "schedule-ns")
	b.ReportMetric(float64(replace)/count, "replace-ns")
	b.ReportMetric(float64(cancel)/count, "cancel-ns")
	b.ReportMetric(float64(fire)/count, "fire-ns")
}

func BenchmarkTimers(b *testing.B) {
	b.Run("framerail", timersWheel)
	b.Run("framerail-scheduler", timersScheduler)
	b.Run("afterfunc", timersAfterFunc)
	b.Run("heap", timersOnHeap)
}

func timersStopAll(handles []timer.Timer) {
	for _, handle := range handles {
		handle.Stop()
	}
}

func timersWheel(b *testing.B) {
	wheel, now := timer.NewWheel[int](timersStep), time.Duration(0)
	timersRun(b, timersSimulatedSpread, timersContestant[timer.Timer]{
		schedule: func(delays []time.Duration, handles []timer.Timer) {
			for i, d := range delays {
				handles[i] = wheel.After(d, i)
			}
		},
		cancel: timersStopAll,
		fire: func(delays []time.Duration) (fired int, took time.Duration) {
			for i, d := range delays {
				wheel.After(d, i)
			}
			took = timersTime(func() {
				for wheel.Len() > 0 {
					now += timersStep
					wheel.Advance(now, func(time.Duration, int) { fired++ })
				}
			})
			return fired, took
		},
	})
}

// timersFireByWallClock measures from the first due time to the last callback.
func timersFireByWallClock[Callback any](wrap func(func()) Callback, after func(time.Duration, Callback)) func([]time.Duration) (int, time.Duration) {
	return func(delays []time.Duration) (int, time.Duration) {
		const lead = 600 * time.Millisecond // enough to schedule them all
		var fired atomic.Int64
		done := make(chan time.Time, 1)
		callback := wrap(func() {
			if fired.Inc() == int64(len(delays)) {
				done <- time.Now()
			}
		})
		start := time.Now().Add(lead)
		for _, d := range delays {
			after(time.Until(start)+d, callback)
		}
		took := (<-done).Sub(start)
		return int(fired.Load()), took
	}
}

func timersScheduler(b *testing.B) {
	s := timer.NewScheduler()
	defer s.Close()
	timersRun(b, timersWallSpread, timersContestant[timer.Timer]{
		schedule: func(delays []time.Duration, handles []timer.Timer) {
			for i, d := range delays {
				handles[i] = s.After(d, func(timer.Timer) {})
			}
		},
		cancel: timersStopAll,
		fire: timersFireByWallClock(
			func(f func()) func(timer.Timer) { return func(timer.Timer) { f() } },
			func(d time.Duration, f func(timer.Timer)) { s.After(d, f) }),
	})
}

func timersAfterFunc(b *testing.B) {
	timersRun(b, timersWallSpread, timersContestant[*time.Timer]{
		schedule: func(delays []time.Duration, handles []*time.Timer) {
			for i, d := range delays {
				handles[i] = time.AfterFunc(d, func() {})
			}
		},
		cancel: func(handles []*time.Timer) {
			for _, handle := range handles {
				handle.Stop()
			}
		},
		fire: timersFireByWallClock(func(f func()) func() { return f }, func(d time.Duration, f func()) { time.AfterFunc(d, f) }),
	})
}

type timersHeapItem struct {
	due          time.Duration
	value, index int
}

type timersHeap []*timersHeapItem

func (h timersHeap) Len() int           { return len(h) }
func (h timersHeap) Less(i, j int) bool { return h[i].due < h[j].due }

func (h timersHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timersHeap) Push(x any) {
	item := x.(*timersHeapItem)
	item.index = len(*h)
	*h = append(*h, item)
}

func (h *timersHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// timersOnHeap keeps spare items, and so never allocates one.
func timersOnHeap(b *testing.B) {
	var pending timersHeap
	items, spare := make([]timersHeapItem, timersPending), make([]*timersHeapItem, 0, timersPending)
	used := 0
	schedule := func(delays []time.Duration, handles []*timersHeapItem) {
		for i, d := range delays {
			if len(pending) == 0 { // start again in memory order, which is fastest
				used, spare = 0, spare[:0]
			}
			if n := len(spare) - 1; n >= 0 {
				handles[i], spare = spare[n], spare[:n]
			} else {
				handles[i], used = &items[used], used+1
			}
			*handles[i] = timersHeapItem{due: d, value: i}
			heap.Push(&pending, handles[i])
		}
	}
	timersRun(b, timersSimulatedSpread, timersContestant[*timersHeapItem]{
		schedule: schedule,
		cancel: func(handles []*timersHeapItem) {
			for _, item := range handles {
				heap.Remove(&pending, item.index)
				spare = append(spare, item)
			}
		},
		fire: func(delays []time.Duration) (fired int, took time.Duration) {
			schedule(delays, make([]*timersHeapItem, len(delays)))
			took = timersTime(func() {
				for now := timersStep; len(pending) > 0; now += timersStep {
					for ; len(pending) > 0 && pending[0].due <= now; fired++ {
						heap.Pop(&pending)
					}
				}
			})
			return fired, took
		},
	})
}
