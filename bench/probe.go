package bench

import (
	"time"

	"github.com/framerail/framerail/bench/internal/digest"
	"github.com/framerail/framerail/bench/internal/host"
	"github.com/framerail/framerail/pipeline"
)

const (
	// A reading costs a system call for each thread, so readings are this far apart
	// for each thread, which is about 0.5% of the time. A frame longer than that, or
	// one that missed its deadline, is always read.
	readingGap = 250 * time.Microsecond
)

// probe reads what the collector and the operating system took since its last reading.
type probe struct {
	p         *pipeline.Pipeline
	collector *host.Collector
	last, gap time.Duration
	totals    []time.Duration // by thread
	waits     []time.Duration
}

func newProbe(p *pipeline.Pipeline, threads int) probe {
	return probe{
		p: p, collector: host.NewCollector(), last: pipeline.Clock(), gap: time.Duration(threads+1) * readingGap,
		totals: make([]time.Duration, threads), waits: make([]time.Duration, threads),
	}
}

func (p *probe) read(r *pipeline.Record) digest.Interference {
	elapsed := r.End - p.last
	// A frame that only makes up for another is not read: that would slow the catching up.
	if elapsed < p.gap && (!r.Missed || elapsed < r.Period) {
		return digest.Interference{}
	}
	p.last = r.End
	for thread, before := range p.totals {
		p.totals[thread] = p.p.RunQueueWait(thread)
		p.waits[thread] = max(p.totals[thread]-before, 0)
	}
	return digest.Interference{GC: p.collector.Took(elapsed), CPUWait: p.waits}
}
