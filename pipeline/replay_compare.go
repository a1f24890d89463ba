package pipeline

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/eventbus/journal"
)

// A Divergence is the first thing in a replay that differs from the recording.
type Divergence struct {
	Frame uint64
	Stage string // the first in plan order; "(timers)" for timed events
	Topic string // set if its events differ
	State string // set if its state differs: the name given to Setup.Hash

	// If the journal holds the topic's events, Index is the first that differs,
	// and Recorded and Replayed are that event as JSON, or "" where there was
	// none. Otherwise Index is -1, and they are hashes.
	Index              int
	Recorded, Replayed string

	// Others are the later stages that also differ in this frame.
	Others []string

	hints []string
}

func (d *Divergence) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "pipeline: stage %q diverged in frame %d: ", d.Stage, d.Frame)
	switch {
	case d.Topic == "":
		fmt.Fprintf(&text, "its state %q differs", d.State)
	case d.Index < 0:
		fmt.Fprintf(&text, "its events on topic %s differ", d.Topic)
	default:
		fmt.Fprintf(&text, "its event %d on topic %s differs", d.Index, d.Topic)
	}
	recorded, replayed := excerpts(cmp.Or(d.Recorded, "(none)"), cmp.Or(d.Replayed, "(none)"))
	fmt.Fprintf(&text, "\n  recorded: %s\n  replayed: %s", recorded, replayed)
	if len(d.Others) > 0 {
		fmt.Fprintf(&text, "\n  These stages differ in the same frame: %s.", strings.Join(d.Others, ", "))
	}
	for _, hint := range d.hints {
		text.WriteString("\n  " + hint)
	}
	return text.String()
}

// excerpts shortens long texts to the part around their first difference.
func excerpts(a, b string) (string, string) {
	const context = 200
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	cut := func(text string) string {
		if end := same + context; end < len(text) {
			text = text[:end] + "…"
		}
		if same > context {
			text = "…" + text[same-context:]
		}
		return strings.ToValidUTF8(text, "")
	}
	return cut(a), cut(b)
}

// An expectation is a result, and what the journal has for it in this frame.
type expectation struct {
	*result
	channel  *journal.Channel
	recorded journal.Batch
}

// layout returns the layout of what was recorded or hashed, or nil if that is not known.
func (e *expectation) layout() *journal.Layout {
	if e.channel.Role == journal.RoleEvent {
		return e.channel.Layout
	}
	return e.channel.Hashed
}

func (e *expectation) recordedHash() uint64 {
	if e.channel.Role == journal.RoleEvent {
		return xxhash.Sum64(e.recorded.Data)
	}
	hash, _ := e.recorded.Hash() // A batch of another shape differs.
	return hash
}

func (e *expectation) met() bool {
	if e.count == 0 || e.recorded.Count == 0 {
		return e.count == e.recorded.Count
	}
	return e.hash == e.recordedHash()
}

func (r *replayer) compare(frame *journal.Frame) (first *Divergence) {
	for _, e := range r.compared {
		e.recorded = journal.Batch{}
	}
	for _, batch := range frame.Results {
		if e := r.expected[batch.Channel]; e != nil {
			e.recorded = batch
		}
	}
	for _, e := range r.compared {
		switch {
		case e.met():
		case first == nil:
			first = r.explain(e, frame.Number)
		case e.stage != first.Stage && !slices.Contains(first.Others, e.stage):
			first.Others = append(first.Others, e.stage)
		}
	}
	return first
}

func (r *replayer) explain(e *expectation, frame uint64) *Divergence {
	d := &Divergence{Frame: frame, Stage: e.stage, Topic: e.name, Index: -1}
	if e.channel.Role == journal.RoleEvent && e.codec != nil {
		d.Index, d.Recorded, d.Replayed = e.firstDifferingEvent()
		return d
	}
	if e.recorded.Count > 0 {
		d.Recorded = fmt.Sprintf("hash %016x", e.recordedHash())
	}
	if e.count > 0 {
		d.Replayed = fmt.Sprintf("hash %016x", e.hash)
	}
	if e.events == nil {
		d.Topic, d.State = "", e.name
		d.hints = r.otherMutators(e.result)
	} else if e.codec != nil {
		d.hints = []string{e.describeReplayed(), "The journal has only a hash of them. To see both events, run the checker, or record with every event."}
	}
	return d
}

// describeReplayed shows the first few of the events that the replay made.
func (e *expectation) describeReplayed() string {
	const room = 400
	data, _ := e.codec.Append(nil, e.first, e.count) // It has just been hashed.
	var text []byte
	for len(data) > 0 && len(text) < room {
		text, data, _ = e.codec.Layout().AppendJSON(append(text, ' '), data)
	}
	if len(data) > 0 || len(text) > room {
		text = append(text[:min(len(text), room)], "…"...)
	}
	return fmt.Sprintf("The replay made %d:%s", e.count, bytes.ToValidUTF8(text, nil))
}

// otherMutators names the stages that may have changed a state before it was hashed.
func (r *replayer) otherMutators(state *result) (hints []string) {
	for _, s := range r.p.plan.stages {
		if state.codec != nil && s.Name != state.stage && slices.Contains(s.Mutates, state.state) {
			hints = append(hints, fmt.Sprintf("Stage %q also mutates that state, which is hashed when the frame ends.", s.Name))
		}
	}
	return hints
}

func (e *expectation) firstDifferingEvent() (index int, recorded, replayed string) {
	ours, _ := e.codec.Append(nil, e.first, e.count) // It has just been hashed.
	theirs := e.recorded.Data
	// next takes one event from data. Past the end it gives nothing.
	next := func(data *[]byte) (raw, text []byte) {
		text, rest, _ := e.channel.Layout.AppendJSON(nil, *data)
		raw, *data = (*data)[:len(*data)-len(rest)], rest
		return raw, text
	}
	for ; ; index++ {
		theirRaw, theirText := next(&theirs)
		ourRaw, ourText := next(&ours)
		if len(ourRaw) == 0 || !bytes.Equal(ourRaw, theirRaw) {
			return index, string(theirText), string(ourText)
		}
	}
}
