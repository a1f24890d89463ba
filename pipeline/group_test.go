package pipeline_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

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
	same(t, "pausing", h.change(pipeline.Enable("game/paused")), "enable game/menu;disable game/menu;enable game/paused;")
	same(t, "loading", h.change(pipeline.Load("game/level", "1"), pipeline.Enable("game/level")), "load game/level;disable game/paused;enable game/level;")
	same(t, "swapping", h.change(pipeline.Unload("game/level"), pipeline.Load("game/level", "2").As("next"), pipeline.Enable("game/next")), "unload game/level;load game/next;enable game/next;")
	mentions(t, h.change(pipeline.Disable("game/next")), "is a phase")
	same(t, "restarting", h.change(pipeline.Unload("game/next"), pipeline.Load("game/level", "3").As("next")), "unload game/next;load game/next;enable game/next;")
	same(t, "leaving, twice over", h.change(pipeline.Unload("game/next"), pipeline.Unload("game/next")), "unload game/next;unload game/next;enable game/menu;")
	same(t, "frames", ran, "mpp11222233m")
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

func TestChangesFromTimersAndInboxesUseTheNamesOfTheirGroup(t *testing.T) {
	h := newStagehand(t, pipeline.Config{})
	var inbox *pipeline.Inbox[pipeline.Change]
	for _, name := range []string{"left", "right"} {
		phases := h.Phases(name)
		phases.Group("splash").Add("timer", stage.New(func(s *stage.Setup) stage.Func {
			stage.Timers[pipeline.Change](s).After(time.Millisecond, pipeline.Enable("menu"))
			return nil
		}))
		inbox = pipeline.NewInbox[pipeline.Change](phases.Group("menu"), "back")
	}
	steps(t, h.Pipeline, 2)
	must(t, inbox.Post(pipeline.Enable("splash")))
	same(t, "answers", h.change(), "disable left/splash;enable left/menu;disable right/splash;enable right/menu;disable right/menu;enable right/splash;")
}

func TestAPhaseSharesWithThePipelineAndAForgottenShareIsLogged(t *testing.T) {
	var log logBook
	h := newStagehand(t, pipeline.Config{Logger: log.logger()})
	h.Add("keys", numbers())
	h.Add("speaker", collect(new([]int)))
	game, heard := h.Phases("game"), []int{}
	menu, idle := game.Group("menu"), game.Group("idle")
	pipeline.ShareTopic[int](menu)
	idle.ShareAllTopics()
	menu.Add("ears", collect(&heard), stage.After("keys"))
	idle.Add("ears", collect(&heard), stage.After("keys"))
	pipeline.Define(game, "deaf", func(g *pipeline.Group, _ int) error { g.Add("ears", collect(&heard)); return nil })
	pipeline.Define(game, "mute", func(g *pipeline.Group, _ int) error { g.Add("voice", numbers()); return nil })
	h.change(pipeline.Enable("game/idle"))
	same(t, "what the phases heard, and the log", []any{heard, log.String()}, []any{[]int{0, 1}, ""})
	for _, s := range h.Stats().Stages {
		same(t, "events dropped by "+s.Name, s.DroppedEvents, 0)
	}
	for range 2 {
		h.change(pipeline.Load("game/deaf", 0), pipeline.Load("game/mute", 0))
		h.change(pipeline.Unload("game/deaf"), pipeline.Unload("game/mute"))
	}
	mentions(t, log.String(), `stage=game/deaf/ears reads="int in game/deaf" from=keys`, `stage=game/mute/voice writes="int in game/mute"`)
	same(t, "lines in the log", strings.Count(log.String(), "\n"), 2)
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
