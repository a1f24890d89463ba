// Package steer moves agents: toward and away from points, along routes, and in flocks.
//
// Each behaviour is a method of Agent that returns a wanted velocity. Add and scale those to blend
// them, then pass the sum to Move, or to a physics engine. Behaviours that involve other agents take
// the Neighbors that an Index has summed, once a frame, for the whole crowd. They read only that copy,
// so agents may move in parallel and in any order with the same result.
package steer

import (
	"time"

	"github.com/framerail/framerail/stage/geom"
)

// Agent is a moving point. Any unit of length will do; time is in seconds.
type Agent struct {
	Pos, Vel geom.Vec
	MaxSpeed float32
	MaxAccel float32 // 0 is no limit
}

// Move turns the agent's velocity toward the wanted one, within its limits, and advances it by dt.
func (a *Agent) Move(want geom.Vec, dt time.Duration) {
	seconds := float32(dt) / float32(time.Second)
	change := want.Limit(a.MaxSpeed).Sub(a.Vel)
	if a.MaxAccel > 0 {
		change = change.Limit(a.MaxAccel * seconds)
	}
	a.Vel = a.Vel.Add(change)
	a.Pos = a.Pos.Add(a.Vel.Scale(seconds))
}

// Seek heads for target at full speed.
func (a *Agent) Seek(target geom.Vec) geom.Vec { return target.Sub(a.Pos).Unit().Scale(a.MaxSpeed) }

// Flee heads away from threat at full speed.
func (a *Agent) Flee(threat geom.Vec) geom.Vec { return a.Seek(threat).Neg() }

// Arrive heads for target, and slows to a stop over the last stretch, of the given length.
func (a *Agent) Arrive(target geom.Vec, stretch float32) geom.Vec {
	if stretch <= 0 {
		return a.Seek(target)
	}
	return target.Sub(a.Pos).Scale(a.MaxSpeed / stretch).Limit(a.MaxSpeed)
}

// Separate heads away from neighbours inside the agent's personal space, faster the closer they are.
func (a *Agent) Separate(n *Neighbors) geom.Vec { return n.Push.Limit(1).Scale(a.MaxSpeed) }

// Weights blends the three rules of a flock.
type Weights struct {
	Separate float32 // keep out of others' personal space
	Align    float32 // match the neighbours' velocity
	Cohere   float32 // head for the neighbours' centre
}

// Flock blends the three rules of a flock. It is zero for an agent with no neighbours.
func (a *Agent) Flock(n *Neighbors, w Weights) geom.Vec {
	return a.Separate(n).Scale(w.Separate).Add(n.Vel.Scale(w.Align)).Add(n.Pull.Scale(w.Cohere * a.MaxSpeed))
}
