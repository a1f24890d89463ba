//go:build unix

package peers

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/peers/internal/native"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// schedFreeContestant runs b.N frames back to back, after a tenth as many to warm
// up, and returns how long they took.
type schedFreeContestant func(b *testing.B, load schedLoad) time.Duration

func schedWarmup(frames int) int { return frames/10 + 3 }

func schedFreeLoop(b *testing.B, frame func()) time.Duration {
	for range schedWarmup(b.N) {
		frame()
	}
	start := time.Now()
	for range b.N {
		frame()
	}
	return time.Since(start)
}

// schedFreeRun has a Run warm up another way, since a stage to start the clock
// would be timed too: it counts everything, the pipeline's start and end included.
func schedFreeRun(b *testing.B, load schedLoad) time.Duration {
	frames := b.N + schedWarmup(b.N)
	p := load.pipeline(b, pipeline.Config{Pace: pipeline.Free, Frames: uint64(frames)})
	start := time.Now()
	schedCheck(b, p.Run(b.Context()))
	return time.Duration(float64(time.Since(start)) * float64(b.N) / float64(frames))
}

func schedFreeStep(b *testing.B, load schedLoad) time.Duration {
	p := load.pipeline(b, pipeline.Config{})
	return schedFreeLoop(b, func() { schedCheck(b, p.Step()) })
}

func schedFreeGo(start schedExecutor) schedFreeContestant {
	return func(b *testing.B, load schedLoad) time.Duration { return schedFreeLoop(b, load.goFrame(b, start)) }
}

func schedFreeNative(b *testing.B, load schedLoad, contestant string) native.Report {
	return load.runNative(b, contestant, native.Settings{"count": b.N, "warmup": schedWarmup(b.N)})
}

func schedRunFree(b *testing.B, name string, load schedLoad, run schedFreeContestant) {
	b.Run(name, func(b *testing.B) {
		b.ReportMetric(float64(run(b, load))/float64(b.N), "ns/op")
		load.reportFloor(b)
	})
}

// schedFreeAll runs a load on Framerail, every Go peer and some native ones.
func schedFreeAll(b *testing.B, load schedLoad, natives ...string) {
	schedRunFree(b, "framerail", load, schedFreeRun)
	schedRunFree(b, "framerail-step", load, schedFreeStep)
	for _, peer := range schedGoPeers {
		schedRunFree(b, peer.name, load, schedFreeGo(peer.start))
	}
	for _, name := range natives {
		schedRunFree(b, name, load, func(b *testing.B, load schedLoad) time.Duration { return schedFreeNative(b, load, name).Elapsed })
	}
}

var schedNativePeers = []string{"openmp", "tbb", "tbb-flow", "taskflow"}

// BenchmarkEmpty times a frame of four stages that do nothing.
func BenchmarkEmpty(b *testing.B) { schedFreeAll(b, schedStages(1, 4, 0), schedNativePeers...) }

// BenchmarkGraph times a frame of 8 layers of 8 stages of 1 µs.
func BenchmarkGraph(b *testing.B) {
	schedFreeAll(b, schedStages(8, 8, time.Microsecond), schedNativePeers...)
}

// BenchmarkGraphShapes is BenchmarkGraph for other layers, widths and stage times.
func BenchmarkGraphShapes(b *testing.B) {
	for _, shape := range [][3]int{{5, 13, 1500}, {20, 3, 2000}, {3, 40, 700}, {12, 6, 3000}} {
		b.Run(fmt.Sprintf("%dx%dx%dns", shape[0], shape[1], shape[2]), func(b *testing.B) {
			load := schedStages(shape[0], shape[1], time.Duration(shape[2]))
			schedRunFree(b, "framerail", load, schedFreeRun)
			schedRunFree(b, "taskflow", load, func(b *testing.B, load schedLoad) time.Duration { return schedFreeNative(b, load, "taskflow").Elapsed })
		})
	}
}

// BenchmarkParticles times a parallel loop that moves 100,000 particles. The
// native peers run the same loop, unvectorised unless their name says otherwise;
// the floor is that of the Go loop.
func BenchmarkParticles(b *testing.B) {
	const count, grain, step = 100_000, 6250, 1.0 / 128
	positions, velocities := make([]schedVec, count), slices.Repeat([]schedVec{{1, 2, 3}}, count)
	move := func(chunk stage.Chunk) {
		schedMoveParticles(positions[chunk.Lo:chunk.Hi], velocities[chunk.Lo:chunk.Hi], step)
	}
	var tasks []schedTask
	stage.For(nil, count, grain, func(chunk stage.Chunk) {
		tasks = append(tasks, func() error { move(chunk); return nil })
	})
	schedFreeAll(b, schedLoad{
		layers: [][]schedTask{tasks},
		add: func(p *pipeline.Pipeline) {
			p.Add("particles", stage.Func(func(f *stage.Frame) error { f.For(count, grain, move); return nil }))
		},
		settings: native.Settings{"workload": "particles", "items": count, "grain": grain},
		hasFloor: true,
	}, "openmp", "openmp-simd", "tbb", "taskflow")
}

type schedVec struct{ x, y, z float32 }

// schedMoveParticles is not inlined, so that every Go contestant runs the same code.
//
//go:noinline
func schedMoveParticles(positions, velocities []schedVec, step float32) {
	velocities = velocities[:len(positions)]
	for i := range positions {
		p, v := &positions[i], &velocities[i]
		p.x += v.x * step
		p.y += v.y * step
		p.z += v.z * step
	}
}
