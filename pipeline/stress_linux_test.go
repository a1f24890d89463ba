package pipeline_test

import (
	"os"
	"runtime"
	"testing"
	"time"
)

func countIn(t *testing.T, dir string) int {
	entries, err := os.ReadDir(dir)
	must(t, err)
	return len(entries)
}

func TestStressStartsAndStopsLeaveNothing(t *testing.T) {
	rounds := sized(48, 10_000)
	state := settledProcessState(t)
	goroutines, threads, heap := runtime.NumGoroutine(), countIn(t, "/proc/self/task"), liveHeap()
	start := time.Now()
	for round := range rounds {
		must(t, live(t.Context(), round))
	}
	took := time.Since(start)
	eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= goroutines })
	eventually(t, "the process to be restored to "+state, func() bool { return processState(t) == state })
	// The runtime keeps idle threads for reuse: as many as were ever needed at once.
	const idleThreads = 24
	moreThreads, moreHeap := countIn(t, "/proc/self/task")-threads, liveHeap()-heap
	if moreThreads > idleThreads || moreHeap > 2<<20 {
		t.Errorf("%d more threads and %d more bytes", moreThreads, moreHeap)
	}
	t.Logf("%d lives in %v; %d more threads, %d more bytes; %s", rounds, took, moreThreads, moreHeap, state)
}
