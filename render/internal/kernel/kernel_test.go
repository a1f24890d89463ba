package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/stage/geom"
)

const testRows = 30 // enough for a kernel to look for spans

// canvas is all the memory that a kernel may change.
type canvas struct {
	pixels [testRows * Stride]uint32
	cells  [(testRows + SpareRows) * Stride]float32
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
		Cos: float32(cos), Sin: float32(sin), ReachU: 12 + 9*r.Float32(), ReachV: 10 + 3*r.Float32(), HoleU: 9, HoleV: 8.5, HoleAtU: 0.3,
		Gain: min(256, 100+300*r.Float32()), Color: r.Uint32() | 0xff<<24,
	}
	x, y := -float32(width)/2+r.Float32(), -14-r.Float32()
	run := func(kernel func(c *canvas)) {
		c := start
		kernel(&c)
		results = append(results, c)
	}
	for op, blends := range Paint {
		for _, paint := range blends {
			run(func(c *canvas) {
				shape, source := shape, Source{First: unsafe.Pointer(&texels), Stride: Stride, LastU: 57, LastV: 13}
				if Op(op) >= Blit {
					shape.HoleU, shape.HoleV, shape.HoleAtU, shape.HoleAtV = 2*shape.Cos, -0.7, 29.1, 6.2
				}
				if Op(op) == Traced || Op(op) == Winding {
					source.First = unsafe.Pointer(&c.cells)
				}
				paint(&c.pixels[0], 4*Stride, width, testRows, x, y, &shape, &source)
			})
		}
	}
	run(func(c *canvas) {
		Trace((*uint32)(unsafe.Pointer(&c.cells)), 4*Stride, width, testRows, x, y, &shape, &Source{})
	})
	run(func(c *canvas) {
		BlitRows(&c.pixels[0], 4*Stride, width, testRows, 0, 0, nil, &Source{First: unsafe.Pointer(&texels), Stride: Stride})
	})
	points, masks := make([]geom.Vec, MaxEdges+width), make([]byte, 40*20+Overrun)
	for i := range points {
		points[i] = geom.V(float32(width)*(r.Float32()-0.5), 40*(r.Float32()-0.5))
	}
	for i := range masks {
		masks[i] = byte(r.Uint32())
	}
	stamps := []Stamp{{Left: 95, Top: 45, Right: 135, Bottom: 65}, {Left: 104, Top: 70, Right: 111, Bottom: 90}, {Left: 80, Top: 50, Right: 99, Bottom: 60}}
	for i := range stamps {
		stamps[i].Cover = unsafe.Pointer(&masks[0])
	}
	run(func(c *canvas) {
		StampsOver(&c.pixels[0], 4*Stride, width, testRows, 100, 50, &shape, &stamps[0], len(stamps))
	})
	run(func(c *canvas) {
		StampsAdd(&c.pixels[0], 4*Stride, width, testRows, 100, 50, &shape, &stamps[0], len(stamps))
	})
	run(func(c *canvas) {
		Polygon(&c.cells[0], width, testRows, points, -x, -y, shape.Cos, shape.Sin, new(EdgeScratch))
	})
	run(func(c *canvas) {
		Copy(&c.pixels[0], 4*Stride, &texels[1], 12, width, testRows)
	})
	for size, copyPanels := range []func(*uint32, int, *Panel, int, int, int){CopyNarrow, CopyWide} {
		if last := width - Narrow<<size; last >= 0 {
			panels := []Panel{{First: unsafe.Pointer(&texels[1])}, {First: unsafe.Pointer(&texels[7]), Offset: int32(4 * last)}}
			run(func(c *canvas) { copyPanels(&c.pixels[0], 4*Stride, &panels[0], len(panels), 12, testRows) })
		}
	}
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
