package pipeline

import (
	"fmt"

	"github.com/framerail/framerail/eventbus/journal"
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

// match pairs the journal's channels with the program's. Inputs must agree. A
// result that only one side has is not compared, so that a run can be replayed
// with a view added or removed.
func (r *replayer) match(inputs []outsideInput, results []*result) error {
	recorded, logger := r.reader.Header().Channels, r.p.config.Logger
	r.inputs, r.expected = make([]*outsideInput, len(recorded)), make([]*expectation, len(recorded))
	unclaimed := unclaimedChannels{}
	for i, c := range recorded {
		unclaimed[keyOfChannel(c)] = append(unclaimed[keyOfChannel(c)], i)
	}
	var mistakes []error
	refuse := func(c journal.Channel, why error) {
		if why != nil {
			mistakes = append(mistakes, r.misfit(fmt.Errorf("%s from %q: %w", c.Topic, c.Source, why)))
		}
	}

	for i := range inputs {
		ours := inputs[i].channel
		switch index, found := unclaimed.claim(ours); {
		case found:
			r.inputs[index] = &inputs[i]
			refuse(ours, ours.Layout.Diff(recorded[index].Layout, "in the journal"))
		case ours.Role != journal.RoleControl:
			logger.Warn("the journal has nothing from this source, so it stays silent", "source", ours.Source, "topic", ours.Topic)
		}
	}
	for _, result := range results {
		ours, _ := result.channel(false) // Describing a hash cannot fail.
		switch index, found := unclaimed.claim(ours); {
		case r.Unchecked:
		case found:
			e := &expectation{result: result, channel: &recorded[index]}
			r.expected[index], r.compared = e, append(r.compared, e)
			if theirs := e.layout(); theirs != nil && ours.Hashed != nil {
				refuse(ours, ours.Hashed.Diff(theirs, "in the journal"))
			}
		default:
			logger.Warn("this is not in the journal, so it is not compared", "stage", ours.Source, "topic", ours.Topic)
		}
	}
	for i, c := range recorded {
		switch {
		case r.inputs[i] != nil || r.expected[i] != nil || c.Role == journal.RoleControl:
		case c.Role == journal.RoleInbox || c.Role == journal.RoleAsync:
			refuse(c, fmt.Errorf("the program has no such %s source", c.Role))
		case !r.Unchecked:
			logger.Warn("this is not in the program, so it is not compared", "stage", c.Source, "topic", c.Topic)
		}
	}
	return join(mistakes...)
}
