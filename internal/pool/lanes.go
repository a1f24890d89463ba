package pool

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"go.uber.org/atomic"
)

const (
	noLane = -1

	// What the schedule expects of a ticket, and of an edge between two threads.
	ticketCost   = 20 * time.Nanosecond
	crossingCost = 100 * time.Nanosecond
)

// lanes is the schedule. Thread 0 rewrites it between frames, without
// allocating. A helper with an old posting may be reading order and starts
// then, which is why they are atomic.
type lanes struct {
	order  []atomic.Int32 // lane i is order[starts[i]:starts[i+1]]
	starts []atomic.Int32
	used   int
	home   []int32 // by task
	steps  []step  // by position in order
	remote []int32 // backs the steps' own

	sequence    []int32
	kept        []int32         // a copy of home
	rank        []time.Duration // by task: the longest path from its start to the frame's end
	finish      []time.Duration // by task
	free, trial []time.Duration // by lane
	fill        []int32         // by lane
}

// step is a task in its lane.
type step struct {
	task    int32
	watched bool    // another lane waits for it
	remote  []int32 // its dependencies in other lanes
}

func newLanes(tasks, edges, threads int) lanes {
	ints, times := make([]int32, 3*tasks+threads+edges), make([]time.Duration, 2*tasks+2*threads)
	shared := make([]atomic.Int32, tasks+threads+1)
	return lanes{
		order:    carve(&shared, tasks),
		starts:   shared,
		used:     1,
		home:     carve(&ints, tasks),
		steps:    make([]step, tasks),
		sequence: carve(&ints, tasks),
		kept:     carve(&ints, tasks),
		fill:     carve(&ints, threads),
		remote:   ints[:0],
		rank:     carve(&times, tasks),
		finish:   carve(&times, tasks),
		free:     carve(&times, threads),
		trial:    times,
	}
}

// carve takes n elements off the front of a slice, so that a short life needs few allocations.
func carve[T any](from *[]T, n int) []T {
	part := (*from)[:n:n]
	*from = (*from)[n:]
	return part
}

// deal is list scheduling: in order of the longest path ahead, each task goes
// to the lane where it can start first. It returns the expected frame time.
//
// That alone would deal like tasks round the lanes, and cut half the edges. So
// within a wave of interchangeable tasks it only decides how many each lane
// gets, and neighbours stay together. In a narrow graph that can leave a lane
// waiting, and then plain list scheduling gets a try.
func (l *lanes) deal(g *graph, costs []time.Duration, width int) time.Duration {
	cost := func(task int) time.Duration { return costs[task] + ticketCost }
	var work time.Duration
	for task := range costs {
		work += cost(task)
	}
	l.sortByRank(g, cost)
	span := l.assign(g, costs, width, true)
	if len(costs) > 0 && span-span/25 > max(work/time.Duration(width), slices.Max(l.rank)) {
		l.publish(g)
		l.sortByRank(g, cost)
		copy(l.kept, l.home)
		plain := l.assign(g, costs, width, false)
		if plain > span-span/50 {
			copy(l.home, l.kept)
			return span
		}
		span = plain
	}
	l.publish(g)
	return span
}

// assign gives each task of the sequence a home, and returns the expected frame time.
func (l *lanes) assign(g *graph, costs []time.Duration, width int, waves bool) time.Duration {
	free := l.free[:width]
	clear(free)
	for task := range l.home {
		l.home[task] = noLane
	}
	for rest := l.sequence; len(rest) > 0; {
		wave := rest[:1]
		if waves {
			wave = rest[:l.waveLength(g, costs, rest)]
		}
		rest = rest[len(wave):]
		quota := l.fill[:width]
		l.share(g, costs, wave, quota)
		slices.SortFunc(wave, func(a, b int32) int { return cmp.Or(cmp.Compare(l.pull(g, a), l.pull(g, b)), int(a-b)) })
		lane := 0
		for _, task := range wave {
			for quota[lane] == 0 {
				lane++
			}
			quota[lane]--
			l.home[task] = int32(lane)
		}
		slices.Sort(wave)
		for _, task := range wave {
			lane := l.home[task]
			l.finish[task] = l.earliest(g, task, int(lane), free[lane]) + costs[task] + ticketCost
			free[lane] = l.finish[task]
		}
	}
	return slices.Max(free)
}

// waveLength counts the first tasks that cost about the same, have about the
// same path ahead, and do not wait for each other.
func (l *lanes) waveLength(g *graph, costs []time.Duration, tasks []int32) int {
	first := tasks[0]
	tolerance := costs[first]/8 + crossingCost
	for n, task := range tasks[1:] {
		alike := (costs[task]-costs[first]).Abs() <= tolerance && l.rank[first]-l.rank[task] <= costs[first]/2+tolerance
		waits := slices.ContainsFunc(g.tasks[task].After, func(before int32) bool { return l.home[before] == noLane })
		if !alike || waits || g.tasks[task].Main || g.tasks[first].Main {
			return n + 1
		}
	}
	return len(tasks)
}

// share sets how many of a wave's tasks each lane gets.
func (l *lanes) share(g *graph, costs []time.Duration, wave, quota []int32) {
	clear(quota)
	free := l.trial[:len(quota)]
	copy(free, l.free)
	for _, task := range wave {
		best, start := 0, l.earliest(g, task, 0, free[0])
		for lane := 1; lane < len(free) && !g.tasks[task].Main; lane++ {
			if at := l.earliest(g, task, lane, free[lane]); at < start {
				best, start = lane, at
			}
		}
		free[best] = start + costs[task] + ticketCost
		quota[best]++
	}
}

// earliest returns when a task could start in a lane that is free from the given time.
func (l *lanes) earliest(g *graph, task int32, lane int, free time.Duration) time.Duration {
	for _, before := range g.tasks[task].After {
		if int(l.home[before]) != lane {
			free = max(free, l.finish[before]+crossingCost)
		}
	}
	return free
}

// pull is the mean lane of a task's dependencies.
func (l *lanes) pull(g *graph, task int32) float32 {
	var sum int32
	for _, before := range g.tasks[task].After {
		sum += l.home[before]
	}
	return float32(sum) / float32(max(len(g.tasks[task].After), 1))
}

// shuffle deals the tasks at random, in a random order that satisfies the dependencies.
func (l *lanes) shuffle(g *graph, random *rand.Rand, width int) {
	l.sortByRank(g, func(int) time.Duration { return 1 + time.Duration(random.Uint32()>>random.IntN(16)) })
	for task, node := range g.tasks {
		l.home[task] = 0
		if !node.Main {
			l.home[task] = random.Int32N(int32(width))
		}
	}
	l.publish(g)
}

// sortByRank orders the sequence. Costs are positive, so a task comes before its successors.
func (l *lanes) sortByRank(g *graph, cost func(task int) time.Duration) {
	for task := len(g.tasks) - 1; task >= 0; task-- {
		var ahead time.Duration
		for _, next := range g.successors(int32(task)) {
			ahead = max(ahead, l.rank[next])
		}
		l.rank[task] = ahead + cost(task)
		l.sequence[task] = int32(task)
	}
	slices.SortFunc(l.sequence, func(a, b int32) int { return cmp.Or(cmp.Compare(l.rank[b], l.rank[a]), int(a-b)) })
}

// publish lays the sequence out by home.
func (l *lanes) publish(g *graph) {
	clear(l.fill)
	l.used = 1
	for _, lane := range l.home {
		l.fill[lane]++
		l.used = max(l.used, int(lane)+1)
	}
	var at int32
	for lane, count := range l.fill {
		l.fill[lane] = at
		at += count
		l.starts[lane+1].Store(at)
	}
	remote := l.remote
	for _, task := range l.sequence {
		lane, from := l.home[task], len(remote)
		elsewhere := func(other int32) bool { return l.home[other] != lane }
		for _, before := range g.tasks[task].After {
			if elsewhere(before) {
				remote = append(remote, before)
			}
		}
		l.steps[l.fill[lane]] = step{task, slices.ContainsFunc(g.successors(task), elsewhere), remote[from:]}
		l.order[l.fill[lane]].Store(task)
		l.fill[lane]++
	}
}
