package pipeline_test

import (
	"context"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"testing"
	"time"
)

func TestSmoke(t *testing.T) {
	for _, th := range []int{1, 2, 3, 8} {
		for _, pace := range []pipeline.Pace{pipeline.Free, pipeline.Timed} {
			p := pipeline.New(pipeline.Config{Rate: 2000, Pace: pace, Threads: th, Frames: 300})
			in := pipeline.NewInbox[int](p, "in")
			in.Post(1)
			sum, as := 0, 0
			for _, n := range []string{"a", "b"} {
				p.Add(n, stage.New(func(s *stage.Setup) stage.Func {
					w := stage.Write[int](s)
					body := func(c stage.Chunk) {
						for t := time.Now(); time.Since(t) < 5*time.Microsecond; {
						}
						w.In(c).Emit(1)
					}
					return func(f *stage.Frame) error { f.For(10, 1, body); return nil }
				}))
			}
			p.Add("c", stage.New(func(s *stage.Setup) stage.Func {
				r := stage.Read[int](s)
				return func(f *stage.Frame) error { sum += len(r.Events()); return nil }
			}), stage.After("a", "b"))
			p.Add("d", stage.New(func(s *stage.Setup) stage.Func {
				r := stage.Read[int](s)
				return func(f *stage.Frame) error { as += len(r.Events()); return nil }
			}), stage.Async(stage.Combine))
			if err := p.Run(context.Background()); err != nil || sum != 6001 || as != 6001 {
				t.Fatal(err, sum, as)
			}
		}
	}
}
