package raster

import (
	"math"
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
)

// tile is one thread's canvas.
type tile struct {
	pixels [tileHeight * kernel.Stride]uint32
	cells  [tileHeight * kernel.Stride]float32 // a path's coverage; all zero between prims
	source kernel.Source
	area   rect
	queue  [128]queued
	queued int

	// While plain, every pixel is pixels[0], and only that one is kept. So a
	// shape that covers the whole tile costs one pixel.
	plain bool
}

func (t *tile) begin(area rect, background uint32) {
	t.area, t.plain, t.pixels[0] = area, true, background
}

// offset returns the index of a region's first pixel or cell.
func (t *tile) offset(r rect) int { return int(r.y0-t.area.y0)*kernel.Stride + int(r.x0-t.area.x0) }

// copyTo writes the tile to an image whose rows are stride bytes apart.
func (t *tile) copyTo(dst []byte, stride int) {
	width, height := t.area.width(), t.area.height()
	dst = dst[:(height-1)*stride+4*width]
	if t.plain {
		kernel.Set((*uint32)(unsafe.Pointer(&dst[0])), stride, width, height, t.pixels[0])
		return
	}
	pixels := unsafe.Slice((*byte)(unsafe.Pointer(&t.pixels)), 4*len(t.pixels))
	for y := range height {
		copy(dst[y*stride:], pixels[4*y*kernel.Stride:][:4*width])
	}
}

// run paints a region with one of p's kernels.
func (t *tile) run(op kernel.Op, p *prim, r rect, source *kernel.Source) {
	if t.plain {
		t.plain = false
		kernel.Set(&t.pixels[0], 4*kernel.Stride, t.area.width(), t.area.height(), t.pixels[0])
	}
	kernel.Paint[op][p.blend](&t.pixels[t.offset(r)], r.width(), r.height(), float32(r.x0)+0.5-p.X, float32(r.y0)+0.5-p.Y, &p.Shape, source)
}

// fill paints a region that lies wholly inside p.
func (t *tile) fill(p *prim, r rect) {
	opaque := p.Gain == 256 && p.blend == 0
	switch {
	case r == t.area && (t.plain || opaque):
		t.plain = true
		kernel.Paint[kernel.Fill][p.blend](&t.pixels[0], 1, 1, 0, 0, &p.Shape, nil)
	case opaque && !t.plain:
		kernel.Set(&t.pixels[t.offset(r)], 4*kernel.Stride, r.width(), r.height(), p.Color)
	default:
		t.run(kernel.Fill, p, r, nil)
	}
}

// queued is a prim that waits to be painted.
type queued struct {
	batch  *batch
	prim   *prim
	bounds rect
}

func (t *tile) enqueue(b *batch, p *prim) {
	t.queue[t.queued] = queued{batch: b, prim: p}
	if t.queued++; t.queued == len(t.queue) {
		t.drain()
	}
}

// drain reads every queued prim before it paints any. Other cores wrote most of
// them, and this way the cache misses overlap.
func (t *tile) drain() {
	queue := t.queue[:t.queued]
	for i := range queue {
		queue[i].bounds = queue[i].prim.bounds
	}
	for _, q := range queue {
		t.paint(q.batch, q.prim, q.bounds.intersect(t.area))
	}
	t.queued = 0
}

// paint paints the part r of p.
func (t *tile) paint(b *batch, p *prim, r rect) {
	switch p.extra {
	case noExtra:
		if p.bounds.small() {
			t.run(p.op, p, r, nil)
		} else {
			t.paintLarge(p, r)
		}
	case glyphExtra:
		m := b.masks[p.ref]
		width := m.Bounds.Dx()
		t.source.First, t.source.Stride = unsafe.Pointer(&m.Cover[(int(r.y0)-int(p.Y))*width+int(r.x0)-int(p.X)]), int32(width)
		t.run(kernel.Mask, p, r, &t.source)
	case spriteExtra:
		t.paintSprite(p, r, &b.sprites[p.ref].Source)
	case polygonExtra:
		t.paintPolygon(b, p, r)
	case strokeExtra:
		t.paintStroke(b, p, r)
	}
}

func (t *tile) paintLarge(p *prim, r rect) {
	p.cut(r, func(part rect, solid bool) {
		if solid {
			t.fill(p, part)
		} else {
			t.run(p.op, p, part, nil)
		}
	})
}

func (t *tile) paintSprite(p *prim, r rect, source *kernel.Source) {
	switch {
	case p.op == kernel.Blit || p.op == kernel.BlitTinted:
		column, row := p.firstTexel(source, p.bounds.x0, p.bounds.y0)
		texel := (int(row)+int(r.y0-p.bounds.y0))*int(source.Stride) + int(column) + int(r.x0-p.bounds.x0)
		t.source.First, t.source.Stride = unsafe.Add(source.First, 4*texel), source.Stride
		t.run(p.op, p, r, &t.source)
	case p.bounds.small():
		t.run(p.op, p, r, source)
	default:
		p.cut(r, func(part rect, _ bool) { t.run(p.op, p, part, source) })
	}
}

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
	for _, piece := range pieces {
		t.addEdge(&edges[piece], r)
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
	const strip = kernel.Overrun // narrow, so that a slanting edge visits few cells that it does not cross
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
