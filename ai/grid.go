package ai

import (
	"bytes"
	"fmt"
	"image"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/framerail/framerail/ai/internal/terrain"
	"github.com/framerail/framerail/stage/geom"
)

// Cost is how dear a cell is to cross, from Open up to 255, or Blocked. A step costs its length
// times the mean of its two cells' costs.
type Cost uint8

// The costs of a uniform grid.
const (
	Blocked Cost = 0
	Open    Cost = 1
)

// The largest grid.
const (
	MaxSide  = 1 << 14
	MaxCells = 1 << 24
)

// Grid is a map of square cells. Any number of goroutines may read and search it at once; Set, Fill
// and Settle need it to themselves.
type Grid struct {
	gridState
	stamp uint64 // two grids with the same one have the same state

	indexed  atomic.Bool
	indexing sync.Mutex
	builds   int // how often the index has been replaced
	editor   editor
}

type gridState struct {
	m        *terrain.Map
	weighted int    // cells dearer than Open
	version  uint64 // counts changes
	index
}

var stamps atomic.Uint64

func newStamp() uint64 { return stamps.Add(1) }

func gridOf(m *terrain.Map) *Grid {
	g := &Grid{gridState: gridState{m: m}, stamp: newStamp()}
	for _, cost := range m.Cost {
		if Cost(cost) > Open {
			g.weighted++
		}
	}
	return g
}

// NewGrid returns a grid of open cells. It panics if a side is not from 1 to MaxSide, or if there
// would be more than MaxCells.
func NewGrid(width, height int) *Grid {
	if err := checkSize(width, height); err != nil {
		panic(fmt.Errorf("ai: %w", err))
	}
	return gridOf(terrain.New(image.Pt(width, height), bytes.Repeat([]byte{byte(Open)}, width*height)))
}

func checkSize(width, height int) error {
	if min(width, height) < 1 || max(width, height) > MaxSide || width*height > MaxCells {
		return fmt.Errorf("a grid cannot be %d×%d: keep each side from 1 to %d, and the area to %d cells", width, height, MaxSide, MaxCells)
	}
	return nil
}

// Clone returns a grid with the same cells, which changes independently.
func (g *Grid) Clone() *Grid { return gridOf(g.m.Clone()) }

// Bounds returns the grid's extent, which starts at (0, 0).
func (g *Grid) Bounds() image.Rectangle { return image.Rectangle{Max: g.m.Size} }

// At returns the cost of a cell. Everything outside the grid is Blocked.
func (g *Grid) At(p image.Point) Cost {
	if !g.m.Contains(p) {
		return Blocked
	}
	return Cost(g.m.Cost[g.m.Cell(p)])
}

// Cells yields every cell and its cost, row by row.
func (g *Grid) Cells() iter.Seq2[image.Point, Cost] {
	return func(yield func(image.Point, Cost) bool) {
		for y := range g.m.Size.Y {
			for x, cost := range g.m.Row(y) {
				if !yield(image.Pt(x, y), Cost(cost)) {
					return
				}
			}
		}
	}
}

// Set changes the cost of a cell; the next search sees it. A point outside the grid is ignored.
func (g *Grid) Set(p image.Point, cost Cost) {
	old := g.At(p)
	if old == cost || !g.m.Contains(p) {
		return
	}
	g.version, g.stamp, g.worn = g.version+1, newStamp(), g.regions != nil
	if old > Open {
		g.weighted--
	}
	if cost > Open {
		g.weighted++
	}
	switch wall := old == Blocked || cost == Blocked; {
	case wall && g.jumps != nil:
		g.jumps.Change(p, uint8(cost))
	case wall && g.regions != nil:
		g.m.Set(g.m.Cell(p), uint8(cost))
		g.regions.Changed(g.m.Cell(p))
	default:
		g.m.Set(g.m.Cell(p), uint8(cost))
	}
	if g.cells != nil {
		g.cells.Changed(g.m.Cell(p))
	}
	g.fitIndex()
}

// Fill sets every cell of r that is on the grid. For a large area it is much quicker than Set.
func (g *Grid) Fill(r image.Rectangle, cost Cost) {
	r = r.Intersect(g.Bounds())
	g.edit(func(e *editor) {
		for y := r.Min.Y; y < r.Max.Y; y++ {
			for x := r.Min.X; x < r.Max.X; x++ {
				e.set(image.Pt(x, y), cost)
			}
		}
	})
}

// Center returns the middle of a cell, in a world where cells are one unit wide.
func Center(cell image.Point) geom.Vec { return geom.V(float32(cell.X)+0.5, float32(cell.Y)+0.5) }

// CellAt returns the cell that holds a position, in a world where cells are one unit wide. A
// position that no grid could hold, NaN included, gives (-1, -1).
func CellAt(pos geom.Vec) image.Point {
	if pos.X >= 0 && pos.Y >= 0 && pos.X < MaxSide && pos.Y < MaxSide {
		return image.Pt(int(pos.X), int(pos.Y))
	}
	return image.Pt(-1, -1)
}
