package ai_test

import (
	"image"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/geom"
)

func TestPathsAreCheapestPastTheLimitsOfTheIndex(t *testing.T) {
	for _, cells := range []int{0, 1 << 20} {
		ai.LimitIndex(t, 20_000, cells)
		eachKind(t, 32, func(t *testing.T, g *ai.Grid) {
			rng, f := rand.New(rand.NewPCG(1, 2)), ai.NewPathfinder(g)
			point := func() image.Point { return image.Pt(rng.IntN(g.Bounds().Dx()), rng.IntN(g.Bounds().Dy())) }
			for range 15 {
				for range 30 {
					g.Set(point(), ai.Cost(min(rng.IntN(3), 1)))
				}
				from := point()
				cost := dijkstra(g, from)
				for range 10 {
					to := point()
					checkPath(t, g, f, from, to, cost(to))
				}
			}
			if g.HasJumps() {
				t.Error("the index kept its jumps past the limit")
			}
		})
	}
}

func TestManyLanesOnALargeGridShareTheirMemory(t *testing.T) {
	ai.LimitIndex(t, 1<<20, 0)
	g := ai.NewGrid(1024, 1024)
	g.Fill(image.Rect(0, 0, 8, 8), 3)
	requests := make([]ai.PathRequest, 256)
	for i := range requests {
		requests[i] = ai.PathRequest{ID: i, To: image.Pt(9, i%16)}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	answers := ask(t, pipeline.Config{Pace: pipeline.Free}, ai.NewPlanner(g, ai.PlannerConfig{Lanes: 256}), requests)
	runtime.ReadMemStats(&after)
	if taken := (after.TotalAlloc - before.TotalAlloc) >> 20; taken > 300 {
		t.Errorf("the planner took %d MB", taken)
	}
	checkAnswers(t, g, requests, answers)
}

func TestFitsMatchesSampling(t *testing.T) {
	g, rng := aitest.Scatter(12, 0.08, 1), rand.New(rand.NewPCG(1, 2))
	overlaps := func(from, to geom.Vec, radius float32) bool {
		for i := range 1001 {
			at := from.Lerp(to, float32(i)/1000)
			for _, corner := range []geom.Vec{{X: -1, Y: -1}, {X: -1, Y: 1}, {X: 1, Y: -1}, {X: 1, Y: 1}} {
				if g.At(ai.CellAt(at.Add(corner.Scale(radius)))) == ai.Blocked {
					return true
				}
			}
		}
		return false
	}
	for range 500 {
		from, to, radius := geom.V(12*rng.Float32(), 12*rng.Float32()), geom.V(12*rng.Float32(), 12*rng.Float32()), 0.02+0.45*rng.Float32()
		if fits := g.Fits(from, to, radius); fits && overlaps(from, to, radius-0.001) || !fits && !overlaps(from, to, radius+0.02) {
			t.Errorf("from %v to %v at radius %v: Fits is %v", from, to, radius, fits)
		}
	}
}
