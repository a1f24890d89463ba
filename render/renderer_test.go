package render_test

import (
	"bytes"
	"image"
	"math"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// wild returns a function that now and then replaces a number with an extreme one.
func wild(r random) func(float32) float32 {
	extremes := []float64{0, math.NaN(), math.Inf(1), math.MaxFloat32, math.SmallestNonzeroFloat32, 1e-20, 1e-4, 32768, 70000, 3e9, 1e20}
	return func(x float32) float32 {
		if r.IntN(6) > 0 {
			return x
		}
		return float32(extremes[r.IntN(len(extremes))]) * float32(1-2*r.IntN(2))
	}
}

func TestPixelsAreTheSameForEveryThreadCountAndKernel(t *testing.T) {
	var scenes []*render.Scene
	var want []*image.RGBA
	for seed := range uint64(4) {
		r, s := seeded(seed), scene(301, 173, &render.List{}, &render.List{})
		r.everything(s.Lists[0], 200, s.Width, s.Height, unchanged)
		r.everything(s.Lists[1], 40, s.Width, s.Height, []func(float32) float32{unchanged, wild(r)}[seed/3])
		if seed%2 == 1 {
			s.Background, s.Camera = render.Color{}, render.Camera{Center: v(150, 80), Zoom: 0.8, Rotation: 0.4, YUp: true}
		}
		scenes, want = append(scenes, s), append(want, draw(s))
	}
	keep(t, "everything", want[0])
	simdtest.Each(t, func(t *testing.T) {
		var r render.Renderer // reused, so that nothing may linger from one scene to the next
		for i, s := range scenes {
			for _, n := range []threads{1, 8} {
				if !bytes.Equal(must(r.Draw(n, s)).Pix, want[i].Pix) {
					t.Errorf("scene %d differs on %d threads", i, n)
				}
			}
		}
	})
}

// The kernels check no bounds, so any numbers at all must stay within the picture, and leave it premultiplied.
func FuzzDraw(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := seeded(seed)
		number, s := wild(r), scene(1+r.IntN(200), 1+r.IntN(100), &render.List{})
		s.Background, s.Camera = render.Color{}, render.Camera{Center: v(number(90), number(40)), Zoom: number(1), Rotation: number(0), Span: v(200, 0)}
		r.everything(s.Lists[0], 60, s.Width, s.Height, number)
		outer := image.NewRGBA(image.Rect(-20, -2, s.Width+20, s.Height+2))
		inner := image.Rect(0, 0, s.Width, s.Height)
		if err := new(render.Renderer).DrawInto(nil, s, outer.SubImage(inner).(*image.RGBA)); err != nil {
			t.Fatal(err)
		}
		for y := outer.Rect.Min.Y; y < outer.Rect.Max.Y; y++ {
			for x := outer.Rect.Min.X; x < outer.Rect.Max.X; x++ {
				if c := outer.RGBAAt(x, y); max(c.R, c.G, c.B) > c.A || c.A != 0 && !image.Pt(x, y).In(inner) {
					t.Fatalf("pixel (%d, %d) is %v", x, y, c)
				}
			}
		}
	})
}

func TestLayersComeBeforeListOrder(t *testing.T) {
	testLayers(t, 1)
	testLayers(t, math.MaxInt) // too far apart to sort by counting
}

func testLayers(t *testing.T, top int) {
	var first, second render.List
	first.Rect(rect(0, 0, 4, 1), render.Fill(red))
	first.SetLayer(top)
	first.Rect(rect(0, 0, 1, 1), render.Fill(blue))
	second.Rect(rect(0, 0, 2, 1), render.Fill(green))
	second.SetLayer(-1)
	second.Rect(rect(0, 0, 5, 1), white)
	img := draw(scene(6, 1, &first, nil, &second))
	for x, want := range []render.Color{blue, green, red, red, render.White, black} {
		wantPixel(t, img, x, 0, want)
	}
}

func TestBlending(t *testing.T) {
	for _, size := range []float32{3, 500} { // a part of a tile, and all of it
		img := picture(200, 100, func(l *render.List) {
			l.Rect(rect(0, 0, size, size), render.Fill(render.RGB(200, 100, 0)))
			l.Rect(rect(0, 0, size, size), render.Fill(render.RGBA(0, 0, 200, 51)))
			l.SetBlend(render.Add)
			l.Rect(rect(0, 0, size, size), render.Fill(render.RGB(200, 10, 1)))
		})
		wantPixel(t, img, 1, 1, render.RGB(255, 90, 41))
	}
}

func TestAnOpaqueCoverHidesOnlyWhatCameBefore(t *testing.T) {
	record := func(l *render.List, before int) {
		seeded(1).everything(l, before, 300, 200, unchanged)
		l.ClearClip()
		l.SetBlend(render.Alpha)
		l.SetLayer(5)
		l.Circle(v(150, 100), 400, render.Fill(blue))
		l.Circle(v(150, 100), 90, render.Stroke(red, 9))
	}
	wantClose(t, "cover", picture(300, 200, func(l *render.List) { record(l, 500) }), picture(300, 200, func(l *render.List) { record(l, 0) }), 0)
}

func TestClipKeepsExactlyItsPixels(t *testing.T) {
	clip := image.Rect(37, 21, 203, 90)
	sprite := must(render.NewSprite(seeded(1).texture(250, 100), render.Bilinear))
	record := func(l *render.List) {
		l.Sprite(sprite, geom.At(v(125, 50), 0), sprite.Size(), render.White)
		l.Circle(v(30, 30), 25, white)
		l.Polygon(seeded(1).star(v(180, 60), 70, 30), render.Fill(red))
		l.Text(v(20, 80), "clipped text", render.TextStyle{}, green)
	}
	want := picture(250, 100, record)
	for y := range 100 {
		for x := range 250 {
			if !image.Pt(x, y).In(clip) {
				want.Set(x, y, black)
			}
		}
	}
	wantClose(t, "clip", picture(250, 100, func(l *render.List) { l.SetClip(clip); record(l) }), want, 1)
}

func TestCameraAndScreenSpace(t *testing.T) {
	size := image.Pt(200, 100)
	var l render.List
	l.Circle(v(12, 21), 0.4, render.Fill(red))
	l.SetScreen(v(1, 1))
	l.SetClip(image.Rect(-2, -9, 0, 0))
	l.Rect(rect(-4, -4, 0, 0), render.Fill(green))
	for _, c := range []struct {
		camera render.Camera
		want   geom.Vec
	}{
		{render.Camera{Center: v(10, 20), Zoom: 10}, v(120, 60)},
		{render.Camera{Center: v(10, 20), Zoom: 10, YUp: true}, v(120, 40)},
		{render.Camera{Center: v(10, 20), Span: v(10, 10)}, v(120, 60)},
		{render.Camera{Center: v(10, 20), Span: v(40, 10), Zoom: 2}, v(120, 60)},
		{render.Camera{Center: v(10, 20), Zoom: 10, Rotation: math.Pi / 2}, v(110, 30)},
		{render.Camera{Center: v(10, 20), Zoom: 10, Rotation: math.Pi / 2, YUp: true}, v(110, 70)},
	} {
		if got := c.camera.ToScreen(v(12, 21), size); got.Sub(c.want).Len() > 1e-3 {
			t.Errorf("%+v shows the point at %v, want %v", c.camera, got, c.want)
		}
		if got := c.camera.ToWorld(c.want, size); got.Sub(v(12, 21)).Len() > 1e-3 || !c.camera.Visible(size).Contains(got) {
			t.Errorf("%+v takes the pixel back to %v, and sees %v", c.camera, got, c.camera.Visible(size))
		}
		s := scene(size.X, size.Y, &l)
		s.Camera = c.camera
		img := draw(s)
		wantPixel(t, img, int(c.want.X), int(c.want.Y), red)
		wantPixel(t, img, 198, 96, green)
		wantPixel(t, img, 197, 96, black)
	}
}

func TestBadScenesAreRefused(t *testing.T) {
	for want, s := range map[string]*render.Scene{
		"0 by 5":          {Height: 5},
		"from 1 to 16384": {Width: 1 << 30, Height: 1 << 30},
		"neither a Zoom":  {Width: 1, Height: 1, Camera: render.Camera{Center: v(1, 1)}},
	} {
		if _, err := new(render.Renderer).Draw(nil, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}

func TestRecordingInParallelKeepsOrderAndState(t *testing.T) {
	body := func(l *render.List, c stage.Chunk) { seeded(uint64(c.Index)).everything(l, 30, 200, 100, unchanged) }
	want := scene(200, 100)
	for i := range 5 {
		l := &render.List{}
		l.SetLayer(1)
		body(l, stage.Chunk{Index: i})
		want.Lists = append(want.Lists, l)
	}
	var l render.List
	for range 2 {
		l.Reset()
		l.SetLayer(1)
		l.For(threads(3), 9, 2, body)
	}
	wantClose(t, "for", draw(scene(200, 100, &l)), draw(want), 0)
}

func TestMotionFollowsIDs(t *testing.T) {
	thing := func(l *render.List, id uint32, x float32) {
		l.SetID(id)
		y := float32(id) * 20
		l.Box(geom.At(v(x, y), (x-30)/100), v(8, 3), white)
		l.Polygon([]geom.Vec{v(x+20, y), v(x+30, y), v(x+20, y+9)}, white)
	}
	var from, to, want render.List
	thing(&from, 0, 10)
	thing(&from, 9, 10) // gone
	thing(&from, 2, 10)
	thing(&from, 1, 10)
	for id := range uint32(4) {
		thing(&to, id, 50)
		thing(&want, id, []float32{50, 30, 30, 50}[id]) // no ID, moving, moving, new
	}
	a, b, w := scene(100, 80, &from), scene(100, 80, &to), scene(100, 80, &want)
	a.Camera, b.Camera, w.Camera = render.Camera{Center: v(40, 30), Zoom: 1}, render.Camera{Center: v(60, 30), Zoom: 1}, render.Camera{Center: v(50, 30), Zoom: 1}
	var kept render.Motion
	kept.Set(&render.Motion{From: *a, To: *b})
	from.Reset()
	to.Reset()
	wantClose(t, "lerp", draw(kept.At(0.5)), draw(w), 1)
}

func TestASteadyFrameAllocatesNothing(t *testing.T) {
	var scenery, l render.List
	seeded(1).everything(&scenery, 300, 300, 200, unchanged)
	var r render.Renderer
	s := scene(300, 200, &l)
	motion := render.Motion{From: *s, To: *s}
	body := func(l *render.List, c stage.Chunk) {
		l.SetID(uint32(c.Lo))
		l.Polygon([]geom.Vec{v(0, 0), v(9, 0), v(0, 9)}, white)
	}
	frame := func() {
		l.Reset()
		l.Append(&scenery)
		l.For(nil, 10, 3, body)
		var score [8]byte
		l.TextBytes(render.TextStyle{}.Measure("Gro\u0308ße"), strconv.AppendInt(score[:0], 12345, 10), render.TextStyle{}, red)
		must(r.Draw(nil, motion.At(0.5)))
	}
	if allocations := alloctest.PerRun(3, frame); allocations != 0 {
		t.Errorf("a frame makes %v allocations", allocations)
	}
}

func TestAJournalBringsBackEveryCommand(t *testing.T) {
	lists := make([]render.List, 1)
	seeded(1).everything(&lists[0], 50, 100, 100, unchanged)
	listCodec := must(codec.Of[render.List]())
	decoded := must(listCodec.Decode(nil, 1, must(listCodec.Append(nil, lists))))
	wantClose(t, "decoded", draw(scene(100, 100, &decoded[0])), draw(scene(100, 100, &lists[0])), 0)
}

func TestTheMemoryOfOneLargeDrawingIsGivenBack(t *testing.T) {
	held := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	var l render.List
	var r render.Renderer
	frame := func(circles int) {
		l.Reset()
		l.For(nil, circles, 1000, func(l *render.List, c stage.Chunk) {
			for range c.Hi - c.Lo {
				l.Circle(v(1, 1), 0.5, white)
			}
		})
		must(r.Draw(nil, scene(2, 2, &l)))
	}
	frame(1)
	before := held()
	frame(20_000)
	burst := held() - before
	for range 1100 {
		frame(1)
	}
	if kept := held() - before; kept > burst/10 {
		t.Errorf("%d of %d bytes are still held", kept, burst)
	}
	frame(1)
}
