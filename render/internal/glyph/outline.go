package glyph

import (
	"math"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"

	"github.com/framerail/framerail/stage/geom"
)

// outlineSizes are the sizes, in pixels to the em, at which a glyph's outlines stray by a tenth of a pixel from its curves.
var outlineSizes = [...]float64{16, 64, 400}

// Outline returns the coarsest outline that is good for text of the given size in pixels.
func (g *Glyph) Outline(size float64) Outline {
	i := 0
	for i < len(outlineSizes)-1 && size > outlineSizes[i] {
		i++
	}
	return g.outlines[i]
}

// Outline is a polygon that ends where it starts. Each further contour is
// reached from that point and left for it by the same line, which so cancels out.
type Outline []geom.Vec

// affine maps (x, y) to x×X + y×Y + Origin.
type affine struct{ X, Y, Origin geom.Vec }

func scaling(x, y float32) affine { return affine{X: geom.V(x, 0), Y: geom.V(0, y)} }

func (a affine) direction(p geom.Vec) geom.Vec { return a.X.Scale(p.X).Add(a.Y.Scale(p.Y)) }

func (a affine) point(p geom.Vec) geom.Vec { return a.direction(p).Add(a.Origin) }

// after returns the map that applies b, then a.
func (a affine) after(b affine) affine {
	return affine{a.direction(b.X), a.direction(b.Y), a.point(b.Origin)}
}

func (a affine) inverse() affine {
	area := a.X.Cross(a.Y)
	b := affine{X: geom.V(a.Y.Y/area, -a.X.Y/area), Y: geom.V(-a.Y.X/area, a.X.X/area)}
	b.Origin = b.direction(a.Origin).Neg()
	return b
}

// outline flattens a glyph, after mapping it from font units. The caller holds f.mu.
func (f *Face) outline(id font.GID, to affine, flatness float32) (o Outline) {
	data, _ := f.reader.GlyphDataOutline(id)
	var start geom.Vec
	for _, s := range data.Segments {
		var p [3]geom.Vec
		for i, arg := range s.Args {
			p[i] = to.point(geom.V(snap(arg.X), snap(arg.Y)))
		}
		switch s.Op {
		case opentype.SegmentOpMoveTo:
			o, start = o.closed(start).line(p[0]), p[0]
		case opentype.SegmentOpLineTo:
			o = o.line(p[0])
		case opentype.SegmentOpQuadTo:
			o = o.curve(p[:2], flatness)
		case opentype.SegmentOpCubeTo:
			o = o.curve(p[:3], flatness)
		}
	}
	for _, p := range o {
		if !p.Finite() {
			return nil
		}
	}
	return o.closed(start)
}

// snap drops the last bits of a point that the library worked out, which differ where it fuses a multiplication.
func snap(units float32) float32 { return float32(math.RoundToEven(float64(units)*8) / 8) }

func (o Outline) line(to geom.Vec) Outline {
	if len(o) > 0 && o[len(o)-1] == to {
		return o
	}
	return append(o, to)
}

// closed ends the contour that began at start.
func (o Outline) closed(start geom.Vec) Outline {
	if len(o) == 0 {
		return o
	}
	return o.line(start).line(o[0])
}

// curve appends a Bézier curve from the last point, in as many steps as Wang's formula asks for.
func (o Outline) curve(rest []geom.Vec, flatness float32) Outline {
	if len(o) == 0 {
		return o
	}
	control, degree := [4]geom.Vec{o[len(o)-1]}, len(rest)
	copy(control[1:], rest)
	var bend float32
	for i := range degree - 1 {
		bend = max(bend, control[i].Add(control[i+2]).Sub(control[i+1].Scale(2)).Len())
	}
	steps := 64
	if squared := bend * float32(degree*(degree-1)) / (8 * flatness); squared < 63*63 {
		steps = 1 + int(math.Sqrt(float64(squared)))
	}
	for step := 1; step < steps; step++ {
		p := control
		for n := degree; n > 0; n-- {
			for i := range n {
				p[i] = p[i].Lerp(p[i+1], float32(step)/float32(steps))
			}
		}
		o = o.line(p[0])
	}
	return o.line(control[degree])
}
