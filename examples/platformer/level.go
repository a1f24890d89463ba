package main

import (
	"errors"
	"image"
	"image/color"
	"strings"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/geom"
)

func populate(scene *component.Scene) error {
	var errs []error
	spawn := func(name string, parts ...component.Component) {
		_, err := scene.Spawn(name, parts...)
		errs = append(errs, err)
	}
	paint := func(rows string) *render.Sprite {
		sprite, err := render.NewSprite(pixels(rows), render.Nearest)
		errs = append(errs, err)
		return sprite
	}
	block := func(left, right, top float32) physics.Shape {
		return physics.Box(right-left, top+2).At(geom.V((left+right)/2, top/2-1), 0)
	}
	ledge := func(left, right, y float32) physics.Shape { return physics.Chain(geom.V(left, y), geom.V(right, y)) }

	spawn("ground", component.Body{Kind: physics.Static, Shapes: []physics.Shape{
		block(-1, 0, 14), block(0, 2.5, 0.4), block(2.5, 3.2, 0.7), block(3.2, 13.5, 1), block(19.5, 24, 1), block(24, 25, 14),
		physics.Polygon(geom.V(4, 1), geom.V(6, 2.4), geom.V(7, 2.4), geom.V(9, 1)),
		ledge(19.5, 23, 3.3), ledge(19.5, 23, 5.6), ledge(14, 17, 6.6), ledge(7.5, 11, 7.4),
	}})
	spawn("crate", component.Body{Position: geom.V(11, 1.5), Shapes: []physics.Shape{physics.Box(1, 1).WithDensity(0.5)}})
	spawn("ferry", component.Body{Kind: physics.Kinematic, Position: geom.V(17.6, 0.85), Velocity: geom.V(2, 0), Shapes: []physics.Shape{physics.Box(2.8, 0.3)}})

	spawn("hero",
		component.Body{Position: geom.V(1, 1.1), FixedRotation: true, Shapes: []physics.Shape{physics.Capsule(geom.V(0, -0.25), geom.V(0, 0.25), 0.35)}},
		component.Movable{SideView: true, Speed: 6, JumpSpeed: 12.5},
		component.InputMapper{Bindings: component.SideKeys()},
		component.Sprite{Image: paint(heroRows), Size: geom.V(0.9, 1.2), Face: true},
		component.Tags{"hero"})

	hero, coin := component.Filter{Tags: []string{"hero"}}, paint(coinRows)
	for _, at := range []geom.Vec{{X: 6.5, Y: 3.2}, {X: 21.2, Y: 6.4}, {X: 15.5, Y: 7.4}, {X: 9.2, Y: 8.2}} {
		spawn("", component.Place{Position: at}, component.Sprite{Image: coin, Size: geom.V(0.6, 0.6)},
			component.Trigger{Zone: component.Volume(physics.Circle(0.3)), Filter: hero, OnEnter: component.Fire(component.Self, "Remove")})
	}
	pit := geom.Rect{Min: geom.V(0, -4), Max: geom.V(24, -3)}
	spawn("pit", component.Trigger{Zone: component.Area(pit), OnEnter: component.Fire(component.Other, "Reset")})
	return errors.Join(errs...)
}

// drawLevel draws the bodies' own shapes, but for the hero's.
func drawLevel(bodies *physics.World) stage.Stage {
	colors := map[physics.Kind]render.Color{physics.Static: render.Hex(0x3f7f5f), physics.Kinematic: render.Hex(0x6f95ff), physics.Dynamic: render.Hex(0xb9803c)}
	return stage.New(func(s *stage.Setup) stage.Func {
		list := render.Record(s, "level")
		return func(*stage.Frame) error {
			l := list.Begin()
			bodies.Outlines(geom.Rect{Min: geom.V(0, -2), Max: geom.V(24, 14)}, func(o physics.Outline) {
				if len(o.Points) > 2 {
					l.Polygon(o.Points, render.Fill(colors[o.Kind]))
					l.Polygon(o.Points, render.Stroke(colors[o.Kind], 0.02)) // which closes the seams
				} else if below := geom.V(0, -0.08); o.Kind == physics.Static {
					l.Capsule(o.Points[0].Add(below), o.Points[1].Add(below), 0.08, render.Fill(render.Hex(0xd8c9a3)))
				}
			})
			return nil
		}
	})
}

const (
	heroRows = `
		..rrrr...  .rrrrrrr.  ..ssks...  ..sssss..  ..ssss...  .bbbbb...
		.bbbbbs..  .sbbbb...  ..bbbb...  ..b..b...  ..b..b...  ..rr.rr..`
	coinRows = `..yy..  .yyyy.  yysyyy  yysyyy  .yyyy.  ..yy..`
)

func pixels(rows string) image.Image {
	palette := map[rune]color.Color{
		'.': color.Transparent, 'r': render.Hex(0xe5484d), 's': render.Hex(0xffe0bd), 'k': color.Black, 'b': render.Hex(0x8fd3ff), 'y': render.Hex(0xffc93c),
	}
	lines := strings.Fields(rows)
	img := image.NewRGBA(image.Rect(0, 0, len(lines[0]), len(lines)))
	for y, line := range lines {
		for x, letter := range line {
			img.Set(x, y, palette[letter])
		}
	}
	return img
}
