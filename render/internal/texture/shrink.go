// Smaller copies of a picture, which stop it from shimmering when it is shown shrunk.
//
// Unlike mipmaps, each side shrinks by itself and in steps of √2, so one bilinear
// sample of one level is enough. A level is made from the region alone, so the
// cells of an atlas never bleed into each other.
//
// Invariants: a level never changes once made, and neither does a published list of them.

package texture

import (
	"image"
	"math"
	"slices"
	"sync"

	"go.uber.org/atomic"
)

// MaxDensity is the most texels to a pixel that a picture is sampled at: half a step, or the fourth root of 2.
const MaxDensity = 1.19

// levels are those that have been asked for.
type levels struct {
	mu   sync.Mutex // held while one is made
	made atomic.Pointer[[]*Picture]
}

// maxLevels bounds the memory of a picture that is stretched in many ways. It is enough for every step of an even zoom.
const maxLevels = 48

// Level returns the size of the level that suits a sprite of the given positive size in pixels.
func (p *Picture) Level(width, height float64) image.Point {
	return image.Pt(side(p.Region.Dx(), width), side(p.Region.Dy(), height))
}

func side(texels int, pixels float64) int {
	// Rounding is left to the end, so that half, a quarter and so on come out exact.
	even, most := float64(texels), max(pixels*MaxDensity, 1)
	for ; even > most; even *= 0.5 {
		if odd := float64(even * (1 / math.Sqrt2)); odd <= most {
			return int(odd + 0.5)
		}
	}
	return int(even + 0.5)
}

// Shrunk returns the level of the given size.
func (p *Picture) Shrunk(size image.Point) *Picture {
	if level := p.levels.find(size); level != nil {
		return level
	}
	p.levels.mu.Lock()
	defer p.levels.mu.Unlock()
	if level := p.levels.find(size); level != nil {
		return level
	}
	// Nearest stays only where one side is still whole, and so may be magnified pixel art.
	t, whole := &Texture{Pix: p.AppendShrunk(nil, size), Width: size.X, Height: size.Y}, p.Region.Size()
	level := t.Whole(p.Form.Nearest && (size.X == whole.X || size.Y == whole.Y))
	made := []*Picture{&level}
	if old := p.levels.made.Load(); old != nil {
		made = append(made, (*old)[:min(len(*old), maxLevels-1)]...)
	}
	p.levels.made.Store(&made)
	return &level
}

func (l *levels) find(size image.Point) *Picture {
	if made := l.made.Load(); made != nil {
		for _, level := range *made {
			if level.Region.Max == size {
				return level
			}
		}
	}
	return nil
}

// AppendShrunk appends the Pix of a smaller texture, in which each texel is the mean of the area that it covers.
func (p *Picture) AppendShrunk(dst []uint32, size image.Point) []uint32 {
	whole, start, count := p.Region.Size(), len(dst), Texels(size.X, size.Y)
	dst = slices.Grow(dst, count+whole.X)[:start+count+whole.X]
	out, mixed := dst[start:], dst[start+count:]
	texels := p.Texture.Pix[p.Region.Min.Y*p.Texture.Width+p.Region.Min.X:]
	var room [64]uint32
	rows := span{to: size.Y, from: whole.Y}
	for y := range size.Y {
		first, weights := rows.next(room[:0])
		for x := range mixed {
			mixed[x] = weigh(texels[first*p.Texture.Width+x:], p.Texture.Width, weights)
		}
		columns := span{to: size.X, from: whole.X}
		for x := range size.X {
			first, weights := columns.next(room[:0])
			out[y*size.X+x] = weigh(mixed[first:], 1, weights)
		}
	}
	clear(out[size.X*size.Y : count])
	return dst[:start+count]
}

// span walks along a side of from texels, in to equal parts.
type span struct {
	from, to    int
	texel, used int // how many to-ths of the present texel earlier parts took
}

const weightBits = 16

// next returns the first texel of the next part, and the weights of its texels, which add up to exactly 1.
func (s *span) next(weights []uint32) (first int, _ []uint32) {
	first = s.texel
	var given uint32
	for taken := 0; taken < s.from; {
		share := min(s.to-s.used, s.from-taken)
		if taken, s.used = taken+share, s.used+share; s.used == s.to {
			s.texel, s.used = s.texel+1, 0
		}
		total := uint32(taken) << weightBits / uint32(s.from)
		weights, given = append(weights, total-given), total
	}
	return first, weights
}

// weigh sums texels that lie stride apart, two channels to a word.
func weigh(texels []uint32, stride int, weights []uint32) uint32 {
	const channels, half = 0xff<<32 | 0xff, (1<<32 | 1) << (weightBits - 1)
	low, high := uint64(half), uint64(half)
	for i, weight := range weights {
		texel := uint64(texels[i*stride])
		texel |= texel >> 16 << 32
		low, high = low+texel&channels*uint64(weight), high+texel>>8&channels*uint64(weight)
	}
	both := low>>weightBits&channels | high>>weightBits&channels<<8
	return uint32(both) | uint32(both>>32)<<16
}
