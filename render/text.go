package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/stage/geom"
)

// Font is a typeface at every size. The zero value is Go Regular. Any goroutine may use it.
type Font struct{ face *glyph.Font }

// ParseFont reads a TrueType or OpenType file, or the first font of a collection.
func ParseFont(data []byte) (*Font, error) {
	face, err := glyph.Parse(bytes.Clone(data))
	if errors.Is(err, io.EOF) {
		err = errors.New("it is empty or cut short")
	}
	if err != nil {
		return nil, fmt.Errorf("render: cannot read the font, which must be a .ttf, .otf or .ttc file: %w", err)
	}
	return &Font{face}, nil
}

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
}

func (s *TextStyle) face() *glyph.Font {
	if s.Font == nil || s.Font.face == nil {
		return glyph.Default()
	}
	return s.Font.face
}

func (s *TextStyle) size() float32 {
	if s.Size == 0 {
		return 16
	}
	return s.Size
}

// Measure returns the width and height that text takes in this style.
func (s TextStyle) Measure(text string) geom.Vec {
	var room [128]glyph.Placed
	_, size := s.face().Layout(room[:0], text, 0)
	return size.Scale(s.size())
}

// Text draws UTF-8 text with the top of its first line at pos. It kerns, and
// follows newlines and tabs. It is upright whichever way the camera's Y points.
func (l *List) Text(pos geom.Vec, text string, style TextStyle, color Color) {
	c := l.add(command.Text, Fill(color))
	c.A, c.B, c.C.X, c.Lo = pos, direction(style.Rot), style.size(), int32(len(l.buf.Texts))
	block := command.Block{Lo: int32(len(l.buf.Glyphs))}
	l.buf.Glyphs, _ = style.face().Layout(l.buf.Glyphs, text, float32(style.Align)/2)
	block.Hi = int32(len(l.buf.Glyphs))
	l.buf.Texts = append(l.buf.Texts, block)
}

// TextBytes is Text for a buffer, so that numbers can be formatted with
// strconv.AppendInt and the like, and drawn with no allocation.
func (l *List) TextBytes(pos geom.Vec, text []byte, style TextStyle, color Color) {
	l.Text(pos, unsafe.String(unsafe.SliceData(text), len(text)), style, color) // Text does not keep the string
}
