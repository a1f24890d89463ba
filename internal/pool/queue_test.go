package pool

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

func TestTheHeapGivesJobsInOrderAfterRemovals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h jobHeap
	var kept []time.Duration
	jobs := make([]job, 500)
	for i := range jobs {
		jobs[i].turn.Due = time.Duration(random.IntN(200))
		h.add(&jobs[i], jobs[i].turn.Due)
	}
	for i := range jobs {
		if i%3 != 0 {
			kept = append(kept, jobs[i].turn.Due)
		} else if !h.remove(&jobs[i]) || h.remove(&jobs[i]) {
			t.Fatalf("job %d was not removed exactly once", i)
		}
	}
	var got []time.Duration
	for len(h) > 0 {
		got = append(got, h.take().turn.Due)
	}
	if slices.Sort(kept); !slices.Equal(got, kept) {
		t.Errorf("got %v", got)
	}
}

func TestFramesRunByDeadlineAndLateOnesLast(t *testing.T) {
	var q queue
	names := map[any]string{}
	add := func(name string, due, period, now time.Duration) {
		j := new(job)
		names[j] = name
		q.add(j, Turn{due, period}, now)
	}
	call := func(name string, class int) {
		helper := new(Thread)
		names[helper], q.calls[class] = name, append(q.calls[class], helper)
	}
	add("free", 0, 0, 80*ms)
	add("late when queued", 10*ms, 10*ms, 81*ms)
	add("late by now", 85*ms, 10*ms, 82*ms)
	add("slow", 90*ms, 1000*ms, 82*ms)
	add("fast", 99*ms, 2*ms, 82*ms)
	add("middling", 95*ms, 33*ms, 82*ms)
	add("not due", 101*ms, ms, 82*ms)
	call("help a late one", 1)
	call("help one on time", 0)
	var got []string
	for w := new(worker); ; {
		j, _, helper := q.take(w, 100*ms)
		if j == nil && helper == nil {
			break
		}
		got = append(got, names[j]+names[helper])
	}
	if want := []string{"fast", "middling", "slow", "help one on time", "free", "late when queued", "late by now", "help a late one"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLateFramesAreNotStarvedAndDoNotStarveOthers(t *testing.T) {
	var q queue
	for range 100 {
		q.add(new(job), Turn{}, 0)
	}
	late := 0
	for now := ms; now <= time.Second; now += ms {
		if len(q.ready) == 0 {
			q.add(new(job), Turn{now, 10 * ms}, now)
		}
		if _, onTime, _ := q.take(new(worker), now); !onTime {
			late++
		}
	}
	if want := int((time.Second-starveAfter)/starvedGap) + 1; late != want {
		t.Errorf("%d late frames ran in a full second, and not %d", late, want)
	}
}

func TestOnlyTheLastLeaderTakesAFrameEarly(t *testing.T) {
	var q queue
	leader, other := new(worker), new(worker)
	q.add(&job{leader: leader}, Turn{ms, ms}, 0)
	for _, c := range []struct {
		w    *worker
		now  time.Duration
		gets bool
	}{{leader, ms - 2*claimAhead, false}, {other, ms - 1, false}, {leader, ms - claimAhead, true}} {
		if j, _, _ := q.take(c.w, c.now); (j != nil) != c.gets {
			t.Errorf("at %v the frame was taken: %v", c.now, j != nil)
		}
	}
}

func TestAnExileEndsAndGrowsLonger(t *testing.T) {
	var p Pool
	var e exile
	now := time.Hour
	for _, want := range []time.Duration{time.Second, 4 * time.Second, 16 * time.Second, time.Minute, time.Minute} {
		start := now
		p.blocks.Store(true)
		for e.review(&p, now); p.blocks.Load(); e.review(&p, now) {
			now += 100 * ms
		}
		if now-start != want {
			t.Errorf("it was away for %v, and not %v", now-start, want)
		}
	}
}
