// Package typeset turns text into placed glyphs. It picks a face for each
// character, shapes, wraps, puts right-to-left text in order, and remembers the
// result. Lengths are in ems, and Y points down.
package typeset

import (
	"strings"
	"sync"

	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/stage/geom"
)

// Font is a list of faces, of which each character takes the first that has it. Any goroutine may use it.
type Font struct {
	Faces []*glyph.Face

	shards [shardCount]shard

	mu    sync.Mutex
	spare []*shaper // not a sync.Pool, which would lose its shaping plans at each collection
}

// Default returns Go Regular.
var Default = sync.OnceValue(func() *Font { return &Font{Faces: []*glyph.Face{glyph.Default()}} })

// Options are what shaping depends on, apart from the text and the font.
type Options struct {
	Wrap     float32 // the widest that a line may be, if it is positive
	Language string
}

// line is a row of glyphs, placed from its left end on the baseline.
type line struct {
	glyphs                 int // how many
	width, ascent, descent float32
}

// Layout appends the visible glyphs of text to dst, and returns the size of the
// block. The block's top is at 0, and align says which fraction of each line
// lies to the left of 0. It does not keep text.
func (f *Font) Layout(dst []glyph.Placed, text string, o Options, align float32) ([]glyph.Placed, geom.Vec) {
	size := f.place(&dst, text, o, align)
	return dst, size
}

// Measure returns the size that Layout would.
func (f *Font) Measure(text string, o Options) geom.Vec { return f.place(nil, text, o, 0) }

func (f *Font) place(dst *[]glyph.Placed, text string, o Options, align float32) (size geom.Vec) {
	if !(o.Wrap > 0) { // NaN too
		o.Wrap = 0
	}
	first := true
	put := func(lines []line, glyphs []glyph.Placed) {
		for _, l := range lines {
			if first { // so that a label does not jump when it gains a character from a taller face
				l.ascent, first = f.Faces[0].Ascent, false
			}
			if dst != nil {
				start, origin := len(*dst), geom.V(-float32(l.width*align), size.Y+l.ascent)
				*dst, glyphs = append(*dst, glyphs[:l.glyphs]...), glyphs[l.glyphs:]
				for i, placed := 0, (*dst)[start:]; i < len(placed); i++ {
					placed[i].At = placed[i].At.Add(origin)
				}
			}
			size = geom.V(max(size.X, l.width), size.Y+(l.ascent+l.descent))
		}
	}
	for more := true; more; { // one by one, so that a change to one paragraph leaves the others cached
		var paragraph string
		paragraph, text, more = strings.Cut(text, "\n")
		f.lookUp(paragraph, o, put)
	}
	return size
}

func (f *Font) borrowShaper() *shaper {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := len(f.spare) - 1; last >= 0 {
		s := f.spare[last]
		f.spare = f.spare[:last]
		return s
	}
	return newShaper(f.Faces)
}

func (f *Font) returnShaper(s *shaper) {
	if cap(s.runes) > generationBudget { // only a burst needed so much
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.spare = append(f.spare, s)
}
