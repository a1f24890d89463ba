package main

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

const (
	blastRadius   = 6
	blastSpeed    = 26
	rechargeTime  = 1500 * time.Millisecond
	autopilotPace = 9
	hostSeat      = 0
)

// player is the part of a racer that belongs to a person, here or in another process.
type player struct {
	seat    netplay.Player
	name    string
	held    Controls
	entity  entity.ID
	blasted time.Duration
}

// seatPlayers is the stage that gives each player a racer, and drives that as they say.
func (g *game) seatPlayers(s *stage.Setup) stage.Func {
	s.Apply(g.scene.Mutates(), stage.Stateless())
	presence, inputs := stage.Read[netplay.Presence](s), stage.Read[netplay.Input[Controls]](s)
	return func(*stage.Frame) (err error) {
		for _, e := range presence.Events() {
			switch p := g.player(e.Player); {
			case e.Change == netplay.Joined && p == nil:
				err = errors.Join(err, g.join(e.Player, e.Name))
			case p != nil && (e.Change == netplay.Joined || e.Change == netplay.Returned):
				p.name = e.Name
			case e.Change == netplay.Left && p != nil:
				g.scene.Entities().Remove(p.entity)
			}
		}
		for _, in := range inputs.Events() {
			if p := g.player(in.Player); p != nil && p.held != in.Value {
				err = errors.Join(err, g.control(p, in.Value))
			}
		}
		return err
	}
}

// control turns a change in what a player holds into actions of their racer.
func (g *game) control(p *player, held Controls) (err error) {
	changed := p.held ^ held
	p.held, g.racers.Get(p.entity).pace = held, 0 // the autopilot lets go
	for i, b := range bindings {
		switch down := held>>i&1 != 0; {
		case changed>>i&1 == 0, b.action == "Blast" && !down:
		case b.action == "Blast":
			err = errors.Join(err, g.blast(p))
		case down:
			err = errors.Join(err, g.exec(p.entity, b.action, "start"))
		default:
			err = errors.Join(err, g.exec(p.entity, b.action, "stop"))
		}
	}
	return err
}

func (g *game) player(seat netplay.Player) *player {
	if i := slices.IndexFunc(g.players, func(p player) bool { return p.seat == seat }); i >= 0 {
		return &g.players[i]
	}
	return nil
}

// join gives a person a racer, which is on autopilot until their first key.
// The host's is the entity "player", and the others are "player2" and so on.
func (g *game) join(seat netplay.Player, name string) error {
	if g.player(seat) != nil {
		return nil
	}
	entityName := "player"
	if seat != hostSeat {
		entityName += strconv.Itoa(int(seat) + 1)
	}
	r := racer{Craft: Craft{Team: uint8(seat)}, start: g.grid[seat], pace: autopilotPace}
	e, err := g.spawnRacer(entityName, r, physics.Circle(0.48).WithDensity(5), component.Movable{Speed: playerSpeed, Acceleration: 55})
	if err != nil {
		return err
	}
	g.players = append(g.players, player{seat: seat, name: name, entity: e, blasted: -rechargeTime})
	return g.on(e, "Blast")
}

func (g *game) blastAction(c *entity.Call) error {
	return g.blast(&g.players[slices.IndexFunc(g.players, func(p player) bool { return p.entity == c.Entity })])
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
