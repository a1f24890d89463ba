package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/framerail/framerail/bench/internal/digest"
	"github.com/framerail/framerail/internal/suggest"
	"github.com/framerail/framerail/pipeline"
)

// Detail is how much a Meter measures.
type Detail uint8

// The levels of detail.
const (
	Everything Detail = iota
	SpikesOnly        // a flight recorder: no distributions for stages, and no samples
	FramesOnly        // stages are not timed, so that the shortest frames are not disturbed
)

func (d Detail) timed() pipeline.Detail {
	if d == FramesOnly {
		return pipeline.FrameTimes
	}
	return pipeline.StageTimes
}

// NoWarmup is the Options.Warmup that measures from the first frame.
const NoWarmup = -1

// MaxKept is the most spikes, frames around one, or recent frames that a Meter keeps.
const MaxKept = 4096

// Options says what a Meter measures and keeps. The zero value suits most runs.
type Options struct {
	Name   string // of the run; "" is the program's
	Detail Detail

	// Warmup is how many frames to leave out at the start. 0 is a quarter of a
	// simulated second, but at most a tenth of Config.Frames.
	Warmup int

	// Duration is how long the run is to last, if that is known. A Warmup of 0 ends within a tenth of it.
	Duration time.Duration

	// Output is the stage at whose end input latency stops. "" is the end of the frame.
	Output string

	Spikes int // slowest frames to keep; 0 is 8
	Around int // frames to keep before and after each; 0 is 3
	Recent int // last frames to keep whole, for a trace; at most a million Ticks
	Points int // length of the series of frame times, beyond which the slowest are kept; 0 is 16,384
}

func (o Options) settle(plan pipeline.Plan, config pipeline.Config) (digest.Options, error) {
	const maxPoints = 1 << 24
	settled := digest.Options{
		Warmup: uint64(max(o.Warmup, 0)), Output: -1, SpikesOnly: o.Detail == SpikesOnly,
		Spikes: cmp.Or(o.Spikes, 8), Around: cmp.Or(o.Around, 3), Recent: o.Recent, Points: (cmp.Or(o.Points, 1<<14) + 1) &^ 1,
	}
	if min(o.Spikes, o.Around, o.Recent, o.Points) < 0 || max(o.Spikes, o.Around, o.Recent, settled.Spikes*settled.Around) > MaxKept || o.Points > maxPoints {
		return settled, fmt.Errorf("bench: Options.Recent, and Spikes times Around, must be from 0 to %d, and Points from 0 to %d", MaxKept, maxPoints)
	}
	if o.Warmup == 0 {
		settled.Warmup = uint64(max(config.Rate/4, 1))
		if config.Frames > 0 {
			settled.Warmup = min(settled.Warmup, config.Frames/10)
		}
	}
	if o.Output == "" {
		return settled, nil
	}
	if o.Detail == FramesOnly {
		return settled, errors.New("bench: input latency to a stage needs the stages to be timed; choose another Detail")
	}
	var names []string
	for _, s := range plan.Stages {
		names = append(names, s.Name)
	}
	if settled.Output = slices.Index(names, o.Output); settled.Output < 0 {
		return settled, fmt.Errorf("bench: the output stage %q does not exist%s", o.Output, suggest.Hint(o.Output, slices.Values(names)))
	}
	return settled, nil
}
