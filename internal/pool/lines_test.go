//go:build linecount

package pool

// These tests run the real protocol on a simulated machine of any size. Threads are coroutines
// that take turns, one operation on a shared word at a time. An operation is a transfer if it
// needs a cache line that another thread has written since, or writes one that another has read.
// Left out are the postings in the threads' queues: two lines for each thread in a frame.
//
//	go test -tags linecount -run Lines -v ./internal/pool

import (
	"iter"
	"testing"
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
)

type simulated struct {
	running   int
	yields    []func(struct{}) bool
	holders   map[uintptr]uint64 // by line: the threads that have it
	transfers int
	writes    map[uintptr]int // transfers that were writes, by line
}

func (m *simulated) pass(steps int) {
	for range steps {
		m.yields[m.running](struct{}{})
	}
}

func (m *simulated) touch(at unsafe.Pointer, write bool) {
	const transferSteps = 20
	m.pass(1)
	line, me := uintptr(at)/64, uint64(1)<<m.running
	if holders := m.holders[line]; holders&me != 0 && (!write || holders == me) {
		return
	}
	m.pass(transferSteps)
	if m.transfers++; write {
		m.holders[line] = 0
		m.writes[line]++
	}
	m.holders[line] |= me
}

// The machine is also the work: each task or chunk takes some steps, not all the same.
func (m *simulated) work(i int)             { m.pass(300 + i*7919%60) }
func (m *simulated) Worked(int) bool        { return true }
func (m *simulated) Spread() unsafe.Pointer { return nil }

func (m *simulated) Run(first, last int, t *Thread) {
	for task := first; task >= 0; task = t.Next(task, last) {
		m.work(task)
	}
}

func (m *simulated) RunChunks(lo, hi int, _ *Thread) {
	for i := lo; i < hi; i++ {
		m.work(i)
	}
}

type simulatedChain struct {
	*simulated
	chunks, left int
}

func (c *simulatedChain) Advance() (int, bool) {
	c.left--
	return c.chunks, c.left == 0
}

// count returns the transfers in one round for each thread, and the most writes to one line.
func count(threads int, tasks []Task, round func(*Pool, *simulated)) (each, hottest float64) {
	const warmUp, rounds = 2, 4
	m := &simulated{yields: make([]func(struct{}) bool, threads), holders: map[uintptr]uint64{}, writes: map[uintptr]int{}}
	p := &Pool{size: threads, width: threads, graph: newGraph(tasks, m, threads, 0)}
	p.usage.workers = make([]atomic.Pointer[worker], threads)
	p.leader = newThread(p, 0)
	p.threads, p.tuner.parallel = []*Thread{p.leader}, true
	p.muster()
	p.tuner.deal(p)
	p.patience.Store(time.Hour)
	p.vacant[0].Store(0)

	var steps []func() (struct{}, bool)
	for id, t := range p.threads {
		next, _ := iter.Pull(func(yield func(struct{}) bool) {
			if m.yields[id] = yield; id > 0 {
				t.assist(nil)
				return
			}
			for i := range warmUp + rounds {
				if i == warmUp {
					m.transfers = 0
					clear(m.writes)
				}
				round(p, m)
			}
			each = float64(m.transfers) / rounds / float64(threads)
			for _, writes := range m.writes {
				hottest = max(hottest, float64(writes)/rounds)
			}
			p.restUntil.Store(clock.Never)
		})
		steps = append(steps, next)
	}
	defer func(was func(unsafe.Pointer, bool)) { touch = was }(touch)
	touch = m.touch
	for alive := true; alive; {
		alive = false
		for m.running = range steps {
			_, ok := steps[m.running]()
			alive = alive || ok
		}
	}
	return each, hottest
}

// layers is a graph with four tasks for each thread in each layer, each after two of the layer above.
func layers(depth, threads int) []Task {
	width := 4 * threads
	tasks := make([]Task, depth*width)
	for i := width; i < len(tasks); i++ {
		above := i/width*width - width
		tasks[i].After = []int32{int32(above + i%width), int32(above + (i+1)%width)}
	}
	return tasks
}

func TestLinesGrowNoFasterThanThreads(t *testing.T) {
	frame := func(p *Pool, _ *simulated) { p.RunFrame() }
	for _, c := range []struct {
		name  string
		depth int
		round func(*Pool, *simulated)
	}{
		{"a frame of 4 tasks a thread", 1, frame},
		{"a frame of 4 such layers", 4, frame},
		{"a For of 4 chunks a thread", 0, func(p *Pool, m *simulated) { p.leader.For(4*p.size, new(History), m) }},
		{"a Chain of 8 such loops", 0, func(p *Pool, m *simulated) {
			p.leader.ForChain(4*p.size, new(History), &simulatedChain{m, 4 * p.size, 7})
		}},
	} {
		each := map[int]float64{}
		for _, threads := range []int{2, 16, 64} {
			var hottest float64
			each[threads], hottest = count(threads, layers(c.depth, threads), c.round)
			t.Logf("%s, %2d threads: %5.1f transfers a thread; %4.1f writes to the busiest line", c.name, threads, each[threads], hottest)
		}
		if each[64] > 1.25*each[16] {
			t.Errorf("%s: each of 64 threads costs %.1f transfers, but each of 16 only %.1f", c.name, each[64], each[16])
		}
	}
}
