package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// A cover describes coverage, from 0 to 1, in three stages: once a kernel, once
// a strip, and once for each row j of the strip.
type cover func(r *region) (strip func() (row func(j lanes.U) lanes.F))

var covers = []struct {
	name, doc string
	strip     cover
}{
	{"Disc", "a circle", rounded(true, false)},
	{"Ring", "a circle with a hole", rounded(true, true)},
	{"Capsule", "the points near a segment", rounded(false, false)},
	{"HollowCapsule", "a capsule with a hole", rounded(false, true)},
	{"Box", "a turned rectangle", box(false)},
	{"HollowBox", "a box with a hole", box(true)},
	{"Fill", "the whole region", fill},
	{"Mask", "the float32 cells of Source", mask},
	{"Winding", "the sum down each column of the cells of Source, which it zeroes", winding},
}

// paint blends the shape's colour through a cover.
func paint(r *region, c cover, b blend) {
	color, strip := r.split(shapeRecord.field(r.shape, "Color").Int()), c(r)
	r.strips(func(gain lanes.F) {
		row := strip()
		r.rows(func(j lanes.U, pixels lanes.Mem) {
			weight := round(row(j).Mul(gain))
			pixels.StoreInt(b(r, pixels.LoadInt(), color, weight))
		})
	})
}

// stepper returns a function that gives start on its first row, and step more on each after it.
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

// local starts a strip, and returns a function that gives each row's place on the shape's axes.
func (r *region) local() func() (u, v lanes.F) {
	x, cos, sin := r.column(), r.param("Cos"), r.param("Sin")
	u, v := stepper(x.Mul(cos).Add(r.y.Mul(sin)), sin), stepper(r.y.Mul(cos).Sub(x.Mul(sin)), cos)
	return func() (lanes.F, lanes.F) { return u(), v() }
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
	return func(r *region) func() func(lanes.U) lanes.F {
		outer, hole := r.ramp("ReachV"), r.ramp("HoleV")
		return func() func(lanes.U) lanes.F {
			squared := r.squaredDistance(circle)
			return func(lanes.U) lanes.F {
				distance := squared().Sqrt()
				if hollow {
					return outer(distance).Sub(hole(distance)).Max(r.F(0))
				}
				return outer(distance)
			}
		}
	}
}

// squaredDistance starts a strip. Each row's distance is from the centre of a circle, or the segment of a capsule.
func (r *region) squaredDistance(circle bool) func() lanes.F {
	if circle {
		x := r.column()
		xx, nextY := x.Mul(x), stepper(r.y, r.F(1))
		return func() lanes.F {
			y := nextY()
			return y.Mul(y).Add(xx)
		}
	}
	next, half := r.local(), r.param("ReachU")
	return func() lanes.F {
		u, v := next()
		u = u.Abs().Sub(half).Max(r.F(0))
		return u.Mul(u).Add(v.Mul(v))
	}
}

func box(hollow bool) cover {
	return func(r *region) func() func(lanes.U) lanes.F {
		outer, hole := r.rectangle("ReachU", "ReachV"), r.rectangle("HoleU", "HoleV")
		holeU, holeV := r.param("HoleAtU"), r.param("HoleAtV")
		return func() func(lanes.U) lanes.F {
			next := r.local()
			return func(lanes.U) lanes.F {
				u, v := next()
				if hollow {
					return outer(u, v).Sub(hole(u.Sub(holeU), v.Sub(holeV))).Max(r.F(0))
				}
				return outer(u, v)
			}
		}
	}
}

func fill(r *region) func() func(lanes.U) lanes.F {
	return func() func(lanes.U) lanes.F { return func(lanes.U) lanes.F { return r.F(1) } }
}

// sourceRows returns a function that gives row j of the source.
func (r *region) sourceRows() func(j lanes.U) lanes.Mem {
	first, stride := r.source.Pointer(), sourceRecord.field(r.source, "Stride").Count().Times(4)
	return func(j lanes.U) lanes.Mem { return first.Add(j.Mul(stride)) }
}

func mask(r *region) func() func(lanes.U) lanes.F {
	row := r.sourceRows()
	return func() func(lanes.U) lanes.F { return func(j lanes.U) lanes.F { return row(j).Load() } }
}

// winding sums down columns, not along rows as is usual, so that lanes need nothing from each other.
func winding(r *region) func() func(lanes.U) lanes.F {
	row := r.sourceRows()
	return func() func(lanes.U) lanes.F {
		sum := lanes.NewVar(r.F(0))
		return func(j lanes.U) lanes.F {
			cells := row(j)
			total := sum.Get().Add(cells.Load())
			cells.Store(r.F(0))
			sum.Set(total)
			return total.Abs().Min(r.F(1))
		}
	}
}

func trace(r *region) {
	strip := rounded(false, false)(r)
	r.strips(func(gain lanes.F) {
		row, inside := strip(), gain.Gt(r.F(0))
		r.rows(func(j lanes.U, cells lanes.Mem) { cells.Store(lanes.Keep(inside, row(j)).Max(cells.Load())) })
	})
}

// edge gives each cell the change, from the cell above, in the exact area that lies below the edge.
func edge(k *lanes.Kernel) {
	cells, width, height := k.Mem("cells", "*float32"), k.Count("width"), k.Count("height")
	left, right, y, slope, sign := k.Float("left"), k.Float("right"), k.Float("y"), k.Float("slope"), k.Float("sign")
	zero, one := k.F(0), k.F(1)
	k.EachPadded(width, func() {
		column := k.Index().Float()
		x0, x1 := column.Clamp(left, right), column.Add(one).Clamp(left, right)
		y0, y1 := x0.Sub(left).Mul(slope).Add(y), x1.Sub(left).Mul(slope).Add(y)
		const leastRise = 1.0 / 1024 // so that a level edge needs no case of its own
		top := y0.Min(y1)
		bottom := y0.Max(y1).Max(top.Add(k.F(leastRise)))
		scale := x1.Sub(x0).Mul(sign).Div(bottom.Sub(top).Max(k.F(leastRise / 2)))
		above, nextRow := lanes.NewVar(zero), stepper(zero, one)
		k.Loop(height, func(j lanes.U) {
			ceiling := nextRow()
			floor := ceiling.Add(one)
			from, to := top.Clamp(ceiling, floor), bottom.Clamp(ceiling, floor)
			within := to.Sub(from).Mul(floor.Sub(from.Add(to).Mul(k.F(0.5))))
			area := bottom.Min(ceiling).Sub(top).Max(zero).Add(within).Mul(scale)
			row := cells.Add(j.Times(4 * stride))
			row.Store(area.Sub(above.Get()).Add(row.Load()))
			above.Set(area)
		})
	})
}
