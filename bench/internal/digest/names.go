package digest

// A program may load a recipe under a new name each time, and a report must stay bounded. So only
// a recipe's first few groups keep their names. Later ones are summed under the recipe's, with "#2"
// and so on for those that are loaded at the same time.

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// Names that are made up while running, other than those of loads, can still be many.
const maxRetired = 1024

// names gives one pipeline's groups their names in a report, and keeps its stages' counters under those.
type names struct {
	keep  int // own names for each recipe
	stats func() pipeline.Stats

	mu      sync.Mutex
	aliases map[string]string   // of the present plan's groups
	kept    map[string][]string // by recipe
	retired map[string]counters // of the stages that have been unloaded
	told    map[string]counters // by the last call of counts
}

type counters struct{ failures, overruns, droppedTicks, droppedEvents uint64 }

func countersOf(s pipeline.StageStats) counters {
	return counters{s.Failures, s.Overruns, s.DroppedTicks, s.DroppedEvents}
}

func (c counters) join(d counters, f func(a, b uint64) uint64) counters {
	return counters{f(c.failures, d.failures), f(c.overruns, d.overruns), f(c.droppedTicks, d.droppedTicks), f(c.droppedEvents, d.droppedEvents)}
}

func (c counters) plus(d counters) counters {
	return c.join(d, func(a, b uint64) uint64 { return a + b })
}

func (c counters) addTo(s *report.Stage) {
	s.Failures, s.Overruns = s.Failures+c.failures, s.Overruns+c.overruns
	s.DroppedTicks, s.DroppedEvents = s.DroppedTicks+c.droppedTicks, s.DroppedEvents+c.droppedEvents
}

// of returns the name in a report of a stage, an inbox or a group.
func (n *names) of(name string) string {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if alias, ok := n.aliases[name[:end]]; ok {
			return alias + name[end:]
		}
	}
	return name
}

func (n *names) topic(name string) string {
	if i := strings.LastIndex(name, " in "); i >= 0 {
		return name[:i+len(" in ")] + n.of(name[i+len(" in "):])
	}
	return name
}

// follow takes up a new plan, and returns it with the report's names.
func (n *names) follow(plan pipeline.Plan, unloaded []pipeline.StageStats) pipeline.Plan {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range unloaded {
		if name, c := n.of(s.Name), countersOf(s); c != (counters{}) {
			if n.retired == nil {
				n.retired = map[string]counters{}
			} else if _, known := n.retired[name]; !known && len(n.retired) >= maxRetired {
				name = otherNames
			}
			n.retired[name] = n.retired[name].plus(c)
		}
	}
	if n.choose(plan.Groups); len(n.aliases) == 0 {
		return plan
	}
	plan.Stages, plan.Inboxes, plan.Groups = slices.Clone(plan.Stages), slices.Clone(plan.Inboxes), slices.Clone(plan.Groups)
	for i := range plan.Stages {
		s := &plan.Stages[i]
		s.Name, s.Group, s.Reads, s.Writes = n.of(s.Name), n.of(s.Group), slices.Clone(s.Reads), slices.Clone(s.Writes)
		for _, topics := range [][]string{s.Reads, s.Writes} {
			for j := range topics {
				topics[j] = n.topic(topics[j])
			}
		}
	}
	for i, in := range plan.Inboxes {
		plan.Inboxes[i].Name, plan.Inboxes[i].Topic = n.of(in.Name), n.topic(in.Topic)
	}
	for i, g := range plan.Groups {
		plan.Groups[i].Name = n.of(g.Name)
	}
	return plan
}

// choose names the groups that were loaded. One that stays keeps its name.
func (n *names) choose(groups []pipeline.GroupPlan) {
	if len(groups) == 0 && len(n.aliases) == 0 {
		return
	}
	old, taken := n.aliases, map[string]bool{}
	for _, g := range groups {
		if alias, stays := old[g.Name]; stays || g.Recipe == "" {
			taken[cmp.Or(alias, g.Name)] = true
		}
	}
	n.aliases = map[string]string{}
	for _, g := range groups {
		if alias, stays := old[g.Name]; stays {
			n.aliases[g.Name] = alias
		} else if g.Recipe != "" {
			scope, base := path.Split(g.Recipe)
			alias, recipe := n.of(g.Name), n.of(scope)+base
			if own := n.kept[recipe]; len(own) < n.keep && !slices.Contains(own, alias) {
				n.kept[recipe] = append(own, alias)
			}
			for copies := 1; taken[alias] || copies == 1 && !slices.Contains(n.kept[recipe], alias); copies++ {
				if alias = recipe; copies > 1 {
					alias += fmt.Sprint("#", copies)
				}
			}
			n.aliases[g.Name], taken[alias] = alias, true
		}
	}
}

// counts returns the counters that are not zero, those of unloaded stages included, now and at its last call.
// A counter never falls, though for a frame the pipeline's plan may be ahead of the one here.
func (n *names) counts() (now, before map[string]counters, backlogs map[string]int) {
	if n.stats == nil {
		return nil, nil, nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	now, before, backlogs = map[string]counters{}, n.told, map[string]int{}
	maps.Copy(now, n.retired)
	for _, s := range n.stats().Stages {
		if c := countersOf(s); c != (counters{}) || s.Backlog > 0 {
			name := n.of(s.Name)
			now[name], backlogs[name] = now[name].plus(c), s.Backlog
		}
	}
	for name, was := range before {
		now[name] = now[name].join(was, func(a, b uint64) uint64 { return max(a, b) })
	}
	n.told = now
	return now, before, backlogs
}
