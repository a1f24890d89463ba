package pipeline

import (
	"fmt"
	"slices"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/pool"
)

// MaxStages is the most stages that a pipeline takes.
const MaxStages = 1 << 15

// plan is the order of the stages, and who waits for whom.
type plan struct {
	stages    []*core.Stage // in plan order, inline stages first
	inline    core.Runner
	pooled    core.Runner // the other synchronous stages
	tasks     []pool.Task // by index in pooled
	ancestors []bitset    // by index in stages
	asyncs    int

	hasMain bool
	waiters []int // the tasks whose stages sleep in every frame
}

type bitset []uint64

func (b bitset) has(i int) bool { return i/64 < len(b) && b[i/64]>>(i%64)&1 != 0 }

func newPlan(added []*core.Stage) (plan, []error) {
	if len(added) > MaxStages {
		return plan{}, []error{fmt.Errorf("pipeline: there are %d stages, but the limit is %d; loop over like things inside one stage, with For", len(added), MaxStages)}
	}
	c := planChecker{byName: map[string]*core.Stage{}}
	c.checkStages(added)
	c.linkDependencies(added)
	p := plan{stages: c.order(added)}
	if len(c.mistakes) > 0 {
		return plan{}, c.mistakes
	}
	p.orderConflicts()
	p.findAncestors()
	p.makeTasks()
	return p, nil
}

// orderConflicts makes each stage run after the earlier ones that it shares state with.
func (p *plan) orderConflicts() {
	type access struct {
		mutator *core.Stage
		users   []*core.Stage // since the mutator
	}
	states := map[any]access{}
	for _, s := range p.stages {
		for _, state := range s.Uses {
			a := states[state]
			s.Needs = append(s.Needs, a.mutator)
			states[state] = access{a.mutator, append(a.users, s)}
		}
		for _, state := range s.Mutates {
			a := states[state]
			s.Needs = append(append(s.Needs, a.mutator), a.users...)
			states[state] = access{mutator: s}
		}
		s.Needs = slices.DeleteFunc(s.Needs, func(before *core.Stage) bool { return before == nil || before == s })
		slices.SortFunc(s.Needs, func(a, b *core.Stage) int { return a.Index - b.Index })
		s.Needs = slices.Compact(s.Needs)
	}
}

// findAncestors also drops each dependency that another implies, which the
// threads would otherwise check in every frame.
func (p *plan) findAncestors() {
	p.ancestors = make([]bitset, len(p.stages))
	for _, s := range p.stages {
		if len(s.Needs) == 0 {
			continue
		}
		set := make(bitset, s.Needs[len(s.Needs)-1].Index/64+1)
		var direct []*core.Stage
		for _, before := range slices.Backward(s.Needs) {
			if set.has(before.Index) {
				continue
			}
			direct = append(direct, before)
			set[before.Index/64] |= 1 << (before.Index % 64)
			for i, word := range p.ancestors[before.Index] {
				set[i] |= word
			}
		}
		slices.Reverse(direct)
		s.Needs, p.ancestors[s.Index] = direct, set
	}
}

// sees reports whether reader must run after writer, and so sees its output in the same frame.
func (p *plan) sees(reader, writer *core.Stage) bool {
	if reader.Async {
		return !writer.Async // its tick is made up after the barrier
	}
	return writer.Inline && writer.Index < reader.Index || p.ancestors[reader.Index].has(writer.Index)
}

func (p *plan) makeTasks() {
	taskOf := map[*core.Stage]int32{}
	for _, s := range p.stages {
		p.hasMain = p.hasMain || s.Main
		switch {
		case s.Async:
			p.asyncs++
		case s.Inline:
			p.inline.Add(s)
		default:
			task := pool.Task{Main: s.Main, Key: s}
			for _, before := range s.Needs {
				if !before.Inline {
					task.After = append(task.After, taskOf[before])
				}
			}
			if s.Waits {
				p.waiters = append(p.waiters, len(p.tasks))
			}
			taskOf[s] = int32(len(p.tasks))
			p.tasks = append(p.tasks, task)
			p.pooled.Add(s)
		}
	}
}

// gatherWaiters has thread 0 do all the waiting if there are too few threads for
// each waiter to have one. The others then stay free for work, or asleep.
func (p *plan) gatherWaiters(threads int) {
	if len(p.waiters) > threads {
		for _, task := range p.waiters {
			p.tasks[task].Main = true
		}
	}
}
