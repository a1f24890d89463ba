package physics

import (
	"errors"
	"log/slog"
	"math"

	"github.com/framerail/framerail/stage"
)

type (
	// Spawned answers a [Spawn] command. The handle has the tag that was asked for.
	Spawned struct{ Body Body }
	// Joined answers a [Join] command.
	Joined struct{ Joint Joint }
	// Rejected reports a command that changed nothing. It does not fail the
	// stage, since a command may come from a stranger, or race with a removal.
	// The stage logs the first, and then each time that their number has grown tenfold.
	Rejected struct {
		Command Command
		Reason  string
		Stale   bool // its body or joint was gone
	}
)

// Stage steps a world. Each tick it carries out the [Command] events, steps by
// the frame's Delta, emits the world's [Events] and publishes a [Snapshot]. A force
// gives the push of one frame, however many frames or steps the tick covers.
//
// It declares that it mutates the world. So another stage may search the world
// if it is added with stage.Uses(world), and change it with stage.Mutates(world).
type Stage struct {
	// Topic names all that the stage reads and writes, to keep two worlds apart.
	Topic stage.Topic
	// Private says that no other stage touches the world, which lets this one be Async.
	Private bool

	world              *World
	rate               float64
	log                *slog.Logger
	rejections, logged int `framerail:"-"` // so far, and when one was last logged
	commands           *stage.Reader[Command]
	spawned            *stage.Writer[Spawned]
	joined             *stage.Writer[Joined]
	rejected           *stage.Writer[Rejected]
	begins             *stage.Writer[ContactBegin]
	ends               *stage.Writer[ContactEnd]
	hits               *stage.Writer[Hit]
	enters             *stage.Writer[SensorEnter]
	exits              *stage.Writer[SensorExit]
	overloads          *stage.Writer[Overload]

	snapshots *stage.Publisher[Snapshot]
}

// NewStage returns a stage that steps w.
func NewStage(w *World) *Stage { return &Stage{world: w} }

// Init implements [stage.Stage].
func (s *Stage) Init(setup *stage.Setup) error {
	if s.world == nil {
		return errors.New("physics: the stage has no world; make it with NewStage(world)")
	}
	if !s.Private {
		setup.Apply(stage.Mutates(s.world))
	}
	setup.State("world", s.world)
	s.commands = stage.Read[Command](setup, s.Topic)
	s.spawned = stage.Write[Spawned](setup, s.Topic)
	s.joined = stage.Write[Joined](setup, s.Topic)
	s.rejected = stage.Write[Rejected](setup, s.Topic)
	s.begins = stage.Write[ContactBegin](setup, s.Topic)
	s.ends = stage.Write[ContactEnd](setup, s.Topic)
	s.hits = stage.Write[Hit](setup, s.Topic)
	s.enters = stage.Write[SensorEnter](setup, s.Topic)
	s.exits = stage.Write[SensorExit](setup, s.Topic)
	s.overloads = stage.Write[Overload](setup, s.Topic)
	s.snapshots = stage.Publish[Snapshot](setup, s.Topic)
	s.rate, s.log = setup.Rate(), setup.Logger()
	return nil
}

// longestStep is the most seconds that one step covers. A longer tick takes several.
const longestStep = 0.051

// Tick implements [stage.Stage].
func (s *Stage) Tick(f *stage.Frame) error {
	commands := s.commands.Events()
	for i := range commands {
		switch body, joint, err := s.world.Do(&commands[i]); {
		case err != nil:
			s.reject(Rejected{commands[i], err.Error(), errors.Is(err, ErrStale)})
		case body != Body{}:
			s.spawned.Emit(Spawned{body})
		case joint != Joint{}:
			s.joined.Emit(Joined{joint})
		}
	}
	// Delta is rounded to nanoseconds. Counting frames gives exactly a plain Step's 1/rate.
	frames := math.Round(f.Delta.Seconds() * s.rate)
	seconds := frames / s.rate
	steps := math.Ceil(seconds / longestStep)
	if frames > 1 {
		// Each force was meant for one frame, and all are now spread over the tick.
		s.world.scaleForces(float32(1 / frames))
	}
	for left := steps; left > 0; left-- {
		if err := s.world.step(f, float32(seconds/steps), left > 1); err != nil {
			return err
		}
		events := s.world.Events()
		s.ends.EmitAll(events.Ends)
		s.begins.EmitAll(events.Begins)
		s.hits.EmitAll(events.Hits)
		s.exits.EmitAll(events.Exits)
		s.enters.EmitAll(events.Enters)
		s.overloads.EmitAll(events.Overloads)
	}
	s.world.publisher.fill(f, s.snapshots.Next())
	return nil
}

func (s *Stage) reject(r Rejected) {
	s.rejected.Emit(r)
	if s.rejections++; s.rejections >= 10*s.logged {
		s.logged = s.rejections
		s.log.Warn("a command was rejected", "reason", r.Reason, "total", s.rejections)
	}
}
