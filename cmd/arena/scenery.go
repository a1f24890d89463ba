package main

import (
	"image"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

// drawScenery records all that never moves.
func drawScenery(l *render.List, c course) {
	l.Reset()
	l.SetLayer(floorLayer)
	l.Rect(c.box("s"), render.Fill(render.Hex(0x131d3a)))
	l.Rect(c.box("_"), render.Fill(render.Hex(0x1d1a33)))
	const spacing = 3 // metres between the floor's lines
	size, line := c.size(), render.Fade(steel, 0.13)
	for x := float32(0); x < size.X; x += spacing {
		l.Line(geom.V(x, 0), geom.V(x, size.Y), 0.06, line)
	}
	for y := float32(0); y < size.Y; y += spacing {
		l.Line(geom.V(0, y), geom.V(size.X, y), 0.06, line)
	}
	start := c.box("s")
	for i := range int(2 * start.Size().Y) {
		at := geom.V(start.Max.X+float32(0.5*float32(i%2)), start.Min.Y+float32(0.5*float32(i)))
		l.Rect(geom.Rect{Min: at, Max: at.Add(square(0.5))}, render.Fill(render.Fade(ice, 0.35)))
	}

	for _, wall := range c.walls() {
		l.SetLayer(floorLayer)
		l.Rect(geom.Rect{Min: wall.Min.Add(sunlight.Scale(3)), Max: wall.Max.Add(sunlight.Scale(3))}, render.Fill(render.Hex(0x080b1a)))
		l.SetLayer(wallLayer)
		l.Rect(geom.Rect{Min: wall.Min, Max: wall.Max.Add(square(0.05))}, render.Fill(slate)) // with an overlap, to hide seams
	}
	for _, tile := range c.tiles("#") {
		box := inMetres(tile)
		l.Box(geom.At(box.Center(), 0), square((float32(c)-0.9)/2), render.Fill(render.Hex(0x1c2449)))
	}
	for _, tile := range c.tiles("#") {
		drawEdges(l, c, tile)
	}
}

// drawEdges puts a neon strip along each side of a wall tile that faces the floor.
func drawEdges(l *render.List, c course, tile image.Rectangle) {
	for _, side := range []image.Point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}} {
		next := tile.Min.Div(int(c)).Add(side)
		if !next.In(course(1).cellBounds()) || layout[next.Y][next.X] == '#' {
			continue
		}
		out := geom.V(float32(side.X), float32(side.Y)).Scale(float32(c) / 2)
		middle := inMetres(tile).Center().Add(out)
		from, to := middle.Add(out.Perp()), middle.Sub(out.Perp())
		l.Line(from, to, 0.5, render.Fade(steel, 0.16))
		l.Capsule(from, to, 0.06, render.Fill(steel))
	}
}
