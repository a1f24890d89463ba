package remote_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

type Token struct {
	Value uint64
	Text  string
	Marks []uint16
}

var tokenTopics = []stage.Topic{"a", "b", "c", "d"}

// mixer is a random stage. All that it reads goes into its sum, and all that it writes comes from that.
type mixer struct {
	name          string
	options       []stage.Option
	reads, writes []stage.Topic
	views         []string // of the stages with those names
	kept, timer   bool
	failsIn       uint64 // a frame, or 0
	async, away   bool
	saved         bool // it declares its state
}

func (m mixer) String() string {
	var o core.Options
	core.Apply(&o, m.options)
	return fmt.Sprintf("\n%s: away %v, saved %v, reads %v, writes %v, timer %v, fails in %d, %+v", m.name, m.away, m.saved, m.reads, m.writes, m.timer, m.failsIn, o)
}

func brief(tokens []Token) (texts []string) {
	for _, t := range tokens {
		texts = append(texts, fmt.Sprintf("%x %.20s %d %v", t.Value, t.Text, len(t.Text), t.Marks))
	}
	return texts
}

func some[T any](random *rand.Rand, all []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(T) bool { return random.IntN(2) == 0 })
}

func randomPlan(random *rand.Rand, saved bool) (plan []mixer) {
	var names, synchronous []string
	for i := range 3 + random.IntN(5) {
		names = append(names, fmt.Sprint("s", i))
	}
	// A unit's timers are looked at only when it ticks, so no stage that has them may be skipped.
	failures := random.IntN(2) == 0
	for i, name := range names {
		m := mixer{name: name, saved: saved, reads: some(random, tokenTopics), writes: some(random, tokenTopics), views: some(random, names), away: i == 0 || random.IntN(2) == 0}
		switch random.IntN(6) {
		case 0:
			m.options = append(m.options, stage.Inline())
		case 1:
			backlog := []stage.Backlog{stage.Conserve, stage.Drop, stage.Combine}[random.IntN(3)]
			m.async, m.kept, m.options = true, random.IntN(2) == 0, append(m.options, stage.Async(backlog), stage.LandAfter(1+random.IntN(3)))
		default:
			m.options, synchronous = append(m.options, stage.After(some(random, synchronous)...)), append(synchronous, name)
		}
		if random.IntN(4) == 0 {
			m.options = append(m.options, stage.Every(2+random.IntN(2)))
		} else {
			m.timer = !m.async && (!failures || !m.away) && random.IntN(2) == 0
		}
		if failures && random.IntN(2) == 0 {
			m.failsIn, m.options = 6*(1+random.Uint64N(3)), append(m.options, stage.OnFailure([]stage.Failure{stage.SkipFrame, stage.DisableStage}[random.IntN(2)]))
		}
		plan = append(plan, m)
	}
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	return plan
}

func (m mixer) stage() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		var (
			readers []*stage.Reader[Token]
			writers []*stage.Writer[Token]
			views   []*stage.View[Total]
			timers  *stage.TimerSet[Token]
		)
		for _, topic := range m.reads {
			if m.kept {
				readers = append(readers, stage.ReadKept[Token](s, topic))
			} else {
				readers = append(readers, stage.Read[Token](s, topic))
			}
		}
		for _, topic := range m.writes {
			writers = append(writers, stage.Write[Token](s, topic))
			if !m.async {
				writers[len(writers)-1].Emit(Token{Text: "from the Init of " + m.name})
			}
		}
		for _, name := range m.views {
			views = append(views, stage.Latest[Total](s, stage.Topic(name)))
		}
		if m.timer {
			timers, readers = stage.Timers[Token](s, stage.Topic(m.name)), append(readers, stage.Read[Token](s, stage.Topic(m.name)))
			timers.Every(70*time.Millisecond, Token{Value: 1})
		}
		totals, random, sum := stage.Publish[Total](s, stage.Topic(m.name)), s.Rand(), new(uint64)
		if m.saved {
			s.State("sum", sum)
		} else {
			s.Hash("sum", sum)
		}
		mix := func(values ...uint64) {
			for _, v := range values {
				*sum = (*sum ^ v) * 0x9E3779B97F4A7C15 >> 1
			}
		}
		return func(f *stage.Frame) error {
			mix(f.Number, uint64(f.Time), uint64(f.Delta), random.Uint64())
			for _, in := range readers {
				for _, token := range in.Events() {
					mix(token.Value, uint64(len(token.Text)), uint64(len(token.Marks)))
				}
			}
			for _, view := range views {
				if previous, latest, _ := view.Between(f.Time); latest != nil {
					from, to := view.Times()
					mix(previous.Sum, latest.Sum, uint64(from), uint64(to))
				}
			}
			for _, out := range writers {
				for mix(1); *sum%3 > 0; mix(1) {
					out.Emit(Token{*sum, strings.Repeat("t", int(*sum%7**sum%3000)), make([]uint16, *sum%5)})
				}
			}
			if *sum%4 > 0 {
				totals.Next().Sum = *sum
			}
			if m.timer && *sum%2 == 0 {
				timers.After(time.Duration(*sum%100)*time.Millisecond, Token{Value: *sum})
			}
			if m.failsIn > 0 && f.Number == m.failsIn {
				return errors.New("as planned")
			}
			return nil
		}
	})
}

// network is a broker and the links to it, and mistreats them at random.
type network struct {
	t        *testing.T
	random   *rand.Rand
	broker   *server.Server
	links    []*rig.Link
	lossy    []string // subjects
	restarts []func()
}

func (n *network) startBroker(port int) {
	n.broker = plainBroker(n.t, &server.Options{Port: port, MaxPayload: 2048 << n.random.IntN(6)})
	for _, subject := range n.lossy {
		must(n.t, n.broker.GlobalAccount().AddWeightedMappings(subject, server.NewMapDest(subject, 99)))
	}
}

func (n *network) endpoint(name string) remote.Endpoint {
	link := rig.NewLink(n.t, n.broker.ClientURL())
	n.links = append(n.links, link)
	link.Delay.Store(time.Duration(n.random.IntN(3)) * time.Millisecond)
	link.Rate.Store(n.random.Int64N(2) * 500_000)
	return rig.At(link.URL(), name)
}

// serve runs a unit. A synchronous one that declares its state may be started again.
func (n *network) serve(m mixer) {
	at := n.endpoint("game.units." + m.name)
	start := func() (stop func()) {
		ctx, cancel := context.WithCancel(n.t.Context())
		served := make(chan error, 1)
		go func() { served <- remote.Serve(ctx, at, m.stage(), remote.ServeOptions{Threads: 1, Logger: rig.Quiet}) }()
		return func() { cancel(); must(n.t, <-served) }
	}
	stop := start()
	if n.t.Cleanup(func() { stop() }); m.saved && !m.async {
		n.restarts = append(n.restarts, func() { stop(); stop = start() })
	}
}

func (n *network) disturb() {
	switch n.random.IntN(25) {
	case 2, 3:
		if len(n.restarts) > 0 {
			n.restarts[n.random.IntN(len(n.restarts))]()
		}
	case 0:
		n.links[n.random.IntN(len(n.links))].Cut()
	case 1:
		port := n.broker.Addr().(*net.TCPAddr).Port
		n.broker.Shutdown()
		n.broker.WaitForShutdown()
		n.startBroker(port)
	}
}

// runPlan returns each frame's RunHash and events. With a network, the stages that are away run as units.
func runPlan(t *testing.T, seed uint64, plan []mixer, n *network) (history []string) {
	p := rig.Pipeline(t, pipeline.Config{Seed: seed, Threads: 1 + int(seed%3), Watchdog: rig.Patience})
	p.HashRun()
	var s *remote.Server
	if n != nil {
		s = remote.NewServer(p, remote.Config{Endpoint: n.endpoint("game"), Timeout: rig.Patience})
	}
	for _, m := range plan {
		if n == nil || !m.away {
			p.Add(m.name, m.stage(), m.options...)
			continue
		}
		s.Add(m.name, m.stage(), patient, m.options...)
		n.serve(m)
	}
	posts := pipeline.NewInbox[Token](p, "posts", pipeline.Topic("a"))
	p.Add("log", stage.New(func(s *stage.Setup) stage.Func {
		var readers []*stage.Reader[Token]
		for _, topic := range tokenTopics {
			readers = append(readers, stage.Read[Token](s, topic))
		}
		return func(f *stage.Frame) error {
			for i, in := range readers {
				history = append(history, fmt.Sprintf("frame %d, topic %s: %v", f.Number, tokenTopics[i], brief(in.Events())))
			}
			return nil
		}
	}), stage.Stateless())
	var checkpoint pipeline.Checkpoint
	for frame := range uint64(24) {
		switch toggled := plan[seed%3].name; {
		case frame == 1+seed%7 && plan[0].saved:
			must(t, p.Save(&checkpoint))
		case frame == 9 && seed%4 < 2:
			must(t, p.Disable(toggled))
		case frame == 13:
			must(t, p.Enable(toggled))
		case frame == 17 && plan[0].saved:
			must(t, p.Restore(&checkpoint))
		}
		if n != nil && frame > 0 {
			n.disturb()
		}
		must(t, errors.Join(posts.Post(Token{Value: frame}), p.Step()))
		history = append(history, fmt.Sprintf("frame %d has the RunHash %x", frame, p.RunHash()))
	}
	must(t, p.Close())
	return history
}

func TestRandomPlansDoTheSameWithStagesInUnitsOverBadNetworks(t *testing.T) {
	t.Parallel()
	seeds := uint64(16)
	if *stress {
		seeds = 200
	} else if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			n := &network{t: t, random: rand.New(rand.NewPCG(seed, 16))}
			plan := randomPlan(n.random, seed%2 == 1)
			for _, m := range some(n.random, plan) {
				n.lossy = append(n.lossy, "framerail.game.up.units."+m.name, "framerail.game.to.units."+m.name)
			}
			n.startBroker(0)
			here, away := runPlan(t, seed, plan, nil), runPlan(t, seed, plan, n)
			for i := range max(len(here), len(away)) {
				if i >= min(len(here), len(away)) || here[i] != away[i] {
					t.Fatalf("in one process:\n%s\nwith units:\n%s\nthe plan: %v", here[i:][:min(1, len(here)-i)], away[i:][:min(1, len(away)-i)], plan)
				}
			}
		})
	}
}
