// Tiles whose floor is plain copies have a pass of their own. It puts the floors straight into
// the picture, in long rows, and then paints what stands on them there too.
//
// Kernels write back pixels to the right of their region, so in this pass a thread has whole rows of tiles.

package raster

import (
	"slices"
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/stage"
)

const (
	floorPanels   = 512 // about how many sprites are copied together
	mostFurnished = 10  // tiles that wait to be painted in place; they fit in a core's own cache
)

// stretch is tiles side by side. A prim that is part of the floor in one of them is so in all that it touches.
type stretch struct {
	area      rect
	floors    []queued // each once
	last      []queued // the floor of the last tile
	furnished []furnished
}

// furnished is a tile that has more prims than those of its floor.
type furnished struct{ tile, floor int }

// paintFloors paints the tiles that can be painted in place, and marks them as done.
func (f *Frame) paintFloors(c stage.Chunk) {
	t := f.borrowTile()
	s := &t.stretch
	for i := c.Lo; i < c.Hi; i++ {
		if t.area = f.tileAt(i); t.area.x0 == 0 || len(s.furnished) == mostFurnished {
			f.endStretch(t)
		}
		prims := f.inPlacePrims(t, i)
		floor := prims[:t.floorOfCopies(prims)]
		if f.done[i] = len(floor) > 0; !f.done[i] || !s.leadsTo(floor) {
			f.endStretch(t)
		}
		if !f.done[i] {
			continue
		}
		if s.add(f.tileAt(i), floor); len(prims) > len(floor) {
			s.furnished = append(s.furnished, furnished{i, len(floor)})
		}
	}
	f.endStretch(t)
	t.copier.flush()
	f.returnTile(t)
}

// inPlacePrims returns a tile's prims if they are few, the first copies, and all can be painted in place.
func (f *Frame) inPlacePrims(t *tile, tile int) []queued {
	queue := t.queue[:0]
	for _, b := range f.batches {
		for _, i := range b.binned(tile) {
			p := &b.prims[i]
			part := p.bounds.intersect(t.area)
			if len(queue) == 0 && !p.copies() || len(queue) == cap(queue) || !p.blits() && !f.inStrips(part) {
				return nil
			}
			queue = append(queue, queued{b, p, part})
		}
	}
	return queue
}

// floorOfCopies is floor, or 0 unless all of it copies.
func (t *tile) floorOfCopies(prims []queued) int {
	last := t.stretch.last
	reaches := func(a, b queued) bool { return a.prim == b.prim && a.prim.bounds.x1 >= t.area.x1 }
	if len(last) > 0 && len(last) <= len(prims) && slices.EqualFunc(last, prims[:len(last)], reaches) {
		return len(last)
	}
	count := t.floor(prims)
	if slices.ContainsFunc(prims[:count], func(q queued) bool { return !q.prim.copies() }) {
		return 0
	}
	return count
}

// leadsTo reports whether the same prims cross from the last tile's floor as cross into the next one's.
func (s *stretch) leadsTo(floor []queued) bool {
	edge, last := s.area.x1, s.last
	crosses := func(q queued) bool { return q.prim.bounds.x0 < edge && edge < q.prim.bounds.x1 }
	for _, q := range floor {
		if crosses(q) {
			i := slices.IndexFunc(last, crosses)
			if i < 0 || last[i].prim != q.prim {
				return false
			}
			last = last[i+1:]
		}
	}
	return !slices.ContainsFunc(last, crosses)
}

func (s *stretch) add(area rect, floor []queued) {
	for _, q := range floor {
		if s.area.empty() || q.prim.bounds.x0 >= area.x0 {
			s.floors = append(s.floors, q)
		}
	}
	s.area, s.last = s.area.union(area), append(s.last[:0], floor...)
}

func (f *Frame) endStretch(t *tile) {
	s, area := &t.stretch, t.area
	t.copier.dst, t.copier.stride = (*uint32)(unsafe.Pointer(&f.target.Pix[0])), f.target.Stride
	for _, q := range s.floors {
		part := q.prim.bounds.intersect(s.area)
		t.copier.add(q.batch.rows[q.prim.ref], q.prim, part, int(part.x0), int(part.y0))
	}
	if len(s.furnished) > 0 {
		t.copier.flush()
	}
	for _, next := range s.furnished {
		f.furnish(t, next)
	}
	*s, t.area = stretch{floors: s.floors[:0], last: s.last[:0], furnished: s.furnished[:0]}, area
}

// furnish paints what stands on a floor, while that is still in the cache.
func (f *Frame) furnish(t *tile, which furnished) {
	t.area, t.plain = f.tileAt(which.tile), false
	t.first, t.stride = unsafe.Pointer(&f.target.Pix[f.target.Stride*int(t.area.y0)+4*int(t.area.x0)]), f.target.Stride
	skip := which.floor
	for _, b := range f.batches {
		prims := b.binned(which.tile)
		for _, i := range prims[min(skip, len(prims)):] {
			p := &b.prims[i]
			if part := p.bounds.intersect(t.area); p.copies() || f.inStrips(part) {
				t.paint(b, p, part)
			} else {
				t.loadSprite(b, p, part)
				kernel.BlitRows(t.pixel(part), t.stride, part.width(), part.height(), 0, 0, nil, &t.source)
			}
		}
		skip = max(skip-len(prims), 0)
	}
}

// blits reports whether p puts plain texels over what is there, one to a pixel.
func (p *prim) blits() bool { return p.op == kernel.Blit && p.blend == 0 }

// inStrips reports whether kernels that walk in strips can paint r in place. They overrun their region, and
// they are slow if rows are a multiple of 2 KB apart, which makes each load wait for an earlier store.
func (f *Frame) inStrips(r rect) bool {
	return r.x1+kernel.Overrun <= f.screen.x1 && r.y1 < f.screen.y1 && f.target.Stride%2048 != 0
}
