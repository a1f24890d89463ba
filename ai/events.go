package ai

import "image"

// PathRequest asks a Planner for a path.
type PathRequest struct {
	ID       int // yours, such as an agent's number; it comes back in the result
	From, To image.Point
	Smooth   bool // pass the path through Grid.Smooth
}

// PartPoints is the most points that one PathResult holds.
const PartPoints = 32

// PathResult answers a PathRequest. It holds its points by value, so it can be kept, copied and
// recorded freely. A path with more than PartPoints comes as several results in a row, all in one
// batch; pass each to Into.
type PathResult struct {
	PathRequest
	Found   bool
	Refused bool // too many requests were waiting; ask again later
	More    bool // the next event continues this path

	Length, Cost float64 // of the whole path

	Offset, Count int32 // the part's place in the path, and how many points it has
	Points        [PartPoints]struct{ X, Y int16 }
}

// Into adds the result's points to a path, first emptying the path if this is the first part. It
// reuses the path's memory, and reports whether the answer is now complete.
func (r *PathResult) Into(path *Path) (complete bool) {
	if r.Offset == 0 {
		*path = Path{Points: path.Points[:0], Length: r.Length, Cost: r.Cost}
	}
	for _, p := range r.Points[:min(uint32(r.Count), PartPoints)] {
		path.Points = append(path.Points, image.Pt(int(p.X), int(p.Y)))
	}
	return !r.More
}

func appendResults(results []PathResult, request PathRequest, path Path) []PathResult {
	for offset := 0; ; offset += PartPoints {
		part := path.Points[offset:min(offset+PartPoints, len(path.Points))]
		r := PathResult{
			PathRequest: request, Found: len(part) > 0, More: offset+len(part) < len(path.Points),
			Length: path.Length, Cost: path.Cost, Offset: int32(offset), Count: int32(len(part)),
		}
		for i, p := range part {
			r.Points[i].X, r.Points[i].Y = int16(p.X), int16(p.Y)
		}
		if results = append(results, r); !r.More {
			return results
		}
	}
}

// PathBacklog is emitted by each tick of a Planner that leaves requests waiting.
type PathBacklog struct{ Waiting int }

// SetCell changes a cell of a Planner's grid, before any search of the same tick.
type SetCell struct {
	Cell image.Point
	Cost Cost
}

// Terrain is a snapshot of a grid's cells. A Planner that sees one makes its grid match.
type Terrain struct {
	Size  image.Point
	Costs []uint8 // row by row
}

// Snapshot copies the grid's cells into t, reusing its memory.
func (g *Grid) Snapshot(t *Terrain) {
	t.Size, t.Costs = g.m.Size, t.Costs[:0]
	for y := range g.m.Size.Y {
		t.Costs = append(t.Costs, g.m.Row(y)...)
	}
}
