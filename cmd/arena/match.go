package main

import (
	"time"

	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage/geom"
)

// Match is the snapshot from which all is drawn. It and [Cue] are the whole of
// what the picture and the sound know of the game.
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
	Seat       netplay.Player
	Name       string
	Autopilot  bool
	Has        [beacons]bool
	Way        geom.Vec // along the best route
	Rank       int      // from 1
	Home       bool
	Time       time.Duration // on the race's clock, which stops at the goal
	SinceBlast time.Duration
}

func (m *Match) copyTo(to *Match) {
	crates, bots, players := to.Crates[:0], to.Bots[:0], to.Players[:0]
	crates, bots, players = append(crates, m.Crates...), append(bots, m.Bots...), append(players, m.Players...)
	*to = *m
	to.Crates, to.Bots, to.Players = crates, bots, players
}

// hero returns the player whom a process shows: its own or, for a spectator, the first.
func (m *Match) hero(me netplay.Player) *Player {
	for i := range m.Players {
		if m.Players[i].Seat == me {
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
	Frame    uint64
}

// MatchKey has a rollback take a cue for the same one if it has moved only a little. It also names the cue's voice.
func (c Cue) MatchKey() uint64 {
	const cell = 2 // metres
	x, y := uint8(int32(min(max(c.At.X/cell, 0), 1e6))), uint8(int32(min(max(c.At.Y/cell, 0), 1e6)))
	return (c.Frame+1)<<24 | uint64(c.Sound)<<16 | uint64(x)<<8 | uint64(y)
}
