package component

import (
	"errors"
	"log/slog"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/input"
)

// ports is what a scene has only in a pipeline.
type ports struct {
	log   *slog.Logger
	keys  *stage.Reader[input.Event]
	plays *stage.Writer[audio.Play]
}

// Mutates is the option for a stage that runs actions, spawns, steers or
// otherwise changes the scene. It covers the entities and the physics world.
func (s *Scene) Mutates() stage.Option { return stage.Mutates(s.shared()...) }

// Uses is the option for a stage that only reads the scene.
func (s *Scene) Uses() stage.Option { return stage.Uses(s.shared()...) }

func (s *Scene) shared() []any {
	if s.config.Physics == nil {
		return []any{s.world}
	}
	return []any{s.world, s.config.Physics}
}

// Init implements [stage.Stage].
func (s *Scene) Init(setup *stage.Setup) error {
	if s.world == nil {
		return errors.New("component: make the scene with NewScene")
	}
	if err := s.Requests.Init(setup); err != nil {
		return err
	}
	setup.Apply(s.Mutates())
	s.log, s.random = setup.Logger(), setup.Rand()
	s.keys, s.plays = stage.Read[input.Event](setup), stage.Write[audio.Play](setup)
	setup.State("scene", &s.memory)
	for _, k := range s.kinds {
		setup.State(k.name, k.store)
	}
	return nil
}

// Tick takes the frame's input and requests, updates the scene and emits its
// sounds. Actions that fail are logged, and the frame goes on.
func (s *Scene) Tick(f *stage.Frame) error {
	// Its time is not a sum of Deltas, which are rounded, but the frame's less what it has sat out.
	if missed := f.Time - s.idle - s.now - f.Delta; missed > f.Delta/2 {
		s.idle += missed
	}
	s.now = max(s.now, f.Time-s.idle)
	s.Input(s.keys.Events())
	if err := s.Requests.Tick(f); err != nil {
		return err
	}
	if err := s.advance(f, f.Delta); err != nil {
		s.log.Warn("action failed", "frame", f.Number, "error", err)
	}
	s.plays.EmitAll(s.TakeSounds())
	return nil
}

// Drawing returns a stage that records the scene into the named list. Added
// after the physics stage, it shows this frame's step.
func (s *Scene) Drawing(list string) stage.Stage {
	return stage.New(func(setup *stage.Setup) stage.Func {
		setup.Apply(s.Uses(), stage.Presentation())
		recorder := render.Record(setup, list)
		return func(f *stage.Frame) error {
			s.Draw(f, recorder.Begin())
			return nil
		}
	})
}
