package wire

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/framerail/framerail/internal/codec"
)

// Kind says what a JSON message is.
type Kind string

// The kinds. Batch is the JSON form of a batch; the others are control messages.
const (
	Probe   Kind = "probe"
	Hello   Kind = "hello"
	Welcome Kind = "welcome"
	Ping    Kind = "ping"
	Pong    Kind = "pong"
	Skip    Kind = "skip"
	Refusal Kind = "refusal"
	Unknown Kind = "unknown"
	Denial  Kind = "denial"
	Bye     Kind = "bye"
	Logout  Kind = "logout"
	Batch   Kind = "batch"
)

// MaxSession is the highest session or run number, so that JavaScript can hold one.
const MaxSession = 1<<53 - 1

// NewID returns a random session or run number.
func NewID() uint64 { return rand.Uint64N(MaxSession) + 1 }

// Topic describes a topic in a hello or a welcome.
type Topic struct {
	Name     string        `json:"name"`
	Snapshot bool          `json:"snapshot,omitempty"`
	Layout   *codec.Layout `json:"layout,omitempty"`
}

// Terms are what a welcome asks of a unit.
type Terms struct {
	Stage   string `json:"stage,omitempty"`   // its name in the plan, which seeds its random source
	Hash    bool   `json:"hash,omitempty"`    // of its state, in each outcome
	HashRun bool   `json:"hashRun,omitempty"` // its share of the run's hash, in each reply
	Halt    bool   `json:"halt,omitempty"`    // a failure ends the run, so it runs no Tick after one
	Drops   bool   `json:"drops,omitempty"`   // its timers run on through the frames for which it gets no tick
	Saves   bool   `json:"saves,omitempty"`   // the server keeps its state
}

// Message is any JSON message. Each kind uses a few of the fields.
type Message struct {
	Kind    Kind   `json:"kind"`
	Version int    `json:"version,omitempty"`
	Session uint64 `json:"session"`
	Reason  string `json:"reason,omitempty"`

	Reads  []Topic `json:"reads,omitempty"`
	Writes []Topic `json:"writes,omitempty"`

	Run      uint64  `json:"run,omitempty"`
	Rate     float64 `json:"rate,omitempty"`
	Seed     uint64  `json:"seed,omitempty,string"`
	Timeout  int64   `json:"timeoutMs,omitempty"`
	MaxBytes int     `json:"maxBytes,omitempty"`
	JSON     bool    `json:"json,omitempty"`
	Terms

	// The last sequence number of each stream that the sender has sent or has taken.
	Ticks    uint64 `json:"ticks"`
	Private  uint64 `json:"private"`
	Up       uint64 `json:"up"`
	Expected uint64 `json:"expected,omitempty"` // in a pong: what Up would be had nothing been lost
	Repair   bool   `json:"repair,omitempty"`
	Stamp    uint64 `json:"stamp,omitempty"` // a ping's own, which rises; in a pong, the last ping's
	Late     bool   `json:"late,omitempty"`

	// How much of each stream's next batch has come in pieces.
	TicksBytes   int `json:"ticksBytes,omitempty"`
	PrivateBytes int `json:"privateBytes,omitempty"`
	UpBytes      int `json:"upBytes,omitempty"`

	Stream Stream                       `json:"stream,omitempty"`
	Seq    uint64                       `json:"seq,omitempty"`
	Frame  uint64                       `json:"frame,omitempty"`
	Events map[string][]json.RawMessage `json:"events,omitempty"`
}

// Encode returns the message as JSON.
func (m *Message) Encode() []byte {
	text, err := json.Marshal(m)
	if err != nil {
		panic(fmt.Sprintf("wire: a %s cannot be written: %v", m.Kind, err))
	}
	return text
}

// Decode reads a JSON message. Its layouts have yet to be validated.
func Decode(text []byte) (*Message, error) {
	m := new(Message)
	if err := json.Unmarshal(text, m); err != nil {
		return nil, fmt.Errorf("the message is neither a version %d batch nor JSON of the right shape: %w", Version, err)
	}
	return m, nil
}

// Match names the first of their topics that has no match in ours, if there is
// one. verb is what the peer would do with them. A layout may be left out only if loose is set.
func Match(ours, theirs []Topic, verb string, loose bool) error {
	for _, their := range theirs {
		i := Index(ours, their.Name, their.Snapshot)
		switch {
		case i < 0:
			var names []string
			for _, t := range ours {
				names = append(names, t.Name)
			}
			return fmt.Errorf("it may not %s the topic %.200q (it may %s %q)", verb, their.Name, verb, names)
		case their.Layout == nil && !loose:
			return fmt.Errorf("it gave no layout for the topic %s", their.Name)
		case their.Layout != nil:
			err := their.Layout.Validate()
			if err == nil {
				err = ours[i].Layout.Diff(their.Layout, "in the joining process")
			}
			if err != nil {
				return fmt.Errorf("its topic %s differs from the server's (build both from one source): %w", their.Name, err)
			}
		}
	}
	return nil
}

// Index returns the place of a topic in a list, or -1.
func Index(topics []Topic, name string, snapshot bool) int {
	for i, t := range topics {
		if t.Name == name && t.Snapshot == snapshot {
			return i
		}
	}
	return -1
}
