package bench_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// busyPipeline has a handler, a loop, a zone and a reader, and posts to itself.
func busyPipeline(config pipeline.Config) *pipeline.Pipeline {
	p := pipeline.New(config)
	inbox := pipeline.NewInbox[int](p, "numbers")
	p.Add("loop", stage.New(func(s *stage.Setup) stage.Func {
		out, cells := stage.Write[string](s), make([]int, 64)
		stage.On(s, func(*stage.Frame, int) error { return nil })
		body := func(c stage.Chunk) { cells[c.Index]++ }
		return func(f *stage.Frame) error {
			defer f.Zone("all of it").End()
			f.For(len(cells), 1, body)
			out.Emit("done")
			return nil
		}
	}))
	p.Add("reader", stage.New(func(s *stage.Setup) stage.Func {
		stage.Read[string](s)
		return func(*stage.Frame) error { return inbox.Post(1) }
	}), stage.After("loop"))
	return p
}

func TestMeasureReportsARealRun(t *testing.T) {
	run, err := bench.Measure(t.Context(), busyPipeline(pipeline.Config{Rate: 2000, Threads: 2, Frames: 100}), bench.Options{Name: "mine", Output: "reader"})
	if err != nil {
		t.Fatal(err)
	}
	if run.Name != "mine" || run.Frames != 90 || run.Warmup != 10 || run.Threads != 2 || run.Elapsed <= 0 || run.Machine.CPUs == 0 {
		t.Errorf("the run is %q: %d frames after %d, in %v, on %d threads", run.Name, run.Frames, run.Warmup, run.Elapsed, run.Threads)
	}
	if loop := run.Stages[0]; loop.Wall.Count != 90 || loop.Summed.Count != 90 || loop.Wait.Count != 90 {
		t.Errorf("the loop has %+v", loop)
	}
	if in := run.Inboxes[0]; in.Events != 90 || in.Latency.Count != 90 || in.Output != "reader" || in.Latency.P50 <= 0 {
		t.Errorf("the inbox has %+v", in)
	}
	for _, f := range run.Samples {
		chunks := 0
		for _, span := range f.Spans {
			chunks += span.Chunks
		}
		zoned := slices.ContainsFunc(f.Spans, func(s report.Span) bool { return s.Zone == "all of it" })
		if chunks != 64 || !zoned || !slices.IsSorted([]time.Duration{f.Due, f.Start, f.Gathered, f.Posted, f.Barrier, f.End}) {
			t.Fatalf("frame %d has %d chunks and is %+v", f.Number, chunks, f)
		}
	}
	var table bytes.Buffer
	if err := run.WriteText(&table); err != nil || !strings.Contains(table.String(), "after a warm-up of 10 that is left out") {
		t.Errorf("%v:\n%s", err, &table)
	}
}

func TestAMeasuredFrameAllocatesNothing(t *testing.T) {
	for _, detail := range []bench.Detail{bench.Everything, bench.SpikesOnly, bench.FramesOnly} {
		p := busyPipeline(pipeline.Config{Threads: 1})
		meter := bench.NewMeter(p, bench.Options{Detail: detail, Points: 64})
		step := func() {
			if err := p.Step(); err != nil {
				t.Fatal(err)
			}
		}
		for range 20 {
			step()
		}
		if allocations := alloctest.PerRun(2000, step); allocations != 0 {
			t.Errorf("at detail %d a frame makes %v allocations", detail, allocations)
		}
		if err := p.Close(); err != nil || len(meter.Report().Spikes) != 8 {
			t.Errorf("at detail %d: %v, with %d spikes", detail, err, len(meter.Report().Spikes))
		}
	}
}

func TestReportsMayBeAskedForDuringARun(t *testing.T) {
	p := busyPipeline(pipeline.Config{Pace: pipeline.Free, Threads: 2})
	meter := bench.NewMeter(p, bench.Options{Recent: 4, Points: 64})
	var reader sync.WaitGroup
	reader.Go(func() {
		defer p.Stop()
		for last, seen := uint64(0), 0; seen < 10; {
			run := meter.Report()
			if run.Latency.Count != run.Frames || run.Frames < last {
				t.Errorf("%d frames and %d samples, after %d", run.Frames, run.Latency.Count, last)
				return
			}
			if run.Frames > last {
				last, seen = run.Frames, seen+1
			}
		}
	})
	if err := p.Run(t.Context()); err != nil {
		t.Error(err)
	}
	reader.Wait()
	if run := meter.Summary(); run.Frames+run.Warmup != p.Stats().Frames || run.Series != nil {
		t.Errorf("%d frames after %d, of %d", run.Frames, run.Warmup, p.Stats().Frames)
	}
}

func TestBadOptionsRefuseTheRun(t *testing.T) {
	for want, options := range map[string]bench.Options{
		`"raeder" does not exist (did you mean "reader"?)`: {Output: "raeder"},
		"needs the stages to be timed":                     {Output: "reader", Detail: bench.FramesOnly},
		"must be from 0 to":                                {Spikes: -1},
		"from 0 to 4096":                                   {Spikes: 1024, Around: 5},
		"Points from 0 to 16777216":                        {Points: 1<<24 + 1},
	} {
		run, err := bench.Measure(t.Context(), busyPipeline(pipeline.Config{}), options)
		if err == nil || !strings.Contains(err.Error(), want) || run.Frames != 0 {
			t.Errorf("%+v gave %v, want %s", options, err, want)
		}
	}
}

func TestProfilesCarryStageLabels(t *testing.T) {
	labelled := func(name string) error {
		var profile strings.Builder
		err := pprof.Lookup("goroutine").WriteTo(&profile, 1)
		if !strings.Contains(profile.String(), `"stage":"`+name+`"`) {
			err = errors.Join(err, errors.New("it has no label"))
		}
		return err
	}
	p := pipeline.New(pipeline.Config{Frames: 1})
	if err := pipeline.NewInbox[int](p, "in").Post(1); err != nil {
		t.Fatal(err)
	}
	p.Add("ticks", stage.Func(func(*stage.Frame) error { return labelled("ticks") }))
	p.Add("handles", stage.New(func(s *stage.Setup) stage.Func {
		stage.On(s, func(*stage.Frame, int) error { return labelled("handles") })
		return nil
	}))
	p.Observe(pipeline.FrameTimes, func(*pipeline.Record) {
		if labelled("ticks") == nil || labelled("handles") == nil {
			t.Error("a label outlasted its stage")
		}
	})
	if _, err := bench.Measure(t.Context(), p, bench.Options{}); err != nil {
		t.Error(err)
	}
}

// Stages that run in a row share readings of the clock, which must not move time from one to another.
func TestEachStageIsChargedItsOwnTime(t *testing.T) {
	const nap = 2 * time.Millisecond
	napping := func(*stage.Frame) error {
		time.Sleep(nap)
		return nil
	}
	for _, threads := range []int{1, 2} {
		p := pipeline.New(pipeline.Config{Threads: threads, Pace: pipeline.Free, Frames: 4})
		spans := make([][2]time.Duration, 5)
		for i, options := range [][]stage.Option{{stage.Inline()}, nil, {stage.Every(2)}, {stage.Budget(time.Hour)}, {stage.After("1", "3")}} {
			p.Add(fmt.Sprint(i), stage.New(func(s *stage.Setup) stage.Func {
				if i == 0 {
					stage.Timers[int](s).Every(time.Second/60, 0)
					stage.On(s, func(f *stage.Frame, _ int) error { return napping(f) })
				}
				return func(f *stage.Frame) error {
					spans[i][0] = pipeline.Clock()
					defer func() { spans[i][1] = pipeline.Clock() }()
					return napping(f)
				}
			}), options...)
		}
		p.Observe(pipeline.StageTimes, func(r *pipeline.Record) {
			busyUntil := []time.Duration{r.Gathered + r.Stages[0].Handlers, r.Posted}
			ran := slices.DeleteFunc([]int{0, 1, 2, 3, 4}, func(i int) bool { return !r.Stages[i].Ran })
			slices.SortFunc(ran, func(a, b int) int { return cmp.Compare(spans[a][0], spans[b][0]) })
			for _, i := range ran {
				tick, slack := r.Stages[i], (r.End-r.Start)/1000
				if tick.Start < busyUntil[tick.Thread] || tick.Start > spans[i][0]+slack || tick.End < spans[i][1]-slack || tick.End > r.Barrier {
					t.Errorf("on %d threads stage %d ran over %v, and frame %d has %+v", threads, i, spans[i], r.Number, r)
				}
				busyUntil[tick.Thread] = tick.End
			}
		})
		if err := p.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheWarmupFitsAShortRun(t *testing.T) {
	p := pipeline.New(pipeline.Config{Rate: 1e6, Pace: pipeline.Free})
	p.Add("slow", stage.Func(func(f *stage.Frame) error {
		if time.Sleep(time.Millisecond); f.Number == 9 {
			f.Stop()
		}
		return nil
	}))
	if run, err := bench.Measure(t.Context(), p, bench.Options{Duration: 10 * time.Millisecond}); err != nil || run.Frames != 9 {
		t.Errorf("%d frames were measured after %d: %v", run.Frames, run.Warmup, err)
	}
}
