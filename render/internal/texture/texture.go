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
// for a row and kernel.TexelOverrun texels past the image, so that a kernel may load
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
	return Picture{Texture: t, Form: Form{Nearest: nearest}}.Part(image.Rect(0, 0, t.Width, t.Height))
}

// Bytes returns the image's texels.
func (t *Texture) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&t.Pix[0])), 4*t.Width*t.Height)
}

// Texels returns the length of Pix for a texture of the given size.
func Texels(width, height int) int { return width*(height+1) + kernel.TexelOverrun }

// Picture is the part of a texture that a sprite shows.
type Picture struct {
	First   unsafe.Pointer `framerail:"shared"` // the region's top left texel
	Form    Form
	Pivot   geom.Vec // from the middle, as a fraction of the region
	Ink     Ink
	Texture *Texture `framerail:"shared"`
	Region  image.Rectangle

	levels *levels `framerail:"shared"`
}

// Form is what drawing reads of every picture. It is small, so that it is quick to compare.
type Form struct {
	Width, Height, Stride uint16
	Nearest               bool
	Opaque                bool // every texel is known to be
}

// picture returns a region of t whose texels have not been looked at.
func (t *Texture) picture(region image.Rectangle, nearest bool) Picture {
	return Picture{
		First: unsafe.Pointer(&t.Pix[region.Min.Y*t.Width+region.Min.X]), Texture: t, Region: region,
		Form: Form{Width: uint16(region.Dx()), Height: uint16(region.Dy()), Stride: uint16(t.Width), Nearest: nearest},
	}
}

// Unmeasured returns a picture of all of a Fleeting texture.
func (t *Texture) Unmeasured() Picture { return t.picture(image.Rect(0, 0, t.Width, t.Height), false) }

// Part returns p with another region of its texture.
func (p Picture) Part(region image.Rectangle) Picture {
	bleed := float32(1)
	if p.Form.Nearest {
		bleed = 0.5 + 1.0/128 // a kernel rounds its place in the texture
	}
	part := p.Texture.picture(region, p.Form.Nearest)
	part.Pivot, part.Ink, part.levels, part.Form.Opaque = p.Pivot, inkOf(p.Texture, region, bleed), &levels{}, true
	for y := region.Min.Y; y < region.Max.Y && part.Form.Opaque; y++ {
		part.Form.Opaque = slices.Min(p.Texture.Pix[y*p.Texture.Width:][region.Min.X:region.Max.X]) >= 0xff<<24
	}
	return part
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
	if p.Texture == nil { // that of a zero Sprite
		return nil, nil
	}
	lo, hi := p.Region.Min, p.Region.Max
	stored := storedPicture{p.Texture.entry.Name, uint16(lo.X), uint16(lo.Y), uint16(hi.X), uint16(hi.Y), p.Pivot, p.Form.Nearest, p.Ink}
	return binary.Append(nil, binary.LittleEndian, &stored)
}

var errNoTexture = errors.New("render: a recorded list shows a sprite that this program has not made; call NewSprite before the first frame, with the same image")

// UnmarshalBinary finds the texture among those that this process has made.
func (p *Picture) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		*p = Picture{}
		return nil
	}
	var s storedPicture
	if _, err := binary.Decode(data, binary.LittleEndian, &s); err != nil {
		return err
	}
	t, region := textures.Find(s.Texture), image.Rect(int(s.Left), int(s.Top), int(s.Right), int(s.Bottom))
	if t == nil || region.Empty() || !region.In(image.Rect(0, 0, t.Width, t.Height)) {
		return errNoTexture
	}
	*p = t.picture(region, s.Nearest)
	p.Pivot, p.Ink, p.levels = s.Pivot, s.Ink, &levels{}
	return nil
}
