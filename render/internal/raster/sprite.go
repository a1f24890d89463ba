package raster

import (
	"math"
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
)

// copied makes texels that last only a frame look like any other picture.
type copied struct {
	texture texture.Texture
	picture texture.Picture
}

// fleeting returns a picture that stays valid if b.copies grows, since the old array is not changed.
func (b *batch) fleeting(pix []uint32, width, height int) *texture.Picture {
	count := texture.Texels(width, height)
	if len(pix) < count { // a list from a version 1 journal has less padding
		start := len(b.texels)
		b.texels = append(append(b.texels, pix...), make([]uint32, count-len(pix))...)
		pix = b.texels[start:]
	}
	b.copies = append(b.copies, copied{texture: texture.Texture{Pix: pix[:count], Width: width, Height: height, Fleeting: true}})
	last := &b.copies[len(b.copies)-1]
	last.picture = last.texture.Unmeasured()
	return &last.picture
}

// shrunk returns picture with about one texel to a pixel, so that every texel counts and none flickers in and out.
func (b *batch) shrunk(picture *texture.Picture, pixels point) *texture.Picture {
	size := picture.Level(math.Abs(pixels.x), math.Abs(pixels.y))
	switch {
	case size == picture.Region.Size():
		return picture
	case !picture.Texture.Fleeting:
		return picture.Shrunk(size)
	}
	start := len(b.texels)
	b.texels = picture.AppendShrunk(b.texels, size)
	return b.fleeting(b.texels[start:], size.X, size.Y)
}

func texelsOf(picture *texture.Picture) point {
	return point{float64(picture.Form.Width), float64(picture.Form.Height)}
}

// leastSprite is the smallest side, in pixels, that can change a pixel. It also keeps texel scales finite.
const leastSprite = 1.0 / 512

// sprite adds a picture with its pivot at a recorded point, its width along axis, and a size in recorded units.
func (b *batch) sprite(view *Projection, picture *texture.Picture, at, axis, size point) {
	pixels := size.scale(view.zoom)
	if picture.First == nil || !(math.Abs(pixels.x) >= leastSprite && math.Abs(pixels.y) >= leastSprite) {
		return
	}
	if axis == (point{1, 0}) && view.turn == axis {
		at = at.sub(view.from).scale(view.zoom)
		corner := widen(picture.Pivot).add(point{0.5, 0.5}).times(pixels)
		b.upright(picture, point{at.x, float64(at.y * view.flip)}.add(view.to).sub(corner), pixels)
		return
	}
	axis = axis.unit()
	pivot := widen(picture.Pivot).times(point{size.x, size.y * view.flip})
	s := slab{axis, around(axis.dot(at)-pivot.x, half(math.Abs(size.x))), around(axis.cross(at)-pivot.y, half(math.Abs(size.y)))}
	view.slab(&s)
	b.turned(picture, s, pixels)
}

// snap returns the first pixel whose centre is past an edge. An upright sprite has exactly the pixels
// whose centres it covers, since soft edges would show as seams in a map of tiles.
func snap(edge float64) float64 {
	// Neighbours must round their shared edge the same way, though each works it out for itself.
	const bias = 0.5 - 1.0/128 - 1.0/3000
	return math.Floor(edge + bias)
}

// snapped returns the pixels of w between two corners of an upright sprite.
func (w *window) snapped(a, b point) rect {
	return w.touched(snap(lesser(a.x, b.x)), snap(lesser(a.y, b.y)), snap(greater(a.x, b.x)), snap(greater(a.y, b.y)))
}

// upright adds a picture whose first texel's corner is at a pixel. A negative size runs left or up from there.
func (b *batch) upright(picture *texture.Picture, corner, size point) {
	far := corner.add(size)
	bounds := b.clip.snapped(corner, far)
	if bounds.empty() || !finite(far.x+far.y) {
		return
	}
	texels, scale, op := texelsOf(picture), point{1, 1}, kernel.UprightBilinear
	if texels != size {
		picture = b.shrunk(picture, size)
		texels = texelsOf(picture)
		scale = point{texels.x / size.x, texels.y / size.y}
	}
	if ink := &picture.Ink; ink.Tight {
		middle, reach := texels.scale(0.5).add(point{float64(ink.X.Middle), float64(ink.Y.Middle)}), point{float64(ink.X.Half), float64(ink.Y.Half)}
		pixels := point{size.x / texels.x, size.y / texels.y}
		lo, hi := middle.sub(reach).times(pixels).add(corner), middle.add(reach).times(pixels).add(corner)
		if bounds = bounds.intersect(b.clip.touched(lesser(lo.x, hi.x), lesser(lo.y, hi.y), greater(lo.x, hi.x), greater(lo.y, hi.y))); bounds.empty() {
			return
		}
	}
	origin := point{float64(bounds.x0), float64(bounds.y0)}
	at := origin.sub(corner).times(scale)
	if picture.Form.Nearest {
		op = kernel.UprightNearest
	}
	if math.Abs(scale.x) == 1 && math.Abs(scale.y) == 1 {
		whole := point{math.Floor(at.x + 0.5), math.Floor(at.y + 0.5)}
		if math.Abs(at.x-whole.x)+math.Abs(at.y-whole.y) < 1.0/512 {
			op = kernel.UprightNearest // each pixel is simply one texel
		}
		if op == kernel.UprightNearest && scale == (point{1, 1}) && whole.x >= 0 && whole.y >= 0 &&
			whole.x+float64(bounds.width()) <= texels.x && whole.y+float64(bounds.height()) <= texels.y {
			op, at = kernel.Blit, whole
		}
	}
	p := b.add(bounds)
	p.X, p.Y, p.Cos, p.extra = float32(origin.x), float32(origin.y), 1, uprightExtra
	if picture.Form.Opaque && p.opaque() {
		p.extra = floorExtra
	}
	if b.show(p, op, picture, scale, at); p.copies() {
		p.ref, b.rows, b.copied = int32(len(b.rows)), append(b.rows, b.pictures[p.ref:]), b.copied+1
	}
}

// show gives p its picture, with so many texels to a pixel, and the given one at (p.X, p.Y).
func (b *batch) show(p *prim, op kernel.Op, picture *texture.Picture, scale, at point) {
	if p.Color != math.MaxUint32 || p.Gain != 256 {
		op++ // its tinted form
	}
	p.op, p.ref = op, int32(len(b.pictures))
	p.HoleU, p.HoleV, p.HoleAtU, p.HoleAtV = float32(scale.x), float32(scale.y), float32(at.x), float32(at.y)
	b.pictures = append(b.pictures, picture)
}

// turned adds a picture that fills a slab, and whose signed size says which way round.
func (b *batch) turned(picture *texture.Picture, whole slab, size point) {
	s := whole
	p := b.addBox(&s)
	if p == nil {
		return
	}
	picture = b.shrunk(picture, size)
	texels, op := texelsOf(picture), kernel.Bilinear
	scale := point{texels.x / size.x, texels.y / size.y}
	if picture.Form.Nearest {
		op = kernel.Nearest
	}
	p.extra = turnedExtra
	if math.Abs(s.axis.x*s.axis.y) < 1e-6 { // by quarter turns, as tiles are
		p.bounds = b.clip.snapped(s.axis.rotate(point{s.u.lo, s.v.lo}), s.axis.rotate(point{s.u.hi, s.v.hi}))
		p.ReachU, p.ReachV, p.extra = p.ReachU+1, p.ReachV+1, uprightExtra
	}
	if picture.Ink.Tight && whole.u.half()+whole.v.half() <= giantRadius { // a giant's centre may have been rounded by many pixels
		p.bounds = p.bounds.intersect(b.inked(&whole, &picture.Ink, scale))
	}
	if p.bounds.empty() {
		b.prims = b.prims[:len(b.prims)-1]
		return
	}
	b.show(p, op, picture, scale, point{s.u.middle() - whole.u.middle(), s.v.middle() - whole.v.middle()}.times(scale).add(texels.scale(0.5)))
}

// inked returns the rows and columns in which a turned sprite shows more than clear texels.
func (b *batch) inked(whole *slab, ink *texture.Ink, texelsPerPixel point) rect {
	const margin = 0.25 // with the half pixel that touched adds, as far as a soft edge reaches
	centre, u, v := whole.centre(), whole.axis.scale(1/texelsPerPixel.x), whole.axis.scale(1/texelsPerPixel.y)
	left, right := ink.Along(u.x, -v.y)
	top, bottom := ink.Along(u.y, v.x)
	return b.clip.touched(centre.x+left-margin, centre.y+top-margin, centre.x+right+margin, centre.y+bottom+margin)
}

func (t *tile) paintSprite(b *batch, p *prim, r rect) {
	if p.copies() {
		t.paintRow(b.rows[p.ref], p, r)
		return
	}
	t.loadSprite(b, p, r)
	t.run(p.op, p, r)
}

// loadSprite makes p's picture the source for its part r.
func (t *tile) loadSprite(b *batch, p *prim, r rect) {
	picture := b.pictures[p.ref]
	s := &t.source
	s.First, s.Stride = picture.First, int32(picture.Form.Stride)
	s.LastU, s.LastV = float32(picture.Form.Width-1), float32(picture.Form.Height-1)
	if p.op == kernel.Blit || p.op == kernel.BlitTinted {
		s.First = unsafe.Add(s.First, 4*((int(p.HoleAtV)+int(r.y0-p.bounds.y0))*int(s.Stride)+int(p.HoleAtU)+int(r.x0-p.bounds.x0)))
	}
}
