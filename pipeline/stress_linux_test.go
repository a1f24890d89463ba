package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// endings are the ways in which a pipeline's life can go.
var endings = []func(context.Context, *engine) error{
	func(ctx context.Context, e *engine) error { return e.Run(ctx) },
	func(_ context.Context, e *engine) error { return errors.Join(e.Step(), e.Close()) },
	func(_ context.Context, e *engine) error { return e.Close() },
	func(ctx context.Context, e *engine) error {
		ctx, cancel := context.WithCancel(ctx)
		go cancel()
		return e.Run(ctx)
	},
	func(ctx context.Context, e *engine) error {
		var closer errgroup.Group
		e.Pause()
		e.ObserveRun(func(pipeline.Plan) error { closer.Go(e.Close); return nil }, func() {})
		return errors.Join(e.Run(ctx), closer.Wait())
	},
	failing(do(func() { panic("boom") }), stage.Main()),
	failing(do(runtime.Goexit), stage.Async(stage.Drop)),
	failing(do(func() {}), stage.After("nothing")),
}

func failing(s stage.Stage, where stage.Option) func(context.Context, *engine) error {
	return func(ctx context.Context, e *engine) error {
		e.Add("failing", s, where)
		if e.Run(ctx) == nil {
			return errors.New("the failure was not returned")
		}
		return nil
	}
}

// live builds, runs and ends a pipeline, in a way that changes with each round.
func live(ctx context.Context, round int) error {
	ending, variant := round%len(endings), round/len(endings)
	config := pipeline.Config{Rate: 5000, Frames: 3, Threads: variant % 5, Pin: pipeline.Pin(variant % 3), Pace: pipeline.Pace(variant % 4)}
	e := newEngine(config, 0)
	_ = pipeline.NewInbox[int](e.Pipeline, "start").Post(0) // OnEvent needs a first frame
	if err := endings[ending](ctx, e); err != nil {
		return fmt.Errorf("ending %d with %+v: %w", ending, config, err)
	}
	return nil
}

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
