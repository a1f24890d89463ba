package render

import (
	"encoding/binary"
	"fmt"
	"image"
	"image/draw"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/kernel"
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
// goroutine may use it. Its methods return sprites that share its texels.
type Sprite struct{ picture command.Picture }

// NewSprite copies img into a sprite whose pivot is its middle.
func NewSprite(img image.Image, sampling Sampling) (*Sprite, error) {
	size := img.Bounds().Size()
	if err := checkSize("a sprite", size.X, size.Y); err != nil {
		return nil, err
	}
	rgba := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(rgba, rgba.Rect, img, img.Bounds().Min, draw.Src)
	t := &command.Texture{Pix: make([]uint32, size.X*(size.Y+1)+kernel.Overrun), Width: size.X, Height: size.Y}
	for i := range size.X * size.Y {
		texel := rgba.Pix[4*i:][:4]
		for channel := range 3 { // blending would overflow on a colour that exceeds its alpha
			texel[channel] = min(texel[channel], texel[3])
		}
		t.Pix[i] = binary.LittleEndian.Uint32(texel)
	}
	return &Sprite{command.Picture{Texture: t, Region: rgba.Rect, Nearest: sampling == Nearest}}, nil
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
	part := *s
	part.picture.Region = r.Add(whole.Min)
	return &part, nil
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
		cells[i] = new(*s)
		cells[i].picture.Region = cell.Add(image.Pt(i%columns*cell.Dx(), i/columns*cell.Dy()))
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
	l.buf.Sprites = append(l.buf.Sprites, command.Shown{Picture: &s.picture})
}
