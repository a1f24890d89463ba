package ai_test

import (
	"container/heap"
	"image"
	"math"
	"testing"

	"github.com/framerail/framerail/ai"
)

// This file is the tests' yardstick. It uses only Grid.At, and shares no code with the searches.

type reached struct {
	p    image.Point
	cost float64
}

type reachedHeap []reached

func (h reachedHeap) Len() int           { return len(h) }
func (h reachedHeap) Less(i, j int) bool { return h[i].cost < h[j].cost }
func (h reachedHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *reachedHeap) Push(x any)        { *h = append(*h, x.(reached)) }
func (h *reachedHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// stepCost returns +Inf for an illegal step.
func stepCost(g *ai.Grid, a, b image.Point) float64 {
	d := b.Sub(a)
	squared := d.X*d.X + d.Y*d.Y
	if squared == 0 || squared > 2 || min(g.At(a), g.At(b), g.At(image.Pt(a.X, b.Y)), g.At(image.Pt(b.X, a.Y))) == ai.Blocked {
		return math.Inf(1)
	}
	return math.Sqrt(float64(squared)) * (float64(g.At(a)) + float64(g.At(b))) / 2
}

// dijkstra returns a function that gives the cost from the nearest source.
func dijkstra(g *ai.Grid, sources ...image.Point) func(image.Point) float64 {
	size := g.Bounds().Max
	costs := make([]float64, size.X*size.Y)
	for i := range costs {
		costs[i] = math.Inf(1)
	}
	var open reachedHeap
	for _, p := range sources {
		if g.At(p) != ai.Blocked {
			costs[p.Y*size.X+p.X] = 0
			open = append(open, reached{p, 0})
		}
	}
	for len(open) > 0 {
		r := heap.Pop(&open).(reached)
		for i := range 9 {
			next := r.p.Add(image.Pt(i%3-1, i/3-1))
			if cost := r.cost + stepCost(g, r.p, next); !math.IsInf(cost, 1) && cost < costs[next.Y*size.X+next.X]-1e-9 {
				costs[next.Y*size.X+next.X] = cost
				heap.Push(&open, reached{next, cost})
			}
		}
	}
	return func(p image.Point) float64 { return costs[p.Y*size.X+p.X] }
}

func near(a, b float64) bool { return a == b || math.Abs(a-b) <= 1e-7*min(a, b) }

// checkPath fails unless Find gives a legal path of the wanted cost, or none if that is +Inf.
func checkPath(t testing.TB, g *ai.Grid, f *ai.Pathfinder, from, to image.Point, want float64) ai.Path {
	t.Helper()
	path, ok := f.Find(from, to)
	if ok == math.IsInf(want, 1) {
		t.Fatalf("%v to %v: found is %v, but the cost is %v", from, to, ok, want)
	}
	if !ok {
		return path
	}
	at, cost, length := from, 0.0, 0.0
	for p := range path.Cells() {
		if p != from {
			cost += stepCost(g, at, p)
			length += math.Hypot(float64(p.X-at.X), float64(p.Y-at.Y))
		}
		at = p
	}
	if path.Points[0] != from || at != to || !near(cost, want) || !near(path.Cost, want) || !near(path.Length, length) {
		t.Fatalf("%v to %v: got %+v, which walks for cost %v and length %v; want cost %v", from, to, path, cost, length, want)
	}
	return path
}
