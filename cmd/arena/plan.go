package main

import (
	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity/console"
	"github.com/framerail/framerail/stage/input"
	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/lua"
)

// build adds every stage. A guest has the same ones as its host.
func (a *arena) build(p *pipeline.Pipeline) error {
	art, err := newArt()
	if err != nil {
		return err
	}
	bank, sounds, err := newBank()
	if err != nil {
		return err
	}
	scene, err := newScene(art, sounds)
	if err != nil {
		return err
	}
	a.commands = console.New(p)
	session, err := a.network.session(p)
	if err != nil {
		return err
	}
	netplay.Sample(session, readKeys())
	a.addGame(p, scene)
	a.addShow(p, session, scene, art, bank)
	return nil
}

func newScene(art *art, sounds map[string]audio.Sound) (*component.Scene, error) {
	bodies, err := physics.NewWorld(physics.Config{Substeps: 2, HitSpeed: 3})
	if err != nil {
		return nil, err
	}
	scene := component.NewScene(component.Config{Physics: bodies, Sounds: sounds})
	if _, err = script.NewHost(scene, script.Config{Files: scripts, Languages: []script.Language{lua.Language}, Poll: -1}); err != nil {
		return nil, err
	}
	return scene, spawnEffects(scene, art)
}

// addGame adds the simulation. Its stages all mutate the scene, and so run in the order added.
func (a *arena) addGame(p *pipeline.Pipeline, scene *component.Scene) {
	g := newGame(scene, a.bots, a.crates)
	playing := a.addPhases(p, scene)
	playing.Add("populate", g.populate(a.bots, a.crates))
	playing.Add("seats", stage.New(g.seatPlayers))
	playing.Add("bots", stage.New(g.steerBots))
	scene.AddTo(playing, "")
	playing.Add("referee", &referee{game: g})
}

// addShow adds the sound and the picture. Once the Match is there, these stages run side by side.
func (a *arena) addShow(p *pipeline.Pipeline, session *netplay.Session[Controls], scene *component.Scene, art *art, bank *audio.Bank) {
	me, mixer := session.Player, audio.Config{Bank: bank, Voices: 48, Falloff: audio.Falloff{Near: 6, Far: 40}}
	local, informed := stage.Presentation(), stage.After("game")
	p.Add("cues", playCues(me, art), informed, local)
	p.Add("audio", audio.NewStage(mixer, a.speakers()), stage.After("cues"))
	p.Add("effects", scene.Drawing("effects"))
	p.Add("painter", &painter{art: art, me: me}, informed, local)
	p.Add("hud", &hud{pen: pen{art: art}, me: me}, informed, local)
	p.Add("menu", newMenu(p, art, a.quickSave), informed, local)
	p.Add("timeline", newTimeline(p, a.timeline || !a.headless), local)
	p.Add("chart", stage.New(chart), informed, local, stage.Every(mapEvery))
	// LandAfter fixes the frame in which each picture arrives, so that every run looks the same.
	p.Add("minimap", newMinimap(), local, stage.Async(stage.Combine), stage.Every(mapEvery), stage.LandAfter(mapEvery-1))
	p.Add("thumbstick", newThumbstick(p), local)
	p.Add("escape", stage.New(quitOnEscape), local)
	a.addScreen(p, stage.After("cues", "painter", "effects", "hud", "menu", "thumbstick", "timeline"))
}

func (a *arena) addScreen(p *pipeline.Pipeline, drawn stage.Option) {
	view := render.ViewConfig{
		Name: mainView, Lists: []string{"arena", "effects", "sparks", "minimap", "hud", "thumbstick", "timeline", "menu"},
		Width: firstSize.X, Height: firstSize.Y, Background: night,
	}
	if !a.headless {
		a.window = addWindow(p, view, drawn)
		return
	}
	var sinks []render.Sink
	if a.png != "" {
		sinks = append(sinks, render.PNG(a.png))
	}
	if a.gif != "" {
		sinks = append(sinks, render.GIF(a.gif))
	}
	input.NewInbox(p) // for a journal that was recorded in a window
	p.Add("view", render.NewView(view, sinks...), drawn, stage.Presentation())
}

func (a *arena) speakers() audio.Output {
	switch {
	case a.wav != "":
		return audio.WAVFile(a.wav)
	case a.headless:
		return nil
	}
	return soundDevice()
}

func quitOnEscape(s *stage.Setup) stage.Func {
	stage.On(s, func(f *stage.Frame, e input.Event) error {
		if e.Kind == input.Press && e.Key == input.KeyEscape {
			f.Stop()
		}
		return nil
	})
	return nil
}
