// Hostloop runs a pipeline from a loop that is not its own, such as a window's.
package main

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// present stands in for a 60 Hz display, whose refreshes come with jitter.
func present(p *pipeline.Pipeline) error {
	for _, ms := range []time.Duration{16, 19, 14, 18, 15, 50} {
		frames, err := p.Advance(ms * time.Millisecond)
		if err != nil {
			return err
		}
		fmt.Println(ms*time.Millisecond, "ran", frames)
	}
	return nil
}

func main() {
	p := pipeline.New(pipeline.Config{Rate: 60})
	p.Add("simulate", stage.Func(func(*stage.Frame) error { return nil }))
	if err := errors.Join(present(p), p.Close()); err != nil {
		log.Fatal(err)
	}
}
