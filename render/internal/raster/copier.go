package raster

import (
	"slices"
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
)

// copier copies opaque sprites that do not overlap. It piles them up, and then copies a row of each
// at a time: memory takes long rows best, and each row of an atlas is found in the nearest cache.
type copier struct {
	dst     *uint32
	stride  int // in bytes
	piles   [8]pile
	slivers []sliver
}

// sliver is narrower than a panel. It waits until the panels beside it have brought its rows into the cache.
type sliver struct {
	kind
	kernel.Panel
}

// pile is panels of one kind that wait to be copied.
type pile struct {
	kind
	panels []kernel.Panel
}

type kind struct{ width, height, stride int }

// add copies, now or by the next flush, a part of a prim that copies. The part goes to (x, y).
func (c *copier) add(pictures []*texture.Picture, p *prim, part rect, x, y int) {
	column, row, offset := int(p.HoleAtU)+int(part.x0-p.bounds.x0), int(p.HoleAtV)+int(part.y0-p.bounds.y0), y*c.stride+4*x
	if !p.stacked {
		c.addRow(pictures, column, row, part.width(), part.height(), offset)
		return
	}
	side := int(pictures[0].Form.Height)
	for left, i, skip := part.height(), row/side, row%side; left > 0; i, skip = i+1, 0 {
		height := min(side-skip, left)
		c.addRow(pictures[i:i+1], column, skip, part.width(), height, offset)
		left, offset = left-height, offset+height*c.stride
	}
}

// addRow copies a rectangle of pictures that stand side by side.
func (c *copier) addRow(pictures []*texture.Picture, column, row, left, height, offset int) {
	form := pictures[0].Form
	side, k := int(form.Width), kind{height: height, stride: 4 * int(form.Stride)}
	down, i, skip := k.stride*row, 0, column
	if column >= side {
		i, skip = column/side, column%side
	}
	var into *pile
	for ; left > 0; i, skip = i+1, 0 {
		if skip == 0 && left >= 2*side && (side == kernel.Narrow || side%kernel.Wide == 0) {
			whole := left / side
			k.width = min(side, kernel.Wide)
			into = c.pileFor(k)
			into.addWhole(pictures[i:i+whole], side, down, offset)
			i, left, offset = i+whole-1, left-whole*side, offset+4*whole*side
			continue
		}
		first, width := unsafe.Add(pictures[i].First, down+4*skip), min(side-skip, left)
		if k.width = min(width&^(kernel.Narrow-1), kernel.Wide); k.width == 0 {
			c.slivers = append(c.slivers, sliver{kind{width, k.height, k.stride}, kernel.Panel{First: first, Offset: int32(offset)}})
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

// addWhole adds pictures that stand side by side, and that panels divide evenly.
func (p *pile) addWhole(pictures []*texture.Picture, side, down, offset int) {
	at, step := len(p.panels), 4*p.width
	panels := slices.Grow(p.panels, len(pictures)*side/p.width)[:at+len(pictures)*side/p.width]
	for _, picture := range pictures {
		for start := 0; start < 4*side; start, at, offset = start+step, at+1, offset+step {
			panels[at] = kernel.Panel{First: unsafe.Add(picture.First, down+start), Offset: int32(offset)}
		}
	}
	p.panels = panels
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
	for _, width := range [...]int{kernel.Wide, kernel.Narrow} {
		copyPanels := kernel.CopyNarrow
		if width == kernel.Wide {
			copyPanels = kernel.CopyWide
		}
		for i := range c.piles {
			if p := &c.piles[i]; p.width == width && len(p.panels) > 0 {
				copyPanels(c.dst, c.stride, &p.panels[0], len(p.panels), p.stride, p.height)
				clear(p.panels) // or they would keep their textures alive
				p.panels = p.panels[:0]
			}
		}
	}
	for _, s := range c.slivers {
		kernel.Copy((*uint32)(unsafe.Add(unsafe.Pointer(c.dst), s.Offset)), c.stride, (*uint32)(s.First), s.stride, s.width, s.height)
	}
	clear(c.slivers)
	c.slivers = c.slivers[:0]
}
