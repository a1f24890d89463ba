package main

import (
	"errors"
	"slices"
	"time"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

const (
	earshot     = 22 // metres
	mostKnocks  = 3  // in a frame, or a crowd would be one roar
	doorSeconds = 0.5
)

// referee is the stage that looks at the game after the physics step, and reports it as a Match and Cues.
type referee struct {
	*game
	hits     *stage.Reader[physics.Hit]
	out      *stage.Writer[Cue]
	requests *stage.Writer[entity.Request]
	matches  *stage.Publisher[Match]

	progress

	match                  *Match            // its own, since a snapshot is the readers' once it is published
	distances              []float64         // each racer's toGo, in this frame
	racerChunk, crateChunk func(stage.Chunk) // bound once, so that a frame allocates nothing
}

// progress is what the referee remembers.
type progress struct {
	phase      string
	phaseBegan time.Duration
	doorOpen   float32
	sweeper    sweeper
}

func (r *referee) Init(s *stage.Setup) error {
	r.match = new(Match)
	s.State("match", &r.match)
	s.Apply(r.scene.Mutates())
	s.State("racers", r.racers)
	s.State("standings", &r.standings)
	s.State("progress", &r.progress)
	r.hits, r.out, r.matches = stage.Read[physics.Hit](s), stage.Write[Cue](s), stage.Publish[Match](s)
	r.requests = stage.Write[entity.Request](s)
	r.racerChunk, r.crateChunk = r.followRacers, r.followCrates
	return nil
}

func (r *referee) Tick(f *stage.Frame) error {
	// The host always has a racer, even after the console has removed it.
	err := errors.Join(r.join(hostSeat, ""), r.keepTime(f))
	r.swingDoor(f)
	f.For(r.racers.Len(), 256, r.racerChunk)
	r.hearKnocks()
	for i := range r.cues {
		r.cues[i].Frame = f.Number
	}
	r.out.EmitAll(r.cues)
	r.cues = r.cues[:0]
	r.describe(f)
	r.match.copyTo(r.matches.Next())
	return err
}

func (r *referee) keepTime(f *stage.Frame) error {
	if phase := r.scene.StateOf(r.referee); phase != r.phase {
		r.phase, r.phaseBegan = phase, r.scene.Time()
		switch phase {
		case racing:
			r.cue(horn, geom.Vec{})
		case clearing:
			r.sweeper.begin(r.game)
		}
	}
	switch {
	case !r.sweeper.finished(): // in any phase, so that the console cannot leave ghosts by skipping one
		return r.sweeper.step(r.game)
	case r.phase == clearing:
		r.requests.Emit(entity.Request{Entity: r.referee, Action: entity.Do("Cleared")}) // a failure is logged, and does not end the game
		return nil
	case r.phase != countdown:
		return nil
	}
	r.started = r.scene.Time()
	if (r.started-r.phaseBegan+time.Millisecond)%time.Second < f.Delta {
		r.cue(beep, geom.Vec{})
	}
	return r.holdPlayers() // no false starts
}

func (r *referee) swingDoor(f *stage.Frame) {
	if r.scene.StateOf(r.door) != "Open" {
		r.doorOpen = 0
		return
	}
	if r.doorOpen == 0 {
		r.cue(unlock, geom.Vec{})
	}
	r.doorOpen = min(r.doorOpen+float32(f.Delta.Seconds())/doorSeconds, 1)
}

func (r *referee) followRacers(c stage.Chunk) {
	for i := c.Lo; i < c.Hi; i++ {
		e, craft := r.racers.Entities()[i], &r.racers.Values()[i].Craft
		craft.At.Pos, craft.Velocity = r.scene.Position(e), r.scene.Velocity(e)
		nose := geom.V(craft.At.Rot.Cos, craft.At.Rot.Sin).Add(craft.Velocity.Scale(0.04)).Unit() // it turns toward its motion
		craft.At.Rot = geom.Rot{Cos: nose.X, Sin: nose.Y}
	}
}

func (r *referee) followCrates(c stage.Chunk) {
	for i := c.Lo; i < c.Hi; i++ {
		r.match.Crates[i], _ = r.scene.Transform(r.crates.Entities()[i])
	}
}

func (r *referee) hearKnocks() {
	for _, p := range r.players {
		ear, heard := r.racers.Get(p.entity).At.Pos, 0
		for _, hit := range r.hits.Events() {
			if heard < mostKnocks && hit.Point.Sub(ear).LenSq() < earshot*earshot {
				r.cues = append(r.cues, Cue{Sound: knock, At: hit.Point, Strength: min(hit.Speed/20, 1)})
				heard++
			}
		}
	}
}

func (r *referee) describe(f *stage.Frame) {
	m, now := r.match, r.scene.Time()
	*m = Match{
		Course: r.course, Round: r.round, Phase: r.phase, InPhase: now - r.phaseBegan, DoorOpen: r.doorOpen,
		Crates: slices.Grow(m.Crates[:0], r.crates.Len())[:r.crates.Len()], Bots: m.Bots[:0], Players: m.Players[:0],
	}
	for i, beacon := range r.beacons {
		m.Lit[i] = r.scene.StateOf(beacon) == "Lit"
	}
	f.For(r.crates.Len(), 512, r.crateChunk)
	r.distances = r.distances[:0]
	for i := range r.racers.Len() {
		racer := &r.racers.Values()[i]
		r.distances = append(r.distances, r.toGo(racer))
		if racer.bot {
			m.Bots = append(m.Bots, racer.Craft)
		}
	}
	for _, p := range r.players {
		racer := r.racers.Get(p.entity)
		if racer.place == 0 {
			racer.time = now - r.started
		}
		m.Players = append(m.Players, Player{
			Craft: racer.Craft, Seat: p.seat, Name: p.name, Autopilot: racer.pace > 0, Has: racer.has, Way: r.way(racer),
			Rank: r.rank(racer), Home: racer.place != 0, Time: racer.time, SinceBlast: now - p.blasted,
		})
	}
}

func (r *referee) rank(of *racer) int {
	rank, toGo := 1, r.toGo(of)
	for _, other := range r.distances {
		if other < toGo {
			rank++
		}
	}
	return rank
}
