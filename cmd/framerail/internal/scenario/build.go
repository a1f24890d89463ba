package scenario

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// event is what every inbox and stage of a scenario sends, on a topic with its name.
type event [4]uint64

func (s *shape) build(p *pipeline.Pipeline) error {
	var senders []func(context.Context)
	for _, in := range s.inboxes {
		options := []pipeline.InboxOption{pipeline.Topic(in.name), pipeline.Capacity(in.capacity)}
		if in.network {
			options = append(options, pipeline.Network())
		}
		inbox := pipeline.NewInbox[event](p, in.name, options...)
		senders = append(senders, func(ctx context.Context) { in.send(ctx, func(events []event) { _, _ = inbox.PostAll(events) }) })
	}
	shared := map[string]*int{}
	states := func(names []string) (pointers []any) {
		for _, name := range names {
			shared[name] = cmp.Or(shared[name], new(int))
			pointers = append(pointers, shared[name])
		}
		return pointers
	}
	for _, st := range s.stages {
		options := append(st.options(), stage.Uses(states(st.uses)...), stage.Mutates(states(st.mutates)...))
		for _, name := range st.after {
			options = append(options, stage.After(s.named[name].names()...))
		}
		for _, name := range st.names() {
			p.Add(name, &dummy{stageShape: st, senders: senders}, options...)
			senders = nil // the first stage looks after them
		}
	}
	return nil
}

// send posts bursts at the inbox's rate. What does not fit is lost, as on a network.
func (in *inboxShape) send(ctx context.Context, post func([]event)) {
	each := time.Duration(float64(in.burst) / in.rate * float64(time.Second))
	ticker := time.NewTicker(max(each, time.Millisecond)) // a faster one would not be kept to
	defer ticker.Stop()
	events, sent := make([]event, in.capacity), 0
	for began := pipeline.Clock(); ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		due := int(math.Round((pipeline.Clock()-began).Seconds()*in.rate/float64(in.burst))) * in.burst
		if due > sent {
			post(events[:min(due-sent, len(events))])
			sent = due
		}
	}
}

func (st *stageShape) names() []string {
	if st.copies == 1 {
		return []string{st.name}
	}
	names := make([]string, st.copies)
	for i := range names {
		names[i] = fmt.Sprint(st.name, " ", i+1)
	}
	return names
}

var backlogs = [...]stage.Backlog{stage.Drop, stage.Conserve, stage.Combine}

func (st *stageShape) options() []stage.Option {
	options := []stage.Option{stage.Every(st.every)}
	if st.budget > 0 {
		options = append(options, stage.Budget(st.budget))
	}
	if st.limit > 0 {
		options = append(options, stage.Limit(st.limit))
	}
	switch st.mode {
	case inlineMode:
		return append(options, stage.Inline())
	case mainMode:
		return append(options, stage.Main())
	case asyncMode:
		return append(options, stage.Async(backlogs[st.backlog]))
	}
	return options
}
