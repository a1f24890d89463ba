package vorbis

import (
	"slices"
	"sync"

	"github.com/framerail/framerail/stage/geom"
)

const maxPoints = 65

// A floor1 is a curve of straight lines, on a scale of decibels, through points whose places are fixed.
type floor1 struct {
	partitions []*floorClass
	multiplier int
	xs         []int
	neighbours [][2]int // of each point, among those before it
	sorted     []int    // the points from left to right
}

// A floorClass says how a few points are coded.
type floorClass struct {
	points, choiceBits int
	chooser            *codebook
	books              [8]*codebook // nil where the value is 0
}

// amplitudes has the floor's 256 levels, which span 140 dB.
var amplitudes = sync.OnceValue(func() (levels *[256]float32) {
	levels = new([256]float32)
	for i := range levels {
		levels[i] = float32(geom.Pow(10, float64(i-255)*(140.0/256/20)))
	}
	return levels
})

func (f *floor1) setup(in *setupReader, books []codebook) {
	classes, used := make([]floorClass, 16), 0
	f.partitions = make([]*floorClass, in.read(5))
	for i := range f.partitions {
		class := in.read(4)
		f.partitions[i], used = &classes[class], max(used, class+1)
	}
	for i := range used {
		c := &classes[i]
		if c.points, c.choiceBits = in.read(3)+1, in.read(2); c.choiceBits > 0 {
			c.chooser = &books[in.index(8, len(books))]
		}
		for j := range 1 << c.choiceBits {
			if number := in.index(8, len(books)+1); number > 0 {
				c.books[j] = &books[number-1]
			}
		}
	}
	f.multiplier = in.read(2) + 1
	xBits := in.read(4)
	f.xs, f.sorted, f.neighbours = []int{0, 1 << xBits}, []int{0, 1}, make([][2]int, 2)
	for _, c := range f.partitions {
		for range c.points {
			x := in.read(xBits)
			at, twice := slices.BinarySearchFunc(f.sorted, x, func(point, x int) int { return f.xs[point] - x })
			if !in.require(!twice && len(f.xs) < maxPoints) {
				return
			}
			f.neighbours = append(f.neighbours, [2]int{f.sorted[at-1], f.sorted[at]})
			f.sorted, f.xs = slices.Insert(f.sorted, at, len(f.xs)), append(f.xs, x)
		}
	}
}

// levels is how many a point can have.
func (f *floor1) levels() int { return 255/f.multiplier + 1 }

func (f *floor1) read(in *reader, into *curve) bool {
	points := &into.points
	if in.read(1) == 0 {
		return false
	}
	points[0], points[1] = in.read(width(f.levels()-1)), in.read(width(f.levels()-1))
	at := 2
	for _, c := range f.partitions {
		choices := 0
		if c.chooser != nil {
			choices = c.chooser.entry(in)
		}
		for range c.points {
			points[at] = 0
			if book := c.books[choices&(1<<c.choiceBits-1)]; book != nil {
				points[at] = book.entry(in)
			}
			at, choices = at+1, choices>>c.choiceBits
		}
	}
	return !in.spent()
}

// apply finds each point from its distance to the line between its neighbours.
func (f *floor1) apply(c *curve, spectrum []float32) {
	ys, drawn, levels := &c.points, [maxPoints]bool{true, true}, f.levels()
	for i := 2; i < len(f.xs); i++ {
		a, b := f.neighbours[i][0], f.neighbours[i][1]
		guess := ys[a] + (ys[b]-ys[a])*(f.xs[i]-f.xs[a])/(f.xs[b]-f.xs[a])
		value, above := ys[i], levels-guess
		if value != 0 {
			drawn[a], drawn[b], drawn[i] = true, true, true
		}
		switch {
		case value < 2*min(guess, above) || value == 0:
			ys[i] = guess + (value>>1 ^ -(value & 1))
		case above > guess:
			ys[i] = value
		default:
			ys[i] = levels - 1 - value
		}
		ys[i] &= 0x7fff // as the reference decoder does
	}
	table, x, y := amplitudes(), 0, min(ys[0]*f.multiplier, 255)
	for _, i := range f.sorted[1:] {
		if drawn[i] && x < len(spectrum) {
			nextX, nextY := f.xs[i], min(ys[i]*f.multiplier, 255)
			// In 32 bits of fraction, rounded up, this is the specification's integer line.
			rise, sign := int64(max(nextY-y, y-nextY)), int64(1)
			if nextY < y {
				sign = -1
			}
			slope, height := rise<<32/int64(nextX-x)+1, int64(0)
			for j := x; j < min(nextX, len(spectrum)); j++ {
				spectrum[j] *= table[uint8(int64(y)+sign*(height>>32))]
				height += slope
			}
			x, y = nextX, nextY
		}
	}
	for ; x < len(spectrum); x++ {
		spectrum[x] *= table[y]
	}
}
