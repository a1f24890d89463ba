package jump

import (
	"image"

	"github.com/framerail/framerail/ai/internal/landmark"
	"github.com/framerail/framerail/ai/internal/region"
	"github.com/framerail/framerail/ai/internal/terrain"
)

// History is what changes have made of a graph. The landmarks' marks say where each node is.
type History struct {
	Free, Stale []int32
	Landmarks   *landmark.History
}

// History returns what Resume needs.
func (g *Graph) History() *History { return &History{g.free, g.stale, &g.Landmarks.History} }

// Resume is New for a graph with a history. It returns nil if that does not fit the map.
func Resume(m *terrain.Map, regions *region.Labels, most int, h *History) *Graph {
	if h.Landmarks == nil {
		return nil
	}
	marks := h.Landmarks.Marks
	if len(marks)-len(h.Free) != countNodes(m) || bytesOf(len(marks), 0) > most {
		return nil
	}
	g := blank(m, regions, len(marks), most)
	g.nodes, g.links, g.free = g.nodes[:len(marks)], g.links[:len(marks)], h.Free
	free := make([]bool, len(marks))
	for _, id := range h.Free {
		if uint(id) >= uint(len(free)) || free[id] {
			return nil
		}
		free[id] = true
	}
	for id, mark := range marks {
		p := image.Pt(int(mark.X), int(mark.Y))
		if !m.Contains(p) || !free[id] && (m.Corners(m.Cell(p)) == 0 || g.nodeAt[m.Cell(p)] != none) {
			return nil
		}
		if g.nodes[id].x, g.nodes[id].y = mark.X, mark.Y; !free[id] {
			g.nodeAt[m.Cell(p)] = int32(id)
		}
		g.Landmarks.Add(int32(id), p)
	}
	for _, id := range h.Stale {
		if uint(id) >= uint(len(free)) || g.nodes[id].stale {
			return nil
		}
		g.outdate(id)
	}
	if !g.Landmarks.Resume(h.Landmarks) {
		return nil
	}
	return g.build()
}
