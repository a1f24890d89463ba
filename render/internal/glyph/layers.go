// Painting colour glyphs that a COLR table describes as a tree of layers.

package glyph

import (
	"image"
	"math"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype/tables"

	"github.com/framerail/framerail/stage/geom"
)

// These bound the work of a tree that is damaged, or refers to itself.
const (
	maxDepth      = 32
	maxNodes      = 1 << 14
	maxLayerReach = 4       // ems from the origin
	maxHeld       = 1 << 23 // pixels in the canvases of a node and those above it
	maxPainted    = 1 << 27 // pixels in all
)

// painter walks a glyph's tree. The caller holds the face's lock.
type painter struct {
	face    *Face
	depth   int
	nodes   int
	painted int
	outline func(o Outline) // if set, it gets each outermost shape, and nothing is painted
}

// layerBounds returns a box round a glyph's shapes, on whole pixels of every size that it is painted at.
func (f *Face) layerBounds(root tables.PaintTable) geom.Rect {
	var pixels image.Rectangle
	p := painter{face: f, outline: func(o Outline) { pixels = pixels.Union(pixelsOf(geom.Bounds(o))) }}
	p.paint(nil, root, scaling(f.Ems(leastPainted), -f.Ems(leastPainted)))
	const limit = maxLayerReach * leastPainted
	pixels = pixels.Intersect(image.Rect(-limit, -limit, limit, limit))
	ems := func(p image.Point) geom.Vec { return geom.V(float32(p.X), float32(p.Y)).Scale(1.0 / leastPainted) }
	return geom.Rect{Min: ems(pixels.Min), Max: ems(pixels.Max)}
}

func (f *Face) paintLayers(root tables.PaintTable, bounds geom.Rect, size float32) image.Image {
	c := newCanvas(pixelsOf(geom.Rect{Min: bounds.Min.Scale(size), Max: bounds.Max.Scale(size)}))
	(&painter{face: f}).paint(c, root, scaling(f.Ems(size), -f.Ems(size)))
	return c.image()
}

// paint puts a node over c. to maps font units to pixels.
func (p *painter) paint(c *canvas, node tables.PaintTable, to affine) {
	if p.nodes++; p.depth >= maxDepth || p.nodes > maxNodes {
		return
	}
	if c != nil && !p.afford(node, len(c.pix)) {
		return
	}
	p.depth++
	defer func() { p.depth-- }()
	switch n := node.(type) {
	case tables.PaintColrLayersResolved:
		for _, layer := range n {
			p.paint(c, tables.PaintGlyph{GlyphID: layer.GlyphID, Paint: tables.PaintSolid{PaletteIndex: layer.PaletteIndex, Alpha: 1 << 14}}, to)
		}
	case tables.PaintColrLayers:
		layers, _ := p.face.tables.COLR.LayerList.Resolve(n) // none if it is damaged
		for _, layer := range layers {
			p.paint(c, layer, to)
		}
	case tables.PaintColrGlyph:
		if other, ok := p.face.tables.COLR.Search(n.GlyphID); ok {
			p.paint(c, other, to)
		}
	case tables.PaintGlyph:
		p.clipped(c, p.face.outline(font.GID(n.GlyphID), to, 0.05), n.Paint, to)
	case tables.PaintComposite:
		source, backdrop := c.blank(), c.blank()
		p.paint(backdrop, n.BackdropPaint, to)
		if p.paint(source, n.SourcePaint, to); c != nil {
			backdrop.combine(source, n.CompositeMode)
			c.combine(backdrop, tables.CompositeSrcOver)
		}
	default:
		if child, by, ok := transformOf(node); ok {
			p.paint(c, child, to.after(by))
		} else if c != nil {
			c.fill(p.shader(node), to.inverse())
		}
	}
}

// afford counts the pixels that a node may fill, and reports whether they are within the bounds.
func (p *painter) afford(node tables.PaintTable, pixels int) bool {
	if _, clips := node.(tables.PaintGlyph); !clips { // that counts as its child, which has only the outline's pixels
		p.painted += pixels
	}
	return p.painted <= maxPainted && p.depth*pixels <= maxHeld
}

// clipped paints a node through an outline.
func (p *painter) clipped(c *canvas, o Outline, node tables.PaintTable, to affine) {
	if len(o) == 0 {
		return
	}
	if p.outline != nil {
		p.outline(o)
		return
	}
	layer := newCanvas(pixelsOf(geom.Bounds(o)).Intersect(c.bounds))
	p.paint(layer, node, to)
	for i, cover := range o.cover(layer.bounds, 0, 1) {
		layer.pix[i] = layer.pix[i].times(cover)
	}
	c.combine(layer, tables.CompositeSrcOver)
}

func fraction(x tables.Fixed214) float32 { return float32(float32(x) / (1 << 14)) }

func vec[T int16 | float32](x, y T) geom.Vec { return geom.V(float32(x), float32(y)) }

// halfTurns is the unit of a COLR table's angles.
func halfTurns(x tables.Fixed214) geom.Rot { return geom.Angle(fraction(x) * math.Pi) }

// transformOf returns the child of a node that moves it, and how. A variable node is taken at its default.
func transformOf(node tables.PaintTable) (child tables.PaintTable, by affine, ok bool) {
	about := func(x, y int16, a affine) affine {
		a.Origin = vec(x, y).Sub(a.direction(vec(x, y)))
		return a
	}
	scale := func(x, y tables.Fixed214) affine { return scaling(fraction(x), fraction(y)) }
	move := func(x, y int16) affine { return affine{geom.V(1, 0), geom.V(0, 1), vec(x, y)} }
	turn := func(angle tables.Fixed214) affine {
		r := halfTurns(angle)
		return affine{X: geom.V(r.Cos, r.Sin), Y: geom.V(-r.Sin, r.Cos)}
	}
	skew := func(x, y tables.Fixed214) affine {
		a, b := halfTurns(x), halfTurns(y)
		return affine{X: geom.V(1, b.Sin/b.Cos), Y: geom.V(-a.Sin/a.Cos, 1)}
	}
	switch n := node.(type) {
	case tables.PaintTransform:
		t := n.Transform
		return n.Paint, affine{vec(t.Xx, t.Yx), vec(t.Xy, t.Yy), vec(t.Dx, t.Dy)}, true
	case tables.PaintVarTransform:
		t := n.Transform
		return n.Paint, affine{vec(t.Xx, t.Yx), vec(t.Xy, t.Yy), vec(t.Dx, t.Dy)}, true
	case tables.PaintTranslate:
		return n.Paint, move(n.Dx, n.Dy), true
	case tables.PaintVarTranslate:
		return n.Paint, move(n.Dx, n.Dy), true
	case tables.PaintScale:
		return n.Paint, scale(n.ScaleX, n.ScaleY), true
	case tables.PaintVarScale:
		return n.Paint, scale(n.ScaleX, n.ScaleY), true
	case tables.PaintScaleAroundCenter:
		return n.Paint, about(n.CenterX, n.CenterY, scale(n.ScaleX, n.ScaleY)), true
	case tables.PaintVarScaleAroundCenter:
		return n.Paint, about(n.CenterX, n.CenterY, scale(n.ScaleX, n.ScaleY)), true
	case tables.PaintScaleUniform:
		return n.Paint, scale(n.Scale, n.Scale), true
	case tables.PaintVarScaleUniform:
		return n.Paint, scale(n.Scale, n.Scale), true
	case tables.PaintScaleUniformAroundCenter:
		return n.Paint, about(n.CenterX, n.CenterY, scale(n.Scale, n.Scale)), true
	case tables.PaintVarScaleUniformAroundCenter:
		return n.Paint, about(n.CenterX, n.CenterY, scale(n.Scale, n.Scale)), true
	case tables.PaintRotate:
		return n.Paint, turn(n.Angle), true
	case tables.PaintVarRotate:
		return n.Paint, turn(n.Angle), true
	case tables.PaintRotateAroundCenter:
		return n.Paint, about(n.CenterX, n.CenterY, turn(n.Angle)), true
	case tables.PaintVarRotateAroundCenter:
		return n.Paint, about(n.CenterX, n.CenterY, turn(n.Angle)), true
	case tables.PaintSkew:
		return n.Paint, skew(n.XSkewAngle, n.YSkewAngle), true
	case tables.PaintVarSkew:
		return n.Paint, skew(n.XSkewAngle, n.YSkewAngle), true
	case tables.PaintSkewAroundCenter:
		return n.Paint, about(n.CenterX, n.CenterY, skew(n.XSkewAngle, n.YSkewAngle)), true
	case tables.PaintVarSkewAroundCenter:
		return n.Paint, about(n.CenterX, n.CenterY, skew(n.XSkewAngle, n.YSkewAngle)), true
	}
	return nil, affine{}, false
}
