package raster

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

// Projection takes recorded coordinates to pixels. It keeps angles, so a circle
// stays a circle. It works in float64, where no product of float32s overflows.
type Projection struct {
	from, to point // a recorded point, and its pixel
	turn     point // the direction in pixels of the recorded X axis
	zoom     float64
	flip     float64 // -1 if the recorded Y points up, otherwise 1
}

// NewProjection puts from at the pixel to, with zoom pixels to a unit, as seen
// by a camera that is turned by the given radians.
func NewProjection(from, to geom.Vec, zoom, radians float64, yUp bool) Projection {
	p := Projection{from: widen(from), to: widen(to), zoom: zoom, flip: 1}
	if yUp {
		p.flip = -1
	}
	sin, cos := geom.Sincos(-radians * p.flip)
	p.turn = point{cos, sin}
	return p
}

// ToScreen returns the pixel of a recorded point.
func (p *Projection) ToScreen(v geom.Vec) geom.Vec { return p.point(widen(v)).narrow() }

// ToWorld returns the recorded point at a pixel.
func (p *Projection) ToWorld(v geom.Vec) geom.Vec { return p.unproject(widen(v)).narrow() }

func (p *Projection) usable() bool {
	return p.zoom > 0 && finite(p.from.x+p.from.y+p.to.x+p.to.y+p.turn.x+p.zoom)
}

func (p *Projection) direction(d point) point { return p.turn.rotate(point{d.x, d.y * p.flip}) }

func (p *Projection) point(v point) point { return p.direction(v.sub(p.from).scale(p.zoom)).add(p.to) }

func (p *Projection) unproject(pixel point) point {
	d := point{p.turn.x, -p.turn.y}.rotate(pixel.sub(p.to))
	return point{d.x, d.y * p.flip}.scale(1 / p.zoom).add(p.from)
}

// slab projects s in place. It moves the ends of each interval separately, so
// that a far end costs the near one no precision.
func (p *Projection) slab(s *slab) {
	axis := p.direction(s.axis)
	s.u = s.u.shift(-s.axis.dot(p.from)).scale(p.zoom).shift(axis.dot(p.to))
	s.v = s.v.shift(-s.axis.cross(p.from)).scale(p.zoom * p.flip).shift(axis.cross(p.to))
	if p.flip < 0 {
		s.v = interval{s.v.hi, s.v.lo}
	}
	s.axis = axis
}

type point struct{ x, y float64 }

func widen(v geom.Vec) point { return point{float64(v.X), float64(v.Y)} }

func (a point) narrow() geom.Vec      { return geom.V(float32(a.x), float32(a.y)) }
func (a point) add(b point) point     { return point{a.x + b.x, a.y + b.y} }
func (a point) sub(b point) point     { return point{a.x - b.x, a.y - b.y} }
func (a point) scale(s float64) point { return a.times(point{s, s}) }
func (a point) times(b point) point   { return point{float64(a.x * b.x), float64(a.y * b.y)} }
func (a point) dot(b point) float64   { return float64(a.x*b.x) + float64(a.y*b.y) }
func (a point) cross(b point) float64 { return float64(a.x*b.y) - float64(a.y*b.x) }
func (a point) length() float64       { return math.Sqrt(a.dot(a)) }

func (a point) rotate(b point) point {
	return point{float64(a.x*b.x) - float64(a.y*b.y), float64(a.y*b.x) + float64(a.x*b.y)}
}

// extent returns the half-size of the bounds of a box that lies along a, given its own.
func (a point) extent(half point) point {
	cos, sin := math.Abs(a.x), math.Abs(a.y)
	return point{half.dot(point{cos, sin}), half.dot(point{sin, cos})}
}

func half(x float64) float64 { return float64(x * 0.5) }

// unit makes up for a rotation that has drifted from length 1.
func (a point) unit() point { return a.scale(1 / a.length()) }

type interval struct{ lo, hi float64 }

func around(middle, half float64) interval { return interval{middle - half, middle + half} }

func (i interval) shift(by float64) interval { return interval{i.lo + by, i.hi + by} }
func (i interval) scale(by float64) interval { return interval{float64(i.lo * by), float64(i.hi * by)} }
func (i interval) grow(by float64) interval  { return interval{i.lo - by, i.hi + by} }
func (i interval) middle() float64           { return half(i.lo + i.hi) }
func (i interval) half() float64             { return half(i.hi - i.lo) }

// within cuts i down to limit. If they do not meet, the result has hi below lo.
func (i interval) within(limit interval) interval {
	return interval{greater(i.lo, limit.lo), lesser(i.hi, limit.hi)}
}

// slab is a turned rectangle, or a segment, as an interval along axis and
// another across it. Unlike a centre and a size, it can be cut to the screen.
type slab struct {
	axis point
	u, v interval
}

func (s *slab) finite() bool { return finite(s.u.lo + s.u.hi + s.v.lo + s.v.hi) }

func (s *slab) centre() point { return s.axis.rotate(point{s.u.middle(), s.v.middle()}) }

// place returns where a point lies on the axes of s.
func (s *slab) place(p point) (u, v float64) { return s.axis.dot(p), s.axis.cross(p) }

// gap returns the way from a segment to a point, on the segment's axes.
func (s *slab) gap(p point) point {
	u, v := s.place(p)
	return point{u - clamp(u, s.u.lo, s.u.hi), v - s.v.lo}
}

func segment(a, b point) slab {
	d := b.sub(a)
	if d == (point{}) {
		return slab{point{1, 0}, around(a.x, 0), around(a.y, 0)}
	}
	inverse := 1 / d.length()
	axis := d.scale(inverse)
	// Products of float32s are exact, so this offset is good even with both ends far away.
	return slab{axis, interval{axis.dot(a), axis.dot(b)}, around(float64(b.cross(a)*inverse), 0)}
}
