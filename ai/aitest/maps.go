// Package aitest makes seeded maps, for testing and timing code that finds paths.
package aitest

import (
	"image"
	"math/rand/v2"

	"github.com/framerail/framerail/ai"
)

// Scatter returns a square grid with about the given share of its cells blocked at random.
func Scatter(side int, blocked float64, seed uint64) *ai.Grid {
	rng, g := rand.New(rand.NewPCG(seed, 1)), ai.NewGrid(side, side)
	for p := range g.Cells() {
		if rng.Float64() < blocked {
			g.Set(p, ai.Blocked)
		}
	}
	return g
}

// Cave returns a square grid of rounded caverns, not all of them connected.
func Cave(side int, seed uint64) *ai.Grid {
	g := Scatter(side, 0.45, seed)
	for range 4 {
		before := g.Clone()
		for p := range g.Cells() {
			walls := 0
			for i := range 9 {
				if before.At(p.Add(image.Pt(i%3-1, i/3-1))) == ai.Blocked {
					walls++
				}
			}
			if walls >= 5 {
				g.Set(p, ai.Blocked)
			} else {
				g.Set(p, ai.Open)
			}
		}
	}
	return g
}

// Maze returns a square maze without loops, whose corridors have the given width.
func Maze(side, corridor int, seed uint64) *ai.Grid {
	rng, g := rand.New(rand.NewPCG(seed, 2)), ai.NewGrid(side, side)
	g.Fill(g.Bounds(), ai.Blocked)
	room := func(p image.Point) image.Rectangle { return image.Rect(0, 0, corridor, corridor).Add(p) }
	g.Fill(room(image.Point{}), ai.Open)
	for trail := []image.Point{{}}; len(trail) > 0; {
		here := trail[len(trail)-1]
		var choices []image.Point
		for _, step := range []image.Point{{1, 0}, {0, 1}, {-1, 0}, {0, -1}} {
			if next := here.Add(step.Mul(corridor + 1)); next.In(g.Bounds()) && g.At(next) == ai.Blocked {
				choices = append(choices, next)
			}
		}
		if len(choices) == 0 {
			trail = trail[:len(trail)-1]
			continue
		}
		next := choices[rng.IntN(len(choices))]
		g.Fill(room(here).Union(room(next)), ai.Open)
		trail = append(trail, next)
	}
	return g
}

// OpenCells returns n open cells of g, drawn at random with repeats. It returns nil if g has none.
func OpenCells(g *ai.Grid, n int, seed uint64) []image.Point {
	var open []image.Point
	for p, cost := range g.Cells() {
		if cost != ai.Blocked {
			open = append(open, p)
		}
	}
	if open == nil {
		return nil
	}
	rng, drawn := rand.New(rand.NewPCG(seed, 3)), make([]image.Point, n)
	for i := range drawn {
		drawn[i] = open[rng.IntN(len(open))]
	}
	return drawn
}
