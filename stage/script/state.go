package script

// All that a host remembers is plain data, apart from the engines, which are made
// again from it when a restore has left them stale: see replay.go.

import (
	"time"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/stage/entity"
)

type hostState struct {
	now    time.Duration
	idle   time.Duration // the pipeline's time for which its stage was disabled
	timers *timer.Wheel[*subscription]

	files    []file         // in the order first asked for
	places   map[string]int // in files
	starting []entity.ID

	runs       map[entity.ID]*run
	unsaveable int // how many runs that have not stopped cannot be saved

	listeners listeners
	handlers  map[string]*subscription // by the argument of their connections
	connects  uint64

	emitted                   []eventbus.Named
	emittedBytes, storedBytes int
}

func newHostState() hostState {
	return hostState{
		timers:    timer.NewWheel[*subscription](10 * time.Millisecond),
		places:    map[string]int{},
		runs:      map[entity.ID]*run{},
		listeners: listeners{byTopic: map[topic][]*subscription{}, stale: map[topic]bool{}},
		handlers:  map[string]*subscription{},
	}
}

type file struct {
	name    string
	seen    uint64   // the digest of the last text or error
	version *version // the last that compiled, or nil
}

func (s *hostState) file(name string) *file {
	if i, known := s.places[name]; known {
		return &s.files[i]
	}
	return nil
}

// version is one text of a file. It never changes.
type version struct {
	file       string
	text       string `framerail:"unhashed"`
	digest     uint64
	unsaveable *Error `framerail:"unhashed"`
}

// run is one entity's copy of a script.
type run struct {
	self    entity.ID
	name    string
	version *version
	top     *origin // nil if it cannot be saved, or has made no callback

	subscriptions []*subscription // by handle, with some that have ended
	ended         int             // how many
	lastHandle    int64
	sweepAbove    int

	paused  bool // while its next version starts
	stopped bool

	env      *Env            `framerail:"-"`
	reported map[string]bool `framerail:"-"` // errors, by text
}

// CanSave returns an [*Error], with the file and the line, if a running script cannot be saved.
func (s *hostState) CanSave() error {
	if s.unsaveable == 0 {
		return nil
	}
	var first *run
	for _, r := range s.runs {
		if r.version.unsaveable != nil && !r.stopped && (first == nil || r.self < first.self) {
			first = r
		}
	}
	if first == nil {
		return nil
	}
	return first.version.unsaveable
}

// MarshalBinary saves the scripts, with their texts, callbacks and timers. What they have
// stored with put is saved with the scene. It fails as CanSave does. A pipeline saves a host itself.
func (h *Host) MarshalBinary() ([]byte, error) {
	if err := h.CanSave(); err != nil {
		return nil, err
	}
	return state.Marshal(&h.hostState)
}

// UnmarshalBinary restores the scripts. Restore the scene to the same moment.
func (h *Host) UnmarshalBinary(data []byte) error { return state.Unmarshal(data, &h.hostState) }

// CopyFrom is UnmarshalBinary of the other host's MarshalBinary, only quicker.
// It panics if the other cannot be saved.
func (h *Host) CopyFrom(other *Host) {
	if err := other.CanSave(); err != nil {
		panic(err)
	}
	state.Copy(&h.hostState, &other.hostState)
}
