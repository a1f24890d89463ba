package raster

import (
	"math"

	"github.com/framerail/framerail/render/internal/kernel"
)

// prim is one thing to paint, in pixels. It fills a cache line.
type prim struct {
	kernel.Shape
	bounds rect // within the clip, and never empty
	op     kernel.Op
	blend  uint8 // 0 for alpha, 1 for additive
	extra  extra
	ref    int32 // index into the batch's table for extra
}

// extra says which of a batch's tables holds the rest of a prim.
type extra uint8

const (
	noExtra extra = iota
	glyphExtra
	spriteExtra
	polygonExtra
	strokeExtra
)

// smallArea is the most pixels for which looking for parts to skip costs more than it saves.
const smallArea = 40 * 40

func (r rect) small() bool { return r.width()*r.height() <= smallArea }

// canHide reports whether p is worth testing as a cover for a whole tile.
func (p *prim) canHide() bool {
	return p.Gain == 256 && p.blend == 0 && p.extra == noExtra && p.bounds.width() >= tileWidth && p.bounds.height() >= tileHeight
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
	halfX, halfY := float64(r.width()-1)*0.5, float64(r.height()-1)*0.5 // to the corner pixels' centres
	d := point{float64(r.x0) + 0.5 + halfX - float64(p.X), float64(r.y0) + 0.5 + halfY - float64(p.Y)}
	axis := point{float64(p.Cos), float64(p.Sin)}
	cos, sin := math.Abs(axis.x), math.Abs(axis.y)
	place, spread := point{axis.dot(d), axis.cross(d)}, point{cos*halfX + sin*halfY, sin*halfX + cos*halfY}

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

// walk visits the parts of r that p touches. It halves those that lie astride
// an edge until they have at most leaf pixels, so that a shape costs in
// proportion to its outline and not to its bounds.
func (p *prim) walk(r rect, leaf int, visit func(part rect, solid bool)) {
	switch overlap := p.classify(r); {
	case overlap == outside:
	case overlap == inside || r.width()*r.height() <= leaf:
		visit(r, overlap == inside)
	default:
		a, b := r, r
		if r.width() > max(r.height(), kernel.Overrun) {
			a.x1 = r.x0 + int16((r.width()/2+kernel.Overrun-1)&^(kernel.Overrun-1)) // whole vectors
			b.x0 = a.x1
		} else {
			a.y1 = r.y0 + int16(r.height()/2)
			b.y0 = a.y1
		}
		p.walk(a, leaf, visit)
		p.walk(b, leaf, visit)
	}
}

// cut visits parts of r that are a good size for the kernels, and include all that p touches.
func (p *prim) cut(r rect, visit func(part rect, solid bool)) {
	const leaf, thin = 16, 6
	switch {
	case min(r.width(), r.height()) <= leaf/2:
		visit(r, false)
	case p.ReachV <= thin && p.ReachU > leaf:
		p.follow(r, visit)
	default:
		p.walk(r, leaf*leaf, visit)
	}
}

// follow steps along a line, in whichever direction it mostly runs, and visits the pixels on each side of it.
func (p *prim) follow(r rect, visit func(part rect, solid bool)) {
	const step = 8
	centre, axis := point{float64(p.X), float64(p.Y)}, point{float64(p.Cos), float64(p.Sin)}
	steep := math.Abs(axis.y) > math.Abs(axis.x)
	if steep {
		r, centre, axis = r.transposed(), point{centre.y, centre.x}, point{axis.y, axis.x}
	}
	slope := axis.y / axis.x
	spread := math.Abs(float64(p.ReachV)/axis.x) + math.Abs(slope)*(step-1)/2
	top, bottom := float64(r.y0), float64(r.y1)
	for x := r.x0; x < r.x1; x += step {
		y := centre.y + (float64(x)+step/2-centre.x)*slope + 0.5 // the half makes truncation find pixel centres
		part := rect{x, int16(clamp(y-spread, top, bottom)), min(x+step, r.x1), int16(clamp(y+spread, top, bottom))}
		if steep {
			part = part.transposed()
		}
		if !part.empty() {
			visit(part, false)
		}
	}
}
