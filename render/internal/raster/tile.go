package raster

import (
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

// spread gives every pixel of a plain tile its colour.
func (t *tile) spread() {
	if t.plain {
		t.setAll()
	}
}

// setAll is apart from spread, so that spread is inlined.
func (t *tile) setAll() {
	t.plain = false
	kernel.Set(&t.pixels[0], 4*kernel.Stride, t.area.width(), t.area.height(), t.pixels[0])
}

// run paints a region with one of p's kernels.
func (t *tile) run(op kernel.Op, p *prim, r rect, source *kernel.Source) {
	t.spread()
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
		t.paintStamps(b, p, r)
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
