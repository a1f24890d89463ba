package ai

import "image"

// An editor is given a batch of changes twice: to count them, and then to make them.
type editor struct {
	grid     *Grid
	counting bool
	changes  int
	weighted bool // the grid has a weighted cell, or will have
}

func (e *editor) set(p image.Point, cost Cost) {
	if !e.counting {
		e.grid.Set(p, cost)
	} else if e.grid.m.Contains(p) && e.grid.At(p) != cost {
		e.changes++
		e.weighted = e.weighted || cost > Open
	}
}

// edit makes a batch of changes. If they are so many that mending the index after each would
// cost more than indexing afresh, it does that instead.
func (g *Grid) edit(batch func(*editor)) {
	e := &g.editor
	*e = editor{grid: g, counting: true, weighted: g.weighted > 0}
	if batch(e); e.changes == 0 {
		return
	}
	afresh := g.regions != nil && e.changes > g.indexCost(e.weighted)
	if afresh {
		g.index = index{}
	}
	e.counting = false
	if batch(e); afresh {
		g.buildIndex()
	}
}

// indexCost estimates how many single changes take as long as indexing.
func (g *Grid) indexCost(weighted bool) int {
	changes := 64
	if g.jumps != nil {
		changes += g.jumps.Nodes() / 16
	}
	if weighted || g.jumps == nil {
		changes += len(g.m.Cost) / 128
	}
	return changes
}
