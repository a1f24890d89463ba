package scenario

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/framerail/framerail/cmd/framerail/internal/workload"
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
		senders = append(senders, func(ctx context.Context) { in.send(ctx, inbox) })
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
func (in *inboxShape) send(ctx context.Context, inbox *pipeline.Inbox[event]) {
	each := time.Duration(float64(in.burst) / in.rate * float64(time.Second))
	ticker := time.NewTicker(max(each, time.Millisecond)) // a faster one would not be kept to
	defer ticker.Stop()
	events, sent := make([]event, in.capacity), 0
	for began := time.Now(); ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		due := int(math.Round(time.Since(began).Seconds()*in.rate/float64(in.burst))) * in.burst
		if due > sent {
			_, _ = inbox.PostAll(events[:min(due-sent, len(events))])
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
		return append(options, stage.Async([...]stage.Backlog{stage.Drop, stage.Conserve, stage.Combine}[st.backlog]))
	}
	return options
}

// dummy is a stage that only takes time.
type dummy struct {
	*stageShape
	senders []func(context.Context)

	burner    workload.Burner
	random    *rand.Rand
	in        []*stage.Reader[event]
	out       *stage.Writer[event]
	ticks     int
	chunkCost time.Duration
	burnChunk func(stage.Chunk)
	garbage   *link
}

// link is garbage of the kind that the collector has to trace.
type link struct {
	next *link
	_    [linkSize - 8]byte
}

const linkSize = 128

func (d *dummy) Init(s *stage.Setup) error {
	d.burner, d.random = workload.NewBurner(), s.Rand()
	d.burnChunk = func(stage.Chunk) { d.burner.Burn(d.chunkCost) }
	for _, name := range d.reads {
		d.in = append(d.in, stage.Read[event](s, stage.Topic(name)))
	}
	for _, name := range d.handles {
		stage.On(s, d.handle, stage.Topic(name))
	}
	if d.emits > 0 {
		d.out = stage.Write[event](s, stage.Topic(d.name))
	}
	for _, send := range d.senders {
		workload.Background(s, send)
	}
	return nil
}

func (d *dummy) handle(*stage.Frame, event) error {
	d.burner.Burn(d.eventCost)
	return nil
}

func (d *dummy) Tick(f *stage.Frame) error {
	cost, serial := d.drawCost()
	for _, in := range d.in {
		cost += time.Duration(len(in.Events())) * d.eventCost
	}
	if d.chunks > 0 {
		d.chunkCost = (cost - serial) / time.Duration(d.chunks)
		f.For(d.chunks, 1, d.burnChunk)
		cost = serial
	}
	if d.ticks++; d.spikeEvery > 0 && d.ticks%d.spikeEvery == 0 {
		cost += d.spike
	}
	d.burner.Burn(cost)
	d.garbage = nil
	for range (d.allocates + linkSize - 1) / linkSize {
		d.garbage = &link{next: d.garbage}
	}
	for i := range uint64(d.emits) {
		d.out.Emit(event{f.Number, i})
	}
	return nil
}

// drawCost is log-normal, as real costs tend to be: never negative, and with a long tail.
func (d *dummy) drawCost() (cost, serial time.Duration) {
	if d.spread == 0 || d.cost == 0 {
		return d.cost, d.serial
	}
	ratio := float64(d.spread) / float64(d.cost)
	variance := math.Log1p(ratio * ratio)
	factor := math.Exp(math.Sqrt(variance)*d.random.NormFloat64() - variance/2)
	return time.Duration(float64(d.cost) * factor), time.Duration(float64(d.serial) * factor)
}
