package render_test

import (
	"fmt"
	"image"
	imagedraw "image/draw"
	"math"
	"slices"
	"testing"

	"golang.org/x/image/vector"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

// fillWithVector is the reference. Above 512 pixels wide, x/image/vector works in floating point.
func fillWithVector(dst *image.RGBA, c render.Color, contours ...[]geom.Vec) {
	r := vector.NewRasterizer(dst.Rect.Dx(), dst.Rect.Dy())
	for _, points := range contours {
		for i, p := range points {
			if i == 0 {
				r.MoveTo(p.X, p.Y)
			}
			r.LineTo(p.X, p.Y)
		}
		r.ClosePath()
	}
	r.Draw(dst, dst.Rect, image.NewUniform(c), image.Point{})
}

func blank(width, height int) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	imagedraw.Draw(img, img.Rect, image.NewUniform(black), image.Point{}, imagedraw.Src)
	return img
}

func capsuleOutline(at geom.Transform, half, radius float32) (points []geom.Vec) {
	const steps = 100
	for _, side := range []float32{1, -1} {
		for i := range steps + 1 {
			arc := geom.Angle(math.Pi * (float32(i)/steps - 0.5)).Apply(v(radius, 0))
			points = append(points, at.Apply(arc.Add(v(half, 0)).Scale(side)))
		}
	}
	return points
}

func boxOutline(at geom.Transform, x, y float32) []geom.Vec {
	return []geom.Vec{at.Apply(v(-x, -y)), at.Apply(v(x, -y)), at.Apply(v(x, y)), at.Apply(v(-x, y))}
}

func reversed(points []geom.Vec) []geom.Vec { slices.Reverse(points); return points }

// The tolerances are those that docs/render.md states.
func TestShapesAgreeWithVector(t *testing.T) {
	const width, height = 520, 140
	shapes := 30
	if testing.Short() {
		shapes = 5
	}
	kinds := []struct {
		name      string
		tolerance int
		shape     func(l *render.List, r random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec
	}{
		{"circle", 20, func(l *render.List, _ random, at geom.Transform, a, _ float32, c render.Color) [][]geom.Vec {
			l.Circle(at.Pos, a, render.Fill(c))
			return [][]geom.Vec{capsuleOutline(at, 0, a)}
		}},
		{"ring", 20, func(l *render.List, _ random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec {
			l.Circle(at.Pos, a+b/4, render.Stroke(c, b/2))
			return [][]geom.Vec{capsuleOutline(at, 0, a+b/2), reversed(capsuleOutline(at, 0, a))}
		}},
		{"capsule", 20, func(l *render.List, _ random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec {
			l.Capsule(at.Apply(v(-b, 0)), at.Apply(v(b, 0)), a, render.Fill(c))
			return [][]geom.Vec{capsuleOutline(at, b, a)}
		}},
		{"stroked-capsule", 20, func(l *render.List, _ random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec {
			l.Capsule(at.Apply(v(-b, 0)), at.Apply(v(b, 0)), a+1, render.Stroke(c, 2))
			return [][]geom.Vec{capsuleOutline(at, b, a+2), reversed(capsuleOutline(at, b, a))}
		}},
		{"box", 20, func(l *render.List, _ random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec {
			l.Box(at, v(a, b), render.Fill(c))
			return [][]geom.Vec{boxOutline(at, a, b)}
		}},
		{"stroked-box", 20, func(l *render.List, _ random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec {
			l.Box(at, v(a+1, b+1), render.Stroke(c, 2))
			return [][]geom.Vec{boxOutline(at, a+2, b+2), reversed(boxOutline(at, a, b))}
		}},
		{"line", 20, func(l *render.List, _ random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec {
			l.Line(at.Apply(v(-3*a, 0)), at.Apply(v(3*a, 0)), b/2, c)
			return [][]geom.Vec{boxOutline(at, 3*a, b/4)}
		}},
		{"rect", 3, func(l *render.List, _ random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec {
			l.Rect(geom.Rect{Min: at.Pos.Sub(v(a, b/9)), Max: at.Pos.Add(v(a, b/9))}, render.Fill(c))
			return [][]geom.Vec{boxOutline(geom.At(at.Pos, 0), a, b/9)}
		}},
		{"polygon", 3, func(l *render.List, r random, at geom.Transform, a, _ float32, c render.Color) [][]geom.Vec {
			points := r.star(at.Pos, 3*a, 3+r.IntN(60))
			l.Polygon(points, render.Fill(c))
			return [][]geom.Vec{points}
		}},
		{"upright-polygon", 3, func(l *render.List, _ random, at geom.Transform, a, b float32, c render.Color) [][]geom.Vec {
			points := boxOutline(geom.At(at.Pos, 0), 3*a, 3*b)
			l.Polygon(points, render.Fill(c))
			return [][]geom.Vec{points}
		}},
	}
	for _, kind := range kinds {
		r, want := seeded(1), blank(width, height)
		got := picture(width, height, func(l *render.List) {
			for i := range shapes {
				c := r.color([]uint8{200, 255}[i%2])
				fillWithVector(want, c, kind.shape(l, r, geom.At(r.point(width, height), r.between(0, 7)), r.size(2, 90), r.size(2, 90), c)...)
			}
		})
		worst, mean := difference(got, want)
		t.Logf("%s: worst %d, mean %.3f", kind.name, worst, mean)
		wantClose(t, kind.name, got, want, kind.tolerance)
		if mean > 0.5 {
			t.Errorf("%s: the mean difference is %.2f, want at most 0.5", kind.name, mean)
		}
	}
}

func TestThinAndTinyShapesKeepTheirWeight(t *testing.T) {
	for _, c := range []struct {
		name   string
		area   float64
		record func(*render.List, geom.Vec)
	}{
		{"dot", math.Pi * 0.09, func(l *render.List, p geom.Vec) { l.Circle(p, 0.3, white) }},
		{"disc", math.Pi, func(l *render.List, p geom.Vec) { l.Circle(p, 1, white) }},
		{"hairline", 1, func(l *render.List, p geom.Vec) { l.Line(p, p.Add(v(4, 3)), 0.2, render.White) }},
		{"thin ring", 2 * math.Pi * 0.4, func(l *render.List, p geom.Vec) { l.Circle(p, 4, render.Stroke(render.White, 0.1)) }},
	} {
		r := seeded(2)
		got := ink(picture(400, 400, func(l *render.List) {
			for i := range 400 {
				c.record(l, v(float32(i%20*20)+r.between(8, 9), float32(i/20*20)+r.between(8, 9)))
			}
		})) / 400
		if math.Abs(got/c.area-1) > 0.06 {
			t.Errorf("%s covers %.3f pixels on average, want %.3f", c.name, got, c.area)
		}
	}
}

func TestStrokedPathIsTheUnionOfItsSegments(t *testing.T) {
	for _, corners := range []int{5, 70} { // with and without an index
		points := seeded(3).star(v(200, 90), 220, corners)
		got := picture(400, 200, func(l *render.List) { l.Polygon(points, render.Stroke(render.RGBA(255, 255, 255, 128), 7)) })
		want := blank(400, 200)
		for i, p := range points {
			one := picture(400, 200, func(l *render.List) {
				l.Capsule(p, points[(i+1)%corners], 3.5, render.Fill(render.RGBA(255, 255, 255, 128)))
			})
			for j := 0; j < len(one.Pix); j += 4 {
				if one.Pix[j] > want.Pix[j] {
					copy(want.Pix[j:j+4], one.Pix[j:])
				}
			}
		}
		wantClose(t, fmt.Sprint("stroke", corners), got, want, 1)
	}
}

func TestCrossingPolygonFillsByNonzeroWinding(t *testing.T) {
	var pentagram []geom.Vec
	for i := range 5 {
		pentagram = append(pentagram, geom.At(v(50, 50), 4*math.Pi*float32(i)/5).Apply(v(45, 0)))
	}
	wantPixel(t, picture(100, 100, func(l *render.List) { l.Polygon(pentagram, white) }), 50, 50, render.White)
}

func TestHugeShapesLookLikeTheirVisiblePart(t *testing.T) {
	sprite := must(render.NewSprite(blank(2, 2), render.Bilinear))
	for name, record := range map[string]func(l *render.List, far float32){
		"ray":      func(l *render.List, far float32) { l.Line(v(-30, 20), v(far, 20), 3, render.White) },
		"diagonal": func(l *render.List, far float32) { l.Line(v(-far, -far), v(far, far), 3, render.White) },
		"capsule":  func(l *render.List, far float32) { l.Capsule(v(far, 20), v(-30, 20), 9, white) },
		"rect":     func(l *render.List, far float32) { l.Rect(rect(-far, 10.5, 30.25, far), white) },
		"frame":    func(l *render.List, far float32) { l.Rect(rect(-far, 10.5, 30.25, far), render.Stroke(red, 4)) },
		"disc":     func(l *render.List, far float32) { l.Circle(v(0, 0), far, white) },
		"ring":     func(l *render.List, far float32) { l.Circle(v(0, 0), far, render.Stroke(red, 4)) },
		"box":      func(l *render.List, far float32) { l.Box(geom.At(v(5, 5), 1), v(far, 6), white) },
		"wedge":    func(l *render.List, far float32) { l.Polygon([]geom.Vec{v(0, 0), v(far, far), v(far, -far)}, white) },
		"half": func(l *render.List, far float32) {
			l.Polygon([]geom.Vec{v(-far, -far), v(far, far), v(far, -far)}, white)
		},
		"polyline": func(l *render.List, far float32) { l.Polyline([]geom.Vec{v(-far, 0), v(9, 0), v(9, far)}, 5, red) },
		"sprite": func(l *render.List, far float32) {
			l.Rect(rect(-500, -500, 500, 500), white)
			l.Sprite(sprite, geom.At(v(0, 0), 0), v(far, 20), render.White)
		},
	} {
		shot := func(far float32) *image.RGBA {
			var l render.List
			record(&l, far)
			s := scene(300, 150, &l)
			s.Camera = render.Camera{Center: v(3, 4), Zoom: 1.5, Rotation: 0.3, YUp: true}
			return draw(s)
		}
		for _, far := range []float32{1e5, 1e9, 1e20, math.MaxFloat32} {
			wantClose(t, fmt.Sprint(name, far), shot(far), shot(1000), 2)
		}
	}
}

func TestTheHorizonOfAGiantCircleIsInPlace(t *testing.T) {
	for _, radius := range []float64{6e4, 1e5, 1e7} {
		var horizon []geom.Vec
		for x := -10.0; x < 1300; x += 10 {
			horizon = append(horizon, v(float32(x), float32(20+radius-math.Sqrt(radius*radius-(x-100)*(x-100)))))
		}
		got := picture(1280, 60, func(l *render.List) { l.Circle(v(100, float32(20+radius)), float32(radius), white) })
		want := picture(1280, 60, func(l *render.List) { l.Polygon(append(horizon, v(1300, 99), v(-10, 99)), white) })
		wantClose(t, fmt.Sprint("horizon", radius), got, want, 12)
	}
}

func TestNaNAndInfinityDrawNothing(t *testing.T) {
	sprite := must(render.NewSprite(seeded(1).texture(4, 4), render.Bilinear))
	for name, record := range map[string]func(*render.List, []float32){
		"circle":  func(l *render.List, x []float32) { l.Circle(v(x[0], x[1]), x[2], render.Fill(red)) },
		"ring":    func(l *render.List, x []float32) { l.Circle(v(x[0], x[1]), x[2], render.Stroke(red, x[3])) },
		"capsule": func(l *render.List, x []float32) { l.Capsule(v(x[0], x[1]), v(x[2], x[3]), x[4], white) },
		"line":    func(l *render.List, x []float32) { l.Line(v(x[0], x[1]), v(x[2], x[3]), x[4], red) },
		"rect":    func(l *render.List, x []float32) { l.Rect(rect(x[0], x[1], x[2], x[3]), render.Stroke(red, x[4])) },
		"box":     func(l *render.List, x []float32) { l.Box(geom.At(v(x[0], x[1]), x[2]), v(x[3], x[4]), white) },
		"polygon": func(l *render.List, x []float32) {
			l.Polygon([]geom.Vec{v(x[0], x[1]), v(x[2], 0), v(x[3], x[4])}, white)
		},
		"path": func(l *render.List, x []float32) {
			l.Polyline([]geom.Vec{v(x[0], x[1]), v(x[2], x[3]), v(0, 0)}, x[4], red)
		},
		"sprite": func(l *render.List, x []float32) {
			l.Sprite(sprite, geom.At(v(x[0], x[1]), x[2]), v(x[3], x[4]), render.White)
		},
		"text": func(l *render.List, x []float32) {
			l.Text(v(x[0], x[1]), "W", render.TextStyle{Size: x[2], Rot: geom.Angle(x[3])}, red)
		},
	} {
		good := []float32{10, 12, 20, 25, 8}
		if ink(picture(40, 40, func(l *render.List) { record(l, good) })) == 0 {
			t.Fatalf("%s draws nothing even with good numbers", name)
		}
		used := map[string]int{"circle": 3, "ring": 4, "text": 4}[name]
		for i := range good {
			for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
				x := slices.Clone(good)
				x[i] = float32(bad)
				if (used == 0 || i < used) && ink(picture(40, 40, func(l *render.List) { record(l, x) })) != 0 {
					t.Errorf("%s with %v draws something", name, x)
				}
			}
		}
	}
}
