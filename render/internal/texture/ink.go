package texture

import (
	"image"
	"math"
)

// Ink is an octagon round the texels of a picture that can be seen, so that
// clear margins and corners need not be painted. It is the stretches that they
// take along x, y, x+y and x-y, in texels from the picture's middle.
type Ink struct {
	X, Y      Stretch
	Diagonals [2]Stretch
	Tight     bool // it is enough smaller than the picture to be worth using
}

// Stretch is the numbers within Half of Middle.
type Stretch struct{ Middle, Half float32 }

// inkOf measures a region of t. A texel shows up to bleed from its centre.
func inkOf(t *Texture, region image.Rectangle, bleed float32) Ink {
	least, most := [4]int{math.MaxInt32, math.MaxInt32, math.MaxInt32, math.MaxInt32}, [4]int{math.MinInt32, math.MinInt32, math.MinInt32, math.MinInt32}
	width, height := region.Dx(), region.Dy()
	for y := range height {
		row := t.Pix[(region.Min.Y+y)*t.Width+region.Min.X:][:width]
		first, last := 0, width-1
		for first <= last && row[first] == 0 {
			first++
		}
		if first > last {
			continue
		}
		for row[last] == 0 {
			last--
		}
		for i, along := range [4][2]int{{first, last}, {y, y}, {first + y, last + y}, {first - y, last - y}} {
			least[i], most[i] = min(least[i], along[0]), max(most[i], along[1])
		}
	}
	if least[0] > most[0] { // nothing can be seen, so any small octagon will do
		return Ink{Tight: true}
	}
	stretch := func(i int, middle, bleed float32) Stretch {
		return Stretch{half(least[i]+most[i]) - middle, half(most[i]-least[i]) + bleed}
	}
	x, y := half(width-1), half(height-1)
	ink := Ink{X: stretch(0, x, bleed), Y: stretch(1, y, bleed), Diagonals: [2]Stretch{stretch(2, x+y, 2*bleed), stretch(3, x-y, 2*bleed)}}
	ink.Tight = ink.Diagonals[0].Half+ink.Diagonals[1].Half < 0.95*float32(width+height)
	return ink
}

// Along returns the least and the most that dx×x + dy×y can be within the octagon.
func (k *Ink) Along(dx, dy float64) (least, most float64) {
	// The direction is a step along a diagonal, and the rest along an axis.
	step := min(math.Abs(dx), math.Abs(dy))
	diagonal, stepX := k.Diagonals[(math.Float64bits(dx)^math.Float64bits(dy))>>63], math.Copysign(step, dx)
	dx, dy = dx-stepX, dy-math.Copysign(step, dy)
	weigh := func(x, y, diagonal float64, a, b, c float32) float64 {
		return float64(x*float64(a)) + float64(y*float64(b)) + float64(diagonal*float64(c))
	}
	middle := weigh(dx, dy, stepX, k.X.Middle, k.Y.Middle, diagonal.Middle)
	reach := weigh(math.Abs(dx), math.Abs(dy), step, k.X.Half, k.Y.Half, diagonal.Half)
	return middle - reach, middle + reach
}

func half(n int) float32 { return float32(float32(n) / 2) }
