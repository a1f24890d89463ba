package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// A span is the values of y between lo and hi, in each lane's column. It is empty if hi is not above lo.
type span struct{ lo, hi lanes.F }

// A spanner starts a strip, and returns a span outside which a shape covers nothing, and one within which it is
// even: solid, or for a hollow shape clear. Both err on the safe side, so pixels do not depend on them.
type spanner func() (outer, even span)

const (
	// spanMargin is more than rounding can move an outline, in pixels.
	spanMargin = 1.0 / 8
	// spanRows is the least height at which finding spans saves more than it costs.
	spanRows = 24
)

// reaches returns how far coverage extends, and how far it is full, given the field of a reach.
func (r *region) reaches(field string) (some, full lanes.F) {
	reach := r.param(field)
	return reach.Add(r.F(spanMargin)), reach.Sub(r.F(1 + spanMargin))
}

// chord is the span of a circle.
func (r *region) chord(radius lanes.F) span {
	x, radius := r.column(), radius.Max(r.F(0))
	half := radius.Mul(radius).Sub(x.Mul(x)).Max(r.F(0)).Sqrt()
	return span{half.Neg(), half}
}

// boxSpans starts a strip, and returns the spans of boxes on the shape's axes, by centre and half-size.
func (r *region) boxSpans() func(atU, atV, halfU, halfV lanes.F) span {
	// Solve |start + y×step - at| < half. A step of zero is taken as a tiny one.
	band := func(start, step lanes.F) func(at, half lanes.F) span {
		inverse, sign := r.F(1).Div(step.Abs().Max(r.F(1e-9))), step.Bits().And(r.I(1<<31))
		return func(at, half lanes.F) span {
			middle := at.Sub(start).Bits().Xor(sign).AsFloat()
			return span{middle.Sub(half).Mul(inverse), middle.Add(half).Mul(inverse)}
		}
	}
	x, cos, sin := r.column(), r.param("Cos"), r.param("Sin")
	alongU, alongV := band(x.Mul(cos), sin), band(x.Mul(sin).Neg(), cos)
	return func(atU, atV, halfU, halfV lanes.F) span {
		u, v := alongU(atU, halfU), alongV(atV, halfV)
		return span{u.lo.Max(v.lo), u.hi.Min(v.hi)}
	}
}

func (r *region) roundSpanner(circle, hollow bool) spanner {
	return func() (span, span) {
		some, full := r.reaches("ReachV")
		if hollow {
			_, full = r.reaches("HoleV")
		}
		if circle {
			return r.chord(some), r.chord(full)
		}
		box, zero, half := r.boxSpans(), r.F(0), r.param("ReachU")
		return box(zero, zero, half.Add(some), some), box(zero, zero, half, full)
	}
}

func (r *region) boxSpanner(hollow bool) spanner {
	return func() (span, span) {
		box, zero := r.boxSpans(), r.F(0)
		someU, fullU := r.reaches("ReachU")
		someV, fullV := r.reaches("ReachV")
		if !hollow {
			return box(zero, zero, someU, someV), box(zero, zero, fullU, fullV)
		}
		_, fullU = r.reaches("HoleU")
		_, fullV = r.reaches("HoleV")
		return box(zero, zero, someU, someV), box(r.param("HoleAtU"), r.param("HoleAtV"), fullU, fullV)
	}
}

// rowAfter returns the first row of the region whose y is not below the given one.
func (r *region) rowAfter(y lanes.F) lanes.I {
	return round(y.Sub(r.y).Add(r.F(0.5)).Clamp(r.F(0), r.height.Lanes().Float()))
}

// anyRows returns the rows that lie in s in any lane.
func (r *region) anyRows(inside lanes.M, s span) (first, end lanes.U) {
	counts := inside.And(s.lo.Lt(s.hi))
	return lanes.Select(counts, r.rowAfter(s.lo), r.I(maxRows)).Least(), lanes.Keep(counts, r.rowAfter(s.hi)).Greatest()
}

// everyRows returns the rows that lie in s in every lane.
func (r *region) everyRows(inside lanes.M, s span) (first, end lanes.U) {
	return lanes.Keep(inside, r.rowAfter(s.lo)).Greatest(), lanes.Select(inside, r.rowAfter(s.hi), r.I(maxRows)).Least()
}

// spannedRows runs edge on the rows of a strip that a shape's outline may cross, and even, unless it is nil, on those between.
func (r *region) spannedRows(inside lanes.M, spans spanner, edge, even func(row)) {
	var limits [4]lanes.Var[lanes.U]
	for i, start := range []lanes.U{r.U(0), r.height, r.height, r.height} {
		limits[i] = lanes.NewVar(start)
	}
	r.If(r.U(spanRows-1).Sub(r.height).Sar(31), func() {
		outer, inner := spans()
		first, end := r.anyRows(inside, outer)
		lo, hi := r.everyRows(inside, inner)
		// With no even rows, all go in the first walk, since each walk ends in a branch that is hard to predict.
		none := hi.Sub(lo).Sub(r.U(1)).Sar(31).And(r.U(maxRows))
		lo, hi = lo.Add(none).Max(first).Min(end), hi.Add(none).Max(first).Min(end)
		for i, limit := range []lanes.U{first, lo, hi, end} {
			limits[i].Set(limit)
		}
	})
	r.rows(limits[0].Get(), limits[1].Get(), edge)
	r.If(limits[3].Get().Sub(limits[1].Get()), func() {
		if even != nil {
			r.rows(limits[1].Get(), limits[2].Get(), even)
		}
		r.rows(limits[2].Get(), limits[3].Get(), edge)
	})
}
