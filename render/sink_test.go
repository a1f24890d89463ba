package render_test

import (
	"image"
	imagedraw "image/draw"
	"image/gif"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/render"
)

func moving(number int) render.Picture {
	return render.Picture{Number: number, Time: time.Duration(number) * time.Second / 60, Image: picture(160, 90, func(l *render.List) {
		seeded(1).everything(l, 40, 160, 90, unchanged)
		l.ClearClip()
		l.Circle(v(float32(min(number, 8)*15), 45), 20, render.Fill(red))
	})}
}

func flatten(frames ...image.Image) *image.RGBA {
	img := image.NewRGBA(frames[0].Bounds())
	for _, frame := range frames {
		imagedraw.Draw(img, img.Rect, frame, image.Point{}, imagedraw.Over)
	}
	return img
}

func readPNG(path string) *image.RGBA {
	file := must(os.Open(path))
	defer file.Close()
	return flatten(must(png.Decode(file)))
}

func showAll(t *testing.T, sink interface {
	render.Sink
	Close() error
}, pictures int) {
	for i := range pictures {
		if err := sink.Show(moving(i)); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		if err := sink.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPNGSavesEachPictureOrTheLast(t *testing.T) {
	dir := t.TempDir()
	showAll(t, render.PNG(filepath.Join(dir, "100%-%03d.png")), 3)
	showAll(t, render.PNG(filepath.Join(dir, "last.png")), 3)
	wantClose(t, "numbered", readPNG(filepath.Join(dir, "100%-001.png")), moving(1).Image, 0)
	wantClose(t, "last", readPNG(filepath.Join(dir, "last.png")), moving(2).Image, 0)
}

func TestGIFKeepsTimeAndColour(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.gif")
	showAll(t, render.GIF(path), 12)
	file := must(os.Open(path))
	defer file.Close()
	animation := must(gif.DecodeAll(file))
	if want := []int{2, 3, 2, 3, 2, 3, 2, 2}; !slices.Equal(animation.Delay, want) || animation.LoopCount != 0 {
		t.Errorf("delays are %v and the loop count %d, want %v and 0", animation.Delay, animation.LoopCount, want)
	}
	var frames []image.Image
	for _, frame := range animation.Image {
		frames = append(frames, frame)
	}
	if worst, mean := difference(flatten(frames...), moving(11).Image); worst > 60 || mean > 2 { // the scene has noise in thousands of colours
		t.Errorf("the last frame is off by %d at worst and %.2f on average", worst, mean)
	}
}

func TestABadPathFailsAtTheFirstPicture(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "out")
	for _, sink := range []render.Sink{render.PNG(path), render.GIF(path)} {
		if err := sink.Show(moving(0)); err == nil || !strings.Contains(err.Error(), "missing") {
			t.Errorf("%T: got %v, want an error that names the path", sink, err)
		}
	}
}
