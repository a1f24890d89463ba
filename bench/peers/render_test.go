package peers

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/f64"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

// One operation is one frame on two threads: clear, then draw. Framerail also
// records its commands afresh. The peers have no threads of their own, so each
// of two goroutines gets half of the picture, and skips what is not in it.
const renderThreads = 2

var (
	render720p       = image.Rect(0, 0, 1280, 720)
	render4K         = image.Rect(0, 0, 3840, 2160)
	renderBackground = render.Hex(0x101820)
)

// renderThing is a circle, or else a turned rectangle or a polygon.
type renderThing struct {
	at     geom.Transform
	half   geom.Vec
	color  render.Color
	circle bool
	points []geom.Vec
}

func renderThings(n int, screen image.Rectangle, least, most float32) []renderThing {
	r := rand.New(rand.NewPCG(1, 2))
	things := make([]renderThing, n)
	for i := range things {
		pos := geom.V(r.Float32()*float32(screen.Dx()), r.Float32()*float32(screen.Dy()))
		radius := least + r.Float32()*(most-least)
		things[i] = renderThing{
			at: geom.At(pos, r.Float32()*2*math.Pi), half: geom.V(radius, radius*0.75), circle: i%2 == 0,
			color: render.RGBA(uint8(r.Uint32()), uint8(r.Uint32()), uint8(r.Uint32()), 200),
		}
	}
	return things
}

func (t *renderThing) record(l *render.List) {
	switch {
	case t.points != nil:
		l.Polygon(t.points, render.Fill(t.color))
	case t.circle:
		l.Circle(t.at.Pos, t.half.X, render.Fill(t.color))
	default:
		l.Box(t.at, t.half, render.Fill(t.color))
	}
}

// fill draws t with x/image/vector, in a rasteriser no larger than its bounds.
func (t *renderThing) fill(r *vector.Rasterizer, ink *image.Uniform, dst *image.RGBA) {
	x, y := t.half.X, t.half.Y
	points := t.points
	switch {
	case points != nil:
	case t.circle:
		points = []geom.Vec{t.at.Pos.Sub(geom.V(x, x)), t.at.Pos.Add(geom.V(x, x))}
	default:
		points = []geom.Vec{t.at.Apply(geom.V(-x, -y)), t.at.Apply(geom.V(x, -y)), t.at.Apply(geom.V(x, y)), t.at.Apply(geom.V(-x, y))}
	}
	box := geom.Bounds(points)
	bounds := image.Rect(int(box.Min.X), int(box.Min.Y), int(box.Max.X)+1, int(box.Max.Y)+1).Intersect(dst.Rect)
	if bounds.Empty() {
		return
	}
	r.Reset(bounds.Dx(), bounds.Dy())
	origin := geom.V(float32(bounds.Min.X), float32(bounds.Min.Y))
	if t.circle && t.points == nil {
		const handle = 0.5523
		centre, from := t.at.Pos.Sub(origin), geom.V(x, 0)
		r.MoveTo(centre.X+x, centre.Y)
		for range 4 {
			to := from.Perp()
			a, b, c := centre.Add(from).Add(to.Scale(handle)), centre.Add(to).Add(from.Scale(handle)), centre.Add(to)
			r.CubeTo(a.X, a.Y, b.X, b.Y, c.X, c.Y)
			from = to
		}
	} else {
		r.MoveTo(points[0].X-origin.X, points[0].Y-origin.Y)
		for _, p := range points[1:] {
			r.LineTo(p.X-origin.X, p.Y-origin.Y)
		}
		r.ClosePath()
	}
	ink.C = &t.color
	r.Draw(dst, bounds, ink, image.Point{})
}

// renderPeer times a peer. start makes one goroutine's function that draws its half.
func renderPeer(b *testing.B, screen image.Rectangle, start func(half *image.RGBA) func()) *image.RGBA {
	img, background := image.NewRGBA(screen), image.NewUniform(color.RGBAModel.Convert(renderBackground))
	var halves []func()
	for i := range renderThreads {
		half := img.SubImage(image.Rect(0, screen.Dy()*i/renderThreads, screen.Dx(), screen.Dy()*(i+1)/renderThreads)).(*image.RGBA)
		paint := start(half)
		halves = append(halves, func() {
			draw.Draw(half, half.Rect, background, image.Point{}, draw.Src)
			paint()
		})
	}
	for b.Loop() {
		var wg sync.WaitGroup
		for _, half := range halves {
			wg.Go(half)
		}
		wg.Wait()
	}
	return img
}

// renderAgainstVector also checks that both drew the same picture.
func renderAgainstVector(b *testing.B, screen image.Rectangle, things []renderThing) {
	var ours, theirs *image.RGBA
	b.Run("framerail", func(b *testing.B) {
		ours = renderOurs(b, screen, func(l *render.List) {
			for i := range things {
				things[i].record(l)
			}
		})
	})
	b.Run("vector", func(b *testing.B) {
		theirs = renderPeer(b, screen, func(half *image.RGBA) func() {
			r, ink := &vector.Rasterizer{}, &image.Uniform{}
			return func() {
				for i := range things {
					things[i].fill(r, ink, half)
				}
			}
		})
	})
	renderCompare(b, ours, theirs)
}

func renderCompare(b *testing.B, ours, theirs *image.RGBA) {
	if ours == nil || theirs == nil {
		return
	}
	var total float64
	for i := range ours.Pix {
		total += math.Abs(float64(ours.Pix[i]) - float64(theirs.Pix[i]))
	}
	if mean := total / float64(len(ours.Pix)); mean > 4 {
		b.Errorf("the pictures differ by %.1f of 255 on average", mean)
	}
}

func BenchmarkShapes(b *testing.B) {
	renderAgainstVector(b, render720p, renderThings(10000, render720p, 4, 10))
}

func BenchmarkFewShapes(b *testing.B) {
	renderAgainstVector(b, render720p, renderThings(100, render720p, 10, 60))
}

func BenchmarkTinyShapes(b *testing.B) {
	renderAgainstVector(b, render720p, renderThings(100000, render720p, 1, 2))
}

func BenchmarkFullScreen4K(b *testing.B) {
	renderAgainstVector(b, render4K, renderThings(6, render4K, 2000, 3000))
}

// BenchmarkPolygons draws 5,000 five-pointed stars.
func BenchmarkPolygons(b *testing.B) {
	things := renderThings(5000, render720p, 6, 16)
	for i := range things {
		t := &things[i]
		for corner := range 10 {
			t.points = append(t.points, t.at.Apply(geom.Angle(float32(corner)*math.Pi/5).Apply(geom.V(t.half.X/float32(1+corner%2), 0))))
		}
	}
	renderAgainstVector(b, render720p, things)
}

// BenchmarkLongLines draws 300 lines, each 2 pixels wide and 400 to 1,200 long.
func BenchmarkLongLines(b *testing.B) {
	things := renderThings(300, render720p, 200, 600)
	for i := range things {
		things[i].circle, things[i].half.Y = false, 1
	}
	renderAgainstVector(b, render720p, things)
}

// BenchmarkSprites draws 10,000 turned sprites of 16 by 16 texels, with soft transparent rims.
func BenchmarkSprites(b *testing.B) {
	const side = 16
	texture := image.NewRGBA(image.Rect(0, 0, side, side))
	for i := range side * side {
		x, y := i%side, i/side
		alpha := min(255, 100*min(x, y, side-1-x, side-1-y))
		texture.Set(x, y, render.RGBA(uint8(16*x), uint8(16*y), 128, uint8(alpha)))
	}
	things := renderThings(10000, render720p, side, side)
	for _, c := range []struct {
		name     string
		sampling render.Sampling
		peer     draw.Transformer
	}{{"bilinear", render.Bilinear, draw.ApproxBiLinear}, {"nearest", render.Nearest, draw.NearestNeighbor}} {
		var ours, theirs *image.RGBA
		b.Run(c.name+"/framerail", func(b *testing.B) {
			sprite, err := render.NewSprite(texture, c.sampling)
			if err != nil {
				b.Fatal(err)
			}
			ours = renderOurs(b, render720p, func(l *render.List) {
				for i := range things {
					l.Sprite(sprite, things[i].at, sprite.Size(), render.White)
				}
			})
		})
		b.Run(c.name+"/draw", func(b *testing.B) {
			theirs = renderPeer(b, render720p, func(half *image.RGBA) func() {
				return func() {
					for i := range things {
						at := things[i].at
						if y := int(at.Pos.Y); y+side >= half.Rect.Min.Y && y-side < half.Rect.Max.Y {
							cos, sin, corner := float64(at.Rot.Cos), float64(at.Rot.Sin), at.Apply(geom.V(-side/2, -side/2))
							c.peer.Transform(half, f64.Aff3{cos, -sin, float64(corner.X), sin, cos, float64(corner.Y)}, texture, texture.Rect, draw.Over, nil)
						}
					}
				}
			})
		})
		renderCompare(b, ours, theirs)
	}
}

// renderGlyphCache keeps the peer from rasterising each glyph afresh, as opentype's face would.
type renderGlyphCache struct {
	font.Face
	glyphs [128]struct {
		mask    *image.Alpha
		advance fixed.Int26_6
	}
}

func (c *renderGlyphCache) Kern(rune, rune) fixed.Int26_6 { return 0 } // the font has no kerning

func (c *renderGlyphCache) Glyph(dot fixed.Point26_6, r rune) (image.Rectangle, image.Image, image.Point, fixed.Int26_6, bool) {
	g := &c.glyphs[r]
	if g.mask == nil {
		bounds, mask, from, advance, _ := c.Face.Glyph(fixed.Point26_6{}, r)
		g.mask, g.advance = image.NewAlpha(bounds), advance
		draw.Draw(g.mask, bounds, mask, from, draw.Src)
	}
	return g.mask.Rect.Add(image.Pt(dot.X.Round(), dot.Y.Round())), g.mask, g.mask.Rect.Min, g.advance, true
}

// BenchmarkGlyphs draws 5,000 glyphs of 14 pixels: 40 lines of 125.
func BenchmarkGlyphs(b *testing.B) {
	const size, leading = 14, 18
	r := rand.New(rand.NewPCG(1, 2))
	lines := make([]string, 40)
	for i := range lines {
		for range 125 {
			lines[i] += string(rune('!' + r.IntN(94)))
		}
	}
	b.Run("framerail", func(b *testing.B) {
		renderOurs(b, render720p, func(l *render.List) {
			for i, line := range lines {
				l.Text(geom.V(4, float32(i*leading)), line, render.TextStyle{Size: size}, render.White)
			}
		})
	})
	b.Run("font", func(b *testing.B) {
		renderPeer(b, render720p, func(half *image.RGBA) func() {
			file, err := opentype.Parse(goregular.TTF)
			if err != nil {
				b.Fatal(err)
			}
			face, err := opentype.NewFace(file, &opentype.FaceOptions{Size: size, DPI: 72})
			if err != nil {
				b.Fatal(err)
			}
			drawer := font.Drawer{Dst: half, Src: image.White, Face: &renderGlyphCache{Face: face}}
			return func() {
				for i := half.Rect.Min.Y / leading; i < half.Rect.Max.Y/leading; i++ {
					drawer.Dot = fixed.P(4, i*leading+size)
					drawer.DrawString(lines[i])
				}
			}
		})
	})
}
