package main

import (
	"errors"
	"image"

	"golang.org/x/image/font/gofont/gobolditalic"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

var (
	night  = render.Hex(0x0e1428)
	ink    = render.Hex(0x060814)
	slate  = render.Hex(0x222c56)
	steel  = render.Hex(0x5a78e0)
	ice    = render.Hex(0xdcebff)
	gold   = render.Hex(0xffd166)
	danger = render.Hex(0xff4d5e)

	teamColors   = [beacons]render.Color{render.Hex(0xff5fa8), render.Hex(0x3fd8ff), render.Hex(0x8cf26b)} // the beacons' too
	playerColors = [maxPlayers]render.Color{
		render.White, render.Hex(0xffe14d), render.Hex(0xc59bff), render.Hex(0xff8a4d),
		render.Hex(0x6b8cff), render.Hex(0x4dffd2), danger, render.Hex(0xb8c0cc),
	}
)

// The layers, from the ground up.
const (
	floorLayer = iota
	shadowLayer
	glowLayer
	bodyLayer
	wallLayer
	skyLayer
	hudLayer
	markerLayer
	menuLayer
)

// art is the game's sprites, drawn at the start by the renderer itself, and its font.
type art struct {
	crates             [3]*render.Sprite
	craft              *render.Sprite // pale, to be tinted
	glow, trail, spark *render.Sprite
	font               *render.Font
}

func newArt() (*art, error) {
	font, err := render.ParseFont(gobolditalic.TTF)
	keep := func(sprite *render.Sprite, failure error) *render.Sprite {
		err = errors.Join(err, failure)
		return sprite
	}
	a := &art{font: font, craft: keep(bake(40, drawCraft))}
	a.glow, a.trail, a.spark = keep(radial(256, 2, 1)), keep(radial(64, 1.2, 0.8)), keep(radial(32, 3, 3))
	for i, wood := range []uint32{0xd9974a, 0xc47f3c, 0xe3ad62} {
		a.crates[i] = keep(bake(36, func(l *render.List) { drawCrate(l, render.Hex(wood)) }))
	}
	return a, err
}

// bake makes a sprite of a drawing that reaches from -1 to 1.
func bake(pixels int, draw func(*render.List)) (*render.Sprite, error) {
	var l render.List
	draw(&l)
	img, err := new(render.Renderer).Draw(nil, &render.Scene{
		Width: pixels, Height: pixels, Camera: render.Camera{Span: geom.V(2, 2)}, Lists: []*render.List{&l},
	})
	if err != nil {
		return nil, err
	}
	return render.NewSprite(img, render.Bilinear)
}

// radial makes a white spot that fades toward its rim.
func radial(pixels int, falloff, gain float64) (*render.Sprite, error) {
	img, half := image.NewNRGBA(image.Rect(0, 0, pixels, pixels)), float64(float64(pixels)/2)
	for y := range pixels {
		for x := range pixels {
			inward := max(1-geom.Hypot(float64(x)+0.5-half, float64(y)+0.5-half)/half, 0)
			img.SetNRGBA(x, y, render.Fade(render.White, float32(min(gain*geom.Pow(inward, falloff), 1))))
		}
	}
	return render.NewSprite(img, render.Nearest) // it is smooth already, and this is cheaper to draw
}

func drawCrate(l *render.List, wood render.Color) {
	middle, shade := geom.At(geom.Vec{}, 0), render.RGBA(60, 22, 8, 110)
	l.Box(middle, geom.V(0.93, 0.93), render.Fill(wood))
	l.Box(middle, geom.V(0.64, 0.64), render.Fill(shade))
	for _, y := range []float32{-0.22, 0.22} {
		l.Line(geom.V(-0.64, y), geom.V(0.64, y), 0.06, shade)
	}
	l.Line(geom.V(-0.68, 0.68), geom.V(0.68, -0.68), 0.4, shade)
	l.Line(geom.V(-0.72, 0.72), geom.V(0.72, -0.72), 0.26, wood)
	l.Line(geom.V(-0.85, -0.82), geom.V(0.85, -0.82), 0.1, render.RGBA(255, 240, 200, 110))
	l.Box(middle, geom.V(0.92, 0.92), render.Stroke(render.Hex(0x4a2612), 0.1))
}

func drawCraft(l *render.List) {
	nose, tail, left, right := geom.V(0.92, 0), geom.V(-0.42, 0), geom.V(-0.78, -0.72), geom.V(-0.78, 0.72)
	l.Polygon([]geom.Vec{nose, left, tail, right}, render.Stroke(ink, 0.1))
	l.Polygon([]geom.Vec{nose, left, tail, right}, render.Fill(render.White))
	l.Polygon([]geom.Vec{nose, tail, right}, render.Fill(render.Hex(0xb4b4c4)))
	l.Capsule(geom.V(-0.08, 0), geom.V(0.16, 0), 0.1, render.Fill(ink))
}
