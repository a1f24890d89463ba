package scenes

import (
	"math"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

// A Benchmark is a scene that is run for a set number of steps.
type Benchmark struct {
	Name  string
	Steps int
	Scene func() Scene
}

// Suite has the bodies, materials and lengths of the ten benchmarks of Box2D 3.2, so that the two can be compared.
var Suite = []Benchmark{
	{"compounds", 500, compounds},
	{"joint_grid", 500, func() Scene { return JointGrid(100) }},
	{"junkyard", 800, junkyard},
	{"large_pyramid", 500, func() Scene { return Pyramid(100) }},
	{"many_pyramids", 200, manyPyramids},
	{"rain", 1000, rain},
	{"smash", 300, smash},
	{"spinner", 500, spinner},
	{"tumbler", 750, drivenTumbler},
	{"washer", 500, washer},
}

// sleepyScene is a scene in which bodies may sleep.
func sleepyScene() Scene { return Scene{Config: physics.Config{Gravity: geom.V(0, -10)}} }

func (s *Scene) addAt(x, y float32, shapes ...physics.Shape) physics.Body {
	return s.add(physics.BodyDef{Position: geom.V(x, y), Shapes: shapes})
}

func (s *Scene) addGround(shapes ...physics.Shape) physics.Body {
	return s.add(physics.BodyDef{Kind: physics.Static, Shapes: shapes})
}

// nth returns the ith of evenly spaced numbers.
func nth(first, apart float32, i int) float32 { return first + float32(apart*float32(i)) }

// bin returns the overlapping tiles of a floor with two walls.
func bin(halfWidth, height int) (tiles []physics.Shape) {
	for x := -halfWidth; x <= halfWidth; x++ {
		tiles = append(tiles, physics.Box(1.1, 1).At(geom.V(float32(x), 0), 0))
	}
	for _, x := range []int{-halfWidth, halfWidth} {
		for y := range height {
			tiles = append(tiles, physics.Box(1, 1.1).At(geom.V(float32(x), float32(y+1)), 0))
		}
	}
	return tiles
}

// compounds drops 3,000 bodies of two triangles each into a bin.
func compounds() Scene {
	s := sleepyScene()
	s.addGround(append(bin(40, 100), physics.Segment(geom.V(-800, -80), geom.V(800, -80)))...)
	half := func(x float32) physics.Shape {
		return physics.Polygon(geom.V(x, 0), geom.V(-x/2, 1), geom.V(0, 2)).WithFriction(0.5)
	}
	left, right := half(-1), half(1)
	for i := range 20 * 150 {
		s.addAt(nth(nth(-18.75, -0.5, i%2), 2, i/150), nth(5.575, 2.25, i%150), left, right)
	}
	return s
}

// junkyard ploughs to and fro through 8,000 pentagons.
func junkyard() Scene {
	s := sleepyScene()
	s.addGround(bin(80, 50)...)
	var corners []geom.Vec
	for i := range 5 {
		corners = append(corners, geom.Angle(float32(i)*math.Pi*1.236068).Apply(geom.V(0.25, 0)))
	}
	scrap := physics.Polygon(corners...)
	for i := range 200 * 40 {
		s.addAt(nth(nth(-75.1, 0.2, i%2), 0.75, i/40), nth(15, 1, i%40), scrap)
	}
	plough := s.add(physics.BodyDef{Kind: physics.Kinematic, Shapes: []physics.Shape{physics.Box(4, 8).At(geom.V(0, 4), 0)}})
	s.Before = func(w *physics.World, step int) error {
		return w.MoveTo(plough, geom.At(geom.V(60*geom.Angle(float32(step)*Dt/5).Sin, 0), 0), Dt)
	}
	return s
}

// manyPyramids stands 400 pyramids of 55 boxes on 20 shelves.
func manyPyramids() Scene {
	s := newScene()
	var shelves []physics.Shape
	for row := range 20 {
		shelves = append(shelves, physics.Segment(geom.V(-110, nth(0, 11, row)), geom.V(110, nth(0, 11, row))))
	}
	s.addGround(shelves...)
	for i := range 400 {
		for _, box := range Pyramid(10).Bodies[1:] {
			s.addAt(nth(box.Position.X-104.5, 11, i%20), nth(box.Position.Y, 11, i/20), box.Shapes...)
		}
	}
	return s
}

// smash throws a heavy block at 9,600 sleeping boxes, without gravity.
func smash() Scene {
	var s Scene
	s.add(physics.BodyDef{Position: geom.V(-20, 0), Velocity: geom.V(40, 0), Shapes: []physics.Shape{physics.Box(8, 8).WithDensity(8)}})
	box := []physics.Shape{physics.Box(0.4, 0.4)}
	for i := range 120 * 80 {
		s.add(physics.BodyDef{Position: geom.V(nth(30, 0.4, i/80), nth(-16, 0.4, i%80)), Asleep: true, Shapes: box})
	}
	return s
}

// spinner beats 6,076 capsules, circles and boxes round a bowl.
func spinner() Scene {
	s := sleepyScene()
	var rim []geom.Vec
	for degree := range 360 {
		rim = append(rim, geom.At(geom.V(0, 32), float32(degree)*math.Pi/180).Apply(geom.V(40, 0)))
	}
	blade := physics.Box(0.8, 40).WithFriction(0)
	blade.Radius = 0.2
	axle := physics.Revolute(s.addGround(physics.Loop(rim...).WithFriction(0.1)),
		s.add(physics.BodyDef{Position: geom.V(0, 12), NoSleep: true, Shapes: []physics.Shape{blade}}), geom.V(0, 12))
	axle.Motor = physics.Motor{Speed: 5, MaxForce: 1e12}
	s.Joints = append(s.Joints, axle)
	shapes := []physics.Shape{physics.Capsule(geom.V(-0.25, 0), geom.V(0.25, 0), 0.25), physics.Circle(0.35), physics.Box(0.7, 0.7)}
	for i := range 6076 {
		s.addAt(nth(-23, 0.5, i%92), nth(2, 0.5, i/92), shapes[i%3].WithFriction(0.1).WithRestitution(0.1).WithDensity(0.25))
	}
	return s
}

// drivenTumbler is [Tumbler] with a dynamic drum on a motor.
func drivenTumbler() Scene {
	s := Tumbler(45)
	drum := &s.Bodies[0]
	motor := physics.Motor{Speed: drum.Spin, MaxForce: 1e8}
	s.Config.NoSleep, drum.Kind, drum.Spin = false, physics.Dynamic, 0
	for i := range drum.Shapes {
		drum.Shapes[i].Density = 50
	}
	s.Joints = append(s.Joints, physics.Revolute(s.addGround(), physics.Tagged(1), geom.V(0, 10)))
	s.Joints[0].Motor = motor
	return s
}

// washer turns 8,100 small boxes in a round drum with four vanes.
func washer() Scene {
	s := sleepyScene()
	sector := func(inner, outer, from, to float32) physics.Shape {
		a, b := geom.Angle(from*math.Pi/18), geom.Angle(to*math.Pi/18)
		return physics.Polygon(a.Apply(geom.V(inner, 0)), a.Apply(geom.V(outer, 0)), b.Apply(geom.V(inner, 0)), b.Apply(geom.V(outer, 0)))
	}
	drum := physics.BodyDef{Kind: physics.Kinematic, Position: geom.V(0, 10), Velocity: geom.V(0.001, -0.002), Spin: 25 * math.Pi / 180}
	for i := range 36 {
		at := float32(i)
		if drum.Shapes = append(drum.Shapes, sector(16, 18, at-0.1, at+1.1)); i%9 == 0 {
			drum.Shapes = append(drum.Shapes, sector(14, 16, at, at+1))
		}
	}
	s.add(drum)
	for i := range 90 * 90 {
		s.addAt(nth(-9.9, 0.21, i%90), nth(0.1, 0.21, i/90), physics.Box(0.2, 0.2))
	}
	return s
}
