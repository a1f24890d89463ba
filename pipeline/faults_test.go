package pipeline_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func failIn(frame uint64, fail func() error) stage.Func {
	return func(f *stage.Frame) error {
		if f.Number == frame {
			return fail()
		}
		return nil
	}
}

func explode() error { panic("boom") }

func TestFailuresSkipDependantsAndJoinInPlanOrder(t *testing.T) {
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		p := build(pipeline.Config{Pace: pipeline.Free})
		var child, grandchild, bystander int
		p.Add("panics", failIn(3, explode))
		p.Add("fails", failIn(3, func() error { return io.EOF }))
		p.Add("child", do(func() { child++ }), stage.After("fails"))
		p.Add("grandchild", do(func() { grandchild++ }), stage.After("child"))
		p.Add("bystander", do(func() { bystander++ }))
		err := p.Run(t.Context())
		same(t, "error", err.Error(), "pipeline: stage \"panics\" failed in frame 3: panic: boom\npipeline: stage \"fails\" failed in frame 3: EOF")
		same(t, "ticks", []int{child, grandchild, bystander}, []int{3, 3, 4})
		var first *pipeline.StageError
		same(t, "unwrapping", errors.Is(err, io.EOF) && errors.As(err, &first), true)
		mentions(t, string(first.Stack), "explode")
	})
}

func TestAFailedHandlerSkipsOnlyItsOwnStage(t *testing.T) {
	p := open(t, pipeline.Config{})
	in := pipeline.NewInbox[int](p, "in")
	var calls []string
	for _, name := range []string{"bad", "good"} {
		p.Add(name, stage.New(func(s *stage.Setup) stage.Func {
			stage.On(s, func(*stage.Frame, int) error {
				if calls = append(calls, name); name == "bad" {
					panic("boom")
				}
				return nil
			})
			return do(func() { calls = append(calls, name+" tick") })
		}))
	}
	_, _ = in.PostAll([]int{1, 2})
	mentions(t, p.Step(), `"bad"`, "boom")
	same(t, "calls", calls, []string{"bad", "good", "good", "good tick"})
}

func TestAFailedInlineStageSkipsAllThatFollow(t *testing.T) {
	p := open(t, pipeline.Config{})
	ticks := 0
	p.Add("later", do(func() { ticks++ }))
	p.Add("fast", failIn(1, explode), stage.Inline(), stage.OnFailure(stage.SkipFrame))
	steps(t, p, 3)
	same(t, "ticks", ticks, 2)
}

func TestFailurePolicies(t *testing.T) {
	for policy, want := range map[stage.Failure]struct {
		events []string
		log    string
	}{
		stage.SkipFrame:    {[]string{"posted", "emitted", "posted", "posted", "emitted"}, "its frame was skipped"},
		stage.DisableStage: {[]string{"posted", "emitted", "posted", "posted"}, "was disabled"},
	} {
		var log logBook
		p := open(t, pipeline.Config{Logger: log.logger()})
		in := pipeline.NewInbox[string](p, "in")
		var got []string
		p.Add("flaky", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Write[string](s)
			return func(f *stage.Frame) error {
				out.Emit("emitted")
				return failIn(1, explode)(f)
			}
		}), stage.OnFailure(policy))
		p.Add("dependant", collect(&got), stage.After("flaky"))
		for range 3 {
			must(t, in.Post("posted"))
			steps(t, p, 1)
		}
		same(t, "what the dependant read", got, want.events)
		same(t, "failures", p.Stats().Stages[0].Failures, 1)
		mentions(t, &log, want.log, "stage=flaky", "frame=1", "boom")
	}
}

func TestAStageSkippedForEverDoesNotHoldEventsForEver(t *testing.T) {
	p := open(t, pipeline.Config{Threads: 1})
	p.Add("numbers", numbers())
	p.Add("broken", stage.Func(func(*stage.Frame) error { return io.EOF }), stage.OnFailure(stage.SkipFrame))
	p.Add("dependant", collect(new([]int)), stage.After("numbers", "broken"))
	steps(t, p, 1024)
	same(t, "dropped within the limit", p.Stats().Stages[2].DroppedEvents, 0)
	steps(t, p, 2)
	same(t, "dropped past it", p.Stats().Stages[2].DroppedEvents, 1026)
}

func TestADisabledStageMissesEventsAndCountsThem(t *testing.T) {
	for _, opt := range []stage.Option{stage.After("numbers"), stage.Async(stage.Conserve)} {
		p := open(t, pipeline.Config{})
		var got []int
		p.Add("numbers", numbers())
		p.Add("reader", collect(&got), opt, stage.Disabled())
		for _, change := range []func(string) error{p.Enable, p.Disable, p.Enable} {
			steps(t, p, 2)
			must(t, change("reader"))
		}
		steps(t, p, 1)
		mentions(t, p.Disable("raeder"), `did you mean "reader"`)
		must(t, p.Close())
		same(t, "events", got, []int{2, 3, 6})
		same(t, "dropped", p.Stats().Stages[1].DroppedEvents, 4)
	}
}

func TestABudgetOnlyReports(t *testing.T) {
	var log logBook
	p := open(t, pipeline.Config{Logger: log.logger()})
	p.Add("slow", do(func() { time.Sleep(time.Millisecond) }), stage.Budget(time.Microsecond))
	p.Add("quick", do(func() {}), stage.Budget(time.Hour))
	steps(t, p, 2)
	stats := p.Stats().Stages
	same(t, "overruns", [2]uint64{stats[0].Overruns, stats[1].Overruns}, [2]uint64{2, 0})
	mentions(t, &log, "over its budget", "stage=slow")
}

func TestGoexitInAStageIsAFailure(t *testing.T) {
	quit := func() error {
		runtime.Goexit()
		return nil
	}
	inChunks := stage.Func(func(f *stage.Frame) error {
		f.For(16, 1, func(stage.Chunk) { _ = quit() })
		return nil
	})
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		for _, add := range []func(*pipeline.Pipeline){
			func(p *pipeline.Pipeline) { p.Add("quitter", failIn(2, quit)) },
			func(p *pipeline.Pipeline) { p.Add("quitter", inChunks) },
			func(p *pipeline.Pipeline) { p.Add("quitter", failIn(2, quit), stage.Async(stage.Conserve)) },
		} {
			p := build(pipeline.Config{Pace: pipeline.Free})
			p.Add("other", do(func() {}))
			add(p)
			mentions(t, p.Run(t.Context()), `"quitter"`, "runtime.Goexit")
		}
	})
}

func hangUntil(released chan struct{}) { <-released }

func TestTheWatchdogNamesAHungStageAndACancelReturns(t *testing.T) {
	for name, opts := range map[string][]stage.Option{
		"sync":  nil,
		"async": {stage.Async(stage.Conserve), stage.Limit(1)},
	} {
		t.Run(name, func(t *testing.T) {
			var log logBook
			p := open(t, pipeline.Config{Pace: pipeline.Free, Watchdog: 20 * time.Millisecond, Logger: log.logger()})
			released, closed := make(chan struct{}), false
			defer close(released)
			p.Add("stuck", do(func() { hangUntil(released) }), opts...)
			p.Add("file", stage.New(func(s *stage.Setup) stage.Func {
				s.Cleanup(func() error {
					closed = true
					return nil
				})
				return nil
			}))
			ctx, cancel := context.WithCancel(t.Context())
			result := make(chan error)
			go func() { result <- p.Run(ctx) }()
			eventually(t, "the watchdog", func() bool { return strings.Contains(log.String(), "hangUntil") })
			mentions(t, &log, "stage hangs", "stage=stuck")
			cancel()
			var hang *pipeline.StageError
			if err := <-result; !errors.As(err, &hang) || !errors.Is(err, pipeline.ErrHung) {
				t.Fatal(err)
			}
			same(t, "stage", hang.Stage, "stuck")
			mentions(t, string(hang.Stack), "hangUntil")
			same(t, "whether the other stage was closed", closed, true)
		})
	}
}

func TestCloseReturnsFromAHangOnTheCallersGoroutine(t *testing.T) {
	p := open(t, pipeline.Config{Watchdog: 20 * time.Millisecond})
	hanging, released := make(chan struct{}), make(chan struct{})
	later := 0
	p.Add("stuck", do(func() {
		close(hanging)
		hangUntil(released)
	}), stage.Main())
	p.Add("later", do(func() { later++ }), stage.After("stuck"))
	wait := background(t, p)
	<-hanging
	mentions(t, p.Close(), `"stuck"`, "it hung")
	close(released)
	mentions(t, wait(), `"stuck"`)
	same(t, "ticks of a stage that had been closed", later, 0)
}

func TestACancelReachesAStageThatWaitsOnItsContext(t *testing.T) {
	p := open(t, pipeline.Config{Watchdog: time.Minute})
	ctx, cancel := context.WithCancel(t.Context())
	p.Add("waiter", stage.Func(func(f *stage.Frame) error {
		cancel()
		<-f.Context().Done()
		return f.Context().Err()
	}))
	must(t, p.Run(ctx))
}

func TestADisabledAsyncStageDropsTheTicksQueuedBehindItsFailure(t *testing.T) {
	p := open(t, pipeline.Config{})
	queued := make(chan struct{})
	var ticked []uint64
	p.Add("numbers", numbers())
	p.Add("slow", reading(func(f *stage.Frame, _ []int) {
		if ticked = append(ticked, f.Number); f.Number == 0 {
			<-queued
			panic("boom")
		}
	}), stage.Async(stage.Conserve), stage.LandAfter(3), stage.OnFailure(stage.DisableStage))
	steps(t, p, 3)
	close(queued)
	steps(t, p, 2)
	must(t, p.Enable("slow"))
	steps(t, p, 1)
	must(t, p.Close())
	same(t, "the frames that it ticked for", ticked, []uint64{0, 5})
	same(t, "dropped events", p.Stats().Stages[1].DroppedEvents, 4)
	same(t, "dropped ticks", p.Stats().Stages[1].DroppedTicks, 2)
}

func TestAWaitingInitIsNamedAndGivesWayToACancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logBook
		p := pipeline.New(pipeline.Config{Logger: log.logger()})
		p.Add("saver", stage.New(func(s *stage.Setup) stage.Func {
			s.Cleanup(func() error { time.Sleep(time.Minute); return nil })
			return nil
		}))
		p.Add("dialler", stage.New(func(s *stage.Setup) stage.Func {
			<-s.Context().Done()
			s.Fail(s.Context().Err())
			return nil
		}))
		p.Add("loader", declaring(func(*stage.Setup) { t.Error("an Init began after the cancel") }))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		must(t, p.Run(ctx))
		mentions(t, &log, `still in its Init" stage=dialler`, `still in its Close" stage=saver`, "faults_test.go")
	})
}
