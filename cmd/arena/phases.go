package main

import (
	"slices"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/input"
)

// The program is always in one of these. Only the first runs the game.
const (
	playing = "playing"
	title   = "title"
	paused  = "paused"
)

// Menu is the event by which a phase asks, in each frame, for its panel to be shown.
type Menu struct{ Phase string }

// addPhases adds the three, and returns the one to play in. A game that others share cannot be paused,
// since its simulation gets no keys.
func (a *arena) addPhases(p *pipeline.Pipeline, scene *component.Scene) *pipeline.Group {
	phases := p.Phases("game")
	game, first, rest := phases.Group(playing), phases.Group(title), phases.Group(paused)
	for _, g := range []*pipeline.Group{game, first, rest} {
		scene.ShareTopics(g)
		pipeline.ShareTopic[Match](g)
		pipeline.ShareTopic[Cue](g)
		pipeline.ShareTopic[Menu](g)
	}
	game.Add("keys", leadsTo(paused, pressed(input.KeyP, input.PadStart)))
	first.Add("keys", leadsTo(playing, begins))
	first.Add("panel", asksFor(title))
	rest.Add("keys", leadsTo(playing, pressed(input.KeyP, input.PadStart, input.KeyEnter)))
	rest.Add("panel", asksFor(paused))

	// The title comes as an input, so that a journal of a game in a window replays without one.
	if start := pipeline.NewInbox[pipeline.Change](p, "start"); a.title {
		_ = start.Post(pipeline.Enable("game/" + title)) // a new inbox has room
	}
	return game
}

func pressed(keys ...input.Key) func(input.Event) bool {
	return func(e input.Event) bool { return e.Kind == input.Press && slices.Contains(keys, e.Key) }
}

func begins(e input.Event) bool {
	return e.Kind == input.TouchEnd || e.Kind == input.Press && e.Key != saveKey && e.Key != loadKey
}

// leadsTo returns the stage that leaves its phase for another, on some input.
func leadsTo(phase string, leaves func(input.Event) bool) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		s.Apply(stage.Stateless())
		events, changes := stage.Read[input.Event](s), stage.Write[pipeline.Change](s)
		return func(*stage.Frame) error {
			if slices.ContainsFunc(events.Events(), leaves) {
				changes.Emit(pipeline.Enable(phase))
			}
			return nil
		}
	})
}

func asksFor(phase string) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		s.Apply(stage.Stateless())
		menus := stage.Write[Menu](s)
		return func(*stage.Frame) error {
			menus.Emit(Menu{phase})
			return nil
		}
	})
}
