package pipeline

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/core"
)

type tally struct {
	missed atomic.Uint64
	slip   atomic.Duration
}

// Stats is a pipeline's counters at one moment.
type Stats struct {
	Frames  uint64        // begun
	Missed  uint64        // ended after the next one was due; with no deadline, took longer than 1/Rate
	Slip    time.Duration // clock time given up after stalls
	Unread  uint64        // posts that were discarded, since nothing read their topic
	Threads int
	Room    int          // threads that the machine has a free CPU for
	CPUs    []int        // the workers', up to one for each thread; nil while they are not pinned
	Stages  []StageStats // in plan order
}

// StageStats is one stage's counters.
type StageStats struct {
	Name          string
	Enabled       bool
	Failures      uint64
	Overruns      uint64 // Ticks over the Budget
	Backlog       int    // ticks queued for an async stage
	DroppedTicks  uint64
	DroppedEvents uint64 // by Drop, while disabled, after a failure, or still waiting at the end
}

// Stats returns the counters, which are zero before the start. Any goroutine may call it.
func (p *Pipeline) Stats() Stats {
	if !p.started.Load() {
		return Stats{}
	}
	stats := Stats{Frames: p.begun.Load(), Missed: p.tally.missed.Load(), Slip: p.tally.slip.Load(), Threads: p.threads, Unread: p.world.Unread.Load()}
	stats.CPUs, stats.Room = p.pool.Placement()
	for _, s := range p.world.Current() {
		stats.Stages = append(stats.Stages, statsOf(s))
	}
	return stats
}

func statsOf(s *core.Stage) StageStats {
	return StageStats{
		Name:          s.Name,
		Enabled:       s.Enabled(),
		Failures:      s.Counts.Failures.Load(),
		Overruns:      s.Counts.Overruns.Load(),
		Backlog:       s.Waiting(),
		DroppedTicks:  s.Counts.DroppedTicks.Load(),
		DroppedEvents: s.Counts.DroppedEvents.Load(),
	}
}

// ThreadUsage returns totals of how long the worker that has one of the pipeline's threads
// has run, and has been ready to run and without a CPU. They grow from the first call, and
// include what that worker did for other pipelines. Both are 0 outside Linux, and for a thread
// that no worker has. It costs two system calls. Any goroutine may call it.
func (p *Pipeline) ThreadUsage(thread int) (ran, waited time.Duration) {
	if !p.started.Load() || thread < 0 || thread >= p.threads {
		return 0, 0
	}
	return p.pool.Usage(thread)
}
