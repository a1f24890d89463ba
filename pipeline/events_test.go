package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestEventsAreReadOnceAcrossRates(t *testing.T) {
	for _, c := range []struct {
		writer, reader int
		want           []int
	}{{4, 1, []int{0, 4, 8}}, {1, 4, upTo(9)}} {
		p := open(t, pipeline.Config{})
		var got []int
		p.Add("writer", numbers(), stage.Every(c.writer))
		p.Add("reader", collect(&got), stage.Every(c.reader), stage.After("writer"))
		steps(t, p, 9)
		same(t, "events", got, c.want)
	}
}

func TestManyReadersOfManyWriters(t *testing.T) {
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		const writers = 20
		p := build(pipeline.Config{})
		for i := range writers {
			p.Add(fmt.Sprint("writer", i), numbers())
		}
		var got [6][]int
		for i := range got {
			p.Add(fmt.Sprint("reader", i), collect(&got[i]), stage.Every(1+i%2))
		}
		steps(t, p, 21)
		want := slices.Sorted(slices.Values(slices.Repeat(upTo(20), writers)))
		for _, events := range got {
			same(t, "events", events, want)
		}
	})
}

func TestTimeDoesNotAccumulateRounding(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 60, Pace: pipeline.Free, Frames: 60*60 + 1})
	var last stage.Frame
	p.Add("clock", stage.Func(func(f *stage.Frame) error {
		last = *f
		return nil
	}))
	must(t, p.Run(t.Context()))
	same(t, "time and delta", [2]time.Duration{last.Time, last.Delta}, [2]time.Duration{time.Minute, time.Second / 60})
}

func TestEventsEmittedInInitArriveInFrame0(t *testing.T) {
	p := open(t, pipeline.Config{})
	var got []int
	p.Add("writer", stage.New(func(s *stage.Setup) stage.Func {
		stage.Write[int](s).EmitAll([]int{7, 8})
		return nil
	}))
	p.Add("reader", collect(&got), stage.After("writer"))
	steps(t, p, 3)
	same(t, "events", got, []int{7, 8})
}

func TestInboxKeepsOrderAndRefusesWhenFullOrClosed(t *testing.T) {
	p := open(t, pipeline.Config{})
	keys := pipeline.NewInbox[string](p, "keys", pipeline.Capacity(3))
	var got []string
	p.Add("reader", collect(&got))
	must(t, keys.Post("press"))
	n, err := keys.PostAll([]string{"release", "press", "release"})
	same(t, "posted", n, 2)
	same(t, "a full inbox", err, eventbus.ErrFull)
	steps(t, p, 1)
	same(t, "frame 0", got, []string{"press", "release", "press"})
	must(t, p.Close())
	same(t, "a closed inbox", keys.Post("late"), eventbus.ErrClosed)
	same(t, "a closed pipeline", p.Step(), pipeline.ErrStopped)
}

func TestAGatherTakesOnlyWhatWasQueued(t *testing.T) {
	p := open(t, pipeline.Config{})
	in := pipeline.NewInbox[int](p, "in")
	var frames []uint64
	p.Add("flood", stage.New(func(s *stage.Setup) stage.Func {
		stage.On(s, func(f *stage.Frame, n int) error {
			frames = append(frames, f.Number)
			return in.Post(n)
		})
		return nil
	}))
	must(t, in.Post(0))
	steps(t, p, 3)
	same(t, "frames", frames, []uint64{0, 1, 2})
}

func TestPostWaitLosesNothing(t *testing.T) {
	const senders, each = 4, 300
	p := open(t, pipeline.Config{Pace: pipeline.OnEvent})
	in := pipeline.NewInbox[[2]int](p, "in", pipeline.Capacity(2))
	var got [senders][]int
	total := 0
	p.Add("reader", reading(func(f *stage.Frame, batch [][2]int) {
		for _, e := range batch {
			got[e[0]] = append(got[e[0]], e[1])
		}
		if total += len(batch); total == senders*each {
			f.Stop()
		}
	}))
	var posting sync.WaitGroup
	for sender := range senders {
		posting.Go(func() {
			for i := range each {
				if err := in.PostWait(t.Context(), [2]int{sender, i}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	must(t, p.Run(t.Context()))
	posting.Wait()
	for _, events := range got {
		same(t, "one sender's events", events, upTo(each))
	}
}

func TestPostWaitEndsWithItsContextOrThePipeline(t *testing.T) {
	p := open(t, pipeline.Config{})
	in := pipeline.NewInbox[int](p, "in", pipeline.Capacity(1))
	must(t, in.Post(0))
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	same(t, "after the context", errors.Is(in.PostWait(ctx, 1), context.DeadlineExceeded), true)
	time.AfterFunc(time.Millisecond, func() { _ = p.Close() })
	same(t, "after Close", in.PostWait(t.Context(), 1), eventbus.ErrClosed)
}

func TestAFloodingSenderKeepsToItsShare(t *testing.T) {
	p := open(t, pipeline.Config{})
	in := pipeline.NewInbox[string](p, "in", pipeline.Capacity(4), pipeline.Share(2))
	var got []string
	p.Add("reader", collect(&got))
	flooder, player := in.Sender(), in.Sender()
	for range 2 {
		refused := 0
		for range 100 {
			if errors.Is(flooder.Post("flood"), eventbus.ErrFull) {
				refused++
			}
		}
		same(t, "refused", refused, 98)
		must(t, player.Post("move"))
		steps(t, p, 1)
	}
	same(t, "events", got, slices.Repeat([]string{"flood", "flood", "move"}, 2))
}

func TestASteadyFrameAllocatesNothing(t *testing.T) {
	for _, threads := range []int{1, 2} {
		p := open(t, pipeline.Config{Threads: threads})
		in := pipeline.NewInbox[int](p, "in")
		p.Observe(pipeline.StageTimes, func(*pipeline.Record) {})
		p.Add("everything", stage.New(func(s *stage.Setup) stage.Func {
			out, state := stage.Write[string](s), stage.Publish[[8]int](s)
			stage.Timers[int](s).Every(5*time.Millisecond, 0)
			stage.On(s, func(*stage.Frame, int) error {
				out.Emit("handled")
				return nil
			})
			body := func(c stage.Chunk) { out.In(c).Emit("chunk") }
			return func(f *stage.Frame) error {
				defer f.Zone("loop").End()
				f.For(64, 8, body)
				state.Next()[0] = int(f.Number)
				return nil
			}
		}))
		viewer := func(s *stage.Setup) stage.Func {
			stage.Read[string](s)
			stage.Latest[[8]int](s)
			return nil
		}
		p.Add("slow", stage.New(viewer), stage.Every(3))
		p.Add("async", stage.New(viewer), stage.Async(stage.Conserve), stage.LandAfter(2))
		frame := func() {
			_ = in.Post(1)
			must(t, p.Step())
		}
		for range 50 {
			frame()
		}
		same(t, "allocations", alloctest.PerRun(50, frame), 0)
	}
}

func TestMemoryOfABurstIsGivenBack(t *testing.T) {
	const burst = 32 << 20
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	p := open(t, pipeline.Config{Threads: 1})
	p.Add("burst", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[[1024]byte](s)
		return func(f *stage.Frame) error {
			if f.Number == 1 {
				out.EmitAll(make([][1024]byte, burst/1024))
			}
			return nil
		}
	}))
	p.Add("reader", reading(func(*stage.Frame, [][1024]byte) {}), stage.Every(2))
	before := heap()
	steps(t, p, 2500)
	if kept := heap() - before; kept > burst/8 {
		t.Errorf("%d bytes are still held", kept)
	}
}

// Emit is near the compiler's limit for inlining, and takes three times as long past it.
func TestEmitIsInlined(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	said, err := exec.Command("go", "build", "-gcflags=-m", "-o", os.DevNull, "../examples/hello").CombinedOutput()
	if err != nil || !regexp.MustCompile(`main\.go.* inlining call to stage\.\(\*Writer\[go\.shape.*\.Emit`).Match(said) {
		t.Errorf("the compiler ended with %v, and said:\n%s", err, said)
	}
}

func TestEventsEmittedInInitOutliveAFailedFirstTick(t *testing.T) {
	for name, kind := range map[string]stage.Option{"synchronous": stage.Stateless(), "async": stage.Async(stage.Conserve), "handler": stage.Inline()} {
		p, got, failed := open(t, pipeline.Config{Logger: new(logBook).logger()}), []int(nil), false
		p.Add("level", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Write[int](s)
			out.Emit(7)
			failOnce := func(*stage.Frame) error {
				if failed {
					return nil
				}
				failed = true
				out.Emit(8)
				return errors.New("not ready")
			}
			if name == "handler" {
				stage.On(s, func(f *stage.Frame, _ string) error { return failOnce(f) })
			}
			return failOnce
		}), kind, stage.OnFailure(stage.SkipFrame))
		p.Add("reader", collect(&got))
		if name == "handler" {
			must(t, pipeline.NewInbox[string](p, "words").Post("go"))
		}
		eventually(t, name+": Init's event", func() bool { steps(t, p, 2); return len(got) > 0 })
		same(t, name, got, []int{7})
	}
}

func TestAResumedRunDoesNotSendInitsEventsAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	for run := range 2 {
		p, got := open(t, pipeline.Config{}), []int(nil)
		p.Add("level", stage.New(func(s *stage.Setup) stage.Func {
			stage.Write[int](s).Emit(7)
			return nil
		}), stage.External(), stage.Stateless())
		p.Add("reader", stage.New(func(s *stage.Setup) stage.Func {
			in := stage.Read[int](s)
			s.State("got", &got)
			return func(*stage.Frame) error { got = append(got, in.Events()...); return nil }
		}), stage.After("level"))
		p.Recover(path, pipeline.RecordOptions{})
		steps(t, p, 3)
		must(t, p.Close())
		same(t, fmt.Sprint("the events after run ", run), got, []int{7})
	}
}
