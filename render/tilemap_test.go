package render_test

import (
	"fmt"
	"image"
	imagedraw "image/draw"
	"testing"

	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

// Maps take several short cuts, each of which must give way at a hole, an overlap, a tint or a clip.
func TestTileMapsAgreeWithImageDrawInEveryForm(t *testing.T) {
	const width, height, cells = 450, 230, 4
	maps := 40
	if testing.Short() {
		maps = 7
	}
	simdtest.Each(t, func(t *testing.T) {
		var renderer render.Renderer // kept, so that a pixel that is not painted shows the last map
		for seed := range maps {
			r := seeded(uint64(seed))
			side, flaws := []int{5, 16, 24, 32, 45, 200}[seed%6], seed%5*4
			var sheets [3]*image.NRGBA
			var atlases [3][]*render.Sprite
			for i := range sheets {
				sheets[i] = r.texture(side*(cells+i%2), side)
				for alpha := 3; i < 2 && alpha < len(sheets[i].Pix); alpha += 4 {
					sheets[i].Pix[alpha] = 255
				}
				atlases[i] = must(must(render.NewSprite(sheets[i], render.Sampling(seed%2))).Grid(cells+i%2, 1))
			}
			s, want := scene(width, height, &render.List{}), blank(width, height)
			l, clip, scroll := s.Lists[0], want.Rect, image.Pt(r.IntN(side), r.IntN(side))
			s.Camera = render.Camera{Center: v(float32(scroll.X+width/2), float32(scroll.Y+height/2)).Scale(0.25), Zoom: 4}
			if seed%7 == 6 {
				clip = image.Rect(7, 9, 400, 200)
				l.SetClip(clip)
			}
			columns, rows := width/side+2, height/side+2
			for i := range columns * rows {
				at, sheet, cell := image.Pt(i%columns, i/columns).Mul(side), 0, r.IntN(cells)
				if seed%4 == 3 {
					at = image.Pt(i/rows, i%rows).Mul(side)
				} else if seed%8 == 2 {
					at = image.Pt(i/rows, rows-1-i%rows).Mul(side)
				}
				if r.IntN(columns*rows) < flaws {
					switch r.IntN(4) {
					case 0:
						continue
					case 1:
						at = at.Add(image.Pt(r.IntN(7)-3, r.IntN(7)-3))
					default:
						sheet = 1 + r.IntN(2)
					}
				}
				sprite := atlases[sheet][cell].WithPivot(v(0, 0))
				l.Sprite(sprite, geom.Transform{Pos: v(float32(at.X), float32(at.Y)).Scale(0.25)}, sprite.Size().Scale(0.25), render.White)
				place := image.Rect(0, 0, side, side).Add(at).Sub(scroll)
				imagedraw.Draw(want.SubImage(clip).(*image.RGBA), place, sheets[sheet], image.Pt(cell*side, 0), imagedraw.Over)
			}
			wantClose(t, fmt.Sprint("map ", seed), must(renderer.Draw(threads(1+seed%3), s)), want, 2)
		}
	})
}

// On a map, things are painted in the picture itself. A clear sprite that comes first turns that off.
func TestThingsOnAMapAreTheSamePaintedInPlace(t *testing.T) {
	tiles, hero := must(pattern(128, 0, render.Nearest).Grid(4, 4)), pattern(40, 20, render.Bilinear)
	simdtest.Each(t, func(t *testing.T) {
		for seed, size := range []image.Point{{600, 250}, {512, 200}, {2500, 100}, {15, 15}, {400, 300}} {
			var pictures [2]*image.RGBA
			for buffered := range pictures {
				r, s := seeded(uint64(seed)), scene(size.X, size.Y, &render.List{})
				l, middle := s.Lists[0], v(float32(size.X/2), float32(size.Y/2))
				if s.Camera = (render.Camera{Center: middle, Zoom: 1, YUp: seed%2 == 0}); buffered == 1 {
					l.Box(geom.Transform{Pos: middle}, middle, render.Fill(render.RGBA(0, 0, 0, 1)))
				}
				for x := -5; x < size.X+32; x += 32 {
					for y := -9; y < size.Y+32; y += 32 {
						l.Sprite(tiles[r.IntN(16)], geom.Transform{Pos: v(float32(x), float32(y))}, v(32, 32), render.White)
					}
				}
				for i := range 60 {
					at, color := v(float32(r.IntN(size.X)), float32(r.IntN(size.Y))), render.RGBA(200, uint8(4*i), 30, uint8(255-i%2*99))
					switch i % 7 {
					case 0:
						l.Circle(at, 25, render.Fill(color))
					case 1:
						l.Sprite(hero, geom.At(at, 1), hero.Size(), color)
					case 2:
						l.Text(at, "over", render.TextStyle{Size: 20}, color)
					case 3:
						l.Polyline([]geom.Vec{at, at.Add(v(50, 9)), at.Add(v(20, 70))}, 3, color)
					case 4:
						l.Sprite(tiles[1], geom.Transform{Pos: at}, v(32, 32), render.White)
					default:
						l.Sprite(hero, geom.Transform{Pos: at}, hero.Size(), render.White)
					}
					if i == 28 && seed == 4 {
						l.Box(geom.Transform{Pos: at}, v(300, 200), render.Fill(color))
					}
				}
				pictures[buffered] = blank(size.X+20, size.Y+2) // the margin must stay as it is
				if size.X == 512 {
					pictures[buffered] = blank(size.X, size.Y)
				}
				if err := new(render.Renderer).DrawInto(threads(3), s, pictures[buffered].SubImage(image.Rectangle{Max: size}).(*image.RGBA)); err != nil {
					t.Fatal(err)
				}
			}
			keep(t, fmt.Sprint("in-place-", seed), pictures[0])
			wantClose(t, fmt.Sprint(size), pictures[0], pictures[1], 0)
		}
	})
}

func TestAMapIsDrawnIntoAPartOfALargerPicture(t *testing.T) {
	s, tile := scene(400, 100, &render.List{}), pattern(40, 0, render.Nearest)
	for i := range 30 {
		s.Lists[0].Sprite(tile, geom.At(v(float32(i%10*40+20), float32(i/10*40+20)), 0), tile.Size(), render.White)
	}
	got, want := blank(420, 120), blank(420, 120)
	part := image.Rect(9, 7, 409, 107)
	if err := new(render.Renderer).DrawInto(nil, s, got.SubImage(part).(*image.RGBA)); err != nil {
		t.Fatal(err)
	}
	imagedraw.Draw(want, part, draw(s), image.Point{}, imagedraw.Src)
	wantClose(t, "part", got, want, 0)
}

// BenchmarkMaps times a frame of a 2D game on one thread: a scrolled map, perhaps a second layer, and 64×64 sprites all over it.
func BenchmarkMaps(b *testing.B) {
	hero := pattern(64, 8, render.Bilinear)
	for _, c := range []struct {
		name                               string
		width, height, side, zoom, sprites int
		layered, byColumns                 bool
	}{
		{name: "360p-16px", width: 640, height: 360, side: 16, zoom: 1, sprites: 30},
		{name: "720p-16px", width: 1280, height: 720, side: 16, zoom: 1, sprites: 100},
		{name: "1024-square", width: 1024, height: 1024, side: 32, zoom: 1, sprites: 300},
		{name: "1080p-32px", width: 1920, height: 1080, side: 32, zoom: 1, sprites: 300},
		{name: "1080p-crowded", width: 1920, height: 1080, side: 32, zoom: 1, sprites: 3000},
		{name: "1080p-columns", width: 1920, height: 1080, side: 32, zoom: 1, sprites: 300, byColumns: true},
		{name: "1080p-layers", width: 1920, height: 1080, side: 32, zoom: 1, sprites: 300, layered: true},
		{name: "1080p-zoomed", width: 1920, height: 1080, side: 16, zoom: 3, sprites: 300},
		{name: "4K-64px", width: 3840, height: 2160, side: 64, zoom: 1, sprites: 1000},
	} {
		b.Run(c.name, func(b *testing.B) {
			var l render.List
			var renderer render.Renderer
			s := &render.Scene{Width: c.width, Height: c.height, Lists: []*render.List{&l}}
			tiles, bush := must(pattern(8*c.side, 0, render.Nearest).Grid(8, 8)), pattern(c.side, 40, render.Nearest)
			step, heroes := c.side*c.zoom, things(c.sprites, 0, 0)
			columns, rows, size := c.width/step+2, c.height/step+2, v(float32(step), float32(step))
			at := func(x, y int) geom.Transform {
				return geom.Transform{Pos: v(float32(x*step+step/2-5), float32(y*step+step/2-9))}
			}
			frame := func() *image.RGBA {
				l.Reset()
				for y := 0; y < rows && !c.byColumns; y++ {
					for x := range columns {
						l.Sprite(tiles[(y*columns+x)*7%64], at(x, y), size, render.White)
					}
				}
				for x := 0; x < columns && c.byColumns; x++ {
					for y := range rows {
						l.Sprite(tiles[(y*columns+x)*7%64], at(x, y), size, render.White)
					}
				}
				for i := 0; i < columns*rows && c.layered; i += 5 {
					l.Sprite(bush, at(i%columns, i/columns), size, render.White)
				}
				for _, t := range heroes {
					l.Sprite(hero, geom.Transform{Pos: v(float32(int(t.at.Pos.X)*c.width/1280), float32(int(t.at.Pos.Y)*c.height/720))}, v(64, 64), render.White)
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
