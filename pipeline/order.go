package pipeline

import (
	"container/heap"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// order repeatedly takes the earliest-added stage whose dependencies have been taken,
// inline stages first, and numbers the stages in that order. Once it has taken a stage
// of a group with sub-steps, it takes the others of that group.
func (c *planChecker) order() {
	added := c.nodes
	c.gatherLoops()
	ready := make(readyStages, 0, len(added))
	edges := 0
	for _, n := range added {
		for _, before := range n.needs {
			before.index++ // for now, its number of followers
			edges++
		}
	}
	room := make([]*node, edges)
	for _, n := range added {
		n.followers, room = room[:0:n.index], room[n.index:]
	}
	for _, n := range added {
		for _, before := range n.needs {
			before.followers = append(before.followers, n)
		}
		if n.waiting = len(n.needs); n.waiting == 0 {
			ready = append(ready, n)
		}
	}
	c.nodes = make([]*node, 0, len(added))
	for heap.Init(&ready); len(ready) > 0; {
		n := heap.Pop(&ready).(*node)
		if len(c.nodes) > 0 && c.nodes[len(c.nodes)-1].home.steppedWithin(nil) != nil {
			n = ready.preferNear(n, c.nodes[len(c.nodes)-1])
		}
		n.index, c.nodes = len(c.nodes), append(c.nodes, n)
		if n.loop != nil {
			n.loop.members = append(n.loop.members, n)
		}
		for _, next := range n.followers {
			if next.waiting--; next.waiting == 0 {
				heap.Push(&ready, next)
			}
		}
	}
	if len(c.nodes) < len(added) {
		c.reportCycles(added)
	}
}

// gatherLoops has each stage of a group with sub-steps wait for all that any of them needs from outside it.
func (c *planChecker) gatherLoops() {
	members := map[*Group][]*node{}
	var groups []*Group
	for _, n := range c.nodes {
		for g := n.home; g != nil; g = g.parent {
			if g.options.Substeps > 1 {
				if members[g] = append(members[g], n); len(members[g]) == 1 {
					groups = append(groups, g)
				}
			}
		}
	}
	for _, g := range groups {
		var outer []*node
		whole := &loop{group: g}
		for _, n := range members[g] {
			for _, before := range n.needs {
				if !before.Group.Within(g.core) && !slices.Contains(outer, before) {
					outer = append(outer, before)
				}
			}
		}
		for _, n := range members[g] {
			if n.needs = append(n.needs, outer...); n.home.steppedWithin(nil) == g {
				n.loop = whole
			}
			if n.Inline != members[g][0].Inline {
				c.refuse(n.Stage, "is in %q, which has Substeps, so it must be Inline if and only if the others there are", g.Name())
			}
		}
	}
}

// preferNear returns the ready stage, of first and the rest, that shares the innermost
// group with sub-steps with the last one taken.
func (r *readyStages) preferNear(first, last *node) *node {
	heap.Push(r, first)
	best := 0
	for g := last.home; g != nil; g = g.parent {
		found := false
		for i, n := range *r {
			if g.options.Substeps > 1 && n.Group.Within(g.core) && (!found || r.Less(i, best)) {
				best, found = i, true
			}
		}
		if found {
			break
		}
	}
	return heap.Remove(r, best).(*node)
}

// reportCycles follows dependencies among the stages that could not be ordered.
// Each has one that is stuck too, so every walk ends in a cycle.
func (c *planChecker) reportCycles(added []*node) {
	stuck, visited := func(n *node) bool { return n.waiting > 0 }, map[*node]bool{}
	for _, n := range added {
		var walk []*node
		for ; stuck(n) && !visited[n]; n = n.needs[slices.IndexFunc(n.needs, stuck)] {
			visited[n] = true
			walk = append(walk, n)
		}
		if first := slices.Index(walk, n); first >= 0 {
			var names []string
			for _, member := range append(walk[first:], n) {
				names = append(names, strconv.Quote(member.Name))
			}
			c.mistakes = append(c.mistakes, fmt.Errorf("pipeline: stages form a cycle: %s; remove one of these dependencies, and that stage will get the other's events a frame later", strings.Join(names, " runs after ")))
		}
	}
}

type readyStages []*node

func (r readyStages) Len() int      { return len(r) }
func (r readyStages) Swap(i, j int) { r[i], r[j] = r[j], r[i] }
func (r *readyStages) Push(n any)   { *r = append(*r, n.(*node)) }

func (r readyStages) Less(i, j int) bool {
	if r[i].Inline != r[j].Inline {
		return r[i].Inline
	}
	if early := r[i].Asks != nil; early != (r[j].Asks != nil) && !r[i].Inline {
		return early
	}
	return r[i].rank < r[j].rank
}

func (r *readyStages) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}
