package main

import (
	"image"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

const (
	mapWidth, mapHeight = 224, 126
	mapEvery            = 6 // frames
)

// mapBox is where the minimap goes, from the top right of the picture.
var mapBox = geom.Rect{Min: geom.V(-margin-mapWidth, margin), Max: geom.V(-margin, margin+mapHeight)}

// newMinimap returns a second view, of the list that chart records. Its pictures go into the list "minimap".
func newMinimap() stage.Stage {
	config := render.ViewConfig{Name: "minimap", Lists: []string{"chart"}, Width: mapWidth, Height: mapHeight, Background: ink}
	return render.NewView(config, render.Inset("minimap", func(l *render.List, picture *image.RGBA) {
		l.SetLayer(hudLayer)
		l.SetScreen(geom.V(1, 0))
		l.Image(picture, geom.At(mapBox.Center(), 0), mapBox.Size(), render.White)
		l.Rect(mapBox, render.Stroke(steel, 2))
	}))
}

// chart is the stage that records the whole arena in plain shapes.
func chart(s *stage.Setup) stage.Func {
	matches, list := stage.Latest[Match](s), render.Record(s, "chart")
	var (
		charted course
		fixed   render.List
		door    geom.Rect
	)
	return func(*stage.Frame) error {
		m := matches.Get()
		if m == nil {
			return nil
		}
		if m.Course != charted {
			charted, door = m.Course, m.Course.box("D")
			chartCourse(&fixed, charted)
		}
		l := list.Begin()
		l.Append(&fixed)
		l.Rect(door, render.Fill(render.Fade(danger, 1-m.DoorOpen)))
		for _, crate := range m.Crates {
			l.Box(crate, square(0.45), render.Fill(render.Hex(0x8a5f30)))
		}
		l.SetLayer(bodyLayer)
		for _, bot := range m.Bots {
			l.Circle(bot.At.Pos, 0.55, render.Fill(teamColors[bot.Team]))
		}
		return nil
	}
}

// chartCourse records what never moves.
func chartCourse(l *render.List, c course) {
	l.Reset()
	l.Aim("minimap", render.Camera{Center: c.size().Scale(0.5), Span: c.size()})
	for _, wall := range c.walls() {
		l.Rect(wall, render.Fill(render.Hex(0x34437f)))
	}
	l.SetLayer(glowLayer)
	colors := [...]render.Color{teamColors[0], teamColors[1], teamColors[2], gold}
	for i, target := range c.targets() {
		l.Circle(target, c.reach(), render.Stroke(colors[i], 0.2*float32(c)))
	}
}

// markPlayers puts the players on top of the minimap, in every frame and so without its lag.
func markPlayers(l *render.List, m *Match) {
	l.SetScreen(geom.V(1, 0))
	for _, p := range m.Players {
		at := mapBox.Min.Add(p.At.Pos.Scale(mapWidth / m.Course.size().X))
		l.Circle(at, 5, render.Fill(ink))
		l.Circle(at, 3.5, render.Fill(playerColors[p.Team]))
	}
}
