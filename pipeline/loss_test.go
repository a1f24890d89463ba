package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type packet struct {
	Data  []byte
	Marks map[string]int
	Lent  []byte `framerail:"shared"`
}

// Each producer refills one buffer and one map. Each reader keeps what it is given.
func TestEventsOwnTheirSlicesAndMaps(t *testing.T) {
	type producer func(p *pipeline.Pipeline, next func() packet) (beforeFrame func())
	emitting := func(emit func(*stage.Frame, *stage.Writer[packet], func() packet), opts ...stage.Option) producer {
		return func(p *pipeline.Pipeline, next func() packet) func() {
			p.Add("from", stage.New(func(s *stage.Setup) stage.Func {
				out := stage.Write[packet](s)
				return func(f *stage.Frame) error {
					emit(f, out, next)
					emit(f, out, next)
					return nil
				}
			}), opts...)
			return func() {}
		}
	}
	plain := func(_ *stage.Frame, w *stage.Writer[packet], next func() packet) { w.Emit(next()) }
	for name, produce := range map[string]producer{
		"Emit":  emitting(plain),
		"async": emitting(plain, stage.Async(stage.Conserve), stage.LandAfter(2)),
		"Spare": emitting(func(_ *stage.Frame, w *stage.Writer[packet], next func() packet) {
			w.EmitAll(append(w.Spare(1), next()))
		}),
		"chunk": emitting(func(f *stage.Frame, w *stage.Writer[packet], next func() packet) {
			f.For(4, 1, func(c stage.Chunk) {
				if c.Index == 3 {
					w.In(c).Emit(next())
				}
			})
		}),
		"inbox": func(p *pipeline.Pipeline, next func() packet) func() {
			in := pipeline.NewInbox[packet](p, "in")
			return func() {
				_, err := in.PostAll([]packet{next()})
				must(t, errors.Join(err, in.Post(next()), in.Sender().Post(next())))
			}
		},
		"timer": func(p *pipeline.Pipeline, next func() packet) func() {
			p.Add("from", stage.New(func(s *stage.Setup) stage.Func {
				timers := stage.Timers[packet](s)
				return do(func() { timers.After(40*time.Millisecond, next()) })
			}))
			return func() {}
		},
	} {
		p := open(t, pipeline.Config{Threads: 2})
		p.ShuffleSchedule(1)
		buffer, marks, made := []byte{0}, map[string]int{}, 0
		beforeFrame := produce(p, func() packet {
			made++
			buffer[0], marks["n"] = byte(made), made
			return packet{buffer, marks, buffer}
		})
		var kept [3][]packet
		p.Add("prompt", collect(&kept[0]))
		p.Add("seldom", collect(&kept[1]), stage.Every(3))
		p.Add("apart", collect(&kept[2]), stage.Async(stage.Combine))
		for range 10 {
			beforeFrame()
			steps(t, p, 1)
		}
		must(t, p.Close())
		for _, got := range kept {
			same(t, name+" has made enough", len(got) > 5, true)
			for i, event := range got {
				same(t, fmt.Sprint(name, "'s event ", i), []any{int(event.Data[0]), event.Marks["n"], &event.Lent[0] == &buffer[0]}, []any{i + 1, i + 1, true})
			}
		}
	}
}

func TestAnAsyncBacklogEndsWithALiveContext(t *testing.T) {
	for _, c := range []struct {
		takes          time.Duration
		cancel         bool
		saved, dropped int
	}{{2 * time.Second, false, 30, 0}, {50 * time.Millisecond, true, 30, 0}, {time.Hour, false, 0, 30}, {2 * time.Second, true, 0, 30}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var log logBook
			p, saved := pipeline.New(pipeline.Config{Frames: 30, Logger: log.logger()}), 0
			p.Add("numbers", numbers())
			p.Add("canceller", stage.Func(func(f *stage.Frame) error {
				if c.cancel && f.Number == 29 {
					cancel()
					synctest.Wait()
				}
				return nil
			}))
			p.Add("database", reading(func(f *stage.Frame, batch []int) {
				select {
				case <-time.After(c.takes):
					saved += len(batch)
				case <-f.Context().Done():
					panic(f.Context().Err())
				}
			}), stage.Async(stage.Conserve))
			must(t, p.Run(ctx))
			same(t, fmt.Sprint("saved and dropped in ", c), []int{saved, int(p.Stats().Stages[2].DroppedEvents)}, []int{c.saved, c.dropped})
			same(t, "whether a loss was logged", strings.Contains(log.String(), "discarded"), c.dropped > 0)
		})
	}
}

// addReaders adds every kind of reader of ints, and returns how many each has had.
func addReaders(p *pipeline.Pipeline) map[string]*[]int {
	got := map[string]*[]int{"late": {}, "seldom": {}, "apart": {}, "handler": {}}
	p.Add("late", collect(got["late"]))
	p.Add("seldom", collect(got["seldom"]), stage.Every(7))
	p.Add("apart", collect(got["apart"]), stage.Async(stage.Conserve), stage.Every(4))
	p.Add("handler", stage.New(func(s *stage.Setup) stage.Func {
		stage.On(s, func(_ *stage.Frame, n int) error { *got["handler"] = append(*got["handler"], n); return nil })
		return nil
	}))
	return got
}

// addDoubler passes each posted string on as an int, through an async stage.
func addDoubler(p *pipeline.Pipeline) *pipeline.Inbox[string] {
	p.Add("relay", stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[string](s), stage.Write[int](s)
		return do(func() { out.EmitAll(upTo(len(in.Events()))) })
	}), stage.Async(stage.Conserve))
	return pipeline.NewInbox[string](p, "words")
}

func TestWhatIsPendingAtTheEndIsCountedAndLogged(t *testing.T) {
	var log logBook
	p := open(t, pipeline.Config{Logger: log.logger()})
	got, words, in := addReaders(p), addDoubler(p), pipeline.NewInbox[int](p, "in")
	p.Add("numbers", numbers())
	steps(t, p, 9)
	must(t, words.Post("one"))
	steps(t, p, 1)
	must(t, errors.Join(in.Post(1), in.Post(2), p.Close()))
	for _, s := range p.Stats().Stages[:4] {
		same(t, "read and counted by "+s.Name, len(*got[s.Name])+int(s.DroppedEvents), 10+1+2)
		mentions(t, &log, `not delivered" stage=`+s.Name)
	}
}

func TestDrainDeliversAllAndThenStops(t *testing.T) {
	for _, pace := range []pipeline.Pace{pipeline.Timed, pipeline.OnEvent} {
		synctest.Test(t, func(t *testing.T) {
			p := pipeline.New(pipeline.Config{Pace: pace})
			got, words := addReaders(p), addDoubler(p)
			result := background(t, p)
			time.Sleep(time.Second)
			p.Pause()
			must(t, errors.Join(words.Post("a"), words.Post("b")))
			p.Drain()
			same(t, "a later post", words.Post("c"), eventbus.ErrClosed)
			start := time.Now()
			must(t, result())
			for name, numbers := range got {
				same(t, name, len(*numbers), 2)
			}
			same(t, "it ended soon", time.Since(start) < time.Second/2, true)
		})
	}
	synctest.Test(t, func(t *testing.T) {
		p := pipeline.New(pipeline.Config{})
		addReaders(p)
		p.Add("endless", numbers())
		steps(t, p, 1)
		p.Drain()
		must(t, p.Run(t.Context()))
		same(t, "it gave up after five seconds", p.Stats().Frames/10, uint64(30))
	})
}

func TestADisabledStagesTimersWaitForIt(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 100})
	var frames []uint64
	p.Add("clock", stage.New(func(s *stage.Setup) stage.Func {
		stage.Timers[int](s).Every(40*time.Millisecond, 0)
		return nil
	}), stage.Disabled())
	p.Add("reader", reading(func(f *stage.Frame, batch []int) {
		for range batch {
			frames = append(frames, f.Number)
		}
	}))
	for _, change := range []func(string) error{p.Disable, p.Enable, p.Disable, p.Enable} {
		must(t, change("clock"))
		steps(t, p, 10)
	}
	same(t, "frames", frames, []uint64{14, 18, 32, 36})
}

func TestKeptEventsHoldUpTheFrameAtTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, release, got := pipeline.New(pipeline.Config{Frames: 100}), make(chan struct{}), []int{}
		p.Add("numbers", numbers())
		p.Add("stuck", stage.New(func(s *stage.Setup) stage.Func {
			in := stage.ReadKept[int](s)
			return do(func() { <-release; got = append(got, in.Events()...) })
		}), stage.Async(stage.Drop), stage.Limit(4))
		result := background(t, p)
		time.Sleep(time.Second)
		same(t, "frames", p.Stats().Frames, uint64(6))
		close(release)
		must(t, result())
		same(t, "events", got, upTo(100))
	})
}

func TestAFailedTickLeavesNothingBehind(t *testing.T) {
	for _, inHandler := range []bool{false, true} {
		p := open(t, pipeline.Config{Rate: 100})
		var got []string
		p.Add("numbers", numbers())
		p.Add("flaky", stage.New(func(s *stage.Setup) stage.Func {
			timers := stage.Timers[string](s)
			old := timers.After(50*time.Millisecond, "old")
			work := func(f *stage.Frame) error {
				if f.Number != 2 {
					return nil
				}
				old.Stop()
				timers.After(0, "new")
				f.Stop()
				return io.EOF
			}
			if inHandler {
				stage.On(s, func(f *stage.Frame, _ int) error { return work(f) })
				return nil
			}
			return work
		}), stage.OnFailure(stage.SkipFrame))
		p.Add("reader", collect(&got))
		steps(t, p, 8)
		same(t, "timed events", got, []string{"old"})
	}
}

func TestLooseEndsAreLogged(t *testing.T) {
	type hit struct{}
	var log logBook
	p := open(t, pipeline.Config{Logger: log.logger()})
	orders := pipeline.NewInbox[string](p, "orders")
	p.Add("from", stage.New(func(s *stage.Setup) stage.Func {
		stage.Write[int](s, "scores")
		stage.Write[*hit](s)
		stage.Write[bool](s)
		return nil
	}))
	p.Add("to", stage.New(func(s *stage.Setup) stage.Func {
		stage.Read[int](s, "score")
		stage.Read[hit](s)
		stage.Read[float64](s)
		return nil
	}))
	must(t, orders.Post("lost"))
	steps(t, p, 1)
	mentions(t, &log, "inbox=orders topic=string", "reads=int/score unread=int/scores", "unread=*pipeline_test.hit")
	same(t, "unread posts", p.Stats().Unread, uint64(1))
	same(t, "an optional topic is mentioned", strings.Contains(log.String(), "float64") || strings.Contains(log.String(), "bool"), false)
}

func TestAValueAndItsFieldsAreSharedState(t *testing.T) {
	var w struct{ Price, Cash [2]int }
	p := open(t, pipeline.Config{})
	p.Add("price", stage.Func(nil), stage.Mutates(&w.Price))
	p.Add("cash", stage.Func(nil), stage.Mutates(&w.Cash[1]))
	p.Add("whole", stage.Func(nil), stage.Uses(&w))
	p.Add("again", stage.Func(nil), stage.Mutates(&w.Cash))
	plan, err := p.Plan()
	must(t, err)
	same(t, "dependencies", [][]int{plan.Stages[1].After, plan.Stages[2].After, plan.Stages[3].After}, [][]int{nil, {0, 1}, {2}})
}

// fullDisk takes a few bytes, and then fails.
type fullDisk struct{ room int }

func (d *fullDisk) Write(b []byte) (int, error) {
	if d.room -= len(b); d.room < 0 {
		return 0, errors.New("no space left")
	}
	return len(b), nil
}

func TestAFullDiskEndsTheJournalAndNotTheRun(t *testing.T) {
	for _, stop := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var log logBook
			p := pipeline.New(pipeline.Config{Frames: 6000, Logger: log.logger()})
			p.Add("numbers", numbers())
			p.Record("disk", pipeline.RecordOptions{To: &fullDisk{4000}, StopOnError: stop})
			mentions(t, p.Run(t.Context()), "recording stopped in frame", "no space left")
			mentions(t, &log, "level=ERROR", "no space left")
			same(t, "all frames ran", p.Stats().Frames == 6000, !stop)
		})
	}
}
