package raster

import (
	"math"
	"unsafe"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/render/internal/kernel"
)

// stamp is a glyph's mask at its place. Those of one line that start in one
// column of tiles share a prim, which saves most of the sorting into tiles.
type stamp struct {
	mask   *glyph.Mask
	bounds rect // not clipped
}

// text draws small, level glyphs from cached masks, and all others as polygons.
func (b *batch) text(c *command.Command, glyphs []glyph.Placed) {
	size, axis := float64(c.C.X)*b.view.zoom, b.view.direction(widen(c.B).unit())
	ems := Projection{to: b.view.point(widen(c.A)), turn: axis, zoom: size, flip: 1}
	if len(glyphs) == 0 || !ems.usable() {
		return
	}
	if size > glyph.MaxMaskSize || axis.x <= 0 || math.Abs(axis.y) >= 1e-6 {
		for _, g := range glyphs {
			b.outline(g, &ems)
		}
		return
	}
	for len(glyphs) > 0 {
		if !glyphs[0].Maskable {
			level := ems
			level.to.y += ems.baseline(glyphs[0].At.Y) - ems.point(widen(glyphs[0].At)).y
			b.outline(glyphs[0], &level)
			glyphs = glyphs[1:]
			continue
		}
		glyphs = b.stampSome(glyphs, &ems)
	}
}

// baseline puts a level line of text on a whole pixel, to keep it sharp.
func (p *Projection) baseline(y float32) float64 {
	return math.Floor(float64(float64(y)*p.zoom) + p.to.y + 0.5)
}

// stampSome adds one prim for the first few glyphs, and returns the rest.
func (b *batch) stampSome(glyphs []glyph.Placed, ems *Projection) []glyph.Placed {
	face, line, first := glyphs[0].Face, glyphs[0].At.Y, len(b.stamps)
	baseline := ems.baseline(line)
	if reach := glyph.MaxMaskReach*ems.zoom + 1; baseline+reach < b.clip.top || baseline-reach > b.clip.bottom {
		return glyphs[1:]
	}
	bounds, columnEnd := rect{math.MaxInt16, math.MaxInt16, math.MinInt16, math.MinInt16}, int16(math.MaxInt16)
	taken, strike := 0, face.Strike(float32(ems.zoom))
	for ; taken < len(glyphs) && glyphs[taken].At.Y == line && glyphs[taken].Maskable && glyphs[taken].Face == face; taken++ {
		g := &glyphs[taken]
		x := float64(g.At.X)*ems.zoom + ems.to.x
		if reach := float64(g.Reach)*ems.zoom + 1; x+reach < b.clip.left || x-reach > b.clip.right {
			continue
		}
		const bias = MaxSize // makes it positive, so that truncation rounds down
		phases := uint((x+bias)*glyph.Phases + 0.5)
		m, left, top := strike.Mask(g.Glyph, phases), int(phases/glyph.Phases)-bias, int(baseline)
		r := rect{int16(left + m.Bounds.Min.X), int16(top + m.Bounds.Min.Y), int16(left + m.Bounds.Max.X), int16(top + m.Bounds.Max.Y)}
		if r.x0 >= columnEnd {
			break
		}
		columnEnd = r.x0&^(tileWidth-1) + tileWidth
		bounds = rect{min(bounds.x0, r.x0), min(bounds.y0, r.y0), max(bounds.x1, r.x1), max(bounds.y1, r.y1)}
		b.stamps = append(b.stamps, stamp{m, r})
	}
	if bounds = bounds.intersect(b.clip.rect); !bounds.empty() {
		p := b.add(bounds)
		p.op, p.extra, p.ref = kernel.Mask, glyphExtra, int32(len(b.paths))
		b.paths = append(b.paths, path{first: int32(first), count: int32(len(b.stamps) - first)})
	}
	return glyphs[taken:]
}

func (b *batch) stampsOf(p *prim) []stamp {
	path := b.paths[p.ref]
	return b.stamps[path.first:][:path.count]
}

func (t *tile) paintStamps(b *batch, p *prim, r rect) {
	t.spread()
	paint := kernel.Paint[kernel.Mask][p.blend]
	for _, s := range b.stampsOf(p) {
		if part, width := s.bounds.intersect(r), s.bounds.width(); !part.empty() {
			t.source.First, t.source.Stride = unsafe.Pointer(&s.mask.Cover[int(part.y0-s.bounds.y0)*width+int(part.x0-s.bounds.x0)]), int32(width)
			paint(&t.pixels[t.offset(part)], part.width(), part.height(), 0, 0, &p.Shape, &t.source)
		}
	}
}

func (b *batch) outline(g glyph.Placed, text *Projection) {
	ems := *text
	ems.to = text.point(widen(g.At))
	if reach := float64(g.Reach)*ems.zoom + 1; ems.to.x+reach < b.clip.left || ems.to.x-reach > b.clip.right ||
		ems.to.y+reach < b.clip.top || ems.to.y-reach > b.clip.bottom {
		return
	}
	if g.Colored {
		b.colorGlyph(g.Glyph, &ems)
		return
	}
	outline, first := g.Outline, len(b.edges)
	if ems.zoom <= glyph.CoarseSize {
		outline = g.Coarse
	}
	b.addContour(outline, &ems)
	b.addPolygon(first)
}

// colorGlyph takes only its opacity from the text's colour.
func (b *batch) colorGlyph(g *glyph.Glyph, ems *Projection) {
	if picture := g.Picture(ems.zoom); picture != nil {
		color := b.color
		b.color = math.MaxUint32
		b.sprite(ems, picture, widen(g.Bounds.Center()), point{1, 0}, widen(g.Bounds.Size()))
		b.color = color
	}
}
