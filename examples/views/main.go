// Command views draws one world in two views, with no display: a PNG in step
// with the frame, and an async close-up that is interpolated to its own rate.
package main

import (
	"context"
	"flag"
	"fmt"
	"image"
	"log"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

func main() {
	pngPath := flag.String("png", "orbits.png", "where to save the last picture of the whole system")
	gifPath := flag.String("gif", "moon.gif", "where to save the close-up")
	flag.Parse()

	p := pipeline.New(pipeline.Config{Rate: 10, Frames: 30, Pace: pipeline.Free})
	p.Add("orbits", stage.New(orbits), stage.Presentation())
	p.Add("caption", stage.New(caption), stage.Presentation())
	p.Add("whole", render.NewView(render.ViewConfig{
		Lists: []string{"world", "caption", "inset"}, Width: 960, Height: 540,
		Background: render.Hex(0x0d1320), Camera: render.Camera{Span: geom.V(22, 22)},
	}, render.PNG(*pngPath)), stage.After("orbits", "caption"))
	p.Add("close-up", render.NewView(render.ViewConfig{
		Name: "close-up", Lists: []string{"world"}, Width: 240, Height: 240,
		Background: render.Hex(0x0d1320), Rate: 50,
	}, render.GIF(*gifPath), render.Inset("inset", corner)), stage.Async(stage.Conserve), stage.LandAfter(2))

	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println("saved", *pngPath, "and", *gifPath)
}

// corner shows the close-up at the bottom right of the other view.
func corner(l *render.List, closeUp *image.RGBA) {
	at := geom.At(geom.V(-100, -100), 0)
	l.SetScreen(geom.V(1, 1))
	l.Image(closeUp, at, geom.V(160, 160), render.White)
	l.Box(at, geom.V(81, 81), render.Stroke(render.White, 2)) // a box takes half its size
}

func orbits(s *stage.Setup) stage.Func {
	world := render.Record(s, "world")
	colors := []render.Color{render.Hex(0xf72585), render.Hex(0x4cc9f0), render.Hex(0x80ed99)}
	return func(f *stage.Frame) error {
		l, t := world.Begin(), float32(f.Time.Seconds())
		l.Circle(geom.Vec{}, 1.5, render.Fill(render.Hex(0xffb703)))
		for i, color := range colors {
			distance := float32(4 + 3*i)
			planet := geom.Angle(5 * t / distance).Apply(geom.V(distance, 0))
			l.SetID(uint32(i + 1))
			l.Circle(geom.Vec{}, distance, render.Stroke(render.Fade(color, 0.3), 0.05))
			l.Circle(planet, 0.5, render.Fill(color))
			l.Circle(geom.At(planet, 3*t).Apply(geom.V(1, 0)), 0.15, render.Fill(render.White))
			if i == 1 {
				l.Aim("close-up", render.Camera{Center: planet, Span: geom.V(5, 5)})
			}
		}
		return nil
	}
}

func caption(s *stage.Setup) stage.Func {
	list := render.Record(s, "caption")
	var text []byte
	return func(f *stage.Frame) error {
		l := list.Begin()
		l.SetScreen(geom.V(0, 0))
		text = fmt.Appendf(text[:0], "frame %d", f.Number)
		l.TextBytes(geom.V(16, 12), text, render.TextStyle{Size: 20}, render.White)
		return nil
	}
}
