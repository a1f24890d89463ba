package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// Pixels are premultiplied RGBA. A weight runs from 0 to 256, so that 0 changes
// nothing and 256 replaces exactly. One 32-bit multiplication weighs two
// channels, which lie 16 bits apart.

// roundSmall is Round for 0 to 2^23, where Go can do it with one addition.
var roundSmall = &lanes.Op{Go: "int32(math.Float32bits({a}+(1<<23)) & (1<<23 - 1))", AVX2: "VCVTPS2DQ [a], {r}", NEON: "fcvtns.4s {a}, {r}"}

func round(x lanes.F) lanes.I { return lanes.Apply[lanes.I](roundSmall, 0, x) }

// pairs is a pixel as red with blue, and green with alpha.
type pairs [2]lanes.I

func (r *region) split(pixel lanes.I) pairs { return pairs{pixel.And(r.I(0x00ff00ff)), pixel.Shr16(8)} }

func (p pairs) times(weight lanes.I) pairs { return pairs{p[0].Mul(weight), p[1].Mul(weight)} }

func (p pairs) plus(q pairs) pairs { return pairs{p[0].Add(q[0]), p[1].Add(q[1])} }

// nearest prepares weighted pairs for a division by 256 that rounds.
func (r *region) nearest(p pairs) pairs { return p.plus(pairs{r.I(0x00800080), r.I(0x00800080)}) }

// unweigh divides weighted pairs by 256.
func (r *region) unweigh(p pairs) pairs {
	p = r.nearest(p)
	return pairs{p[0].Shr16(8), p[1].Shr16(8)}
}

// join divides weighted pairs by 256 and makes a pixel of them.
func (r *region) join(p pairs) lanes.I {
	p = r.nearest(p)
	return p[0].Shr16(8).Or(p[1].And(r.I(0xff00ff00)))
}

// mixPair is a + (b-a)×weight/256, rounded, in each half. The processor has one instruction for the product and
// its rounding, given the weight as -128 times itself in each half, which spread makes; Go takes it as it is.
var (
	spread  = &lanes.Op{Go: "{a} + 0*({b}+{c})", AVX2: "VPMULLW [c], {b}, {r}", NEON: "mul.8h {c}, {b}, {r}"}
	mixPair = &lanes.Op{
		Go:   "({a} + (({b}-{a})*{c}+0x00800080)>>8) & 0x00ff00ff",
		AVX2: "VPSUBW [b], {a}, {t}; VPMULHRSW {c}, {t}, {u}; VPADDW {a}, {u}, {r}",
		NEON: "sub.8h {b}, {a}, {t}; sqrdmulh.8h {c}, {t}, {u}; add.8h {a}, {u}, {r}",
	}
)

// mixer returns a function that weighs from a toward b.
func (r *region) mixer(weight lanes.I) func(a, b pairs) pairs {
	weight = lanes.Apply[lanes.I](spread, 0, weight, weight.Bytes([4]int{0, 1, 0, 1}), r.I(0xff80ff80))
	return func(a, b pairs) pairs {
		return pairs{lanes.Apply[lanes.I](mixPair, 0, a[0], b[0], weight), lanes.Apply[lanes.I](mixPair, 0, a[1], b[1], weight)}
	}
}

// A blend prepares a colour at a weight, and returns a function that puts it on the pixels under it.
type blend func(r *region, color pairs, weight lanes.I) func(under lanes.I) lanes.I

var blends = [2]struct {
	name  string
	solid blend
}{{"Over", opaqueOver}, {"Add", texelsAdd}}

// opaqueOver is texelsOver for a colour whose alpha is 255.
func opaqueOver(r *region, color pairs, weight lanes.I) func(lanes.I) lanes.I {
	mix := r.mixer(weight)
	return func(under lanes.I) lanes.I { return fromPairs(mix(r.split(under), color)).pixel }
}

// texels is a colour in both forms. The generator drops whichever goes unused.
type texels struct {
	pixel lanes.I
	pairs pairs
}

func (r *region) fromPixel(pixel lanes.I) texels { return texels{pixel, r.split(pixel)} }

func fromPairs(p pairs) texels { return texels{p[0].Or(p[1].Shl(8)), p} }

// clearness is 1 less alpha, in 32768ths, given a pixel and its alpha in every byte. Go has it once, and
// the processor in each half. fade multiplies a pair by it, and rounds.
var (
	clearness = &lanes.Op{
		Go:   "int32(^uint32({a})>>24*257>>1) + 0*{b}",
		AVX2: "VPXOR #0xffffffff, {b}, {t}; VPSRLW $1, {t}, {r}", AVX512: "VPXORD #0xffffffff, {b}, {t}; VPSRLW $1, {t}, {r}",
		NEON: "eor #0xffffffff, {b}, {t}; ushr.8h $1, {t}, {r}",
	}
	fade = &lanes.Op{
		Go: "lanesFade({a}, {b})", AVX2: "VPMULHRSW {b}, {a}, {r}", NEON: "sqrdmulh.8h {b}, {a}, {r}",
		Helper: `func lanesFade(pair, by int32) int32 {
			both := (uint64(uint32(pair))*0x10001&0xff000000ff*uint64(uint32(by)) + 0x400000004000) >> 15 & 0xff000000ff
			return int32(both | both>>16)
		}`,
	}
)

// over is texelsOver at full weight.
func (r *region) over(under, color lanes.I) lanes.I {
	by, rest := lanes.Apply[lanes.I](clearness, 0, color, color.Bytes([4]int{3, 3, 3, 3})), r.split(under)
	return fromPairs(pairs{lanes.Apply[lanes.I](fade, 0, rest[0], by), lanes.Apply[lanes.I](fade, 0, rest[1], by)}).pixel.Add(color)
}

func texelsOver(r *region, color pairs, weight lanes.I) func(lanes.I) lanes.I {
	color = color.times(weight)
	// This is the weighted alpha over 255, rounded. With no channel above alpha, the sum below fits in 16 bits.
	alpha := color[1].Shr(16).Add(r.I(128))
	alpha = alpha.Add(alpha.Shr(8)).Shr(8)
	return func(under lanes.I) lanes.I { return r.join(r.split(under).times(r.I(256).Sub(alpha)).plus(color)) }
}

func texelsAdd(r *region, color pairs, weight lanes.I) func(lanes.I) lanes.I {
	return r.join(color.times(weight)).AddSat8
}
