package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestRandomPlansMatchTheSerialModel(t *testing.T) {
	plans := 60
	if testing.Short() {
		plans = 20
	}
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		for seed := range plans {
			spec := randomPlan(rand.New(rand.NewPCG(uint64(seed), 1)))
			got, want := spec.run(t, build(pipeline.Config{Rate: modelRate})), spec.model()
			for id := range spec.Stages {
				what := fmt.Sprintf("seed %d, stage %d", seed, id)
				same(t, "handlers at "+what, got.Handled[id], want.Handled[id])
				same(t, "ticks at "+what, got.Ticks[id], want.Ticks[id])
			}
		}
	})
}

func randomPlan(r *rand.Rand) (p planSpec) {
	some := func(most, of int) (list []int) {
		for range r.IntN(most + 1) {
			list = append(list, r.IntN(of))
		}
		return list
	}
	for range r.IntN(4) {
		p.Inboxes = append(p.Inboxes, inboxSpec{Topic: r.IntN(modelTopics), Network: r.IntN(2) == 0})
	}
	for range 1 + r.IntN(12) {
		s := stageSpec{Every: max(1, r.IntN(8)-3), Echo: -1, Reads: some(3, modelTopics), Emits: some(4, modelTopics), InLoop: some(9, modelTopics)}
		kind := r.IntN(8)
		s.Inline, s.Main = kind == 0, kind == 1
		if kind == 2 {
			s.LandAfter = 1 + r.IntN(3)
		} else {
			s.Uses, s.Mutates = some(1, 4), some(1, 6)
			if r.IntN(3) == 0 {
				s.Handles, s.Echo = r.Perm(modelTopics)[:1+r.IntN(3)], r.IntN(modelTopics+1)-1
			}
			for range r.IntN(5) / 2 {
				s.Timers = append(s.Timers, timerSpec{r.IntN(modelTopics), time.Duration(1+r.IntN(6)) * modelFrame / 2})
			}
		}
		p.Stages = append(p.Stages, s)
	}
	// Dependencies follow a hidden order, so that there is no cycle.
	rank := r.Perm(len(p.Stages))
	for range r.IntN(2 * len(p.Stages)) {
		i, j := r.IntN(len(rank)), r.IntN(len(rank))
		first, second := &p.Stages[i], &p.Stages[j]
		switch {
		case rank[i] >= rank[j] || first.LandAfter+second.LandAfter > 0 || second.Inline && !first.Inline:
		case r.IntN(2) == 0:
			second.After = append(second.After, i)
		default:
			first.Before = append(first.Before, j)
		}
	}
	return p
}

type otherNote note

func topicName(topic int) stage.Topic { return []stage.Topic{"", "named"}[topic/2] }

// port is a topic of either type.
type port struct {
	read  func(*stage.Setup) func() []note
	write func(*stage.Setup) func(*stage.Chunk, note)
	on    func(*stage.Setup, func(note))
	every func(*stage.Setup, time.Duration, note)
	inbox func(*pipeline.Pipeline, string, ...pipeline.InboxOption) func(note) error
}

func portOf(topic int) port {
	if topic%2 == 0 {
		return typedPort[note](topicName(topic))
	}
	return typedPort[otherNote](topicName(topic))
}

func typedPort[T note | otherNote](topic stage.Topic) port {
	return port{
		read: func(s *stage.Setup) func() []note {
			in := stage.Read[T](s, topic)
			return func() (notes []note) {
				for _, n := range in.Events() {
					notes = append(notes, note(n))
				}
				return notes
			}
		},
		write: func(s *stage.Setup) func(*stage.Chunk, note) {
			out := stage.Write[T](s, topic)
			return func(c *stage.Chunk, n note) {
				if c == nil {
					out.Emit(T(n))
				} else {
					out.In(*c).Emit(T(n))
				}
			}
		},
		on: func(s *stage.Setup, handle func(note)) {
			stage.On(s, func(_ *stage.Frame, n T) error {
				handle(note(n))
				return nil
			}, topic)
		},
		every: func(s *stage.Setup, period time.Duration, n note) { stage.Timers[T](s, topic).Every(period, T(n)) },
		inbox: func(p *pipeline.Pipeline, name string, opts ...pipeline.InboxOption) func(note) error {
			in := pipeline.NewInbox[T](p, name, append(opts, pipeline.Topic(string(topic)), pipeline.Capacity(8))...)
			return func(n note) error { return in.Post(T(n)) }
		},
	}
}

func (p planSpec) run(t *testing.T, pl *pipeline.Pipeline) transcript {
	got := transcript{Ticks: make([][]seen, len(p.Stages)), Handled: make([][]note, len(p.Stages))}
	var posts []func(note) error
	for id, in := range p.Inboxes {
		var opts []pipeline.InboxOption
		if in.Network {
			opts = append(opts, pipeline.Network())
		}
		posts = append(posts, portOf(in.Topic).inbox(pl, strconv.Itoa(id), opts...))
	}
	var shared [6]int
	for id, s := range p.Stages {
		pl.Add(strconv.Itoa(id), s.stage(id, &got, &shared), s.options(&shared)...)
	}
	for frame := range modelFrames {
		for id, in := range p.Inboxes {
			for _, n := range in.posts(id, frame) {
				must(t, posts[id](n))
			}
		}
		must(t, pl.Step())
	}
	must(t, pl.Close())
	return got
}

func (s stageSpec) options(shared *[6]int) []stage.Option {
	opts := []stage.Option{stage.Every(s.Every)}
	switch {
	case s.Inline:
		opts = append(opts, stage.Inline())
	case s.Main:
		opts = append(opts, stage.Main())
	case s.LandAfter > 0:
		opts = append(opts, stage.Async(stage.Conserve), stage.LandAfter(s.LandAfter))
	}
	for _, other := range s.After {
		opts = append(opts, stage.After(strconv.Itoa(other)))
	}
	for _, other := range s.Before {
		opts = append(opts, stage.Before(strconv.Itoa(other)))
	}
	for _, i := range s.Uses {
		opts = append(opts, stage.Uses(&shared[i]))
	}
	for _, i := range s.Mutates {
		opts = append(opts, stage.Mutates(&shared[i]))
	}
	return opts
}

func (s stageSpec) stage(id int, got *transcript, shared *[6]int) stage.Stage {
	return stage.New(func(setup *stage.Setup) stage.Func {
		var reads []func() []note
		for _, topic := range s.Reads {
			reads = append(reads, portOf(topic).read(setup))
		}
		var emit [modelTopics]func(*stage.Chunk, note)
		for _, topic := range slices.Concat(s.Emits, s.InLoop, []int{max(s.Echo, 0)}) {
			emit[topic] = portOf(topic).write(setup)
		}
		for _, topic := range s.Handles {
			portOf(topic).on(setup, func(n note) {
				got.Handled[id] = append(got.Handled[id], n)
				for _, echo := range s.echo(id, n) {
					emit[echo.Topic](nil, echo)
				}
			})
		}
		for seq, timer := range s.Timers {
			portOf(timer.Topic).every(setup, timer.Period, note{Topic: timer.Topic, From: id, Frame: -1, Seq: seq})
		}
		sum := 0
		return func(f *stage.Frame) error {
			for _, i := range s.Uses {
				sum += shared[i] // for the race detector
			}
			for _, i := range s.Mutates {
				shared[i] = sum
			}
			tick := seen{Frame: int(f.Number), Delta: f.Delta}
			for _, read := range reads {
				tick.Notes = append(tick.Notes, read()...)
			}
			got.Ticks[id] = append(got.Ticks[id], tick)
			direct, inLoop := s.output(id, int(f.Number))
			for _, n := range direct {
				emit[n.Topic](nil, n)
			}
			f.For(len(inLoop), 2, func(c stage.Chunk) {
				for _, n := range inLoop[c.Lo:c.Hi] {
					emit[n.Topic](&c, n)
				}
			})
			return nil
		}
	})
}
