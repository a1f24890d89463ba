package core

import (
	"time"

	"github.com/framerail/framerail/internal/untyped"
)

// outParcel is what an async Tick gave one Writer or Publisher.
type outParcel interface {
	begin()
	// end takes over what the Tick made, unless keep is false, and reports whether there is any.
	end(keep bool) bool
	land(frame uint64, keep bool)
}

// ticket is the plain part of a job.
type ticket struct {
	Number      uint64
	Time, Delta time.Duration
	Ticks       int
	Weight      int    // its part of the backlog
	LandAt      uint64 // under LandAfter, once it has been handed over
}

// job is one Tick of an async stage, with all that goes in and comes out. From when
// it is handed over until it has finished, thread 0 only reads its inputs.
type job struct {
	ticket
	batches            []batch // by reader
	pairs              []pair  // by view
	failures           uint64  // the stage's that thread 0 knew of, when it made the job
	jumps, corrections uint64
	void               bool // thread 0's own: its results must not land

	out        []outParcel
	after      *asyncImage // the stage's state, if it is saved
	failure    *Fault
	start, end time.Duration
}

func newJob(s *Stage) *job {
	j := &job{pairs: make([]pair, len(s.views))}
	for _, in := range s.readers {
		j.batches = append(j.batches, batch{reader: in})
	}
	for _, out := range s.outputs {
		j.out = append(j.out, out.newParcel())
	}
	return j
}

// add takes in the current frame.
func (j *job) add(s *Stage) {
	w := s.world
	j.ticket = ticket{Number: w.Number, Time: w.Time, Delta: j.Delta + w.delta, Ticks: 1, Weight: 1}
	j.failures, j.jumps, j.corrections = s.Counts.Failures.Load(), w.jumps, w.corrections
	for i := range j.batches {
		j.batches[i].add(w.Number)
	}
	for i, view := range s.views {
		j.pairs[i].set(view.topic.now)
	}
}

// absorb joins a later tick to j.
func (j *job) absorb(later *job) {
	j.ticket = ticket{Number: later.Number, Time: later.Time, Delta: j.Delta + later.Delta, Ticks: j.Ticks + later.Ticks, Weight: j.Weight + later.Weight}
	j.failures, j.jumps, j.corrections = later.failures, later.jumps, later.corrections
	for i := range j.batches {
		j.batches[i].push(later.batches[i].events.Slice)
	}
	for i := range j.pairs {
		j.pairs[i].set(later.pairs[i])
	}
}

// passOn gives a later tick the events that must outlive j. Each tick that has
// brought some counts in the backlog, so that they cannot pile up for ever.
func (j *job) passOn(later *job) {
	if j.hasKept() {
		if !later.hasKept() {
			later.Weight = 0
		}
		later.Weight += j.Weight
	}
	for i := range j.batches {
		j.batches[i].passOn(&later.batches[i])
	}
}

func (j *job) hasKept() bool {
	for i := range j.batches {
		if b := &j.batches[i]; b.reader.Kept && b.count() > 0 {
			return true
		}
	}
	return false
}

func (j *job) present(s *Stage) {
	s.frame.Number, s.frame.Time, s.frame.Delta, s.jumps.known = j.Number, j.Time, j.Delta, j.jumps
	s.corrections.known = j.corrections
	for i := range j.batches {
		j.batches[i].present()
	}
	for i, view := range s.views {
		view.shown = &j.pairs[i]
	}
	for _, out := range j.out {
		out.begin()
	}
}

func (j *job) events() (n int) {
	for i := 0; j != nil && i < len(j.batches); i++ {
		n += j.batches[i].count()
	}
	return n
}

// results returns how many events the Tick has emitted.
func (j *job) results() (n int) {
	for _, out := range j.out {
		if r, ok := out.(*result); ok && !r.writer.out.about.Plumbing() {
			n += r.events.Len
		}
	}
	return n
}

func (j *job) empty() {
	j.ticket, j.failure, j.void = ticket{}, nil, false
	for i := range j.batches {
		j.batches[i].empty()
	}
	for i := range j.pairs {
		j.pairs[i].set(pair{})
	}
}

// copyInputs makes j's inputs the same as another's.
func (j *job) copyInputs(from *job) {
	j.empty()
	j.absorb(from)
	j.ticket = from.ticket
}

// inputs returns the address of a batch's events.
func (j *job) inputs(reader int) *untyped.Slice { return &j.batches[reader].events.Slice }
