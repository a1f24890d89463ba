package pipeline_test

import (
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Below package stage, events are moved without their type.
func TestEventsOfAnyShapeSurviveEveryRoute(t *testing.T) {
	type mixed struct {
		Flag  bool
		Name  string
		Items []int
		Last  byte
	}
	everyRoute(t, "empty", func(int) struct{} { return struct{}{} })
	everyRoute(t, "three bytes", func(i int) [3]byte { return [3]byte{byte(i), byte(i >> 8), 7} })
	everyRoute(t, "large", func(i int) [300]int32 { return [300]int32{0: int32(i), 299: int32(-i)} })
	everyRoute(t, "pointer", func(i int) *int { return &i })
	everyRoute(t, "interface", func(i int) any { return strconv.Itoa(i) })
	everyRoute(t, "mixed", func(i int) mixed { return mixed{true, strconv.Itoa(i), []int{i}, byte(i)} })
}

// everyRoute sends events by a timer, a trigger, an inbox and chunks of a loop, to a
// handler and to readers that join, hold and copy them, while the collector runs.
func everyRoute[T any](t *testing.T, name string, event func(int) T) {
	t.Run(name, func(t *testing.T) {
		p := open(t, pipeline.Config{Threads: 2})
		p.ShuffleSchedule(1)
		const emitted, timed, triggered, posted, shown = 100, 1001, 1002, 1003, 1004
		var handled, read, held, copied, snapshots []T
		inbox := pipeline.NewInbox[T](p, "in")
		p.Add("source", stage.New(func(s *stage.Setup) stage.Func {
			out, snapshot := stage.Write[T](s), stage.Publish[T](s)
			stage.Timers[T](s).After(0, event(timed))
			stage.When(s, func() bool { return true }, event(triggered))
			stage.On(s, func(_ *stage.Frame, e T) error { handled = append(handled, e); return nil })
			return func(f *stage.Frame) error {
				if f.Number == 1 {
					*snapshot.Next() = event(shown)
					f.For(emitted, 1, func(c stage.Chunk) { out.In(c).Emit(event(c.Index)) })
				}
				runtime.GC()
				return nil
			}
		}))
		p.Add("reader", collect(&read), stage.After("source"))
		p.Add("holder", collect(&held), stage.After("source"), stage.Every(3))
		p.Add("copier", collect(&copied), stage.Async(stage.Combine))
		p.Add("viewer", stage.New(func(s *stage.Setup) stage.Func {
			view := stage.Latest[T](s)
			return do(func() {
				if latest := view.Get(); latest != nil {
					snapshots = append(snapshots, *latest)
				}
			})
		}))
		steps(t, p, 1)
		must(t, inbox.Post(event(posted)))
		steps(t, p, 3)
		must(t, p.Close())

		want := []T{event(timed), event(triggered), event(posted)}
		for i := range emitted {
			want = append(want, event(i))
		}
		for reader, got := range map[string][]T{"handled": handled, "read": read, "held": held, "copied": copied} {
			same(t, reader, got, want)
		}
		same(t, "snapshots", snapshots, slices.Repeat([]T{event(shown)}, 2))
	})
}
