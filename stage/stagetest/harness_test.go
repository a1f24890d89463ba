package stagetest_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/stagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func expect[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// newScaler multiplies each int by the newest snapshot, and publishes how many it has seen.
func newScaler() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[int](s), stage.Write[int](s, "scaled")
		factor, seen, count := stage.Latest[int](s, "factor"), stage.Publish[int](s, "seen"), 0
		return func(*stage.Frame) error {
			for _, n := range in.Events() {
				out.Emit(n * *factor.Get())
				count++
				*seen.Next() = count
			}
			return nil
		}
	})
}

func TestEventsAndSnapshots(t *testing.T) {
	for name, c := range map[string]struct {
		options []stage.Option
		lag     int
	}{
		"sync":   {},
		"inline": {options: []stage.Option{stage.Inline()}},
		"async":  {[]stage.Option{stage.Async(stage.Drop)}, 1},
		"later":  {[]stage.Option{stage.Async(stage.Conserve), stage.LandAfter(3)}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			h := stagetest.New(t, pipeline.Config{}, newScaler(), c.options...)
			in, factor := stagetest.Feed[int](h), stagetest.Supply[int](h, "factor")
			for round := 1; round <= 2; round++ {
				factor.Set(10 * round)
				in.Send(1)
				in.Send(2)
				h.Steps(c.lag)
				expect(t, stagetest.Emitted[int](h, "scaled"))
				if round == 1 && stagetest.Published[int](h, "seen") != nil {
					t.Error("a snapshot came early")
				}
				h.Step()
				expect(t, stagetest.Emitted[int](h, "scaled"), 10*round, 20*round)
				h.Steps(5)
				if got := *stagetest.Published[int](h, "seen"); got != 2*round {
					t.Errorf("the snapshot is %d", got)
				}
			}
			h.Check(newScaler)
		})
	}
}

func TestEmittedLeavesOutWhatWasFedToTheSameTopic(t *testing.T) {
	h := stagetest.New(t, pipeline.Config{}, stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[string](s)
		stage.Timers[string](s).After(time.Nanosecond, "timer")
		stage.On(s, func(_ *stage.Frame, event string) error {
			if event == "fed" {
				out.Emit("handler")
			}
			return nil
		})
		return func(*stage.Frame) error { out.Emit("tick"); return nil }
	}))
	in := stagetest.Feed[string](h)
	h.Step()
	in.Send("fed")
	h.Steps(2)
	expect(t, stagetest.Emitted[string](h), "timer", "handler", "tick", "tick")
}

func TestAdvanceReachesATimerExactly(t *testing.T) {
	for _, rate := range []float64{60, 128, 29.97, 1000} {
		for _, d := range []time.Duration{1, time.Second / 60, time.Second/60 + 1, time.Second / 30, 100 * time.Millisecond, time.Second} {
			for start := range 4 {
				var firedIn uint64
				h := stagetest.New(t, pipeline.Config{Rate: rate, Threads: 1}, stage.New(func(s *stage.Setup) stage.Func {
					timers := stage.Timers[int](s)
					stage.On(s, func(f *stage.Frame, _ int) error { firedIn = f.Number; return nil })
					return func(f *stage.Frame) error {
						if int(f.Number) == max(start-1, 0) {
							timers.After(d, 1)
						}
						return nil
					}
				}))
				h.Steps(start)
				if h.Advance(d); firedIn == 0 || firedIn != h.Frames()-1 {
					t.Errorf("%v Hz, %v from %d frames: ran %d frames, fired in %d", rate, d, start, h.Frames(), firedIn)
				}
				h.Close()
			}
		}
	}
}

type faulty struct{ tick, close error }

func (faulty) Init(*stage.Setup) error   { return nil }
func (s faulty) Tick(*stage.Frame) error { return s.tick }
func (s faulty) Close() error            { return s.close }

func TestErrorsCanBeInspected(t *testing.T) {
	s := faulty{errors.New("tick"), errors.New("close")}
	h := stagetest.New(t, pipeline.Config{}, s)
	if err := h.TrySteps(5); !errors.Is(err, s.tick) || h.Frames() != 1 {
		t.Errorf("after %d frames: %v", h.Frames(), err)
	}
	if err := h.TrySteps(1); !errors.Is(err, pipeline.ErrStopped) || h.Frames() != 1 {
		t.Errorf("after %d frames: %v", h.Frames(), err)
	}
	if err := h.Close(); !errors.Is(err, s.close) {
		t.Errorf("Close: %v", err)
	}
}

// recorder is a test whose failure is the expected result.
type recorder struct {
	testing.TB
	failure  string
	cleanups []func()
}

func (r *recorder) Cleanup(f func())                  { r.cleanups = append(r.cleanups, f) }
func (r *recorder) Error(args ...any)                 { r.failure += fmt.Sprint(args...) }
func (r *recorder) Fatal(args ...any)                 { r.Error(args...); runtime.Goexit() }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }

func failureOf(t *testing.T, s stage.Stage, test func(*stagetest.Harness)) string {
	t.Helper()
	r := &recorder{TB: t}
	var group sync.WaitGroup
	group.Go(func() { test(stagetest.New(r, pipeline.Config{Threads: 1}, s)) })
	group.Wait()
	for _, cleanup := range r.cleanups {
		cleanup()
	}
	return r.failure
}

func TestMistakesFailTheTest(t *testing.T) {
	for want, test := range map[string]func(*stagetest.Harness){
		"int/typo, but does not read it (it reads [int int/factor])": func(h *stagetest.Harness) { stagetest.Feed[int](h, "typo"); h.Step() },
		"given string, but does not read it":                         func(h *stagetest.Harness) { stagetest.Supply[string](h); h.Step() },
		"no such output (Emitted takes [int/scaled])":                func(h *stagetest.Harness) { h.Step(); stagetest.Emitted[int](h) },
		"no such output (Published takes [int/seen])":                func(h *stagetest.Harness) { h.Step(); stagetest.Published[int](h, "scaled") },
		"after the first step":                                       func(h *stagetest.Harness) { h.Step(); stagetest.Feed[int](h) },
		"call Step first":                                            func(h *stagetest.Harness) { stagetest.Emitted[int](h) },
		"there are none":                                             func(h *stagetest.Harness) { h.Check(newScaler) },
		"one at most":                                                func(h *stagetest.Harness) { stagetest.Feed[int](h, "a", "b") },
		"only goes forwards":                                         func(h *stagetest.Harness) { h.Advance(-time.Second) },
		"step in between":                                            func(h *stagetest.Harness) { stagetest.Feed[int](h).Send(make([]int, stagetest.MaxEvents+1)...) },
		"nil pointer":                                                func(h *stagetest.Harness) { stagetest.Feed[int](h).Send(1); h.Step() },
	} {
		if got := failureOf(t, newScaler(), test); !strings.Contains(got, want) {
			t.Errorf("failure %q lacks %q", got, want)
		}
	}
	if got := failureOf(t, faulty{close: errors.New("leak")}, (*stagetest.Harness).Step); !strings.Contains(got, "leak") {
		t.Errorf("failure %q lacks the error of Close", got)
	}
}
