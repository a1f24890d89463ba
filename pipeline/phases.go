package pipeline

// Enabling and disabling, and the rule that one phase runs.

import (
	"fmt"
	"maps"
	"slices"

	"github.com/framerail/framerail/internal/suggest"
)

func (p *plan) checkSwitches(list []Change) error {
	for _, change := range list {
		g := p.groups[change.Name]
		switch {
		case change.Op == OpLoad || change.Op == OpUnload:
		case change.Op != OpEnable && change.Op != OpDisable:
			return fmt.Errorf("a Change to %q has no Op; make it with Load, Unload, Enable or Disable", change.Name)
		case g == nil && p.named[change.Name] == nil:
			names := slices.AppendSeq(slices.Collect(maps.Keys(p.named)), maps.Keys(p.groups))
			return fmt.Errorf("there is no stage or group %q%s", change.Name, suggest.Hint(change.Name, slices.Values(names)))
		case g != nil && g.parent.phases && change.Op == OpDisable:
			return fmt.Errorf("%q is a phase, so it cannot be disabled; enable another", change.Name)
		}
	}
	return nil
}

// flip enables or disables something, and tells of it if that is a change.
func (p *Pipeline) flip(frame uint64, change Change) {
	on := change.Op == OpEnable
	if n := p.plan.named[change.Name]; n != nil {
		if n.SetEnabled(on) {
			p.announce(frame, []Change{change}, nil)
		}
		return
	}
	g := p.plan.groups[change.Name]
	if g.core.Disabled != on {
		return
	}
	if on && g.parent.phases {
		for _, other := range p.plan.children(g.parent) {
			p.flip(frame, Disable(other.Name()))
		}
	}
	g.core.Disabled = !on
	for _, s := range p.plan.stages {
		if s.Group.Within(g.core) {
			s.Refresh()
		}
	}
	p.announce(frame, []Change{change}, nil)
}

func (p *plan) children(parent *Group) (children []*Group) {
	for _, part := range p.parts {
		for _, g := range part.groups {
			if g.parent == parent {
				children = append(children, g)
			}
		}
	}
	return children
}

// keepOnePhase follows the load or unload of a group. If that leaves no phase running,
// the one that has replaced the running phase under its name starts, or else the first.
func (p *Pipeline) keepOnePhase(frame uint64, changed *Group) {
	running := func(phase *Group) bool { return !phase.core.Disabled }
	if !changed.core.Phase || !running(changed) && p.plan.groups[changed.Name()] != changed {
		return // an idle phase that leaves changes nothing
	}
	if phases := p.plan.children(changed.parent); len(phases) > 0 && !slices.ContainsFunc(phases, running) {
		next := slices.IndexFunc(phases, func(phase *Group) bool { return running(changed) && phase.Name() == changed.Name() })
		p.flip(frame, Enable(phases[max(next, 0)].Name()))
	}
}

// announceFirstPhases tells of the phases with which a part starts.
func (p *Pipeline) announceFirstPhases(frame uint64, of *part) {
	for _, g := range of.groups {
		if g.core.Phase && !g.core.Disabled {
			p.announce(frame, []Change{Enable(g.Name())}, nil)
		}
	}
}
