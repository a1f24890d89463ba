package pipeline

// ShuffleSchedule gives each frame a random schedule, unless seed is 0.
func (p *Pipeline) ShuffleSchedule(seed uint64) { p.shuffle = seed }

// AwaitLoads starts the loads that the next frame would, and returns once they can land in it.
func (p *Pipeline) AwaitLoads() {
	for _, r := range p.changes.queue {
		if r.has(OpLoad) || p.changes.loadings[r.ID] != nil {
			<-p.loadingOf(r).done
			p.changes.attention.Store(true)
		}
	}
}

// RequestForEver makes a new request of thread 0 as soon as it has served the last.
func (p *Pipeline) RequestForEver() { p.request(p.RequestForEver) }
