package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/framerail/framerail/internal/simd/simdtest"
)

const testRows = 5

// canvas is all the memory that a kernel may change.
type canvas struct {
	pixels [testRows * Stride]uint32
	cells  [testRows * Stride]float32
}

func premultiplied(r *rand.Rand) uint32 {
	alpha := r.Uint32N(256)
	return r.Uint32N(alpha+1) | r.Uint32N(alpha+1)<<8 | r.Uint32N(alpha+1)<<16 | alpha<<24
}

// everyKernel runs each kernel on a random region of the given width, and returns the canvas after each.
func everyKernel(width int) (results []canvas) {
	r := rand.New(rand.NewPCG(uint64(width), 1))
	var start canvas
	var texels [(testRows + 1) * Stride]uint32
	for i := range start.pixels {
		start.pixels[i], texels[i] = premultiplied(r), premultiplied(r)
		if i%Stride < width {
			start.cells[i] = r.Float32()
		}
	}
	sin, cos := math.Sincos(r.Float64() * 7)
	shape := Shape{
		Cos: float32(cos), Sin: float32(sin), ReachU: 2 + 9*r.Float32(), ReachV: 2 + 3*r.Float32(), HoleU: 1.7, HoleV: 0.9, HoleAtU: 0.3,
		Gain: min(256, 100+300*r.Float32()), Color: r.Uint32() | 0xff<<24,
	}
	x, y := -float32(width)/2+r.Float32(), -2.3*r.Float32()
	run := func(kernel func(c *canvas)) {
		c := start
		kernel(&c)
		results = append(results, c)
	}
	for op, blends := range Paint {
		for _, paint := range blends {
			run(func(c *canvas) {
				source := Source{First: unsafe.Pointer(&texels), Stride: Stride, ScaleU: 1.3, ScaleV: -0.7, AtU: 9.1, AtV: 2.2, LastU: 17, LastV: 3}
				if Op(op) == Mask || Op(op) == Winding {
					source.First = unsafe.Pointer(&c.cells)
				}
				paint(&c.pixels[0], width, testRows, x, y, &shape, &source)
			})
		}
	}
	run(func(c *canvas) { Trace((*uint32)(unsafe.Pointer(&c.cells)), width, testRows, x, y, &shape, nil) })
	run(func(c *canvas) { Edge(&c.cells[0], width, testRows, 0.25, float32(width)-0.5, 2.1, shape.Sin, -1) })
	run(func(c *canvas) { Set(&c.pixels[0], 4*Stride, width, testRows, shape.Color) })
	return append(results, start)
}

func TestFormsAgreeAndStayInTheirRegion(t *testing.T) {
	portable := map[int][]canvas{}
	simdtest.Each(t, func(t *testing.T) {
		for _, width := range []int{1, 7, 8, 9, 16, 17, 31, TileWidth} {
			got := everyKernel(width)
			if portable[width] == nil {
				portable[width] = got
			}
			start := &got[len(got)-1]
			for kernel := range got {
				c := &got[kernel]
				if *c != portable[width][kernel] {
					t.Errorf("kernel %d differs from its portable form at width %d", kernel, width)
				}
				for i := range c.pixels {
					if i%Stride >= width && (c.pixels[i] != start.pixels[i] || c.cells[i] != 0) {
						t.Fatalf("kernel %d changes column %d at width %d", kernel, i%Stride, width)
					}
				}
			}
		}
	})
}
