package main

import (
	"math"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// tours are the orders in which the teams take the beacons, chosen so that their flocks cross.
var tours = [beacons][beacons]int{{0, 1, 2}, {0, 2, 1}, {2, 0, 1}}

var flocking = steer.Weights{Separate: 0.9, Align: 0.3, Cohere: 0.1}

// steerBots is the stage that steers every racer that no person drives.
func (g *game) steerBots(s *stage.Setup) stage.Func {
	s.Apply(g.scene.Mutates(), stage.Stateless())
	var agents []steer.Agent
	var started bool
	neighbors := steer.NewIndex(2, 1.3)
	steerChunk := func(c stage.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			var want geom.Vec
			if r := &g.racers.Values()[i]; started && r.pace > 0 {
				want = fly(&agents[i], neighbors.Neighbors(i), g.way(r))
			}
			g.scene.Steer(g.racers.Entities()[i], want)
		}
	}
	return func(f *stage.Frame) error {
		g.survey() // a loaded game may have another course
		agents = agents[:0]
		for _, r := range g.racers.Values() {
			agents = append(agents, steer.Agent{Pos: r.At.Pos, Vel: r.Velocity, MaxSpeed: r.pace})
		}
		started = g.underWay()
		neighbors.Update(f, agents)
		f.For(len(agents), 256, steerChunk)
		return g.blastForAutopilots()
	}
}

// fly flocks with neighbours that go the same way, and keeps to the right of those that do not.
func fly(a *steer.Agent, near *steer.Neighbors, way geom.Vec) geom.Vec {
	swerve := a.Flock(near, flocking)
	if near.Vel.Dot(way) < 0 {
		swerve = a.Separate(near).Add(way.Perp().Scale(a.MaxSpeed)).Scale(0.5)
	}
	return way.Scale(a.MaxSpeed).Add(swerve).Unit().Scale(a.MaxSpeed)
}

// blastForAutopilots clears the way for a player that is held up while nobody drives it.
func (g *game) blastForAutopilots() error {
	for i, p := range g.players {
		if r := g.racers.Get(p.entity); r.place == 0 && r.Velocity.Len() < 0.7*r.pace && g.scene.Time()-g.started > rechargeTime/2 {
			if err := g.blast(&g.players[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// way returns the direction in which a racer should go. Once home, that is round the goal.
func (g *game) way(r *racer) geom.Vec {
	if r.place == 0 {
		return g.routes[g.target(r)].Direction(r.At.Pos)
	}
	out := r.At.Pos.Sub(g.targets[beacons])
	return out.Unit().Perp().Add(out.Unit().Scale(1.6 - out.Len()/g.course.reach()))
}

// target returns the next on a bot's tour, or the nearest that a player lacks.
func (g *game) target(r *racer) int {
	target, nearest := beacons, math.Inf(1)
	for _, beacon := range tours[r.Team%beacons] {
		if r.has[beacon] {
			continue
		}
		if r.bot {
			return beacon
		}
		if cost := g.routes[beacon].Cost(ai.CellAt(r.At.Pos)); cost <= nearest {
			target, nearest = beacon, cost
		}
	}
	return target
}

// toGo orders the racers: those home by place, then by beacons lacking, then by the way to the next.
func (g *game) toGo(r *racer) float64 {
	const leg = 1e6 // longer than any route
	if r.place != 0 {
		return float64(r.place) - leg
	}
	toGo := g.routes[g.target(r)].Cost(ai.CellAt(r.At.Pos))
	for _, has := range r.has {
		if !has {
			toGo += leg
		}
	}
	return toGo
}
