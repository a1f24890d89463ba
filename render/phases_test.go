package render_test

import (
	"errors"
	"image"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

func TestAViewShowsWhatTheRunningPhaseDraws(t *testing.T) {
	p := pipeline.New(pipeline.Config{Threads: 1})
	defer p.Close()
	draws := func(g *pipeline.Group, list string, color render.Color) error {
		g.ShareAllTopics()
		g.Add("draw", stage.New(func(s *stage.Setup) stage.Func {
			recorder := render.Record(s, list)
			return func(*stage.Frame) error {
				recorder.Begin().Circle(geom.Vec{}, 1000, render.Fill(color))
				return nil
			}
		}), stage.Presentation())
		return nil
	}
	game, changes := p.Phases("game"), pipeline.NewInbox[pipeline.Change](p, "changes")
	_ = draws(game.Group("menu"), "menu", render.Hex(0x010000))
	game.Group("dark")
	pipeline.Define(game, "level", func(g *pipeline.Group, _ int) error { return draws(g, "world", render.Hex(0x020000)) })
	var shown uint8
	config := render.ViewConfig{Lists: []string{"world", "menu"}, Width: 4, Height: 4, Background: render.Hex(0)}
	p.Add("view", render.NewView(config, render.Inset("inset", func(_ *render.List, picture *image.RGBA) { shown = picture.Pix[0] })), stage.After("game"))
	loads := 0
	p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) {
		if r.Plan != nil {
			loads++
		}
	})
	shows := func(want uint8, err error) {
		t.Helper()
		if err = errors.Join(err, p.Step()); err != nil || shown != want {
			t.Fatalf("the view shows %d, want %d: %v", shown, want, err)
		}
	}
	var inMenu pipeline.Checkpoint
	shows(1, changes.Post(pipeline.Load("game/level", 0)))
	shows(1, p.Save(&inMenu))
	for loads == 0 {
		shows(1, nil)
	}
	shows(2, p.Enable("game/level"))
	shows(0, p.Enable("game/dark"))
	shows(2, p.Enable("game/level"))
	shows(1, p.Restore(&inMenu))
}
