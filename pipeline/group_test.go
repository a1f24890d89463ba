package pipeline_test

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// addExchange adds two stages that multiply the frame's number, and share only the result.
func addExchange(g *pipeline.Group, factor int) error {
	g.Add("match", stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[int](s), stage.Write[string](s)
		return do(func() {
			out.Emit(fmt.Sprint(g.Name(), "=", factor*slices.Max(append(in.Events(), -1)), "/", len(in.Events())))
		})
	}), stage.After("quote"), stage.Stateless())
	g.Add("quote", numbers(), stage.Stateless())
	pipeline.ShareTopic[string](g)
	return nil
}

func TestAGroupCanBeAddedTwiceAndIsOneThingToOptions(t *testing.T) {
	p, got := open(t, pipeline.Config{}), []string{}
	p.Add("reader", collect(&got), stage.After("left", "right"))
	must(t, errors.Join(addExchange(p.Group("left", stage.After("right")), 10), addExchange(p.Group("right", stage.Every(2)), 100)))
	steps(t, p, 3)
	must(t, errors.Join(p.Disable("left"), p.Enable("left/match"), p.Step(), p.Enable("left"), p.Step()))
	same(t, "results", strings.Join(got, " "), "right=0/1 left=0/1 left=10/1 right=200/1 left=20/1 right=400/1 left=40/1")
	plan, err := p.Plan()
	must(t, err)
	same(t, "the first stage", []any{plan.Stages[0].Name, plan.Stages[0].Group, plan.Stages[0].Writes}, []any{"right/quote", "right", []string{"int in right"}})
}

func TestMistakesInGroupsAreReportedTogether(t *testing.T) {
	p := open(t, pipeline.Config{})
	p.Group("twice")
	p.Group("twice").Add("a", numbers(), stage.After("b"))
	p.Group("a/b", stage.After("twise"))
	p.Phases("game").Group("menu", stage.Disabled())
	p.Group("fast", stage.Substeps(2)).Add("job", numbers(), stage.Async(stage.Drop))
	p.Add("lone", numbers(), stage.Substeps(2))
	pipeline.Define[int](p, "level", nil)
	mentions(t, p.Step(), `group "twice" has the name of another`, `"twice/a" runs after "b"`, `"a/b" needs a name`, `did you mean "twice"`,
		`"game/menu" is a phase`, `"fast/job" is Async or External`, `"lone" has Substeps`, `recipe "level" has a nil function`)
}

// A stagehand runs a pipeline whose plan it changes.
type stagehand struct {
	*pipeline.Pipeline
	t       *testing.T
	changes *pipeline.Inbox[pipeline.Change]
	told    []pipeline.Changed
}

func newStagehand(t *testing.T, config pipeline.Config) *stagehand {
	h := &stagehand{Pipeline: open(t, config), t: t}
	h.changes = pipeline.NewInbox[pipeline.Change](h, "changes")
	h.Add("told", collect(&h.told), stage.Stateless())
	return h
}

// change runs frames until the changes have been answered, and returns the answers.
func (h *stagehand) change(list ...pipeline.Change) (answers string) {
	h.t.Helper()
	h.told = nil
	_, err := h.changes.PostAll(list)
	must(h.t, errors.Join(err, h.Step()))
	h.AwaitLoads()
	must(h.t, h.Step())
	for _, c := range h.told {
		answers += strings.TrimSpace(fmt.Sprint(c.Op, " ", c.Name, " ", c.Error)) + ";"
	}
	return answers
}

func TestExactlyOnePhaseRunsInEveryFrame(t *testing.T) {
	h, ran := newStagehand(t, pipeline.Config{}), ""
	phase := func(g *pipeline.Group, letter string) error {
		g.Add("mark", do(func() { ran += letter }))
		return nil
	}
	game := h.Phases("game")
	must(t, errors.Join(phase(game.Group("menu"), "m"), phase(game.Group("paused"), "p")))
	pipeline.Define(game, "level", phase)
	same(t, "pausing", h.change(pipeline.Enable("game/paused")), "disable game/menu;enable game/paused;")
	same(t, "loading", h.change(pipeline.Load("game/level", "1"), pipeline.Enable("game/level")), "load game/level;disable game/paused;enable game/level;")
	same(t, "swapping", h.change(pipeline.Unload("game/level"), pipeline.Load("game/level", "2").As("next"), pipeline.Enable("game/next")), "unload game/level;load game/next;enable game/next;")
	mentions(t, h.change(pipeline.Disable("game/next")), "is a phase")
	same(t, "leaving", h.change(pipeline.Unload("game/next")), "unload game/next;enable game/menu;")
	same(t, "frames", ran, "mpp112222m")
}

func TestSubstepsShareTheFrameAndPassEventsOn(t *testing.T) {
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		p, ticks, outside := build(pipeline.Config{Rate: 250}), []string{}, []string{}
		relay := func(name string) stage.Stage {
			return stage.New(func(s *stage.Setup) stage.Func {
				in, numbers, out, n := stage.Read[string](s), stage.Read[int](s), stage.Write[string](s), 0
				return func(f *stage.Frame) error {
					in := slices.DeleteFunc(slices.Clone(in.Events()), func(e string) bool { return e[:1] == name })
					ticks = append(ticks, fmt.Sprint(name, " ", f.Time, "+", f.Delta, in, numbers.Events()))
					n++
					out.Emit(fmt.Sprint(name, n))
					return nil
				}
			})
		}
		p.Add("reader", collect(&outside), stage.After("loop/a"))
		g := p.Group("loop", stage.Substeps(2))
		g.Add("a", relay("a"))
		inner := g.Group("inner", stage.Substeps(2))
		inner.Add("b", relay("b"), stage.After("numbers"))
		for _, g := range []*pipeline.Group{g, inner} {
			pipeline.ShareTopic[string](g)
			pipeline.ShareTopic[int](g)
		}
		p.Add("numbers", numbers())
		steps(t, p, 2)
		same(t, "ticks", ticks[:8], []string{
			"a 0s+2ms [] [0]", "b 0s+1ms [a1] [0]", "b 1ms+1ms [] []", "a 2ms+2ms [b1 b2] []", "b 2ms+1ms [a2] []", "b 3ms+1ms [] []",
			"a 4ms+2ms [b3 b4] [1]", "b 4ms+1ms [a3] [1]",
		})
		same(t, "what is seen outside", outside[:6], []string{"a1", "a2", "b1", "b2", "b3", "b4"})
	})
}

func TestAFailedSubstepEndsThoseOfItsFrame(t *testing.T) {
	for _, fail := range []func() error{func() error { return io.EOF }, func() error { panic("oops") }} {
		p, ticks, inner, after := open(t, pipeline.Config{}), 0, []int{}, []string{}
		g := p.Group("loop", stage.Substeps(3))
		g.Add("flaky", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Write[int](s)
			return func(*stage.Frame) error {
				ticks++
				if out.Emit(ticks); ticks == 2 || ticks == 3 {
					return fail()
				}
				return nil
			}
		}), stage.OnFailure(stage.SkipFrame))
		g.Add("reader", collect(&inner))
		p.Add("after", stage.Func(func(f *stage.Frame) error { after = append(after, fmt.Sprint(f.Number)); return nil }), stage.After("loop"))
		steps(t, p, 3)
		same(t, "what ran", []any{inner, after}, []any{[]int{1, 4, 5, 6}, []string{"2"}})
	}
}

type counted struct {
	stage.Func
	init   func(*stage.Setup) error
	closed *atomic.Int64
}

func (c counted) Init(s *stage.Setup) error { return c.init(s) }

func (c counted) Close() error {
	c.closed.Inc()
	return nil
}

func TestABadChangeLeavesThePlanAsItWas(t *testing.T) {
	h := newStagehand(t, pipeline.Config{})
	var opened, closed atomic.Int64
	pipeline.Define(h, "level", func(g *pipeline.Group, fault string) error {
		g.Add("good", counted{init: func(*stage.Setup) error { opened.Inc(); return nil }, closed: &closed})
		g.Add("bad", stage.New(func(s *stage.Setup) stage.Func {
			switch fault {
			case "init":
				s.Fail(errors.New("no such map"))
			case "exit":
				runtime.Goexit()
			case "cycle":
				s.Apply(stage.After("told"), stage.Before("told"))
			case "main":
				s.Apply(stage.Main())
			}
			return nil
		}))
		if fault == "panic" {
			panic("out of luck")
		}
		return nil
	})
	before, err := h.Plan()
	must(t, err)
	for want, change := range map[string]pipeline.Change{
		`did you mean "level"`: pipeline.Load("lewel", ""), "is not a string": pipeline.Load("level", 3), "not plain": pipeline.Load("level", struct{ n int }{1}),
		"no such map": pipeline.Load("level", "init"), "Goexit": pipeline.Load("level", "exit"), "cycle": pipeline.Load("level", "cycle"),
		"is Main": pipeline.Load("level", "main"), "out of luck": pipeline.Load("level", "panic"), "name of another": pipeline.Load("level", "").As("told"),
		"no load made": pipeline.Unload("told"), `did you mean "told"`: pipeline.Enable("tolled"), "has no Op": {},
	} {
		mentions(t, h.change(pipeline.Disable("told"), change), want, "disable told")
	}
	after, err := h.Plan()
	must(t, errors.Join(err, h.Close()))
	same(t, "the plan", after.Stages, before.Stages)
	same(t, "stages closed", closed.Load(), opened.Load())
}

func TestASlowLoadMakesNoFrameLateAndLaterChangesKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newStagehand(t, pipeline.Config{Frames: 120})
		var closed atomic.Int64
		pipeline.Define(h, "level", func(g *pipeline.Group, wait time.Duration) error {
			g.Add("slow", counted{closed: &closed, init: func(s *stage.Setup) error {
				select {
				case <-time.After(wait):
				case <-s.Context().Done():
				}
				return nil
			}})
			return nil
		})
		h.Add("other", numbers())
		result := background(t, h.Pipeline)
		for _, change := range []pipeline.Change{pipeline.Load("level", time.Second), pipeline.Unload("level"), pipeline.Disable("other"), pipeline.Load("level", time.Hour)} {
			must(t, h.changes.Post(change))
			time.Sleep(100 * time.Millisecond)
		}
		must(t, result())
		same(t, "what happened", fmt.Sprint(h.told[0].Op, h.told[1].Op, h.told[2].Op, len(h.told), h.Stats().Missed, closed.Load()), "disable load unload 3 0 2")
	})
}

func TestLoadsRecordReplayAndRestore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	build := func() (*stagehand, *[]string, *atomic.Pointer[pipeline.Inbox[int]]) {
		h, got, inbox := newStagehand(t, pipeline.Config{}), new([]string), new(atomic.Pointer[pipeline.Inbox[int]])
		h.Add("reader", stage.New(func(s *stage.Setup) stage.Func {
			s.State("got", got)
			in := stage.Read[string](s)
			return do(func() { *got = append(*got, in.Events()...) })
		}), stage.After("shop"))
		pipeline.Define(h, "shop", func(g *pipeline.Group, factor int) error {
			inbox.Store(pipeline.NewInbox[int](g, "door"))
			pipeline.Define(g, "annex", addExchange)
			return addExchange(g, factor)
		})
		h.HashRun()
		return h, got, inbox
	}
	h, got, inbox := build()
	h.Record(path, pipeline.RecordOptions{})
	var c pipeline.Checkpoint
	h.change(pipeline.Load("shop", 2))
	must(t, inbox.Load().Post(500))
	h.change(pipeline.Load("shop/annex", 3))
	must(t, h.Save(&c))
	saved := slices.Clone(*got)
	same(t, "unloading", h.change(pipeline.Unload("shop")), "unload shop;")
	same(t, "a post to its inbox", inbox.Load().Post(1), eventbus.ErrClosed)
	must(t, h.Restore(&c))
	same(t, "restored", *got, saved)
	must(t, errors.Join(inbox.Load().Post(700), h.Step(), h.Close()))
	mentions(t, *got, "shop=1000/2", "shop=1400/2", "shop/annex=12/1")

	again, replayed, _ := build()
	again.Replay(path, pipeline.ReplayOptions{})
	must(t, again.Run(t.Context()))
	same(t, "the replay", []any{*replayed, again.RunHash()}, []any{*got, h.RunHash()})
	_, err := pipeline.Check(t.Context(), func() (*pipeline.Pipeline, error) { h, _, _ := build(); return h.Pipeline, nil }, pipeline.CheckOptions{Journal: path, Repeats: 2})
	must(t, err)
}

func TestUnloadedGroupsLeaveNothingBehind(t *testing.T) {
	h := newStagehand(t, pipeline.Config{Threads: 2, Pace: pipeline.Free})
	var closed atomic.Int64
	pipeline.Define(h, "level", func(g *pipeline.Group, _ int) error {
		pipeline.NewInbox[int](g, "door")
		g.Add("clock", counted{closed: &closed, init: func(s *stage.Setup) error {
			s.State("map", new([1000]int))
			stage.Timers[int](s).Every(time.Millisecond, 1)
			stage.Publish[ledger](s)
			return nil
		}})
		g.Add("job", reading(func(*stage.Frame, []int) {}), stage.Async(stage.Drop), stage.Stateless())
		return nil
	})
	loads := int64(0)
	measure := func(n int) (heap uint64, goroutines int) {
		for range n {
			loads++
			name := fmt.Sprint("level ", loads)
			h.change(pipeline.Load("level", 0).As(name))
			if h.change(pipeline.Unload(name)); loads%50 == 0 { // Go keeps the memory of as many goroutines as it ever had
				eventually(t, "the closes", func() bool { return closed.Load() == loads && !someStackHas("closeParts") })
			}
		}
		runtime.GC()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return m.HeapAlloc, runtime.NumGoroutine()
	}
	heap, goroutines := measure(100)
	later, laterGoroutines := measure(sized(10_000, 500))
	if later > heap+96<<10 || laterGoroutines > goroutines+2 {
		t.Errorf("from %d bytes and %d goroutines to %d and %d", heap, goroutines, later, laterGoroutines)
	}
}

func ExampleShareTopic() {
	type Fill struct{ Price int }
	p := pipeline.New(pipeline.Config{})
	defer p.Close()
	quote, match := numbers(), stage.New(func(s *stage.Setup) stage.Func {
		prices, fills := stage.Read[int](s), stage.Write[Fill](s)
		return do(func() { fills.Emit(Fill{100 + prices.Events()[0]}) })
	})
	left := p.Group("left")
	left.Add("quote", quote)
	left.Add("match", match, stage.After("quote"))
	pipeline.ShareTopic[Fill](left)
	p.Add("print", reading(func(_ *stage.Frame, fills []Fill) { fmt.Println(fills) }), stage.After("left"))
	fmt.Println(p.Step())
	// Output:
	// [{100}]
	// <nil>
}
