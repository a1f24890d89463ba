// Platformer is one screen of a side-view game: stairs, a hill, a crate, a ferry and one-way ledges.
// Arrows or A and D walk, Space jumps, and Down drops through a ledge. Until the first key, it plays itself.
//
//	go run ./examples/platformer
//	go run ./examples/platformer --frames 600 --png platformer.png
package main

import (
	"context"
	"flag"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/render/window"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

var picture = flag.String("png", "", "open no window, and save the last picture to `file`, or each one if the name has %d")

func main() {
	var (
		screen   *window.Window
		headless bool
	)
	bench.Program{
		Outputs: []string{"png"},
		Prepare: func(s *bench.Settings) error {
			if headless = *picture != "" || s.Check; headless && s.Config.Frames > 0 && !s.Measuring() {
				s.Config.Pace = pipeline.Free
			}
			return nil
		},
		Build: func(p *pipeline.Pipeline) error {
			view := render.ViewConfig{
				Lists: []string{"level", "sprites"}, Width: 1280, Height: 720, Background: render.Hex(0x182038),
				Camera: render.Camera{Center: geom.V(12, 5.75), Span: geom.V(24, 13.5), YUp: true},
			}
			_, err := build(p)
			if !headless {
				screen = window.New(p, window.Config{Title: "Platformer", View: view}, stage.After("level", "draw"))
				return err
			}
			input.NewInbox(p) // for a journal that was recorded in a window
			if *picture != "" {
				p.Add("view", render.NewView(view, render.PNG(*picture)), stage.After("level", "draw"))
			}
			return err
		},
		Run: func(ctx context.Context, p *pipeline.Pipeline) error {
			if headless {
				return p.Run(ctx)
			}
			return screen.Run(ctx)
		},
	}.Main()
}

func build(p *pipeline.Pipeline) (*component.Scene, error) {
	bodies, err := physics.NewWorld(physics.Config{Gravity: geom.V(0, -30)})
	if err != nil {
		return nil, err
	}
	scene := component.NewScene(component.Config{Physics: bodies, YUp: true})
	p.Add("demo", demo())
	p.Add("ferry", sail(scene), scene.Mutates(), stage.Stateless())
	scene.AddTo(p, "sprites")
	p.Add("level", drawLevel(bodies), scene.Uses(), stage.Presentation())
	return scene, populate(scene)
}

// sail turns the ferry round at each bank. Setting its velocity before the scene's turn lets its rider keep up.
func sail(scene *component.Scene) stage.Func {
	return func(*stage.Frame) error {
		ferry, err := scene.Entities().Find("ferry")
		switch x := scene.Position(ferry).X; {
		case err != nil:
			return err
		case x < 15:
			return scene.Physics().SetVelocity(scene.BodyOf(ferry), geom.V(2, 0))
		case x > 18:
			return scene.Physics().SetVelocity(scene.BodyOf(ferry), geom.V(-2, 0))
		}
		return nil
	}
}

// moves are what the demo does, and after how many seconds.
var moves = []struct {
	at     float64
	action string
}{
	{0.3, "WalkRight(13.6)"}, {4.6, "WalkRight(2.4)"}, {6, "Jump"}, {6, "WalkRight(2.6)"}, {7, "Jump"}, {8, "Drop"}, {8.7, "Jump"},
	{9.5, "WalkLeft(5.5)"}, {9.7, "Jump"}, {10.7, "WalkLeft(6.3)"}, {10.9, "Jump"},
}

func demo() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		keys, requests := stage.Read[input.Event](s), stage.Write[entity.Request](s)
		var next int
		s.State("next", &next)
		return func(f *stage.Frame) error {
			for _, e := range keys.Events() {
				if e.Kind == input.Press {
					next = len(moves)
				}
			}
			if next < len(moves) && f.Time.Seconds() >= moves[next].at {
				requests.Emit(entity.Request{Name: "hero", Action: entity.MustParse(moves[next].action)})
				next++
			}
			return nil
		}
	})
}
