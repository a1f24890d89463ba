package glyph

// Invariants: a mask or picture is a pure function of its key and never changes
// once made, so two goroutines that miss together may both make it. A cache that
// outgrows its budget is replaced, not emptied, so whoever still holds it is unharmed.

import (
	"image"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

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

type page [pageGlyphs][Phases]atomic.Pointer[kernel.Stamp]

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

// Known returns the mask of a Maskable glyph whose origin is phase/Phases of a pixel to the right of (0, 0), or nil
// if it has yet to be made. It is apart from Make so that it is inlined.
func (s *Strike) Known(g *Glyph, phase uint) *kernel.Stamp {
	if p := s.pages[g.ID/pageGlyphs].Load(); p != nil {
		return p[g.ID%pageGlyphs][phase%Phases].Load()
	}
	return nil
}

// Make makes the mask that Known lacked.
func (s *Strike) Make(g *Glyph, phase uint) *kernel.Stamp {
	p := s.pages[g.ID/pageGlyphs].Load()
	if p == nil {
		p = &page{}
		s.pages[g.ID/pageGlyphs].Store(p)
		s.cache.bytes.Add(int64(unsafe.Sizeof(*p)))
	}
	to := scaling(s.size, s.size)
	to.Origin.X = float32(phase%Phases) / Phases
	bounds := pixelsOf(geom.Rect{Min: to.point(g.Bounds.Min), Max: to.point(g.Bounds.Max)})
	levels := make([]byte, bounds.Dx()*bounds.Dy()+kernel.Overrun)
	for i, cover := range g.Outline(math.Inf(1)).cover(bounds, to.Origin.X, s.size) {
		levels[i] = byte(float32(cover*255) + 0.5)
	}
	mask := &kernel.Stamp{
		Cover: unsafe.Pointer(&levels[0]),
		Left:  int32(bounds.Min.X), Top: int32(bounds.Min.Y), Right: int32(bounds.Max.X), Bottom: int32(bounds.Max.Y),
	}
	s.cache.bytes.Add(int64(len(levels)) + int64(unsafe.Sizeof(*mask)))
	p[g.ID%pageGlyphs][phase%Phases].Store(mask)
	return mask
}

// pixelsOf returns the pixels that a finite box touches, within a range that no glyph needs to pass.
func pixelsOf(r geom.Rect) image.Rectangle {
	whole := func(x float64) int { return int(min(max(x, -1<<20), 1<<20)) }
	return image.Rect(
		whole(math.Floor(float64(r.Min.X))), whole(math.Floor(float64(r.Min.Y))),
		whole(math.Ceil(float64(r.Max.X))), whole(math.Ceil(float64(r.Max.Y))))
}

// cover returns how much of each pixel of bounds lies inside o, once that is scaled and moved right.
func (o Outline) cover(bounds image.Rectangle, shift, scale float32) []float32 {
	width, height := bounds.Dx(), bounds.Dy()
	cover, cells := make([]float32, width*height), make([]float32, (height+kernel.SpareRows+1)*kernel.Stride)
	var scratch kernel.EdgeScratch
	for left := 0; left < width && height > 0; left += kernel.TileWidth {
		columns := min(width-left, kernel.TileWidth)
		kernel.Polygon(&cells[0], columns, height, o, shift-float32(bounds.Min.X+left), -float32(bounds.Min.Y), scale, 0, &scratch)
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
