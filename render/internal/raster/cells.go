// Painting paths, whose coverage is first gathered in a tile's cells.

package raster

import (
	"slices"
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/stage/geom"
)

// runCells paints a region through the cells from the given one on.
func (t *tile) runCells(p *prim, r rect, first int) {
	t.source.First, t.source.Stride = unsafe.Pointer(&t.cells[first]), kernel.Stride
	t.run(p.op, p, r)
}

// paintStroke takes the greatest coverage of any segment, so that a translucent stroke does not darken at its joints.
func (t *tile) paintStroke(b *batch, p *prim, r rect) {
	var room [16]rect
	var whole rect
	parts, area := room[:0], 0
	first, pieces := b.pieces(p, r.x0)
	for _, piece := range pieces {
		s := &b.segments[first+int(piece)]
		part := s.bounds.intersect(r)
		if part.empty() || !part.small() && s.classify(part) == outside {
			continue
		}
		cells := (*uint32)(unsafe.Pointer(&t.cells[t.offset(part)]))
		kernel.Trace(cells, 4*kernel.Stride, part.width(), part.height(), float32(part.x0)+0.5-s.X, float32(part.y0)+0.5-s.Y, &s.Shape, &t.source)
		if whole, area = whole.union(part), area+(part.width()+kernel.Overrun/2)*part.height(); len(parts) < cap(parts) {
			parts = append(parts, part)
		}
	}
	// Painting zeroes a cell, so parts may overlap.
	if len(parts) == cap(parts) || area > whole.width()*whole.height() {
		parts = append(parts[:0], whole)
	}
	for _, part := range parts {
		t.runCells(p, part, t.offset(part))
	}
}

// paintOutline paints a glyph straight from its points in ems. The prim's axis is as long as an em.
func (t *tile) paintOutline(p *prim, r rect, outline []geom.Vec) {
	kernel.Polygon(&t.cells[0], r.width(), r.height(), outline, p.X-float32(r.x0), p.Y-float32(r.y0), p.Cos, p.Sin, &t.edges)
	t.runCells(p, r, 0)
}

func (t *tile) paintPolygon(b *batch, p *prim, r rect) {
	first, pieces := b.pieces(p, r.x0)
	points := b.points[first:]
	if !p.bounds.small() {
		switch classifyPolygon(points, pieces, r) {
		case outside:
			return
		case inside:
			t.fill(p, r)
			return
		}
	}
	for some := range slices.Chunk(pieces, kernel.MaxEdges) {
		kernel.Edges(&t.cells[0], r.width(), r.height(), &points[0].X, &some[0], len(some), -float32(r.x0), -float32(r.y0), 1, 0, &t.edges)
	}
	t.runCells(p, r, 0)
}

// classifyPolygon finds the regions that no side's bounds enter, in which all pixels have one winding number.
func classifyPolygon(points []geom.Vec, pieces []int32, r rect) overlap {
	winding, x0, y0, x1, y1 := 0, float32(r.x0), float32(r.y0), float32(r.x1), float32(r.y1)
	for _, piece := range pieces {
		switch a, b := points[piece], points[piece+1]; {
		case a.Y >= y1 && b.Y >= y1, a.X <= x0 && b.X <= x0, a.X >= x1 && b.X >= x1:
		case a.Y > y0 || b.Y > y0:
			return astride
		case a.X <= x0:
			winding++
		case b.X <= x0:
			winding--
		}
	}
	if winding != 0 {
		return inside
	}
	return outside
}
