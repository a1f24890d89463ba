package vorbis

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

const maxOrder = 255

// A floor0 is the response of a filter, given by its line spectral pairs, on the Bark scale. Only the first encoders used it.
type floor0 struct {
	order, amplitudeBits int
	decibels             float64 // at the greatest amplitude
	books                []*codebook
	cosines              [2][]float32 // twice that of each line's frequency, in a short block and a long one
}

func (f *floor0) setup(in *setupReader, books []codebook, lines [2]int) {
	f.order = in.read(8)
	rate, bands := in.read(16), in.read(16)
	f.amplitudeBits, f.decibels = in.read(6), float64(in.read(8))
	f.books = make([]*codebook, in.read(4)+1)
	for i := range f.books {
		f.books[i] = &books[in.index(8, len(books))]
		in.require(len(f.books[i].vectors) > 0)
	}
	if !in.require(f.order > 0 && rate > 0 && bands > 0 && f.amplitudeBits < 32) {
		return
	}
	// Which band a line falls in depends on rounding, so this has the reference decoder's precisions.
	highest := float32(rate) / 2
	scale := float32(float64(bands) / bark(highest))
	for size, count := range lines {
		f.cosines[size] = make([]float32, count)
		for i := range count {
			band := min(int(bark(highest/float32(count)*float32(i))*float64(scale)), bands-1)
			f.cosines[size][i] = float32(2 * geom.Cos(float64(float32(math.Pi/float64(bands))*float32(band))))
		}
	}
}

func bark(hertz float32) float64 {
	atan := func(factor, x float32) float64 { return float64(float64(factor) * geom.Atan2(float64(x), 1)) }
	return atan(13.1, 0.00074*hertz) + atan(2.24, hertz*hertz*1.85e-8) + float64(float32(1e-4*hertz))
}

func (f *floor0) read(in *reader, c *curve) bool {
	amplitude := in.read(f.amplitudeBits)
	if amplitude == 0 {
		return false
	}
	c.gain = float64(amplitude) / float64(uint32(1)<<f.amplitudeBits-1) * f.decibels
	number := in.read(width(len(f.books)))
	if number >= len(f.books) {
		return false
	}
	book, last := f.books[number], float32(0)
	for at := 0; at < f.order; last = c.pairs[at-1] { // each vector goes on from the end of the last
		entry := book.entry(in)
		if entry < 0 {
			return false
		}
		for _, step := range book.vectors[entry*book.dimensions:][:min(book.dimensions, f.order-at)] {
			c.pairs[at] = last + step
			at++
		}
	}
	return true
}

func (f *floor0) apply(c *curve, spectrum []float32) {
	pairs, cosines := c.pairs[:f.order], f.cosines[0]
	for i, angle := range pairs {
		pairs[i] = float32(2 * geom.Cos(float64(angle)))
	}
	if len(spectrum) > len(cosines) {
		cosines = f.cosines[1]
	}
	var level float32
	for i, w := range cosines {
		if i == 0 || w != cosines[i-1] {
			level = f.level(c.gain, pairs, float64(w))
		}
		spectrum[i] *= level
	}
}

func (f *floor0) level(gain float64, pairs []float32, w float64) float32 {
	const loudest = 200 // decibels; at a pole of a damaged filter the level would be infinite
	products, ends := [2]float64{0.5, 0.5}, [2]float64{2 + w, 2 - w}
	for i, pair := range pairs {
		products[i&1] *= w - float64(pair)
	}
	if len(pairs)%2 == 1 {
		ends = [2]float64{1, 4 - float64(w*w)}
	}
	power := float64(products[0]*products[0]*ends[0]) + float64(products[1]*products[1]*ends[1])
	decibels := gain/math.Sqrt(power) - f.decibels
	if !(decibels < loudest) {
		decibels = loudest
	}
	return float32(geom.Exp(decibels * (math.Ln10 / 20)))
}
