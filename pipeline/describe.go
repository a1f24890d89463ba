package pipeline

import (
	"slices"
	"time"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/stage"
)

// Plan describes a compiled pipeline.
type Plan struct {
	Rate    float64
	Threads int
	Stages  []StagePlan // in plan order
	Inboxes []InboxPlan // in the order made
	Groups  []GroupPlan // each after the one that holds it
	// Unsaveable is why Save would refuse the plan, or nil.
	Unsaveable error `json:"-"`
}

// StagePlan describes a stage. Topics are named by type, then "/" and the name if there is one.
type StagePlan struct {
	Name          string
	Group         string `json:",omitempty"` // the full name of the innermost that holds it
	Kind          string // "inline", "sync", "main" or "async"
	After         []int  // the stages that it directly waits for, by dependency or shared state; inline ones may be left out
	Reads, Writes []string
	Handlers      bool
	External      bool
	Presentation  bool `json:",omitempty"`
	Every         int
	Backlog       stage.Backlog
	Budget        time.Duration
}

// GroupPlan describes a group.
type GroupPlan struct {
	Name     string // in full
	Phases   bool   // exactly one of the groups in it runs
	Substeps int
	Recipe   string // set if it was loaded
}

// InboxPlan describes an inbox.
type InboxPlan struct {
	Name    string
	Topic   string
	Network bool
}

// Plan describes the pipeline. If that has not started, Plan starts it without
// running a frame, as thread 0, and returns any configuration errors. After the start, any
// goroutine may call it.
func (p *Pipeline) Plan() (Plan, error) {
	if !p.started.Load() {
		if err := p.asThread0(p.start); err != nil {
			return Plan{}, err
		}
	}
	p.planMu.RLock()
	defer p.planMu.RUnlock()
	return p.describe(), nil
}

func (p *Pipeline) describe() Plan {
	described := Plan{Rate: p.config.Rate, Threads: p.threads, Unsaveable: p.plan.unsaveable}
	for _, part := range p.plan.parts {
		for i, g := range part.groups {
			d := GroupPlan{Name: g.Name(), Phases: g.phases, Substeps: max(g.options.Substeps, 1)}
			if i == 0 {
				d.Recipe = part.load.Recipe
			}
			described.Groups = append(described.Groups, d)
		}
	}
	for i, s := range p.plan.stages {
		d := StagePlan{
			Name: s.Name, Group: p.plan.nodes[i].home.Name(), Presentation: s.Presentation, Kind: kindOf(s), Reads: topicNames(s.Reads), Writes: topicNames(s.Writes),
			Handlers: s.HasHandlers(), External: s.External, Every: max(s.Every, 1), Backlog: stage.Backlog(s.Backlog), Budget: s.Budget,
		}
		for _, before := range s.Needs {
			d.After = append(d.After, before.Index)
		}
		described.Stages = append(described.Stages, d)
	}
	for _, inbox := range p.world.Inboxes() {
		about := inbox.Stream().About()
		described.Inboxes = append(described.Inboxes, InboxPlan{Name: about.Owner, Topic: about.Topic.String(), Network: about.Kind == core.NetworkInbox})
	}
	return described
}

func kindOf(s *core.Stage) string {
	switch {
	case s.Inline:
		return "inline"
	case s.Main:
		return "main"
	case s.Async:
		return "async"
	}
	return "sync"
}

func topicNames(keys []core.TopicKey) (names []string) {
	for _, key := range keys {
		names = append(names, key.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
