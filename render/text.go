package render

import (
	"unsafe"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/typeset"
	"github.com/framerail/framerail/stage/geom"
)

// Align says which part of each line of text is put at the given point.
type Align uint8

// The alignments.
const (
	Left Align = iota
	Center
	Right
)

// TextStyle says how to draw text. The zero value is Go Regular of size 16.
type TextStyle struct {
	Font  *Font   // nil is Go Regular, which covers Latin, Greek and Cyrillic
	Size  float32 // of an em, in the units being drawn in; 0 is 16
	Align Align
	Rot   geom.Rot // about the given point; the zero value is no turn
	Wrap  float32  // the widest that a line may be, in the same units; 0 breaks only at newlines

	// Language is a tag such as "ja" or "sr". Some fonts draw a letter differently in each language.
	Language string
}

func (s *TextStyle) size() float32 {
	if s.Size == 0 {
		return 16
	}
	return s.Size
}

func (s *TextStyle) options() typeset.Options {
	return typeset.Options{Wrap: s.Wrap / s.size(), Language: s.Language}
}

// Measure returns the width and height that text takes in this style.
func (s TextStyle) Measure(text string) geom.Vec {
	return s.Font.typeset().Measure(text, s.options()).Scale(s.size())
}

// Text draws UTF-8 text in any script and direction, with the top of its first
// line at pos. It follows newlines and tabs, and is upright whichever way the
// camera's Y points. Colour emoji take only their opacity from color.
func (l *List) Text(pos geom.Vec, text string, style TextStyle, color Color) {
	c := l.add(command.Text, Fill(color))
	c.A, c.B, c.C.X, c.Lo = pos, direction(style.Rot), style.size(), int32(len(l.buf.Texts))
	block := command.Block{Lo: int32(len(l.buf.Glyphs))}
	l.buf.Glyphs, _ = style.Font.typeset().Layout(l.buf.Glyphs, text, style.options(), float32(style.Align)/2)
	block.Hi = int32(len(l.buf.Glyphs))
	l.buf.Texts = append(l.buf.Texts, block)
}

// TextBytes is Text for a buffer, so that numbers can be formatted with
// strconv.AppendInt and the like, and no string need be made.
func (l *List) TextBytes(pos geom.Vec, text []byte, style TextStyle, color Color) {
	l.Text(pos, unsafe.String(unsafe.SliceData(text), len(text)), style, color) // Text does not keep the string
}
