package pipeline_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// declaring is a stage that only declares.
func declaring(declare func(*stage.Setup)) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		declare(s)
		return nil
	})
}

func stageError(t *testing.T, err error) *pipeline.StageError {
	t.Helper()
	failure, ok := errors.AsType[*pipeline.StageError](err)
	if !ok {
		t.Fatalf("%v is not a StageError", err)
	}
	return failure
}

func TestOnEventDeliversWhatInitEmitted(t *testing.T) {
	for _, where := range []stage.Option{stage.Every(1), stage.Every(3), stage.Async(stage.Conserve)} {
		p := open(t, pipeline.Config{Pace: pipeline.OnEvent})
		p.Add("greeter", declaring(func(s *stage.Setup) { stage.Write[int](s).Emit(7) }), where)
		var got atomic.Int64
		p.Add("reader", reading(func(_ *stage.Frame, batch []int) { got.Add(int64(len(batch))) }))
		wait := background(t, p)
		eventually(t, "the event", func() bool { return got.Load() == 1 })
		p.Stop()
		must(t, wait())
	}
}

func TestEventsThatHandlersMissAreCounted(t *testing.T) {
	p := open(t, pipeline.Config{})
	inbox := pipeline.NewInbox[int](p, "in")
	p.Add("off", declaring(func(s *stage.Setup) {
		stage.On(s, func(*stage.Frame, int) error { return nil })
	}), stage.Disabled())
	p.Add("failing", declaring(func(s *stage.Setup) {
		stage.On(s, func(_ *stage.Frame, n int) error {
			if n == 1 {
				panic("boom")
			}
			return nil
		})
	}), stage.OnFailure(stage.SkipFrame))
	_, err := inbox.PostAll(upTo(5))
	must(t, err)
	steps(t, p, 2)
	same(t, "missed while disabled", p.Stats().Stages[0].DroppedEvents, 5)
	same(t, "missed after a failure", p.Stats().Stages[1].DroppedEvents, 3)
}

func TestInitsErrorIsTheCauseItself(t *testing.T) {
	cause := errors.New("no such file")
	p := open(t, pipeline.Config{})
	p.Add("loader", declaring(func(s *stage.Setup) { s.Fail(cause) }))
	same(t, "cause", stageError(t, p.Step()).Err, cause)
}

func TestNilArgumentsAreNamedMistakes(t *testing.T) {
	p := open(t, pipeline.Config{})
	pipeline.NewInbox[int](p, "in", nil)
	pipeline.NewInbox[int](p, "shared", pipeline.Share(0))
	p.Add("option", do(func() {}), nil)
	p.Add("applied", declaring(func(s *stage.Setup) { s.Apply(nil) }))
	p.Add("unbuilt", stage.New(nil))
	p.Add("handler", declaring(func(s *stage.Setup) { stage.On[int](s, nil) }))
	p.Add("trigger", declaring(func(s *stage.Setup) { stage.When(s, nil, 1) }))
	mentions(t, p.Step(), `inbox "in" has a nil option`, `"shared" has Share(0)`, `"option" has a nil option`,
		`"applied" has a nil option`, `"unbuilt" is nil`, `"handler" gives On a nil handler`, `"trigger" gives When a nil condition`)
}

func TestCombineLosesNoTickAtTheEnd(t *testing.T) {
	p := open(t, pipeline.Config{Pace: pipeline.Free, Frames: 10})
	var got []int
	p.Add("numbers", numbers())
	p.Add("saver", collect(&got), stage.Async(stage.Combine), stage.LandAfter(4))
	must(t, p.Run(t.Context()))
	same(t, "events", got, upTo(10))
}

func TestEveryAsyncFailureIsCounted(t *testing.T) {
	p := open(t, pipeline.Config{})
	gate := make(chan struct{})
	var ticks atomic.Int64
	p.Add("flaky", stage.Func(func(f *stage.Frame) error {
		<-gate
		if ticks.Inc(); f.Number < 3 {
			return errors.New("no luck")
		}
		return nil
	}), stage.Async(stage.Conserve), stage.OnFailure(stage.SkipFrame))
	steps(t, p, 4)
	close(gate)
	eventually(t, "the failures to be ready", func() bool { return ticks.Load() == 4 })
	steps(t, p, 1)
	same(t, "failures", p.Stats().Stages[0].Failures, 3)
}

func TestOnEventReportsAConditionThatPanics(t *testing.T) {
	p := open(t, pipeline.Config{Pace: pipeline.OnEvent})
	p.Add("trigger", declaring(func(s *stage.Setup) { stage.When(s, func() bool { panic("boom") }, 1) }))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	mentions(t, p.Run(ctx), `"trigger"`, "boom")
}

func TestACancelReturnsFromAHangInACondition(t *testing.T) {
	p := open(t, pipeline.Config{Watchdog: 20 * time.Millisecond})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p.Add("stuck", declaring(func(s *stage.Setup) {
		stage.When(s, func() bool {
			cancel()
			<-t.Context().Done()
			return false
		}, 1)
	}))
	failure := stageError(t, p.Run(ctx))
	same(t, "a hang", errors.Is(failure, pipeline.ErrHung), true)
	mentions(t, string(failure.Stack), t.Name())
}

func TestAGoexitInCloseDoesNotKeepOtherStagesOpen(t *testing.T) {
	for _, where := range []stage.Option{stage.Every(1), stage.Async(stage.Drop)} {
		p := open(t, pipeline.Config{})
		closed := 0
		count := func() error { closed++; return nil }
		p.Add("first", declaring(func(s *stage.Setup) { s.Cleanup(count) }))
		p.Add("fatal", declaring(func(s *stage.Setup) {
			s.Cleanup(count)
			s.Cleanup(func() error { runtime.Goexit(); return nil })
		}), where)
		steps(t, p, 1)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			mentions(t, p.Close(), "Goexit") // reached only if it was another goroutine that ended
		}()
		<-ended
		same(t, "cleanups", closed, 2)
	}
}

// testing.AllocsPerRun does this, and so does many a test with a deferred call.
func TestGOMAXPROCSThatTheUserPutsBackStaysSo(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU()))
	p := open(t, pipeline.Config{Threads: max(runtime.NumCPU()-1, 1), Pin: pipeline.PinNever})
	usual := runtime.GOMAXPROCS(1)
	steps(t, p, 1)
	runtime.GOMAXPROCS(usual)
	must(t, p.Close())
	same(t, "GOMAXPROCS", runtime.GOMAXPROCS(0), usual)
}
