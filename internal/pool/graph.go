package pool

import "time"

// graph is a set of tasks, with their tickets and their schedule.
type graph struct {
	tasks    []Task
	runner   Runner
	tickets  []ticket
	schedule lanes

	next, firstNext []int32 // task i's successors are next[firstNext[i]:firstNext[i+1]]

	// The tuner's, by task.
	samples [][3]time.Duration // newest first
	costs   []time.Duration    // the median, so that one preemption moves nothing
	dealt   []time.Duration    // the cost that the schedule assumes
}

// newGraph returns a graph whose tickets are done in the given epoch.
func newGraph(tasks []Task, runner Runner, threads int, epoch uint64) *graph {
	n, edges := len(tasks), 0
	for _, task := range tasks {
		edges += len(task.After)
	}
	ints, times := make([]int32, n+2+edges), make([]time.Duration, 2*n)
	g := &graph{
		tasks: tasks, runner: runner, tickets: make([]ticket, n), schedule: newLanes(n, edges, threads),
		firstNext: carve(&ints, n+2), next: ints,
		samples: make([][3]time.Duration, n), costs: carve(&times, n), dealt: times,
	}
	// A counting sort of the edges by their first task.
	for _, task := range tasks {
		for _, before := range task.After {
			g.firstNext[before+2]++
		}
	}
	for i := range n {
		g.firstNext[i+2] += g.firstNext[i+1]
		publish(&g.tickets[i].state, doneIn(epoch))
		g.costs[i] = unknownCost
	}
	for i, task := range tasks {
		for _, before := range task.After {
			g.next[g.firstNext[before+1]] = int32(i)
			g.firstNext[before+1]++
		}
	}
	return g
}

func (g *graph) successors(task int32) []int32 { return g.next[g.firstNext[task]:g.firstNext[task+1]] }
