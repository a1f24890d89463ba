package render_test

import (
	"bytes"
	"image"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/font/gofont/gomono"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// showMinimap runs an async view inside another, with a badge of the given shade and two captions.
func showMinimap(t *testing.T, shade uint8, connect func(*pipeline.Pipeline)) (pictures [][]byte, err error) {
	atlas := image.NewRGBA(image.Rect(0, 0, 4, 2))
	copy(atlas.Pix[8:], []byte{shade, 0, 0, 255, 0, shade, 0, 255})
	badge := must(must(render.NewSprite(atlas, render.Nearest)).Grid(2, 1))[1].WithPivot(v(0, 0))
	mono := render.TextStyle{Font: must(render.ParseFont(gomono.TTF)), Size: 80}
	place := func(l *render.List, img *image.RGBA) {
		l.Image(img, geom.At(v(100, 5), 0), v(200, 4), render.White)
		l.Sprite(badge, geom.At(v(0, 10), 0), v(20, 20), render.White)
		l.Text(v(30, 10), "Map", render.TextStyle{}, render.White)
		l.Text(v(90, 0), "N", mono, render.White)
	}
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 12})
	p.Add("bar", bar("bar"))
	p.Add("minimap", render.NewView(render.ViewConfig{Lists: []string{"bar"}, Width: 200, Height: 1}, render.Inset("inset", place)),
		stage.Async(stage.Conserve), stage.LandAfter(2))
	p.Add("main", render.NewView(render.ViewConfig{Lists: []string{"inset"}, Width: 200, Height: 80}, render.SinkFunc(func(p render.Picture) error {
		pictures = append(pictures, bytes.Clone(p.Image.Pix))
		return nil
	})))
	connect(p)
	runtime.GC() // What the program holds stays known, and what earlier runs held is forgotten.
	err = p.Run(t.Context())
	return pictures, err
}

func TestAnAsyncInsetReplaysWithItsSpritesAndText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	replay := func(p *pipeline.Pipeline) { p.Replay(path, pipeline.ReplayOptions{}) }
	live := must(showMinimap(t, 200, func(p *pipeline.Pipeline) { p.Record(path, pipeline.RecordOptions{}) }))
	if bytes.Equal(live[10], live[11]) {
		t.Fatal("the inset does not move")
	}
	if again, err := showMinimap(t, 200, replay); err != nil || !slices.EqualFunc(again, live, bytes.Equal) {
		t.Errorf("the replay shows other pictures: %v", err)
	}
	var err error
	for try := 0; err == nil && try < 100; try++ { // a goroutine of the last run may yet hold its sprite
		_, err = showMinimap(t, 100, replay)
	}
	if err == nil || !strings.Contains(err.Error(), "a sprite that this program has not made") || strings.Contains(err.Error(), "damaged") {
		t.Errorf("with another sprite: got %v", err)
	}
}
