package pipeline_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// perItem times Steps of the pipeline that build makes, and reports a frame's time over items.
func perItem(b *testing.B, name string, items int, build func(*pipeline.Pipeline)) {
	b.Run(name, func(b *testing.B) {
		p := pipeline.New(pipeline.Config{})
		defer p.Close()
		build(p)
		step := func() {
			if err := p.Step(); err != nil {
				b.Fatal(err)
			}
		}
		for range 16 {
			step()
		}
		b.ReportAllocs()
		for b.Loop() {
			step()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(max(items, 1)), "ns/item")
	})
}

// spinning is a stage that takes at least d.
func spinning(d time.Duration) stage.Func {
	return func(*stage.Frame) error {
		for end := pipeline.Clock() + d; pipeline.Clock() < end; {
			continue
		}
		return nil
	}
}

func nothing(*stage.Frame) error { return nil }

// BenchmarkStages reports the time for each stage.
func BenchmarkStages(b *testing.B) {
	for _, n := range []int{1, 4, 60, 600, 6000} {
		perItem(b, fmt.Sprint("empty/", n), n, func(p *pipeline.Pipeline) {
			for i := range n {
				p.Add(strconv.Itoa(i), stage.Func(nothing))
			}
		})
	}
	for _, n := range []int{60, 6000} {
		perItem(b, fmt.Sprint("1us/", n), n, func(p *pipeline.Pipeline) {
			for i := range n {
				p.Add(strconv.Itoa(i), spinning(time.Microsecond))
			}
		})
		perItem(b, fmt.Sprint("chain-with-events/", n), n, func(p *pipeline.Pipeline) {
			for i := range n {
				p.Add(strconv.Itoa(i), relay(i), stage.Mutates(p))
			}
		})
	}
	perItem(b, "skewed-200us-and-20-of-10us", 1, func(p *pipeline.Pipeline) {
		for i := range 20 {
			p.Add(strconv.Itoa(i), spinning(10*time.Microsecond))
		}
		p.Add("large", spinning(200*time.Microsecond))
	})
}

func relay(i int) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[int](s, stage.Topic(strconv.Itoa(i))), stage.Write[int](s, stage.Topic(strconv.Itoa(i+1)))
		return func(*stage.Frame) error {
			out.Emit(len(in.Events()))
			return nil
		}
	})
}

type withPointer struct {
	Name  string
	Value [2]uint64
}

// BenchmarkEvents reports the time for each event, from its writer to its readers.
func BenchmarkEvents(b *testing.B) {
	for _, n := range []int{0, 100, 10_000, 1_000_000} {
		events[uint64](b, "8B", n, 1, 1)
		events[withPointer](b, "32B-pointer", n, 1, 1)
	}
	events[[128]uint64](b, "1024B", 100, 1, 1)
	events[[128]uint64](b, "1024B", 100_000, 1, 1)
	events[uint64](b, "8B", 10_000, 1000, 1)
	events[uint64](b, "8B", 10_000, 1000, 100)
	perItem(b, "inbox-to-handler", 1000, func(p *pipeline.Pipeline) {
		in := pipeline.NewInbox[int](p, "in")
		p.Add("poster", stage.New(func(s *stage.Setup) stage.Func {
			stage.On(s, func(*stage.Frame, int) error { return nil })
			batch := make([]int, 1000)
			return func(*stage.Frame) error {
				_, err := in.PostAll(batch)
				return err
			}
		}))
	})
	perItem(b, "frame-timers", 1000, func(p *pipeline.Pipeline) {
		for i := range 4 {
			p.Add(strconv.Itoa(i), stage.New(func(s *stage.Setup) stage.Func {
				timers := stage.Timers[int](s)
				for n := range 25_000 {
					timers.Every(100*time.Second/60-time.Duration(n*4+i)*time.Microsecond, n)
				}
				return nil
			}))
		}
	})
}

func events[T any](b *testing.B, kind string, n, writers, readers int) {
	perItem(b, fmt.Sprintf("%s/events=%d/writers=%d/readers=%d", kind, n, writers, readers), n, func(p *pipeline.Pipeline) {
		var names []string
		for i := range writers {
			names = append(names, fmt.Sprint("writer", i))
			p.Add(names[i], stage.New(func(s *stage.Setup) stage.Func {
				out := stage.Write[T](s)
				return func(*stage.Frame) error {
					var event T
					for range n / writers {
						out.Emit(event)
					}
					return nil
				}
			}))
		}
		for i := range readers {
			p.Add(fmt.Sprint("reader", i), reading(func(_ *stage.Frame, batch []T) {
				if len(batch) != n {
					b.Errorf("read %d events", len(batch))
				}
			}), stage.After(names...))
		}
	})
}

// BenchmarkFor reports the time for each of 100 loops in a frame.
func BenchmarkFor(b *testing.B) {
	for _, c := range []struct{ n, grain int }{{8, 8}, {64, 8}, {4096, 256}, {100_000, 1}, {100_000, 1024}} {
		perItem(b, fmt.Sprintf("n=%d/grain=%d", c.n, c.grain), 100, func(p *pipeline.Pipeline) {
			values := make([]float64, c.n)
			body := func(c stage.Chunk) {
				for i := c.Lo; i < c.Hi; i++ {
					values[i] = values[i]*0.5 + 1
				}
			}
			p.Add("loops", stage.Func(func(f *stage.Frame) error {
				for range 100 {
					f.For(c.n, c.grain, body)
				}
				return nil
			}))
		})
	}
}

// BenchmarkStart times a pipeline's whole life of one frame.
func BenchmarkStart(b *testing.B) {
	for _, n := range []int{1, 600, 6000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				p := pipeline.New(pipeline.Config{Frames: 1})
				for i := range n {
					p.Add(strconv.Itoa(i), relay(i), stage.Mutates(p))
				}
				if err := p.Run(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkLateStart measures from the gather, where input enters, to a present
// every 1/60 s, for a frame of 2 ms.
func BenchmarkLateStart(b *testing.B) {
	for name, step := range map[string]func(*pipeline.Pipeline, time.Time) error{
		"Step":       func(p *pipeline.Pipeline, _ time.Time) error { return p.Step() },
		"StepBefore": (*pipeline.Pipeline).StepBefore,
	} {
		b.Run(name, func(b *testing.B) {
			p := pipeline.New(pipeline.Config{})
			defer p.Close()
			var gathered time.Time
			p.Add("input", do(func() { gathered = time.Now() }), stage.Inline())
			p.Add("work", spinning(2*time.Millisecond))
			var lag time.Duration
			missed, present := 0, time.Now()
			for b.Loop() {
				present = present.Add(time.Second / 60)
				if err := step(p, present); err != nil {
					b.Fatal(err)
				}
				for ; time.Now().After(present); present = present.Add(time.Second / 60) {
					missed++
				}
				lag += present.Sub(gathered)
				time.Sleep(time.Until(present))
			}
			b.ReportMetric(lag.Seconds()*1000/float64(b.N), "lag-ms")
			b.ReportMetric(float64(missed), "missed")
		})
	}
}
