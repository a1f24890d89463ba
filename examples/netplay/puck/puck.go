// Package puck is the game of the netplay example. Even seats play against odd ones.
package puck

import (
	"fmt"

	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// Stick is what a player holds.
type Stick struct{ X, Y int8 }

// Valid has the host refuse a stick that is pushed further than a real one can be.
func (s Stick) Valid() bool { return min(s.X, s.Y) >= -1 && max(s.X, s.Y) <= 1 }

// Goal is the event for a point.
type Goal struct{ Side int }

const (
	reach, puckSize, goalSize = 1.0, 0.6, 3
	halfWidth, halfHeight     = 15, 8
)

type disc struct{ At, Velocity geom.Vec }

// Game is the stage that plays.
type Game struct {
	Rink
	inputs *stage.Reader[netplay.Input[Stick]]
	goals  *stage.Writer[Goal]
}

// Rink is the game's state.
type Rink struct {
	Puck    disc
	Players [8]disc
	Playing [8]bool
	Score   [2]int
}

// Init implements stage.Stage.
func (g *Game) Init(s *stage.Setup) error {
	s.Apply(stage.Mutates(g))
	s.State("rink", &g.Rink)
	g.inputs, g.goals = stage.Read[netplay.Input[Stick]](s), stage.Write[Goal](s)
	for i := range g.Players {
		g.Players[i].At = geom.V(float32(i%2*16-8), float32(i/2*2))
	}
	return nil
}

// Tick implements stage.Stage.
func (g *Game) Tick(f *stage.Frame) error {
	dt := float32(f.Delta.Seconds())
	clear(g.Playing[:])
	for _, in := range g.inputs.Events() {
		p := &g.Players[in.Player]
		p.Velocity = p.Velocity.Scale(0.85).Add(geom.V(float32(in.Value.X), float32(in.Value.Y)).Unit().Scale(2))
		p.move(dt, reach)
		if away := g.Puck.At.Sub(p.At); away.Len() < reach+puckSize {
			g.Puck.Velocity = away.Unit().Scale(p.Velocity.Len() + 6)
		}
		g.Playing[in.Player] = true
	}
	g.Puck.Velocity = g.Puck.Velocity.Scale(0.99)
	if g.Puck.move(dt, puckSize); max(g.Puck.At.X, -g.Puck.At.X) >= halfWidth-puckSize && max(g.Puck.At.Y, -g.Puck.At.Y) < goalSize {
		side := 0
		if g.Puck.At.X < 0 {
			side = 1
		}
		g.Score[side]++
		g.goals.Emit(Goal{side})
		g.Puck = disc{}
	}
	return nil
}

func (d *disc) move(dt, radius float32) {
	to := d.At.Add(d.Velocity.Scale(dt))
	d.At = geom.V(min(max(to.X, radius-halfWidth), halfWidth-radius), min(max(to.Y, radius-halfHeight), halfHeight-radius))
	if d.At.X != to.X {
		d.Velocity.X = -d.Velocity.X
	}
	if d.At.Y != to.Y {
		d.Velocity.Y = -d.Velocity.Y
	}
}

// Draw gives each thing an ID, by which a view eases it to where a rollback has put it.
func (r *Rink) Draw(l *render.List) {
	colors := [2]render.Color{render.Hex(0xf72585), render.Hex(0x4cc9f0)}
	l.Aim("", render.Camera{Span: geom.V(32, 18)})
	l.Rect(geom.Rect{Min: geom.V(-halfWidth, -halfHeight), Max: geom.V(halfWidth, halfHeight)}, render.Stroke(render.Hex(0x3b4a6b), 0.2))
	for side, x := range [2]float32{-halfWidth, halfWidth} {
		l.Capsule(geom.V(x, -goalSize), geom.V(x, goalSize), 0.25, render.Fill(colors[side]))
		l.Text(geom.V(x/4, -7.5), fmt.Sprint(r.Score[side]), render.TextStyle{Size: 2.5, Align: render.Center}, colors[side])
	}
	for i, p := range r.Players {
		if l.SetID(uint32(i + 2)); r.Playing[i] {
			l.Circle(p.At, reach, render.Fill(colors[i%2]))
		}
	}
	l.SetID(1)
	l.Circle(r.Puck.At, puckSize, render.Fill(render.White))
}
