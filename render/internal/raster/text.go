package raster

import (
	"math"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/render/internal/kernel"
)

// text draws small, level glyphs from cached masks, and all others from their outlines.
func (b *batch) text(c *command.Command, glyphs []glyph.Placed) {
	size, axis := float64(c.C.X)*b.view.zoom, b.view.direction(widen(c.B).unit())
	ems := Projection{to: b.view.point(widen(c.A)), turn: axis, zoom: size, flip: 1}
	if !ems.usable() {
		return
	}
	if size > glyph.MaxMaskSize || axis.x <= 0 || math.Abs(axis.y) >= 1e-6 {
		for _, g := range glyphs {
			b.outline(g.Glyph, ems.point(widen(g.At)), &ems)
		}
		return
	}
	ems.turn = point{1, 0}
	for len(glyphs) > 0 {
		g := glyphs[0]
		baseline := math.Floor(ems.point(widen(g.At)).y + 0.5) // on a whole pixel, to keep it sharp
		if g.Maskable {
			glyphs = b.stampLine(glyphs, baseline, &ems)
			continue
		}
		b.outline(g.Glyph, point{ems.point(widen(g.At)).x, baseline}, &ems)
		glyphs = glyphs[1:]
	}
}

// stampLine adds the first glyphs, as many as share a face and a baseline and have masks, and returns the rest.
// Those that start in one column of tiles share a prim, which saves most of the sorting into tiles.
func (b *batch) stampLine(glyphs []glyph.Placed, baseline float64, ems *Projection) []glyph.Placed {
	face, line, count := glyphs[0].Face, glyphs[0].At.Y, 1
	for count < len(glyphs) && glyphs[count].At.Y == line && glyphs[count].Face == face && glyphs[count].Maskable {
		count++
	}
	reach := float64(glyph.MaxMaskReach*ems.zoom) + 1
	if baseline+reach < b.clip.top || baseline-reach > b.clip.bottom {
		return glyphs[count:]
	}
	// Places are in phases, from far enough left that they are positive, and truncation rounds down.
	const bias = MaxSize
	inPhases := func(x float64) float64 { return float64((x + bias) * glyph.Phases) }
	least, most, origin, scale := inPhases(b.clip.left-reach), inPhases(b.clip.right+reach), inPhases(ems.to.x)+0.5, ems.zoom*glyph.Phases
	strike, top, first := face.Strike(float32(ems.zoom)), int32(baseline), len(b.stamps)
	columnEnd := int32(math.MaxInt32)
	for i := range glyphs[:count] {
		g := &glyphs[i]
		x := float64(float64(g.At.X)*scale) + origin
		if x < least || x > most {
			continue
		}
		phases := uint(int(x))
		m := strike.Known(g.Glyph, phases)
		if m == nil {
			m = strike.Make(g.Glyph, phases)
		}
		left := int32(phases/glyph.Phases) - bias
		if left+m.Left >= columnEnd {
			b.addStamps(first)
			first = len(b.stamps)
		}
		columnEnd = int32(uint32(max(left+m.Left, 0))/tileWidth+1) * tileWidth
		b.stamps = append(b.stamps, kernel.Stamp{Cover: m.Cover, Left: left + m.Left, Top: top + m.Top, Right: left + m.Right, Bottom: top + m.Bottom})
	}
	b.addStamps(first)
	return glyphs[count:]
}

// addStamps makes a prim of the stamps from first on.
func (b *batch) addStamps(first int) {
	left, top, right, bottom := int32(math.MaxInt16), int32(math.MaxInt16), int32(0), int32(0)
	for i := first; i < len(b.stamps); i++ {
		s := &b.stamps[i]
		left, top, right, bottom = min(left, s.Left), min(top, s.Top), max(right, s.Right), max(bottom, s.Bottom)
	}
	if bounds := (rect{int16(left), int16(top), int16(right), int16(bottom)}).intersect(b.clip.rect); !bounds.empty() {
		p := b.add(bounds)
		p.extra, p.ref = glyphExtra, int32(len(b.paths))
		b.paths = append(b.paths, path{first: int32(first), count: int32(len(b.stamps) - first)})
	}
}

func (b *batch) stampsOf(p *prim) []kernel.Stamp {
	path := b.paths[p.ref]
	return b.stamps[path.first:][:path.count]
}

func (t *tile) paintStamps(b *batch, p *prim, r rect) {
	t.spread()
	paint, stamps := kernel.StampsOver, b.stampsOf(p)
	if p.blend != 0 {
		paint = kernel.StampsAdd
	}
	paint(t.pixel(r), t.stride, r.width(), r.height(), int(r.x0), int(r.y0), &p.Shape, &stamps[0], len(stamps))
}

// directReach is the largest glyph, in pixels from its origin, whose points are left for each tile to project.
const directReach = 96

// outline adds a glyph whose origin is at a pixel.
func (b *batch) outline(g *glyph.Glyph, at point, text *Projection) {
	reach := float64(float64(g.Reach) * text.zoom)
	if at.x+reach < b.clip.left || at.x-reach > b.clip.right || at.y+reach < b.clip.top || at.y-reach > b.clip.bottom {
		return
	}
	if g.Colored || reach > directReach {
		ems := *text
		if ems.to = at; g.Colored {
			b.colorGlyph(g, &ems)
		} else {
			b.polygon(g.Outline(ems.zoom), &ems)
		}
		return
	}
	axis, size := text.turn.scale(text.zoom), widen(g.Bounds.Size()).scale(0.5)
	centre, spread := axis.rotate(widen(g.Bounds.Center())).add(at), axis.extent(size)
	if bounds := b.clip.touched(centre.x-spread.x, centre.y-spread.y, centre.x+spread.x, centre.y+spread.y); !bounds.empty() {
		p := b.add(bounds)
		p.X, p.Y, p.Cos, p.Sin = float32(at.x), float32(at.y), float32(axis.x), float32(axis.y)
		p.op, p.extra, p.ref = kernel.Winding, outlineExtra, int32(len(b.outlines))
		b.outlines = append(b.outlines, g.Outline(text.zoom))
	}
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
