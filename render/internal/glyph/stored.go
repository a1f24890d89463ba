package glyph

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/go-text/typesetting/font"
	"golang.org/x/image/font/gofont/goregular"

	"github.com/framerail/framerail/render/internal/asset"
)

var faces asset.Index[Face]

// Default returns Go Regular.
var Default = sync.OnceValue(func() *Face {
	f, err := Parse(goregular.TTF, 0)
	if err != nil {
		panic(err) // the file is compiled in
	}
	return f
})

// MarshalBinary names the glyph and its font, for a journal.
func (g *Glyph) MarshalBinary() ([]byte, error) {
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint64(nil, g.Face.entry.Name), g.ID), nil
}

var errNoFont = errors.New("render: a recorded list has text in a font that this program has not read; call ParseFont before the first frame, with the same file and axes")

// UnmarshalBinary finds the font among those that this process has read.
func (g *Glyph) UnmarshalBinary(data []byte) error {
	if len(data) != 8+2 {
		return io.ErrUnexpectedEOF
	}
	Default() // A replay may not have used it yet.
	f := faces.Find(binary.LittleEndian.Uint64(data))
	if f == nil {
		return errNoFont
	}
	*g = *f.Glyph(font.GID(binary.LittleEndian.Uint16(data[8:])))
	return nil
}
