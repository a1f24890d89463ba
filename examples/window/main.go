// Command window flies a ship with the keyboard. Arrows, WASD or a stick steer, Space drops a ring,
// Tab opens a menu in which the ship's keys are off, F11 fills the screen, and Escape quits.
package main

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"log"
	"math"
	"os"
	"os/signal"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/render/window"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

func main() {
	config := window.Config{Title: "Framerail", View: render.ViewConfig{
		Lists: []string{"world"}, Width: 960, Height: 540, Background: render.Hex(0x0d1320),
	}}
	rate := flag.Float64("rate", 60, "frames a second")
	flag.BoolVar(&config.GPU, "gpu", false, "draw on the graphics card")
	flag.BoolVar(&config.Interpolate, "interpolate", false, "smooth a low --rate")
	flag.BoolVar(&config.LateStart, "late-start", false, "start frames just after the keys are read")
	bindings := flag.String("keys", "", "read bindings from this file; if there is none, write the usual ones to it")
	flag.Parse()
	if err := run(*rate, *bindings, config); err != nil {
		log.Fatal(err)
	}
}

func run(rate float64, bindings string, config window.Config) error {
	keys, err := input.NewMapper(
		input.Context{Name: "flying", Bindings: []input.Binding{
			input.Bind("left", input.KeyLeft, input.KeyA, input.LeftStickLeft),
			input.Bind("right", input.KeyRight, input.KeyD, input.LeftStickRight),
			input.Bind("thrust", input.KeyUp, input.KeyW, input.PadRightTrigger),
			input.Bind("ring", input.KeySpace, input.MouseLeft),
		}},
		input.Context{Name: "always", Bindings: []input.Binding{
			input.Bind("menu", input.KeyTab, input.PadStart),
			input.Bind("fullscreen", input.KeyF11),
			input.Bind("quit", input.KeyEscape),
		}},
	)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	p := pipeline.New(pipeline.Config{Rate: rate})
	if bindings != "" {
		if err := loadBindings(p, keys, bindings); err != nil {
			return err
		}
	}
	p.Add("keys", keys)
	p.Add("game", &game{flight: flight{heading: -math.Pi / 2}})
	w := window.New(p, config, stage.After("game"))
	return w.Run(ctx)
}

// loadBindings writes the defaults if there is no file yet, for the player to edit.
func loadBindings(p *pipeline.Pipeline, keys *input.Mapper, path string) error {
	if err := keys.Load(p, path); err != nil {
		return err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return input.SaveBindings(path, keys.Bindings())
	}
	return nil
}

type game struct {
	actions  *stage.Reader[input.Action]
	pushed   *stage.View[input.Actions]
	screen   *stage.Writer[window.SetFullscreen]
	switches *stage.Writer[input.Switch]
	drawing  *render.Recorder

	flight
}

// flight is what the game keeps from frame to frame.
type flight struct {
	menu, fullscreen bool
	pos, velocity    geom.Vec
	heading          float32
	rings            []ring
}

type ring struct {
	id     uint32
	center geom.Vec
	age    float32
}

func (g *game) Init(s *stage.Setup) error {
	g.actions, g.switches, g.drawing = stage.Read[input.Action](s), stage.Write[input.Switch](s), render.Record(s, "world")
	s.State("flight", &g.flight)
	g.pushed, g.screen = stage.Latest[input.Actions](s), stage.Write[window.SetFullscreen](s)
	return nil
}

func (g *game) Tick(f *stage.Frame) error {
	for _, a := range g.actions.Events() {
		switch {
		case !a.Start:
		case a.Name == "ring":
			g.rings = append(g.rings, ring{id: uint32(f.Number) + 2, center: g.pos})
		case a.Name == "menu":
			g.menu = !g.menu
			g.switches.Emit(input.Switch{Context: "flying", On: !g.menu})
		case a.Name == "fullscreen":
			g.fullscreen = !g.fullscreen
			g.screen.Emit(window.SetFullscreen{On: g.fullscreen})
		case a.Name == "quit":
			f.Stop()
		}
	}
	g.move(float32(f.Delta.Seconds()))
	g.draw(g.drawing.Begin())
	return nil
}

func (g *game) move(dt float32) {
	pushed := g.pushed.Get()
	g.heading += float32(4 * dt * pushed.Axis(0, "left", "right"))
	g.velocity = g.velocity.Add(geom.Angle(g.heading).Apply(geom.V(30*dt*pushed.Value(0, "thrust"), 0)))
	g.velocity = g.velocity.Scale(1 / (1 + float32(1.5*dt)))
	g.pos = g.pos.Add(g.velocity.Scale(dt))
	for i := range g.rings {
		g.rings[i].age += dt
	}
	for len(g.rings) > 0 && g.rings[0].age > 2 {
		g.rings = g.rings[1:]
	}
}

func (g *game) draw(l *render.List) {
	l.Aim("", render.Camera{Center: g.pos, Span: geom.V(32, 18)})
	corner := geom.V(float32(int(g.pos.X/2)*2-30), float32(int(g.pos.Y/2)*2-30))
	for i := range 30 * 30 {
		l.Circle(corner.Add(geom.V(float32(i%30*2), float32(i/30*2))), 0.06, render.Fill(render.Hex(0x3b4a6b)))
	}

	l.SetBlend(render.Add)
	for _, r := range g.rings {
		l.SetID(r.id)
		l.Circle(r.center, 1+float32(5*r.age), render.Stroke(render.Fade(render.Hex(0x4cc9f0), 1-r.age/2), 0.3))
	}
	l.SetBlend(render.Alpha)

	l.SetID(1)
	ship := geom.At(g.pos, g.heading)
	hull := []geom.Vec{ship.Apply(geom.V(1.2, 0)), ship.Apply(geom.V(-0.8, 0.8)), ship.Apply(geom.V(-0.4, 0)), ship.Apply(geom.V(-0.8, -0.8))}
	l.Polygon(hull, render.Fill(render.Hex(0xf72585)))
	l.Polygon(hull, render.Stroke(render.White, 0.08))
	if g.pushed.Get().Held(0, "thrust") {
		l.Capsule(ship.Apply(geom.V(-0.8, 0)), ship.Apply(geom.V(-1.6, 0)), 0.18, render.Fill(render.Hex(0xffb703)))
	}
	l.SetID(0)

	l.SetScreen(geom.V(0, 1))
	l.Text(geom.V(12, -30), "Arrows steer · Space drops a ring · Tab opens the menu · Escape quits", render.TextStyle{}, render.Hex(0x9fb0d0))
	if g.menu {
		l.SetScreen(geom.V(0.5, 0.5))
		l.Box(geom.Transform{}, geom.V(170, 50), render.Fill(render.RGBA(40, 55, 90, 230))) // half its size
		l.Text(geom.V(0, -26), "The ship's keys are off.\nTab goes back.", render.TextStyle{Size: 22, Align: render.Center}, render.White)
	}
}
