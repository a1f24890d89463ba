package peers

import (
	"bytes"
	"container/heap"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
)

type aiQuery struct{ from, to image.Point }

// aiEachMap runs a benchmark on the published maps and on generated ones. The queries are shuffled,
// since scenario files are sorted by length and a short run must be a fair sample.
func aiEachMap(b *testing.B, run func(*testing.B, *ai.Grid, []aiQuery)) {
	for _, name := range []string{"Berlin_0_256", "16room_000"} {
		b.Run(name, func(b *testing.B) {
			g, queries := aiPublished(b, name)
			rand.New(rand.NewPCG(1, 1)).Shuffle(len(queries), func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
			run(b, g, queries)
		})
	}
	for _, m := range []struct {
		name string
		make func() *ai.Grid
	}{
		{"maze1", func() *ai.Grid { return aitest.Maze(512, 1, 1) }},
		{"maze8", func() *ai.Grid { return aitest.Maze(512, 8, 1) }},
		{"cave", func() *ai.Grid { return aitest.Cave(512, 1) }},
		{"random10", func() *ai.Grid { return aitest.Scatter(512, 0.1, 1) }},
		{"random35", func() *ai.Grid { return aitest.Scatter(512, 0.35, 1) }},
		{"small", func() *ai.Grid { return aitest.Cave(64, 1) }},
		{"weighted", aiMarsh},
		{"hills", aiHills},
		{"cave2048", func() *ai.Grid { return aitest.Cave(2048, 1) }},
		{"random2048", func() *ai.Grid { return aitest.Scatter(2048, 0.1, 1) }},
	} {
		b.Run(m.name, func(b *testing.B) {
			g := m.make()
			ends := aitest.OpenCells(g, 2000, 1)
			// Only connected pairs count: A* would search a whole region to refuse the others.
			var queries []aiQuery
			for reach := ai.NewFlowField(g, g.Bounds().Max); len(queries) < 200; ends = ends[1:] {
				reach.Aim(ends[0])
				queries = queries[:0]
				for i := 1; i+1 < len(ends); i += 2 {
					if !math.IsInf(reach.Cost(ends[i])+reach.Cost(ends[i+1]), 1) {
						queries = append(queries, aiQuery{ends[i], ends[i+1]})
					}
				}
			}
			run(b, g, queries)
		})
	}
}

// aiMarsh is a cave whose floor has patches of cost 4.
func aiMarsh() *ai.Grid {
	g := aitest.Cave(256, 1)
	for p, cost := range aitest.Cave(256, 2).Cells() {
		if cost == ai.Blocked && g.At(p) != ai.Blocked {
			g.Set(p, 4)
		}
	}
	return g
}

// aiHills is open ground whose every cell has a cost of its own, from 1 to 9.
func aiHills() *ai.Grid {
	g, rng := ai.NewGrid(256, 256), rand.New(rand.NewPCG(1, 4))
	for p := range g.Cells() {
		g.Set(p, ai.Cost(4+3*math.Sin(float64(p.X)/17)*math.Cos(float64(p.Y)/23)+3*rng.Float64()))
	}
	return g
}

func aiPublished(b *testing.B, name string) (*ai.Grid, []aiQuery) {
	text, err := os.ReadFile("../../../shared/maps/" + name + ".map")
	if err != nil {
		b.Skip("the Moving AI maps are absent")
	}
	g, err := ai.ReadGrid(bytes.NewReader(text))
	if err != nil {
		b.Fatal(err)
	}
	if text, err = os.ReadFile("../../../shared/maps/" + name + ".map.scen"); err != nil {
		b.Fatal(err)
	}
	var queries []aiQuery
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		var q aiQuery
		if _, err := fmt.Sscan(strings.Join(strings.Fields(line)[4:], " "), &q.from.X, &q.from.Y, &q.to.X, &q.to.Y); err != nil {
			b.Fatal(err)
		}
		queries = append(queries, q)
	}
	return g, queries
}

// BenchmarkPaths times one query, path included, per operation.
func BenchmarkPaths(b *testing.B) {
	aiEachMap(b, func(b *testing.B, g *ai.Grid, queries []aiQuery) {
		f, textbook := ai.NewPathfinder(g), newAIAStar(g)
		b.Run("framerail", func(b *testing.B) {
			work := 0
			for i := 0; b.Loop(); i++ {
				q := queries[i%len(queries)]
				if _, ok := f.Find(q.from, q.to); !ok {
					b.Fatalf("no path for %v", q)
				}
				work += f.Work()
			}
			b.ReportMetric(float64(work)/float64(b.N), "work/op")
		})
		b.Run("astar", func(b *testing.B) {
			var costs []float64
			for i := 0; b.Loop(); i++ {
				_, cost := textbook.find(queries[i%len(queries)])
				costs = append(costs, cost)
			}
			for i, q := range queries[:min(len(costs), len(queries))] {
				if path, _ := f.Find(q.from, q.to); math.Abs(path.Cost-costs[i]) > 1e-6 {
					b.Fatalf("%v costs %v, but %v by A*", q, path.Cost, costs[i])
				}
			}
		})
	})
}

// BenchmarkPathIndex times the preprocessing, and reports the memory of a grid with its index.
func BenchmarkPathIndex(b *testing.B) {
	heapInUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	aiEachMap(b, func(b *testing.B, g *ai.Grid, _ []aiQuery) {
		var f *ai.Pathfinder
		before := heapInUse()
		for b.Loop() {
			f = ai.NewPathfinder(g.Clone())
		}
		b.ReportMetric((heapInUse()-before)/1e6, "MB")
		runtime.KeepAlive(f)
		runtime.KeepAlive(g)
	})
}

// BenchmarkPathCellChange times one Set: a random cell is flipped, and then flipped back.
// With "settled" the time includes all the upkeep that Set puts off.
func BenchmarkPathCellChange(b *testing.B) {
	aiEachMap(b, func(b *testing.B, original *ai.Grid, _ []aiQuery) {
		for upkeep, name := range []string{"set", "settled"} {
			b.Run(name, func(b *testing.B) {
				g, rng := original.Clone(), rand.New(rand.NewPCG(1, 1))
				ai.NewPathfinder(g)
				var p image.Point
				for i := 0; b.Loop(); i++ {
					if i%2 == 0 {
						p = image.Pt(rng.IntN(g.Bounds().Dx()), rng.IntN(g.Bounds().Dy()))
					}
					g.Set(p, ai.Open-min(g.At(p), ai.Open))
					g.Settle(upkeep * math.MaxInt)
				}
			})
		}
	})
}

// BenchmarkFlowField times filling a whole field.
func BenchmarkFlowField(b *testing.B) {
	aiEachMap(b, func(b *testing.B, g *ai.Grid, queries []aiQuery) {
		field := ai.NewFlowField(g)
		for i := 0; b.Loop(); i++ {
			field.Aim(queries[i%len(queries)].to)
		}
	})
}

// aiAStar is textbook A* on container/heap, with the octile estimate and flat arrays that are
// reused without clearing. Breaking ties toward the goal makes it slower on these maps.
type aiAStar struct {
	stride       int
	weight, cost []float64
	parent       []int
	seen, closed []int
	search       int
	open         aiOpenList
	pushed       aiOpenNode
}

type aiOpenNode struct {
	cell int
	f, g float64
}

type aiOpenList []aiOpenNode

func (h aiOpenList) Len() int           { return len(h) }
func (h aiOpenList) Less(i, j int) bool { return h[i].f < h[j].f }
func (h aiOpenList) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }

// Push and Pop pass nodes by pointer, since a node in an interface would be allocated.
func (h *aiOpenList) Push(x any) { *h = append(*h, *x.(*aiOpenNode)) }
func (h *aiOpenList) Pop() any {
	last := &(*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func newAIAStar(g *ai.Grid) *aiAStar {
	stride := g.Bounds().Dx() + 2
	n := stride * (g.Bounds().Dy() + 2)
	a := &aiAStar{
		stride: stride, weight: make([]float64, n), cost: make([]float64, n),
		parent: make([]int, n), seen: make([]int, n), closed: make([]int, n),
	}
	for p, cost := range g.Cells() {
		a.weight[a.cell(p)] = float64(cost)
	}
	return a
}

func (a *aiAStar) cell(p image.Point) int     { return (p.Y+1)*a.stride + p.X + 1 }
func (a *aiAStar) point(cell int) image.Point { return image.Pt(cell%a.stride-1, cell/a.stride-1) }

var aiSteps = [8]image.Point{{1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}}

func (a *aiAStar) find(q aiQuery) (path []image.Point, cost float64) {
	a.search++
	start, goal := a.cell(q.from), a.cell(q.to)
	a.open = append(a.open[:0], aiOpenNode{cell: start})
	for len(a.open) > 0 {
		n := *heap.Pop(&a.open).(*aiOpenNode)
		if n.cell == goal {
			for cell := goal; cell != start; cell = a.parent[cell] {
				path = append(path, a.point(cell))
			}
			return append(path, q.from), n.g
		}
		if a.closed[n.cell] == a.search {
			continue
		}
		a.closed[n.cell] = a.search
		offset := a.point(n.cell).Sub(q.to)
		for i, step := range aiSteps {
			next, length := n.cell+step.Y*a.stride+step.X, 1.0
			if a.weight[next] == 0 || a.closed[next] == a.search {
				continue
			}
			if i >= 4 {
				if length = math.Sqrt2; a.weight[n.cell+step.X] == 0 || a.weight[next-step.X] == 0 {
					continue
				}
			}
			if g := n.g + length*(a.weight[n.cell]+a.weight[next])/2; a.seen[next] != a.search || g < a.cost[next] {
				a.seen[next], a.cost[next], a.parent[next] = a.search, g, n.cell
				d := offset.Add(step)
				dx, dy := max(d.X, -d.X), max(d.Y, -d.Y)
				a.pushed = aiOpenNode{next, g + float64(max(dx, dy)) + (math.Sqrt2-1)*float64(min(dx, dy)), g}
				heap.Push(&a.open, &a.pushed)
			}
		}
	}
	return nil, math.Inf(1)
}
