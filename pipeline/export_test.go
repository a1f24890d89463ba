package pipeline

// ShuffleSchedule gives each frame a random schedule, unless seed is 0.
func (p *Pipeline) ShuffleSchedule(seed uint64) { p.shuffle = seed }
