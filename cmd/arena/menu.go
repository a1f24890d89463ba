package main

import (
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

const (
	saveKey, loadKey = input.KeyF5, input.KeyF9
	noticeTime       = 2 * time.Second
)

var panels = map[string]struct {
	heading, prompt string
	keys            [][2]string
}{
	title: {"ARENA", "Press any key, or tap", [][2]string{
		{"Arrows or WASD", "drive"}, {"Space", "blast"}, {"P", "pause"}, {"F5 and F9", "quick save and load"},
	}},
	paused: {"PAUSED", "Press P to go on", [][2]string{
		{"F5", "quick save"}, {"F9", "quick load"}, {"Tab", "timeline"}, {"Escape", "quit"},
	}},
}

// menu is the stage that shows the phases' panels, and works the quick save.
type menu struct {
	pen
	path  string // of the quick save; "" in a game that others share
	saves *pipeline.Inbox[pipeline.SaveFile]
	loads *pipeline.Inbox[pipeline.LoadFile]

	keys  *stage.Reader[input.Event]
	menus *stage.Reader[Menu]
	files *stage.Reader[pipeline.FileDone]
	list  *render.Recorder

	notice string
	color  render.Color
	left   time.Duration // for which to show the notice
}

func newMenu(p *pipeline.Pipeline, art *art, path string) *menu {
	return &menu{
		pen: pen{art: art}, path: path,
		saves: pipeline.NewInbox[pipeline.SaveFile](p, "quick save"), loads: pipeline.NewInbox[pipeline.LoadFile](p, "quick load"),
	}
}

func (m *menu) Init(s *stage.Setup) error {
	m.keys, m.menus, m.files = stage.Read[input.Event](s), stage.Read[Menu](s), stage.Read[pipeline.FileDone](s)
	m.list = render.Record(s, "menu")
	return nil
}

func (m *menu) Tick(f *stage.Frame) error {
	// A Post fails only in a replay, which has its own, or once the game is closing.
	for _, e := range m.keys.Events() {
		switch {
		case e.Kind != input.Press || e.Key != saveKey && e.Key != loadKey:
		case m.path == "":
			m.tell("A game that others share cannot be saved", danger)
		case e.Key == saveKey:
			_ = m.saves.Post(pipeline.SaveFile{Path: m.path})
		default:
			_ = m.loads.Post(pipeline.LoadFile{Path: m.path})
		}
	}
	for _, done := range m.files.Events() {
		switch {
		case done.Error != "" && done.Loaded:
			m.tell("Could not load "+done.Path, danger) // the log says why
		case done.Error != "":
			m.tell("Could not save "+done.Path, danger)
		case done.Loaded:
			m.tell("Loaded", gold)
		default:
			m.tell("Saved", gold)
		}
	}

	m.l = m.list.Begin()
	m.l.SetLayer(menuLayer)
	for _, asked := range m.menus.Events() {
		m.drawPanel(asked.Phase)
	}
	if m.left > 0 {
		m.left -= f.Delta
		m.l.SetScreen(geom.V(0.5, 1))
		m.caption(-64, m.notice, m.color)
	}
	return nil
}

func (m *menu) tell(notice string, color render.Color) {
	m.notice, m.color, m.left = notice, color, noticeTime
}

func (m *menu) drawPanel(phase string) {
	panel, box := panels[phase], geom.Rect{Min: geom.V(-260, -170), Max: geom.V(260, 170)}
	m.l.SetScreen(geom.V(0.5, 0.5))
	m.l.Rect(box, render.Fill(render.Fade(ink, 0.94)))
	m.l.Rect(box, render.Stroke(steel, 2))
	m.write(geom.V(0, -155), 84, render.Center, gold, "%s", panel.heading)
	for i, row := range panel.keys {
		y := float32(32*i - 40)
		m.write(geom.V(-14, y), 20, render.Right, gold, "%s", row[0])
		m.write(geom.V(14, y), 20, render.Left, ice, "%s", row[1])
	}
	m.write(geom.V(0, 112), 26, render.Center, ice, "%s", panel.prompt)
}
