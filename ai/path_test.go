package ai_test

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/internal/alloctest"
)

func weigh(g *ai.Grid, share float64, seed uint64) *ai.Grid {
	rng := rand.New(rand.NewPCG(seed, 0))
	for p, cost := range g.Cells() {
		if cost != ai.Blocked && rng.Float64() < share {
			g.Set(p, []ai.Cost{2, 3, 9, 255}[rng.IntN(4)])
		}
	}
	return g
}

// fields gives patches of ground a cost each, so that most cells have neighbours of their own cost.
func fields(g *ai.Grid) *ai.Grid {
	for p, cost := range g.Cells() {
		g.Set(p, cost*ai.Cost(1+((p.X+p.Y/3)/9*7+p.Y/11*3)%5))
	}
	return g
}

func scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// eachKind runs a test on every kind of map.
func eachKind(t *testing.T, side int, test func(t *testing.T, g *ai.Grid)) {
	for name, g := range map[string]*ai.Grid{
		"empty": ai.NewGrid(side, side/2), "sparse": aitest.Scatter(side, 0.01, 1),
		"random10": aitest.Scatter(side, 0.1, 2), "random40": aitest.Scatter(side, 0.4, 3),
		"maze1": aitest.Maze(side, 1, 4), "maze4": aitest.Maze(side, 4, 5), "cave": aitest.Cave(side, 6),
		"puddles": weigh(aitest.Cave(side, 7), 0.01, 7), "marsh": weigh(aitest.Scatter(side, 0.1, 8), 0.7, 8),
		"fields": fields(aitest.Scatter(side, 0.03, 9)),
	} {
		t.Run(name, func(t *testing.T) { test(t, g) })
	}
}

func TestPathsMatchDijkstra(t *testing.T) {
	eachKind(t, scaled(130, 40), func(t *testing.T, g *ai.Grid) {
		f := ai.NewPathfinder(g)
		for i, from := range aitest.OpenCells(g, 3, 1) {
			cost := dijkstra(g, from)
			for _, to := range append(aitest.OpenCells(g, 60, uint64(i)), from) {
				checkPath(t, g, f, from, to, cost(to))
			}
		}
	})
}

func TestPathsStayCheapestAsCellsChange(t *testing.T) {
	eachKind(t, 24, func(t *testing.T, g *ai.Grid) {
		rng, f := rand.New(rand.NewPCG(1, 2)), ai.NewPathfinder(g)
		point := func() image.Point { return image.Pt(rng.IntN(g.Bounds().Dx()), rng.IntN(g.Bounds().Dy())) }
		rounds := scaled(200, 20)
		for round := range rounds {
			for range 1 + rng.IntN(6) {
				g.Set(point(), []ai.Cost{0, 1, 1, 1, 7}[rng.IntN(2+4*round/rounds)])
			}
			from := point()
			cost := dijkstra(g, from)
			for range 15 {
				to := point()
				checkPath(t, g, f, from, to, cost(to))
			}
		}
	})
}

func TestPathsAreShortestBeforeAndAfterSettling(t *testing.T) {
	g := aitest.Maze(121, 1, 1)
	f, rng := ai.NewPathfinder(g), rand.New(rand.NewPCG(3, 4))
	ends := aitest.OpenCells(g, 40, 2)
	check := func() (work int) {
		cost := dijkstra(g, ends[0])
		for _, to := range ends {
			checkPath(t, g, f, ends[0], to, cost(to))
			work += f.Work()
		}
		return work
	}
	var unsettled int
	for range scaled(20, 4) {
		for range 5 {
			g.Set(image.Pt(2*rng.IntN(60)+1, 2*rng.IntN(60)), ai.Open)
		}
		g.Set(image.Pt(rng.IntN(121), rng.IntN(121)), ai.Open)
		unsettled = check()
	}
	if g.Settle(1) || !g.Settle(math.MaxInt) {
		t.Fatal("short cuts through a maze should leave upkeep, and Settle should finish it")
	}
	if settled := check(); settled >= unsettled {
		t.Errorf("searches took %d work when settled, and %d before", settled, unsettled)
	}
}

func TestChangesOnWideOpenGround(t *testing.T) {
	g := aitest.Scatter(200, 0.004, 1)
	f, ends := ai.NewPathfinder(g), aitest.OpenCells(g, 300, 2)
	g.Fill(image.Rect(90, 100, 110, 101), ai.Blocked)
	g.Set(image.Pt(70, 60), ai.Blocked)
	if g.Settle(1) {
		t.Fatal("a cell that hundreds of nodes can see should leave upkeep")
	}
	for _, from := range ends[:2] {
		cost := dijkstra(g, from)
		for _, to := range ends {
			checkPath(t, g, f, from, to, cost(to))
		}
	}
}

func TestHopelessRequestsCostNoSearch(t *testing.T) {
	g := ai.NewGrid(200, 200)
	f := ai.NewPathfinder(g)
	g.Fill(image.Rect(100, 0, 101, 200), ai.Blocked)
	for _, p := range []image.Point{{150, 5}, {100, 5}, {-1, 0}, {0, 200}, {math.MaxInt, math.MinInt}} {
		for _, ends := range [][2]image.Point{{p, {}}, {{}, p}} {
			if path, ok := f.Find(ends[0], ends[1]); ok || path.Points != nil || f.Work() != 1 {
				t.Errorf("%v: got %v, %v after %d work", ends, path, ok, f.Work())
			}
		}
	}
}

func TestPathfindersShareAGrid(t *testing.T) {
	g := aitest.Cave(64, 1)
	ends := aitest.OpenCells(g, 50, 1)
	var results [4][]image.Point
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			f := ai.NewPathfinder(g)
			for _, to := range ends {
				path, _ := f.Find(ends[0], to)
				results[i] = append(results[i], path.Points...)
			}
		})
	}
	wg.Wait()
	for _, r := range results {
		if len(r) == 0 || !slices.Equal(r, results[0]) {
			t.Fatal("pathfinders on one grid disagree")
		}
	}
}

func TestSteadyUseDoesNotAllocate(t *testing.T) {
	eachKind(t, scaled(40, 16), func(t *testing.T, g *ai.Grid) {
		f, flow, ends := ai.NewPathfinder(g), ai.NewFlowField(g), aitest.OpenCells(g, 8, 1)
		var path ai.Path
		frame := func() {
			g.Set(ends[1], ai.Blocked)
			g.Set(ends[1], ai.Open)
			flow.Aim(ends[0])
			for _, to := range ends {
				f.FindInto(&path, ends[0], to)
				g.Smooth(&path)
			}
		}
		for range 100 {
			frame()
		}
		if n := alloctest.PerRun(20, frame); n != 0 {
			t.Errorf("%v allocations a frame", n)
		}
	})
}

func TestPublishedScenarios(t *testing.T) {
	for _, name := range []string{"Berlin_0_256", "16room_000"} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile("../../shared/maps/" + name + ".map")
			if err != nil {
				t.Skip("the Moving AI maps are absent")
			}
			g := readGrid(t, string(text))
			scenarios, err := os.ReadFile("../../shared/maps/" + name + ".map.scen")
			if err != nil {
				t.Fatal(err)
			}
			f := ai.NewPathfinder(g)
			lines := strings.Split(strings.TrimSpace(string(scenarios)), "\n")
			for _, line := range lines[1:scaled(len(lines), 200)] {
				var from, to image.Point
				var want float64
				if _, err := fmt.Sscan(strings.Join(strings.Fields(line)[4:], " "), &from.X, &from.Y, &to.X, &to.Y, &want); err != nil {
					t.Fatal(err)
				}
				path, _ := f.Find(from, to)
				if math.Abs(path.Length-want) > 6e-6*want { // some lengths are published to six digits
					t.Fatalf("%v to %v: length %v, published %v", from, to, path.Length, want)
				}
				checkPath(t, g, f, from, to, path.Length)
			}
		})
	}
}

func readGrid(t testing.TB, text string) *ai.Grid {
	t.Helper()
	g, err := ai.ReadGrid(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return g
}
