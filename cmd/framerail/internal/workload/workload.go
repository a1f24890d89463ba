// Package workload holds what `framerail bench` runs. Each workload can also run
// the way that a plain Go program would do it, as a baseline.
package workload

import (
	"context"
	"time"

	"github.com/framerail/framerail/pipeline"
)

// Workload is some work for each frame.
type Workload struct {
	Name, About string
	Config      pipeline.Config
	Duration    time.Duration // of a run, if not the usual
	Budget      time.Duration // for p99 in a sweep, if not the frame's period
	Rooms       int           // how many pipelines run it side by side, if not just one
	Output      string        // the stage at which input latency ends

	// Build adds the work to a pipeline, with new state each time.
	Build func(*pipeline.Pipeline) error

	// Baseline returns the same work for a plain loop. What it starts ends with ctx.
	Baseline func(ctx context.Context, config pipeline.Config) ([]Task, error)
}

// All lists the built-in workloads, the default first.
var All = []Workload{
	{
		Name: "game", About: "a game's frame at 240 Hz: orders, input, timers, fast paths, parallel stages",
		Config: pipeline.Config{Rate: 240}, Output: "snapshot", Build: buildGame, Baseline: gameBaseline,
	},
	ofTasks("paced", "four stages of 50 µs at 1,000 Hz", pipeline.Config{Rate: 1000}, pacedTasks),
	ofTasks("empty", "four stages that do nothing, back to back", backToBack, emptyTasks),
	ofTasks("graph", "eight layers of eight 1 µs stages, each after two of the layer above", backToBack, graphTasks),
	ofTasks("particles", "a parallel loop over 100,000 particles", backToBack, particleTasks),
	{
		Name: "fanout", About: "10,000 events of four types, to four stages that sum them",
		Config: backToBack, Build: buildFanout, Baseline: fanoutBaseline,
	},
	ofTasks("pyramid", "rigid-body physics: 5,050 stacked boxes at 60 Hz", pipeline.Config{Rate: 60}, pyramidTasks),
	roomsWorkload(),
}

// Frames that run back to back still have a rate, which sets their Delta and the warm-up.
var backToBack = pipeline.Config{Rate: 4000, Pace: pipeline.Free}
