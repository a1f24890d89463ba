package raster

import (
	"math"

	"github.com/framerail/framerail/render/internal/kernel"
)

// prim is one thing to paint, in pixels. It fills a cache line.
type prim struct {
	kernel.Shape
	bounds  rect // within the clip, and never empty
	op      kernel.Op
	blend   uint8 // 0 for alpha, 1 for additive
	extra   extra
	stacked bool  // its pictures are a column, and not a row
	ref     int32 // index into the batch's table for extra
}

// extra says which of a batch's tables holds the rest of a prim.
type extra uint8

const (
	noExtra      extra = iota
	glyphExtra         // a range of stamps
	turnedExtra        // a picture, with soft edges
	uprightExtra       // a picture that fills the bounds
	floorExtra         // the same, and it hides what is under it
	outlineExtra       // a glyph's own points
	polygonExtra       // a range of points
	strokeExtra        // a range of segments
)

// smallArea is the most pixels for which looking for parts to skip costs more than it saves.
const smallArea = 40 * 40

func (r rect) small() bool { return r.width()*r.height() <= smallArea }

// opaque reports whether p's colour replaces what is under it.
func (p *prim) opaque() bool { return p.Gain == 256 && p.blend == 0 }

// canHide reports whether p is worth testing as a cover for a whole tile.
func (p *prim) canHide() bool {
	return p.bounds.width() >= tileWidth && p.bounds.height() >= tileHeight && (p.extra == floorExtra || p.extra == noExtra && p.opaque())
}

// hides reports whether a prim that canHide covers all of r.
func (p *prim) hides(r rect) bool {
	return p.bounds.intersect(r) == r && (p.extra == floorExtra || p.classify(r) == inside)
}

func (p *prim) round() bool { return p.op <= kernel.HollowCapsule }

func (p *prim) hollow() bool {
	return p.op == kernel.Ring || p.op == kernel.HollowCapsule || p.op == kernel.HollowBox
}

// overlap is how a region lies with respect to a shape.
type overlap uint8

const (
	outside overlap = iota
	astride
	inside
)

// classify is sure of inside and outside, and says astride when in doubt.
func (p *prim) classify(r rect) overlap {
	corner := point{float64(r.width() - 1), float64(r.height() - 1)}.scale(0.5) // from the middle to a corner pixel's centre
	d := point{float64(r.x0) + 0.5 + corner.x - float64(p.X), float64(r.y0) + 0.5 + corner.y - float64(p.Y)}
	axis := point{float64(p.Cos), float64(p.Sin)}
	place, spread := point{axis.dot(d), axis.cross(d)}, axis.extent(corner)

	outer := p.overlap(place, spread, p.ReachU, p.ReachV)
	if outer == outside || !p.hollow() {
		return outer
	}
	holeU := p.HoleU
	if p.round() {
		holeU = p.ReachU
	}
	hole := p.overlap(place.sub(point{float64(p.HoleAtU), float64(p.HoleAtV)}), spread, holeU, p.HoleV)
	return min(outer, inside-hole)
}

// overlap classifies the points within spread of place, against a solid shape of p's kind.
func (p *prim) overlap(place, spread point, reachU, reachV float32) overlap {
	u, v, reach := math.Abs(place.x)-float64(reachU), math.Abs(place.y), float64(reachV)
	if !p.round() {
		switch {
		case u-spread.x >= 0 || v-spread.y >= reach:
			return outside
		case u+spread.x <= -1 && v+spread.y <= reach-1:
			return inside
		}
		return astride
	}
	near, far := point{greater(u-spread.x, 0), greater(v-spread.y, 0)}, point{greater(u+spread.x, 0), v + spread.y}
	switch {
	case near.dot(near) >= reach*reach:
		return outside
	case reach > 1 && far.dot(far) <= (reach-1)*(reach-1):
		return inside
	}
	return astride
}

// narrow leaves out the columns of r that a steep shape, such as a line, does not reach in the rows of r.
func (p *prim) narrow(r rect) rect {
	sin := float64(p.Sin)
	if r.small() || math.Abs(sin) < 0.25 {
		return r
	}
	slope, reach := float64(p.Cos)/sin, float64(p.ReachV)/math.Abs(sin)+1
	top, bottom := float64((float64(r.y0)-float64(p.Y))*slope), float64((float64(r.y1)-float64(p.Y))*slope)
	left, right := float64(r.x0), float64(r.x1)
	r.x0, r.x1 = int16(clamp(float64(p.X)+min(top, bottom)-reach, left, right)), int16(clamp(float64(p.X)+max(top, bottom)+reach, left, right))
	return r
}
