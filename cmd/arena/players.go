package main

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

const (
	blastRadius   = 6
	blastSpeed    = 26
	rechargeTime  = 1500 * time.Millisecond
	autopilotPace = 9
)

// player is the part of a racer that belongs to a person, here or in another process.
type player struct {
	who     entity.Origin
	entity  entity.ID
	blasted time.Duration
}

// controls turns the keys of each process into actions on the server's entity of the same name.
var controls = component.InputMapper{Where: entity.Server, Bindings: []component.Binding{
	component.Hold("WalkForward", input.KeyW, input.KeyUp, input.PadUp),
	component.Hold("WalkBackward", input.KeyS, input.KeyDown, input.PadDown),
	component.Hold("WalkLeft", input.KeyA, input.KeyLeft, input.PadLeft),
	component.Hold("WalkRight", input.KeyD, input.KeyRight, input.PadRight),
	component.Tap("Blast", input.KeySpace, input.PadA),
}}

func (g *game) connectControls() error {
	e, err := g.scene.Entities().Find("controls")
	err = errors.Join(err, g.scene.Entities().Grant(e, entity.Anyone))
	for _, action := range []string{"WalkForward", "WalkBackward", "WalkLeft", "WalkRight", "Blast"} {
		_, failure := g.scene.Entities().Connect(e, entity.Handler{Action: action, Name: "controls"})
		err = errors.Join(err, failure)
	}
	return err
}

// control passes one of those actions on to the racer of whoever sent it.
func (g *game) control(c *entity.Call) error {
	p := g.player(c.From)
	if p == nil {
		return c.Refuse()
	}
	g.racers.Get(p.entity).pace = 0 // the autopilot lets go
	_, err := c.Exec(p.entity, c.Action)
	return err
}

func (g *game) player(who entity.Origin) *player {
	if i := slices.IndexFunc(g.players, func(p player) bool { return p.who == who }); i >= 0 {
		return &g.players[i]
	}
	return nil
}

// join gives a person a racer, which is on autopilot until their first key. With no seat left, they watch.
func (g *game) join(who entity.Origin) error {
	if g.player(who) != nil {
		return nil
	}
	seat := slices.IndexFunc(g.grid, func(spot geom.Vec) bool {
		return !slices.ContainsFunc(g.players, func(p player) bool { return g.racers.Get(p.entity).start == spot })
	})
	if seat < 0 {
		return nil
	}
	r := racer{Craft: Craft{Team: uint8(seat)}, start: g.grid[seat], pace: autopilotPace}
	e, err := g.spawnRacer(cmp.Or(string(who), "player"), r, physics.Circle(0.48).WithDensity(5), component.Movable{Speed: playerSpeed, Acceleration: 55})
	if err != nil {
		return err
	}
	g.players = append(g.players, player{who: who, entity: e, blasted: -rechargeTime})
	return g.on(e, "Blast")
}

func (g *game) blastAction(c *entity.Call) error {
	return g.blast(&g.players[slices.IndexFunc(g.players, func(p player) bool { return p.entity == c.Entity })])
}

func (g *game) leave(who entity.Origin) {
	if p := g.player(who); p != nil {
		g.scene.Entities().Remove(p.entity)
	}
}

// blast throws back all that is near a player, if it has recharged.
func (g *game) blast(p *player) error {
	if g.scene.Time()-p.blasted < rechargeTime || !g.underWay() {
		return nil
	}
	p.blasted = g.scene.Time()
	bodies, at := g.scene.Physics(), g.scene.Position(p.entity)
	g.cue(boom, at)
	near, err := bodies.Overlapping(nil, physics.Circle(blastRadius), geom.At(at, 0), physics.Query{Skip: g.scene.BodyOf(p.entity)})
	for _, part := range near {
		if state, _ := bodies.State(part.Body); state.Kind == physics.Dynamic {
			away := state.Transform.Pos.Sub(at)
			speed := blastSpeed * (1 - away.Len()/(1.5*blastRadius))
			err = errors.Join(err, bodies.SetVelocity(part.Body, away.Unit().Scale(speed)))
		}
	}
	return err
}
