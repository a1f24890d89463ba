package bench_test

import (
	"fmt"
	"testing"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// BenchmarkMeter gives the cost of an empty stage at each level of detail. What
// measuring costs is the difference from "off".
func BenchmarkMeter(b *testing.B) {
	levels := []struct {
		name   string
		attach func(*pipeline.Pipeline)
	}{
		{"off", func(*pipeline.Pipeline) {}},
		{"frames", func(p *pipeline.Pipeline) { bench.NewMeter(p, bench.Options{Detail: bench.FramesOnly}) }},
		{"recorder", func(p *pipeline.Pipeline) { bench.NewMeter(p, bench.Options{Detail: bench.SpikesOnly}) }},
		{"everything", func(p *pipeline.Pipeline) { bench.NewMeter(p, bench.Options{}) }},
	}
	for _, stages := range []int{8, 64, 512} {
		for _, level := range levels {
			b.Run(fmt.Sprintf("%d/%s", stages, level.name), func(b *testing.B) {
				p := pipeline.New(pipeline.Config{Threads: 1})
				defer p.Close()
				for i := range stages {
					p.Add(fmt.Sprint(i), stage.Func(func(*stage.Frame) error { return nil }))
				}
				level.attach(p)
				for range 100 {
					if err := p.Step(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportAllocs()
				for b.Loop() {
					_ = p.Step()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*stages), "ns/stage")
			})
		}
	}
}
