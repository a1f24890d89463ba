package pipeline

import (
	"fmt"
	"slices"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/core"
)

// A channelKey is what makes a journal's channel and a program's the same one.
type channelKey struct {
	role          journal.Role
	source, topic string
}

func keyOfChannel(c journal.Channel) channelKey {
	if c.Role == journal.RoleHash {
		c.Role = journal.RoleEvent
	}
	return channelKey{c.Role, c.Source, c.Topic}
}

// unclaimedChannels lists a journal's channels by key. Those that share one,
// as a stage's handlers and its Tick do, are matched in order.
type unclaimedChannels map[channelKey][]int

func (u unclaimedChannels) claim(c journal.Channel) (index int, found bool) {
	key := keyOfChannel(c)
	if len(u[key]) == 0 {
		return 0, false
	}
	index, u[key] = u[key][0], u[key][1:]
	return index, true
}

func (r *replayer) misfit(why error) error {
	return fmt.Errorf("pipeline: the journal %s does not fit this program: %w; replay it with the program that recorded it, or record again", r.path, why)
}

// warn logs each thing once, however often the plan changes.
func (r *replayer) warn(message string, attrs ...any) {
	if key := fmt.Sprint(message, attrs); !r.said[key] {
		if r.said == nil {
			r.said = map[string]bool{}
		}
		r.said[key] = true
		r.p.config.Logger.Warn(message, attrs...)
	}
}

func (r *replayer) feederOf(in *outsideInput, recorded *journal.Channel) *feeder {
	differs := in.channel.Layout.Diff(recorded.Layout, "in the journal")
	if differs != nil {
		r.warn("these inputs have another type in the journal, so their fields are matched by name", "source", recorded.Source, "topic", recorded.Topic, "how", differs)
	}
	return &feeder{in, recorded, differs != nil}
}

// matchControls follows a new header. The rest are matched once the frame's plan is known.
func (r *replayer) matchControls() error {
	j := r.p.journal
	err := j.follow()
	r.header, r.plan = r.reader.Header(), nil
	r.controls = make([]*feeder, len(r.header.Channels))
	for i, c := range r.header.Channels {
		if at := slices.IndexFunc(j.inputs[:controlCount], func(in outsideInput) bool { return keyOfChannel(in.channel) == keyOfChannel(c) }); at >= 0 {
			r.controls[i] = r.feederOf(&j.inputs[at], &r.header.Channels[i])
		}
	}
	return err
}

// match pairs the journal's channels with the program's. Each of the journal's inputs
// must have a source. A result that only one side has is not compared, so that a run
// can be replayed with a view added or removed.
func (r *replayer) match() error {
	mistakes, j := []error{r.matchControls()}, r.p.journal
	recorded, unclaimed := r.header.Channels, unclaimedChannels{}
	r.plan, r.inputs, r.expected, r.compared = r.p.plan, make([]*feeder, len(recorded)), make([]*expectation, len(recorded)), nil
	for i, c := range recorded {
		unclaimed[keyOfChannel(c)] = append(unclaimed[keyOfChannel(c)], i)
	}
	for i := controlCount; i < len(j.inputs); i++ {
		ours := j.inputs[i].channel
		if index, found := unclaimed.claim(ours); found {
			r.inputs[index] = r.feederOf(&j.inputs[i], &recorded[index])
		} else if n := r.plan.named[ours.Source]; ours.Role != journal.RoleControl && (n == nil || !n.Presentation) {
			r.warn("the journal has nothing from this source, so it stays silent", "source", ours.Source, "topic", ours.Topic)
		}
	}
	var results []int
	for i, c := range recorded {
		n := r.plan.named[c.Source]
		switch {
		case r.controls[i] != nil || r.inputs[i] != nil || n != nil && (j.inspector.runs(n.Stage) || j.presents(n.Stage)):
		case c.Role == journal.RoleControl && c.Topic != core.LandedTopic.String():
			r.inputs[i] = &feeder{channel: &recorded[i]}
		case c.Role == journal.RoleInbox || c.Role == journal.RoleAsync:
			mistakes = append(mistakes, r.misfit(fmt.Errorf("%s from %q: the program has no such %s source", c.Topic, c.Source, c.Role)))
		case c.Role != journal.RoleControl && !r.Unchecked && (n == nil || !n.Presentation):
			results = append(results, i)
		}
	}
	if err := join(mistakes...); err != nil {
		return err // and no warning for each result of what may be another program
	}
	for _, result := range j.hasher.results {
		r.matchResult(result, unclaimed)
	}
	for _, i := range results {
		if c := recorded[i]; slices.Contains(unclaimed[keyOfChannel(c)], i) {
			r.warn("this is not in the program, so it is not compared", "stage", c.Source, "topic", c.Topic)
		}
	}
	return nil
}

func (r *replayer) matchResult(result *result, unclaimed unclaimedChannels) {
	ours, _ := result.channel(false) // Describing a hash cannot fail.
	index, found := unclaimed.claim(ours)
	if r.Unchecked || r.p.journal.inspector.ignores(result) || !found && result.local {
		return
	}
	if !found {
		r.warn("this is not in the journal, so it is not compared", "stage", ours.Source, "topic", ours.Topic)
		return
	}
	e := &expectation{result: result, channel: &r.header.Channels[index], rawNaN: r.reader.Format() == 1}
	if theirs := e.recordedLayout(); theirs != nil && ours.Hashed != nil {
		if differs := ours.Hashed.Diff(theirs, "in the journal"); differs != nil {
			r.warn("this has another type in the journal, so it is not compared", "stage", ours.Source, "topic", ours.Topic, "how", differs)
			return
		}
	}
	r.expected[index], r.compared = e, append(r.compared, e)
}
