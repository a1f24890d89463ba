package timer

import "time"

type phase uint8

const (
	ended   phase = iota
	running       // has exactly one current entry in the calendar
	firing        // a one-shot inside its callback, which may still reset it
)

const notFired time.Duration = -1

// record is all that a timer owns, beside its entry in the calendar.
type record[T any] struct {
	value  T
	serial uint64        // order of creation, from 1
	period time.Duration // 0 for a one-shot
	last   time.Duration
	stamp  uint32 // an entry is current only while it carries this stamp
	phase  phase
}

const pageSize = 256

// records stores timers in pages, so that growing never copies or moves them.
type records[T any] struct {
	pages []*[pageSize]record[T]
	used  uint32   // records that have ever been handed out
	free  []uint32 // a stack: a list through the records would miss the cache at each step
}

func (r *records[T]) at(index uint32) *record[T] {
	return &r.pages[index/pageSize][index%pageSize]
}

func (r *records[T]) take() uint32 {
	if n := len(r.free) - 1; n >= 0 {
		index := r.free[n]
		r.free = r.free[:n]
		return index
	}
	if r.used%pageSize == 0 {
		r.pages = append(r.pages, new([pageSize]record[T]))
	}
	r.used++
	return r.used - 1
}

// end frees a record, and lets go of its value.
func (r *records[T]) end(timer *record[T], index uint32) {
	var zero T
	timer.value, timer.phase = zero, ended
	r.free = append(r.free, index)
}
