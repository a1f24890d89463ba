package pool

import (
	"slices"
	"testing"
	"time"
	"unsafe"

	"go.uber.org/atomic"
)

type countingRunner struct{ ran atomic.Int64 }

func (*countingRunner) Worked(int) bool { return true }

func (r *countingRunner) Run(first, last int, t *Thread) {
	for task := first; task >= 0; task = t.Next(task, last) {
		r.ran.Inc()
	}
}

func newTestPool(t *testing.T, threads int, tasks []Task, runner Runner) *Pool {
	p := New(Config{Tasks: tasks, Runner: runner, Threads: threads, Pin: PinNever, Eager: true})
	t.Cleanup(p.Close)
	p.sched.monitor.stop() // so that a busy machine does not narrow the pool
	p.sched.place.room.Store(int32(threads))
	return p
}

// teach feeds the tuner frames in which the tasks took the given times.
func teach(p *Pool, frames int, costs ...time.Duration) {
	for range frames {
		p.tuner.sampleAt.Store(0)
		p.BeginFrame()
		for task, cost := range costs {
			p.graph.tickets[task].took = cost
		}
		p.EndFrame()
	}
}

func TestOnlyWorkThatPaysIsPosted(t *testing.T) {
	chain := []Task{{}, {After: []int32{0}}, {After: []int32{1}}}
	for name, c := range map[string]struct {
		tasks []Task
		cost  time.Duration
		want  bool
	}{
		"twenty tiny tasks": {make([]Task, 20), 45 * time.Nanosecond, false},
		"four real ones":    {make([]Task, 4), 50 * time.Microsecond, true},
		"a chain":           {chain, time.Millisecond, false},
		"thread 0's own":    {[]Task{{Main: true}, {Main: true}}, time.Millisecond, false},
	} {
		p := newTestPool(t, 2, c.tasks, nil)
		teach(p, 3, slices.Repeat([]time.Duration{c.cost}, len(c.tasks))...)
		if p.tuner.parallel != c.want {
			t.Errorf("%s: parallel is %v", name, p.tuner.parallel)
		}
	}
}

func TestOnePreemptionMovesNothingButABurstDoes(t *testing.T) {
	p := newTestPool(t, 2, make([]Task, 2), nil)
	teach(p, 3, 40, 40)
	teach(p, 1, 3*time.Millisecond, 3*time.Millisecond)
	if p.tuner.parallel {
		t.Error("one slow sample made frames parallel")
	}
	p.Replace(p.Basis().Draft([]Task{{Key: 0}, {Key: 1}}, nil))
	teach(p, 1, 40, 40)
	if p.Took(6 * time.Millisecond); p.tuner.parallel {
		t.Error("the time that a change of plan took was taken for a burst")
	}
	teach(p, 1, 40, 40)
	if p.Took(6 * time.Millisecond); !p.tuner.parallel {
		t.Error("frames stayed serial after a burst")
	}
}

func TestLanesBalanceSkewedCosts(t *testing.T) {
	g := newGraph(make([]Task, 5), nil, 2, 0)
	l := &g.schedule
	const us = time.Microsecond
	if span := l.deal(g, []time.Duration{10 * us, 10 * us, 40 * us, 10 * us, 10 * us}, 2); span > 41*us {
		t.Errorf("the frame takes %v, with homes %v", span, l.home)
	}
}

func TestLanesKeepTwoThreadsBusyInAnyShapeOfGraph(t *testing.T) {
	const cost, depth = 2 * time.Microsecond, 20
	for width := 3; width <= 17; width++ {
		tasks := make([]Task, depth*width)
		for i := width; i < len(tasks); i++ {
			above := i/width*width - width
			tasks[i].After = []int32{int32(above + i%width), int32(above + (i+1)%width)}
		}
		g := newGraph(tasks, nil, 2, 0)
		span := g.schedule.deal(g, slices.Repeat([]time.Duration{cost}, len(tasks)), 2)
		if efficiency := float64(cost+ticketCost) * float64(len(tasks)) / 2 / float64(span); efficiency < 0.95 {
			t.Errorf("with layers of %d the threads are busy for %.2f of the frame", width, efficiency)
		}
	}
}

func TestAStalledHelperHoldsUpNoFrame(t *testing.T) {
	var r countingRunner
	p := newTestPool(t, 2, make([]Task, 100), &r)
	p.vacant.take(1) // and nobody comes
	const frames = 2 * queueDepth
	for range frames {
		p.RunFrame()
	}
	if !p.tuner.parallel || r.ran.Load() != 100*frames {
		t.Errorf("ran %d tasks; parallel is %v", r.ran.Load(), p.tuner.parallel)
	}
}

func TestReplacedTasksKeepTheirCostsAndRunOnce(t *testing.T) {
	var r countingRunner
	p := newTestPool(t, 3, []Task{{Key: "a"}, {Key: "b"}}, &r)
	teach(p, 3, 40*time.Microsecond, 70*time.Microsecond)
	was := p.graph.costs[1]
	if p.Replace(p.Basis().Draft([]Task{{Key: "new"}, {Key: "b"}, {}}, &r)); !slices.Equal(p.graph.costs, []time.Duration{unknownCost, was, unknownCost}) {
		t.Errorf("the costs are %v", p.graph.costs)
	}
	var want int64
	for tasks := range 200 {
		p.Replace(p.Basis().Draft(make([]Task, tasks%17), &r))
		p.RunFrame()
		want += int64(tasks % 17)
	}
	if r.ran.Load() != want {
		t.Errorf("%d tasks ran, of %d", r.ran.Load(), want)
	}
}

func BenchmarkReplace(b *testing.B) {
	tasks := make([]Task, 600)
	for i := range tasks {
		if tasks[i].Key = &tasks[i]; i >= 10 {
			tasks[i].After = []int32{int32(i - 10), int32(i - 9)}
		}
	}
	p := New(Config{Tasks: tasks, Threads: 2, Eager: true})
	defer p.Close()
	teach(p, 3, slices.Repeat([]time.Duration{time.Microsecond}, len(tasks))...)
	for b.Loop() {
		p.Replace(p.Basis().Draft(tasks, nil))
	}
}

type countingBody []atomic.Int32

func (countingBody) Spread() unsafe.Pointer { return nil }

func (b countingBody) RunChunks(lo, hi int, _ *Thread) {
	for i := lo; i < hi; i++ {
		b[i].Inc()
	}
}

func TestEachChunkRunsOnceAcrossTheGenerationWrap(t *testing.T) {
	p := newTestPool(t, 3, nil, nil)
	leader := p.Leader()
	leader.loop.header.Store((generations - 50) << 39)
	for round := range 100 {
		body := make(countingBody, 2+round*7%90)
		leader.spread(0, len(body), new(History), body, nil)
		for i := range body {
			if n := body[i].Load(); n != 1 {
				t.Fatalf("round %d: chunk %d ran %d times", round, i, n)
			}
		}
	}
}

// machine plays a machine to a crowd, in steps of 50 ms. Its arguments are in CPUs.
type machine struct {
	crowd
	now   usage
	spare time.Duration
}

func (m *machine) pass(steps int, ran, waited, spare float64) (last verdict) {
	const step = float64(50 * time.Millisecond)
	for range steps {
		m.now.at += time.Duration(step)
		m.now.ran += time.Duration(ran * step)
		m.now.waited += time.Duration(waited * step)
		m.spare += time.Duration(spare * step)
		last = m.judge(m.now, func() time.Duration { return m.spare })
	}
	return last
}

func TestCrowdingIsNoticedAndForgotten(t *testing.T) {
	m := machine{crowd: newCrowd(4)}
	expect := func(what string, got, want verdict, room int) {
		t.Helper()
		if got != want || m.room != room {
			t.Fatalf("%s: verdict %d with room for %d, want %d and %d", what, got, m.room, want, room)
		}
	}
	expect("quiet", m.pass(5, 4, 0, 0), quiet, 4)
	expect("only slow wake-ups", m.pass(6, 1, 0.1, 3), quiet, 4)
	expect("a busy process arrives", m.pass(2, 3.5, 0.5, 0), crowded, 3)
	expect("it stays, and nobody waits", m.pass(100, 3, 0, 0), crowded, 3)
	expect("it leaves", m.pass(10, 3, 0, 1), quiet, 4)
	expect("it returns beside a light load", m.pass(4, 0.4, 0.05, 2.6), crowded, 3)
}
