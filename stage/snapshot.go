package stage

import (
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
)

// Publisher publishes snapshots: copies of a stage's state that other stages can read while it runs.
type Publisher[T any] struct {
	_    [0]*T
	_    noCopy
	core core.Publisher
}

// Publish declares that the stage publishes snapshots of type T. A topic has one publisher.
func Publish[T any](s *Setup, topic ...Topic) *Publisher[T] {
	declared, name := declare(s, topic)
	return (*Publisher[T])(unsafe.Pointer(declared.Publish(core.StampedOf[T](), name)))
}

// Next returns the snapshot to fill in this Tick. A Tick that does not call Next publishes nothing.
//
// The snapshot is a recycled one, with its old contents. Set every field, and copy into its slices
// and maps. Do not assign it a slice or a map that the stage goes on changing: readers would see
// that change.
func (p *Publisher[T]) Next() *T { return (*T)(p.core.Next()) }

// View reads another stage's snapshots. They are read-only, and valid until Tick returns.
type View[T any] struct {
	_    [0]*T
	_    noCopy
	core core.View
}

// Latest declares that the stage reads snapshots of type T.
func Latest[T any](s *Setup, topic ...Topic) *View[T] {
	declared, name := declare(s, topic)
	return (*View[T])(unsafe.Pointer(declared.Latest(core.StampedOf[T](), name)))
}

// Get returns the newest visible snapshot, or nil before the first.
func (v *View[T]) Get() *T {
	if _, latest := v.pair(); latest != nil {
		return &latest.Value
	}
	return nil
}

func (v *View[T]) pair() (previous, latest *core.Stamped[T]) {
	from, to := v.core.Pair()
	return (*core.Stamped[T])(from), (*core.Stamped[T])(to)
}

// HasPublisher reports, from the first Tick on, whether any stage publishes the topic. In a pipeline
// with recipes it is always true, since a stage that is loaded later may.
func (v *View[T]) HasPublisher() bool { return v.core.HasPublisher() }

// Times returns the simulated times of the two newest visible snapshots. They
// are equal until there are two.
func (v *View[T]) Times() (previous, latest time.Duration) {
	from, to := v.pair()
	if to == nil {
		return 0, 0
	}
	return from.Time, to.Time
}

// Between returns the two newest visible snapshots, and where the simulated
// time at lies between them, from 0 to 1. They are the same until there are
// two, and nil before the first.
func (v *View[T]) Between(at time.Duration) (previous, latest *T, fraction float32) {
	from, to := v.pair()
	if to == nil {
		return nil, nil, 0
	}
	fraction = 1
	if to.Time > from.Time {
		fraction = min(max(float32(at-from.Time)/float32(to.Time-from.Time), 0), 1)
	}
	return &from.Value, &to.Value, fraction
}
