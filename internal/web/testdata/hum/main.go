// Hum loops a sound from its first frame, and gives more commands than a mixer can queue.
package main

import (
	"fmt"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/audio/device"
	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func main() {
	bench.Main(pipeline.Config{}, func(p *pipeline.Pipeline) error {
		clip, err := audio.NewClip(48000, 1, []float32{0.5})
		var bank audio.Bank
		hum := bank.Add(clip)
		p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
			plays, moves := stage.Write[audio.Play](s), stage.Write[audio.Move](s)
			return func(f *stage.Frame) error {
				switch f.Number {
				case 0:
					plays.Emit(audio.Play{Sound: hum, Loop: true})
				case 60:
					fmt.Println("a second has passed")
				}
				for range 400 {
					moves.Emit(audio.Move{Voice: 1})
				}
				return nil
			}
		}))
		p.Add("sound", audio.NewStage(audio.Config{Bank: &bank}, &device.Output{}), stage.After("game"))
		return err
	})
}
