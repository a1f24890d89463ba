package render_test

import (
	"image"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

var (
	black = render.Hex(0)
	red   = render.Hex(0xff0000)
	green = render.Hex(0x00ff00)
	blue  = render.Hex(0x0000ff)
	white = render.Fill(render.White)
)

func v(x, y float32) geom.Vec { return geom.V(x, y) }

func rect(x0, y0, x1, y1 float32) geom.Rect { return geom.Rect{Min: v(x0, y0), Max: v(x1, y1)} }

// threads is a stage.Parallel that takes chunks from the last to the first.
type threads int

func (t threads) For(n, grain int, body func(stage.Chunk)) {
	left := atomic.NewInt64(int64((n + grain - 1) / grain))
	var wg sync.WaitGroup
	for range t {
		wg.Go(func() {
			for i := int(left.Dec()); i >= 0; i = int(left.Dec()) {
				body(stage.Chunk{Index: i, Lo: i * grain, Hi: min(n, (i+1)*grain)})
			}
		})
	}
	wg.Wait()
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func scene(width, height int, lists ...*render.List) *render.Scene {
	return &render.Scene{Width: width, Height: height, Background: black, Lists: lists}
}

func draw(s *render.Scene) *image.RGBA { return must(new(render.Renderer).Draw(nil, s)) }

// picture draws on black.
func picture(width, height int, record func(*render.List)) *image.RGBA {
	var l render.List
	record(&l)
	return draw(scene(width, height, &l))
}

// keep saves a picture to be looked at, if RENDER_PICTURES names a folder.
func keep(t testing.TB, name string, img image.Image) {
	if dir := os.Getenv("RENDER_PICTURES"); dir != "" {
		file := must(os.Create(filepath.Join(dir, name+".png")))
		defer file.Close()
		if err := png.Encode(file, img); err != nil {
			t.Error(err)
		}
	}
}

// difference returns the greatest and the mean difference in any channel.
func difference(a, b *image.RGBA) (worst int, mean float64) {
	for i := range a.Pix {
		d := max(int(a.Pix[i])-int(b.Pix[i]), int(b.Pix[i])-int(a.Pix[i]))
		worst, mean = max(worst, d), mean+float64(d)
	}
	return worst, mean / float64(len(a.Pix))
}

func wantClose(t *testing.T, name string, got, want *image.RGBA, tolerance int) {
	t.Helper()
	if worst, _ := difference(got, want); worst > tolerance {
		t.Errorf("%s: a channel is off by %d, want at most %d", name, worst, tolerance)
		keep(t, name+"-got", got)
		keep(t, name+"-want", want)
	}
}

func wantPixel(t *testing.T, img *image.RGBA, x, y int, want render.Color) {
	t.Helper()
	if got := img.RGBAAt(x, y); got != color.RGBAModel.Convert(want) {
		t.Errorf("pixel (%d, %d) is %v, want %v", x, y, got, want)
	}
}

// ink is the area painted, in pixels, of a picture in white on black.
func ink(img *image.RGBA) (area float64) {
	for i := 0; i < len(img.Pix); i += 4 {
		area += float64(img.Pix[i]) / 255
	}
	return area
}

type random struct{ *rand.Rand }

func seeded(seed uint64) random { return random{rand.New(rand.NewPCG(seed, 7))} }

func (r random) between(lo, hi float32) float32 { return lo + r.Float32()*(hi-lo) }

// size favours no scale between lo and hi.
func (r random) size(lo, hi float32) float32 {
	return lo * float32(math.Pow(float64(hi/lo), r.Float64()))
}

func (r random) point(width, height int) geom.Vec {
	return v(r.between(-20, float32(width)+20), r.between(-20, float32(height)+20))
}

func (r random) color(alpha uint8) render.Color {
	return render.RGBA(uint8(r.Uint32()), uint8(r.Uint32()), uint8(r.Uint32()), alpha)
}

// star returns a concave polygon that does not cross itself.
func (r random) star(centre geom.Vec, radius float32, corners int) []geom.Vec {
	points, start := make([]geom.Vec, corners), r.between(0, 7)
	for i := range points {
		points[i] = geom.At(centre, start+2*math.Pi*float32(i)/float32(corners)).Apply(v(radius*r.between(0.4, 1), 0))
	}
	return points
}

func (r random) texture(width, height int) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	for i := range img.Pix {
		img.Pix[i] = uint8(r.Uint32())
	}
	return img
}

// everything records n commands of every kind and state. number gives each coordinate a chance to be changed.
func (r random) everything(l *render.List, n, width, height int, number func(float32) float32) {
	sprites := []*render.Sprite{must(render.NewSprite(r.texture(9, 7), render.Nearest)), must(render.NewSprite(r.texture(16, 16), render.Bilinear))}
	point := func() geom.Vec { p := r.point(width, height); return v(number(p.X), number(p.Y)) }
	for range n {
		c, size := r.color([]uint8{255, 200, 40}[r.IntN(3)]), number(r.size(0.2, 150))
		paint := []render.Paint{render.Fill(c), render.Stroke(c, number(r.size(0.2, 12)))}[r.IntN(2)]
		at := geom.At(point(), number([]float32{0, r.between(0, 7)}[r.IntN(2)]))
		switch r.IntN(15) {
		case 0:
			l.Circle(at.Pos, size, paint)
		case 1:
			l.Capsule(at.Pos, point(), size/4, paint)
		case 2:
			l.Box(at, v(size, number(r.size(0.2, 150))), paint)
		case 3:
			l.Rect(geom.Rect{Min: at.Pos, Max: point()}, paint)
		case 4:
			l.Line(at.Pos, point(), size/10, c)
		case 5:
			l.Polygon(append(r.star(at.Pos, size, 3+r.IntN(40)), point()), paint)
		case 6:
			l.Polyline([]geom.Vec{at.Pos, point(), point()}, size/10, c)
		case 7:
			l.Sprite(sprites[r.IntN(2)], at, v(size, number(r.between(-40, 40))), []render.Color{c, render.White}[r.IntN(2)])
		case 8:
			s := sprites[r.IntN(2)]
			l.Sprite(s, geom.Transform{Pos: v(number(float32(r.IntN(width))), float32(r.IntN(height)))}, s.Size(), []render.Color{c, render.White}[r.IntN(2)])
		case 9:
			l.Text(at.Pos, "Wäve\nЖ", render.TextStyle{Size: size, Rot: at.Rot}, c)
		case 13:
			l.Image(flatten(r.texture(1+r.IntN(20), 1+r.IntN(20))), at, v(size, 20), c)
		case 10:
			l.SetBlend(render.Blend(r.IntN(4) / 3))
		case 11:
			l.SetLayer(r.IntN(5) - 2)
		case 12:
			l.SetClip(image.Rect(r.IntN(width), r.IntN(height), r.IntN(width), r.IntN(height)))
		default:
			l.ClearClip()
		}
	}
}

func unchanged(x float32) float32 { return x }
