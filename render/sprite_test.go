package render_test

import (
	"fmt"
	"image"
	"testing"

	xdraw "golang.org/x/image/draw"
	"golang.org/x/image/math/f64"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

func TestSpritesAgreeWithImageDraw(t *testing.T) {
	texture := seeded(1).texture(40, 30)
	for _, c := range []struct {
		sampling  render.Sampling
		reference xdraw.Interpolator
	}{{render.Bilinear, xdraw.ApproxBiLinear}, {render.Nearest, xdraw.NearestNeighbor}} {
		for _, pose := range [][3]float32{{0, 1, 1}, {0, 3, -2}, {0.7, 1, 1}, {2.5, -4, 3}} {
			at, scale := geom.At(v(130, 70), pose[0]), v(pose[1], pose[2])
			size := v(40*scale.X, 30*scale.Y)
			got := picture(260, 140, func(l *render.List) { l.Sprite(must(render.NewSprite(texture, c.sampling)), at, size, render.White) })
			x, y, corner := at.Rot.Apply(v(scale.X, 0)), at.Rot.Apply(v(0, scale.Y)), at.Apply(size.Scale(-0.5))
			want := blank(260, 140)
			matrix := f64.Aff3{float64(x.X), float64(y.X), float64(corner.X), float64(x.Y), float64(y.Y), float64(corner.Y)}
			c.reference.Transform(want, matrix, texture, texture.Rect, xdraw.Over, nil)

			// The reference has hard edges, and a pixel on the line between two texels may take either.
			inside := picture(260, 140, func(l *render.List) { l.Box(at, size.Scale(0.5), white) })
			var compared, wrong int
			for i := range got.Pix {
				if cover := inside.Pix[i&^3]; cover == 0 || cover == 255 {
					compared += int(cover / 255)
					if d := int(got.Pix[i]) - int(want.Pix[i]); d < -3 || d > 3 {
						wrong++
					}
				}
			}
			if compared == 0 || wrong > int(c.sampling)*compared/100 {
				t.Errorf("sampling %d, pose %v: %d of %d channels differ", c.sampling, pose, wrong, compared)
				keep(t, fmt.Sprint("sprite", c.sampling, pose), got)
			}
		}
	}
}

func quarters() *render.Sprite {
	img := image.NewRGBA(image.Rect(5, 5, 9, 9))
	for i := range 16 {
		img.Set(5+i%4, 5+i/4, []render.Color{red, green, blue, render.White}[i%4/2+i/8*2])
	}
	return must(render.NewSprite(img, render.Bilinear))
}

func TestAtlasCellsDoNotBleedAndTilesHaveNoSeams(t *testing.T) {
	cells := must(quarters().Grid(2, 2))
	for i, want := range []render.Color{red, green, blue, render.White} {
		r := seeded(uint64(i))
		s := scene(90, 70, &render.List{})
		s.Background, s.Camera = render.Color{}, render.Camera{Center: v(r.between(9, 11), 10), Zoom: []float32{7, 9.5, r.between(7, 9), 8}[i], YUp: i%2 == 0}
		for tile := range 400 {
			s.Lists[0].Sprite(cells[i], geom.At(v(float32(tile%20), float32(tile/20)), 0), v(1, 1), render.Fade(render.White, 0.5))
		}
		img := draw(s)
		for p := range 90 * 70 {
			wantPixel(t, img, p%90, p/90, render.Fade(want, 0.5))
			if t.Failed() {
				return
			}
		}
	}
}

func TestSpriteIsUprightTintedAndPlacedByItsPivot(t *testing.T) {
	for _, yUp := range []bool{false, true} {
		s := scene(40, 40, &render.List{})
		s.Camera = render.Camera{Zoom: 1, YUp: yUp}
		s.Lists[0].Sprite(quarters().WithPivot(v(0, 1)), geom.Transform{}, v(16, 16), render.RGB(255, 100, 0))
		img := draw(s)
		wantPixel(t, img, 20, 4, red)
		wantPixel(t, img, 35, 19, render.RGB(255, 100, 0))
		wantPixel(t, img, 35, 20, black)
		wantPixel(t, img, 19, 4, black)
	}
}

func TestBadSpritesAreRefused(t *testing.T) {
	_, endless := render.NewSprite(image.NewUniform(red), render.Nearest)
	_, outside := quarters().Sub(image.Rect(2, 2, 5, 4))
	_, uneven := quarters().Grid(3, 1)
	if endless == nil || outside == nil || uneven == nil {
		t.Errorf("want three errors, got %v, %v, %v", endless, outside, uneven)
	}
	if got := must(must(quarters().Sub(image.Rect(1, 1, 4, 4))).Sub(image.Rect(1, 1, 3, 2))); got.Size() != v(2, 1) {
		t.Errorf("a part of a part has size %v", got.Size())
	}
}

func TestClearMarginsAreSkippedAndNothingElse(t *testing.T) {
	r := seeded(5)
	for i := range 300 {
		// The second sprite has no clear texel to skip, but looks the same.
		clearRim, faintRim := image.NewNRGBA(image.Rect(0, 0, 11, 8)), image.NewNRGBA(image.Rect(0, 0, 11, 8))
		for alpha := 3; alpha < len(faintRim.Pix); alpha += 4 {
			faintRim.Pix[alpha] = 1
		}
		for range i % 5 {
			x, y := r.IntN(11), r.IntN(8)
			clearRim.SetNRGBA(x, y, render.White)
			faintRim.SetNRGBA(x, y, render.White)
		}
		at, size := geom.At(r.point(60, 60), r.between(0, 7)*float32(i%3)), v(r.between(-70, 70), r.between(-70, 70))
		paint := func(img image.Image) *image.RGBA {
			return picture(60, 60, func(l *render.List) {
				l.Sprite(must(render.NewSprite(img, render.Sampling(i%2))), at, size, render.White)
			})
		}
		wantClose(t, fmt.Sprint("sprite ", i), paint(clearRim), paint(faintRim), 2)
	}
}

func TestShrunkenSpritesDoNotShimmer(t *testing.T) {
	// A fine grid, beside a red cell that must not bleed into it.
	atlas := image.NewRGBA(image.Rect(0, 0, 480, 240))
	for i := range 480 * 240 {
		x, y := i%480, i/480
		atlas.Set(x, y, black)
		if x >= 240 {
			atlas.Set(x, y, red)
		} else if x%3 == 0 || y%3 == 0 {
			atlas.Set(x, y, green)
		}
	}
	const mean = 255 * 5 / 9
	for _, sampling := range []render.Sampling{render.Bilinear, render.Nearest} {
		cell := must(must(render.NewSprite(atlas, sampling)).Grid(2, 1))[0]
		for _, size := range []geom.Vec{v(20, 20), v(-23, 17), v(9, 26), v(7, 7)} {
			for step := range 16 {
				at := geom.At(v(20+float32(step)/7, 20+float32(step)/11), float32(step%2))
				img := picture(40, 40, func(l *render.List) { l.Sprite(cell, at, size, render.White) })
				copied := picture(40, 40, func(l *render.List) {
					l.Image(atlas.SubImage(image.Rect(0, 0, 240, 240)).(*image.RGBA), at, size, render.White)
				})
				wantClose(t, "a changing image", copied, img, 0)
				if c := img.RGBAAt(21, 20); c.G < mean-15 || c.G > mean+15 {
					t.Fatalf("sampling %d, size %v, step %d: the middle is %v, want about %d of green", sampling, size, step, c, mean)
				}
				if ink(img) != 0 {
					t.Fatalf("sampling %d, size %v: the next cell shows", sampling, size)
				}
			}
		}
	}
}

func TestANegativeSizeMirrors(t *testing.T) {
	texture := seeded(2).texture(24, 20)
	for _, sampling := range []render.Sampling{render.Bilinear, render.Nearest} {
		sprite := must(render.NewSprite(texture, sampling)).WithPivot(v(0.25, 1))
		for _, scale := range []float32{1, 2, 0.5} {
			show := func(x, y float32) *image.RGBA {
				return picture(100, 100, func(l *render.List) { l.Sprite(sprite, geom.At(v(50, 50), 0), v(24*x, 20*y), render.White) })
			}
			plain, across, down := show(scale, scale), blank(100, 100), blank(100, 100)
			for i := range 100 * 100 {
				across.SetRGBA(99-i%100, i/100, plain.RGBAAt(i%100, i/100))
				down.SetRGBA(i%100, 99-i/100, plain.RGBAAt(i%100, i/100))
			}
			wantClose(t, fmt.Sprint("across ", sampling, scale), show(-scale, scale), across, 1)
			wantClose(t, fmt.Sprint("down ", sampling, scale), show(scale, -scale), down, 1)
		}
	}
}

func TestAZeroSpriteDrawsNothing(t *testing.T) {
	s := scene(8, 8, &render.List{})
	s.Lists[0].Sprite(new(render.Sprite), geom.At(v(4, 4), 0), v(4, 4), render.White)
	wantClose(t, "the picture", draw(s), blank(8, 8), 0)
}
