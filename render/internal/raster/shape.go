package raster

import (
	"math"

	"github.com/framerail/framerail/render/internal/kernel"
)

// giantRadius is the largest radius that float32 draws well, to about a fiftieth of a pixel.
const giantRadius = 1 << 16

// giantPart is the side of the squares in which a larger shape is replaced by one of that radius.
const giantPart = 96

// circle is capsule for the commonest case, where most of its work is not needed.
func (b *batch) circle(centre point, radius, border float64) {
	if border > 0 || radius > giantRadius {
		b.capsule(&slab{point{1, 0}, around(centre.x, 0), around(centre.y, 0)}, radius, border)
		return
	}
	if !(radius > 0) {
		return
	}
	bounds := b.clip.touched(centre.x-radius, centre.y-radius, centre.x+radius, centre.y+radius)
	if bounds.empty() {
		return
	}
	p := b.add(bounds)
	// A soft edge adds π/12 to a disc's area, which would make small ones too heavy.
	const excess, faintest = 1.0 / 12, 1.0 / 3
	squared := radius * radius
	if squared < faintest {
		p.Gain *= float32(squared / faintest)
		p.bounds = b.clip.touched(centre.x-0.5, centre.y-0.5, centre.x+0.5, centre.y+0.5).union(bounds)
		squared = faintest
	}
	p.op, p.X, p.Y, p.Cos, p.ReachV = kernel.Disc, float32(centre.x), float32(centre.y), 1, float32(math.Sqrt(squared-excess)+0.5)
}

// capsule adds the points within radius of a segment, or within border of their outline.
func (b *batch) capsule(s *slab, radius, border float64) {
	if !(radius >= 0 && finite(radius) && s.finite()) {
		return
	}
	outer, hole := radius+border, radius-border
	if border == 0 {
		hole = 0
	}
	if outer <= giantRadius {
		b.prims = b.appendCapsule(b.prims, &b.clip, *s, outer, hole)
		return
	}
	if gap := s.gap(point{b.clip.x, b.clip.y}); gap.length()-b.clip.reach > outer || gap.length()+b.clip.reach < hole {
		return
	}
	b.clip.eachPart(giantPart, giantPart, func(part rect) {
		w := part.window()
		b.prims = b.appendCapsule(b.prims, &w, *s, outer, hole)
	})
}

// appendCapsule fits a capsule to a window. A giant one becomes a smaller one
// that touches it, which is close enough across a giantPart.
func (b *batch) appendCapsule(dst []prim, w *window, s slab, outer, hole float64) []prim {
	u, v := s.place(point{w.x, w.y})
	s.u = interval{clamp(u-w.reach, s.u.lo, s.u.hi), clamp(u+w.reach, s.u.lo, s.u.hi)}
	if outer > giantRadius {
		gap := s.gap(point{w.x, w.y})
		if distance := gap.length(); distance > giantRadius {
			gap = gap.scale(giantRadius / distance)
			if gap.x != 0 {
				s.u = around(u-gap.x, 0)
			}
			s.v = around(v-gap.y, 0)
			outer, hole = outer-distance+giantRadius, hole-distance+giantRadius
		}
		outer, hole = lesser(outer, 2*giantRadius), lesser(hole, 2*giantRadius)
	}
	centre, half := s.centre(), s.u.half()
	x, y := float64(math.Abs(s.axis.x)*half)+outer, float64(math.Abs(s.axis.y)*half)+outer
	bounds := w.touched(centre.x-x, centre.y-y, centre.x+x, centre.y+y)
	if bounds.empty() || outer <= 0 {
		return dst
	}
	p := prim{bounds: bounds, op: kernel.Capsule, blend: b.blend}
	p.Gain, p.Color, p.ReachU, p.ReachV = b.gain, b.color, float32(half), float32(outer+0.5)
	p.X, p.Y, p.Cos, p.Sin = float32(centre.x), float32(centre.y), float32(s.axis.x), float32(s.axis.y)
	if hole > 0 {
		p.op, p.HoleV = kernel.HollowCapsule, float32(hole+0.5)
		if half == 0 {
			p.op = kernel.Ring
		}
	}
	return append(dst, p)
}

// box adds a slab in recorded coordinates, or the points within border pixels of its outline.
func (b *batch) box(s *slab, border float64) {
	b.view.slab(s)
	if border == 0 {
		b.addBox(s)
		return
	}
	holeU, holeV := s.u.grow(-border), s.v.grow(-border)
	s.u, s.v = s.u.grow(border), s.v.grow(border)
	p := b.addBox(s)
	if holeU, holeV = holeU.within(s.u), holeV.within(s.v); p != nil && holeU.half() > 0 && holeV.half() > 0 {
		p.op = kernel.HollowBox
		p.HoleU, p.HoleAtU = float32(holeU.half()+0.5), float32(holeU.middle()-s.u.middle())
		p.HoleV, p.HoleAtV = float32(holeV.half()+0.5), float32(holeV.middle()-s.v.middle())
	}
}

// addBox cuts a slab in pixels down to the clip, in place, and adds it. It returns nil if it is out of sight.
func (b *batch) addBox(s *slab) *prim {
	if !s.finite() {
		return nil
	}
	u, v := s.place(point{b.clip.x, b.clip.y})
	s.u, s.v = s.u.within(around(u, b.clip.reach)), s.v.within(around(v, b.clip.reach))
	halfU, halfV := s.u.half(), s.v.half()
	if halfU <= 0 || halfV <= 0 {
		return nil
	}
	centre, spread := s.centre(), s.axis.extent(point{halfU, halfV})
	bounds := b.clip.touched(centre.x-spread.x, centre.y-spread.y, centre.x+spread.x, centre.y+spread.y)
	if bounds.empty() {
		return nil
	}
	p := b.add(bounds)
	p.op, p.ReachU, p.ReachV = kernel.Box, float32(halfU+0.5), float32(halfV+0.5)
	p.X, p.Y, p.Cos, p.Sin = float32(centre.x), float32(centre.y), float32(s.axis.x), float32(s.axis.y)
	return p
}
