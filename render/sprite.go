package render

import (
	"fmt"
	"image"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/texture"
	"github.com/framerail/framerail/stage/geom"
)

// Sampling says how a sprite's colour is read between texels.
type Sampling uint8

// The kinds of sampling.
const (
	Bilinear Sampling = iota // smooth
	Nearest                  // crisp, for pixel art
)

// Sprite is a picture, or a part of an atlas. It never changes, so any
// goroutine may use it. Its methods return sprites that share its texels. The zero value draws nothing.
type Sprite struct{ picture texture.Picture }

// NewSprite copies img into a sprite whose pivot is its middle.
func NewSprite(img image.Image, sampling Sampling) (*Sprite, error) {
	size := img.Bounds().Size()
	if err := checkSize("a sprite", size.X, size.Y); err != nil {
		return nil, err
	}
	t := texture.New(img)
	t.Register()
	return &Sprite{t.Whole(sampling == Nearest)}, nil
}

// Size returns the width and height of s in texels.
func (s *Sprite) Size() geom.Vec {
	return geom.V(float32(s.picture.Region.Dx()), float32(s.picture.Region.Dy()))
}

// Sub returns a part of s, measured from its top left. Sampling never reaches
// outside the part, so an atlas needs no gutters.
func (s *Sprite) Sub(r image.Rectangle) (*Sprite, error) {
	whole := s.picture.Region
	if r.Empty() || !r.In(whole.Sub(whole.Min)) {
		return nil, fmt.Errorf("render: %v is not a part of a sprite of %d by %d texels; give a rectangle inside it", r, whole.Dx(), whole.Dy())
	}
	return &Sprite{s.picture.Part(r.Add(whole.Min))}, nil
}

// Grid cuts an atlas into equal cells, and returns them row by row.
func (s *Sprite) Grid(columns, rows int) ([]*Sprite, error) {
	size := s.picture.Region.Size()
	if columns < 1 || rows < 1 || size.X%columns != 0 || size.Y%rows != 0 {
		return nil, fmt.Errorf("render: a sprite of %d by %d texels does not divide into %d by %d cells; use Sub for uneven parts", size.X, size.Y, columns, rows)
	}
	cell := image.Rect(0, 0, size.X/columns, size.Y/rows).Add(s.picture.Region.Min)
	cells := make([]*Sprite, columns*rows)
	for i := range cells {
		cells[i] = &Sprite{s.picture.Part(cell.Add(image.Pt(i%columns*cell.Dx(), i/columns*cell.Dy())))}
	}
	return cells, nil
}

// WithPivot returns s with another point to be placed by and turned about,
// from (0, 0), its top left, to (1, 1).
func (s *Sprite) WithPivot(pivot geom.Vec) *Sprite {
	moved := *s
	moved.picture.Pivot = pivot.Sub(geom.V(0.5, 0.5))
	return &moved
}

// Sprite draws s with its pivot on at, stretched to size, with its colours
// multiplied by tint. A negative size mirrors it. It is upright whichever way
// the camera's Y points.
func (l *List) Sprite(s *Sprite, at geom.Transform, size geom.Vec, tint Color) {
	c := l.add(command.Sprite, Fill(tint))
	c.A, c.B, c.C, c.Lo = at.Pos, direction(at.Rot), size, int32(len(l.buf.Sprites))
	l.buf.Sprites = append(l.buf.Sprites, &s.picture)
}

// Image is Sprite for a picture that changes, such as another view's. It copies
// img into the list, centres it on at, and samples it bilinearly. Of a side
// longer than MaxSize it takes only that much.
func (l *List) Image(img *image.RGBA, at geom.Transform, size geom.Vec, tint Color) {
	if img.Rect.Empty() {
		return
	}
	img = &image.RGBA{Pix: img.Pix, Stride: img.Stride, Rect: image.Rect(0, 0, min(img.Rect.Dx(), MaxSize), min(img.Rect.Dy(), MaxSize))}
	c := l.add(command.Image, Fill(tint))
	c.A, c.B, c.C, c.Lo = at.Pos, direction(at.Rot), size, int32(len(l.buf.Images))
	l.buf.Images = append(l.buf.Images, command.Copied{Start: len(l.buf.Texels), Width: img.Rect.Dx(), Height: img.Rect.Dy()})
	l.buf.Texels = texture.Append(l.buf.Texels, img)
}
