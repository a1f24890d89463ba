// Stutter is a small game with a fault to find: now and then it misses a frame.
// docs/stutter.md goes from the symptom to the guilty line.
//
//	go run ./examples/stutter --duration 5s --bench --html report.html
//	go run ./examples/stutter --duration 5s --bench --fixed
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

const creatures, saveEvery = 40_000, 90

// World is the game's state, as a snapshot.
type World struct{ X, Y [creatures]float32 }

var fixed = flag.Bool("fixed", false, "run the cured game")

func main() { bench.Main(pipeline.Config{Rate: 120}, build) }

func build(p *pipeline.Pipeline) error {
	p.Add("creatures", stage.New(wander))
	p.Add("weather", stage.New(weather))
	p.Add("draw", stage.New(draw), stage.After("creatures", "weather"))
	if *fixed {
		p.Add("autosave", stage.New(autosave), stage.Async(stage.Drop), stage.Every(saveEvery))
	} else {
		p.Add("autosave", stage.New(autosave), stage.After("creatures"), stage.Every(saveEvery))
	}
	return nil
}

func wander(s *stage.Setup) stage.Func {
	s.Apply(stage.Stateless())
	worlds := stage.Publish[World](s)
	var world *World
	var now float64
	move := func(c stage.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			across, along := geom.Sincos(now/4 + float64(i))
			reach := geom.Cbrt(float64(i)/creatures) * geom.Cos(now+float64(i%97))
			world.X[i], world.Y[i] = float32(reach*across), float32(reach*along)
		}
	}
	return func(f *stage.Frame) error {
		world, now = worlds.Next(), f.Time.Seconds()
		f.For(creatures, 1024, move)
		return nil
	}
}

func weather(s *stage.Setup) stage.Func {
	clouds := new([160][160]float32)
	s.State("clouds", clouds)
	return func(f *stage.Frame) error {
		for y := range clouds {
			for x := range clouds[y] {
				clouds[y][x] = float32(geom.Sin(float64(x)/9+f.Time.Seconds()) * geom.Cos(float64(y)/7))
			}
		}
		return nil
	}
}

func draw(s *stage.Setup) stage.Func {
	const side = 1024
	s.Apply(stage.Presentation())
	worlds, screen := stage.Latest[World](s), make([]uint32, side*side)
	return func(*stage.Frame) error {
		clear(screen)
		world := worlds.Get()
		for i, x := range world.X {
			screen[int((world.Y[i]+1)*(side/2-1))*side+int((x+1)*(side/2-1))]++
		}
		return nil
	}
}

func autosave(s *stage.Setup) stage.Func {
	s.Apply(stage.Presentation())
	worlds, encoded := stage.Latest[World](s), new(bytes.Buffer)
	file, err := gzip.NewWriterLevel(nil, 2)
	s.Fail(err)
	return func(f *stage.Frame) error {
		encoding := f.Zone("encode")
		err := json.NewEncoder(encoded).Encode(worlds.Get())
		encoding.End()
		if err != nil {
			return err
		}
		defer f.Zone("compress").End()
		file.Reset(io.Discard) // a real game would write to a disk
		_, err = encoded.WriteTo(file)
		return errors.Join(err, file.Close())
	}
}
