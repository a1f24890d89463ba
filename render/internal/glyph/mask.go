package glyph

// Invariants: a mask never changes once made. A cache that outgrows its budget
// is replaced, not emptied, so whoever still holds it or its masks is unharmed.

import (
	"image"
	"image/draw"
	"math"

	"go.uber.org/atomic"
	"golang.org/x/image/vector"

	"github.com/framerail/framerail/render/internal/kernel"
)

const (
	// MaxMaskSize is the largest text, in pixels to the em, that is drawn from masks.
	MaxMaskSize = 64
	// MaxMaskReach is the most Reach of a glyph that has masks.
	MaxMaskReach = 4
	// Phases is the number of horizontal positions within a pixel that have a mask of their own.
	Phases = 4

	sizeSteps   = 4 // sizes to a pixel, so that a zoom finds masks again
	cacheBudget = 32 << 20
)

// Mask is a glyph's coverage of the pixels in Bounds, which is relative to its origin.
type Mask struct {
	Bounds image.Rectangle
	Cover  []float32 // in rows, followed by kernel.Overrun zeros
}

type maskCache struct {
	strikes *table[Strike]
	bytes   atomic.Int64
}

func newMaskCache() *maskCache {
	return &maskCache{strikes: newTable[Strike](MaxMaskSize*sizeSteps + 1)}
}

// Strike is a font's masks at one size.
type Strike struct {
	size  float32
	masks *table[Mask]
	cache *maskCache
}

// Strike returns the masks nearest to size, which is at most MaxMaskSize.
func (f *Font) Strike(size float32) *Strike {
	cache := f.masks.Load()
	if cache.bytes.Load() > cacheBudget {
		cache = newMaskCache()
		f.masks.Store(cache)
	}
	step := uint64(size*sizeSteps + 0.5)
	if s := cache.strikes.load(step); s != nil {
		return s
	}
	return cache.strikes.store(step, &Strike{float32(step) / sizeSteps, newTable[Mask](denseGlyphs * Phases), cache})
}

// Mask returns g moved right by phase/Phases of a pixel. Its Reach must be within MaxMaskReach.
func (s *Strike) Mask(g *Glyph, phase int) *Mask {
	key := uint64(g.id)*Phases + uint64(phase)
	if m := s.masks.load(key); m != nil {
		return m
	}
	m := rasterise(g, s.size, float32(phase)/Phases)
	s.cache.bytes.Add(int64(4 * len(m.Cover)))
	return s.masks.store(key, m)
}

func rasterise(g *Glyph, size, shift float32) *Mask {
	lo, hi := g.Bounds.Min.Scale(size), g.Bounds.Max.Scale(size)
	bounds := image.Rect(
		int(math.Floor(float64(lo.X+shift))), int(math.Floor(float64(lo.Y))),
		int(math.Ceil(float64(hi.X+shift))), int(math.Ceil(float64(hi.Y))))
	left, top := float32(bounds.Min.X)-shift, float32(bounds.Min.Y)

	r := vector.NewRasterizer(bounds.Dx(), bounds.Dy())
	r.DrawOp = draw.Src
	start := 0
	for _, end := range g.Ends {
		r.MoveTo(g.Points[start].X*size-left, g.Points[start].Y*size-top)
		for _, p := range g.Points[start+1 : end] {
			r.LineTo(p.X*size-left, p.Y*size-top)
		}
		r.ClosePath()
		start = end
	}
	alpha := image.NewAlpha(r.Bounds())
	r.Draw(alpha, alpha.Rect, image.Opaque, image.Point{})

	m := &Mask{bounds, make([]float32, len(alpha.Pix)+kernel.Overrun)}
	for i, a := range alpha.Pix {
		m.Cover[i] = float32(a) / 255
	}
	return m
}
