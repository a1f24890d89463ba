package render_test

import (
	"image"
	"math"
	"strings"
	"testing"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

// dice is a generator that is short to write in any language, so that another library can be given the same scenes.
type dice uint32

func (d *dice) between(lo, hi float32) float32 {
	*d = *d*1664525 + 1013904223
	return lo + (hi-lo)*float32(*d>>8)/(1<<24)
}

// thing is what any scene may need to know about one of its items.
type thing struct {
	at     geom.Transform
	size   float32
	color  render.Color
	points []geom.Vec
}

func things(n int, least, most float32) []thing {
	d, all := dice(1), make([]thing, n)
	for i := range all {
		all[i] = thing{at: geom.At(v(d.between(0, 1280), d.between(0, 720)), d.between(0, 2*math.Pi)), size: d.between(least, most)}
		all[i].color = render.RGBA(uint8(d.between(0, 256)), uint8(d.between(0, 256)), uint8(d.between(0, 256)), 200)
	}
	return all
}

// withCorners gives each thing points, which are made on its own axes.
func withCorners(all []thing, count int, corner func(size, i float32) geom.Vec) []thing {
	for i := range all {
		for c := range count {
			all[i].points = append(all[i].points, all[i].at.Apply(corner(all[i].size, float32(c))))
		}
	}
	return all
}

// pattern is a square sprite whose alpha rises by rim with each texel from its edge, or an opaque one for 0.
func pattern(side, rim int, sampling render.Sampling) *render.Sprite {
	img := image.NewNRGBA(image.Rect(0, 0, side, side))
	for i := range side * side {
		x, y, alpha := i%side, i/side, 255
		if rim > 0 {
			alpha = min(255, rim*min(x+1, y+1, side-x, side-y))
		}
		img.SetNRGBA(x, y, render.RGBA(uint8(16*x), uint8(16*y), uint8(x^y), uint8(alpha)))
	}
	return must(render.NewSprite(img, sampling))
}

func phrases(count, length int) []string {
	d, all := dice(2), make([]string, count)
	for i := range count * length {
		all[i/length] += string(rune(d.between('!', '~'+1)))
	}
	return all
}

func shape(l *render.List, i int, t *thing) {
	if i%2 == 0 {
		l.Circle(t.at.Pos, t.size, render.Fill(t.color))
	} else {
		l.Box(t.at, v(t.size, 0.75*t.size), render.Fill(t.color))
	}
}

// BenchmarkScenes times a frame on one thread: record, clear and draw. Its scenes are those that are compared with Blend2D.
func BenchmarkScenes(b *testing.B) {
	small, large, pixelArt := pattern(16, 100, render.Bilinear), pattern(64, 8, render.Bilinear), pattern(16, 100, render.Nearest)
	tiles := must(pattern(256, 0, render.Nearest).Grid(8, 8))
	lines, words := phrases(40, 125), phrases(500, 10)
	whole := func(t *thing) geom.Transform {
		return geom.Transform{Pos: v(float32(int(t.at.Pos.X)), float32(int(t.at.Pos.Y)))}
	}
	tile := func(l *render.List, i int, _ *thing) {
		l.Sprite(tiles[i*7%64], geom.Transform{Pos: v(float32(i%60*32+16), float32(i/60*32+16))}, v(32, 32), render.White)
	}
	for _, c := range []struct {
		name   string
		things []thing
		record func(l *render.List, i int, t *thing)
	}{
		{"small-shapes", things(10000, 4, 10), shape},
		{"large-shapes", things(1000, 40, 120), shape},
		{"lines", things(1000, 100, 500), func(l *render.List, _ int, t *thing) { l.Line(t.at.Pos, t.at.Apply(v(t.size, 0)), 2, t.color) }},
		{"polylines", withCorners(things(1000, 10, 30), 8, func(size, i float32) geom.Vec { return v(size*i, size*float32(int(i)%2)) }),
			func(l *render.List, _ int, t *thing) { l.Polyline(t.points, 2, t.color) }},
		{"rings", things(5000, 6, 16), func(l *render.List, _ int, t *thing) { l.Circle(t.at.Pos, t.size, render.Stroke(t.color, 2)) }},
		{"stars", withCorners(things(5000, 6, 16), 10, func(size, i float32) geom.Vec {
			return geom.Angle(i * math.Pi / 5).Apply(v(size/float32(1+int(i)%2), 0))
		}),
			func(l *render.List, _ int, t *thing) { l.Polygon(t.points, render.Fill(t.color)) }},
		{"turned-sprites", things(10000, 0, 0), func(l *render.List, _ int, t *thing) { l.Sprite(small, t.at, v(16, 16), render.White) }},
		{"sprites-between-pixels", things(2000, 0, 0), func(l *render.List, _ int, t *thing) {
			l.Sprite(large, geom.Transform{Pos: t.at.Pos}, v(64, 64), render.White)
		}},
		{"sprites-on-pixels", things(2000, 0, 0), func(l *render.List, _ int, t *thing) { l.Sprite(large, whole(t), v(64, 64), render.White) }},
		{"tile-map", things(60*34, 0, 0), tile},
		{"glyphs", things(40, 0, 0), func(l *render.List, i int, _ *thing) {
			l.Text(v(4, float32(18*i)), lines[i], render.TextStyle{Size: 14}, render.White)
		}},
		{"turned-glyphs", things(500, 0, 0), func(l *render.List, i int, t *thing) {
			l.Text(t.at.Pos, words[i], render.TextStyle{Size: 14, Rot: t.at.Rot}, t.color)
		}},
		{"mirrored-sprites", things(2000, 0, 0), func(l *render.List, _ int, t *thing) { l.Sprite(large, whole(t), v(-64, 64), render.White) }},
		{"enlarged-pixel-art", things(2000, 0, 0), func(l *render.List, _ int, t *thing) { l.Sprite(pixelArt, whole(t), v(48, 48), render.White) }},
		{"scaled-sprites", things(2000, 24, 96), func(l *render.List, _ int, t *thing) {
			l.Sprite(large, geom.Transform{Pos: t.at.Pos}, v(t.size, t.size), render.White)
		}},
		{"tile-map-and-sprites", things(60*34+300, 0, 0), func(l *render.List, i int, t *thing) {
			if i < 60*34 {
				tile(l, i, t)
			} else {
				l.Sprite(large, whole(t), v(64, 64), render.White)
			}
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var l render.List
			var renderer render.Renderer
			s := &render.Scene{Width: 1280, Height: 720, Background: render.Hex(0x101820), Lists: []*render.List{&l}}
			if strings.HasPrefix(c.name, "tile-map") {
				s.Width, s.Height = 1920, 1080
			}
			frame := func() *image.RGBA {
				l.Reset()
				for i := range c.things {
					c.record(&l, i, &c.things[i])
				}
				return must(renderer.Draw(nil, s))
			}
			keep(b, c.name, frame())
			for b.Loop() {
				frame()
			}
		})
	}
}
