package glyph

// Invariants: a mask or picture is a pure function of its key and never changes
// once made, so two goroutines that miss together may both make it. A cache that
// outgrows its budget is replaced, not emptied, so whoever still holds it is unharmed.

import (
	"image"
	"math"
	"sync"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
	"github.com/framerail/framerail/stage/geom"
)

const (
	// MaxMaskSize is the largest text, in pixels to the em, that is drawn from masks.
	MaxMaskSize = 64
	// MaxMaskReach is the most Reach of a glyph that has masks.
	MaxMaskReach = 4
	// Phases is the number of horizontal positions within a pixel that have a mask of their own.
	Phases = 4

	sizeSteps   = 4 // sizes to a pixel, so that a zoom finds masks again
	pageGlyphs  = 128
	cacheBudget = 32 << 20
)

// Mask is a glyph's coverage of the pixels in Bounds, which is relative to its origin.
type Mask struct {
	Bounds image.Rectangle
	Cover  []float32 // in rows, followed by kernel.Overrun zeros
}

// cache holds a face's masks and colour pictures.
type cache struct {
	strikes [MaxMaskSize*sizeSteps + 1]atomic.Pointer[Strike]
	bytes   atomic.Int64

	mu       sync.RWMutex
	pictures map[pictureKey]*texture.Picture // nil for a glyph that is damaged
}

// currentCache returns a cache that is within its budget.
func (f *Face) currentCache() *cache {
	c := f.cache.Load()
	if c.bytes.Load() > cacheBudget {
		c = &cache{}
		f.cache.Store(c)
	}
	return c
}

// Strike is a face's masks at one size.
type Strike struct {
	size  float32
	pages []atomic.Pointer[page]
	cache *cache
}

type page [pageGlyphs * Phases]atomic.Pointer[Mask]

// Strike returns the masks nearest to size, which is at most MaxMaskSize.
func (f *Face) Strike(size float32) *Strike {
	c, step := f.currentCache(), int(float32(size*sizeSteps)+0.5)
	s := c.strikes[step].Load()
	if s == nil {
		s = &Strike{float32(step) / sizeSteps, make([]atomic.Pointer[page], f.count/pageGlyphs+1), c}
		c.strikes[step].Store(s)
	}
	return s
}

// Mask returns a Maskable glyph, moved right by phase/Phases of a pixel.
func (s *Strike) Mask(g *Glyph, phase uint) *Mask {
	p, slot := s.pages[g.ID/pageGlyphs].Load(), uint(g.ID)%pageGlyphs*Phases+phase%Phases
	if p == nil {
		p = &page{}
		s.pages[g.ID/pageGlyphs].Store(p)
		s.cache.bytes.Add(int64(8 * len(p)))
	}
	m := p[slot].Load()
	if m == nil {
		m = s.newMask(g, float32(phase%Phases)/Phases)
		p[slot].Store(m)
	}
	return m
}

func (s *Strike) newMask(g *Glyph, shift float32) *Mask {
	to := scaling(s.size, s.size)
	to.Origin.X = shift
	bounds := pixelsOf(geom.Rect{Min: to.point(g.Bounds.Min), Max: to.point(g.Bounds.Max)})
	pixels := make(Outline, len(g.Outline))
	for i, p := range g.Outline {
		pixels[i] = to.point(p)
	}
	m := &Mask{bounds, pixels.cover(bounds)}
	s.cache.bytes.Add(int64(4*len(m.Cover)) + 64)
	return m
}

// pixelsOf returns the pixels that a finite box touches, within a range that no glyph needs to pass.
func pixelsOf(r geom.Rect) image.Rectangle {
	whole := func(x float64) int { return int(min(max(x, -1<<20), 1<<20)) }
	return image.Rect(
		whole(math.Floor(float64(r.Min.X))), whole(math.Floor(float64(r.Min.Y))),
		whole(math.Ceil(float64(r.Max.X))), whole(math.Ceil(float64(r.Max.Y))))
}

// cover returns how much of each pixel of bounds lies inside o, which is in pixels.
func (o Outline) cover(bounds image.Rectangle) []float32 {
	width, height := bounds.Dx(), bounds.Dy()
	cover, cells := make([]float32, width*height+kernel.Overrun), make([]float32, (height+1)*kernel.Stride)
	for left := 0; left < width; left += kernel.TileWidth {
		columns, origin := min(width-left, kernel.TileWidth), geom.V(float32(bounds.Min.X+left), float32(bounds.Min.Y))
		for i := 1; i < len(o); i++ {
			a, b, sign := o[i-1].Sub(origin), o[i].Sub(origin), float32(1)
			if a.X > b.X {
				a, b, sign = b, a, -1
			}
			if b.X-a.X > 1e-9 {
				kernel.Edge(&cells[0], columns, height, a.X, b.X, a.Y, (b.Y-a.Y)/(b.X-a.X), sign)
			}
		}
		for x := range columns {
			var sum float32
			for y := range height {
				sum += cells[y*kernel.Stride+x]
				cover[y*width+left+x] = min(max(sum, -sum), 1)
			}
		}
		clear(cells)
	}
	return cover
}
