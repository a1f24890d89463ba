package pipeline_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type asyncTick struct {
	Number uint64
	Frames int // that Delta covers
	Events []int
}

// gated is an async stage whose Ticks each wait for the test.
type gated struct {
	started chan asyncTick
	proceed chan struct{}
}

func addGated(p *pipeline.Pipeline, opts ...stage.Option) gated {
	g := gated{make(chan asyncTick, 1000), make(chan struct{})}
	p.Add("numbers", numbers())
	p.Add("slow", reading(func(f *stage.Frame, batch []int) {
		g.started <- asyncTick{f.Number, int(f.Delta / (time.Second / 60)), slices.Clone(batch)}
		select {
		case <-g.proceed:
		case <-f.Context().Done():
		}
	}), opts...)
	return g
}

func (g gated) rest() (ticks []asyncTick) {
	for len(g.started) > 0 {
		ticks = append(ticks, <-g.started)
	}
	return ticks
}

func TestBacklogPolicies(t *testing.T) {
	for backlog, want := range map[stage.Backlog]struct {
		ticks []asyncTick
		stats pipeline.StageStats
	}{
		stage.Conserve: {[]asyncTick{{1, 1, []int{1}}, {2, 1, []int{2}}, {3, 1, []int{3}}}, pipeline.StageStats{Backlog: 3}},
		stage.Drop:     {[]asyncTick{{3, 1, []int{3}}}, pipeline.StageStats{Backlog: 1, DroppedTicks: 2, DroppedEvents: 2}},
		stage.Combine:  {[]asyncTick{{3, 3, []int{1, 2, 3}}}, pipeline.StageStats{Backlog: 3}},
	} {
		p := open(t, pipeline.Config{})
		g := addGated(p, stage.Async(backlog))
		steps(t, p, 1)
		same(t, "the first tick", <-g.started, asyncTick{0, 1, []int{0}})
		steps(t, p, 3)
		want.stats.Name, want.stats.Enabled = "slow", true
		same(t, "counters", p.Stats().Stages[1], want.stats)
		close(g.proceed)
		must(t, p.Close())
		same(t, "the ticks that followed", g.rest(), want.ticks)
	}
}

func TestAFullBacklogHoldsUpTheFrameAndIsNamed(t *testing.T) {
	for _, backlog := range []stage.Backlog{stage.Conserve, stage.Combine} {
		p := open(t, pipeline.Config{})
		g := addGated(p, stage.Async(backlog), stage.Limit(2))
		cause := -1
		p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { cause = r.BacklogStage })
		steps(t, p, 1)
		events := (<-g.started).Events
		steps(t, p, 2)
		same(t, "the cause below the limit", cause, -1)
		done := make(chan error)
		go func() { done <- p.Step() }()
		eventually(t, "thread 0 to wait", func() bool { return someStackHas("AwaitAsync", "(*Parker).Park") })
		g.proceed <- struct{}{}
		must(t, <-done)
		same(t, "the cause at the limit", cause, 1)
		close(g.proceed)
		must(t, p.Close())
		for _, tick := range g.rest() {
			events = append(events, tick.Events...)
		}
		same(t, "events", events, upTo(4))
	}
}

func goroutineID() string {
	buf := make([]byte, 64)
	return strings.Fields(string(buf[:runtime.Stack(buf, false)]))[1]
}

func TestLandAfterMakesEveryPolicyDeterministic(t *testing.T) {
	type landing struct{ In, Of, Events int }
	for backlog, want := range map[stage.Backlog][]landing{
		stage.Conserve: {{3, 0, 1}, {4, 1, 1}, {5, 2, 1}, {6, 3, 1}},
		stage.Drop:     {{3, 0, 1}, {6, 3, 1}},
		stage.Combine:  {{3, 0, 1}, {6, 3, 3}},
	} {
		p := open(t, pipeline.Config{})
		var got []landing
		p.Add("numbers", numbers())
		p.Add("job", stage.New(func(s *stage.Setup) stage.Func {
			in, out := stage.Read[int](s), stage.Write[landing](s)
			return func(f *stage.Frame) error {
				time.Sleep(time.Duration(f.Number%2) * time.Millisecond)
				out.Emit(landing{Of: int(f.Number), Events: len(in.Events())})
				return nil
			}
		}), stage.Async(backlog), stage.LandAfter(3))
		p.Add("reader", reading(func(f *stage.Frame, batch []landing) {
			for _, l := range batch {
				got = append(got, landing{int(f.Number), l.Of, l.Events})
			}
		}))
		steps(t, p, 7)
		same(t, "landings", got, want)
	}
}

func TestAnAsyncStopLandsWithItsOutputAndAnErrorWithout(t *testing.T) {
	failure := errors.New("no route")
	for _, want := range []error{nil, failure} {
		p := open(t, pipeline.Config{Pace: pipeline.Free})
		var last []string
		p.Add("job", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Write[string](s)
			return func(f *stage.Frame) error {
				if f.Number != 2 {
					return nil
				}
				out.EmitAll([]string{"a", "b"})
				if want == nil {
					f.Stop()
				}
				return want
			}
		}), stage.Async(stage.Conserve))
		p.Add("reader", reading(func(_ *stage.Frame, batch []string) { last = slices.Clone(batch) }))
		if err := p.Run(t.Context()); !errors.Is(err, want) {
			t.Errorf("Run returned %v, want %v", err, want)
		}
		same(t, "the last frame's batch", strings.Join(last, ""), map[error]string{nil: "ab"}[want])
	}
}

func TestAnAsyncErrorThatNeverLandsIsStillReturned(t *testing.T) {
	p := open(t, pipeline.Config{Pace: pipeline.Free, Frames: 1})
	p.Add("writer", stage.Func(func(*stage.Frame) error { return errors.New("disk full") }), stage.Async(stage.Conserve))
	p.Add("polite", stage.Func(func(f *stage.Frame) error {
		<-f.Context().Done()
		return f.Context().Err()
	}), stage.Async(stage.Conserve))
	same(t, "error", p.Run(t.Context()).Error(), `pipeline: stage "writer" failed in frame 0: disk full`)
}

// whereabouts notes the goroutine of each call.
type whereabouts struct{ ids []string }

func (w *whereabouts) note() error {
	w.ids = append(w.ids, goroutineID())
	return nil
}
func (w *whereabouts) Init(*stage.Setup) error { return w.note() }
func (w *whereabouts) Tick(*stage.Frame) error { return w.note() }
func (w *whereabouts) Close() error            { return w.note() }

func TestEachKindOfStageRunsWhereItShould(t *testing.T) {
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		p := build(pipeline.Config{Pace: pipeline.Free, Frames: 20})
		var inline, main, async, sync whereabouts
		p.Add("sync", &sync)
		p.Add("inline", &inline, stage.Inline())
		p.Add("main", &main, stage.Main(), stage.After("sync"))
		p.Add("async", &async, stage.Async(stage.Conserve))
		must(t, p.Run(t.Context()))
		same(t, "inline", inline.ids, slices.Repeat([]string{goroutineID()}, 22))
		same(t, "main", main.ids, inline.ids)
		same(t, "async", async.ids, slices.Repeat(async.ids[:1], 22))
		same(t, "whether async shared a goroutine", slices.Contains(sync.ids, async.ids[0]), false)
	})
}

func counting(s *stage.Setup) stage.Func {
	out := stage.Publish[[]uint64](s)
	return func(f *stage.Frame) error {
		next := out.Next()
		*next = append((*next)[:0], f.Number)
		return nil
	}
}

func TestSnapshotVisibility(t *testing.T) {
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		p := build(pipeline.Config{})
		viewer := func(into *[]int) stage.Stage {
			return stage.New(func(s *stage.Setup) stage.Func {
				view := stage.Latest[[]uint64](s)
				return do(func() {
					number := -1
					if snapshot := view.Get(); snapshot != nil {
						number = int((*snapshot)[0])
					}
					*into = append(*into, number)
				})
			})
		}
		var after, beside, async []int
		p.Add("world", stage.New(counting), stage.Every(2))
		p.Add("after", viewer(&after), stage.After("world"))
		p.Add("beside", viewer(&beside))
		p.Add("async", viewer(&async), stage.Async(stage.Conserve))
		steps(t, p, 5)
		must(t, p.Close())
		same(t, "after", after, []int{0, 0, 2, 2, 4})
		same(t, "beside", beside, []int{-1, 0, 0, 2, 2})
		same(t, "async", async, after)
	})
}

func TestAHeldSnapshotStaysIntact(t *testing.T) {
	p := open(t, pipeline.Config{})
	holding, result := make(chan struct{}), make(chan uint64, 1)
	p.Add("world", stage.New(counting))
	p.Add("holder", stage.New(func(s *stage.Setup) stage.Func {
		view := stage.Latest[[]uint64](s)
		return func(f *stage.Frame) error {
			if held := view.Get(); f.Number == 0 {
				close(holding)
				<-f.Context().Done()
				result <- (*held)[0]
			}
			return nil
		}
	}), stage.Async(stage.Drop))
	steps(t, p, 1)
	<-holding
	steps(t, p, 100)
	must(t, p.Close())
	same(t, "the snapshot after 100 frames", <-result, 0)
}

func TestViewsInterpolateBetweenAnAsyncStagesSnapshots(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 10})
	var got [3]float32
	p.Add("world", stage.New(counting), stage.Async(stage.Conserve), stage.LandAfter(1), stage.Every(4))
	p.Add("view", stage.New(func(s *stage.Setup) stage.Func {
		view := stage.Latest[[]uint64](s)
		return do(func() {
			from, _ := view.Times()
			if previous, latest, fraction := view.Between(from + 100*time.Millisecond); latest != nil {
				got = [3]float32{float32((*previous)[0]), float32((*latest)[0]), fraction}
			}
		})
	}))
	steps(t, p, 2)
	same(t, "with one snapshot", got, [3]float32{0, 0, 1})
	steps(t, p, 8)
	same(t, "with two", got, [3]float32{4, 8, 0.25})
}
