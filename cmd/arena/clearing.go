package main

import (
	"errors"
	"slices"

	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

const (
	clearingFrames = 60 // for each pass, at most
	leastCleared   = 64 // in a frame
)

// sweeper puts the crates and the bots back between rounds. Moving thousands of
// bodies takes longer than a frame, so it does a share in each. A first pass
// moves them as ghosts, since others may still lie in their places, and a
// second makes them solid again.
type sweeper struct {
	things []entity.ID
	done   int // of twice len(things)
}

func (s *sweeper) begin(g *game) {
	s.things, s.done = append(s.things[:0], g.crates.Entities()...), 0
	for i, r := range g.racers.Values() {
		if r.bot {
			s.things = append(s.things, g.racers.Entities()[i])
		}
	}
}

func (s *sweeper) finished() bool { return s.done == 2*len(s.things) }

// step does one frame's share.
func (s *sweeper) step(g *game) (err error) {
	count := len(s.things)
	for end := min(s.done+max(leastCleared, 1+count/clearingFrames), 2*count); s.done < end; s.done++ {
		switch e := s.things[s.done%count]; {
		case !g.scene.Entities().Alive(e): // the console has removed it
		case s.done < count:
			err = errors.Join(err, g.exec(e, "Reset"), g.exec(e, "Solid", "off"))
		default:
			err = errors.Join(err, g.exec(e, "Solid", "on"))
		}
	}
	return err
}

// lineUp starts a round once the arena is cleared, and makes the bots faster if a player beat them.
func (g *game) lineUp(*entity.Call) error {
	beaten := slices.ContainsFunc(g.racers.Values(), func(r racer) bool { return r.place == 1 && !r.bot })
	g.round, g.finished = g.round+1, 0
	for i := range g.racers.Values() {
		r := &g.racers.Values()[i]
		r.At.Rot, r.has, r.place = geom.Angle(0), [beacons]bool{}, 0
		if beaten && r.bot {
			r.pace *= 1.08
		}
	}
	err := g.exec(g.door, "Lock")
	for _, beacon := range g.beacons {
		err = errors.Join(err, g.exec(beacon, "Reset"))
	}
	return errors.Join(err, g.holdPlayers())
}

// holdPlayers moves only their bodies to the start. Reset would also forget the keys that they hold.
func (g *game) holdPlayers() (err error) {
	bodies := g.scene.Physics()
	for _, p := range g.players {
		body := g.scene.BodyOf(p.entity)
		err = errors.Join(err, bodies.SetTransform(body, geom.At(g.racers.Get(p.entity).start, 0)), bodies.SetVelocity(body, geom.Vec{}))
	}
	return err
}
