package main

import (
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

const stickReach, stickSlack = 56, 14 // pixels

// directions are the gamepad's buttons that the stick presses.
var directions = [...]struct {
	key    input.Key
	toward geom.Vec
}{{input.PadUp, geom.V(0, -1)}, {input.PadDown, geom.V(0, 1)}, {input.PadLeft, geom.V(-1, 0)}, {input.PadRight, geom.V(1, 0)}}

// thumbstick is the stage that makes a gamepad of a touch screen. The first finger down drags
// a stick, wherever it lands. A tap, or a second finger, blasts. The game sees only buttons.
type thumbstick struct {
	buttons *pipeline.Inbox[input.Event]
	events  *stage.Reader[input.Event]
	list    *render.Recorder

	held, dragged bool
	finger        uint8
	centre, at    geom.Vec
	pressed       [len(directions)]bool
	made          []input.Event
}

func newThumbstick(p *pipeline.Pipeline) *thumbstick {
	return &thumbstick{buttons: pipeline.NewInbox[input.Event](p, "thumbstick")}
}

func (t *thumbstick) Init(s *stage.Setup) error {
	t.events, t.list = stage.Read[input.Event](s), render.Record(s, "thumbstick")
	return nil
}

func (t *thumbstick) Tick(*stage.Frame) error {
	t.made = t.made[:0]
	for _, e := range t.events.Events() {
		t.follow(e)
	}
	l := t.list.Begin()
	if t.held {
		l.SetLayer(markerLayer)
		l.SetScreen(geom.V(0, 0))
		l.Circle(t.centre, stickReach, render.Stroke(render.Fade(ice, 0.5), 3))
		l.Circle(t.at, stickReach/2, render.Fill(render.Fade(ice, 0.5)))
	}
	for _, e := range t.made {
		_ = t.buttons.Post(e) // it fails only once the game is closing
	}
	return nil
}

func (t *thumbstick) follow(e input.Event) {
	ours, blast := t.held && e.Pad == t.finger, false
	switch {
	case e.Kind == input.TouchStart && !t.held:
		t.held, t.dragged, t.finger, t.centre, t.at = true, false, e.Pad, e.Pos, e.Pos
	case e.Kind == input.TouchStart:
		blast = true
	case e.Kind == input.TouchMove && ours:
		// The stick trails a finger that goes past its rim, so that turning back takes effect at once.
		t.at, t.centre = e.Pos, e.Pos.Sub(e.Pos.Sub(t.centre).Limit(stickReach))
	case e.Kind == input.TouchEnd && ours, e.Kind == input.Blur && t.held:
		t.held, t.at, blast = false, t.centre, !t.dragged && e.Kind == input.TouchEnd
	default:
		return
	}
	if blast {
		t.press(e, input.PadA, true)
		t.press(e, input.PadA, false)
	}
	pull := t.at.Sub(t.centre)
	pulled := pull.Len() > stickSlack
	t.dragged = t.dragged || pulled
	for i, d := range directions {
		const eighth = 0.383 // the cosine that gives each of eight directions an equal share
		if down := pulled && pull.Unit().Dot(d.toward) > eighth; down != t.pressed[i] {
			t.pressed[i] = down
			t.press(e, d.key, down)
		}
	}
}

func (t *thumbstick) press(cause input.Event, key input.Key, down bool) {
	e := input.Event{Kind: input.Release, Key: key, Arrived: cause.Arrived}
	if down {
		e.Kind = input.Press
	}
	t.made = append(t.made, e)
}
