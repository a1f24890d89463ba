package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

var samplers = []struct {
	name, doc string
	paint     func(*region, finish)
}{
	{"Blit", "the texels of Source, one to a pixel", upright(blit)},
	{"UprightNearest", "the region, coloured by the nearest texel of Source; at most 2 texels go to a pixel", upright(stretched(false))},
	{"UprightBilinear", "the same, coloured by the four nearest texels", upright(stretched(true))},
	{"Nearest", "a box, coloured by the nearest texel of Source", turned(false)},
	{"Bilinear", "a box, coloured by the four nearest texels", turned(true)},
}

// finish says what happens to a sprite's colour once it is sampled.
type finish uint8

const (
	plain  finish = iota // it goes over what is there
	tinted               // the same, times the shape's colour
	added                // it is tinted, and added
)

// tint is the shape's colour, with channels from 0 to 256.
func (r *region) tint() pairs {
	factors := r.color()
	for i, f := range factors {
		factors[i] = f.Add(f.Shr16(7))
	}
	return factors
}

func (r *region) multiply(p, by pairs) pairs {
	return r.unweigh(pairs{p[0].Mul16(by[0]), p[1].Mul16(by[1])})
}

// A sampler is like a cover, for colour. It has something of its own for each row.
type sampler func(r *region) (rows lanes.Cursor, strip func() func(row lanes.Mem) texels)

// upright paints a sprite that fills the region.
func upright(s sampler) func(*region, finish) {
	return func(r *region, f finish) {
		rows, strip := s(r)
		r.strips(func(inside lanes.M) {
			sample, gain, factors := strip(), lanes.Keep(inside, r.param("Gain")).Mul(r.F(1.0/256)), r.tint()
			for i, pair := range factors {
				factors[i] = round(pair.And(r.I(0xffff)).Float().Mul(gain)).Or(round(pair.Shr(16).Float().Mul(gain)).Shl(16))
			}
			r.rowsBeside(rows, func(at row) {
				color := sample(at.source)
				pixel := lanes.Keep(inside, color.pixel)
				if f != plain {
					pixel = fromPairs(r.multiply(color.pairs, factors)).pixel
				}
				if f == added {
					at.pixels.StoreInt(at.pixels.LoadInt().AddSat8(pixel))
				} else {
					at.pixels.StoreInt(r.over(at.pixels.LoadInt(), pixel))
				}
			})
		})
	}
}

func blitRows(r *region) {
	r.rowsBeside(r.sourceRows(), func(at row) {
		r.Each(r.width, func() { at.pixels.StoreInt(r.over(at.pixels.LoadInt(), at.source.LoadInt())) })
	})
}

func blit(r *region) (lanes.Cursor, func() func(lanes.Mem) texels) {
	return r.sourceRows(), func() func(lanes.Mem) texels { return func(row lanes.Mem) texels { return r.fromPixel(row.LoadInt()) } }
}

// texelAxis returns a function from a place on one of the shape's axes to 256ths
// of a texel, counted from the first texel's edge or centre. It never leaves the source.
func (r *region) texelAxis(axis string, fromCentre bool) func(lanes.F) lanes.I {
	scale, at := r.param("Hole"+axis).Mul(r.F(256)), r.param("HoleAt"+axis).Mul(r.F(256))
	last := sourceRecord.field(r.source, "Last"+axis).Float().Mul(r.F(256))
	if fromCentre {
		at = at.Sub(r.F(128))
	}
	return func(place lanes.F) lanes.I { return round(place.Mul(scale).Add(at).Clamp(r.F(0), last)) }
}

// stretched finds where each row samples once for the region, and where each column does once for its strip.
func stretched(bilinear bool) sampler {
	return func(r *region) (lanes.Cursor, func() func(lanes.Mem) texels) {
		first, stride := r.source.Pointer(), sourceRecord.field(r.source, "Stride").Int().Shl(2)
		upperAt := sourceRecord.field(r.source, "Scratch")
		const lowerAt, weightAt = 4 * maxRows, 8 * maxRows
		toT := r.texelAxis("V", bilinear)
		r.EachPadded(r.height, func() {
			t := toT(r.Index().Float().Add(r.y))
			upperAt.StoreInt(t.Shr(8).Mul(stride))
			if bilinear {
				upperAt.Offset(lowerAt).StoreInt(t.Add(r.I(255)).Shr(8).Mul(stride))
				upperAt.Offset(weightAt).StoreInt(t.And(r.I(255)))
			}
		})
		return lanes.Cursor{At: upperAt, Step: r.U(4)}, func() func(lanes.Mem) texels {
			s := r.texelAxis("U", bilinear)(r.column())
			window, across := s.Shr(8).Window(), r.mixer(s.And(r.I(255)))
			if !bilinear {
				return func(entry lanes.Mem) texels { return r.fromPixel(first.Add(entry.Count()).LoadWindow(window)) }
			}
			along := func(offset lanes.U) pairs {
				row := first.Add(offset)
				return across(r.split(row.LoadWindow(window)), r.split(row.Offset(4).LoadWindow(window)))
			}
			// Mostly a row's upper texels were the lower ones of the row before.
			heldAt, held := lanes.NewVar(r.U(-1)), [2]lanes.Var[lanes.I]{lanes.NewVar(r.I(0)), lanes.NewVar(r.I(0))}
			hold := func(p pairs) {
				held[0].Set(p[0])
				held[1].Set(p[1])
			}
			return func(entry lanes.Mem) texels {
				upper, lower := entry.Count(), entry.Offset(lowerAt).Count()
				r.If(upper.Sub(heldAt.Get()), func() { hold(along(upper)) })
				below := along(lower)
				mixed := r.mixer(entry.Offset(weightAt).Int())(pairs{held[0].Get(), held[1].Get()}, below)
				hold(below)
				heldAt.Set(lower)
				return fromPairs(mixed)
			}
		}
	}
}

// noteSize is the bytes of scratch that a row of a turned sprite takes. Later strips start further in.
const noteSize = 2 * 4 * lanes.Block

// turned paints a box with soft edges, and gathers each pixel's texels.
//
// A row is a long chain of steps, and the processor can look only so far ahead. So
// each strip takes two walks: one to note its texels and their weights, and one to blend them.
func turned(bilinear bool) func(*region, finish) {
	return func(r *region, f finish) {
		first, strideField := r.source.Pointer(), sourceRecord.field(r.source, "Stride")
		below, scratch := first.Add(strideField.Count().Times(4)), sourceRecord.field(r.source, "Scratch").Blocks(noteSize)
		spans := r.boxSpanner(false)()
		r.strips(func(inside lanes.M) {
			limits := r.unpack(r.findLimits(inside, spans).Shared())
			count, notes := limits[3].Sub(limits[0]), lanes.Cursor{At: scratch, Step: r.U(noteSize)}

			coverage, toS, toT := r.rectangle("ReachU", "ReachV"), r.texelAxis("U", bilinear), r.texelAxis("V", bilinear)
			local, gain, pitch, nextY := r.local(), lanes.Keep(inside, r.param("Gain")), strideField.Int(), stepper(limits[0].Lanes().Float(), r.F(1))
			r.Walk(count, []lanes.Cursor{notes}, func(_ lanes.U, at []lanes.Mem) {
				u, v := local(nextY().Add(r.y))
				s, t := toS(u), toT(v)
				at[0].StoreInt(t.Shr(8).Mul(pitch).Add(s.Shr(8)))
				at[0].Field(1).StoreInt(s.And(r.I(255)).Or(t.And(r.I(255)).Shl(8)).Or(round(coverage(u, v).Mul(gain)).Shl(16)))
			})
			tint := r.tint()
			pixels := lanes.Cursor{At: r.dst.Add(limits[0].Mul(r.rowBytes)), Step: r.rowBytes}
			r.Walk(count, []lanes.Cursor{notes, pixels}, func(_ lanes.U, at []lanes.Mem) {
				weights := at[0].Field(1).LoadInt()
				var color pairs
				if bilinear {
					across := r.mixer(weights.And(r.I(255)))
					along := func(row lanes.Mem) pairs {
						pair := row.GatherListed(at[0], 4, 2)
						return across(r.split(pair[0].Bits()), r.split(pair[1].Bits()))
					}
					upper, lower := along(first), along(below)
					color = r.mixer(weights.Shr(8).And(r.I(255)))(upper, lower)
				} else {
					color = r.split(first.GatherListed(at[0], 4, 1)[0].Bits())
				}
				if f != plain {
					color = r.multiply(color, tint)
				}
				b := [...]blend{plain: texelsOver, tinted: texelsOver, added: texelsAdd}[f]
				row{pixels: at[1]}.put(b(r, color, weights.Shr(16)))
			})
		})
	}
}
