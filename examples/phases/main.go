// Phases goes from a menu to a level that loads beside the frames, and back.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// menu starts level 3 the first time that it is entered, and ends the game the second.
func menu(s *stage.Setup) stage.Func {
	changes, told := stage.Write[pipeline.Change](s), stage.Read[pipeline.Changed](s)
	return func(f *stage.Frame) error {
		entered := slices.Contains(told.Events(), pipeline.Changed{Change: pipeline.Enable("game/menu")})
		if entered && f.Number == 0 {
			changes.Emit(pipeline.Load("level", 3))
			changes.Emit(pipeline.Enable("level"))
		} else if entered {
			f.Stop()
		}
		return nil
	}
}

// level is a recipe. Its spring runs four times a frame, and the level ends when that comes to rest.
func level(g *pipeline.Group, number int) error {
	spring := &struct{ X, V float64 }{X: float64(number)}
	g.Group("physics", stage.Substeps(4)).Add("spring", stage.New(func(s *stage.Setup) stage.Func {
		s.State("spring", spring)
		return func(f *stage.Frame) error {
			dt := f.Delta.Seconds()
			spring.V -= float64((float64(900*spring.X) + float64(50*spring.V)) * dt)
			spring.X += float64(spring.V * dt)
			return nil
		}
	}), stage.Mutates(spring))
	g.Add("referee", stage.New(func(s *stage.Setup) stage.Func {
		changes := stage.Write[pipeline.Change](s)
		return func(*stage.Frame) error {
			if spring.X < 0.01 {
				changes.Emit(pipeline.Unload("level"))
			}
			return nil
		}
	}), stage.Uses(spring), stage.Stateless())
	return nil
}

func narrator(s *stage.Setup) stage.Func {
	told := stage.Read[pipeline.Changed](s)
	return func(*stage.Frame) error {
		for _, c := range told.Events() {
			fmt.Println(c.Op, c.Name+c.Error)
		}
		return nil
	}
}

func main() {
	p := pipeline.New(pipeline.Config{})
	game := p.Phases("game")
	game.Group("menu").Add("buttons", stage.New(menu), stage.Stateless())
	pipeline.Define(game, "level", level)
	p.Add("narrator", stage.New(narrator), stage.Presentation())
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
