package typeset

import (
	"slices"
	"unicode"
)

const softHyphen = '\u00ad'

// fits allows for rounding, so that text fits the width that it was measured to have.
func fits(width, limit float32) bool { return width <= limit*(1+1e-5) }

// hangs reports whether r takes no room at the end of a wrapped line.
func hangs(r rune) bool { return unicode.IsSpace(r) && r != '\u00a0' && r != '\u2007' && r != '\u202f' }

// wrap fills each line with as much as fits. It breaks where Unicode's rules
// allow, or between graphemes in a word that is too long for a line of its own.
func (s *shaper) wrap(limit float32) {
	s.segmenter.Init(s.runes)
	s.breaks = s.breaks[:0]
	for lines := s.segmenter.LineIterator(); lines.Next(); {
		l := lines.Line()
		s.breaks = append(s.breaks, l.Offset+len(l.Text))
	}
	count := len(s.breaks)
	for graphemes := s.segmenter.GraphemeIterator(); graphemes.Next(); {
		g := graphemes.Grapheme()
		s.breaks = append(s.breaks, g.Offset+len(g.Text))
	}
	words, graphemes := s.breaks[:count], s.breaks[count:]

	// A line is shaped by itself, since a break undoes kerning and ligatures and may add a hyphen. So it may come out too long.
	for start := 0; start < len(s.runes); {
		for most := s.estimate(start, limit); ; {
			end := lastUpTo(words, most)
			if end <= start {
				end = lastUpTo(graphemes, most)
			}
			forced := end <= start
			if forced { // one grapheme is too wide
				i, _ := slices.BinarySearch(graphemes, start+1)
				end = graphemes[i]
				for end < len(s.runes) && hangs(s.runes[end]) {
					end++
				}
			}
			shown := s.shapeWrapped(start, end)
			if forced || fits(s.lines[len(s.lines)-1].width, limit) {
				start = end
				break
			}
			s.dropLine()
			most = shown - 1
		}
	}
}

// lastUpTo returns the last of the rising breaks that is at most limit, or 0.
func lastUpTo(breaks []int, limit int) int {
	if i, _ := slices.BinarySearch(breaks, limit+1); i > 0 {
		return breaks[i-1]
	}
	return 0
}

// estimate returns where the characters from start on overflow limit, going by the unbroken paragraph.
func (s *shaper) estimate(start int, limit float32) int {
	const slack = 0.25 // more than the kerning that a break may undo
	var width float32
	for i := start; i < len(s.runes); i++ {
		if width += s.advances[i]; s.runes[i] == '\t' {
			width = s.tabStop(width)
		}
		if width > limit+slack && !hangs(s.runes[i]) {
			return i
		}
	}
	return len(s.runes)
}

// shapeWrapped appends a line without the spaces at its end, and returns where those start.
func (s *shaper) shapeWrapped(start, end int) int {
	if last := &s.runes[end-1]; *last == softHyphen && end < len(s.runes) {
		*last = '-'
		defer func() { *last = softHyphen }()
	}
	for end > start && hangs(s.runes[end-1]) {
		end--
	}
	s.shapeLine(start, end, nil)
	return end
}
