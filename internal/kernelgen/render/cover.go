package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

var covers = []struct {
	name, doc string
	paint     func(*region, blend)
}{
	{"Disc", "a circle", rounded(true, false).paint},
	{"Ring", "a circle with a hole", rounded(true, true).paint},
	{"Capsule", "the points near a segment", rounded(false, false).paint},
	{"HollowCapsule", "a capsule with a hole", rounded(false, true).paint},
	{"Box", "a turned rectangle", box(false).paint},
	{"HollowBox", "a box with a hole", box(true).paint},
	{"Fill", "the whole region", fill},
	{"Traced", "the float32 cells of Source, which it zeroes", traced},
	{"Winding", "the sum down each column of the cells of Source, which it zeroes", winding},
}

// A cover describes coverage, from 0 to 1, in three stages: once a kernel, once a strip, and once for each y.
type cover struct {
	hollow bool
	start  func(r *region) (spans spanner, strip func() func(y lanes.F) lanes.F)
}

// painter starts a strip, and returns a function that blends the shape's colour into a row at a given coverage.
func (r *region) painter(b blend) func(inside lanes.M) func(row, lanes.F) {
	color := r.color()
	return func(inside lanes.M) func(row, lanes.F) {
		gain := lanes.Keep(inside, r.param("Gain"))
		return func(at row, coverage lanes.F) {
			at.put(b(r, color, round(coverage.Mul(gain))))
		}
	}
}

// filler starts a strip, and returns a function that blends the shape's colour into the whole of a row.
func (r *region) filler(b blend, inside lanes.M) func(row) {
	blended := b(r, r.color(), round(lanes.Keep(inside, r.param("Gain"))))
	return func(at row) { at.put(blended) }
}

func (c cover) paint(r *region, b blend) {
	spans, strip := c.start(r)
	painter := r.painter(b)
	r.spannedStrips(spans, func(inside lanes.M) (edge, even func(row)) {
		coverage, put := strip(), painter(inside)
		if !c.hollow {
			even = r.filler(b, inside)
		}
		return func(at row) { put(at, coverage(at.y)) }, even
	})
}

func fill(r *region, b blend) {
	r.strips(func(inside lanes.M) { r.evenRows(r.U(0), r.height, r.filler(b, inside)) })
}

// stepper returns a function that gives start on its first call in a loop, and step more on each after it.
func stepper(start, step lanes.F) func() lanes.F {
	v := lanes.NewVar(start.Sub(step))
	return func() lanes.F {
		next := v.Get().Add(step)
		v.Set(next)
		return next
	}
}

// column is the distance along X from the shape's centre to the lane's pixels.
func (r *region) column() lanes.F { return r.Index().Float().Add(r.x) }

// local starts a strip, and returns a function that gives a row's place on the shape's axes.
func (r *region) local() func(y lanes.F) (u, v lanes.F) {
	x, cos, sin := r.column(), r.param("Cos"), r.param("Sin")
	along, across := x.Mul(cos), x.Mul(sin)
	return func(y lanes.F) (lanes.F, lanes.F) { return y.Mul(sin).Add(along), y.Mul(cos).Sub(across) }
}

// ramp returns the coverage of a band, by distance from its middle. One that is
// narrower than a pixel never covers more than its width.
func (r *region) ramp(reachField string) func(distance lanes.F) lanes.F {
	reach := r.param(reachField)
	most := reach.Add(reach).Sub(r.F(1)).Clamp(r.F(0), r.F(1))
	return func(distance lanes.F) lanes.F { return reach.Sub(distance).Clamp(r.F(0), most) }
}

// rectangle returns the coverage of a rectangle, by place on its axes.
func (r *region) rectangle(fieldU, fieldV string) func(u, v lanes.F) lanes.F {
	alongU, alongV := r.ramp(fieldU), r.ramp(fieldV)
	return func(u, v lanes.F) lanes.F { return alongU(u.Abs()).Mul(alongV(v.Abs())) }
}

func rounded(circle, hollow bool) cover {
	return cover{hollow, func(r *region) (spanner, func() func(lanes.F) lanes.F) {
		outer, hole := r.ramp("ReachV"), r.ramp("HoleV")
		return r.roundSpanner(circle, hollow), func() func(lanes.F) lanes.F {
			squared := r.squaredDistance(circle)
			return func(y lanes.F) lanes.F {
				distance := squared(y).Sqrt()
				if hollow {
					return outer(distance).Sub(hole(distance)).Max(r.F(0))
				}
				return outer(distance)
			}
		}
	}}
}

// squaredDistance starts a strip. Each row's distance is from the centre of a circle, or the segment of a capsule.
func (r *region) squaredDistance(circle bool) func(y lanes.F) lanes.F {
	if circle {
		x := r.column()
		xx := x.Mul(x)
		return func(y lanes.F) lanes.F { return y.Mul(y).Add(xx) }
	}
	local, half := r.local(), r.param("ReachU")
	return func(y lanes.F) lanes.F {
		u, v := local(y)
		u = u.Abs().Sub(half).Max(r.F(0))
		return u.Mul(u).Add(v.Mul(v))
	}
}

func box(hollow bool) cover {
	return cover{hollow, func(r *region) (spanner, func() func(lanes.F) lanes.F) {
		outer, hole := r.rectangle("ReachU", "ReachV"), r.rectangle("HoleU", "HoleV")
		holeU, holeV := r.param("HoleAtU"), r.param("HoleAtV")
		return r.boxSpanner(hollow), func() func(lanes.F) lanes.F {
			local := r.local()
			return func(y lanes.F) lanes.F {
				u, v := local(y)
				if hollow {
					return outer(u, v).Sub(hole(u.Sub(holeU), v.Sub(holeV))).Max(r.F(0))
				}
				return outer(u, v)
			}
		}
	}}
}

// sourceRows is the rows of the source.
func (r *region) sourceRows() lanes.Cursor {
	return lanes.Cursor{At: r.source.Pointer(), Step: sourceRecord.field(r.source, "Stride").Count().Times(4)}
}

// stamps loops over glyphs by itself, since a call would cost as much as a glyph.
func stamps(k *lanes.Kernel, b blend) {
	dst, r := k.Mem("dst", "*uint32"), &region{Kernel: k, rowBytes: k.Count("stride")}
	width, height := k.Count("width"), k.Count("height")
	left, top := k.Count("left"), k.Count("top")
	r.shape = k.Mem("shape", "*Shape")
	all, count := k.Mem("stamps", "*Stamp"), k.Count("count")
	color, gain := r.color(), round(r.param("Gain").Mul(k.F(257)))
	k.Loop(count, func(i lanes.U) {
		stamp := all.Add(i.Times(stampSize))
		side := func(name string, origin lanes.U) lanes.U { return stampRecord.field(stamp, name).Count().Sub(origin) }
		x0, y0, x1, y1 := side("Left", left), side("Top", top), side("Right", left), side("Bottom", top)
		x, y, pitch := x0.Max(k.U(0)), y0.Max(k.U(0)), x1.Sub(x0)
		r.width, r.height = x1.Min(width).Sub(x), y1.Min(height).Sub(y)
		k.If(k.U(0).Sub(r.width.Min(r.height)).Sar(31), func() {
			r.dst = dst.Add(y.Mul(r.rowBytes).Add(x.Times(4)))
			mask := stamp.Pointer().Add(y.Sub(y0).Mul(pitch).Add(x.Sub(x0)))
			r.strips(func(inside lanes.M) {
				gain := lanes.Keep(inside, gain)
				r.rowsBeside(lanes.Cursor{At: mask, Step: pitch}, func(at row) {
					weight := at.source.LoadUint8().Mul(gain).Add(k.I(1 << 15)).Shr(16)
					at.put(b(r, color, weight))
				})
			})
		})
	})
}
