package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// A span is the values of y between lo and hi, in each lane's column. It is empty if hi is not above lo.
type span struct{ lo, hi lanes.F }

// A spanner starts a kernel, and then for each strip returns a span outside which a shape covers nothing, and one within which it is
// even: solid, or for a hollow shape clear. Both err on the safe side, so pixels do not depend on them.
type spanner func() (strip func() (outer, even span))

const (
	// spanMargin is more than rounding can move an outline, in pixels.
	spanMargin = 1.0 / 8
	// spanRows is the least height at which finding spans saves more than it costs.
	spanRows = 24
	// leastEvenRows is the most even rows that are painted as if an edge crossed them.
	leastEvenRows = 4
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

// boxSpans returns a function that starts a strip, and returns the spans of boxes on the shape's axes, by centre and half-size.
func (r *region) boxSpans() func() func(atU, atV, halfU, halfV lanes.F) span {
	// Solve |start + y×step - at| < half. A step of zero is taken as a tiny one.
	band := func(step lanes.F) func(start, at, half lanes.F) span {
		inverse, sign := r.F(1).Div(step.Abs().Max(r.F(1e-9))), step.Bits().And(r.I(1<<31))
		return func(start, at, half lanes.F) span {
			middle := at.Sub(start).Bits().Xor(sign).AsFloat()
			return span{middle.Sub(half).Mul(inverse), middle.Add(half).Mul(inverse)}
		}
	}
	cos, sin := r.param("Cos"), r.param("Sin")
	alongU, alongV, back := band(sin), band(cos), sin.Neg()
	return func() func(atU, atV, halfU, halfV lanes.F) span {
		x := r.column()
		startU, startV := x.Mul(cos), x.Mul(back)
		return func(atU, atV, halfU, halfV lanes.F) span {
			u, v := alongU(startU, atU, halfU), alongV(startV, atV, halfV)
			return span{u.lo.Max(v.lo), u.hi.Min(v.hi)}
		}
	}
}

func (r *region) roundSpanner(circle, hollow bool) spanner {
	return func() func() (span, span) {
		some, full := r.reaches("ReachV")
		if hollow {
			_, full = r.reaches("HoleV")
		}
		boxes, zero, half := r.boxSpans(), r.F(0), r.param("ReachU")
		return func() (span, span) {
			if circle {
				return r.chord(some), r.chord(full)
			}
			box := boxes()
			return box(zero, zero, half.Add(some), some), box(zero, zero, half, full)
		}
	}
}

func (r *region) boxSpanner(hollow bool) spanner {
	return func() func() (span, span) {
		boxes, zero := r.boxSpans(), r.F(0)
		someU, fullU := r.reaches("ReachU")
		someV, fullV := r.reaches("ReachV")
		atU, atV := zero, zero
		if hollow {
			_, fullU = r.reaches("HoleU")
			_, fullV = r.reaches("HoleV")
			atU, atV = r.param("HoleAtU"), r.param("HoleAtV")
		}
		return func() (span, span) {
			box := boxes()
			return box(zero, zero, someU, someV), box(atU, atV, fullU, fullV)
		}
	}
}

// rowAfter returns the first row of the region whose y is not below the given one.
func (r *region) rowAfter(y lanes.F) lanes.I {
	return round(y.Sub(r.y).Add(r.F(0.5)).Clamp(r.F(0), r.height.Lanes().Float()))
}

// limits are rows of a strip: a shape lies from the first up to the fourth, and is even from the second up to the third.
type limits [4]lanes.U

// findLimits returns a strip's limits, one in each byte.
func (r *region) findLimits(inside lanes.M, spans func() (outer, even span)) lanes.I {
	outer, even := spans()
	// The greatest of a byte is the least of its complement. A lane that does not count has the greatest bytes.
	const complement = 0xff00ff00
	pair := func(counts lanes.M, least, greatest lanes.I) lanes.I {
		return lanes.Select(counts, least.Or(greatest.Shl(8)), r.I(maxRows))
	}
	reached := pair(inside.And(outer.lo.Lt(outer.hi)), r.rowAfter(outer.lo), r.rowAfter(outer.hi))
	all := reached.Or(pair(inside, r.rowAfter(even.hi), r.rowAfter(even.lo)).Shl(16)).Xor(r.I(complement)).LeastBytes().Xor(r.I(complement))
	first, end, hi, lo := all.And(r.I(0xff)), all.Shr(8).And(r.I(0xff)), all.Shr(16).And(r.I(0xff)), all.Shr(24)
	first = first.Min(end) // so that no address is made far outside the region

	// With few even rows, all go in the first walk, since each walk ends in a branch that is hard to predict.
	some := hi.Sub(lo).Gt(r.I(leastEvenRows))
	lo, hi = lanes.Select(some, lo, end).Clamp(first, end), lanes.Select(some, hi, end).Clamp(first, end)
	return first.Or(lo.Shl(8)).Or(hi.Shl(16)).Or(end.Shl(24))
}

func (r *region) unpack(packed lanes.U) limits {
	mask := r.U(0xff)
	return limits{packed.And(mask), packed.Sar(8).And(mask), packed.Sar(16).And(mask), packed.Sar(24)}
}

// spannedStrips walks the rows of each strip that a shape reaches. strip returns what to do with the
// rows that its outline may cross, and with those between, which may be nil.
func (r *region) spannedStrips(spans spanner, strip func(inside lanes.M) (edge, even func(row))) {
	// Finding limits takes long from start to end, so all strips do that first, where they overlap.
	scratch, tall := sourceRecord.field(r.source, "Scratch"), r.U(spanRows-1).Sub(r.height).Sar(31)
	r.If(tall, func() {
		strip := spans()
		r.strips(func(inside lanes.M) { scratch.StoreInt(r.findLimits(inside, strip)) })
	})
	r.strips(func(inside lanes.M) {
		edge, even := strip(inside)
		packed := lanes.NewVar(r.height.Times(0x01010100))
		r.If(tall, func() { packed.Set(scratch.LoadInt().Shared()) })
		rows := r.unpack(packed.Get())
		r.rows(rows[0], rows[1], edge)
		r.If(rows[3].Sub(rows[1]), func() {
			if even != nil {
				r.evenRows(rows[1], rows[2], even)
			}
			r.rows(rows[2], rows[3], edge)
		})
	})
}
