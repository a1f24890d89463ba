// The colours and gradients of a COLR table.

package glyph

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/go-text/typesetting/font/opentype/tables"

	"github.com/framerail/framerail/stage/geom"
)

// rgba is premultiplied, from 0 to 1.
type rgba [4]float32

func (a rgba) times(x float32) rgba {
	return rgba{float32(a[0] * x), float32(a[1] * x), float32(a[2] * x), float32(a[3] * x)}
}

func (a rgba) plus(b rgba) rgba { return rgba{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]} }

// canvas is a layer of a colour glyph.
type canvas struct {
	bounds image.Rectangle
	pix    []rgba
}

func newCanvas(bounds image.Rectangle) *canvas {
	return &canvas{bounds, make([]rgba, bounds.Dx()*bounds.Dy())}
}

// blank returns a clear canvas with c's bounds, or nil for nil.
func (c *canvas) blank() *canvas {
	if c == nil {
		return nil
	}
	return newCanvas(c.bounds)
}

func (c *canvas) image() image.Image {
	img := image.NewRGBA(c.bounds)
	for i := range img.Pix {
		if x := c.pix[i/4][i%4]; x > 0 {
			img.Pix[i] = uint8(float32(min(x, 1)*255) + 0.5)
		}
	}
	return img
}

// A shader gives the colour at a point in font units.
type shader func(geom.Vec) rgba

func (c *canvas) fill(s shader, toUnits affine) {
	for i := range c.pix {
		x, y := c.bounds.Min.X+i%c.bounds.Dx(), c.bounds.Min.Y+i/c.bounds.Dx()
		c.pix[i] = blend(s(toUnits.point(geom.V(float32(x)+0.5, float32(y)+0.5))), c.pix[i], tables.CompositeSrcOver)
	}
}

// combine puts source, which lies within c, on it.
func (c *canvas) combine(source *canvas, mode tables.CompositeMode) {
	corner, width := source.bounds.Min.Sub(c.bounds.Min), source.bounds.Dx()
	for i, color := range source.pix {
		under := &c.pix[(corner.Y+i/width)*c.bounds.Dx()+corner.X+i%width]
		*under = blend(color, *under, mode)
	}
}

// color looks in the first palette. The entry that stands for the text's own colour is white.
func (p *painter) color(index uint16, alpha tables.Fixed214) rgba {
	c := tables.ColorRecord{Red: 255, Green: 255, Blue: 255, Alpha: 255}
	if palette := p.face.tables.CPAL[0]; int(index) < len(palette) {
		c = palette[index]
	}
	return rgba{float32(c.Red), float32(c.Green), float32(c.Blue), 255}.times(float32(c.Alpha) / (255 * 255) * fraction(alpha))
}

// shader returns the colours of a leaf of the tree. A variable one is taken at its default.
func (p *painter) shader(node tables.PaintTable) shader {
	var color rgba
	switch n := node.(type) {
	case tables.PaintSolid:
		color = p.color(n.PaletteIndex, n.Alpha)
	case tables.PaintVarSolid:
		color = p.color(n.PaletteIndex, n.Alpha)
	case tables.PaintLinearGradient:
		return p.gradient(n.ColorLine, linear(vec(n.X0, n.Y0), vec(n.X1, n.Y1), vec(n.X2, n.Y2)))
	case tables.PaintVarLinearGradient:
		return p.gradient(fixedLine(n.ColorLine), linear(vec(n.X0, n.Y0), vec(n.X1, n.Y1), vec(n.X2, n.Y2)))
	case tables.PaintRadialGradient:
		return p.gradient(n.ColorLine, radial(vec(n.X0, n.Y0), vec(n.X1, n.Y1), float32(n.Radius0), float32(n.Radius1)))
	case tables.PaintVarRadialGradient:
		return p.gradient(fixedLine(n.ColorLine), radial(vec(n.X0, n.Y0), vec(n.X1, n.Y1), float32(n.Radius0), float32(n.Radius1)))
	case tables.PaintSweepGradient:
		return p.gradient(n.ColorLine, sweep(vec(n.CenterX, n.CenterY), n.StartAngle, n.EndAngle))
	case tables.PaintVarSweepGradient:
		return p.gradient(fixedLine(n.ColorLine), sweep(vec(n.CenterX, n.CenterY), n.StartAngle, n.EndAngle))
	}
	return func(geom.Vec) rgba { return color }
}

func fixedLine(variable tables.VarColorLine) tables.ColorLine {
	line := tables.ColorLine{Extend: variable.Extend}
	for _, s := range variable.ColorStops {
		line.ColorStops = append(line.ColorStops, tables.ColorStop{StopOffset: s.StopOffset, PaletteIndex: s.PaletteIndex, Alpha: s.Alpha})
	}
	return line
}

// gradient colours each point by its offset along line. Where the offset is NaN, it is clear.
func (p *painter) gradient(line tables.ColorLine, offset func(geom.Vec) float32) shader {
	stops := slices.SortedStableFunc(slices.Values(line.ColorStops), func(a, b tables.ColorStop) int { return cmp.Compare(a.StopOffset, b.StopOffset) })
	colors, offsets := make([]rgba, len(stops)), make([]float32, len(stops))
	for i, s := range stops {
		colors[i], offsets[i] = p.color(s.PaletteIndex, s.Alpha), fraction(s.StopOffset)
	}
	return func(at geom.Vec) rgba {
		t := offset(at)
		if len(stops) == 0 || !geom.Finite(t) {
			return rgba{}
		}
		if first, length := offsets[0], offsets[len(offsets)-1]-offsets[0]; line.Extend != tables.ExtendPad && length > 0 {
			laps := float64((t - first) / length)
			part := laps - math.Floor(laps)
			if line.Extend == tables.ExtendReflect {
				part = math.Abs(math.Remainder(laps, 2))
			}
			t = first + float32(float32(part)*length)
		}
		i, _ := slices.BinarySearch(offsets, t)
		if i == 0 || i == len(stops) {
			return colors[max(i-1, 0)]
		}
		part := (t - offsets[i-1]) / (offsets[i] - offsets[i-1])
		return colors[i-1].times(1 - part).plus(colors[i].times(part))
	}
}

// linear runs from a to b, and is even along the line from a to c.
func linear(a, b, c geom.Vec) func(geom.Vec) float32 {
	even := c.Sub(a)
	return func(at geom.Vec) float32 { return at.Sub(a).Cross(even) / b.Sub(a).Cross(even) }
}

// radial gives the last circle, of those that grow from one to another, that passes through a point.
func radial(from, to geom.Vec, radius, lastRadius float32) func(geom.Vec) float32 {
	move, growth := to.Sub(from), lastRadius-radius
	a := move.LenSq() - float32(growth*growth)
	return func(at geom.Vec) float32 {
		at = at.Sub(from)
		b, c := at.Dot(move)+float32(radius*growth), at.LenSq()-float32(radius*radius)
		near, far := c/(b+b), c/(b+b)
		if a != 0 {
			root := float32(math.Sqrt(float64(float32(b*b) - float32(a*c))))
			near, far = (b-root)/a, (b+root)/a
		}
		for _, t := range [2]float32{max(near, far), min(near, far)} {
			if radius+float32(t*growth) >= 0 {
				return t
			}
		}
		return float32(math.NaN())
	}
}

// sweep runs anticlockwise between two angles, which are stored as half turns less one.
func sweep(centre geom.Vec, start, end tables.Fixed214) func(geom.Vec) float32 {
	return func(at geom.Vec) float32 {
		back := centre.Sub(at)
		return (geom.Rot{Cos: back.X, Sin: back.Y}.Radians()/math.Pi - fraction(start)) / (fraction(end) - fraction(start))
	}
}
