package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// A sampler is like a cover, but each row gives a colour and a weight to put, unless all its weights are zero.
type sampler func(r *region) (strip func(gain lanes.F) (row func(j lanes.U, put putter)))

type putter func(color pairs, weight lanes.I)

var samplers = []struct {
	name, doc string
	strip     sampler
}{
	{"Blit", "the texels of Source, one to a pixel", blit},
	{"Nearest", "a box, coloured by the nearest texel of Source", mapped(false)},
	{"Bilinear", "a box, coloured by the four nearest texels", mapped(true)},
}

func sprite(r *region, s sampler, tinted bool, b blend) {
	tint, strip := r.tint(), s(r)
	r.strips(func(gain lanes.F) {
		row := strip(gain)
		r.rows(func(j lanes.U, pixels lanes.Mem) {
			row(j, func(color pairs, weight lanes.I) {
				if tinted {
					color = tint(color)
				}
				pixels.StoreInt(b(r, pixels.LoadInt(), color, weight))
			})
		})
	})
}

// tint returns a function that multiplies a colour by the shape's.
func (r *region) tint() func(pairs) pairs {
	factors := r.split(shapeRecord.field(r.shape, "Color").Int())
	for i, f := range factors {
		factors[i] = f.Add(f.Shr16(7)) // 255 becomes 256
	}
	return func(p pairs) pairs { return r.unweigh(pairs{p[0].Mul16(factors[0]), p[1].Mul16(factors[1])}) }
}

func blit(r *region) func(lanes.F) func(lanes.U, putter) {
	row := r.sourceRows()
	return func(gain lanes.F) func(lanes.U, putter) {
		weight := round(gain)
		return func(j lanes.U, put putter) { put(r.split(row(j).LoadInt()), weight) }
	}
}

// texelAxis returns a function from a place on one of the shape's axes to 256ths
// of a texel, counted from the first texel's edge or centre. It never leaves the source.
func (r *region) texelAxis(axis string, fromCentre bool) func(lanes.F) lanes.I {
	param := func(name string) lanes.F { return sourceRecord.field(r.source, name+axis).Float().Mul(r.F(256)) }
	scale, at, last := param("Scale"), param("At"), param("Last")
	if fromCentre {
		at = at.Sub(r.F(128))
	}
	return func(place lanes.F) lanes.I { return round(place.Mul(scale).Add(at).Clamp(r.F(0), last)) }
}

func mapped(bilinear bool) sampler {
	return func(r *region) func(lanes.F) func(lanes.U, putter) {
		coverage, toS, toT := r.rectangle("ReachU", "ReachV"), r.texelAxis("U", bilinear), r.texelAxis("V", bilinear)
		texels, strideField := r.source.Pointer(), sourceRecord.field(r.source, "Stride")
		below, stride := texels.Add(strideField.Count().Times(4)), strideField.Int()
		sample := func(s, t lanes.I) pairs {
			index := t.Shr(8).Mul(stride).Add(s.Shr(8))
			if !bilinear {
				return r.split(texels.GatherInt(index, 4))
			}
			across := r.mixer(s.And(r.I(255)))
			along := func(row lanes.Mem) pairs {
				pair := row.Gather(index, 4, 2)
				return across(r.split(pair[0].Bits()), r.split(pair[1].Bits()))
			}
			upper, lower := along(texels), along(below)
			return r.mixer(t.And(r.I(255)))(upper, lower)
		}
		return func(gain lanes.F) func(lanes.U, putter) {
			next := r.local()
			return func(_ lanes.U, put putter) {
				u, v := next()
				weight := round(coverage(u, v).Mul(gain))
				r.IfAny(weight.Gt(r.I(0)), func() { put(sample(toS(u), toT(v)), weight) })
			}
		}
	}
}
