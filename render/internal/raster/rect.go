package raster

import (
	"image"
	"math"
)

// rect is the pixels from (x0, y0) up to, but not including, (x1, y1).
type rect struct{ x0, y0, x1, y1 int16 }

func (r rect) width() int  { return int(r.x1 - r.x0) }
func (r rect) height() int { return int(r.y1 - r.y0) }
func (r rect) empty() bool { return r.x0 >= r.x1 || r.y0 >= r.y1 }

func (r rect) image() image.Rectangle {
	return image.Rect(int(r.x0), int(r.y0), int(r.x1), int(r.y1))
}

func (r rect) intersect(s rect) rect {
	return rect{max(r.x0, s.x0), max(r.y0, s.y0), min(r.x1, s.x1), min(r.y1, s.y1)}
}

func (r rect) union(s rect) rect {
	if r.empty() {
		return s
	}
	return rect{min(r.x0, s.x0), min(r.y0, s.y0), max(r.x1, s.x1), max(r.y1, s.y1)}
}

// tiles returns the first and last column and row that r, which is not empty, touches.
func (r rect) tiles() (left, top, right, bottom int) {
	return int(uint(r.x0) / tileWidth), int(uint(r.y0) / tileHeight), int(uint(r.x1-1) / tileWidth), int(uint(r.y1-1) / tileHeight)
}

// eachPart calls visit with the part of r in each cell of a grid.
func (r rect) eachPart(width, height int16, visit func(rect)) {
	for y := r.y0 - r.y0%height; y < r.y1; y += height {
		for x := r.x0 - r.x0%width; x < r.x1; x += width {
			visit(r.intersect(rect{x, y, x + width, y + height}))
		}
	}
}

// window is a rect that is ready for arithmetic.
type window struct {
	rect
	left, top, right, bottom float64
	x, y                     float64 // the centre
	reach                    float64 // from the centre to well past a corner
}

func (r rect) window() window {
	left, top, right, bottom := float64(r.x0), float64(r.y0), float64(r.x1), float64(r.y1)
	const margin = 4
	return window{r, left, top, right, bottom, half(left + right), half(top + bottom), half(right-left+bottom-top) + margin}
}

// touched returns the pixels of w that a box touches. The box may be huge.
func (w *window) touched(left, top, right, bottom float64) rect {
	if !(left < w.right && right > w.left && top < w.bottom && bottom > w.top) { // NaN too
		return rect{}
	}
	return rect{
		int16(greater(left, w.left)), int16(greater(top, w.top)),
		int16(math.Ceil(lesser(right, w.right))), int16(math.Ceil(lesser(bottom, w.bottom))),
	}
}

// lesser and greater are several times faster than min and max, which must propagate NaN.
func lesser[T float32 | float64](a, b T) T {
	if a < b {
		return a
	}
	return b
}

func greater[T float32 | float64](a, b T) T {
	if a > b {
		return a
	}
	return b
}

func clamp[T float32 | float64](x, lo, hi T) T { return lesser(greater(x, lo), hi) }

func finite(x float64) bool { return x-x == 0 }
