// Command audio bounces a ball from left to right. The ball's stage emits only Bounce events, and the audio stage's
// table gives them a sound. It writes bounce.wav, or with -play uses the sound device.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/audio/device"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// Bounce says that the ball has hit the floor.
type Bounce struct {
	Position geom.Vec
	Speed    float32
}

func ball(s *stage.Setup) stage.Func {
	bounces := stage.Write[Bounce](s)
	position, velocity := geom.V(-8, 3), geom.V(3, 0)
	s.State("position", &position)
	s.State("velocity", &velocity)
	return func(f *stage.Frame) error {
		dt := float32(f.Delta.Seconds())
		velocity.Y -= float32(10 * dt)
		position = position.Add(velocity.Scale(dt))
		if position.Y < 0 && velocity.Y < 0 {
			bounces.Emit(Bounce{position, -velocity.Y})
			velocity.Y = float32(velocity.Y * -0.8)
		}
		return nil
	}
}

// knock is a short, dying tone.
func knock() (*audio.Clip, error) {
	samples := make([]float32, 12000)
	for i := range samples {
		t := float64(i) / 48000
		samples[i] = float32(geom.Exp(-30*t) * geom.Sin(2*math.Pi*330*t))
	}
	return audio.NewClip(48000, 1, samples)
}

// soundtrack starts a piece of music in the first frame.
func soundtrack(track audio.Track) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		music := stage.Write[audio.PlayMusic](s)
		return func(f *stage.Frame) error {
			if f.Number == 0 {
				music.Emit(audio.PlayMusic{Track: track, Gain: -12, Loop: true, Fade: time.Second})
			}
			return nil
		}
	})
}

func run(output audio.Output, pace pipeline.Pace, musicFile string) error {
	clip, err := knock()
	if err != nil {
		return err
	}
	var bank audio.Bank
	thud := bank.Add(clip)

	sound := audio.NewStage(audio.Config{Bank: &bank}, output)
	audio.Map(sound, func(b Bounce) (audio.Play, bool) {
		play := audio.Play{Sound: thud, Gain: audio.Amplitude(b.Speed / 8), Spatial: true, Position: b.Position}
		return play, b.Speed > 0.5
	})

	p := pipeline.New(pipeline.Config{Pace: pace, Frames: 360})
	p.Add("ball", stage.New(ball))
	p.Add("sound", sound, stage.After("ball"))
	if musicFile != "" {
		music, err := audio.OpenMusic(musicFile)
		if err != nil {
			return err
		}
		p.Add("soundtrack", soundtrack(bank.AddMusic(music)), stage.Before("sound"), stage.Stateless())
	}
	if err := p.Run(context.Background()); err != nil {
		return err
	}
	fmt.Println("played", sound.Stats().Started, "bounces")
	return nil
}

func main() {
	play := flag.Bool("play", false, "play on the sound device, and write no file")
	file := flag.String("o", "bounce.wav", "the WAV `file` to write")
	music := flag.String("music", "", "a WAV, Ogg Vorbis, FLAC or MP3 `file` to play underneath")
	flag.Parse()
	output, pace := audio.WAVFile(*file), pipeline.Free
	if *play {
		output, pace = &device.Output{}, pipeline.Timed
	}
	if err := run(output, pace, *music); err != nil {
		log.Fatal(err)
	}
}
