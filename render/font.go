package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/render/internal/typeset"
	"github.com/framerail/framerail/stage/geom"
)

// Font is a typeface at every size, with any fallbacks. The zero value and nil
// are Go Regular. It never changes, so any goroutine may use it. Each Font caches
// the text that it has shaped, so make it once and keep it.
type Font struct {
	font *typeset.Font `framerail:"shared"`
}

func (f *Font) typeset() *typeset.Font {
	if f == nil || f.font == nil {
		return typeset.Default()
	}
	return f.font
}

func newFont(faces ...*glyph.Face) *Font { return &Font{&typeset.Font{Faces: faces}} }

// ParseFont reads a .ttf, .otf or .woff file, or the first face of a .ttc collection.
func ParseFont(data []byte) (*Font, error) { return ParseFace(data, 0) }

// ParseFace reads any face of a collection, counting from 0. The error for one that is not there lists those that are.
func ParseFace(data []byte, index int) (*Font, error) {
	face, err := glyph.Parse(data, index)
	if err != nil {
		return nil, fmt.Errorf("render: cannot read the font: %w", err)
	}
	return newFont(face), nil
}

// WithFallback returns a font that draws each character in the first of f and
// others that has it. Emoji prefer a font that is in colour.
func (f *Font) WithFallback(others ...*Font) *Font {
	faces := slices.Clone(f.typeset().Faces)
	for _, other := range others {
		faces = append(faces, other.typeset().Faces...)
	}
	return newFont(faces...)
}

// WithAxis returns a variable font with an axis set, such as "wght" to 700 for
// bold. A value past the end of the axis is taken as that end. Each fallback
// that has the axis follows.
func (f *Font) WithAxis(axis string, value float32) (*Font, error) {
	if !geom.Finite(value) {
		return nil, fmt.Errorf("render: the font's axis %q cannot be %v; give a number", axis, value)
	}
	var faces []*glyph.Face
	var axes []string
	for _, face := range f.typeset().Faces {
		faces, axes = append(faces, face.WithAxis(axis, value)), append(axes, face.Axes()...)
	}
	switch slices.Sort(axes); {
	case len(axes) == 0:
		return nil, fmt.Errorf("render: the font has no axis %q, since it is not a variable font; read the file of the style that you want", axis)
	case !slices.Contains(axes, axis):
		return nil, fmt.Errorf("render: the font has no axis %q; use one of %s", axis, strings.Join(slices.Compact(axes), ", "))
	}
	return newFont(faces...), nil
}
