package remote

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// MaxBatch is the most bytes in a tick, or in a reply to one, whatever the broker's max_payload.
const MaxBatch = wire.MaxBatch

// Limits bound what one unit or client sends. A batch past one is refused whole,
// and both sides are told. A second's worth may come at once, and what went unused
// in the last Config.Timeout, so that an outage can be made up for.
type Limits struct {
	BatchBytes      int // MaxBatch at most
	EventsPerSecond int // an empty batch counts as one
	BytesPerSecond  int
}

func (l Limits) or(defaults Limits) (Limits, error) {
	if min(l.BatchBytes, l.EventsPerSecond, l.BytesPerSecond) < 0 {
		return l, errors.New("it has a negative limit; leave it 0 for the default")
	}
	if l.BatchBytes > MaxBatch {
		return l, fmt.Errorf("its BatchBytes is %d, but the limit is %d", l.BatchBytes, MaxBatch)
	}
	return Limits{
		cmp.Or(l.BatchBytes, defaults.BatchBytes),
		cmp.Or(l.EventsPerSecond, defaults.EventsPerSecond),
		cmp.Or(l.BytesPerSecond, defaults.BytesPerSecond),
	}, nil
}
