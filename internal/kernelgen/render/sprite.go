package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// A sampler is like a cover, but gives a colour as well as a weight.
type sampler func(r *region) (strip func(gain lanes.F) (row func(j lanes.U) (color pairs, weight lanes.I)))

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
			color, weight := row(j)
			if tinted {
				color = tint(color)
			}
			pixels.StoreInt(b(r, pixels.LoadInt(), color, weight))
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

func blit(r *region) func(lanes.F) func(lanes.U) (pairs, lanes.I) {
	row := r.sourceRows()
	return func(gain lanes.F) func(lanes.U) (pairs, lanes.I) {
		weight := round(gain)
		return func(j lanes.U) (pairs, lanes.I) { return r.split(row(j).LoadInt()), weight }
	}
}

// texelAxis returns a function from a place on one of the shape's axes to 256ths
// of a texel, from the first texel's centre. It never leaves the source.
func (r *region) texelAxis(axis string) func(lanes.F) lanes.I {
	param := func(name string) lanes.F { return sourceRecord.field(r.source, name+axis).Float().Mul(r.F(256)) }
	scale, at, last := param("Scale"), param("At").Sub(r.F(128)), param("Last")
	return func(place lanes.F) lanes.I { return round(place.Mul(scale).Add(at).Clamp(r.F(0), last)) }
}

func mapped(bilinear bool) sampler {
	return func(r *region) func(lanes.F) func(lanes.U) (pairs, lanes.I) {
		coverage, toS, toT := r.rectangle("ReachU", "ReachV"), r.texelAxis("U"), r.texelAxis("V")
		texels, strideField := r.source.Pointer(), sourceRecord.field(r.source, "Stride")
		below, stride := texels.Add(strideField.Count().Times(4)), strideField.Int()
		return func(gain lanes.F) func(lanes.U) (pairs, lanes.I) {
			next := r.local()
			return func(lanes.U) (pairs, lanes.I) {
				u, v := next()
				weight, s, t := round(coverage(u, v).Mul(gain)), toS(u), toT(v)
				if !bilinear {
					s, t = s.Add(r.I(128)), t.Add(r.I(128))
				}
				index := t.Shr(8).Mul(stride).Add(s.Shr(8))
				if !bilinear {
					return r.split(texels.GatherInt(index, 4)), weight
				}
				s, t = s.And(r.I(255)), t.And(r.I(255))
				along := func(row lanes.Mem) pairs {
					return r.unweigh(r.mix(r.split(row.GatherInt(index, 4)), r.split(row.Offset(4).GatherInt(index, 4)), s))
				}
				return r.unweigh(r.mix(along(texels), along(below), t)), weight
			}
		}
	}
}
