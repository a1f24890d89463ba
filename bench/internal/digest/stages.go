package digest

import (
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// stageTimes holds each stage's distributions.
type stageTimes []stageTime

type stageTime struct {
	plan               *pipeline.StagePlan
	pooled             bool
	wall, summed, wait histogram

	// In the current frame.
	looped bool
	helped time.Duration // other threads' time in its chunks
}

func newStageTimes(plan pipeline.Plan, options Options) stageTimes {
	p := medium
	if len(plan.Stages) > 256 || options.Lean {
		p = coarse // 5 kB a histogram, not 37
	}
	stages := make(stageTimes, len(plan.Stages))
	for i := range stages {
		s := &plan.Stages[i]
		stages[i] = stageTime{plan: s, pooled: pooled(s), wall: newHistogram(p, !options.Lean), summed: newHistogram(p, !options.Lean), wait: newHistogram(p, !options.Lean)}
	}
	return stages
}

func (stages stageTimes) add(f *frame) {
	for _, sp := range f.spans {
		if s := &stages[sp.stage]; sp.chunks > 0 {
			s.looped = true
			if int(sp.thread) != f.Stages[sp.stage].Thread {
				s.helped += sp.end - sp.start
			}
		}
	}
	for i := range f.Stages {
		s, t := &stages[i], &f.Stages[i]
		if active(t) {
			s.wall.add(wall(t))
		}
		if t.Ran && s.pooled {
			s.wait.add(t.Start - f.ready(s.plan))
		}
		if s.looped {
			s.summed.add(wall(t) + s.helped)
			s.looped, s.helped = false, 0
		}
	}
}

func (stages stageTimes) fill(into *report.Stage, i int) {
	if stages != nil {
		s := &stages[i]
		into.Wall, into.Summed, into.Wait = s.wall.distribution(), s.summed.distribution(), s.wait.distribution()
	}
}
