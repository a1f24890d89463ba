package pipeline_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func check(b *testing.B, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkCheckpoint saves pointer-free state into a ring of eight, and restores it, beside copy.
func BenchmarkCheckpoint(b *testing.B) {
	for _, size := range []int{16 << 10, 1 << 20, 32 << 20} {
		p, cells := pipeline.New(pipeline.Config{}), slices.Repeat([]byte{1}, size)
		p.Add("life", keeping(&cells))
		var ring [8]pipeline.Checkpoint
		var copies [8][]byte
		for i := range 2 * len(ring) {
			for at := range cells {
				cells[at] = byte(i)
			}
			copies[i%8] = slices.Clone(cells)
			check(b, p.Save(&ring[i%8]))
		}
		for _, way := range []struct {
			name string
			run  func(i int) error
		}{
			{"restore", func(i int) error { return p.Restore(&ring[i]) }},
			{"copy-back", func(i int) error { copy(cells, copies[i]); return nil }},
			{"save", func(i int) error { return p.Save(&ring[i]) }},
			{"copy", func(i int) error { copy(copies[i], cells); return nil }},
		} {
			b.Run(fmt.Sprint(size>>10, "kB/", way.name), func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if err := way.run(i % 8); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		check(b, p.Close())
	}
}

// BenchmarkSwap reports by how much the median frame is held up when a group of 10 stages joins or leaves a
// plan, at 250 Hz.
func BenchmarkSwap(b *testing.B) {
	load, unload := pipeline.Load("level", 10), pipeline.Unload("level")
	cycle := [][]pipeline.Change{{load}, {unload, load}, {unload}}
	for _, size := range []int{60, 600, 6000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			p := pipeline.New(pipeline.Config{Rate: 250})
			fill := func(in pipeline.Scope, n int) error {
				for i := range n {
					opts := []stage.Option{stage.Stateless()}
					if i%10 > 0 {
						opts = append(opts, stage.After(strconv.Itoa(i-1)))
					}
					in.Add(strconv.Itoa(i), relay(i), opts...)
				}
				return nil
			}
			check(b, fill(p, size-10))
			pipeline.Define(p, "level", func(g *pipeline.Group, n int) error { return fill(g, n) }, stage.After("9"))
			changes, changed := pipeline.NewInbox[pipeline.Change](p, "changes"), false
			p.Add("changed", reading(func(_ *stage.Frame, told []pipeline.Changed) { changed = len(told) > 0 }), stage.Stateless())
			// A request can cost any frame from the one that makes it to the one that it takes effect in.
			var usual, slowest time.Duration
			var extra [3][]time.Duration
			done, calm := 0, 0
			p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) {
				slowest, calm = max(slowest, r.End-r.Start), calm+1
				if changed {
					extra[done%3], calm = append(extra[done%3], slowest-usual), -3
					if done++; done == 3*b.N {
						p.Stop()
					}
				} else if calm == 0 || r.Number == 0 {
					_, err := changes.PostAll(cycle[done%3])
					check(b, err)
					usual, slowest = r.End-r.Start, 0
				}
			})
			check(b, p.Run(b.Context()))
			for i, unit := range []string{"µs/load", "µs/swap", "µs/unload"} {
				slices.Sort(extra[i])
				b.ReportMetric(float64(extra[i][b.N/2].Nanoseconds())/1e3, unit)
			}
		})
	}
}

// BenchmarkGroups reports the time for each Tick of four stages that pass an event on, 16 times a frame.
func BenchmarkGroups(b *testing.B) {
	chain := func(in pipeline.Scope, n int) {
		for i := range n {
			in.Add(strconv.Itoa(i), relay(i), stage.Mutates(b))
		}
	}
	perItem(b, "outside", 64, func(p *pipeline.Pipeline) { chain(p, 64) })
	perItem(b, "inside", 64, func(p *pipeline.Pipeline) { chain(p.Group("a").Group("b"), 64) })
	perItem(b, "substeps", 64, func(p *pipeline.Pipeline) { chain(p.Group("loop", stage.Substeps(16)), 4) })
	nested := pipeline.New(pipeline.Config{Threads: 1})
	defer nested.Close()
	chain(nested, 4)
	perItem(b, "nested-pipeline", 64, func(p *pipeline.Pipeline) {
		p.Add("loop", do(func() {
			for range 16 {
				_ = nested.Step() // its stages cannot fail
			}
		}))
	})
	// With 200 ns or so of work in each.
	sum := 1.0
	work := do(func() {
		for range 100 {
			sum = sum*0.999 + 1
		}
	})
	perItem(b, "working/substeps", 64, func(p *pipeline.Pipeline) {
		g := p.Group("loop", stage.Substeps(16))
		for i := range 4 {
			g.Add(strconv.Itoa(i), work)
		}
	})
	perItem(b, "working/plain-loop", 64, func(p *pipeline.Pipeline) {
		p.Add("loop", stage.Func(func(f *stage.Frame) error {
			for range 64 {
				_ = work(f) // it cannot fail
			}
			return nil
		}))
	})
}
