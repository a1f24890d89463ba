package ai

import (
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/ai/internal/jump"
	"github.com/framerail/framerail/ai/internal/region"
	"github.com/framerail/framerail/ai/internal/weighted"
)

// The parts of an index that would outgrow these are left out, and searches do without them.
// They are variables so that tests can reach them on small grids.
var (
	mostJumpBytes     = 384 << 20
	mostLandmarkCells = 2048 * 2048
)

// index is what makes searches quick. It is empty until the first Pathfinder, so that drawing a map is cheap.
type index struct {
	regions *region.Labels
	jumps   *jump.Graph     // nil if there would be too many
	cells   *weighted.Graph // nil until some cell is weighted, or there are no jumps
	worn    bool            // the grid has changed since it was indexed
}

// needIndex may be called by many readers at once.
func (g *Grid) needIndex() {
	if g.indexed.Load() {
		return
	}
	g.indexing.Lock()
	defer g.indexing.Unlock()
	if !g.indexed.Load() {
		g.buildIndex()
	}
}

func (g *Grid) buildIndex() {
	g.index = index{regions: new(region.Labels)}
	var helper errgroup.Group
	helper.Go(func() error { g.regions.Fill(g.m); return nil })
	g.jumps = jump.New(g.m, g.regions, mostJumpBytes)
	_ = helper.Wait() // It does not fail.
	g.fitIndex()
	if g.jumps != nil {
		g.jumps.Landmarks.PlaceAll()
	}
	if g.cells != nil && g.cells.Landmarks != nil {
		g.cells.Landmarks.PlaceAll()
	}
	g.builds++
	g.stamp = newStamp()
	g.indexed.Store(true)
}

// fitIndex gives the index the parts that the cells need, and takes away what has grown too large.
func (g *Grid) fitIndex() {
	if g.jumps != nil && g.jumps.Overgrown() {
		g.jumps = nil
	}
	if g.regions != nil && g.cells == nil && (g.weighted > 0 || g.jumps == nil) {
		g.cells = weighted.New(g.m, g.regions, mostLandmarkCells)
	}
}

// Settle spends about the given work, in the units of Pathfinder.Work, on upkeep that Set has put
// off, and reports whether none remains. Paths are cheapest either way, but after a change that opens
// a long short cut they are found more slowly until the grid has settled. A Planner does this itself.
func (g *Grid) Settle(work int) bool {
	if !g.worn {
		return true
	}
	left := work
	if g.jumps != nil {
		left -= g.jumps.Settle(left)
	}
	if g.cells != nil && g.cells.Landmarks != nil {
		left -= g.cells.Landmarks.Settle(left)
	}
	if left != work {
		g.stamp = newStamp()
		g.fitIndex()
	}
	return left > 0
}

// searchBytes bounds the memory that one Pathfinder needs.
func (g *Grid) searchBytes() int {
	const visitBytes = 16
	visits := 1
	if g.jumps != nil {
		visits += g.jumps.Nodes()
	}
	if g.cells != nil {
		visits += len(g.m.Cost)
	}
	return visits * visitBytes
}
