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
}

// StagePlan describes a stage. Topics are named by type, then "/" and the name if there is one.
type StagePlan struct {
	Name          string
	Kind          string // "inline", "sync", "main" or "async"
	After         []int  // the stages that it directly waits for, by dependency or shared state; inline ones may be left out
	Reads, Writes []string
	Handlers      bool
	External      bool
	Every         int
	Backlog       stage.Backlog
	Budget        time.Duration
}

// InboxPlan describes an inbox.
type InboxPlan struct {
	Name    string
	Topic   string
	Network bool
}

// Plan describes the pipeline. If that has not started, Plan starts it without
// running a frame, as thread 0, and returns its mistakes. After the start, any
// goroutine may call it.
func (p *Pipeline) Plan() (Plan, error) {
	if !p.started.Load() {
		if err := p.asThread0(p.start); err != nil {
			return Plan{}, err
		}
	}
	return p.describe(), nil
}

func (p *Pipeline) describe() Plan {
	described := Plan{Rate: p.config.Rate, Threads: p.threads}
	for _, s := range p.plan.stages {
		d := StagePlan{
			Name: s.Name, Kind: kindOf(s), Reads: topicNames(s.Reads), Writes: topicNames(s.Writes),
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
