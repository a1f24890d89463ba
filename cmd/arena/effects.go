package main

import (
	"embed"
	"errors"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

//go:embed fireworks.lua
var scripts embed.FS

// spawnEffects makes the entity that lets off fireworks.
func spawnEffects(scene *component.Scene, art *art) error {
	_, err := scene.Spawn("sky", component.Speaker{}, component.Script{File: "fireworks.lua"}, component.Emitter{
		Life: 1600 * time.Millisecond, Speed: 16, Drag: 2.8, Gravity: geom.V(0, 3), Size: 0.6, Image: art.spark,
		Colors: append(teamColors[:], gold, danger), Layer: skyLayer, Blend: render.Add,
	})
	return err
}

// playCues returns the stage that turns cues into sounds and sparks, as one player meets them.
// The sparks are no part of the game, so they have a scene of their own.
func playCues(me func() netplay.Player, art *art) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		matches, cues, list := stage.Latest[Match](s), stage.Read[Cue](s), render.Record(s, "sparks")
		withdrawn, stop := stage.ReadWithdrawn[Cue](s), stage.Write[audio.Stop](s)
		listen, play := stage.Write[audio.Listen](s), stage.Write[audio.Play](s)
		scene, random, begun := component.NewScene(component.Config{}), s.Rand(), false
		emitter, err := scene.Spawn("", component.Emitter{
			Life: 450 * time.Millisecond, Speed: 14, Drag: 4, Size: 0.55, Image: art.spark,
			Colors: []render.Color{gold}, Layer: skyLayer, Blend: render.Add,
		})
		s.Fail(err)
		return func(f *stage.Frame) (err error) {
			if !begun {
				begun = true
				play.Emit(audio.Play{Sound: music.id(), Loop: true, Gain: -13, FadeIn: countdownTime})
			}
			if m := matches.Get(); m != nil {
				listen.Emit(audio.Listen{Position: m.hero(me()).At.Pos})
			}
			for _, cue := range withdrawn.Events() { // they were guessed, and never happened
				stop.Emit(audio.Stop{Voice: audio.Voice(cue.MatchKey()), Fade: 15 * time.Millisecond})
			}
			for _, cue := range cues.Events() {
				sound := audio.Play{Sound: cue.Sound.id(), Gain: audio.Amplitude(0.7 * cue.Strength), Spatial: cue.At != geom.Vec{}, Position: cue.At}
				sparks := float32(60)
				sound.Voice = audio.Voice(cue.MatchKey())
				if cue.Sound == knock {
					sound.Pitch, sound.Priority, sparks = audio.Semitones(float32(10*random.Float32())-5), -1, float32(int(6*cue.Strength))
				}
				if play.Emit(sound); sound.Spatial && sparks > 1 {
					_, failure := scene.Entities().Exec(entity.Local, emitter, withPoint("Burst", sparks, cue.At))
					err = errors.Join(err, failure)
				}
			}
			err = errors.Join(err, scene.Update(f, f.Delta))
			scene.Draw(f, list.Begin())
			return err
		}
	})
}
