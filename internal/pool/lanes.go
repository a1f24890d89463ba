package pool

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"go.uber.org/atomic"
)

const (
	// What the schedule expects of a ticket, and of an edge between two threads.
	ticketCost   = 10 * time.Nanosecond
	crossingCost = 100 * time.Nanosecond
)

type graph struct {
	tasks      []Task
	successors [][]int32
}

func newGraph(tasks []Task) graph {
	g := graph{tasks: tasks, successors: make([][]int32, len(tasks))}
	for task, node := range tasks {
		for _, before := range node.After {
			g.successors[before] = append(g.successors[before], int32(task))
		}
	}
	return g
}

// lanes is the schedule. Thread 0 rewrites it between frames, without
// allocating. A worker with an old posting may be reading order and starts
// then, which is why they are atomic.
type lanes struct {
	order  []atomic.Int32 // lane i is order[starts[i]:starts[i+1]]
	starts []atomic.Int32
	used   int
	home   []int32 // by task
	remote []int32 // by task: a dependency in another lane, or noTicket

	sequence []int32
	rank     []time.Duration // by task: the longest path from its start to the frame's end
	finish   []time.Duration // by task
	free     []time.Duration // by lane
	fill     []int32         // by lane
}

func newLanes(tasks, threads int) lanes {
	return lanes{
		order:    make([]atomic.Int32, tasks),
		starts:   make([]atomic.Int32, threads+1),
		home:     make([]int32, tasks),
		remote:   make([]int32, tasks),
		sequence: make([]int32, tasks),
		rank:     make([]time.Duration, tasks),
		finish:   make([]time.Duration, tasks),
		free:     make([]time.Duration, threads),
		fill:     make([]int32, threads),
	}
}

// deal is list scheduling: in order of the longest path ahead, each task goes
// to the lane where it can start first. It returns the expected frame time.
func (l *lanes) deal(g *graph, costs []time.Duration, width int) time.Duration {
	l.sortByRank(g, func(task int) time.Duration { return costs[task] + ticketCost })
	free := l.free[:width]
	clear(free)
	for _, task := range l.sequence {
		node := &g.tasks[task]
		best, bestStart := 0, time.Duration(0)
		for lane := range free {
			start := free[lane]
			for _, before := range node.After {
				if int(l.home[before]) == lane {
					continue
				}
				start = max(start, l.finish[before]) + crossingCost
			}
			if lane == 0 || start < bestStart {
				best, bestStart = lane, start
			}
			if node.Main {
				break
			}
		}
		l.home[task] = int32(best)
		l.finish[task] = bestStart + costs[task] + ticketCost
		free[best] = l.finish[task]
	}
	l.publish(g)
	return slices.Max(free)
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
		for _, next := range g.successors[task] {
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
	for task, lane := range l.home {
		l.fill[lane]++
		l.used = max(l.used, int(lane)+1)
		l.remote[task] = noTicket
		for _, before := range g.tasks[task].After {
			if l.home[before] != lane {
				l.remote[task] = before
			}
		}
	}
	var at int32
	for lane, count := range l.fill {
		l.fill[lane] = at
		at += count
		l.starts[lane+1].Store(at)
	}
	for _, task := range l.sequence {
		lane := l.home[task]
		l.order[l.fill[lane]].Store(task)
		l.fill[lane]++
	}
}
