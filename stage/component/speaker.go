package component

import (
	"fmt"
	"maps"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/internal/suggest"
	"github.com/framerail/framerail/stage/entity"
)

// Speaker plays the scene's sounds.
//
// Action: PlaySound(name, volume), where a volume of 1, the default, leaves the sound as it is.
type Speaker struct {
	Bus     audio.Bus
	Spatial bool // from where the entity is
	Falloff audio.Falloff
}

// Attach implements [Component].
func (p Speaker) Attach(s *Scene, e entity.ID) error {
	if p.Bus >= audio.Buses {
		return fmt.Errorf("its Bus is %d (use 0 to %d)", p.Bus, audio.Buses-1)
	}
	return attach(s, s.speakers, e, p)
}

// Detach implements [Component].
func (Speaker) Detach(s *Scene, e entity.ID) { s.speakers.Delete(e) }

func (s *Scene) defineSpeakers() {
	k := builtIn[Speaker](s, "Speaker")
	s.speakers = k.values
	k.On("PlaySound(name, volume)", func(_ *Speaker, c *entity.Call) error {
		volume, err := c.Float(1, 1)
		if err != nil {
			return err
		}
		return s.PlaySound(c.Entity, c.Param(0), volume)
	})
}

// maxWaitingSounds is far more than a mixer has voices. It bounds a scene whose sounds nobody takes.
const maxWaitingSounds = 4096

// PlaySound plays one of Config.Sounds, through the entity's [Speaker] if it has one.
func (s *Scene) PlaySound(e entity.ID, name string, volume float32) error {
	sound, known := s.config.Sounds[name]
	if !known {
		return fmt.Errorf("there is no sound %.40q in the scene's Config.Sounds%s", name, suggest.Hint(name, maps.Keys(s.config.Sounds)))
	}
	if err := checkAmounts("volume", volume); err != nil {
		return err
	}
	if len(s.sounds) == maxWaitingSounds {
		return fmt.Errorf("%d sounds are waiting already (play fewer in a frame or, without a pipeline, call TakeSounds)", maxWaitingSounds)
	}
	play := audio.Play{Sound: sound, Gain: audio.Amplitude(volume)}
	if p := s.speakers.Get(e); p != nil {
		play.Bus, play.Spatial, play.Falloff, play.Position = p.Bus, p.Spatial, p.Falloff, s.Position(e)
	}
	s.sounds = append(s.sounds, play)
	return nil
}

// TakeSounds returns the sounds that wait for a mixer, valid until the next is played. The stage emits them as events.
func (s *Scene) TakeSounds() []audio.Play {
	taken := s.sounds
	s.sounds = s.sounds[:0]
	return taken
}
