package pipeline

import (
	"fmt"
	"maps"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/suggest"
)

// Suggesting a name costs a pass over all of them, so only the first mistakes get one.
const suggestedMistakes = 32

// planChecker collects everything that is wrong with a plan.
type planChecker struct {
	byName   map[string]*core.Stage
	mistakes []error
}

func (c *planChecker) refuse(s *core.Stage, format string, args ...any) {
	c.mistakes = append(c.mistakes, fmt.Errorf("pipeline: stage %q %s", s.Name, fmt.Sprintf(format, args...)))
}

func (c *planChecker) checkStages(added []*core.Stage) {
	for _, s := range added {
		if c.byName[s.Name] == nil {
			c.byName[s.Name] = s
		} else {
			c.refuse(s, "is added twice; each stage needs a name of its own")
		}
		for _, mistake := range s.Mistakes {
			c.refuse(s, "%s", mistake)
		}
		shares := len(s.Uses)+len(s.Mutates) > 0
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
		} {
			if rule.broken {
				c.refuse(s, "%s", rule.what)
			}
		}
	}
}

// linkDependencies turns After and Before into Needs, leaving out the impossible ones.
func (c *planChecker) linkDependencies(added []*core.Stage) {
	for _, s := range added {
		for _, name := range s.After {
			if other := c.find(s, "after", name); other != nil {
				c.link(other, s)
			}
		}
		for _, name := range s.Before {
			if other := c.find(s, "before", name); other != nil {
				c.link(s, other)
			}
		}
		if s.Last {
			for _, other := range added {
				if !other.Last && !other.Async {
					c.link(other, s)
				}
			}
		}
	}
	for _, s := range added {
		if whole := c.byName[s.FirstHalfOf]; s.FirstHalfOf != "" && whole != nil {
			s.Needs, whole.Needs = whole.Needs, []*core.Stage{s}
		}
	}
}

func (c *planChecker) find(s *core.Stage, relation, name string) *core.Stage {
	other := c.byName[name]
	if other == nil {
		hint := ""
		if len(c.mistakes) < suggestedMistakes {
			hint = suggest.Hint(name, maps.Keys(c.byName))
		}
		c.refuse(s, "runs %s %q, which does not exist%s", relation, name, hint)
	}
	return other
}

func (c *planChecker) link(first, second *core.Stage) {
	switch {
	case first.Async:
		c.refuse(first, "is Async, so it cannot run before %q; its results land in a later frame", second.Name)
	case second.Async:
		c.refuse(second, "is Async, so it cannot run after %q; it gets every synchronous stage's events after the barrier", first.Name)
	case second.Inline && !first.Inline:
		c.refuse(second, "is Inline, so it cannot run after %q, which is not; inline stages run first", first.Name)
	default:
		second.Needs = append(second.Needs, first)
	}
}
