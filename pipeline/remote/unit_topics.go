package remote

import (
	"slices"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
)

// These travel between a server and a unit beside the stage's own topics. Their names and fields are in the wire format.
type (
	// outcome is how a Tick ended, if not quietly.
	outcome struct {
		Stop    bool
		Failed  bool
		Message string
		Dropped uint64 // always 0, since it is the server that drops ticks
		Hash    uint64
	}
	// hashWord is one of the unit's shares of the run's hash.
	hashWord uint64
	// saved is the unit's pipeline after a tick. It travels alone, and answers none.
	saved struct {
		Checkpoint []byte
		Error      string
	}
	// rewind takes the unit to a checkpoint, or with none to its start. It travels alone, and is answered.
	rewind struct {
		Checkpoint []byte
		Landed     uint64 // the server has the results of the ticks before this frame
	}
)

// topics is all that crosses between a server and one unit.
type topics struct {
	down, outlets                   ports // the stage's own
	allDown, up                     ports // with the others
	words, saves, outcomes, rewinds *port // nil if they are not wanted
}

func newUnitTopics(l *core.Isolated, hashes, saves bool) (t topics, err error) {
	var reads, writes []Topic
	if hashes {
		writes = append(writes, Events[hashWord]())
	}
	first := len(writes)
	for _, in := range l.Inlets {
		reads = append(reads, plainTopic(in.Channel))
	}
	for _, out := range l.Outlets {
		writes = append(writes, plainTopic(out.Channel))
	}
	if saves {
		reads, writes = append(reads, Events[rewind]()), append(writes, Events[saved]())
	}
	if t.allDown, err = newPorts(reads); err != nil {
		return t, err
	}
	if t.up, err = newPorts(append(writes, Events[outcome]())); err != nil {
		return t, err
	}
	t.down, t.outlets, t.outcomes = t.allDown[:len(l.Inlets)], t.up[first:first+len(l.Outlets)], t.up[len(t.up)-1]
	for _, in := range t.down {
		in.pairs = true
	}
	if hashes {
		t.words = t.up[0]
	}
	if saves {
		t.rewinds, t.saves = t.allDown[len(t.down)], t.up[len(t.up)-2]
	}
	return t, nil
}

// into takes the one value of a topic that has one at a time.
type into[T any] struct{ value *T }

func (i into[T]) Feed(_ uint64, n int) unsafe.Pointer {
	if n != 1 { // a peer's mistake must not write past it
		return unsafe.Pointer(&make([]T, n)[0])
	}
	return unsafe.Pointer(i.value)
}

// appendUp appends a unit's values, given the server's index of each topic.
func (t *topics) appendUp(batch []byte, index []int, p *port, v values, frame uint64) ([]byte, error) {
	return p.appendSection(batch, index[slices.Index(t.up, p)], v, frame)
}
