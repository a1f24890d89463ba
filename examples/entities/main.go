// Entities has a bot cross a plate, which unlocks a door, beyond which a script sets off fireworks.
//
//	go run ./examples/entities --frames 300 --png entities.png
//	go run ./examples/entities --console --scripts examples/entities/scripts
//	go run ./examples/entities --live 8080 --inspector
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"image"
	"io/fs"
	"os"
	"time"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/live/inspector"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity/console"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/js"
	"github.com/framerail/framerail/stage/script/lua"
	"github.com/framerail/framerail/stage/script/starlark"
)

var (
	picture = flag.String("png", "", "save the last picture to `file`")
	folder  = flag.String("scripts", "", "read the scripts from `folder`, and reload them when they change")
	typed   = flag.Bool("console", false, "run commands from standard input")
	inspect = flag.Bool("inspector", false, "add the entity inspector to the --live page")

	//go:embed scripts
	builtIn embed.FS
)

func main() {
	var commands *console.Console
	bench.Program{
		Recorded: []string{"scripts"},
		Outputs:  []string{"png"},
		Prepare: func(s *bench.Settings) error {
			switch {
			case *inspect && s.Live == "":
				return bench.Usagef("--inspector needs --live")
			case flag.NArg() > 0:
				return bench.Usagef("%q is not a flag", flag.Arg(0))
			}
			return nil
		},
		Build: func(p *pipeline.Pipeline) error {
			commands = console.New(p)
			return build(p)
		},
		Live: func(page *live.Page) {
			if *inspect {
				inspector.Add(page, commands)
			}
		},
		Run: func(ctx context.Context, p *pipeline.Pipeline) error {
			if *typed {
				commands.Serve(os.Stdin, os.Stdout)
			}
			return p.Run(ctx)
		},
	}.Main()
}

func build(p *pipeline.Pipeline) error {
	files, err := fs.Sub(builtIn, "scripts")
	if err != nil {
		return err
	}
	if *folder != "" {
		files = os.DirFS(*folder)
	}
	bodies, err := physics.NewWorld(physics.Config{})
	if err != nil {
		return err
	}
	scene := component.NewScene(component.Config{Physics: bodies})
	_, err = script.NewHost(scene, script.Config{
		Files:     files,
		Languages: []script.Language{js.Language, lua.Language, starlark.Language},
	})
	if err != nil {
		return err
	}

	scene.AddTo(p, "world")

	if *picture != "" {
		camera := render.Camera{Center: geom.V(8, 4.5), Span: geom.V(16, 9)}
		view := render.ViewConfig{Lists: []string{"world"}, Width: 960, Height: 540, Background: render.Hex(0x10141f), Camera: camera}
		p.Add("view", render.NewView(view, render.PNG(*picture)), stage.After("draw"))
	}
	return populate(scene)
}

func populate(scene *component.Scene) error {
	white, err := render.NewSprite(&image.Gray{Pix: []byte{255}, Stride: 1, Rect: image.Rect(0, 0, 1, 1)}, render.Nearest)
	if err != nil {
		return err
	}
	block := func(width, height float32, rgb uint32) component.Sprite {
		return component.Sprite{Image: white, Size: geom.V(width, height), Tint: render.Hex(rgb)}
	}
	bots := component.Filter{Tags: []string{"bot"}}

	_, badPlate := scene.Spawn("plate",
		component.Place{Position: geom.V(7, 7)},
		component.Trigger{Zone: component.Proximity(0.2), Filter: bots, OnEnter: component.Fire(component.Self, "Press($other)")},
		component.Script{File: "plate.star"},
		block(1.4, 1.4, 0x667085))

	_, badDoor := scene.Spawn("door",
		component.Body{Kind: physics.Static, Position: geom.V(8, 7), Shapes: []physics.Shape{physics.Box(0.4, 3)}},
		component.Logic{
			States: []component.State{
				{Name: "locked"},
				{Name: "open", OnEnter: component.Fire(component.Self, "Solid(off)", "Hide"), OnExit: component.Fire(component.Self, "Solid(on)", "Show")},
			},
			Transitions: []component.Transition{
				{From: "locked", On: "Unlock(gold)", To: "open"},
				{From: "open", After: 2 * time.Second, To: "locked"},
			},
		},
		block(0.4, 3, 0xdd7a14))

	_, badGoal := scene.Spawn("goal",
		component.Place{Position: geom.V(14, 7)},
		component.Trigger{Zone: component.Volume(physics.Box(2, 2)), Filter: bots, OnEnter: component.Fire(component.Self, "Win($other)")},
		component.Emitter{Speed: 5, Drag: 2, Gravity: geom.V(0, 2), Size: 0.12, Blend: render.Add,
			Colors: []render.Color{render.Hex(0xffd166), render.Hex(0xff6b9d), render.Hex(0x6fd3ff)}},
		component.Script{File: "goal.js"},
		block(2, 2, 0x12805c))

	_, badBot := scene.Spawn("bot",
		component.Body{Position: geom.V(1, 7), Shapes: []physics.Shape{physics.Box(0.8, 0.8)}, FixedRotation: true},
		component.Movable{Speed: 4},
		component.Tags{"bot"},
		component.Script{File: "bot.lua"},
		block(0.8, 0.8, 0x6f95ff))

	return errors.Join(badPlate, badDoor, badGoal, badBot)
}
