package raster

import (
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
)

// tile is one thread's canvas.
type tile struct {
	pixels  [tileHeight * kernel.Stride]uint32
	cells   [(tileHeight + kernel.SpareRows) * kernel.Stride]float32 // a path's coverage; all zero between prims
	edges   kernel.EdgeScratch
	source  kernel.Source
	copier  copier
	stretch stretch
	flips   [tileHeight + 1]columns // all zero, but while floor runs
	area    rect
	first   unsafe.Pointer // where the first pixel of area is painted: in pixels, or in the picture itself
	stride  int            // in bytes
	queue   [128]queued
	queued  int
	begun   bool // some of the tile's prims have left the queue

	// While plain, every pixel is pixels[0], and only that one is kept. So a
	// shape that covers the whole tile costs one pixel.
	plain bool
}

func (t *tile) begin(area rect, background uint32) {
	t.area, t.plain, t.begun, t.pixels[0] = area, true, false, background
	t.first, t.stride = unsafe.Pointer(&t.pixels[0]), 4*kernel.Stride
}

// inPlace reports whether the tile is painted in the picture itself.
func (t *tile) inPlace() bool { return t.first != unsafe.Pointer(&t.pixels[0]) }

// pixel returns a region's first.
func (t *tile) pixel(r rect) *uint32 {
	return (*uint32)(unsafe.Add(t.first, int(r.y0-t.area.y0)*t.stride+4*int(r.x0-t.area.x0)))
}

// offset returns the index of a region's first cell.
func (t *tile) offset(r rect) int { return int(r.y0-t.area.y0)*kernel.Stride + int(r.x0-t.area.x0) }

// copyTo writes the tile to an image whose rows are stride bytes apart.
func (t *tile) copyTo(pixels []byte, stride int) {
	dst := (*uint32)(unsafe.Pointer(&pixels[:(t.area.height()-1)*stride+4*t.area.width()][0]))
	if t.plain {
		kernel.Set(dst, stride, t.area.width(), t.area.height(), t.pixels[0])
		return
	}
	kernel.Copy(dst, stride, &t.pixels[0], 4*kernel.Stride, t.area.width(), t.area.height())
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
func (t *tile) run(op kernel.Op, p *prim, r rect) {
	t.spread()
	kernel.Paint[op][p.blend](t.pixel(r), t.stride, r.width(), r.height(), float32(r.x0)+0.5-p.X, float32(r.y0)+0.5-p.Y, &p.Shape, &t.source)
}

// fill paints a region that lies wholly inside p.
func (t *tile) fill(p *prim, r rect) {
	switch {
	case r == t.area && (t.plain || p.opaque() && !t.inPlace()):
		t.plain = true
		kernel.Paint[kernel.Fill][p.blend](&t.pixels[0], t.stride, 1, 1, 0, 0, &p.Shape, nil)
	case p.opaque() && !t.plain:
		kernel.Set(t.pixel(r), t.stride, r.width(), r.height(), p.Color)
	default:
		t.run(kernel.Fill, p, r)
	}
}

// queued is a prim that waits to be painted.
type queued struct {
	batch *batch
	prim  *prim
	part  rect // of the tile
}

func (t *tile) enqueue(b *batch, p *prim) {
	t.queue[t.queued] = queued{batch: b, prim: p}
	if t.queued++; t.queued == len(t.queue) {
		t.drain(t.gather())
	}
}

// gather empties the queue. It reads every prim before any is painted: other
// cores wrote most of them, and this way the cache misses overlap.
func (t *tile) gather() []queued {
	queue := t.queue[:t.queued]
	for i := range queue {
		queue[i].part = queue[i].prim.bounds.intersect(t.area)
	}
	t.queued = 0
	return queue
}

func (t *tile) drain(queue []queued) {
	if !t.begun && t.floor(queue) > 0 {
		t.plain = false // the background cannot be seen, so it need not be spread
	}
	t.begun = true
	for i := range queue {
		q := &queue[i]
		t.paint(q.batch, q.prim, q.part)
	}
}

// paint paints the part r of p.
func (t *tile) paint(b *batch, p *prim, r rect) {
	switch p.extra {
	case noExtra:
		overlap := astride
		if !p.bounds.small() {
			overlap = p.classify(r)
		}
		switch overlap {
		case astride:
			t.run(p.op, p, p.narrow(r))
		case inside:
			t.fill(p, r)
		}
	case glyphExtra:
		t.paintStamps(b, p, r)
	case turnedExtra, uprightExtra, floorExtra:
		t.paintSprite(b, p, r)
	case outlineExtra:
		t.paintOutline(p, r, b.outlines[p.ref])
	case polygonExtra:
		t.paintPolygon(b, p, r)
	case strokeExtra:
		t.paintStroke(b, p, r)
	}
}
