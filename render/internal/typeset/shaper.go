package typeset

import (
	"math"
	"slices"
	"unicode"

	"github.com/go-text/typesetting/bidi"
	"github.com/go-text/typesetting/harfbuzz"
	"github.com/go-text/typesetting/language"
	"github.com/go-text/typesetting/segmenter"

	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/stage/geom"
)

const tabSpaces = 4

// shaper lays out paragraphs for one goroutine at a time, and reuses its memory.
type shaper struct {
	faces      []*glyph.Face
	fonts      []*harfbuzz.Font // nil until a face is needed
	buffer     *harfbuzz.Buffer
	segmenter  segmenter.Segmenter
	bidi       bidi.Paragraph
	directions bidi.Runs

	languageName string
	language     language.Language

	// For each character of the paragraph:
	runes    []rune
	styles   []style
	advances []float32 // of the glyphs that begin at it

	runs          []run
	breaks        []int
	loose, joined []byte

	lines  []line
	glyphs []glyph.Placed
}

// run is the characters from lo up to hi, which share a style.
type run struct {
	style
	lo, hi int
}

func newShaper(faces []*glyph.Face) *shaper {
	return &shaper{faces: faces, fonts: make([]*harfbuzz.Font, len(faces)), buffer: harfbuzz.NewBuffer()}
}

func (s *shaper) font(face int) *harfbuzz.Font {
	if s.fonts[face] == nil {
		s.fonts[face] = harfbuzz.NewFont(s.faces[face].NewReader())
	}
	return s.fonts[face]
}

// paragraph lays out text that has no line feed. The result is valid until the next call.
func (s *shaper) paragraph(text string, o Options) ([]line, []glyph.Placed) {
	if o.Language != s.languageName {
		s.languageName, s.language = string([]byte(o.Language)), language.NewLanguage(o.Language)
	}
	s.runes, s.lines, s.glyphs = s.runes[:0], s.lines[:0], s.glyphs[:0]
	for _, r := range text {
		switch {
		case r == '\u2028' || r == '\u2029':
			s.layOut(o.Wrap)
			s.runes = s.runes[:0]
		case r == '\t' || !unicode.IsControl(r):
			s.runes = append(s.runes, r)
		}
	}
	s.layOut(o.Wrap)
	return s.lines, s.glyphs
}

// layOut appends the lines of s.runes.
func (s *shaper) layOut(wrap float32) {
	s.advances = slices.Grow(s.advances[:0], len(s.runes))[:len(s.runes)]
	clear(s.advances)
	lines, glyphs := len(s.lines), len(s.glyphs)
	if glyph.Guard(func() {
		s.itemize()
		if s.shapeLine(0, len(s.runes), s.advances); wrap > 0 && !fits(s.lines[lines].width, wrap) {
			s.dropLine()
			s.wrap(wrap)
		}
	}) != nil { // a face's tables are damaged, so the paragraph stays blank
		s.lines, s.glyphs, s.buffer = append(s.lines[:lines], s.blankLine()), s.glyphs[:glyphs], harfbuzz.NewBuffer()
	}
}

func (s *shaper) blankLine() line {
	return line{ascent: s.faces[0].Ascent, descent: s.faces[0].Descent}
}

// dropLine takes back the last line.
func (s *shaper) dropLine() {
	last := len(s.lines) - 1
	s.lines, s.glyphs = s.lines[:last], s.glyphs[:len(s.glyphs)-s.lines[last].glyphs]
}

// shapeLine appends the characters from lo up to hi as one line. It adds to advances, unless that is nil.
func (s *shaper) shapeLine(lo, hi int, advances []float32) {
	l, first := s.blankLine(), len(s.glyphs)
	for _, r := range s.visualRuns(lo, hi) {
		if r.tab {
			for range r.hi - r.lo {
				l.width = s.tabStop(l.width)
			}
			continue
		}
		face := s.faces[r.face]
		l.ascent, l.descent = max(l.ascent, face.Ascent), max(l.descent, face.Descent)
		s.shapeRun(s.runes[lo:hi], r.lo-lo, r.hi-lo, r.style)
		var pen int64 // in the face's own units, which add up exactly
		for i, info := range s.buffer.Info {
			at, index := &s.buffer.Pos[i], lo+info.Cluster
			if g := face.Glyph(info.Glyph); g.Visible() && (g.ID != 0 || !unicode.Is(unicode.Zs, s.runes[index])) {
				place := geom.V(l.width+face.Ems(float32(pen+int64(at.XOffset))), face.Ems(float32(-at.YOffset)))
				s.glyphs = append(s.glyphs, glyph.Placed{Glyph: g, At: place})
			}
			if pen += int64(at.XAdvance); advances != nil {
				advances[index] += face.Ems(float32(at.XAdvance))
			}
		}
		l.width += face.Ems(float32(pen))
	}
	l.glyphs = len(s.glyphs) - first
	s.lines = append(s.lines, l)
}

// shapeRun leaves the glyphs of text[lo:hi] in s.buffer, from left to right. The rest of text is their context.
func (s *shaper) shapeRun(text []rune, lo, hi int, st style) {
	b := s.buffer
	b.Clear()
	b.AddRunes(text, lo, hi-lo)
	b.Props = harfbuzz.SegmentProperties{Direction: harfbuzz.LeftToRight, Script: st.script, Language: s.language}
	if st.level%2 == 1 {
		b.Props.Direction = harfbuzz.RightToLeft
	}
	if font := s.font(int(st.face)); st.level%2 == 1 || !mapPlainly(b, font, text[lo:hi]) {
		b.Shape(font, nil)
	}
}

// mapPlainly shapes ASCII in a face that has no rules, such as the default one. The
// library would allocate, and so would every frame that shows a new number.
func mapPlainly(b *harfbuzz.Buffer, font *harfbuzz.Font, text []rune) bool {
	f := font.Face()
	if len(f.GSUB.Lookups)+len(f.GPOS.Lookups)+len(f.Kern)+len(f.Kerx)+len(f.Morx) > 0 || slices.Max(text) > unicode.MaxASCII {
		return false
	}
	for i, r := range text {
		b.Info[i].Glyph, _ = f.NominalGlyph(r)
		b.Pos[i] = harfbuzz.GlyphPosition{XAdvance: font.GlyphHAdvance(b.Info[i].Glyph)}
	}
	return true
}

// visualRuns returns the runs of a line from left to right, by rule L2 of the Unicode bidirectional algorithm.
func (s *shaper) visualRuns(lo, hi int) []run {
	s.runs = s.runs[:0]
	var highest uint8
	for i := lo; i < hi; i++ {
		if i == lo || s.styles[i] != s.styles[i-1] {
			s.runs, highest = append(s.runs, run{s.styles[i], i, i}), max(highest, s.styles[i].level)
		}
		s.runs[len(s.runs)-1].hi++
	}
	for level := highest; level > 0; level-- {
		for start := 0; start < len(s.runs); {
			end := start
			for end < len(s.runs) && s.runs[end].level >= level {
				end++
			}
			slices.Reverse(s.runs[start:end])
			start = end + 1
		}
	}
	return s.runs
}

// tabStop returns the first stop to the right of x.
func (s *shaper) tabStop(x float32) float32 {
	reader := s.font(0).Face()
	space, _ := reader.NominalGlyph(' ')
	stop := float32(tabSpaces * s.faces[0].Ems(reader.HorizontalAdvance(space)))
	if stop <= 0 {
		return x
	}
	return float32(float32(math.Floor(float64(x/stop)+1.001)) * stop)
}
