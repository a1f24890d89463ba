//go:build unix

package peers

import (
	"sync"
	"testing"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"
	"golang.org/x/sync/errgroup"
)

type schedTask = func() error

// schedExecutor starts a Go peer with some threads, until the benchmark ends. The
// result runs tasks and waits for them.
type schedExecutor func(b *testing.B, threads int) (runAll func([]schedTask))

var schedGoPeers = []struct {
	name  string
	start schedExecutor
}{
	{"serial", schedSerial},
	{"errgroup", schedErrgroup},
	{"channels", schedChannels},
	{"ants", schedAnts},
	{"pond", schedPond},
}

func schedSerial(*testing.B, int) func([]schedTask) {
	return func(tasks []schedTask) {
		for _, task := range tasks {
			_ = task()
		}
	}
}

func schedErrgroup(*testing.B, int) func([]schedTask) {
	var group errgroup.Group
	return func(tasks []schedTask) {
		for _, task := range tasks {
			group.Go(task)
		}
		_ = group.Wait()
	}
}

func schedChannels(b *testing.B, threads int) func([]schedTask) {
	queue := make(chan schedTask, 64)
	var running sync.WaitGroup
	for range threads {
		go func() {
			for task := range queue {
				_ = task()
				running.Done()
			}
		}()
	}
	b.Cleanup(func() { close(queue) })
	return func(tasks []schedTask) {
		running.Add(len(tasks))
		for _, task := range tasks {
			queue <- task
		}
		running.Wait()
	}
}

func schedAnts(b *testing.B, _ int) func([]schedTask) {
	var running sync.WaitGroup
	// Room for a whole layer, so that submitting never blocks.
	pool, err := ants.NewPoolWithFuncGeneric(64, func(task schedTask) {
		_ = task()
		running.Done()
	}, ants.WithPreAlloc(true))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(pool.Release)
	return func(tasks []schedTask) {
		running.Add(len(tasks))
		for _, task := range tasks {
			if err := pool.Invoke(task); err != nil {
				b.Fatal(err)
			}
		}
		running.Wait()
	}
}

func schedPond(b *testing.B, threads int) func([]schedTask) {
	pool := pond.NewPool(threads)
	b.Cleanup(pool.StopAndWait)
	return func(tasks []schedTask) { _ = pool.NewGroup().SubmitErr(tasks...).Wait() }
}
