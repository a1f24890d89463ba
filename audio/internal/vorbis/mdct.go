package vorbis

import (
	"math"
	"math/bits"

	"github.com/framerail/framerail/stage/geom"
)

// A phasor is a complex number. Go's own would let products fuse.
type phasor struct{ re, im float32 }

func turn(angle float64) phasor {
	sin, cos := geom.Sincos(angle)
	return phasor{float32(cos), float32(sin)}
}

func (a phasor) plus(b phasor) phasor  { return phasor{a.re + b.re, a.im + b.im} }
func (a phasor) minus(b phasor) phasor { return phasor{a.re - b.re, a.im - b.im} }
func (a phasor) times(b phasor) phasor {
	return phasor{float32(a.re*b.re) - float32(a.im*b.im), float32(a.re*b.im) + float32(a.im*b.re)}
}

// A transform is a DCT-IV of one size, by a Fourier transform of half that. The inverse MDCT is its result, unfolded.
type transform struct {
	lines    int
	twists   []phasor  // applied before and after
	twiddles []phasor  // from index n, those that join two transforms of size n
	slope    []float32 // the rising half of the window
	work     []phasor
}

func newTransform(lines int) *transform {
	half := lines / 2
	t := &transform{lines, make([]phasor, half), make([]phasor, half), make([]float32, lines), make([]phasor, half)}
	for i := range half {
		t.twists[i] = turn(-math.Pi * float64(8*i+1) / float64(8*lines))
		n := 1 << width(i) / 2
		t.twiddles[i] = turn(-math.Pi * float64(i-n) / float64(max(n, 1)))
	}
	for i := range t.slope {
		sin := geom.Sin(math.Pi * float64(2*i+1) / float64(4*lines))
		t.slope[i] = float32(geom.Sin(math.Pi / 2 * sin * sin))
	}
	return t
}

func (t *transform) run(x []float32) {
	work, shift := t.work, 32-width(len(t.work)-1)
	for i, twist := range t.twists {
		work[bits.Reverse32(uint32(i))>>shift] = phasor{x[2*i], x[len(x)-1-2*i]}.times(twist)
	}
	for rest := work; len(rest) >= 4; rest = rest[4:] { // the first two rounds need no products
		a, b, c, d := rest[0].plus(rest[1]), rest[0].minus(rest[1]), rest[2].plus(rest[3]), rest[2].minus(rest[3])
		d = phasor{d.im, -d.re}
		rest[0], rest[1], rest[2], rest[3] = a.plus(c), b.plus(d), a.minus(c), b.minus(d)
	}
	for n := 4; n < len(work); n *= 2 {
		twiddles := t.twiddles[n : 2*n]
		for start := 0; start < len(work); start += 2 * n {
			even, odd := work[start:][:len(twiddles)], work[start+n:][:len(twiddles)]
			for i, twiddle := range twiddles {
				a, b := even[i], odd[i].times(twiddle)
				even[i], odd[i] = a.plus(b), a.minus(b)
			}
		}
	}
	for i, twist := range t.twists {
		c := work[i].times(twist)
		x[2*i], x[len(x)-1-2*i] = c.re, -c.im
	}
}

// overlap writes, to every stride-th element of out, the samples from the middle of one block to that of the next.
// Tail is the first half of the earlier's transform, and head the second half of the later's. Each unfolds about the
// place where they meet, and the shorter's slope fades from one to the other.
func overlap(out []float32, stride int, tail, head, slope []float32) {
	meet, reach := len(tail), len(slope)/2
	for i := range reach {
		old, fresh, high, low := -tail[i], head[len(head)-1-i], slope[reach+i], slope[reach-1-i]
		out[(meet-1-i)*stride] = float32(old*high) + float32(fresh*low)
		out[(meet+i)*stride] = float32(old*low) - float32(fresh*high)
	}
	for i := reach; i < len(tail); i++ {
		out[(meet-1-i)*stride] = -tail[i]
	}
	for i := reach; i < len(head); i++ {
		out[(meet+i)*stride] = -head[len(head)-1-i]
	}
}
