package ai_test

import (
	"image"
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
)

func TestPathsStayCheapestAfterFillsOfAnySize(t *testing.T) {
	for seed, size := range []image.Point{{1, 200}, {129, 2}, {63, 31}, {40, 65}} {
		g, rng := ai.NewGrid(size.X, size.Y), rand.New(rand.NewPCG(uint64(seed), 9))
		anywhere := func() image.Point { return image.Pt(rng.IntN(size.X+2)-1, rng.IntN(size.Y+2)-1) }
		for range size.X * size.Y / 8 {
			g.Set(anywhere(), ai.Blocked)
		}
		finder := ai.NewPathfinder(g)
		for range 16 {
			g.Fill(image.Rectangle{anywhere(), anywhere()}.Canon(), []ai.Cost{ai.Blocked, ai.Open, ai.Open, 7}[rng.IntN(4)])
			from := anywhere()
			costs := dijkstra(g, from)
			for _, to := range aitest.OpenCells(ai.NewGrid(size.X, size.Y), 8, rng.Uint64()) {
				checkPath(t, g, finder, from, to, costs(to))
			}
		}
	}
}

func TestLargeFillIndexesAfresh(t *testing.T) {
	g := aitest.Scatter(128, 0.2, 1)
	finder := ai.NewPathfinder(g)
	g.Fill(g.Bounds().Inset(4), ai.Open)
	if !g.Settle(1) {
		t.Error("the fill left upkeep, so it mended the index cell by cell")
	}
	from, to := image.Pt(5, 5), image.Pt(120, 9)
	checkPath(t, g, finder, from, to, dijkstra(g, from)(to))
}
