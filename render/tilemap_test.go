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
