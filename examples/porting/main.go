// Porting runs one simulation as a plain loop and as a pipeline, which give the same result.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// World is what the loop's functions share.
type World struct {
	Grass, Sheep int
	Census       []int
}

func grow(grass *int)         { *grass += 5 }
func graze(grass, sheep *int) { *sheep, *grass = *sheep+*grass/4-*sheep/3, *grass-min(*grass, *sheep) }
func count(w *World)          { w.Census = append(w.Census, w.Sheep) }

func plain(frames int) World {
	w := World{Sheep: 2}
	for range frames {
		grow(&w.Grass)
		graze(&w.Grass, &w.Sheep)
		count(&w)
	}
	return w
}

func step(work func()) stage.Func {
	return func(*stage.Frame) error {
		work()
		return nil
	}
}

func ported(frames uint64) (World, error) {
	w := World{Sheep: 2}
	p := pipeline.New(pipeline.Config{Frames: frames, Pace: pipeline.Free})
	p.Add("grow", step(func() { grow(&w.Grass) }), stage.Mutates(&w.Grass), stage.Stateless())
	p.Add("graze", step(func() { graze(&w.Grass, &w.Sheep) }), stage.Mutates(&w.Grass, &w.Sheep), stage.Stateless())
	p.Add("count", stage.New(func(s *stage.Setup) stage.Func {
		s.State("world", &w)
		return step(func() { count(&w) })
	}), stage.Uses(&w.Sheep), stage.Mutates(&w.Census))
	err := p.Run(context.Background())
	return w, err
}

func main() {
	w, err := ported(8)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("loop:    ", plain(8))
	fmt.Println("pipeline:", w)
}
