// Package texture holds the texels that sprites and colour glyphs show.
package texture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"slices"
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

// New copies img into a texture that never changes.
func New(img image.Image) *Texture {
	size := img.Bounds().Size()
	rgba := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(rgba, rgba.Rect, img, img.Bounds().Min, draw.Src)
	return &Texture{Pix: Append(nil, rgba), Width: size.X, Height: size.Y}
}

// Register names t by its content, so that a journal can refer to it.
func (t *Texture) Register() {
	textures.Add(t, &t.entry, fmt.Append(nil, t.Width, t.Height), t.Bytes())
}

// Append appends the Pix of a texture that shows img.
func Append(dst []uint32, img *image.RGBA) []uint32 {
	width, height := img.Rect.Dx(), img.Rect.Dy()
	start, count := len(dst), Texels(width, height)
	dst = slices.Grow(dst, count)[:start+count]
	for y := range height {
		pixels, row := img.Pix[y*img.Stride:][:4*width], dst[start+y*width:][:width]
		for x := range row {
			texel := binary.LittleEndian.Uint32(pixels[4*x : 4*x+4])
			if alpha := texel >> 24; alpha < 0xff { // blending would overflow on a colour that exceeds it
				texel = min(texel&0xff, alpha) | min(texel>>8&0xff, alpha)<<8 | min(texel>>16&0xff, alpha)<<16 | alpha<<24
			}
			row[x] = texel
		}
	}
	clear(dst[start+width*height:])
	return dst
}

// Whole returns a picture of all of t.
func (t *Texture) Whole(nearest bool) Picture {
	return Picture{Texture: t, Nearest: nearest}.Part(image.Rect(0, 0, t.Width, t.Height))
}

// Bytes returns the image's texels.
func (t *Texture) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&t.Pix[0])), 4*t.Width*t.Height)
}

// Texels returns the length of Pix for a texture of the given size.
func Texels(width, height int) int { return width*(height+1) + kernel.Overrun }

// Picture is the part of a texture that a sprite shows.
type Picture struct {
	Texture *Texture
	Region  image.Rectangle
	Pivot   geom.Vec // from the middle, as a fraction of the region
	Nearest bool
	Ink     Ink
	Opaque  bool // every texel is

	levels *levels
}

// Part returns p with another region of its texture.
func (p Picture) Part(region image.Rectangle) Picture {
	bleed := float32(1)
	if p.Nearest {
		bleed = 0.5 + 1.0/128 // a kernel rounds its place in the texture
	}
	p.Region, p.Ink, p.levels = region, inkOf(p.Texture, region, bleed), &levels{}
	p.Opaque = p.opaque()
	return p
}

// Row returns the texels of row y of the region.
func (p *Picture) Row(y int) []uint32 {
	return p.Texture.Pix[(p.Region.Min.Y+y)*p.Texture.Width+p.Region.Min.X:][:p.Region.Dx()]
}

func (p *Picture) opaque() bool {
	for y := range p.Region.Dy() {
		if slices.Min(p.Row(y)) < 0xff<<24 {
			return false
		}
	}
	return true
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
	*p = Picture{Texture: t, Region: region, Pivot: s.Pivot, Nearest: s.Nearest, Ink: s.Ink, levels: &levels{}}
	return nil
}
