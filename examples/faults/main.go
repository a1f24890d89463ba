// Faults lets a plug-in fail without ending the run.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func plugin(f *stage.Frame) error {
	if f.Number == 1 {
		return errors.New("lost its settings")
	}
	fmt.Println("plug-in ran in frame", f.Number)
	return nil
}

func main() {
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 5})
	p.Add("plugin", stage.Func(plugin), stage.OnFailure(stage.DisableStage))
	p.Add("admin", stage.Func(func(f *stage.Frame) error {
		if f.Number == 3 {
			return p.Enable("plugin")
		}
		return nil
	}))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println("failures:", p.Stats().Stages[0].Failures)
}
