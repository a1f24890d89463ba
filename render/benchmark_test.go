package render_test

import (
	"math"
	"testing"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

// BenchmarkDraw times one thread on kinds of scene that have no peer in bench/peers.
func BenchmarkDraw(b *testing.B) {
	const width, height = 1280, 720
	r, paint := seeded(1), render.Fill(render.RGBA(200, 100, 50, 200))
	tile, backdrop := must(render.NewSprite(r.texture(16, 16), render.Nearest)), must(render.NewSprite(r.texture(width, height), render.Bilinear))
	nan := float32(math.NaN())
	for _, c := range []struct {
		name   string
		times  int
		record func(l *render.List, i int, at geom.Vec)
	}{
		{"empty", 0, nil},
		{"10000-unseen", 2000, func(l *render.List, _ int, at geom.Vec) {
			l.Circle(v(nan, 0), 5, paint)
			l.Circle(at, 1e30, render.Stroke(red, 2))
			l.Circle(at, 5000, render.Stroke(red, 2))
			l.Line(v(-1e30, -9), v(1e30, -9), 2, red)
			l.Polygon([]geom.Vec{v(-1e30, -9), v(1e30, -9), v(0, -1e30)}, paint)
		}},
		{"100-lines-across", 100, func(l *render.List, _ int, at geom.Vec) { l.Line(at, at.Add(v(2000, 900)), 2, red) }},
		{"100-lines-to-1e30", 100, func(l *render.List, _ int, at geom.Vec) { l.Line(at, v(2e30, 9e29), 2, red) }},
		{"10000-on-random-layers", 10000, func(l *render.List, _ int, at geom.Vec) {
			l.SetLayer(int(at.Y))
			l.Circle(at, 4, paint)
		}},
		{"2000-outlines", 2000, func(l *render.List, _ int, at geom.Vec) { l.Polygon(r.star(at, 12, 6), render.Stroke(red, 1.5)) }},
		{"polygon-of-10000-corners", 1, func(l *render.List, _ int, _ geom.Vec) {
			var coast []geom.Vec
			for i := range 10000 {
				coast = append(coast, geom.At(v(640, 360), float32(i)*2*math.Pi/10000).Apply(v(r.between(340, 350), 0)))
			}
			l.Polygon(coast, paint)
		}},
		{"tile-map", 80 * 45, func(l *render.List, i int, _ geom.Vec) {
			l.Sprite(tile, geom.At(v(float32(i%80*16)+8.3, float32(i/80*16)+8), 0), tile.Size(), render.White)
		}},
		{"backdrop", 1, func(l *render.List, _ int, _ geom.Vec) {
			l.Sprite(backdrop, geom.At(v(640, 360), 0), backdrop.Size(), render.White)
		}},
		{"backdrop-stretched", 1, func(l *render.List, _ int, _ geom.Vec) {
			l.Sprite(backdrop, geom.At(v(640, 360), 0), v(1500, 900), render.White)
		}},
		{"500-turned-glyphs", 50, func(l *render.List, _ int, at geom.Vec) {
			l.Text(at, "Framerail!", render.TextStyle{Rot: geom.Angle(at.X)}, red)
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := scene(width, height, &render.List{})
			for i := range c.times {
				c.record(s.Lists[0], i, r.point(width, height))
			}
			var renderer render.Renderer
			for b.Loop() {
				must(renderer.Draw(nil, s))
			}
		})
	}
}
