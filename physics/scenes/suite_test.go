package scenes_test

import (
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/physics/scenes"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// play runs a benchmark in a pipeline, and calls after with the time that each step took.
func play(tb testing.TB, benchmark scenes.Benchmark, threads int, after func(w *physics.World, step int, took time.Duration)) {
	scene := benchmark.Scene()
	w, step := must(scene.World()), 0
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Threads: threads})
	defer p.Close()
	p.Add("physics", stage.Func(func(f *stage.Frame) error { return scene.Step(w, f, step) }))
	for ; step < benchmark.Steps; step++ {
		start := time.Now()
		if err := p.Step(); err != nil {
			tb.Fatal(err)
		}
		after(w, step, time.Since(start))
	}
}

// BenchmarkSuite leaves out each scene's first step, as Box2D's benchmark does. Run it with -benchtime 1x.
func BenchmarkSuite(b *testing.B) {
	for threads, name := range []string{1: "1-thread", 2: "2-threads"}[1:] {
		for _, benchmark := range scenes.Suite {
			b.Run(name+"/"+benchmark.Name, func(b *testing.B) {
				var total, slowest time.Duration
				for b.Loop() {
					play(b, benchmark, threads+1, func(_ *physics.World, step int, took time.Duration) {
						if step > 0 {
							total, slowest = total+took, max(slowest, took)
						}
					})
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(total.Seconds()*1e3/float64(b.N*(benchmark.Steps-1)), "ms/step")
				b.ReportMetric(slowest.Seconds()*1e3, "ms/slowest")
			})
		}
	}
}

// flaws are the worst errors in a world at one moment.
type flaws struct{ overlap, meanOverlap, gap, pastLimit float32 }

func measure(w *physics.World) (f flaws) {
	_, hinges := scenes.RagDoll(geom.Vec{}, 0, 1)
	var manifolds []physics.Manifold
	var joints []physics.Joint
	var contacts float32
	for body := range w.Bodies() {
		if body.Kind != physics.Dynamic {
			continue
		}
		manifolds, joints = must(w.Manifolds(manifolds[:0], body.Body)), must(w.Joints(joints[:0], body.Body))
		for _, m := range manifolds {
			overlap := max(-m.Points[0].Gap, -m.Points[1].Gap, 0)
			f.overlap, f.meanOverlap, contacts = max(f.overlap, overlap), f.meanOverlap+overlap, contacts+1
		}
		for _, joint := range joints {
			state := must(w.JointState(joint))
			if f.gap = max(f.gap, state.AnchorA.Sub(state.AnchorB).Len()); joint.Tag != 0 {
				limit := hinges[joint.Tag%11-1].Limit
				f.pastLimit = max(f.pastLimit, limit.Lower-state.Position, state.Position-limit.Upper)
			}
		}
	}
	f.meanOverlap /= max(contacts, 1)
	return f
}

// BenchmarkQuality reports the errors of each scene, at every seventh step from the hundredth.
func BenchmarkQuality(b *testing.B) {
	for _, benchmark := range scenes.Suite {
		b.Run(benchmark.Name, func(b *testing.B) {
			var worst flaws
			var typical, mean, samples float32
			for b.Loop() {
				play(b, benchmark, 1, func(w *physics.World, step int, _ time.Duration) {
					if step >= 100 && step%7 == 0 {
						f := measure(w)
						worst = flaws{overlap: max(worst.overlap, f.overlap), gap: max(worst.gap, f.gap), pastLimit: max(worst.pastLimit, f.pastLimit)}
						typical, mean, samples = typical+f.overlap, mean+f.meanOverlap, samples+1
					}
				})
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(worst.overlap*1e3), "mm-worst")
			b.ReportMetric(float64(typical/samples*1e3), "mm-typical-worst")
			b.ReportMetric(float64(mean/samples*1e3), "mm-mean")
			b.ReportMetric(float64(worst.gap*1e3), "mm-gap")
			b.ReportMetric(float64(worst.pastLimit*57.3), "deg-limit")
		})
	}
}

// BenchmarkDrift reports how far any box of the pyramids ends from where it began.
func BenchmarkDrift(b *testing.B) {
	for _, benchmark := range scenes.Suite {
		if !strings.Contains(benchmark.Name, "pyramid") {
			continue
		}
		b.Run(benchmark.Name, func(b *testing.B) {
			var sideways, down float32
			for b.Loop() {
				scene := benchmark.Scene()
				for body := range run(b, scene, benchmark.Steps).Bodies() {
					moved := body.Transform.Pos.Sub(scene.Bodies[body.Body.Tag-1].Position)
					sideways, down = max(sideways, moved.X, -moved.X), max(down, moved.Y, -moved.Y)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(sideways*1e3), "mm-sideways")
			b.ReportMetric(float64(down*1e3), "mm-down")
		})
	}
}
