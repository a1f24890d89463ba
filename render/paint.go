package render

import "image/color"

// Color is sRGB with straight alpha.
type Color = color.NRGBA

// White leaves a sprite's colours as they are.
var White = Hex(0xffffff)

// RGB returns an opaque colour.
func RGB(r, g, b uint8) Color { return RGBA(r, g, b, 255) }

// RGBA returns a colour whose alpha runs from 0, invisible, to 255, opaque.
func RGBA(r, g, b, a uint8) Color { return Color{R: r, G: g, B: b, A: a} }

// Hex returns the opaque colour 0xRRGGBB.
func Hex(rgb uint32) Color { return RGB(uint8(rgb>>16), uint8(rgb>>8), uint8(rgb)) }

// Fade returns c with its alpha multiplied by opacity, from 0 to 1.
func Fade(c Color, opacity float32) Color {
	if !(opacity > 0) { // NaN too
		opacity = 0
	}
	c.A = uint8(float32(float32(c.A)*min(opacity, 1)) + 0.5)
	return c
}

// Paint says how to draw a shape. Make one with [Fill] or [Stroke].
type Paint struct {
	color   Color
	width   float32
	stroked bool
}

// Fill paints the inside of a shape.
func Fill(c Color) Paint { return Paint{color: c} }

// Stroke paints a band of the given width, centred on a shape's outline.
func Stroke(c Color, width float32) Paint { return Paint{c, width, true} }

// Blend says how a colour combines with what is under it.
type Blend uint8

// The blend modes.
const (
	Alpha Blend = iota // cover it, in proportion to alpha
	Add                // add to it, like light
)
