package pool

// Making a graph and its schedule takes far longer than switching to it, so that is done off thread 0.

import (
	"slices"
	"time"
)

// A Basis is what a draft needs to know of a pool.
type Basis struct {
	tasks       []Task
	size, width int
	costs       []time.Duration // nil while frames are serial, and so need no schedule
}

// Basis returns the pool's, as of now.
func (p *Pool) Basis() Basis {
	b := Basis{tasks: p.graph.tasks, size: p.size, width: p.width}
	if p.tuner.parallel {
		b.costs = slices.Clone(p.graph.costs)
	}
	return b
}

// A Draft is a graph that can replace the one of its Basis.
type Draft struct {
	graph *graph
	was   []int32 // by task: its index in that one, or -1
	width int     // that it was dealt for, or 0
	gain  time.Duration
}

// Draft returns the graph of the tasks. Any goroutine may call it.
func (b Basis) Draft(tasks []Task, runner Runner) Draft {
	after := make(map[any]int32, len(b.tasks))
	for i, task := range b.tasks {
		after[task.Key] = int32(i) + 1
	}
	delete(after, nil)
	d := Draft{graph: newGraph(tasks, runner, b.size, 0), was: make([]int32, len(tasks))}
	for i, task := range tasks {
		if d.was[i] = after[task.Key] - 1; d.was[i] >= 0 && b.costs != nil {
			d.graph.costs[i] = b.costs[d.was[i]]
		}
	}
	if b.costs != nil {
		d.width, d.gain = b.width, d.graph.deal(b.width)
	}
	return d
}

// Replace changes the tasks, between two frames. A helper that lags behind keeps
// the old graph, in which it can claim nothing.
func (p *Pool) Replace(d Draft) {
	old, g, u := p.graph, d.graph, &p.tuner
	for i, before := range d.was {
		if publish(&g.tickets[i].state, doneIn(p.epoch)); before >= 0 {
			g.samples[i], g.costs[i] = old.samples[before], old.costs[before]
		}
	}
	p.graph, u.dealtWidth, u.gain, u.trial.left = g, d.width, d.gain, 0
	u.replacedIn = u.frames + 1
	if u.parallel {
		u.decide(p)
	}
	// A serial frame that is timed shares the rest of its tasks if the new ones are heavy.
	if slices.Contains(d.was, -1) {
		p.Resample()
	}
}
