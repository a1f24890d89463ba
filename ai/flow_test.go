package ai_test

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/stage/geom"
)

func TestFlowFieldMatchesDijkstra(t *testing.T) {
	eachKind(t, 48, func(t *testing.T, g *ai.Grid) {
		goals := append(aitest.OpenCells(g, 3, 1), image.Pt(-4, 2))
		field := ai.NewFlowField(g, goals...)
		for range 2 {
			want := dijkstra(g, goals...)
			for p := range g.Cells() {
				next, ok := field.Next(p)
				switch {
				case !near(field.Cost(p), want(p)) || ok == math.IsInf(want(p), 1):
					t.Fatalf("%v costs %v, want %v", p, field.Cost(p), want(p))
				case !ok || slices.Contains(goals, p):
					if next != p || field.Direction(ai.Center(p)) != (geom.Vec{}) {
						t.Fatalf("%v should stay, but goes to %v", p, next)
					}
				case !near(stepCost(g, p, next)+want(next), want(p)):
					t.Fatalf("%v to %v is not on a cheapest path", p, next)
				}
			}
			g.Set(goals[0], ai.Blocked)
			g.Fill(image.Rect(20, -5, 21, 40), ai.Blocked)
			field.Update()
		}
	})
}

func TestFlowLeadsPositionsHome(t *testing.T) {
	g := aitest.Maze(21, 2, 1)
	field := ai.NewFlowField(g, image.Point{})
	for _, start := range aitest.OpenCells(g, 10, 1) {
		pos := ai.Center(start).Add(geom.V(0.4, -0.3))
		for steps := 0; ai.CellAt(pos) != (image.Point{}); steps++ {
			if pos = pos.Add(field.Direction(pos).Scale(0.2)); steps > 5000 || g.At(ai.CellAt(pos)) == ai.Blocked {
				t.Fatalf("from %v, stuck at %v", start, pos)
			}
		}
	}
	for _, pos := range []geom.Vec{{X: -0.5}, {X: 1e30}, {Y: float32(math.NaN())}} {
		if d := field.Direction(pos); d != (geom.Vec{}) {
			t.Errorf("%v is off the grid, but has direction %v", pos, d)
		}
	}
}
