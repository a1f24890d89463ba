// Package scenes holds the standard scenes for measuring a physics engine, as
// plain descriptions that any engine can load. They run at 60 Hz. All but
// some of the [Suite] have a gravity of 10 m/s² and never sleep.
package scenes

import (
	"fmt"
	"math"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// Dt is the duration of a scene's step, in seconds.
const Dt = 1. / 60

// Scene describes a world. Body i has the tag i+1, by which joints name it.
type Scene struct {
	Config physics.Config
	Bodies []physics.BodyDef
	Joints []physics.JointDef
	// Before, if it is set, changes the world ahead of each step.
	Before func(w *physics.World, step int) error
}

func newScene() Scene {
	return Scene{Config: physics.Config{Gravity: geom.V(0, -10), NoSleep: true}}
}

func (s *Scene) add(def physics.BodyDef) physics.Body {
	def.Tag = uint64(len(s.Bodies) + 1)
	s.Bodies = append(s.Bodies, def)
	return physics.Tagged(def.Tag)
}

// World builds the scene.
func (s Scene) World() (*physics.World, error) {
	w, err := physics.NewWorld(s.Config)
	if err != nil {
		return nil, err
	}
	if err := s.addTo(w); err != nil {
		return nil, err
	}
	return w, nil
}

func (s Scene) addTo(w *physics.World) error {
	for i, def := range s.Bodies {
		if _, err := w.Add(def); err != nil {
			return fmt.Errorf("scenes: body %d: %w", i, err)
		}
	}
	for i, def := range s.Joints {
		if _, err := w.AddJoint(def); err != nil {
			return fmt.Errorf("scenes: joint %d: %w", i, err)
		}
	}
	return nil
}

// Step takes the step with the given number, from 0, in a world that the scene built.
func (s Scene) Step(w *physics.World, par stage.Parallel, step int) error {
	if s.Before != nil {
		if err := s.Before(w, step); err != nil {
			return err
		}
	}
	return w.Step(par, Dt)
}

// Pyramid stacks touching 1 m boxes on the ground, the top one last. The
// standard base is 100, which makes 5,050 boxes.
func Pyramid(base int) Scene {
	s, width := newScene(), float32(base)
	s.add(physics.BodyDef{Kind: physics.Static, Position: geom.V(0, -1), Shapes: []physics.Shape{physics.Box(float32(2*width)+20, 2)}})
	box := []physics.Shape{physics.Box(1, 1)}
	for level := range base {
		for i := range base - level {
			s.add(physics.BodyDef{Position: geom.V(float32(i)+float32((float32(level)+1-width)/2), float32(level)+0.5), Shapes: box})
		}
	}
	return s
}

// Small is a pyramid of 210 boxes, too few to gain from threads.
func Small() Scene { return Pyramid(20) }

// Tumbler drops a square of 0.25 m boxes into a 20 m drum that turns at 25° a
// second. The standard side is 45, which makes 2,025 boxes; the most is 47.
func Tumbler(side int) Scene {
	s := newScene()
	s.add(physics.BodyDef{Kind: physics.Kinematic, Position: geom.V(0, 10), Spin: 25 * math.Pi / 180, Shapes: []physics.Shape{
		physics.Box(1, 20).At(geom.V(10, 0), 0), physics.Box(1, 20).At(geom.V(-10, 0), 0),
		physics.Box(20, 1).At(geom.V(0, 10), 0), physics.Box(20, 1).At(geom.V(0, -10), 0),
	}})
	box, corner := []physics.Shape{physics.Box(0.25, 0.25)}, float32(-0.2*float32(side))
	for i := range side * side {
		s.add(physics.BodyDef{Position: geom.V(corner+float32(0.4*float32(i%side)), 10+corner+float32(0.4*float32(i/side))), Shapes: box})
	}
	return s
}

// JointGrid hangs a net of circles, which pass through each other, from the
// middle seven of its top row. The standard side is 100, which makes 19,800
// revolute joints.
func JointGrid(side int) Scene {
	s := newScene()
	circle := []physics.Shape{physics.Circle(0.4).WithFilter(physics.Filter{Category: 2, Ignore: 2})}
	for column := range side {
		for row := range side {
			def := physics.BodyDef{Position: geom.V(float32(column), -float32(row)), Shapes: circle}
			if row == 0 && column >= side/2-3 && column <= side/2+3 {
				def.Kind = physics.Static
			}
			body := s.add(def)
			if row > 0 {
				s.Joints = append(s.Joints, physics.Revolute(physics.Tagged(body.Tag-1), body, def.Position.Add(geom.V(0, 0.5))))
			}
			if column > 0 {
				s.Joints = append(s.Joints, physics.Revolute(physics.Tagged(body.Tag-uint64(side)), body, def.Position.Sub(geom.V(0.5, 0))))
			}
		}
	}
	return s
}

// Repeat returns a scene with copies of s side by side, the given distance apart.
func (s Scene) Repeat(copies int, apart float32) Scene {
	all := Scene{Config: s.Config}
	for i := range copies {
		shift, tags := geom.V(apart*(float32(i)-float32(float32(copies-1)/2)), 0), uint64(len(all.Bodies))
		for _, def := range s.Bodies {
			def.Position = def.Position.Add(shift)
			all.add(def)
		}
		for _, def := range s.Joints {
			def.A.Tag, def.B.Tag = def.A.Tag+tags, def.B.Tag+tags
			def.AnchorA, def.AnchorB = def.AnchorA.Add(shift), def.AnchorB.Add(shift)
			all.Joints = append(all.Joints, def)
		}
	}
	return all
}
