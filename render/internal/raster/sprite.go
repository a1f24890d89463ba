package raster

import (
	"image"
	"math"
	"unsafe"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
)

// sprite is the rest of a prim that shows a picture.
type sprite struct {
	kernel.Source
	picture *texture.Picture
	sharp   bool
}

// copied makes texels that last only a frame look like any other picture.
type copied struct {
	texture texture.Texture
	picture texture.Picture
}

// fleeting returns a picture that stays valid if b.copies grows, since the old array is not changed.
func (b *batch) fleeting(pix []uint32, width, height int) *texture.Picture {
	b.copies = append(b.copies, copied{texture: texture.Texture{Pix: pix[:texture.Texels(width, height)], Width: width, Height: height, Fleeting: true}})
	last := &b.copies[len(b.copies)-1]
	last.picture = texture.Picture{Texture: &last.texture, Region: image.Rect(0, 0, width, height)}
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

// leastSprite is the smallest side, in pixels, that can change a pixel. It also keeps texel scales finite.
const leastSprite = 1.0 / 512

// sprite adds a picture with its pivot at a recorded point, its width along axis, and a size in recorded units.
func (b *batch) sprite(view *Projection, picture *texture.Picture, at, axis, size point) {
	pivot := point{float64(float64(picture.Pivot.X) * size.x), float64(float64(picture.Pivot.Y) * size.y * view.flip)}
	s := slab{axis, around(axis.dot(at)-pivot.x, math.Abs(size.x)/2), around(axis.cross(at)-pivot.y, math.Abs(size.y)/2)}
	view.slab(&s)
	size = size.scale(view.zoom)
	if math.Abs(size.x) < leastSprite || math.Abs(size.y) < leastSprite {
		return
	}
	whole := s
	p := b.addBox(&s)
	if p == nil {
		return
	}

	picture = b.shrunk(picture, size)
	texels := point{float64(picture.Region.Dx()), float64(picture.Region.Dy())}
	scale := point{texels.x / size.x, texels.y / size.y}
	source := kernel.Source{
		First: unsafe.Pointer(&picture.Row(0)[0]), Stride: int32(picture.Texture.Width),
		ScaleU: float32(scale.x), AtU: float32((s.u.middle()-whole.u.middle())*scale.x + texels.x/2), LastU: float32(texels.x - 1),
		ScaleV: float32(scale.y), AtV: float32((s.v.middle()-whole.v.middle())*scale.y + texels.y/2), LastV: float32(texels.y - 1),
	}
	p.op = kernel.Bilinear
	if picture.Nearest {
		p.op = kernel.Nearest
	}
	upright := math.Abs(s.axis.x*s.axis.y) < 1e-6
	if upright && !b.sharpen(p, &s) || picture.Ink.Tight && !b.trim(p, &whole, &picture.Ink, scale) {
		b.prims = b.prims[:len(b.prims)-1]
		return
	}
	if p.Cos == 1 && p.Sin == 0 && source.ScaleU == 1 && source.ScaleV == 1 && p.blits(&source, picture.Nearest) {
		p.op = kernel.Blit
	}
	if p.Color != math.MaxUint32 {
		p.op++ // its tinted form
	}
	p.extra, p.ref = spriteExtra, int32(len(b.sprites))
	b.sprites = append(b.sprites, sprite{source, picture, upright})
}

// sharpen gives an upright sprite exactly the pixels whose centres it covers,
// since soft edges would show as seams in a map of tiles. It reports whether there are any.
func (b *batch) sharpen(p *prim, s *slab) bool {
	// Neighbours must round their shared edge the same way, though each works it out for itself.
	const bias = 0.5 - 1.0/128 - 1.0/3000
	from, to := s.axis.rotate(point{s.u.lo, s.v.lo}), s.axis.rotate(point{s.u.hi, s.v.hi})
	snap := func(x float64) float64 { return math.Floor(x + bias) }
	p.bounds = b.clip.touched(snap(lesser(from.x, to.x)), snap(lesser(from.y, to.y)), snap(greater(from.x, to.x)), snap(greater(from.y, to.y)))
	p.ReachU, p.ReachV = p.ReachU+1, p.ReachV+1
	return !p.bounds.empty()
}

// trim leaves out the rows and columns in which p shows only clear texels. It reports whether any are left.
func (b *batch) trim(p *prim, whole *slab, ink *texture.Ink, texelsPerPixel point) bool {
	if whole.u.half()+whole.v.half() > giantRadius { // its centre may have been rounded by many pixels
		return true
	}
	const margin = 0.25 // with the half pixel that touched adds, as far as a soft edge reaches
	centre, u, v := whole.centre(), whole.axis.scale(1/texelsPerPixel.x), whole.axis.scale(1/texelsPerPixel.y)
	left, right := ink.Along(u.x, -v.y)
	top, bottom := ink.Along(u.y, v.x)
	p.bounds = p.bounds.intersect(b.clip.touched(centre.x+left-margin, centre.y+top-margin, centre.x+right+margin, centre.y+bottom+margin))
	return !p.bounds.empty()
}

// firstTexel returns the place of a pixel's centre in an unscaled, unturned source.
func (p *prim) firstTexel(source *kernel.Source, x, y int16) (s, t float64) {
	return float64(x) + 0.5 - float64(p.X) + float64(source.AtU), float64(y) + 0.5 - float64(p.Y) + float64(source.AtV)
}

// blits reports whether each pixel of p is simply one texel, and all of them are in the source.
func (p *prim) blits(source *kernel.Source, nearest bool) bool {
	s, t := p.firstTexel(source, p.bounds.x0, p.bounds.y0)
	centred := func(x float64) bool { return math.Abs(x-math.Floor(x)-0.5) < 1.0/512 }
	return (nearest || centred(s) && centred(t)) && s >= 0 && t >= 0 &&
		int(s)+p.bounds.width()-1 <= int(source.LastU) && int(t)+p.bounds.height()-1 <= int(source.LastV)
}
