package command

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"unsafe"

	"github.com/framerail/framerail/render/internal/asset"
	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/stage/geom"
)

// Texture is an image in premultiplied RGBA, red in the low byte. Pix goes on
// for a row and kernel.Overrun texels past the image, so that a kernel may load
// neighbours to which it then gives no weight.
type Texture struct {
	Pix           []uint32
	Width, Height int
	Fleeting      bool // its texels are a list's, and differ from frame to frame

	entry asset.Entry[Texture]
}

var textures asset.Index[Texture]

// NewTexture returns a texture that never changes.
func NewTexture(pix []uint32, width, height int) *Texture {
	t := &Texture{Pix: pix, Width: width, Height: height}
	textures.Add(t, &t.entry, fmt.Append(nil, width, height), t.Bytes())
	return t
}

// Bytes returns the image's texels.
func (t *Texture) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&t.Pix[0])), 4*t.Width*t.Height)
}

// Texels returns the length of Pix for a texture of the given size.
func Texels(width, height int) int { return width*(height+1) + kernel.Overrun }

// Copied is a texture that a buffer holds itself.
type Copied struct {
	Start         int // in Texels
	Width, Height int
}

// Picture is the part of a texture that a sprite shows.
type Picture struct {
	Texture *Texture
	Region  image.Rectangle
	Pivot   geom.Vec // from the middle, as a fraction of the region
	Nearest bool
	Ink     Ink
}

// Part returns p with another region of its texture.
func (p Picture) Part(region image.Rectangle) Picture {
	bleed := float32(1)
	if p.Nearest {
		bleed = 0.5 + 1.0/128 // a kernel rounds its place in the texture
	}
	p.Region, p.Ink = region, inkOf(p.Texture, region, bleed)
	return p
}

// storedPicture is a Picture in a journal.
type storedPicture struct {
	Texture                  uint64
	Left, Top, Right, Bottom uint16
	Pivot                    geom.Vec
	Nearest                  bool
	Ink                      Ink
}

// MarshalBinary names the texture, and leaves out its texels.
func (p *Picture) MarshalBinary() ([]byte, error) {
	lo, hi := p.Region.Min, p.Region.Max
	stored := storedPicture{p.Texture.entry.Name, uint16(lo.X), uint16(lo.Y), uint16(hi.X), uint16(hi.Y), p.Pivot, p.Nearest, p.Ink}
	return binary.Append(nil, binary.LittleEndian, &stored)
}

var errNoTexture = errors.New("render: a recorded list shows a sprite that this program has not made; call NewSprite before the first frame, with the same image")

// UnmarshalBinary finds the texture among those that this process has made.
func (p *Picture) UnmarshalBinary(data []byte) error {
	var s storedPicture
	if _, err := binary.Decode(data, binary.LittleEndian, &s); err != nil {
		return err
	}
	t, region := textures.Find(s.Texture), image.Rect(int(s.Left), int(s.Top), int(s.Right), int(s.Bottom))
	if t == nil || region.Empty() || !region.In(image.Rect(0, 0, t.Width, t.Height)) {
		return errNoTexture
	}
	*p = Picture{t, region, s.Pivot, s.Nearest, s.Ink}
	return nil
}
