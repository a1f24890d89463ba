// Deciding each character's direction, script and face.

package typeset

import (
	"reflect"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/go-text/typesetting/bidi"
	"github.com/go-text/typesetting/harfbuzz"
	"github.com/go-text/typesetting/language"
	"golang.org/x/text/unicode/norm"
)

// style is what characters must share to be shaped together.
type style struct {
	script language.Script
	face   int32
	level  uint8 // of embedding: odd runs from right to left
	tab    bool
}

const (
	firstRightToLeft = 0x590
	firstEmoji       = 0x1f000 // from here on, symbols are meant to be in colour
	asText, asEmoji  = '\ufe0e', '\ufe0f'
)

// itemize sets s.styles for s.runes.
func (s *shaper) itemize() {
	s.styles = slices.Grow(s.styles[:0], len(s.runes))[:len(s.runes)]
	script := language.Common
	for i, r := range s.runes {
		// Spaces, digits and marks take the script before them, or at the start the one after them.
		if own := language.LookupScript(r); own.Strong() && own != language.Unknown {
			for j := 0; script == language.Common && j < i; j++ {
				s.styles[j].script = own
			}
			script = own
		}
		s.styles[i] = style{script: script, tab: r == '\t'}
	}
	if slices.ContainsFunc(s.runes, func(r rune) bool { return r >= firstRightToLeft }) {
		s.findLevels()
	}
	if len(s.faces) > 1 {
		s.segmenter.Init(s.runes)
		for graphemes := s.segmenter.GraphemeIterator(); graphemes.Next(); {
			g := graphemes.Grapheme()
			face := s.faceOf(g.Text)
			for i := range g.Text {
				s.styles[g.Offset+i].face = face
			}
		}
	}
}

// findLevels takes the paragraph's direction from its first letter.
func (s *shaper) findLevels() {
	s.directions = s.bidi.Segment(s.runes, bidi.Neutral)
	// The library's runs join levels 0 and 2, which would put a number after a right-to-left word
	// on the wrong side of it whenever left-to-right text follows. So read each character's own level.
	levels := reflect.ValueOf(&s.directions).Elem().FieldByName("levels")
	for i := range s.directions.NumRuns() {
		run := s.directions.Run(i)
		for j := run.Start; j < run.End; j++ {
			s.styles[j].level = uint8(run.Level)
			if levels.IsValid() {
				s.styles[j].level = uint8(levels.Index(j).Int())
			}
		}
	}
}

// faceOf picks one face for all of a grapheme, so that a mark stays with its letter and an emoji sequence stays whole.
func (s *shaper) faceOf(grapheme []rune) int32 {
	plain := slices.Contains(grapheme, asText)
	colored := !plain && (slices.Contains(grapheme, asEmoji) || slices.Max(grapheme) >= firstEmoji && unicode.IsSymbol(grapheme[0]))
	best, most := 0, 0
	for i, face := range s.faces {
		if !s.has(i, grapheme[0]) {
			continue
		}
		score := 1
		if s.hasAll(i, grapheme) {
			score += 2
		}
		if !plain && !colored || face.HasColor == colored {
			score++
		}
		if score > most {
			best, most = i, score
		}
		if most == 4 {
			break
		}
	}
	return int32(best)
}

func (s *shaper) has(face int, r rune) bool {
	reader := s.font(face).Face()
	_, ok := reader.NominalGlyph(r)
	if !ok && unicode.Is(unicode.Zs, r) { // shaping makes any space from the plain one
		_, ok = reader.NominalGlyph(' ')
	}
	return ok
}

// hasAll reports whether a face has every part of a grapheme, as it stands or with its accents joined to their letters.
func (s *shaper) hasAll(face int, grapheme []rune) bool {
	lacks := func(r rune) bool { return !harfbuzz.IsDefaultIgnorable(r) && !s.has(face, r) }
	if !slices.ContainsFunc(grapheme, lacks) {
		return true
	}
	s.loose = s.loose[:0]
	for _, r := range grapheme {
		s.loose = utf8.AppendRune(s.loose, r)
	}
	s.joined = norm.NFC.Append(s.joined[:0], s.loose...)
	for _, r := range string(s.joined) {
		if lacks(r) {
			return false
		}
	}
	return true
}
