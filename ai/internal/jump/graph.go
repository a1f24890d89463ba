// Package jump finds shortest paths on a uniform grid by jump-point search (Harabor and Grastien,
// 2011) with stored jumps.
//
// The nodes are the cells at obstacles' tips. Each stores the jumps that leave it, and its distances
// from some landmarks, which steer the search. A changed cell redoes
// only the scans that cross it.
//
// Searches only read a Graph. Change and Settle need it to themselves.
package jump

import (
	"image"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/landmark"
	"github.com/framerail/framerail/ai/internal/region"
	"github.com/framerail/framerail/ai/internal/terrain"
)

const none = -1

type node struct {
	jumps   []kernel.Jump
	x, y    int16
	corners uint8 // bit i: an obstacle's tip lies in direction 2i+1; 0 marks a free slot
	stale   bool  // jumps is out of date, so searches scan for themselves
	listed  bool  // scratch of distinct
}

func (n *node) point() image.Point { return image.Pt(int(n.x), int(n.y)) }

// Graph is the index of a map.
type Graph struct {
	Landmarks *landmark.Table

	m       *terrain.Map
	regions *region.Labels
	corners []uint8 // by cell, as in node
	nodeAt  []int32 // by cell, or none
	nodes   []node
	links   [][]kernel.Jump // by node
	stale   []int32         // the nodes so marked
	free    []int32
	edges   int // jumps and links
	most    int // bytes

	// Boards, by half their direction.
	turns         [4]board // walls, and nodes where a path in this direction can turn
	straightNodes [4]board // walls and nodes
	diagonalNodes [4]board // walls and nodes
	diagonalWalls [4]board // cells with no step in this direction

	scanned        []kernel.Jump `framerail:"-"`
	relink, rejump []int32       `framerail:"-"`
}

// New indexes m, whose regions it does not read yet. Its landmarks are still to be
// placed. It returns nil if the nodes and their jumps would take more than most bytes.
func New(m *terrain.Map, regions *region.Labels, most int) *Graph {
	count := countNodes(m)
	if bytesOf(count, 0) > most {
		return nil
	}
	return blank(m, regions, count, most).build()
}

func countNodes(m *terrain.Map) (count int) {
	for cell := range m.Cost {
		if m.Corners(int32(cell)) != 0 {
			count++
		}
	}
	return count
}

func blank(m *terrain.Map, regions *region.Labels, count, most int) *Graph {
	g := &Graph{
		m: m, regions: regions, most: most,
		corners: make([]uint8, len(m.Cost)), nodeAt: slices.Repeat([]int32{none}, len(m.Cost)),
	}
	for i := range g.turns {
		g.turns[i], g.straightNodes[i] = newBoard(m, 2*i), newBoard(m, 2*i)
		g.diagonalNodes[i], g.diagonalWalls[i] = newBoard(m, 2*i+1), newBoard(m, 2*i+1)
	}
	count += count / 16 // room for changes
	g.nodes, g.links = make([]node, 0, count), make([][]kernel.Jump, 0, count)
	g.Landmarks = landmark.New(g, count)
	return g
}

func (g *Graph) build() *Graph {
	g.classifyAll(image.Rectangle{Max: g.m.Size}.Inset(-1))
	var edges atomic.Int64
	var helper errgroup.Group
	helper.Go(func() error {
		g.scanAll(g.appendJumps, func(id int32, jumps []kernel.Jump) { g.nodes[id].jumps = jumps }, &edges)
		return nil
	})
	g.scanAll(g.appendLinks, func(id int32, links []kernel.Jump) { g.links[id] = links }, &edges)
	_ = helper.Wait() // It does not fail.
	if g.edges = int(edges.Load()); g.Overgrown() {
		return nil
	}
	return g
}

func bytesOf(nodes, edges int) int {
	const nodeBytes, edgeBytes = 160, 8 // a node's includes placing its landmarks
	return nodes*nodeBytes + edges*edgeBytes
}

// Overgrown reports whether changes have taken the graph past its limit.
func (g *Graph) Overgrown() bool { return bytesOf(len(g.nodes), g.edges) > g.most }

// classifyAll numbers the nodes half by half, so that those near each other are near in memory.
func (g *Graph) classifyAll(r image.Rectangle) {
	first, second := r, r
	switch {
	case r.Dx() > max(r.Dy(), 8):
		first.Max.X = r.Min.X + r.Dx()/2
		second.Min.X = first.Max.X
	case r.Dy() > 8:
		first.Max.Y = r.Min.Y + r.Dy()/2
		second.Min.Y = first.Max.Y
	default:
		for y := r.Min.Y; y < r.Max.Y; y++ {
			for x := r.Min.X; x < r.Max.X; x++ {
				if p := image.Pt(x, y); g.m.Moves[g.m.Cell(p)] != everyWay {
					g.classify(p)
				}
			}
		}
		return
	}
	g.classifyAll(first)
	g.classifyAll(second)
}

// scanAll scans the nodes into a few blocks, so that neighbours share cache lines.
// It gives up once the graph is too large.
func (g *Graph) scanAll(scan func([]kernel.Jump, int32) []kernel.Jump, keep func(int32, []kernel.Jump), edges *atomic.Int64) {
	const nodesPerBlock = 1024
	var scanned []kernel.Jump
	var ends [nodesPerBlock]int
	for first := 0; first < len(g.nodes); first += nodesPerBlock {
		part := ends[:min(nodesPerBlock, len(g.nodes)-first)]
		scanned = scanned[:0]
		for i := range part {
			scanned = scan(scanned, int32(first+i))
			if part[i] = len(scanned); bytesOf(len(g.nodes), int(edges.Load())+len(scanned)) > g.most {
				edges.Add(int64(len(scanned)))
				return
			}
		}
		edges.Add(int64(len(scanned)))
		block, start := slices.Clone(scanned), 0
		for i, end := range part {
			keep(int32(first+i), block[start:end:end])
			start = end
		}
	}
}

func (g *Graph) appendJumps(jumps []kernel.Jump, id int32) []kernel.Jump {
	if g.nodes[id].stale {
		return jumps
	}
	return g.scanJumps(jumps, g.nodes[id].point(), onward[g.nodes[id].corners][15])
}

func (g *Graph) appendLinks(links []kernel.Jump, id int32) []kernel.Jump {
	if g.nodes[id].corners == 0 {
		return links
	}
	return g.scanLinks(links, g.nodes[id].point())
}

// Nodes returns the most nodes that the graph has had.
func (g *Graph) Nodes() int { return len(g.nodes) }

// Links implements landmark.Graph.
func (g *Graph) Links(id int32) []kernel.Jump { return g.links[id] }

// Region implements landmark.Graph.
func (g *Graph) Region(id int32) int32 {
	if n := &g.nodes[id]; n.corners != 0 {
		return g.regions.Of[g.m.Cell(n.point())]
	}
	return 0
}

// block is a cell and its neighbours: all whose moves or corners depend on that cell.
var block = append([]image.Point{{}}, terrain.Steps[:]...)

// Change blocks the open cell p, or opens the blocked one, in both the map and its index.
func (g *Graph) Change(p image.Point, cost uint8) {
	// A scan that did not reach the block gives the same jumps as before.
	g.rejump = g.jumpersOverBlock(g.rejump[:0], p)
	g.relink = g.linkedOverBlock(g.relink[:0], p)
	cell := g.m.Cell(p)
	g.m.Set(cell, cost)
	g.regions.Changed(cell)
	for _, step := range block {
		if id := g.classify(p.Add(step)); id != none {
			g.rejump = append(g.rejump, id)
		}
	}
	g.relink = g.distinct(g.linkedOverBlock(g.relink, p))
	for _, id := range g.rejump {
		if !g.nodes[id].stale {
			g.outdate(id)
		}
	}
	g.refresh(refreshWork)
	for _, id := range g.relink {
		g.scanned = g.appendLinks(g.scanned[:0], id)
		g.edges += len(g.scanned) - len(g.links[id])
		g.links[id] = append(g.links[id][:0], g.scanned...)
	}
	g.Landmarks.Mend(g.relink)
}

func (g *Graph) outdate(id int32) {
	n := &g.nodes[id]
	g.edges -= len(n.jumps)
	n.jumps, n.stale, g.stale = n.jumps[:0], true, append(g.stale, id)
}

// refreshWork is what one change spends on stale nodes. It is enough except on wide open maps,
// where thousands of nodes can see one cell.
const refreshWork = 2048

// Settle spends about the given work on upkeep that changes have put off. It returns the work done,
// which is less than that given only if no more remains.
func (g *Graph) Settle(work int) int {
	done := g.refresh(work)
	return done + g.Landmarks.Settle(work-done)
}

func (g *Graph) refresh(work int) (done int) {
	for last := len(g.stale) - 1; last >= 0 && done < work; last-- {
		id := g.stale[last]
		n := &g.nodes[id]
		n.stale, g.stale = false, g.stale[:last]
		g.scanned = g.appendJumps(g.scanned[:0], id)
		n.jumps = append(n.jumps[:0], g.scanned...)
		done, g.edges = done+2+len(g.scanned), g.edges+len(g.scanned)
	}
	return done
}

// distinct drops repeats, in place.
func (g *Graph) distinct(ids []int32) []int32 {
	kept := ids[:0]
	for _, id := range ids {
		if n := &g.nodes[id]; !n.listed {
			n.listed, kept = true, append(kept, id)
		}
	}
	for _, id := range kept {
		g.nodes[id].listed = false
	}
	return kept
}

// classify brings p's node and its bits on the boards into line with the map. It returns the node.
func (g *Graph) classify(p image.Point) int32 {
	cell := g.m.Cell(p)
	id, tips, wall := g.nodeAt[cell], g.m.Corners(cell), g.m.Cost[cell] == 0
	corners := tips>>1&1 | tips>>2&2 | tips>>3&4 | tips>>4&8
	if id == none && corners != 0 {
		id = g.newNode(p)
	}
	if id != none {
		if g.nodes[id].corners = corners; corners == 0 {
			g.free, id = append(g.free, id), none
		}
	}
	g.corners[cell], g.nodeAt[cell] = corners, id
	for i := range g.turns {
		g.turns[i].set(p, wall || onward[corners][1<<i] != 0)
		g.straightNodes[i].set(p, wall || corners != 0)
		g.diagonalNodes[i].set(p, wall || corners != 0)
		g.diagonalWalls[i].set(p, g.m.Moves[cell]>>(2*i+1)&1 == 0)
	}
	return id
}

func (g *Graph) newNode(p image.Point) int32 {
	id := int32(len(g.nodes))
	if n := len(g.free) - 1; n >= 0 {
		id, g.free = g.free[n], g.free[:n]
	} else {
		g.nodes, g.links = append(g.nodes, node{}), append(g.links, nil)
	}
	g.nodes[id].x, g.nodes[id].y = int16(p.X), int16(p.Y)
	g.Landmarks.Add(id, p)
	return id
}
