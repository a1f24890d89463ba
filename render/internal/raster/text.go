package raster

import (
	"math"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/render/internal/kernel"
)

// text draws small, level glyphs from cached masks, and all others as polygons.
func (b *batch) text(c *command.Command, glyphs []glyph.Placed) {
	size, axis := float64(c.C.X)*b.view.zoom, b.view.direction(widen(c.B).unit())
	ems := Projection{to: b.view.point(widen(c.A)), turn: axis, zoom: size, flip: 1}
	if len(glyphs) == 0 || !ems.usable() {
		return
	}
	var strike *glyph.Strike
	if size <= glyph.MaxMaskSize && axis.x > 0 && math.Abs(axis.y) < 1e-6 {
		strike = glyphs[0].Font.Strike(float32(size))
	}
	for _, g := range glyphs {
		origin := axis.rotate(widen(g.At)).scale(size).add(ems.to)
		if reach := float64(g.Reach)*size + 1; origin.x+reach < b.clip.left || origin.x-reach > b.clip.right ||
			origin.y+reach < b.clip.top || origin.y-reach > b.clip.bottom {
			continue
		}
		if strike == nil || !b.mask(strike, g.Glyph, origin) {
			b.outline(g.Glyph, Projection{to: origin, turn: axis, zoom: size, flip: 1})
		}
	}
}

// mask puts the baseline on a whole pixel, to keep it sharp. It reports whether the glyph has a mask.
func (b *batch) mask(strike *glyph.Strike, g *glyph.Glyph, origin point) bool {
	phases := int(math.Floor(origin.x*glyph.Phases + 0.5))
	phase := phases & (glyph.Phases - 1)
	m := strike.Mask(g, phase)
	if m == nil {
		return false
	}
	left, top := float64((phases-phase)/glyph.Phases+m.Bounds.Min.X), math.Floor(origin.y+0.5)+float64(m.Bounds.Min.Y)
	if bounds := b.clip.touched(left, top, left+float64(m.Bounds.Dx()), top+float64(m.Bounds.Dy())); !bounds.empty() {
		p := b.add(bounds)
		p.op, p.extra, p.ref, p.X, p.Y = kernel.Mask, glyphExtra, int32(len(b.masks)), float32(left), float32(top)
		b.masks = append(b.masks, m)
	}
	return true
}

func (b *batch) outline(g *glyph.Glyph, ems Projection) {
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
