package digest

import (
	"strings"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// Groups beyond this many have no times of their own.
const maxGroups = 256

// groupTimes holds, for each group, the distribution of its synchronous stages' summed time in a frame.
type groupTimes []groupTime

type groupTime struct {
	about report.Group
	wall  histogram

	// In the current frame.
	sum time.Duration
	ran bool
}

// follow adds the plan's new groups, and returns for each stage those that hold it.
func (all *groupTimes) follow(plan pipeline.Plan, reserve bool) (holders [][]int) {
	index := make(map[string]int, len(*all))
	for i := range *all {
		index[(*all)[i].about.Name] = i
	}
	for _, g := range plan.Groups {
		if _, known := index[g.Name]; !known && len(*all) < maxGroups {
			about := report.Group{Name: g.Name, Phases: g.Phases, Substeps: g.Substeps, Recipe: g.Recipe}
			index[g.Name], *all = len(*all), append(*all, groupTime{about: about, wall: newHistogram(medium, reserve)})
		}
	}
	if len(*all) == 0 {
		return nil
	}
	holders = make([][]int, len(plan.Stages))
	for i, s := range plan.Stages {
		for name := s.Group; name != "" && s.Kind != "async"; name = name[:max(strings.LastIndexByte(name, '/'), 0)] {
			if g, known := index[name]; known {
				holders[i] = append(holders[i], g)
			}
		}
	}
	return holders
}

func (all groupTimes) add(stages []pipeline.StageTime, holders [][]int) {
	for i := range min(len(holders), len(stages)) {
		for j := 0; j < len(holders[i]) && active(&stages[i]); j++ {
			g := &all[holders[i][j]]
			g.sum, g.ran = g.sum+wall(&stages[i]), true
		}
	}
	for _, groups := range holders {
		for _, j := range groups {
			if g := &all[j]; g.ran {
				g.wall.add(g.sum)
				g.sum, g.ran = 0, false
			}
		}
	}
}

// fillGroups reads one group in each piece.
func fillGroups(run *report.Run, all *groupTimes, piece func(func())) {
	for more := true; more; {
		piece(func() {
			if more = len(run.Groups) < len(*all); more {
				g := &(*all)[len(run.Groups)]
				run.Groups = append(run.Groups, g.about)
				run.Groups[len(run.Groups)-1].Wall = g.wall.distribution()
			}
		})
	}
}
