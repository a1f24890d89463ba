package glyph

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/sfnt"

	"github.com/framerail/framerail/render/internal/asset"
)

var fonts asset.Index[Font]

// Default returns Go Regular.
var Default = sync.OnceValue(func() *Font {
	f, err := Parse(goregular.TTF)
	if err != nil {
		panic(err) // the file is compiled in
	}
	return f
})

// MarshalBinary names the glyph and its font, for a journal.
func (g *Glyph) MarshalBinary() ([]byte, error) {
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint64(nil, g.Font.entry.Name), uint16(g.id)), nil
}

var errNoFont = errors.New("render: a recorded list has text in a font that this program has not read; call ParseFont before the first frame, with the same file")

// UnmarshalBinary finds the font among those that this process has read.
func (g *Glyph) UnmarshalBinary(data []byte) error {
	if len(data) != 8+2 {
		return io.ErrUnexpectedEOF
	}
	Default() // A replay may not have used it yet.
	f := fonts.Find(binary.LittleEndian.Uint64(data))
	if f == nil {
		return errNoFont
	}
	*g = *f.glyphAt(sfnt.GlyphIndex(binary.LittleEndian.Uint16(data[8:])))
	return nil
}
