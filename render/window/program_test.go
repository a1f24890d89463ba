package window_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/render/window"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

// A process has one window, on its main goroutine, so each test starts this
// binary again as a program. modeVariable holds its settings, as words.
const modeVariable, journalVariable = "FRAMERAIL_WINDOW_TEST", "FRAMERAIL_WINDOW_JOURNAL"

const width, height = 480, 270

var backgrounds = [2]render.Color{render.Hex(0x101828), render.Hex(0x402010)}

func TestMain(m *testing.M) {
	mode, isProgram := os.LookupEnv(modeVariable)
	if !isProgram {
		os.Exit(m.Run())
	}
	if err := program(func(word string) bool { return strings.Contains(mode, word) }); err != nil {
		log.Fatalf("%v (ErrNoDisplay: %v)", err, errors.Is(err, window.ErrNoDisplay))
	}
}

// program prints its input. Space changes the background, F1 stalls the
// pipeline until the window has refreshed, F2 stops it and F3 fails it.
// F4 captures the cursor, F5 fills the screen, and F6 undoes both.
func program(has func(string) bool) error {
	config := pipeline.Config{Rate: 60}
	switch {
	case has("brief"):
		config.Frames = 3
	case has("slow"):
		config.Rate = 0.001
	case has("drifting"): // as a real display is never exactly in step
		config.Rate = 60.5
	}
	p := pipeline.New(config)
	if journal := os.Getenv(journalVariable); has("record") {
		p.Record(journal, pipeline.RecordOptions{})
	} else if has("replay") {
		p.Replay(journal, pipeline.ReplayOptions{})
	}
	var w *window.Window
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		events, backdrops, recorder := stage.Read[input.Event](s), stage.Write[render.Backdrop](s), render.Record(s, "game")
		cursors, screens := stage.Write[window.SetCursor](s), stage.Write[window.SetFullscreen](s)
		s.Cleanup(func() error { fmt.Println("closed"); return nil })
		var picture render.List
		if !has("empty") {
			gallery(&picture, has("crowded"))
		}
		presses := 0
		return func(f *stage.Frame) error {
			fmt.Println("frame")
			recorder.Begin().Append(&picture)
			for _, e := range events.Events() {
				fmt.Println(describe(e))
				if e.Kind != input.Press {
					continue
				}
				switch e.Key {
				case input.KeySpace:
					presses++
					backdrops.Emit(render.Backdrop{Color: backgrounds[presses%2]})
				case input.KeyF1:
					if w != nil {
						awaitRefreshes(w, 5)
					}
					fmt.Println("refreshed")
				case input.KeyF2:
					f.Stop()
				case input.KeyF4:
					cursors.Emit(window.SetCursor{Cursor: window.CursorCaptured})
				case input.KeyF5:
					screens.Emit(window.SetFullscreen{On: true})
				case input.KeyF6:
					cursors.Emit(window.SetCursor{})
					screens.Emit(window.SetFullscreen{})
				case input.KeyF3:
					return errors.New("out of fuel")
				}
			}
			return nil
		}
	}))
	if has("headless") {
		input.NewInbox(p)
		return p.Run(context.Background())
	}
	w = window.New(p, window.Config{
		Title: "under test", GPU: has("gpu"), Interpolate: has("interpolate"), LateStart: has("late"),
		HiDPI: has("hidpi"), MinSize: image.Pt(320, 0),
		View: render.ViewConfig{Lists: []string{"game"}, Width: width, Height: height, Background: backgrounds[0]},
	}, stage.After("game"))
	return w.Run(context.Background())
}

func awaitRefreshes(w *window.Window, n uint64) {
	start, _ := w.Counts()
	for now := start; now < start+n; now, _ = w.Counts() {
		time.Sleep(time.Millisecond)
	}
}

func describe(e input.Event) string {
	detail := map[input.Kind]any{
		input.Press: e.Key, input.Release: e.Key, input.Text: string(e.Rune), input.Move: fmt.Sprint(e.Pos, " by ", e.Delta),
		input.Focus: "", input.Blur: "", input.Wheel: e.Delta, input.Resize: e.Size, input.Close: "",
	}[e.Kind]
	if e.Arrived <= 0 {
		return fmt.Sprint("arrived at ", e.Arrived)
	}
	return strings.TrimSpace(fmt.Sprint(e.Kind, " ", detail))
}

func checkers(sampling render.Sampling) *render.Sprite {
	img := image.NewNRGBA(image.Rect(0, 0, 16, 8))
	for i := range 16 * 8 {
		x, y := i%16, i/16
		img.Set(x, y, render.RGBA(uint8(16*x), uint8(32*y), uint8((x/2+y/2)%2*255), uint8(255-x/12*128)))
	}
	atlas, err := render.NewSprite(img, sampling)
	if err == nil {
		atlas, err = atlas.Sub(image.Rect(6, 0, 14, 8))
	}
	if err != nil {
		panic(err)
	}
	return atlas
}

// gallery draws one of everything. A crowded one has more stencils than fit in one sheet.
func gallery(l *render.List, crowded bool) {
	v := geom.V
	for i := float32(0); crowded && i < 20; i++ {
		l.Polyline([]geom.Vec{v(0, 9*i), v(480, 270-9*i), v(9*i, 0), v(480-9*i, 270), v(0, 270-9*i)}, 1, render.Hex(0x303848))
	}
	pink, cyan, gold := render.Hex(0xf72585), render.RGBA(76, 201, 240, 200), render.Hex(0xffb703)
	l.Circle(v(240, 1e6+240), 1e6, render.Fill(render.Hex(0x204030)))
	l.Rect(geom.Rect{Min: v(-1e9, 4), Max: v(470, 1e9)}, render.Stroke(cyan, 3))
	for row, paint := range []render.Paint{render.Fill(pink), render.Stroke(cyan, 4)} {
		y := float32(40 + 55*row)
		l.Circle(v(40, y), 22, paint)
		l.Capsule(v(85, y+10), v(120, y-10), 12, paint)
		l.Box(geom.At(v(170, y), 0.4), v(22, 14), paint)
		l.Polygon([]geom.Vec{v(205, y-20), v(255, y-15), v(230, y), v(250, y+22), v(210, y+15)}, paint)
	}
	l.Polygon([]geom.Vec{v(-200, 500), v(100, 170), v(400, 500)}, render.Fill(render.RGBA(255, 255, 255, 40)))
	l.Line(v(10, 130), v(460, 150), 1.5, gold)
	l.Polyline([]geom.Vec{v(270, 110), v(300, 70), v(330, 110), v(270, 85)}, 7, render.Fade(gold, 0.6))
	for i, sampling := range []render.Sampling{render.Nearest, render.Bilinear} {
		sprite, y := checkers(sampling), float32(40+55*i)
		l.Sprite(sprite, geom.At(v(365.3, y+0.3), 0), v(-40, 40), render.White)
		l.Sprite(sprite, geom.At(v(428, y), 0.5), v(40, 32), []render.Color{render.White, gold}[i])
		l.Sprite(sprite, geom.At(v(290+20*float32(i), 35), 0), sprite.Size(), render.White)
	}
	for i := range 2 { // of one size, so on a GPU they share an image
		changing := image.NewRGBA(image.Rect(0, 0, 2, 2))
		changing.Set(i, 0, gold)
		changing.Set(1-i, 1, pink)
		l.Image(changing, geom.At(v(290+20*float32(i), 55), 0), v(14, 14), render.White)
	}
	stripes := image.NewRGBA(image.Rect(0, 0, 40, 20))
	for i := range 40 * 20 {
		stripes.Set(i%40, i/40, render.RGB(uint8(6*(i%40)), uint8(i%3*100), uint8(12*(i/40))))
	}
	atlas, _ := render.NewSprite(stripes, render.Nearest)
	tiles, _ := atlas.Grid(2, 1)
	for i := range 5 { // a row of a map that starts off the picture, and a shrunken sprite
		l.Sprite(tiles[i%2], geom.At(v(float32(20*i+3), 258), 0), v(20, 20), render.White)
	}
	l.Sprite(atlas, geom.At(v(120.3, 258), 0), v(13, 7), render.White)
	l.Text(v(12, 155), "Framerail: Größe, Ελληνικά, Кириллица", render.TextStyle{Size: 15}, render.White)
	l.Text(v(12, 170), "Rail", render.TextStyle{Size: 80}, cyan)
	l.Text(v(170, 225), "turned", render.TextStyle{Size: 24, Rot: geom.Angle(-0.5)}, gold)
	l.SetBlend(render.Add)
	l.SetClip(image.Rect(300, 170, 440, 250))
	for i, c := range []uint32{0xc00000, 0x00c000, 0x0000c0} {
		l.Circle(geom.At(v(370, 210), 2.1*float32(i)).Apply(v(20, 0)), 36, render.Fill(render.Hex(c)))
	}
	l.Text(v(280, 200), "added and clipped text", render.TextStyle{}, render.Hex(0x808080))
	l.ClearClip()
	l.SetScreen(v(1, 1))
	l.Circle(v(0, 0), 15, render.Fill(gold))
}
