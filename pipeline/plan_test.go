package pipeline_test

import (
	"errors"
	"math"
	"strconv"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	var state int
	idle := stage.Func(nil)
	declaring := func(declare func(*stage.Setup)) stage.Stage {
		return stage.New(func(s *stage.Setup) stage.Func {
			declare(s)
			return nil
		})
	}
	p := open(t, pipeline.Config{Rate: math.NaN(), Threads: -1, Pace: 9, Pin: 9})
	pipeline.NewInbox[int](p, "in")
	pipeline.NewInbox[int](p, "in", pipeline.Capacity(0))
	p.Add("combat", idle)
	p.Add("combat", idle)
	p.Add("health", idle, stage.After("combt"))
	p.Add("a", idle, stage.After("b"))
	p.Add("b", idle, stage.After("a"))
	p.Add("downstream", idle, stage.After("b"))
	p.Add("self", idle, stage.Before("self"))
	p.Add("nothing", nil)
	p.Add("fast", idle, stage.Inline(), stage.After("health"))
	p.Add("both", idle, stage.Main(), stage.Async(stage.Drop))
	p.Add("planner", idle, stage.Async(stage.Drop), stage.Uses(&state), stage.After("health"))
	p.Add("value", idle, stage.Mutates(state), stage.Every(0), stage.LandAfter(2))
	p.Add("ticking", declaring(func(s *stage.Setup) { stage.Timers[int](s) }), stage.Async(stage.Combine))
	p.Add("first", declaring(func(s *stage.Setup) { stage.Publish[int](s) }))
	p.Add("second", declaring(func(s *stage.Setup) { stage.Publish[int](s) }))
	p.Add("broken", declaring(func(s *stage.Setup) { s.Fail(errors.New("no such level")) }))
	mentions(t, p.Step(),
		"Config.Rate is NaN", "Config.Threads is -1", "Config.Pace is Pace(9)", "Config.Pin is Pin(9)",
		`inbox "in" is made twice`, `inbox "in" has Capacity(0)`,
		`stage "combat" is added twice`,
		`pipeline: stage "health" runs after "combt", which does not exist (did you mean "combat"?)`,
		`cycle: "a" runs after "b" runs after "a"`, `cycle: "self" runs after "self"`,
		`stage "nothing" is nil`,
		`stage "fast" is Inline, so it cannot run after "health"`,
		`stage "both" is both Async and Main`,
		`stage "planner" is Async, so it cannot have Uses`, `stage "planner" is Async, so it cannot run after "health"`,
		`stage "value" gives Mutates a int`, `stage "value" has Every(0)`, `stage "value" has LandAfter`,
		`stage "ticking" is Async, so it cannot have timers`,
		`stage "second" publishes int, as stage "first" does`,
		`stage "broken" failed in Init: no such level`,
	)
}

func TestPlanOrderTakesTheEarliestReadyStageInlineFirst(t *testing.T) {
	p := open(t, pipeline.Config{})
	p.Add("d", stage.Func(nil), stage.After("c"))
	p.Add("b", stage.Func(nil))
	p.Add("c", stage.Func(nil))
	p.Add("a", stage.Func(nil), stage.Before("b"))
	p.Add("fast", stage.Func(nil), stage.Inline())
	plan, err := p.Plan()
	must(t, err)
	var names []string
	for _, s := range plan.Stages {
		names = append(names, s.Name)
	}
	same(t, "order", names, []string{"fast", "c", "d", "a", "b"})
	same(t, "what d waits for", plan.Stages[2].After, []int{1})
}

func TestConflictingStagesRunInPlanOrder(t *testing.T) {
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		frames := uint64(10_000)
		if testing.Short() {
			frames = 300
		}
		p := build(pipeline.Config{Pace: pipeline.Free, Frames: frames})
		turn, wrong := 0, 0
		for i := range 4 {
			p.Add(strconv.Itoa(i), do(func() {
				if turn%4 != i {
					wrong++
				}
				turn++
			}), stage.Mutates(&turn))
		}
		must(t, p.Run(t.Context()))
		same(t, "turns, and those out of order", [2]int{turn, wrong}, [2]int{4 * int(frames), 0})
	})
}

func TestThousandsOfStages(t *testing.T) {
	p := open(t, pipeline.Config{Threads: 3})
	ticks := make([]int, 6000)
	for i := range ticks {
		var opts []stage.Option
		if i >= 100 {
			opts = append(opts, stage.After(strconv.Itoa(i-100), strconv.Itoa(i-99)))
		}
		p.Add(strconv.Itoa(i), do(func() { ticks[i]++ }), opts...)
	}
	steps(t, p, 5)
	for i, n := range ticks {
		same(t, "ticks of stage "+strconv.Itoa(i), n, 5)
	}
}

func TestSetupAndAddPanicOnceStarted(t *testing.T) {
	p := open(t, pipeline.Config{})
	var kept *stage.Setup
	p.Add("keeper", stage.New(func(s *stage.Setup) stage.Func {
		kept = s
		return nil
	}))
	steps(t, p, 1)
	panicOf := func(f func()) (recovered any) {
		defer func() { recovered = recover() }()
		f()
		return nil
	}
	mentions(t, panicOf(func() { stage.Read[int](kept) }), `stage "keeper" was used after Init`)
	mentions(t, panicOf(func() { p.Add("late", stage.Func(nil)) }), "Add was called after")
}

func TestPaceAndPinAsText(t *testing.T) {
	var pace pipeline.Pace
	must(t, pace.UnmarshalText([]byte("OnEvent")))
	same(t, "pace", pace.String(), "onevent")
	var pin pipeline.Pin
	mentions(t, pin.UnmarshalText([]byte("sometimes")), `"sometimes"`, "auto, always, never")
}

func TestRandomSourcesDependOnSeedAndNameOnly(t *testing.T) {
	draw := func(seed uint64, names ...string) map[string]uint64 {
		drawn := map[string]uint64{}
		p := open(t, pipeline.Config{Seed: seed, Threads: 1})
		for _, name := range names {
			p.Add(name, stage.New(func(s *stage.Setup) stage.Func {
				drawn[s.Name()] = s.Rand().Uint64()
				return nil
			}))
		}
		steps(t, p, 1)
		return drawn
	}
	first := draw(1, "a", "b")
	same(t, "b without a", draw(1, "b")["b"], first["b"])
	if first["a"] == first["b"] || draw(2, "b")["b"] == first["b"] {
		t.Error("two sources gave the same number")
	}
}
