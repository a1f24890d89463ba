// Painting paths, whose coverage is first gathered in a tile's cells.

package raster

import (
	"math"
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
)

// strip is the most columns of an edge to add at once: few, so that a slanting edge visits few cells that it does not cross.
const strip = kernel.Overrun

// runCells paints a region through its cells.
func (t *tile) runCells(p *prim, r rect) {
	t.source.First, t.source.Stride = unsafe.Pointer(&t.cells[t.offset(r)]), kernel.Stride
	t.run(p.op, p, r, &t.source)
}

// paintStroke takes the greatest coverage of any segment, so that a translucent stroke does not darken at its joints.
func (t *tile) paintStroke(b *batch, p *prim, r rect) {
	var traced rect
	first, pieces := b.pieces(p, r.x0)
	for _, piece := range pieces {
		s := &b.segments[first+int(piece)]
		if part := s.bounds.intersect(r); !part.empty() {
			s.cut(part, func(part rect, _ bool) {
				traced = traced.union(part)
				cells := (*uint32)(unsafe.Pointer(&t.cells[t.offset(part)]))
				kernel.Trace(cells, part.width(), part.height(), float32(part.x0)+0.5-s.X, float32(part.y0)+0.5-s.Y, &s.Shape, nil)
			})
		}
	}
	if !traced.empty() {
		t.runCells(p, traced)
		kernel.Set((*uint32)(unsafe.Pointer(&t.cells[t.offset(traced)])), 4*kernel.Stride, traced.width(), traced.height(), 0)
	}
}

func (t *tile) paintPolygon(b *batch, p *prim, r rect) {
	first, pieces := b.pieces(p, r.x0)
	edges := b.edges[first:]
	if !p.bounds.small() {
		switch classifyPolygon(edges, pieces, r) {
		case outside:
			return
		case inside:
			t.fill(p, r)
			return
		}
	}
	left, top, right, bottom := float32(r.x0), float64(r.y0), float32(r.x1), float64(r.y1)
	for _, piece := range pieces {
		e := &edges[piece]
		if e.left < left || e.right > right || e.heights.lo < top || e.heights.hi >= bottom || e.right-e.left >= strip {
			t.addEdge(e, r)
			continue
		}
		// A short edge that lies wholly in r, as most do, needs no cutting.
		column, row := int(e.left), int(e.heights.lo)
		cells := &t.cells[(row-int(t.area.y0))*kernel.Stride+column-int(t.area.x0)]
		width, height := min(int(e.right)+1, int(r.x1))-column, min(int(e.heights.hi+2.01), int(r.y1))-row
		kernel.Edge(cells, width, height, e.left-float32(column), e.right-float32(column), float32(e.y-float64(row)), float32(e.slope), e.sign)
	}
	t.runCells(p, r)
}

// classifyPolygon finds the regions that no edge enters, in which all pixels have one winding number.
func classifyPolygon(edges []edge, pieces []int32, r rect) overlap {
	var winding float32
	x0, x1 := float32(r.x0), float32(r.x1)
	for _, piece := range pieces {
		e := &edges[piece]
		if e.right <= x0 || e.left >= x1 {
			continue
		}
		y := e.heights
		if e.slope != 0 {
			y = e.across(greater(e.left, x0), lesser(e.right, x1))
		}
		switch {
		case y.lo >= float64(r.y1):
		case y.hi > float64(r.y0):
			return astride
		case e.left <= x0:
			winding += e.sign
		}
	}
	if winding != 0 {
		return inside
	}
	return outside
}

// addEdge adds the part of e that lies in or above r to the cells of r.
func (t *tile) addEdge(e *edge, r rect) {
	end := lesser(e.right, float32(r.x1))
	for left := greater(e.left, float32(r.x0)); left < end; {
		column := int16(left)
		right := lesser(end, float32(column+strip))
		y := e.across(left, right)
		if y.lo < float64(r.y1) {
			top := int16(greater(y.lo, float64(r.y0)))
			// The change in coverage ends in the row after the edge's last.
			bottom := int16(clamp(y.hi+2.01, float64(top+1), float64(r.y1)))
			start, slope := float32(e.at(left)-float64(top)), float32(e.slope)
			if y.hi <= float64(r.y0) {
				start, slope = -1, 0
			}
			width := int(math.Ceil(float64(right))) - int(column)
			kernel.Edge(&t.cells[t.offset(rect{x0: column, y0: top})], width, int(bottom-top), left-float32(column), right-float32(column), start, slope, e.sign)
		}
		left = right
	}
}
