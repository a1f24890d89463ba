package bench

import (
	"time"

	"github.com/framerail/framerail/bench/internal/digest"
	"github.com/framerail/framerail/bench/internal/host"
	"github.com/framerail/framerail/pipeline"
)

// A reading costs two system calls for each thread, so readings are this far apart
// for each thread, which is under 1% of the time. A frame longer than that, or one
// that missed its deadline, is always read.
const readingGap = 250 * time.Microsecond

// probe reads what the collector and the operating system took since its last reading.
type probe struct {
	p             *pipeline.Pipeline
	collector     *host.Collector
	last, gap     time.Duration
	totals, gains []digest.Usage // by thread
}

func newProbe(p *pipeline.Pipeline, threads int) probe {
	return probe{
		p: p, collector: host.NewCollector(), last: pipeline.Clock(), gap: time.Duration(threads+1) * readingGap,
		totals: make([]digest.Usage, threads), gains: make([]digest.Usage, threads),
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
		ran, waited := p.p.ThreadUsage(thread)
		p.totals[thread] = digest.Usage{Ran: ran, Waited: waited}
		p.gains[thread] = digest.Usage{Ran: max(ran-before.Ran, 0), Waited: max(waited-before.Waited, 0)}
	}
	gc, assists := p.collector.Took(elapsed)
	return digest.Interference{GC: gc, Assists: assists, Threads: p.gains}
}
