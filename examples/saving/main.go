// Saving takes a small economy back to an earlier frame, and carries it to a new pipeline through a file.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Harvest is a timer's event.
type Harvest struct{ Sacks int }

// Barn is the farm stage's state.
type Barn struct {
	Sacks  int
	Yields []int
}

func farm(barn *Barn) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		s.State("barn", barn)
		harvests, timers, random := stage.Read[Harvest](s), stage.Timers[Harvest](s), s.Rand()
		timers.After(0, Harvest{1})
		return func(*stage.Frame) error {
			for _, h := range harvests.Events() {
				barn.Sacks, barn.Yields = barn.Sacks+h.Sacks, append(barn.Yields, h.Sacks)
				timers.After(time.Second/2, Harvest{1 + random.IntN(9)})
			}
			return nil
		}
	})
}

func build() (*pipeline.Pipeline, *Barn) {
	p, barn := pipeline.New(pipeline.Config{}), new(Barn)
	p.Add("farm", farm(barn))
	return p, barn
}

func play(p *pipeline.Pipeline, frames int) (err error) {
	for ; frames > 0 && err == nil; frames-- {
		err = p.Step()
	}
	return err
}

func run(path string) error {
	p, barn := build()
	defer p.Close()
	if err := play(p, 45); err != nil {
		return err
	}
	var c pipeline.Checkpoint
	if err := p.Save(&c); err != nil {
		return err
	}
	for range 2 {
		if err := p.Restore(&c); err != nil {
			return err
		}
		if err := play(p, 90); err != nil {
			return err
		}
		fmt.Println("from frame", c.Frame(), "here:     ", *barn)
	}
	if err := c.WriteFile(path); err != nil {
		return err
	}

	other, otherBarn := build()
	defer other.Close()
	var read pipeline.Checkpoint
	if err := read.ReadFile(path); err != nil {
		return err
	}
	if err := other.Restore(&read); err != nil {
		return err
	}
	err := play(other, 90)
	fmt.Println("from frame", read.Frame(), "elsewhere:", *otherBarn)
	return err
}

func main() {
	dir, err := os.MkdirTemp("", "saving")
	if err == nil {
		err = errors.Join(run(filepath.Join(dir, "farm.save")), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}
