package raster

import (
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
)

// copier copies opaque sprites that do not overlap. It piles them up, and then copies a row of each
// at a time: memory takes long rows best, and each row of an atlas is found in the nearest cache.
type copier struct {
	dst    *uint32
	stride int // in bytes
	piles  [8]pile
}

// pile is panels of one kind that wait to be copied.
type pile struct {
	kind
	panels []kernel.Panel
}

type kind struct{ width, height, stride int }

// add copies, now or by the next flush, a part of a prim that shows a row of pictures. The part goes to (x, y).
func (c *copier) add(pictures []*texture.Picture, p *prim, part rect, x, y int) {
	form, column := pictures[0].Form, int(p.HoleAtU)+int(part.x0-p.bounds.x0)
	side, k := int(form.Width), kind{height: part.height(), stride: 4 * int(form.Stride)}
	down, offset := k.stride*(int(p.HoleAtV)+int(part.y0-p.bounds.y0)), y*c.stride+4*x
	var into *pile
	for left, i, skip := part.width(), column/side, column%side; left > 0; i, skip = i+1, 0 {
		first, width := unsafe.Add(pictures[i].First, down+4*skip), min(side-skip, left)
		if k.width = min(width&^(kernel.Narrow-1), kernel.Wide); k.width == 0 {
			kernel.Copy((*uint32)(unsafe.Add(unsafe.Pointer(c.dst), offset)), c.stride, (*uint32)(first), k.stride, width, k.height)
		} else {
			if into == nil || into.width != k.width {
				into = c.pileFor(k)
			}
			for at := 0; at < width; at += k.width {
				start := 4 * min(at, width-k.width) // the last overlaps the one before
				into.panels = append(into.panels, kernel.Panel{First: unsafe.Add(first, start), Offset: int32(offset + start)})
			}
		}
		left, offset = left-width, offset+4*width
	}
}

func (c *copier) pileFor(k kind) *pile {
	for i := range c.piles {
		if p := &c.piles[i]; len(p.panels) == 0 || p.kind == k {
			p.kind = k
			return p
		}
	}
	c.flush()
	return c.pileFor(k)
}

func (c *copier) flush() {
	for i := 0; i < len(c.piles) && len(c.piles[i].panels) > 0; i++ {
		p, copyPanels := &c.piles[i], kernel.CopyNarrow
		if p.width == kernel.Wide {
			copyPanels = kernel.CopyWide
		}
		copyPanels(c.dst, c.stride, &p.panels[0], len(p.panels), p.stride, p.height)
		clear(p.panels) // or they would keep their textures alive
		p.panels = p.panels[:0]
	}
}
