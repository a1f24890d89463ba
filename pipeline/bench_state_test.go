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

// BenchmarkSwap reports how much longer the frame takes in which one group of ten stages replaces another, among 600.
func BenchmarkSwap(b *testing.B) {
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free})
	defer p.Close()
	fill := func(in pipeline.Scope, n int) {
		for i := range n {
			var opts []stage.Option
			if i%10 > 0 {
				opts = append(opts, stage.After(strconv.Itoa(i-1)))
			}
			in.Add(strconv.Itoa(i), relay(i), append(opts, stage.Stateless())...)
		}
	}
	fill(p, 590)
	pipeline.Define(p, "level", func(g *pipeline.Group, n int) error { fill(g, n); return nil }, stage.After("9"))
	changes := pipeline.NewInbox[pipeline.Change](p, "changes")
	timed := func() time.Duration {
		p.AwaitLoads()
		start := pipeline.Clock()
		check(b, p.Step())
		return pipeline.Clock() - start
	}
	check(b, changes.Post(pipeline.Load("level", 10)), p.Step())
	var extra []time.Duration
	for timed(); b.Loop(); {
		check(b, changes.Post(pipeline.Unload("level")), changes.Post(pipeline.Load("level", 10)))
		usual := timed()
		extra = append(extra, timed()-usual)
	}
	slices.Sort(extra)
	b.ReportMetric(float64(extra[len(extra)/2].Nanoseconds())/1e3, "µs/swap")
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
