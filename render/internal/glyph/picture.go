package glyph

import (
	"bytes"
	"image"
	"image/png"

	"github.com/go-text/typesetting/font"

	"github.com/framerail/framerail/render/internal/texture"
	"github.com/framerail/framerail/stage/geom"
)

// A glyph's picture is kept at a power of two pixels to the em, so that a page of small emoji fits the cache.
const (
	leastKept    = 32
	leastPainted = 64 // of one that is described by layers
	mostPainted  = 512
)

// maxBitmapSide keeps a damaged font from asking for a vast picture.
const maxBitmapSide = 2048

type pictureKey struct{ id, size uint16 }

// colorBounds reports whether a glyph is in colour, and the box that its picture fills. The caller holds f.mu.
func (f *Face) colorBounds(id font.GID) (geom.Rect, bool) {
	if !f.HasColor {
		return geom.Rect{}, false
	}
	if data, ok := f.reader.GlyphDataColor(id); ok {
		return f.layerBounds(data.Paint), true
	}
	if data, ok := f.reader.GlyphDataBitmap(id); !ok || data.Format != font.PNG {
		return geom.Rect{}, false
	}
	e, ok := f.reader.GlyphExtents(id)
	corner := geom.V(f.Ems(e.XBearing), -f.Ems(e.YBearing))
	return geom.Rect{Min: corner, Max: corner.Add(geom.V(f.Ems(e.Width), -f.Ems(e.Height)))}, ok
}

// Picture returns a Colored glyph's picture for text of the given size in pixels, or nil if it is damaged.
func (g *Glyph) Picture(size float64) *texture.Picture {
	f, key := g.Face, pictureKey{g.ID, leastKept}
	side := g.Bounds.Size()
	for float64(key.size) < size && key.size < mostPainted && max(side.X, side.Y)*float32(key.size) < mostPainted {
		key.size *= 2
	}
	c := f.currentCache()
	c.mu.RLock()
	picture, known := c.pictures[key]
	c.mu.RUnlock()
	if known {
		return picture
	}
	var img image.Image
	if f.read(func() { img = f.draw(g, float32(max(key.size, leastPainted))) }); img != nil && !img.Bounds().Empty() {
		picture = new(texture.New(img).Whole(false))
		if pixels := side.Scale(float32(key.size)); float32(picture.Form.Width) > 1.5*pixels.X {
			picture = picture.Shrunk(picture.Level(float64(pixels.X), float64(pixels.Y)))
		}
		c.bytes.Add(int64(6 * len(picture.Texture.Pix))) // with a level or two
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pictures == nil {
		c.pictures = map[pictureKey]*texture.Picture{}
	}
	c.pictures[key] = picture
	return picture
}

// draw decodes or paints a colour glyph. The caller holds f.mu.
func (f *Face) draw(g *Glyph, size float32) image.Image {
	if data, ok := f.reader.GlyphDataColor(font.GID(g.ID)); ok {
		return f.paintLayers(data.Paint, g.Bounds, size)
	}
	data, _ := f.reader.GlyphDataBitmap(font.GID(g.ID))
	if config, err := png.DecodeConfig(bytes.NewReader(data.Data)); err != nil || max(config.Width, config.Height) > maxBitmapSide {
		return nil
	}
	img, _ := png.Decode(bytes.NewReader(data.Data)) // nil if it is damaged
	return img
}
