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
	strike := glyphs[0].Font.Strike(float32(size))
	for len(glyphs) > 0 {
		glyphs = b.stampSome(glyphs, strike, &ems)
	}
}

// stampSome adds one prim for the first few glyphs, and returns the rest.
func (b *batch) stampSome(glyphs []glyph.Placed, strike *glyph.Strike, ems *Projection) []glyph.Placed {
	line, first := glyphs[0].At.Y, len(b.stamps)
	baseline := math.Floor(float64(line)*ems.zoom + ems.to.y + 0.5) // on a whole pixel, to keep it sharp
	if reach := glyph.MaxMaskReach*ems.zoom + 1; glyphs[0].Reach <= glyph.MaxMaskReach && (baseline+reach < b.clip.top || baseline-reach > b.clip.bottom) {
		return glyphs[1:]
	}
	bounds, columnEnd := rect{math.MaxInt16, math.MaxInt16, math.MinInt16, math.MinInt16}, int16(math.MaxInt16)
	taken := 0
	for ; taken < len(glyphs) && glyphs[taken].At.Y == line && glyphs[taken].Reach <= glyph.MaxMaskReach; taken++ {
		g := &glyphs[taken]
		x := float64(g.At.X)*ems.zoom + ems.to.x
		if reach := float64(g.Reach)*ems.zoom + 1; x+reach < b.clip.left || x-reach > b.clip.right {
			continue
		}
		const bias = MaxSize // makes it positive, so that truncation rounds down
		phases := uint((x+bias)*glyph.Phases + 0.5)
		m, left, top := strike.Mask(g.Glyph, int(phases%glyph.Phases)), int(phases/glyph.Phases)-bias, int(baseline)
		r := rect{int16(left + m.Bounds.Min.X), int16(top + m.Bounds.Min.Y), int16(left + m.Bounds.Max.X), int16(top + m.Bounds.Max.Y)}
		if r.x0 >= columnEnd {
			break
		}
		columnEnd = r.x0&^(tileWidth-1) + tileWidth
		bounds = rect{min(bounds.x0, r.x0), min(bounds.y0, r.y0), max(bounds.x1, r.x1), max(bounds.y1, r.y1)}
		b.stamps = append(b.stamps, stamp{m, r})
	}
	if taken == 0 {
		b.outline(glyphs[0], ems)
		return glyphs[1:]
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
	outline, first, start := &g.Outline, len(b.edges), 0
	if ems.zoom <= glyph.CoarseSize {
		outline = &g.Coarse
	}
	for _, end := range outline.Ends {
		b.addContour(outline.Points[start:end], &ems)
		start = end
	}
	b.addPolygon(first)
}
