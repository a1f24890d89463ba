package host

import (
	"runtime/metrics"
	"time"
)

const cyclesMetric = "/gc/cycles/total:gc-cycles"

// Collector follows the garbage collector from outside. The runtime says what a
// cycle cost only when it is over, but each cycle starts with a pause, so a pause
// without a finished cycle means that one is under way.
type Collector struct {
	samples        [3]metrics.Sample
	cycles, pauses uint64
	cpu            float64
	marking        bool
}

// NewCollector returns a Collector that counts from now.
func NewCollector() *Collector {
	c := &Collector{samples: [3]metrics.Sample{
		{Name: cyclesMetric}, {Name: "/sched/pauses/total/gc:seconds"}, {Name: "/cpu/classes/gc/total:cpu-seconds"},
	}}
	c.Took(0)
	c.marking = false
	return c
}

// Took returns the most that collection can have taken of the time since the
// last call, which was elapsed ago. It allocates nothing.
func (c *Collector) Took(elapsed time.Duration) time.Duration {
	metrics.Read(c.samples[:])
	cycles, cpu := c.samples[0].Value.Uint64(), c.samples[2].Value.Float64()
	var pauses uint64
	for _, count := range c.samples[1].Value.Float64Histogram().Counts {
		pauses += count
	}
	took := time.Duration((cpu - c.cpu) * float64(time.Second))
	if c.marking = cycles == c.cycles && (c.marking || pauses != c.pauses); c.marking {
		took = elapsed
	}
	c.cycles, c.pauses, c.cpu = cycles, pauses, cpu
	return min(took, elapsed)
}
