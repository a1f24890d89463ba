package pipeline

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/pool"
)

// MaxStages is the most stages that a pipeline takes.
const MaxStages = 1 << 15

// plan is the order of the stages, and who waits for whom. Making one changes
// no stage, so one that is refused leaves the running plan as it was.
type plan struct {
	parts   []*part
	nodes   []*node       // in plan order, inline stages first
	stages  []*core.Stage // likewise
	inboxes []core.Gatherer
	groups  map[string]*Group
	named   map[string]*node

	inline  *core.Runner
	pooled  *core.Runner // the other synchronous stages
	tasks   []pool.Task  // by index in pooled
	graph   pool.Draft   // unless it is the first plan
	threads int
	asyncs  int

	hasMain    bool
	waiters    []int // the tasks whose stages sleep in every frame
	unsaveable error
	simulated  map[core.TopicKey]bool // made when simulationReads first needs it
}

// A node is a stage in a plan.
type node struct {
	*core.Stage
	home      *Group
	rank      int // in the order added
	index     int // in plan order
	needs     []*node
	direct    []*core.Stage // the same, as stages
	ancestors bitset
	loop      *loop // its sub-steps, or nil
	task      int32

	waiting   int // while ordering: how many of its needs have no place yet
	followers []*node
}

// A loop is the stages of a group with sub-steps, which run as one task.
type loop struct {
	group   *Group
	members []*node // in plan order, once there is one
}

type bitset []uint64

func (b bitset) has(i int) bool { return i/64 < len(b) && b[i/64]>>(i%64)&1 != 0 }
func (b bitset) set(i int)      { b[i/64] |= 1 << (i % 64) }

func newPlan(parts []*part) (*plan, []error) {
	count := 0
	for _, part := range parts {
		count += len(part.stages)
	}
	if count > MaxStages {
		return nil, []error{fmt.Errorf("pipeline: there are %d stages, but the limit is %d; loop over like things inside one stage, with For", count, MaxStages)}
	}
	c := planChecker{plan: &plan{parts: parts, named: make(map[string]*node, count), groups: map[string]*Group{}}}
	c.collect(count)
	c.linkDependencies()
	if c.order(); len(c.mistakes) > 0 {
		return nil, c.mistakes
	}
	c.orderConflicts()
	c.findAncestors()
	c.unsaveable = c.findUnsaveable()
	return c.plan, nil
}

// A region is memory that Uses or Mutates names.
type region struct {
	start, end uintptr
	inner      []*region // the others that lie within it
	mutator    *node
	users      []*node // since the mutator
}

// regionsOf returns the region of each pointer. One to a whole value also covers those to its fields.
func regionsOf(pointers func(yield func(any) bool)) map[any]*region {
	regions := map[any]*region{}
	var sorted []*region
	for pointer := range pointers {
		if regions[pointer] == nil {
			v := reflect.ValueOf(pointer)
			regions[pointer] = &region{start: v.Pointer(), end: v.Pointer() + v.Type().Elem().Size()}
			sorted = append(sorted, regions[pointer])
		}
	}
	slices.SortFunc(sorted, func(a, b *region) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	for i, outer := range sorted {
		outer.inner = sorted[i : i+1]
		for next := i + 1; next < len(sorted) && sorted[next].start < outer.end; next++ {
			outer.inner = sorted[i : next+1]
		}
	}
	return regions
}

func (p *plan) sharedState(yield func(any) bool) {
	for _, n := range p.nodes {
		for _, list := range [...][]any{n.Uses, n.Mutates} {
			for _, pointer := range list {
				if !yield(pointer) {
					return
				}
			}
		}
	}
}

// orderConflicts makes each stage run after the earlier ones that it shares state with.
func (p *plan) orderConflicts() {
	regions := regionsOf(p.sharedState)
	for _, n := range p.nodes {
		for _, pointer := range n.Uses {
			for _, r := range regions[pointer].inner {
				n.needs, r.users = append(n.needs, r.mutator), append(r.users, n)
			}
		}
		for _, pointer := range n.Mutates {
			for _, r := range regions[pointer].inner {
				n.needs = append(append(n.needs, r.mutator), r.users...)
				r.mutator, r.users = n, r.users[:0]
			}
		}
		n.needs = slices.DeleteFunc(n.needs, func(before *node) bool { return before == nil || before == n })
	}
	for _, n := range p.nodes {
		for i, before := range n.needs {
			if before.loop != nil && before.loop != n.loop {
				n.needs[i] = before.loop.members[len(before.loop.members)-1]
			}
		}
		if n.loop != nil && n != n.loop.members[0] { // its first stage waits for all that any needs
			first := n.loop.members[0]
			first.needs = append(first.needs, slices.DeleteFunc(n.needs, func(before *node) bool { return before.loop == n.loop })...)
			n.needs = []*node{p.nodes[n.index-1]}
		}
	}
}

// findAncestors also drops each dependency that another implies, which the
// threads would otherwise check in every frame.
func (p *plan) findAncestors() {
	var words bitset
	for _, n := range p.nodes {
		if len(n.needs) == 0 {
			continue
		}
		slices.SortFunc(n.needs, func(a, b *node) int { return b.index - a.index })
		size := n.needs[0].index/64 + 1
		if len(words) < size {
			words = make(bitset, max(size, 1024))
		}
		n.ancestors, words = words[:size], words[size:]
		n.needs = slices.DeleteFunc(n.needs, func(before *node) bool {
			if n.ancestors.has(before.index) {
				return true
			}
			n.ancestors.set(before.index)
			for i, word := range before.ancestors {
				n.ancestors[i] |= word
			}
			return false
		})
		slices.Reverse(n.needs)
	}
}

// sees reports whether reader must run after writer, and so sees its output in the same frame.
func (p *plan) sees(reader, writer *core.Stage) bool {
	if reader.Async {
		return !writer.Async // its tick is made up after the barrier
	}
	return writer.Inline && writer.Index < reader.Index || p.nodes[reader.Index].ancestors.has(writer.Index)
}

// adopt writes the plan into its stages.
func (p *plan) adopt() {
	for i, n := range p.nodes {
		if n.Index, n.Needs = i, n.direct; n.loop != nil {
			if n.Loop = n.loop.members[0].Stage; n.Loop == n.Stage {
				n.SetSteps(n.loop.steps())
			} else {
				n.SetSteps(nil)
			}
		}
	}
}

// schedule makes the tasks. It changes no stage.
func (p *plan) schedule(threads int) {
	p.threads, p.inline, p.pooled = threads, new(core.Runner), new(core.Runner)
	p.stages, p.tasks = make([]*core.Stage, len(p.nodes)), make([]pool.Task, 0, len(p.nodes))
	var edges []int32
	var direct []*core.Stage
	for i, n := range p.nodes {
		first := len(direct)
		for _, before := range n.needs {
			direct = append(direct, before.Stage)
		}
		p.stages[i], n.direct, p.hasMain = n.Stage, slices.Clip(direct[first:]), p.hasMain || n.Main
		if n.loop != nil && n != n.loop.members[0] {
			if n.task = n.loop.members[0].task; n.Main && !n.Inline {
				p.tasks[n.task].Main = true
			}
			continue
		}
		switch {
		case n.Async:
			p.asyncs++
		case n.Inline:
			p.inline.Add(n.Stage)
		default:
			start := len(edges)
			for _, before := range n.needs {
				if !before.Inline {
					edges = append(edges, before.task)
				}
			}
			if n.task = int32(len(p.tasks)); n.Proxy != nil {
				p.waiters = append(p.waiters, len(p.tasks))
			}
			p.tasks = append(p.tasks, pool.Task{Main: n.Main, Key: n.Stage, After: slices.Clip(edges[start:])})
			p.pooled.Add(n.Stage)
		}
	}
	// With too few threads for each waiter to have one, thread 0 does all the waiting. The
	// others then stay free for work, or asleep.
	for _, task := range p.waiters {
		p.tasks[task].Main = p.tasks[task].Main || len(p.waiters) > threads
	}
}

// steps lists the loop's Ticks in order. A group with sub-steps inside it runs all its own in each.
func (l *loop) steps() (steps []core.Step) {
	done := map[*node]int{}
	var run func(g *Group, members []*node)
	run = func(g *Group, members []*node) {
		for range g.options.Substeps {
			for rest := members; len(rest) > 0; {
				n, inner := 1, rest[0].home.steppedWithin(g)
				for inner != nil && n < len(rest) && rest[n].home.steppedWithin(g) == inner {
					n++
				}
				if inner != nil {
					run(inner, rest[:n])
				} else {
					steps = append(steps, core.Step{Stage: rest[0].Stage, Index: done[rest[0]], Count: rest[0].home.substeps()})
					done[rest[0]]++
				}
				rest = rest[n:]
			}
		}
	}
	run(l.group, l.members)
	return steps
}

// steppedWithin returns the outermost group with sub-steps that holds g and lies
// inside outer, which may be nil. It returns nil if there is none.
func (g *Group) steppedWithin(outer *Group) (stepped *Group) {
	for ; g != outer && g != nil; g = g.parent {
		if g.options.Substeps > 1 {
			stepped = g
		}
	}
	return stepped
}

// substeps returns how many times a frame the group's own stages tick.
func (g *Group) substeps() int {
	n := 1
	for ; g != nil && n <= maxSteps; g = g.parent {
		n *= max(g.options.Substeps, 1)
	}
	return n
}
