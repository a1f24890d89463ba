package component

import (
	"errors"
	"log/slog"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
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

// AddTo adds the stages that run a scene, in order: its script host's if it has one, "scene", "physics" if it
// has a world, and "draw", which records into the named list, unless that is "". Add what steers the scene first.
func (s *Scene) AddTo(in pipeline.Scope, list string) {
	if host, ok := s.scripts.(interface {
		AddTo(pipeline.Scope, ...stage.Option)
	}); ok {
		host.AddTo(in)
	}
	in.Add("scene", s)
	if s.config.Physics != nil {
		in.Add("physics", physics.NewStage(s.config.Physics))
	}
	if list != "" {
		in.Add("draw", s.Drawing(list))
	}
}

// ShareTopics lets what drives a scene into a group that holds it, and its answers, its sounds and
// the named lists out. Its physics events stay inside.
func (s *Scene) ShareTopics(g *pipeline.Group, lists ...string) {
	pipeline.ShareTopic[input.Event](g)
	pipeline.ShareTopic[audio.Play](g)
	pipeline.ShareTopic[entity.Request](g, s.Requests.Topic)
	pipeline.ShareTopic[entity.Response](g, s.Requests.Topic)
	pipeline.ShareTopic[entity.Remote](g, s.Requests.Topic)
	pipeline.ShareTopic[entity.Forward](g, s.Requests.Topic)
	for _, list := range lists {
		pipeline.ShareTopic[render.List](g, stage.Topic(list))
	}
}

// Init implements [stage.Stage].
func (s *Scene) Init(setup *stage.Setup) error {
	if s.world == nil {
		return errors.New("component: make the scene with NewScene")
	}
	setup.State("assets", s.assets())
	if err := s.Requests.Init(setup); err != nil {
		return err
	}
	setup.Apply(s.Mutates())
	s.log, s.random = setup.Logger(), setup.Rand()
	s.keys, s.plays = stage.Read[input.Event](setup), stage.Write[audio.Play](setup)
	setup.State("scene", &s.memory)
	for _, k := range s.kinds {
		// One step further from a root than the assets are, so that those are reached first.
		if setup.State(k.name, &k.saved); k.hash != nil {
			setup.Hash(k.name, k.hash)
		}
	}
	return nil
}

// lostKeys lets go of every key, for a scene that has missed frames and so perhaps their releases.
var lostKeys = []input.Event{{Kind: input.Blur}, {Kind: input.Focus}}

// Tick takes the frame's input and requests, updates the scene and emits its
// sounds. Actions that fail are logged, and the frame goes on.
func (s *Scene) Tick(f *stage.Frame) error {
	// Its time is not a sum of Deltas, which are rounded, but the frame's less what it has sat out.
	if missed := f.Time - s.idle - s.now - f.Delta; missed > f.Delta/2 {
		s.idle += missed
		s.Input(lostKeys)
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
