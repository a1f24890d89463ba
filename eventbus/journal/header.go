package journal

import (
	"fmt"
	"reflect"
	"time"

	"github.com/framerail/framerail/internal/codec"
)

// A Header describes a run and the channels in its journal.
type Header struct {
	Program  string    `json:"program,omitempty"`
	Build    string    `json:"build,omitempty"` // Go version, system and processor, and the revision if it is known
	Started  time.Time `json:"started,omitzero"`
	Rate     float64   `json:"rate"` // frames per simulated second
	Seed     uint64    `json:"seed,string"`
	Threads  int       `json:"threads,omitempty"`
	Stages   []Stage   `json:"stages,omitempty"` // in plan order
	Channels []Channel `json:"channels"`
	// Flags are the program's own settings, by name, for a replay to restore.
	Flags map[string]string `json:"flags,omitempty"`
}

// A Stage is one step of the recorded plan.
type Stage struct {
	Name  string   `json:"name"`
	Kind  string   `json:"kind"`
	Every int      `json:"every,omitempty"`
	After []string `json:"after,omitempty"`
}

// A Role says what a channel's events are to the run.
type Role string

// The roles of inputs, which a replay feeds back.
const (
	RoleInbox   Role = "inbox"   // posted to an inbox
	RoleAsync   Role = "async"   // made by an async or remote stage
	RoleControl Role = "control" // something other than an event that changed the run
)

// The roles of results, which a replay compares.
const (
	RoleEvent Role = "event" // emitted by a stage inside the frame
	RoleHash  Role = "hash"  // one uint64 in place of a stage's events
	RoleState Role = "state" // one uint64: the hash of a stage's state
)

// A Layout describes the fields of an event type and how they are encoded. Its
// AppendJSON method converts the first event of a batch's Data to JSON.
type Layout = codec.Layout

// A Channel carries one producer's events on one topic.
type Channel struct {
	Role   Role    `json:"role"`
	Source string  `json:"source"` // the inbox or the stage
	Topic  string  `json:"topic"`
	Layout *Layout `json:"layout"`
	// Hashed is the layout of what a RoleHash or RoleState channel hashes, if that is known.
	Hashed *Layout `json:"hashed,omitempty"`

	codec *codec.Codec // nil in a channel that was read from a journal
}

// NewChannel describes a channel whose events have the given type. It fails,
// naming the field, if that type cannot be recorded whole.
func NewChannel(role Role, source, topic string, event reflect.Type) (Channel, error) {
	c, err := codec.For(event)
	if err != nil {
		return Channel{}, fmt.Errorf("journal: events from %q: %w", source, err)
	}
	return Channel{Role: role, Source: source, Topic: topic, Layout: c.Layout(), codec: c}, nil
}

// An Ending closes the journal of a run that was not cut short.
type Ending struct {
	Frames uint64 `json:"frames"`
	Hash   uint64 `json:"hash,string"`     // of the whole run
	Error  string `json:"error,omitempty"` // why the run failed, if it did
}
