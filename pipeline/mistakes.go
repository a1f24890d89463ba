package pipeline

import (
	"fmt"
	"maps"
	"slices"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/suggest"
)

// Suggesting a name costs a pass over all of them, so only the first mistakes get one.
const suggestedMistakes = 32

// maxSteps is the most Ticks that a stage may have in a frame, under groups inside groups.
const maxSteps = 4096

// planChecker makes a plan, and collects everything that is wrong with it.
type planChecker struct {
	*plan
	recipes  map[string]bool
	distinct int // how many names the stages so far have
	mistakes []error
}

func (c *planChecker) refuse(s *core.Stage, format string, args ...any) {
	c.mistakes = append(c.mistakes, fmt.Errorf("pipeline: stage %q %s", s.Name, fmt.Sprintf(format, args...)))
}

// collect makes the nodes, in the order added, and checks that names are not repeated.
func (c *planChecker) collect(count int) {
	room := make([]node, count)
	c.nodes, c.recipes = make([]*node, 0, count), map[string]bool{}
	publishers, inboxes := map[core.TopicKey]*core.Stage{}, map[string]bool{}
	for _, part := range c.parts {
		for i, s := range part.stages {
			n := &room[len(c.nodes)]
			n.Stage, n.home, n.rank = s, part.homes[i], len(c.nodes)
			c.named[s.Name], c.nodes = n, append(c.nodes, n)
			if known := len(c.named); known == c.distinct {
				c.refuse(s, "is added twice; each stage needs a name of its own")
			} else {
				c.distinct = known
			}
			for key := range s.Published {
				if other := publishers[key]; other != nil {
					c.refuse(s, "publishes %v, as stage %q does; give one of them a Topic", key, other.Name)
				}
				publishers[key] = s
			}
		}
		for _, r := range part.recipes {
			c.recipes[r.name] = true
		}
		for _, in := range part.inboxes {
			c.inboxes = append(c.inboxes, in)
			if name := in.Stream().About().Owner; !slices.ContainsFunc(part.stages, func(s *core.Stage) bool { return slices.Contains(s.Gates, in) }) {
				if inboxes[name] {
					c.mistakes = append(c.mistakes, fmt.Errorf("pipeline: inbox %q is made twice; each inbox needs a name of its own", name))
				}
				inboxes[name] = true
			}
		}
	}
	for _, part := range c.parts {
		for _, g := range part.groups {
			if c.groups[g.Name()] != nil || c.named[g.Name()] != nil {
				c.mistakes = append(c.mistakes, fmt.Errorf("pipeline: group %q has the name of another group or a stage; each needs its own", g.Name()))
			}
			c.groups[g.Name()] = g
		}
	}
}

// check returns what is wrong with the part's own stages, once they have been initialised.
func (p *part) check() []error {
	c := planChecker{mistakes: p.mistakes}
	for i, s := range p.stages {
		for _, mistake := range s.Mistakes {
			c.refuse(s, "%s", mistake)
		}
		shares, home := len(s.Uses)+len(s.Mutates) > 0, p.homes[i]
		for _, rule := range []struct {
			broken bool
			what   string
		}{
			{s.Name == "", "has no name"},
			{s.Inline && s.Main, "is both Inline and Main; Inline alone already runs on thread 0"},
			{s.Async && s.Inline, "is both Async and Inline; choose one"},
			{s.Async && s.Main, "is both Async and Main; choose one"},
			{s.Async && s.External, "is both Async and External; Async alone is already recorded"},
			{s.Async && shares, "is Async, so it cannot have Uses or Mutates; give it a snapshot with Publish and Latest"},
			{s.Async && s.HasHandlers(), "is Async, so it cannot have On handlers; use Read"},
			{s.Async && s.HasTimers(), "is Async, so it cannot have timers; set them in a synchronous stage, and Read their events"},
			{!s.Async && s.Limit > 0, "has a Limit, which only an Async stage can have"},
			{!s.Async && s.LandAfter > 0, "has LandAfter, which only an Async stage can have"},
			{s.External && len(s.Mutates) > 0, "is External, so a replay does not run it, and it cannot have Mutates; emit events instead"},
			{s.External && (s.HasHandlers() || s.HasTimers()), "is External, so a replay does not run it, and it cannot have handlers or timers"},
			{s.Substeps > 0, "has Substeps, which only a group can have; put it in one"},
			{s.Outside() && home.substeps() > 1, "is Async or External, so it cannot be in a group with Substeps; add it beside the group"},
			{home.substeps() > maxSteps, "would have more than 4096 sub-steps in a frame"},
			{s.Main && p.load.Op != 0, "is Main, so it cannot be loaded, since its Init would run on another thread; add it before the start"},
		} {
			if rule.broken {
				c.refuse(s, "%s", rule.what)
			}
		}
	}
	return c.mistakes
}

// linkDependencies turns After and Before into needs, leaving out the impossible ones.
func (c *planChecker) linkDependencies() {
	for _, n := range c.nodes {
		c.linkOptions(n.home, &n.Options, []*node{n}, n.Name)
		for i := 0; n.CheckBeside != nil && i < len(c.nodes); i++ {
			if err := n.CheckBeside(c.nodes[i].Stage); err != nil {
				c.mistakes = append(c.mistakes, err)
			}
		}
		if n.Sends {
			for _, other := range c.nodes {
				if !other.Sends && !other.Async {
					c.link(other, n)
				}
			}
		}
	}
	for _, part := range c.parts {
		for _, g := range part.groups {
			if len(g.options.After)+len(g.options.Before) > 0 {
				c.linkOptions(g.parent, &g.options, c.members(g), g.Name())
			}
		}
	}
	for _, n := range c.nodes {
		if n.Asks != nil {
			whole := c.named[n.Asks.Name]
			n.needs, whole.needs = whole.needs, []*node{n}
		}
	}
}

func (c *planChecker) linkOptions(scope *Group, o *core.Options, nodes []*node, name string) {
	var one [1]*node
	for _, target := range o.After {
		for _, other := range c.find(scope, name, "after", target, &one) {
			for _, n := range nodes {
				c.link(other, n)
			}
		}
	}
	for _, target := range o.Before {
		for _, other := range c.find(scope, name, "before", target, &one) {
			for _, n := range nodes {
				c.link(n, other)
			}
		}
	}
}

// members returns a group's synchronous stages.
func (c *planChecker) members(g *Group) (members []*node) {
	for _, n := range c.nodes {
		if !n.Async && !n.Sends && n.Group.Within(g.core) {
			members = append(members, n)
		}
	}
	return members
}

// find returns the stages that a name stands for. That of a recipe stands for none until it is loaded.
func (c *planChecker) find(scope *Group, who, relation, name string, one *[1]*node) []*node {
	for in := scope; in != nil; in = in.parent {
		full := in.full(name)
		if full == who && in.parent != nil {
			continue // "left/match" can run after "match"
		}
		if one[0] = c.named[full]; one[0] != nil {
			return one[:]
		} else if g := c.groups[full]; g != nil {
			return c.members(g)
		} else if c.recipes[full] {
			return nil
		}
	}
	hint, kind := "", "stage"
	if len(c.mistakes) < suggestedMistakes {
		hint = suggest.Hint(scope.full(name), slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(c.named)), maps.Keys(c.groups))))
	}
	if c.groups[who] != nil {
		kind = "group"
	}
	c.mistakes = append(c.mistakes, fmt.Errorf("pipeline: %s %q runs %s %q, which does not exist%s", kind, who, relation, name, hint))
	return nil
}

func (c *planChecker) link(first, second *node) {
	switch {
	case first.Async && first.Proxy != nil && !second.Async: // its results land before any stage runs
	case first.Async:
		c.refuse(first.Stage, "is Async, so it cannot run before %q; its results land in a later frame", second.Name)
	case second.Async:
		c.refuse(second.Stage, "is Async, so it cannot run after %q; it gets every synchronous stage's events after the barrier", first.Name)
	case second.Inline && !first.Inline:
		c.refuse(second.Stage, "is Inline, so it cannot run after %q, which is not; inline stages run first", first.Name)
	default:
		second.needs = append(second.needs, first)
	}
}
