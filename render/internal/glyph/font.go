// Package glyph lays out text, and caches the outlines and masks of a font.
// Lengths are in ems unless they say otherwise, and Y points down.
package glyph

import (
	"bytes"
	"math"
	"unicode"
	"unicode/utf8"

	"go.uber.org/atomic"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"

	"github.com/framerail/framerail/render/internal/asset"
	"github.com/framerail/framerail/stage/geom"
)

const (
	denseGlyphs = 256
	denseKerns  = 128
	tabSpaces   = 4

	// CoarseSize is the largest text, in pixels to the em, that a coarse outline is good enough for.
	CoarseSize = 24

	// How far a flattened curve may stray: a tenth of a pixel at CoarseSize, and at 400 pixels.
	coarseFlatness = 0.1 / CoarseSize
	fineFlatness   = 0.1 / 400
)

// Font is a parsed font and its caches. Any goroutine may use it.
type Font struct {
	Ascent, LineHeight float32

	file   *sfnt.Font
	scale  fixed.Int26_6 // asks sfnt for unrounded font units
	byRune *table[Glyph]
	byID   *table[Glyph] // so that all missing runes share one glyph
	kerns  *table[float32]
	masks  atomic.Pointer[maskCache]
	entry  asset.Entry[Font]

	denseKerns [denseKerns][denseKerns]atomic.Uint32 // the bits of the commonest, inverted so that 0 is not yet known
}

// Glyph is one shape of a font, with its origin on the baseline.
type Glyph struct {
	Outline
	Coarse Outline
	Font   *Font
	Bounds geom.Rect
	Reach  float32 // no point is further from the origin

	id      sfnt.GlyphIndex
	advance float32
}

// Outline is closed contours of straight lines.
type Outline struct {
	Points []geom.Vec // every contour, one after another
	Ends   []int      // where each contour ends in Points
}

// Placed is a glyph at its place in a text.
type Placed struct {
	*Glyph
	At geom.Vec
}

// Parse reads a TrueType or OpenType font, or the first of a collection.
func Parse(data []byte) (*Font, error) {
	collection, err := sfnt.ParseCollectionReaderAt(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	file, err := collection.Font(0)
	if err != nil {
		return nil, err
	}
	f := &Font{
		file: file, scale: fixed.Int26_6(file.UnitsPerEm()),
		byRune: newTable[Glyph](denseGlyphs), byID: newTable[Glyph](0), kerns: newTable[float32](0),
	}
	metrics, err := file.Metrics(nil, f.scale, font.HintingNone)
	if err != nil {
		return nil, err
	}
	f.Ascent, f.LineHeight = f.ems(metrics.Ascent), f.ems(metrics.Height)
	f.masks.Store(newMaskCache())
	fonts.Add(f, &f.entry, data)
	return f, nil
}

func (f *Font) ems(units fixed.Int26_6) float32 { return float32(units) / float32(f.scale) }

// Layout appends the visible glyphs of text to dst, and returns the size of
// the block. The block's top is at 0, and align says which fraction of each
// line lies to the left of 0.
func (f *Font) Layout(dst []Placed, text string, align float32) ([]Placed, geom.Vec) {
	pen, lineStart := geom.V(0, f.Ascent), len(dst)
	var size geom.Vec
	var last *Glyph
	endLine := func() {
		if align != 0 {
			for i := lineStart; i < len(dst); i++ {
				dst[i].At.X -= float32(pen.X * align)
			}
		}
		size = geom.V(max(size.X, pen.X), size.Y+f.LineHeight)
		pen, lineStart, last = geom.V(0, pen.Y+f.LineHeight), len(dst), nil
	}
	for len(text) > 0 {
		r, width := utf8.DecodeRuneInString(text)
		if text = text[width:]; len(text) > 0 && text[0] >= leastMarkByte {
			r, text = joinMarks(r, text)
		}
		switch r {
		case '\n', '\u2028', '\u2029':
			endLine()
		case '\t':
			if stop := tabSpaces * f.glyph(' ').advance; stop > 0 {
				pen.X, last = float32(math.Floor(float64(pen.X/stop)+1.001))*stop, nil
			}
		default:
			g := f.glyph(r)
			if g == invisible {
				continue
			}
			if last != nil {
				pen.X += f.kern(last.id, g.id)
			}
			if len(g.Points) > 0 {
				dst = append(dst, Placed{g, pen})
			}
			pen.X, last = pen.X+g.advance, g
		}
	}
	endLine()
	return dst, size
}

func (f *Font) glyph(r rune) *Glyph {
	if g := f.byRune.load(uint64(r)); g != nil {
		return g
	}
	id, _ := f.file.GlyphIndex(nil, r) // 0 on any failure, which is the font's sign for a missing character
	g := invisible
	switch {
	case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector):
	case id == 0 && r != ' ' && unicode.Is(unicode.Zs, r):
		g = f.glyph(' ')
	default:
		g = f.glyphAt(id)
	}
	return f.byRune.store(uint64(r), g)
}

// invisible stands for the controls and marks that come with text from files and other programs.
var invisible = new(Glyph)

func (f *Font) glyphAt(id sfnt.GlyphIndex) *Glyph {
	if g := f.byID.load(uint64(id)); g != nil {
		return g
	}
	return f.byID.store(uint64(id), f.load(id))
}

func (f *Font) kern(left, right sfnt.GlyphIndex) float32 {
	if left|right < denseKerns {
		if known := f.denseKerns[left][right].Load(); known != 0 {
			return math.Float32frombits(^known)
		}
	}
	return f.findKern(left, right)
}

func (f *Font) findKern(left, right sfnt.GlyphIndex) float32 {
	key := uint64(left)<<16 | uint64(right)
	if k := f.kerns.load(key); k != nil {
		return *k
	}
	units, _ := f.file.Kern(nil, left, right, f.scale, font.HintingNone) // an error means that the pair has no kerning
	if left|right < denseKerns {
		f.denseKerns[left][right].Store(^math.Float32bits(f.ems(units)))
	}
	return *f.kerns.store(key, new(f.ems(units)))
}

// load flattens a glyph. One that has no outline to load, such as a colour
// emoji, is drawn as the sign for a missing character.
func (f *Font) load(id sfnt.GlyphIndex) *Glyph {
	segments, err := f.file.LoadGlyph(nil, id, f.scale, nil)
	if err != nil && id != 0 {
		return f.load(0)
	}
	advance, _ := f.file.GlyphAdvance(nil, id, f.scale, font.HintingNone)
	g := &Glyph{Font: f, id: id, advance: f.ems(advance)}
	g.Outline, g.Coarse = f.flatten(segments, fineFlatness), f.flatten(segments, coarseFlatness)
	g.Bounds = geom.Bounds(g.Points)
	for _, p := range g.Points {
		g.Reach = max(g.Reach, p.Len())
	}
	return g
}

func (f *Font) flatten(segments sfnt.Segments, flatness float64) (o Outline) {
	for _, s := range segments {
		var p [3]geom.Vec
		for i, arg := range s.Args {
			p[i] = geom.V(f.ems(arg.X), f.ems(arg.Y))
		}
		switch s.Op {
		case sfnt.SegmentOpMoveTo:
			o.endContour()
			o.Points = append(o.Points, p[0])
		case sfnt.SegmentOpLineTo:
			o.Points = append(o.Points, p[0])
		case sfnt.SegmentOpQuadTo:
			o.curve(p[:2], flatness)
		case sfnt.SegmentOpCubeTo:
			o.curve(p[:3], flatness)
		}
	}
	o.endContour()
	return o
}

func (o *Outline) endContour() {
	if len(o.Points) > 0 {
		o.Ends = append(o.Ends, len(o.Points))
	}
}

// curve appends a Bézier curve from the last point, in as many steps as Wang's formula asks for.
func (o *Outline) curve(rest []geom.Vec, flatness float64) {
	if len(o.Points) == 0 {
		return
	}
	control := append([]geom.Vec{o.Points[len(o.Points)-1]}, rest...)
	degree := len(rest)
	var bend float32
	for i := range degree - 1 {
		bend = max(bend, control[i].Add(control[i+2]).Sub(control[i+1].Scale(2)).Len())
	}
	steps := min(64, 1+int(math.Sqrt(float64(bend)*float64(degree*(degree-1))/(8*flatness))))
	for step := 1; step <= steps; step++ {
		var p [4]geom.Vec
		copy(p[:], control)
		for n := degree; n > 0; n-- {
			for i := range n {
				p[i] = p[i].Lerp(p[i+1], float32(step)/float32(steps))
			}
		}
		o.Points = append(o.Points, p[0])
	}
}
