package raster

import (
	"image"
	"math"
	"unsafe"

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

	Picture *texture.Picture // of a SpriteQuad, whose Shape says where its texels go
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
	device  Device
	quad    Quad
	tile    *tile
	scratch prim

	sheet  []byte // white RGBA
	pen    image.Point
	bottom int // of the shelf that pen is on
	glyphs map[unsafe.Pointer]image.Point
}

// Draw gives the quads of a projected frame to d, in order.
func (m *Mesh) Draw(f *Frame, d Device) {
	if m.tile == nil {
		m.tile, m.sheet, m.glyphs = &tile{}, make([]byte, 4*SheetSize*SheetSize), map[unsafe.Pointer]image.Point{}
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
	switch p.extra {
	case glyphExtra:
		for _, s := range b.stampsOf(p) {
			if part := (rect{int16(s.Left), int16(s.Top), int16(s.Right), int16(s.Bottom)}).intersect(p.bounds); !part.empty() {
				m.quad.Stencil = m.glyph(&s).Add(image.Pt(int(part.x0)-int(s.Left), int(part.y0)-int(s.Top)))
				m.emit(StencilQuad, part)
			}
		}
	case outlineExtra, polygonExtra, strokeExtra:
		p.bounds.eachPart(tileWidth, tileHeight, func(part rect) { m.path(b, p, part) })
	case turnedExtra, uprightExtra, floorExtra:
		m.quad.Sharp = p.extra != turnedExtra
		if p.copies() {
			m.row(b.rows[p.ref], p)
		} else {
			m.quad.Picture = b.pictures[p.ref]
			m.emit(SpriteQuad, p.bounds)
		}
	default:
		m.shape(p, p.bounds)
	}
}

// row emits each picture of a prim that copies.
func (m *Mesh) row(pictures []*texture.Picture, p *prim) {
	m.scratch, m.quad.Shape = *p, &m.scratch.Shape
	size := pictures[0].Region.Size()
	x, y := int(p.bounds.x0)-int(p.HoleAtU), int(p.bounds.y0)-int(p.HoleAtV)
	for _, picture := range pictures {
		m.quad.Picture, m.scratch.X, m.scratch.Y, m.scratch.HoleAtU, m.scratch.HoleAtV = picture, float32(x), float32(y), 0, 0
		part := image.Rect(x, y, x+size.X, y+size.Y).Intersect(p.bounds.image())
		m.emit(SpriteQuad, rect{int16(part.Min.X), int16(part.Min.Y), int16(part.Max.X), int16(part.Max.Y)})
		if p.stacked {
			y += size.Y
		} else {
			x += size.X
		}
	}
}

// shape halves the parts that lie astride an edge, so that a long, thin shape costs in proportion to its outline.
func (m *Mesh) shape(p *prim, r rect) {
	const leaf = 128 * 128 // quads are cheap, but not as cheap as pixels
	switch overlap := p.classify(r); {
	case overlap == outside:
	case overlap == astride && r.width()*r.height() > leaf:
		a, b := r, r
		if r.width() > r.height() {
			a.x1 = r.x0 + int16(r.width()/2)
			b.x0 = a.x1
		} else {
			a.y1 = r.y0 + int16(r.height()/2)
			b.y0 = a.y1
		}
		m.shape(p, a)
		m.shape(p, b)
	case p.round():
		m.emit(RoundQuad, r)
	default:
		m.emit(BoxQuad, r)
	}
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

func (m *Mesh) glyph(s *kernel.Stamp) image.Point {
	at, ok := m.glyphs[s.Cover]
	if ok {
		return at
	}
	width, height := int(s.Right-s.Left), int(s.Bottom-s.Top)
	at, texels := m.place(width, height)
	for i, level := range unsafe.Slice((*byte)(s.Cover), width*height) {
		*(*[4]byte)(texels[4*(i/width*SheetSize+i%width):]) = [4]byte{level, level, level, level}
	}
	m.glyphs[s.Cover] = at
	return at
}

// path paints a part of p in white, which makes its stencil.
func (m *Mesh) path(b *batch, p *prim, part rect) {
	m.scratch = *p
	m.scratch.Color, m.scratch.Gain, m.scratch.blend = math.MaxUint32, 256, 0
	m.tile.begin(part, 0)
	m.tile.paint(b, &m.scratch, part)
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
