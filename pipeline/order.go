package pipeline

import (
	"container/heap"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/framerail/framerail/internal/core"
)

// order repeatedly takes the earliest-added stage whose dependencies have been
// taken, inline stages first, and numbers the stages in that order.
func (c *planChecker) order(added []*core.Stage) []*core.Stage {
	waiting := make(map[*core.Stage]int, len(added))
	followers := map[*core.Stage][]*core.Stage{}
	var ready readyStages
	for i, s := range added {
		s.Index, waiting[s] = i, len(s.Needs)
		for _, before := range s.Needs {
			followers[before] = append(followers[before], s)
		}
		if len(s.Needs) == 0 {
			heap.Push(&ready, s)
		}
	}
	var ordered []*core.Stage
	for len(ready) > 0 {
		s := heap.Pop(&ready).(*core.Stage)
		ordered = append(ordered, s)
		for _, next := range followers[s] {
			if waiting[next]--; waiting[next] == 0 {
				heap.Push(&ready, next)
			}
		}
	}
	c.reportCycles(added, func(s *core.Stage) bool { return waiting[s] > 0 })
	for i, s := range ordered {
		s.Index = i
	}
	return ordered
}

// reportCycles follows dependencies among the stages that could not be ordered.
// Each has one that is stuck too, so every walk ends in a cycle.
func (c *planChecker) reportCycles(added []*core.Stage, stuck func(*core.Stage) bool) {
	visited := map[*core.Stage]bool{}
	for _, s := range added {
		var walk []*core.Stage
		for ; stuck(s) && !visited[s]; s = s.Needs[slices.IndexFunc(s.Needs, stuck)] {
			visited[s] = true
			walk = append(walk, s)
		}
		if first := slices.Index(walk, s); first >= 0 {
			var names []string
			for _, member := range append(walk[first:], s) {
				names = append(names, strconv.Quote(member.Name))
			}
			c.mistakes = append(c.mistakes, fmt.Errorf("pipeline: stages form a cycle: %s; remove one of these dependencies, and that stage will get the other's events a frame later", strings.Join(names, " runs after ")))
		}
	}
}

type readyStages []*core.Stage

func (r readyStages) Len() int      { return len(r) }
func (r readyStages) Swap(i, j int) { r[i], r[j] = r[j], r[i] }
func (r *readyStages) Push(s any)   { *r = append(*r, s.(*core.Stage)) }

func (r readyStages) Less(i, j int) bool {
	if r[i].Inline != r[j].Inline {
		return r[i].Inline
	}
	if early := r[i].FirstHalfOf != ""; early != (r[j].FirstHalfOf != "") {
		return early
	}
	return r[i].Index < r[j].Index
}

func (r *readyStages) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}
