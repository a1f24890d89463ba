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
	samples        [4]metrics.Sample
	cycles, pauses uint64
	cpu, assists   float64
	lastAssists    time.Duration // in the last cycle
	marking        bool
}

// NewCollector returns a Collector that counts from now.
func NewCollector() *Collector {
	c := &Collector{samples: [...]metrics.Sample{
		{Name: cyclesMetric}, {Name: "/sched/pauses/total/gc:seconds"},
		{Name: "/cpu/classes/gc/total:cpu-seconds"}, {Name: "/cpu/classes/gc/mark/assist:cpu-seconds"},
	}}
	c.Took(0)
	c.marking = false
	return c
}

// Took returns the most that collection can have taken of the time since the last call, which was
// elapsed ago, and about how much of it goroutines did themselves as they allocated. It allocates nothing.
func (c *Collector) Took(elapsed time.Duration) (most, assists time.Duration) {
	metrics.Read(c.samples[:])
	cycles := c.samples[0].Value.Uint64()
	var pauses uint64
	for _, count := range c.samples[1].Value.Float64Histogram().Counts {
		pauses += count
	}
	gain := func(total *float64, now metrics.Value) time.Duration {
		before := *total
		*total = now.Float64()
		return time.Duration((*total - before) * float64(time.Second))
	}
	most, assists = gain(&c.cpu, c.samples[2].Value), gain(&c.assists, c.samples[3].Value)
	if cycles != c.cycles {
		c.lastAssists = assists / time.Duration(cycles-c.cycles)
	}
	if c.marking = cycles == c.cycles && (c.marking || pauses != c.pauses); c.marking {
		// The heap at most doubles from one cycle to the next, unless GOGC says otherwise.
		most, assists = elapsed, assists+2*c.lastAssists
	}
	c.cycles, c.pauses = cycles, pauses
	return min(most, elapsed), min(assists, elapsed)
}
