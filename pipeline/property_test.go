package pipeline_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func randomPlans(t *testing.T, test func(seed int, spec planSpec, r *rand.Rand, build func() *pipeline.Pipeline) transcript) {
	plans := 40
	if testing.Short() {
		plans = 12
	}
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		for seed := range plans {
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			spec := randomPlan(r)
			if seed%2 == 1 {
				spec.addGroups(r)
			}
			got, want := test(seed, spec, r, func() *pipeline.Pipeline { return build(pipeline.Config{Rate: modelRate}) }), spec.model()
			for id := range spec.Stages {
				what := fmt.Sprintf("seed %d, stage %d", seed, id)
				same(t, "handlers at "+what, got.Handled[id], want.Handled[id])
				same(t, "ticks at "+what, got.Ticks[id], want.Ticks[id])
			}
		}
	})
}

func TestRandomPlansMatchTheSerialModel(t *testing.T) {
	randomPlans(t, func(_ int, spec planSpec, _ *rand.Rand, build func() *pipeline.Pipeline) transcript {
		run := spec.start(t, build(), newLog())
		run.until(modelFrames)
		return run.finish()
	})
}

// Each run goes back three times: in its own pipeline, into a new one, or through the written form.
func TestGoingBackInRandomPlansChangesNothing(t *testing.T) {
	hashes := map[int]uint64{}
	randomPlans(t, func(seed int, spec planSpec, r *rand.Rand, build func() *pipeline.Pipeline) transcript {
		run := spec.start(t, build(), newLog())
		var c pipeline.Checkpoint
		for way := range 3 {
			run.until(run.frame + r.IntN(modelFrames/3))
			must(t, run.Save(&c))
			at := run.frame
			run.until(min(at+r.IntN(6), modelFrames-1))
			if (way+seed)%3 > 0 {
				must(t, run.Close())
				run = spec.start(t, build(), run.log)
			}
			from := &c
			if (way+seed)%3 > 1 {
				data, err := c.MarshalBinary()
				from = new(pipeline.Checkpoint)
				must(t, errors.Join(err, from.UnmarshalBinary(data)))
			}
			must(t, run.Restore(from))
			run.frame = at
		}
		run.until(modelFrames)
		if hashes[seed] == 0 {
			straight := spec.start(t, pipeline.New(pipeline.Config{Rate: modelRate, Threads: 1}), newLog())
			straight.until(modelFrames)
			hashes[seed] = straight.RunHash()
			straight.finish()
		}
		same(t, fmt.Sprint("the hash at seed ", seed), run.RunHash(), hashes[seed])
		return run.finish()
	})
}

// addGroups puts stages in groups, and has some of those come and go. Loads land in every fifth frame.
func (p planSpec) addGroups(r *rand.Rand) {
	for id := range p.Stages {
		s := &p.Stages[id]
		if s.Home = r.IntN(3); s.Home == 0 || s.Main || r.IntN(3) == 0 {
			continue
		}
		for from := 5 * (1 + r.IntN(2)); from < modelFrames; from += 10 {
			s.Lives = append(s.Lives, life{from, from + []int{1, 2, 3, 6, 7}[r.IntN(5)]})
		}
	}
	for id := range p.Stages { // the order in which an async stage's events are handled is fixed when it joins
		if s := &p.Stages[id]; s.LandAfter > 0 {
			s.Emits, s.InLoop = s.Emits[:min(len(s.Emits), 1)], nil
		}
	}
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
	on    func(*stage.Setup, func(*stage.Frame, note))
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
		on: func(s *stage.Setup, handle func(*stage.Frame, note)) {
			stage.On(s, func(f *stage.Frame, n T) error {
				handle(f, note(n))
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

// runLog is what stages have seen, by stage and frame. A frame that is run again replaces its entries.
type runLog struct {
	mu      sync.Mutex
	ticks   map[[2]int]seen
	handled map[[2]int][]note
}

func newLog() *runLog { return &runLog{ticks: map[[2]int]seen{}, handled: map[[2]int][]note{}} }

type modelRun struct {
	*pipeline.Pipeline
	t     *testing.T
	spec  planSpec
	log   *runLog
	frame int
	posts []func(note) error
}

func (p planSpec) start(t *testing.T, pl *pipeline.Pipeline, log *runLog) *modelRun {
	run := &modelRun{Pipeline: pl, t: t, spec: p, log: log}
	for id, in := range p.Inboxes {
		var opts []pipeline.InboxOption
		if in.Network {
			opts = append(opts, pipeline.Network())
		}
		run.posts = append(run.posts, portOf(in.Topic).inbox(pl, strconv.Itoa(id), opts...))
	}
	shared := new([6]int)
	for id, s := range p.Stages {
		name, opts := strconv.Itoa(id), s.options(shared)
		fill := func(g *pipeline.Group, _ int) error {
			for depth := 1; ; depth, g = depth+1, g.Group("inner") {
				pipeline.ShareTopic[note](g, "", "named")
				pipeline.ShareTopic[otherNote](g, "", "named")
				if depth == s.Home {
					g.Add("stage", s.stage(id, log, shared))
					return nil
				}
			}
		}
		switch {
		case s.Home == 0:
			pl.Add(name, s.stage(id, log, shared), opts...)
		case s.Lives == nil:
			must(t, fill(pl.Group(name, opts...), 0))
		default:
			pipeline.Define(pl, name, fill, opts...)
		}
	}
	pl.Add("director", stage.New(func(setup *stage.Setup) stage.Func {
		setup.State("shared", shared)
		changes := stage.Write[pipeline.Change](setup)
		return func(f *stage.Frame) error {
			for id, s := range p.Stages {
				for _, l := range s.Lives {
					if int(f.Number) == l.From-1 {
						changes.Emit(pipeline.Load(strconv.Itoa(id), 0))
					} else if int(f.Number) == l.Until-1 {
						changes.Emit(pipeline.Unload(strconv.Itoa(id)))
					}
				}
			}
			return nil
		}
	}))
	pl.HashRun()
	return run
}

func (r *modelRun) until(frame int) {
	for ; r.frame < frame; r.frame++ {
		for id, in := range r.spec.Inboxes {
			for _, n := range in.posts(id, r.frame) {
				must(r.t, r.posts[id](n))
			}
		}
		r.log.mu.Lock()
		for id := range r.spec.Stages {
			delete(r.log.handled, [2]int{id, r.frame})
		}
		r.log.mu.Unlock()
		if r.frame%5 == 0 {
			r.AwaitLoads()
		}
		must(r.t, r.Step())
	}
}

func (r *modelRun) finish() transcript {
	must(r.t, r.Close())
	got := transcript{Ticks: make([][]seen, len(r.spec.Stages)), Handled: make([][]note, len(r.spec.Stages))}
	for id := range r.spec.Stages {
		for frame := range modelFrames {
			if tick, ok := r.log.ticks[[2]int{id, frame}]; ok {
				got.Ticks[id] = append(got.Ticks[id], tick)
			}
			got.Handled[id] = append(got.Handled[id], r.log.handled[[2]int{id, frame}]...)
		}
	}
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

func (s stageSpec) stage(id int, log *runLog, shared *[6]int) stage.Stage {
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
			portOf(topic).on(setup, func(f *stage.Frame, n note) {
				log.mu.Lock()
				defer log.mu.Unlock()
				log.handled[[2]int{id, int(f.Number)}] = append(log.handled[[2]int{id, int(f.Number)}], n)
				for _, echo := range s.echo(id, n) {
					emit[echo.Topic](nil, echo)
				}
			})
		}
		for seq, timer := range s.Timers {
			portOf(timer.Topic).every(setup, timer.Period, note{Topic: timer.Topic, From: id, Frame: -1, Seq: seq})
		}
		sum := 0
		setup.State("sum", &sum)
		return func(f *stage.Frame) error {
			for _, i := range s.Uses {
				sum += shared[i] // for the race detector
			}
			for _, i := range s.Mutates {
				shared[i] = sum + int(f.Number)
			}
			tick := seen{Frame: int(f.Number), Delta: f.Delta}
			for _, read := range reads {
				tick.Notes = append(tick.Notes, read()...)
			}
			sum += len(tick.Notes)
			log.mu.Lock()
			log.ticks[[2]int{id, tick.Frame}] = tick
			log.mu.Unlock()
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
