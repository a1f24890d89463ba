package core

import "time"

// inParcel is what one Reader or View will show an async Tick.
type inParcel interface {
	add(frame uint64)
	absorb(later inParcel)
	present()
	count() int
	empty()
}

// outParcel is what an async Tick gave one Writer or Publisher.
type outParcel interface {
	begin()
	// end takes over what the Tick made, unless keep is false, and reports whether there is any.
	end(keep bool) bool
	land(frame uint64)
}

// job is one Tick of an async stage, with all that goes in and comes out. It
// belongs to thread 0 or to the stage's goroutine, never to both.
type job struct {
	number     uint64
	time       time.Duration
	delta      time.Duration
	ticks      int
	failures   uint64 // the stage's that thread 0 knew of, when it made the job
	in         []inParcel
	out        []outParcel
	failure    *StageError
	start, end time.Duration
}

func newJob(s *Stage) *job {
	j := new(job)
	for _, in := range s.readers {
		j.in = append(j.in, &batch{reader: in})
	}
	for _, view := range s.views {
		j.in = append(j.in, &heldPair{view: view})
	}
	for _, out := range s.outputs {
		j.out = append(j.out, out.newParcel())
	}
	return j
}

// add takes in the current frame.
func (j *job) add(s *Stage) {
	w := s.world
	j.number, j.time, j.ticks, j.failures = w.Number, w.Time, 1, s.Counts.Failures.Load()
	j.delta += w.delta
	for _, in := range j.in {
		in.add(w.Number)
	}
}

// absorb joins a later tick to j.
func (j *job) absorb(later *job) {
	j.number, j.time, j.failures = later.number, later.time, later.failures
	j.delta += later.delta
	j.ticks += later.ticks
	for i, in := range j.in {
		in.absorb(later.in[i])
	}
}

// bequeath passes to a later tick the events that must outlive j.
func (j *job) bequeath(later *job) {
	for i, in := range j.in {
		if events, ok := in.(*batch); ok {
			events.bequeath(later.in[i].(*batch))
		}
	}
}

func (j *job) events() (n int) {
	if j == nil {
		return 0
	}
	for _, in := range j.in {
		n += in.count()
	}
	return n
}

func (j *job) empty() {
	j.delta, j.failure = 0, nil
	for _, in := range j.in {
		in.empty()
	}
}
