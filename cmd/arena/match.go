package main

import (
	"time"

	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Match is the snapshot from which all is drawn. It and [Cue] are the whole of
// what the picture and the sound know of the game, so they work in another process.
type Match struct {
	Course   course
	Round    int
	Phase    string
	InPhase  time.Duration
	Lit      [beacons]bool
	DoorOpen float32 // from 0 to 1
	Crates   []geom.Transform
	Bots     []Craft
	Players  []Player
}

// The phases of a round, which are the states of the referee's Logic.
const (
	countdown = "Countdown"
	racing    = "Racing"
	closing   = "Closing" // somebody has won, and the rest have closingTime to get home
	over      = "Over"
	clearing  = "Clearing" // the crates and the bots are being put back

	countdownTime = 3 * time.Second
	closingTime   = 15 * time.Second
	overTime      = 6 * time.Second
)

// Craft is a racer, as it looks.
type Craft struct {
	At       geom.Transform
	Velocity geom.Vec
	Team     uint8
}

// Player is a racer that a person may drive.
type Player struct {
	Craft
	Who        entity.Origin
	Autopilot  bool
	Has        [beacons]bool
	Way        geom.Vec // along the best route
	Rank       int      // from 1
	Home       bool
	Time       time.Duration // on the race's clock, which stops at the goal
	SinceBlast time.Duration
}

// hero returns the player whom a process shows: its own or, for a spectator, the first.
func (m *Match) hero(me entity.Origin) *Player {
	for i := range m.Players {
		if m.Players[i].Who == me {
			return &m.Players[i]
		}
	}
	return &m.Players[0]
}

// Cue is the event for something that makes a noise.
type Cue struct {
	Sound    sound
	At       geom.Vec
	Strength float32 // from 0 to 1
}
