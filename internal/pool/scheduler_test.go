package pool

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/clock"
)

func TestWorkersFollowTheCPULimitWhileFramesRun(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("there is no CPU to take away")
	}
	var r countingRunner
	p := newTestPool(t, 2, make([]Task, 10), &r)
	s, all := p.sched, p.sched.machine.Usable
	var frames atomic.Int64
	var stop atomic.Bool
	var leading errgroup.Group
	leading.Go(func() error {
		p.Lead(Turn{Period: ms}, func(now time.Duration) (Turn, bool) {
			p.RunFrame()
			frames.Inc()
			return Turn{now + ms/10, ms}, !stop.Load()
		})
		return nil
	})
	for _, usable := range []int{1, all, 1, all} {
		s.staff.Lock()
		s.machine.Usable = usable
		s.adjust()
		s.staff.Unlock()
		if _, room := p.Placement(); room != min(usable, 2) || s.size.Load() != int32(min(usable, 3)) {
			t.Errorf("with %d CPUs there are %d workers, and room for %d", usable, s.size.Load(), room)
		}
		for goal := frames.Load() + 5; frames.Load() < goal; { // a lost frame hangs the test
			time.Sleep(ms)
		}
	}
	stop.Store(true)
	if _ = leading.Wait(); r.ran.Load() != 10*frames.Load() {
		t.Errorf("%d tasks ran in %d frames", r.ran.Load(), frames.Load())
	}
}

func TestAShortLightRunStartsNoWorker(t *testing.T) {
	var r countingRunner
	p := New(Config{Tasks: make([]Task, 3), Runner: &r, Threads: runtime.GOMAXPROCS(0)})
	defer p.Close()
	teach(p, 20, 2*time.Microsecond, 2*time.Microsecond, 2*time.Microsecond)
	if p.Young() && p.tuner.parallel || p.sched.started.Load() {
		t.Error("it shares its frames")
	}
}

func TestOneCallReachesEachHelperOnceEvenIfTheyLeaveAtOnce(t *testing.T) {
	for _, threads := range []int{2, 3, 7, 64, 150} {
		synctest.Test(t, func(t *testing.T) {
			p := New(Config{Threads: threads, Eager: true})
			defer p.Close()
			visits := make([]atomic.Int32, threads)
			for _, helper := range p.threads[1:] {
				visit := helper.visit
				helper.visit = func() {
					if visits[helper.ID].Inc() == 1 {
						visit()
					}
				}
			}
			p.Rest(clock.Never)
			p.callUpTo(threads)
			synctest.Wait()
			for id := 1; id < threads; id++ {
				if n := visits[id].Load(); n != 1 {
					t.Errorf("thread %d of %d was called %d times", id, threads, n)
				}
			}
		})
	}
}
