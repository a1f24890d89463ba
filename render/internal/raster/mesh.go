package raster

import (
	"image"
	"math"

	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
)

// ProjectScene projects a *render.Scene on one thread. Package render sets it as it is loaded,
// so that render/window can reach a scene's buffers with no internal type in the public API.
var ProjectScene func(scene any, into *Frame) error

// Quad is a rectangle of pixels for a GPU to shade.
type Quad struct {
	Bounds   image.Rectangle
	Kind     QuadKind
	Additive bool
	Shape    *kernel.Shape

	Picture *texture.Picture // of a SpriteQuad
	Source  *kernel.Source   // of a SpriteQuad
	Sharp   bool             // a SpriteQuad covers all of Bounds
	Stencil image.Point      // of a StencilQuad: its top left in the sheet
}

// QuadKind says how a quad's coverage or colour is found.
type QuadKind uint8

// The kinds of quad.
const (
	SolidQuad   QuadKind = iota // all of it is covered
	RoundQuad                   // a disc, ring or capsule
	BoxQuad                     // a box, hollow or not
	SpriteQuad                  // a box, coloured by a picture
	StencilQuad                 // its coverage is in the sheet
)

// SheetSize is the width and height of a Mesh's sheet.
const SheetSize = 1024

// Device is what draws a mesh.
type Device interface {
	// Quad queues q, which is only borrowed.
	Quad(q *Quad)
	// Flush draws the queued quads. Their stencils lie in the given top rows of the sheet.
	Flush(sheet []byte)
}

// Mesh turns frames into quads. Shapes and sprites are left to the GPU. Glyphs,
// and the tiles that a path's outline passes through, become stencils in a
// sheet, so they break no batch. The zero value is ready.
type Mesh struct {
	device Device
	quad   Quad
	tile   *tile
	white  prim

	sheet  []byte // white RGBA
	pen    image.Point
	bottom int // of the shelf that pen is on
	glyphs map[*glyph.Mask]image.Point
}

// Draw gives the quads of a projected frame to d, in order.
func (m *Mesh) Draw(f *Frame, d Device) {
	if m.tile == nil {
		m.tile, m.sheet, m.glyphs = &tile{}, make([]byte, 4*SheetSize*SheetSize), map[*glyph.Mask]image.Point{}
	}
	m.device = d
	for _, b := range f.batches {
		for i := range b.prims {
			m.prim(b, &b.prims[i])
		}
	}
	m.flush()
}

func (m *Mesh) flush() {
	m.device.Flush(m.sheet[:4*SheetSize*m.bottom])
	m.pen, m.bottom = image.Point{}, 0
	clear(m.glyphs)
}

func (m *Mesh) emit(kind QuadKind, r rect) {
	m.quad.Kind, m.quad.Bounds = kind, r.image()
	m.device.Quad(&m.quad)
}

func (m *Mesh) prim(b *batch, p *prim) {
	m.quad = Quad{Additive: p.blend != 0, Shape: &p.Shape}
	kind := BoxQuad
	switch {
	case p.extra == glyphExtra:
		for _, s := range b.stampsOf(p) {
			if part := s.bounds.intersect(p.bounds); !part.empty() {
				m.quad.Stencil = m.glyph(s.mask).Add(image.Pt(int(part.x0-s.bounds.x0), int(part.y0-s.bounds.y0)))
				m.emit(StencilQuad, part)
			}
		}
		return
	case p.extra == polygonExtra || p.extra == strokeExtra:
		p.bounds.eachTile(func(part rect) { m.path(b, p, part) })
		return
	case p.extra == spriteExtra:
		kind, m.quad.Picture, m.quad.Source = SpriteQuad, b.sprites[p.ref].picture, &b.sprites[p.ref].Source
		m.quad.Sharp = b.sprites[p.ref].sharp
	case p.round():
		kind = RoundQuad
	}
	const leaf = 128 * 128 // quads are cheap, but not as cheap as pixels
	p.walk(p.bounds, leaf, func(part rect, _ bool) { m.emit(kind, part) })
}

// place finds room in the sheet, and returns it with the sheet's bytes from there on.
func (m *Mesh) place(width, height int) (image.Point, []byte) {
	if m.pen.X+width > SheetSize {
		m.pen = image.Pt(0, m.bottom)
	}
	if m.pen.Y+height > SheetSize {
		m.flush()
	}
	at := m.pen
	m.pen.X, m.bottom = at.X+width, max(m.bottom, at.Y+height)
	return at, m.sheet[4*(at.Y*SheetSize+at.X):]
}

func (m *Mesh) glyph(mask *glyph.Mask) image.Point {
	at, ok := m.glyphs[mask]
	if ok {
		return at
	}
	width, height := mask.Bounds.Dx(), mask.Bounds.Dy()
	at, texels := m.place(width, height)
	for y := range height {
		for x, cover := range mask.Cover[y*width:][:width] {
			level := byte(cover*255 + 0.5)
			*(*[4]byte)(texels[4*(y*SheetSize+x):]) = [4]byte{level, level, level, level}
		}
	}
	m.glyphs[mask] = at
	return at
}

// path paints a part of p in white, which makes its stencil.
func (m *Mesh) path(b *batch, p *prim, part rect) {
	m.white = *p
	m.white.Color, m.white.Gain, m.white.blend = math.MaxUint32, 256, 0
	m.tile.begin(part, 0)
	m.tile.paint(b, &m.white, part)
	switch {
	case !m.tile.plain:
		at, texels := m.place(part.width(), part.height())
		m.tile.copyTo(texels, 4*SheetSize)
		m.quad.Stencil = at
		m.emit(StencilQuad, part)
	case m.tile.pixels[0] != 0:
		m.emit(SolidQuad, part)
	}
}
