// Package steer moves agents: toward and away from points, along routes, and in flocks.
//
// Each behaviour is a method of Agent that returns a wanted velocity. Add and scale those to blend
// them, then pass the sum to Move, or to a physics engine. Behaviours that involve other agents take
// the Neighbors that an Index has summed, once a frame, for the whole crowd. They read only that copy,
// so agents may move in parallel and in any order with the same result.
package steer

import (
	"cmp"
	"math"
	"time"

	"github.com/framerail/framerail/stage/geom"
)

// Agent is a moving point. Any unit of length will do; time is in seconds.
type Agent struct {
	Pos, Vel geom.Vec
	MaxSpeed float32
	MaxAccel float32 // 0 is no limit

	// Step is how long each wanted velocity lasts, which Arrive and Follow need in order to stop in
	// time. Move sets it. 0 is 1/60 s.
	Step time.Duration
}

// Move turns the agent's velocity toward the wanted one, within its limits, and advances it by dt.
func (a *Agent) Move(want geom.Vec, dt time.Duration) {
	a.Step = dt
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
// It slows sooner if it could not otherwise stop there.
func (a *Agent) Arrive(target geom.Vec, stretch float32) geom.Vec {
	way := target.Sub(a.Pos)
	speed := a.stoppable(way.Len())
	if stretch > 0 {
		speed = min(speed, way.Len()*(a.MaxSpeed/stretch))
	}
	return way.Unit().Scale(speed)
}

func (a *Agent) seconds() float32 { return float32(cmp.Or(a.Step, time.Second/60).Seconds()) }

// stoppable returns the highest speed at which the agent can take a step and still stop within a distance.
func (a *Agent) stoppable(distance float32) float32 {
	seconds := a.seconds()
	speed := min(a.MaxSpeed, distance/seconds)
	if a.MaxAccel > 0 {
		// Each step of braking takes off drop, less a tenth that is kept for steering. It takes n of them.
		drop := 0.9 * a.MaxAccel * seconds
		n := float32(math.Floor((math.Sqrt(1+8*float64(distance)/float64(drop*seconds)) - 1) / 2))
		if braked := distance/((n+1)*seconds) + float32(n*drop/2); braked < speed {
			speed = braked
		}
	}
	return speed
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
