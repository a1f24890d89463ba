// The blend modes of a COLR table, which are those of the W3C's Compositing and Blending.

package glyph

import (
	"math"

	"github.com/go-text/typesetting/font/opentype/tables"
)

// blend puts s on d.
func blend(s, d rgba, mode tables.CompositeMode) rgba {
	if mode <= tables.CompositePlus {
		weights := [...][2]float32{ // Porter and Duff's, in the order of the modes
			{0, 0}, {1, 0}, {0, 1}, {1, 1 - s[3]}, {1 - d[3], 1}, {d[3], 0}, {0, s[3]},
			{1 - d[3], 0}, {0, 1 - s[3]}, {d[3], 1 - s[3]}, {1 - d[3], s[3]}, {1 - d[3], 1 - s[3]}, {1, 1},
		}[mode]
		return s.times(weights[0]).plus(d.times(weights[1]))
	}
	apart := blend(s, d, tables.CompositeXor)
	if !(s[3] > 0 && d[3] > 0) {
		return apart
	}
	both := mixColors(s.opaque(), d.opaque(), mode)
	return apart.plus(rgba{both[0], both[1], both[2], 1}.times(s[3] * d[3]))
}

// rgb is an opaque colour.
type rgb [3]float32

func (a rgba) opaque() rgb { return rgb{a[0] / a[3], a[1] / a[3], a[2] / a[3]} }

func mixColors(s, d rgb, mode tables.CompositeMode) rgb {
	switch mode {
	case tables.CompositeHslHue:
		return s.withSaturation(d.saturation()).withLuminosity(d.luminosity())
	case tables.CompositeHslSaturation:
		return d.withSaturation(s.saturation()).withLuminosity(d.luminosity())
	case tables.CompositeHslColor:
		return s.withLuminosity(d.luminosity())
	case tables.CompositeHslLuminosity:
		return d.withLuminosity(s.luminosity())
	}
	return rgb{mix(s[0], d[0], mode), mix(s[1], d[1], mode), mix(s[2], d[2], mode)}
}

func (c rgb) least() float32      { return min(c[0], c[1], c[2]) }
func (c rgb) most() float32       { return max(c[0], c[1], c[2]) }
func (c rgb) saturation() float32 { return c.most() - c.least() }
func (c rgb) luminosity() float32 { return float32(0.3*c[0]) + float32(0.59*c[1]) + float32(0.11*c[2]) }

// stretched moves the level from to the level to, and scales each channel's distance from it.
func (c rgb) stretched(from, to, scale float32) rgb {
	for i := range c {
		c[i] = to + float32((c[i]-from)*scale)
	}
	return c
}

func (c rgb) withSaturation(saturation float32) rgb {
	if c.saturation() == 0 {
		return rgb{}
	}
	return c.stretched(c.least(), 0, saturation/c.saturation())
}

// withLuminosity gives up saturation where a channel would leave its range.
func (c rgb) withLuminosity(l float32) rgb {
	c = c.stretched(c.luminosity(), l, 1)
	if least := c.least(); least < 0 && least < l {
		return c.stretched(l, l, l/(l-least))
	}
	if most := c.most(); most > 1 && most > l {
		return c.stretched(l, l, (1-l)/(most-l))
	}
	return c
}

// mix blends one channel of two opaque colours.
func mix(s, d float32, mode tables.CompositeMode) float32 {
	product := float32(s * d)
	switch mode {
	case tables.CompositeMultiply:
		return product
	case tables.CompositeScreen:
		return s + d - product
	case tables.CompositeDarken:
		return min(s, d)
	case tables.CompositeLighten:
		return max(s, d)
	case tables.CompositeColorDodge:
		return dodge(s, d)
	case tables.CompositeColorBurn:
		return 1 - dodge(1-s, 1-d)
	case tables.CompositeOverlay:
		return mix(d, s, tables.CompositeHardLight)
	case tables.CompositeHardLight:
		if s <= 0.5 {
			return product + product
		}
		return mix(s+s-1, d, tables.CompositeScreen)
	case tables.CompositeSoftLight:
		return softLight(s, d)
	case tables.CompositeDifference:
		return max(s-d, d-s)
	case tables.CompositeExclusion:
		return s + d - (product + product)
	}
	return s
}

func dodge(s, d float32) float32 {
	if d <= 0 {
		return 0
	}
	return d / max(1-s, d)
}

func softLight(s, d float32) float32 {
	reach := float32(math.Sqrt(float64(d))) - d
	if s <= 0.5 {
		reach = float32(d * (1 - d))
	} else if d <= 0.25 {
		reach = float32((float32((float32(16*d)-12)*d) + 3) * d)
	}
	return d + float32((s+s-1)*reach)
}
