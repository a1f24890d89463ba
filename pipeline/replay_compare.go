package pipeline

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/state"
)

// A Divergence is the first thing in a replay that differs from the recording.
type Divergence struct {
	Frame uint64
	Stage string // the first in plan order, or the one that the checker saw write it; "(timers)" for timed events
	Topic string // set if its events differ
	State string // set if state differs: the name that it was declared with, or "snapshot" and a topic

	// If the journal holds the topic's events, Index is the first that differs,
	// and Recorded and Replayed are that event as JSON, or "" where there was
	// none. Otherwise Index is -1. They are then hashes, or under the checker
	// the two values at Path.
	Index              int
	Recorded, Replayed string
	// Path is the first field that differs, such as players[3].Score, if that is known.
	Path string

	// Others are the later stages that also differ in this frame.
	Others []string

	hints []string
	calls bool // of Enable and Disable
	lent  bool // an event or a snapshot has changed since it was sent
}

func (d *Divergence) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "pipeline: stage %q diverged in frame %d: ", d.Stage, d.Frame)
	switch {
	case d.lent && d.Topic == "":
		text.WriteString("its " + d.State + " was changed after it was published")
	case d.lent:
		fmt.Fprintf(&text, "what its event on topic %s points to was changed after it was emitted", d.Topic)
	case d.calls:
		text.WriteString("its " + d.State + " differ")
	case d.Topic == "":
		fmt.Fprintf(&text, "its state %q differs", d.State)
	case d.Index < 0:
		fmt.Fprintf(&text, "its events on topic %s differ", d.Topic)
	default:
		fmt.Fprintf(&text, "its event %d on topic %s differs", d.Index, d.Topic)
	}
	recorded, replayed := excerpts(cmp.Or(d.Recorded, "(none)"), cmp.Or(d.Replayed, "(none)"))
	switch {
	case d.Path != "" && d.Topic == "":
		fmt.Fprintf(&text, "\n  %s: %s, then %s", d.Path, recorded, replayed)
	case d.Path != "":
		field, _ := state.Diff([]byte(d.Recorded), []byte(d.Replayed))
		first, second := excerpts(cmp.Or(field.First, "(none)"), cmp.Or(field.Second, "(none)"))
		fmt.Fprintf(&text, "\n  %s: %s, then %s", d.Path, first, second)
		fallthrough
	case !d.calls && (!d.lent || d.Topic != ""):
		fmt.Fprintf(&text, "\n  recorded: %s\n  replayed: %s", recorded, replayed)
	}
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
	rawNaN   bool // the journal hashed each NaN as it was
}

// recordedLayout returns the layout of what was recorded or hashed, or nil if that is not known.
func (e *expectation) recordedLayout() *journal.Layout {
	if e.channel.Role == journal.RoleEvent {
		return e.channel.Layout
	}
	return e.channel.Hashed
}

func (e *expectation) recordedHash() uint64 {
	if e.channel.Role == journal.RoleEvent {
		if e.codec != nil {
			e.codec.Canonicalize(e.recorded.Data, e.recorded.Count)
		}
		return xxhash.Sum64(e.recorded.Data)
	}
	hash, _ := e.recorded.Hash() // A batch of another shape differs.
	return hash
}

func (e *expectation) met() bool {
	if e.count == 0 || e.recorded.Count == 0 {
		return e.count == e.recorded.Count
	}
	recorded := e.recordedHash()
	if e.hash != recorded && e.rawNaN && e.codec != nil {
		data, _ := e.codec.Append(nil, e.first, e.count) // It has just been hashed.
		return xxhash.Sum64(data) == recorded
	}
	return e.hash == recorded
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
	if first != nil && r.header.Build != thisBuild() {
		first.hints = append(first.hints, fmt.Sprintf("The journal was made by another build: %q. This one is %q.", r.header.Build, thisBuild()))
	}
	return first
}

func (r *replayer) explain(e *expectation, frame uint64) *Divergence {
	d := &Divergence{Frame: frame, Stage: e.stage, Topic: e.name, Index: -1, calls: e.calls}
	if e.channel.Role == journal.RoleEvent && e.codec != nil {
		ours, _ := e.codec.AppendCanonical(nil, e.first, e.count) // It has just been hashed.
		d.setEvents(e.channel.Layout, e.recorded.Data, ours)
		return d
	}
	if e.recorded.Count > 0 {
		d.Recorded = fmt.Sprintf("hash %016x", e.recordedHash())
	}
	if e.count > 0 {
		d.Replayed = fmt.Sprintf("hash %016x", e.hash)
	}
	if !e.isEvents() {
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
func (r *replayer) otherMutators(of *result) (hints []string) {
	for _, s := range r.p.plan.stages {
		if of.state != nil && s.Name != of.stage && slices.Contains(s.Mutates, of.state) {
			hints = append(hints, fmt.Sprintf("Stage %q also mutates that state, which is hashed when the frame ends.", s.Name))
		}
	}
	return hints
}

// setEvents fills in the first event in which two encoded batches differ.
func (d *Divergence) setEvents(layout *journal.Layout, theirs, ours []byte) {
	// next takes one event from data. Past the end it gives nothing.
	next := func(data *[]byte) (raw, text []byte) {
		text, rest, _ := layout.AppendJSON(nil, *data)
		raw, *data = (*data)[:len(*data)-len(rest)], rest
		return raw, text
	}
	for d.Index = 0; ; d.Index++ {
		theirRaw, theirText := next(&theirs)
		ourRaw, ourText := next(&ours)
		if len(ourRaw) == 0 || !bytes.Equal(ourRaw, theirRaw) {
			field, _ := state.Diff(theirText, ourText)
			d.Recorded, d.Replayed, d.Path = string(theirText), string(ourText), strings.TrimPrefix(field.Path, ".")
			return
		}
	}
}
