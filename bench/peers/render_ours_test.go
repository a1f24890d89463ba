package peers

import (
	"image"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
)

// renderOurs times whole pipeline frames, in which one stage records and a view draws. It returns the last picture.
func renderOurs(b *testing.B, screen image.Rectangle, record func(*render.List)) (img *image.RGBA) {
	p := pipeline.New(pipeline.Config{Threads: renderThreads})
	defer p.Close()
	p.Add("record", stage.New(func(s *stage.Setup) stage.Func {
		recorder := render.Record(s, "scene")
		return func(*stage.Frame) error {
			record(recorder.Begin())
			return nil
		}
	}))
	view := render.ViewConfig{Lists: []string{"scene"}, Width: screen.Dx(), Height: screen.Dy(), Background: renderBackground}
	p.Add("view", render.NewView(view, render.SinkFunc(func(p render.Picture) error {
		img = p.Image
		return nil
	})), stage.After("record"))

	step := func() {
		if err := p.Step(); err != nil {
			b.Fatal(err)
		}
	}
	for range 5 { // until every pooled list has grown
		step()
	}
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
	return img
}
